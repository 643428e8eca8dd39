"""Plots as plain data. Each cuts itself down to a size that a page can hold."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from detectors.arrays import Array, Floats, Ints

MAX_POINTS, MAX_BARS = 2000, 50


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
        members = [np.flatnonzero(groups == name) for name in np.unique(groups)]
        kept = np.sort(np.concatenate([rows[_spread(len(rows), MAX_POINTS // len(members))] for rows in members]))
        self.x, self.y, self.groups = self.x[kept], self.y[kept], None if self.groups is None else groups[kept]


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
        kept = _spread(len(self.x), MAX_POINTS)
        if self.marks is not None:
            marked = np.flatnonzero(np.isfinite(self.marks))
            kept = np.union1d(kept, marked[_spread(len(marked), MAX_POINTS // 4)])
            self.marks = self.marks[kept]
        self.x, self.lines = self.x[kept], {name: line[kept] for name, line in self.lines.items()}
        self.band = self.band and (self.band[0][kept], self.band[1][kept])


@dataclass
class Bars:
    title: str
    labels: list[str]
    values: Array
    limit: float | None = None
    """A bar within this distance of 0 may be chance."""

    def __post_init__(self) -> None:
        self.labels, self.values = self.labels[:MAX_BARS], self.values[:MAX_BARS]


@dataclass
class HeatMap:
    title: str
    row_label: str
    column_label: str
    rows: list[str]
    columns: list[str]
    values: Array

    def __post_init__(self) -> None:
        self.rows, self.columns = self.rows[:MAX_BARS], self.columns[:MAX_BARS]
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


def _spread(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, max(most, 1))).round().astype(np.int64)
