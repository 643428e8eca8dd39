"""A table's columns as the matrices that models take."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from detectors.arrays import Array, Bools, Floats
from monitor.batch.dataset import Dataset, Names
from monitor.batch.run import Run
from monitor.common.wording import DAY, counted
from monitor.decode import cells
from monitor.decode.inference.roles import MAX_LEVELS, Role
from monitor.errors import InputError

_MISSING = "(missing)"
_OTHER = "(other)"  # stands for all the rare levels
_MAX_CELLS = 250_000_000  # two gigabytes


@dataclass(frozen=True)
class Features:
    numbers: list[str]
    levels: dict[str, list[str]]
    """The values of each column of categories, sorted."""
    coded: Floats
    """The numbers, then each category as its place among the levels. NaN where missing or never seen."""
    times: Collection[str] = ()
    """The numbers that are days since 1970."""

    def __len__(self) -> int:
        return len(self.coded)

    def __getitem__(self, rows: Array) -> "Features":
        return replace(self, coded=self.coded[rows])

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.levels]

    @property
    def values(self) -> Floats:
        """The numbers alone."""
        return self.coded[:, : len(self.numbers)]

    @property
    def usable(self) -> Bools:
        """The rows that have a value."""
        return np.asarray(~np.isnan(self.coded).all(axis=1))

    def names(self, first_level: int = 0) -> list[str]:
        """Those of the columns of `one_hot`."""
        names = list(self.numbers)
        for name, levels in self.levels.items():
            names += [f"{name}={level}" for level in levels[first_level:]]
        return names

    def one_hot(self, first_level: int = 0) -> Floats:
        """The numbers, then a column of 0 and 1 for each level from `first_level` on."""
        if not self.levels:
            return self.coded
        width = len(self.names())
        if len(self) * width > _MAX_CELLS:
            raise InputError(f"{len(self):,} rows of {width:,} inputs need too much memory; name fewer with --columns")
        parts = [self.values]
        for codes, levels in zip(self.coded.T[len(self.numbers) :, :, None], self.levels.values(), strict=True):
            parts.append(np.where(np.isnan(codes), np.nan, codes == np.arange(first_level, len(levels))))
        return np.hstack(parts)

    @cached_property
    def filled(self) -> Floats:
        """`one_hot`, with each missing cell at its column's median."""
        matrix = self.one_hot()
        missing = np.isnan(matrix)
        if not missing.any():
            return matrix
        return np.where(missing, np.nan_to_num(np.nanmedian(matrix, axis=0)), matrix)

    def standardised(self, ddof: int = 0) -> Floats:
        """`filled`, with the numbers as z-scores."""
        centre, scale = self.moments(ddof)
        return (self.filled - centre) / scale

    def moments(self, ddof: int = 0) -> tuple[Floats, Floats]:
        """What `standardised` subtracts, and what it divides by."""
        is_number = np.arange(self.filled.shape[1]) < len(self.numbers)
        varies = is_number & (np.ptp(self.filled, axis=0) > 0)
        centre = np.where(is_number, self.filled.mean(axis=0), 0)
        scale = np.where(varies, self.filled.std(axis=0, ddof=ddof), 1)
        return centre, scale

    def of(self, data: Dataset, run: Run) -> "Features":
        """Another table's rows, in the same columns and codes."""
        coded = np.empty((len(self.columns), len(data)))
        for values, name in zip(coded, self.columns, strict=True):
            if name in self.levels:
                values[:] = _codes(data, name, self.levels[name])
            elif name in self.times:
                times, faults = cells.times(data.column(name))
                values[:] = np.where(faults, np.nan, times / DAY)
            else:
                values[:] = cells.numbers(data.column(name))[0]
        gaps = {name: count for name, count in zip(self.columns, np.isnan(coded).sum(axis=1), strict=True) if count}
        if gaps:
            listed = ", ".join(f"{count:,} in {name}" for name, count in gaps.items())
            run.note(f"{data.name} has {counted(sum(gaps.values()), 'missing or unusable cell')}: {listed}.")
        return replace(self, coded=np.ascontiguousarray(coded.T))


def encode(data: Dataset, run: Run, columns: Names, categories: Names, *reserved: str | None) -> Features:
    """The named columns, or every number and category. An id, a time or a label is an input only if it is named."""
    taken = data.named([name for name in reserved if name is not None])
    forced = data.named(categories)
    chosen = data.named(columns)
    if clash := sorted(set(taken) & {*chosen, *forced}):
        raise InputError(f"{clash[0]!r} is the id, time, label or target, and cannot also be an input")
    if not chosen:
        chosen = _default_inputs(data, run, taken, forced)
    chosen = list(dict.fromkeys(chosen + forced))
    times = [name for name in chosen if data.role(name) is Role.TIME and not data.profiles[name].numeric]
    numeric = [name for name in chosen if data.profiles[name].numeric and data.role(name) is not Role.CATEGORY]
    numbers = [name for name in chosen if name in times + numeric and name not in forced]
    levels = {name: _levels(data, name, run) for name in chosen if name not in numbers}
    return Features(numbers, levels, np.empty((0, 0)), times).of(data, run)


def _default_inputs(data: Dataset, run: Run, taken: list[str], forced: list[str]) -> list[str]:
    roles = {name: data.role(name) for name in data.cells.column_names if name not in taken + forced}
    chosen = [name for name, role in roles.items() if role in (Role.NUMBER, Role.CATEGORY)]
    if not chosen and not forced:
        chosen = [name for name, role in roles.items() if role is Role.COUNTER]
    left_out = ", ".join(f"{name} ({role.value})" for name, role in roles.items() if name not in chosen)
    if not chosen and not forced:
        raise InputError(f"{data.name} has no column to analyse; name some with --columns. Left: {left_out or 'none'}")
    if left_out:
        run.note(f"Left out: {left_out}. --columns names the inputs.")
    return chosen


def _levels(data: Dataset, name: str, run: Run) -> list[str]:
    counts = data.text(name).fillna(_MISSING).value_counts()
    if len(counts) <= MAX_LEVELS:
        return sorted(counts.index)
    run.note(f"{name} has {len(counts):,} values; all but the {MAX_LEVELS} commonest count as one.")
    return sorted({*counts.index[:MAX_LEVELS], _OTHER})


def _codes(data: Dataset, name: str, levels: list[str]) -> Floats:
    codes = pd.Index(levels).get_indexer(pd.Index(data.text(name).fillna(_MISSING)))
    unseen = levels.index(_OTHER) if _OTHER in levels else np.nan
    return np.where(codes >= 0, codes, unseen)
