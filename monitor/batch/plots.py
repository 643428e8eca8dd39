"""Plots as plain data. Each cuts itself down to a size that a page can hold."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from detectors.arrays import Array, Floats
from monitor.common.thinning import sampled_by_group, thinned

MAX_POINTS = 2000  # about as many as a plot has pixels across
MAX_BARS = 50  # more could not be labelled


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

    def __post_init__(self) -> None:
        if len(self.x) <= MAX_POINTS:
            return
        groups = np.zeros(len(self.x)) if self.groups is None else self.groups
        kept = sampled_by_group(MAX_POINTS, groups)
        self.x = self.x[kept]
        self.y = self.y[kept]
        if self.groups is not None:
            self.groups = self.groups[kept]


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
    """Points to single out; NaN elsewhere."""

    def __post_init__(self) -> None:
        lines = list(self.lines.values())
        kept = thinned(MAX_POINTS, *lines, *(-line for line in lines))
        if self.marks is not None:
            marked = np.flatnonzero(np.isfinite(self.marks))
            heights = self.marks[marked]
            kept = np.union1d(kept, marked[thinned(MAX_POINTS // 4, heights, -heights)])
            self.marks = self.marks[kept]
        self.x = self.x[kept]
        self.lines = {name: line[kept] for name, line in self.lines.items()}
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

    def __post_init__(self) -> None:
        self.labels = self.labels[:MAX_BARS]
        self.values = self.values[:MAX_BARS]


@dataclass
class HeatMap:
    title: str
    row_label: str
    column_label: str
    rows: list[str]
    columns: list[str]
    values: Array

    def __post_init__(self) -> None:
        self.rows = self.rows[:MAX_BARS]
        self.columns = self.columns[:MAX_BARS]
        self.values = self.values[:MAX_BARS, :MAX_BARS]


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
