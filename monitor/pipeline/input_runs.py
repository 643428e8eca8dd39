"""The compiled loops that mark records for the input checks, and follow their runs."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from monitor.stream.digests import ABSENT
from monitor.stream.runs import RUN, Change, Limits, end_run, extend, is_suspect, pass_over, usual_share

MISSING, CONSTANT = range(2)

CELLS = np.dtype([("runs", RUN, (2,)), ("last_cell", "u8"), ("last_key", "i8")])
SIZES = np.dtype([("run", RUN), ("shift", "f8")])
LEVEL = np.dtype([("count", "f4"), ("mean", "f4"), ("spread", "f4")])  # of the binary logarithm

_EXPONENT = np.uint64(0x7FF << 52)  # all ones in a NaN
_MAGNITUDE = np.uint64(2**63 - 1)
_MIN_SHIFT = 4.0  # doublings: minutes for seconds is 5.9, and cents for euros 6.6
_MIN_SPREADS = 2.0  # mean deviations
_LEVEL_MEMORY = 512  # values that are learned from,
_THINNING = 8  # which after the first are one in so many, for speed
_TRUSTED_AFTER = 20  # values
_ADAPT_AFTER = 4.0  # times the evidence that an alert needs


class Found(NamedTuple):
    """A `Change` of one run."""

    row: int
    column: int
    side: int
    """`MISSING` or `CONSTANT`, for cells."""
    change: int
    length: int
    marks: int
    usual: float
    """The share of records that are usually marked."""
    shift: float


@inline
def _found(row: int, column: int, side: int, change: int, run: Array, limits: Limits, shift: float) -> Found:
    return Found(row, column, side, change, int(run["length"]), int(run["run_marks"]), usual_share(run, limits), shift)


@kernel
def follow_marks(marked: Bools, runs: Array, limits: Limits) -> list[Found]:
    found = []
    run = runs[0]
    if not run["lead"] and not marked.any():
        pass_over(run, len(marked))
        marked = marked[:0]
    for row in range(len(marked)):
        change = extend(run, marked[row], 0, limits)
        if change:
            found.append(_found(row, 0, 0, change, run, limits, 0.0))
    return found


@kernel
def follow_cells(
    cells: Array, are_numbers: bool, keys: Ints, times: Ints, states: Array, missing: Limits, constant: Limits
) -> list[Found]:
    """`cells` are digests, or the bits of numbers. With `keys`, one key's repeats say nothing of the feed."""
    found = []
    for column in range(cells.shape[1]):
        state = states[column]
        gaps = state["runs"][MISSING]
        repeats = state["runs"][CONSTANT]
        row = 0
        while row < len(cells):
            if not (gaps["lead"] or repeats["lead"]):
                row = _pass_over_ordinary(cells, row, column, are_numbers, keys, state)
                if row == len(cells):
                    break
            cell = cells[row, column]
            is_missing = _is_missing(cell, are_numbers)
            change = extend(gaps, is_missing, times[row], missing)
            if change:
                found.append(_found(row, column, MISSING, change, gaps, missing, 0.0))
            if not is_missing and not (len(keys) and keys[row] == state["last_key"]):
                change = extend(repeats, cell == state["last_cell"], times[row], constant)
                if change:
                    found.append(_found(row, column, CONSTANT, change, repeats, constant, 0.0))
                state["last_cell"] = cell
                state["last_key"] = keys[row] if len(keys) else 0
            row += 1
    return found


@inline
def _is_missing(cell: np.uint64, is_number: bool) -> bool:
    return bool(cell & _EXPONENT == _EXPONENT if is_number else cell == ABSENT)


@inline
def _pass_over_ordinary(cells: Array, start: int, column: int, are_numbers: bool, keys: Ints, state: Array) -> int:
    """The fast way through cells that neither run would mark. Returns the row at which it stopped."""
    row = start
    last_cell = state["last_cell"]
    last_key = int(state["last_key"])
    while row < len(cells):
        cell = cells[row, column]
        if cell == last_cell or _is_missing(cell, are_numbers) or (len(keys) and keys[row] == last_key):
            break
        last_cell = cell
        last_key = keys[row] if len(keys) else 0
        row += 1
    state["last_cell"] = last_cell
    state["last_key"] = last_key
    pass_over(state["runs"][MISSING], row - start)
    pass_over(state["runs"][CONSTANT], row - start)
    return row


@inline
def _size(bits: np.uint64) -> float:
    """The binary logarithm within 0.09, as a number's bits already hold it."""
    return float(np.int64(bits & _MAGNITUDE)) * 2.0**-52 - 1023


@inline
def _learn(level: Array, distance: float) -> None:
    level["count"] += 1
    if level["count"] > _LEVEL_MEMORY and int(level["count"]) % _THINNING:
        return
    weight = 1 / min(float(level["count"]), _LEVEL_MEMORY)
    level["mean"] += weight * distance
    if level["count"] > 1:
        level["spread"] += weight * (abs(distance) - level["spread"])


@kernel
def follow_sizes(
    bits: Array, slots: Ints, fresh: Bools, times: Ints, levels: Array, states: Array, limits: Limits
) -> list[Found]:
    """Marks the numbers that are many times larger or smaller than usual for their slot."""
    found = []
    for row in range(bits.shape[0]):
        for column in range(bits.shape[1]):
            cell = bits[row, column]
            state = states[column]
            level = levels[slots[row], column]
            if fresh[row]:
                level["count"] = level["spread"] = 0
            if cell & _EXPONENT == _EXPONENT or not cell & _MAGNITUDE:
                continue
            distance = _size(cell) - level["mean"]
            if level["count"] < _TRUSTED_AFTER:
                _learn(level, distance)
                continue
            bound = max(_MIN_SHIFT, _MIN_SPREADS * level["spread"])
            run = state["run"]
            if not is_suspect(run):
                _learn(level, min(max(distance, -bound), bound))
            marked = abs(distance) > bound and (not run["lead"] or distance * state["shift"] > 0)
            change = extend(run, marked, times[row], limits)
            if marked:
                state["shift"] += (distance - state["shift"]) / max(run["run_marks"], 1)
            if run["is_fault"] and run["evidence"] >= _ADAPT_AFTER * max(limits.evidence, run["needed"]):
                change = Change.ADAPTED.value
                end_run(run)
                for slot in range(len(levels)):
                    levels[slot, column]["count"] = 0
            if change:
                found.append(_found(row, column, 0, change, run, limits, state["shift"]))
    return found


def bits_of(numbers: Floats) -> Array:
    return np.ascontiguousarray(numbers).view(np.uint64)
