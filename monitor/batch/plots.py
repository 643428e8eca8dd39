"""Plots as plain data. Each cuts itself down to a size that a page can hold, and its `note` says what it left out."""

from dataclasses import dataclass, field
from functools import reduce
from typing import TypeAlias

import numpy as np

from detectors.arrays import Array, Floats, Ints
from monitor.common.thinning import sampled_by_group, thinned

MAX_POINTS = 2000  # about as many as a plot has pixels across
MAX_BARS = 50  # more could not be labelled
MAX_COLOURS = 20  # more could not be told apart
NEUTRAL = -1

Legend: TypeAlias = dict[str, int]
"""Each name with the number of its colour, or `NEUTRAL`. Plots with the same names share one."""


@dataclass
class Scatter:
    title: str
    x_label: str
    y_label: str
    x: Array
    y: Floats
    groups: Array | None = None
    """Each point's group, by name. A small group is not lost when the points are thinned."""
    diagonal: bool = False
    names: Array | None = None
    """What each point is, such as a row's id."""
    name_label: str = ""
    legend: Legend = field(default_factory=dict)
    note: str = ""

    def __post_init__(self) -> None:
        if len(self.x) <= MAX_POINTS:
            return
        groups = np.zeros(len(self.x)) if self.groups is None else self.groups
        kept = sampled_by_group(MAX_POINTS, groups, self.x.astype(np.float64), self.y)
        self.note += f" {len(kept):,} of {len(self.x):,} points are drawn, the outermost among them."
        self.x = self.x[kept]
        self.y = self.y[kept]
        if self.groups is not None:
            self.groups = self.groups[kept]
            self.note += " A small group keeps a larger share."
        if self.names is not None:
            self.names = self.names[kept]


@dataclass
class Lines:
    title: str
    x_label: str
    y_label: str
    x: Array
    """Numbers or datetime64."""
    lines: dict[str, Floats]
    """NaN where a line has no point."""
    band: tuple[Floats, Floats] | None = None
    marks: Floats | None = None
    """Anomalous points; NaN elsewhere."""
    legend: Legend = field(default_factory=dict)
    note: str = ""

    def __post_init__(self) -> None:
        if len(self.x) <= MAX_POINTS:
            return
        lines = [*self.lines.values(), *([] if self.marks is None else [self.marks])]
        kept = reduce(np.union1d, (thinned(MAX_POINTS, line) for line in lines))
        has_point = np.asarray(np.isfinite(lines).any(axis=0))
        if (drawn := has_point[kept].sum()) < has_point.sum():
            self.note += f" {drawn:,} of {has_point.sum():,} points are drawn, with the peaks, dips and gaps."
        self.x = self.x[kept]
        self.lines = {name: line[kept] for name, line in self.lines.items()}
        if self.marks is not None:
            self.marks = self.marks[kept]
        if self.band:
            lower, upper = self.band
            self.band = lower[kept], upper[kept]


@dataclass
class Bars:
    title: str
    labels: list[str]
    values: Array
    limit: float | None = None
    """A bar within this distance of 0 may be chance."""
    value_label: str = ""
    sequence_label: str = ""
    """What the labels count, if they are a sequence such as lags and not names."""
    legend: Legend = field(default_factory=dict)
    note: str = ""

    def __post_init__(self) -> None:
        if len(self.labels) <= MAX_BARS:
            return
        self.note += f" These are the {MAX_BARS} largest of {len(self.labels):,}."
        kept = _largest_in_order(np.abs(self.values))
        self.labels = [self.labels[each] for each in kept]
        self.values = self.values[kept]


@dataclass
class HeatMap:
    """Its rows and its columns stand for the same things."""

    title: str
    row_label: str
    column_label: str
    rows: list[str]
    columns: list[str]
    values: Array
    note: str = ""

    def __post_init__(self) -> None:
        if len(self.rows) <= MAX_BARS:
            return
        self.note += f" These are the {MAX_BARS} largest of {len(self.rows):,} rows."
        kept = _largest_in_order(np.abs(self.values).sum(axis=1))
        self.rows = [self.rows[each] for each in kept]
        self.columns = [self.columns[each] for each in kept]
        self.values = self.values[np.ix_(kept, kept)]


def _largest_in_order(sizes: Array) -> Ints:
    return np.sort(np.argsort(-sizes, kind="stable")[:MAX_BARS])


@dataclass
class Branch:
    condition: str
    """What leads here from the parent; empty at the root."""
    outcome: str
    branches: list["Branch"] = field(default_factory=list)


@dataclass
class Tree:
    title: str
    root: Branch


Plot: TypeAlias = Scatter | Lines | Bars | HeatMap | Tree
