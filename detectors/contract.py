"""What every detector takes and gives."""

from abc import ABC, abstractmethod
from collections import Counter
from enum import Enum, auto
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from detectors.arrays import Array, Bools, Floats, Ints, kernel
from detectors.state import Stateful

LARGEST_VALUE = 1e100  # beyond it, sums of squares overflow
WARM_UP = 64  # rows before a model of the whole stream first scores

# The condition of a row's key, which its score alone does not tell.
NORMAL = 0
ONGOING = 1  # a fault still goes on, and keeps its incident open whatever the score is now
NEW_LEVEL = 2  # if it is calm, that is only because a level unlike that before the fault has become the baseline


class InsufficientData(ValueError):
    """The rows allow no model yet: they are too few, or all alike. That is no fault, and later rows may."""


class Times(NamedTuple):
    """When each row happened, in microseconds since 1970."""

    utc: Ints
    wall: Ints
    """As the local clock showed it, which is what days and weeks follow."""


class Rows(NamedTuple):
    """Rows in arrival order. `keys` are slots from 0; `fresh` marks a slot that has passed to a new key."""

    values: Floats
    keys: Ints
    fresh: Bools
    times: Times | None = None

    def where(self, chosen: Bools) -> "Rows":
        times = None
        if self.times is not None:
            times = Times(self.times.utc[chosen], self.times.wall[chosen])
        return Rows(self.values[chosen], self.keys[chosen], self.fresh[chosen], times)


class Verdict(NamedTuple):
    """A score for each row, and for each of its cells the evidence behind it."""

    score: Floats
    """Higher is more anomalous. NaN while warming up, and for a row with no usable value."""
    expected: Floats
    deviation: Floats
    """How far each cell lies from `expected`, in standard deviations, signed. 0 where it was not scored."""

    @classmethod
    def blank(cls, rows: int, columns: int) -> "Verdict":
        blank = cls(np.empty(rows), np.empty((rows, columns)), np.zeros((rows, columns)))
        blank.score[:] = np.nan
        blank.expected[:] = np.nan
        return blank

    def part(self, rows: slice) -> "Verdict":
        return Verdict(self.score[rows], self.expected[rows], self.deviation[rows])


class SymptomKind(Enum):
    """What is wrong with a value, and so what a symptom's two figures are."""

    SPIKE = auto()
    """The value, and what was expected."""
    JUMP = auto()
    """The value, and the median of those just before."""
    APART = auto()
    """The value, and what the key's other values suggest."""
    SHIFT = auto()
    """The level over tens of points, and what was expected."""
    DRIFT = auto()
    """The level over hundreds of points, and what was expected."""
    LEAK = auto()
    """The value, and where it set out from."""
    FLAT = auto()
    """The movement a point, and the usual."""
    ERRATIC = auto()
    """The movement a point, and the usual."""


class Symptom(NamedTuple):
    column: int
    kind: SymptomKind
    observed: float
    expected: float
    of_rise: bool = False
    """Whether the figures are of a counter's rise a step, and not of the value itself."""


class Diagnosis(Protocol):
    """What a per-key detector can say of its rows beyond their verdict."""

    @property
    def condition(self) -> Array:
        """`NORMAL`, `ONGOING` or `NEW_LEVEL` for each row, as int8."""

    def symptoms(self, row: int) -> list[Symptom]:
        """One for each column that is to blame, worst first."""


class Detection(NamedTuple):
    verdict: Verdict
    diagnosis: Diagnosis | None = None


