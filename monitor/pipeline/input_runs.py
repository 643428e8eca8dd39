"""The compiled loops that mark records for the input checks, and follow their runs."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from monitor.stream.digests import ABSENT
from monitor.stream.runs import RUN, Change, Limits, end_run, extend, is_suspect, usual_share

MISSING, CONSTANT = range(2)
LARGER, SMALLER = range(2)

CELLS = np.dtype([("runs", RUN, (2,)), ("last_cell", "u8"), ("last_key", "i8")])
SIZES = np.dtype([("runs", RUN, (2,)), ("shift", "f8", (2,))])
LEVEL = np.dtype([("count", "f4"), ("mean", "f4"), ("spread", "f4")])  # of the binary logarithm

_EXPONENT = np.uint64(0x7FF << 52)  # all ones in a NaN
_MAGNITUDE = np.uint64(2**63 - 1)
_MIN_SHIFT = 4.0  # doublings: minutes for seconds is 5.9, and cents for euros 6.6
_MIN_SPREADS = 2.0  # mean deviations
_LEVEL_MEMORY = 4096  # values
_TRUSTED_AFTER = 20  # values
_ADAPT_AFTER = 4.0  # times the evidence that an alert needs


class Found(NamedTuple):
    """A `Change` of one run."""

    row: int
    column: int
    side: int
    """Which of the column's two runs."""
    change: int
    length: int
    marks: int
    usual: float
    """The share of records that are usually marked."""
    shift: float


@inline
def _found(row: int, column: int, side: int, change: int, run: Array, limits: Limits, shift: float) -> Found:
    return Found(row, column, side, change, run["length"], run["run_marks"], usual_share(run, limits), shift)


@kernel
def follow_marks(marked: Bools, runs: Array, limits: Limits) -> list[Found]:
    found = []
    run = runs[0]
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
    for row in range(cells.shape[0]):
        key = keys[row] + 1 if len(keys) else -1
        for column in range(cells.shape[1]):
            cell, state = cells[row, column], states[column]
            is_missing = cell & _EXPONENT == _EXPONENT if are_numbers else cell == ABSENT
            run = state["runs"][MISSING]
            change = extend(run, is_missing, times[row], missing)
            if change:
                found.append(_found(row, column, MISSING, change, run, missing, 0.0))
            if is_missing or (len(keys) and key == state["last_key"]):
                continue
            run = state["runs"][CONSTANT]
            change = extend(run, cell == state["last_cell"], times[row], constant)
            if change:
                found.append(_found(row, column, CONSTANT, change, run, constant, 0.0))
            state["last_cell"] = cell
            state["last_key"] = key
    return found


@inline
def _size(bits: np.uint64) -> float:
    """The binary logarithm within 0.09, plus a constant, as a number's bits already hold it."""
    return float(bits & _MAGNITUDE) / 2.0**52


@inline
def _learn(level: Array, distance: float) -> None:
    level["count"] = min(level["count"] + 1, _LEVEL_MEMORY)
    level["mean"] += distance / level["count"]
    if level["count"] > 1:
        level["spread"] += (abs(distance) - level["spread"]) / level["count"]


@kernel
def follow_sizes(
    bits: Array, slots: Ints, fresh: Bools, times: Ints, levels: Array, states: Array, limits: Limits
) -> list[Found]:
    """Marks the numbers that are many times larger or smaller than usual for their slot."""
    found = []
    for row in range(bits.shape[0]):
        for column in range(bits.shape[1]):
            cell, state, level = bits[row, column], states[column], levels[slots[row], column]
            if fresh[row]:
                level["count"] = level["spread"] = 0
            if cell & _EXPONENT == _EXPONENT or not cell & _MAGNITUDE:
                continue
            distance = _size(cell) - 1023 - level["mean"]
            if level["count"] < _TRUSTED_AFTER:
                _learn(level, distance)
                continue
            bound = max(_MIN_SHIFT, _MIN_SPREADS * level["spread"])
            if not (is_suspect(state["runs"][LARGER]) or is_suspect(state["runs"][SMALLER])):
                _learn(level, min(max(distance, -bound), bound))
            for side in (LARGER, SMALLER):
                run = state["runs"][side]
                marked = distance > bound if side == LARGER else distance < -bound
                change = extend(run, marked, times[row], limits)
                if marked:
                    state["shift"][side] += (distance - state["shift"][side]) / max(run["run_marks"], 1)
                if run["is_fault"] and run["evidence"] >= _ADAPT_AFTER * max(limits.evidence, run["needed"]):
                    change = Change.ADAPTED.value
                    end_run(run)
                    for slot in range(len(levels)):
                        levels[slot, column]["count"] = 0
                if change:
                    found.append(_found(row, column, side, change, run, limits, state["shift"][side]))
    return found


def bits_of(numbers: Floats) -> Array:
    return np.ascontiguousarray(numbers).view(np.uint64)