class Detector(Stateful, ABC):
    """Scores each row on the rows before it, then learns from it. How rows are batched changes nothing."""

    per_key: ClassVar[bool] = False
    """Whether each key is scored on its own history. The others score whole rows against all rows."""
    in_deviations: ClassVar[bool] = True
    """Whether scores are on about the scale of a z-score, so that a score of 1 is never remarkable."""
    calibrated: ClassVar[bool] = False
    """Whether scores are surprises already. In an ensemble, such a detector leads."""
    pooled: ClassVar[bool] = True
    """Whether an ensemble averages it with the others. One that sees what they cannot would be outvoted there."""

    columns = 0
    name = ""
    """What warnings call it. An ensemble gives it its name there."""

    def process(
        self,
        values: ArrayLike,
        keys: ArrayLike | None = None,
        fresh: ArrayLike | None = None,
        times: Times | ArrayLike | None = None,
    ) -> Verdict:
        """Score the next rows: a vector, or a matrix with a row an event. NaN and infinity count as missing.

        `times` are `datetime64` values or microseconds since 1970, one for each row.
        """
        return self.detect(*checked(values, keys, fresh, times)).verdict

    def detect(self, rows: Rows, usable: Bools) -> Detection:
        """As `process`, of rows that are `checked` already. It leaves them as they are."""
        self._fix_columns(rows)
        verdict = Verdict.blank(*rows.values.shape)
        if self.per_key or np.count_nonzero(usable) == len(usable):
            return Detection(verdict, self._process(rows, verdict))
        if usable.any():
            of_usable = Verdict.blank(int(usable.sum()), self.columns)
            self._process(rows.where(usable), of_usable)
            for whole, part in zip(verdict, of_usable, strict=True):
                whole[usable] = part
        return Detection(verdict)

    def refits(self) -> Counter[str]:
        """How its refits have gone; empty if it makes none.

        Each was `done`, `skipped` for `InsufficientData`, or `failed`. Some `stalled` scoring, and some came because
        the scores `drifted`. `consecutive_failures` are those since the last that was done.
        """
        return Counter()

    @abstractmethod
    def _process(self, rows: Rows, verdict: Verdict) -> Diagnosis | None:
        """Fill `verdict` and learn. Only a per-key detector meets rows that are all NaN."""

    def _fix_columns(self, rows: Rows) -> None:
        columns = rows.values.shape[1]
        if self.columns and columns != self.columns:
            raise ValueError(f"values have {columns} columns, but earlier rows had {self.columns}")
        self.columns = columns


class Fitted(Stateful, ABC):
    """A model that is fitted on a table and then scores rows. `Refit` turns one into a `Detector`."""

    @abstractmethod
    def fit(self, values: Floats) -> None:
        """Learn from `values`. Raise `InsufficientData` if they allow no model; any other error is a failure."""

    @abstractmethod
    def score(self, values: Floats, verdict: Verdict) -> None:
        """Fill `verdict`. A row's result depends on that row alone."""


def checked(
    values: ArrayLike,
    keys: ArrayLike | None = None,
    fresh: ArrayLike | None = None,
    times: Times | ArrayLike | None = None,
) -> tuple[Rows, Bools]:
    """A copy as kernels take it, with NaN for each unusable cell; and which rows still have a value."""
    matrix = np.array(values, np.float64, order="C")
    if matrix.ndim == 1:
        matrix = matrix[:, None].copy()
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(f"values must be a vector or a matrix with columns, not of shape {matrix.shape}")
    slots = np.zeros(len(matrix), np.int64) if keys is None else np.asarray(keys)
    if slots.shape != (len(matrix),) or slots.dtype.kind not in "iu" or np.count_nonzero(slots < 0):
        raise ValueError("keys must be one integer from 0 up for each row, such as pandas.factorize gives")
    renewed = np.zeros(len(matrix), np.bool_) if fresh is None else np.array(fresh, np.bool_)
    if renewed.shape != slots.shape:
        raise ValueError("fresh must be one boolean for each row")
    stamps = None if times is None else _checked_times(times, len(matrix))
    return Rows(matrix, slots.astype(np.int64), renewed, stamps), _blank_unusable(matrix)


def _checked_times(times: Times | ArrayLike, rows: int) -> Times:
    if not isinstance(times, Times):
        utc = np.asarray(times)
        if utc.dtype.kind == "M":
            utc = utc.astype("datetime64[us]").view(np.int64)
        times = Times(utc, utc)
    if any(each.shape != (rows,) or each.dtype.kind not in "iu" for each in times):
        raise ValueError("times must be one datetime64 or integer for each row")
    return Times(*(np.require(each, np.int64, ["C", "W"]) for each in times))


def at_least(minimum: float, **settings: float) -> None:
    """Raises ValueError for the first setting that is below `minimum`, or NaN."""
    for name, value in settings.items():
        if not value >= minimum:
            raise ValueError(f"{name} must be at least {minimum}, not {value}")


@kernel
def _blank_unusable(values: Floats) -> Bools:
    usable = np.zeros(len(values), np.bool_)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if abs(values[row, column]) <= LARGEST_VALUE:
                usable[row] = True
            else:
                values[row, column] = np.nan
    return usable
