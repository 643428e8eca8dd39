"""Finds a lasting rise in the share of marked records, by a Bernoulli CUSUM against the stream's own usual share."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, inline

_MAX_LEAD = 40.0  # so that a run of any length ends soon after its cause
_SUSPECT_AFTER = 20.0  # of evidence, from which a run no longer counts as usual
_MEMORY = 65_536  # records
_TIMES_THE_LONGEST = 3.0  # that a run must last, beside the longest that raised no alert
_MAX_GROWTH = 2.0  # of the evidence needed, after a run that did: one fault must not hide the next
_MAX_GROWN = 16.0  # likewise, however many did

RUN = np.dtype(
    [
        ("records", "f8"),  # of late
        ("marks", "f8"),  # among those
        ("unmarked", "i8"),  # ever
        ("needed", "f8"),  # the evidence that this stream's own earlier runs call for
        ("lead", "f8"),
        ("evidence", "f8"),  # the run's marks, each weighed by how unusual a mark is
        ("length", "i8"),
        ("run_marks", "i8"),
        ("time", "i8"),  # at the run's last mark
        ("steps", "i8"),  # by which time has moved on in the run
        ("is_fault", "i8"),
    ]
)


class Limits(NamedTuple):
    """When a run is a fault."""

    rise: float
    """The run lasts while the marked share is this far along the way from the usual one to all."""
    evidence: float
    """That it needs at least. Where marks are rare, that is its number of marks."""
    max_usual: float = 1.0
    """A share above this is never usual. Unless it is 0, a fault that keeps coming back takes longer to alert."""
    history: int = 0
    """Unmarked records before any run is a fault. If there are to be any, the stream's own runs raise the bar too."""
    steps: int = 0
    """By which time must move on, so that one batch of like records is no fault."""


class Change(IntEnum):
    NONE = 0
    BROKEN = 1
    RECOVERED = 2
    ADAPTED = 3


@inline
def usual_share(run: Array, limits: Limits) -> float:
    return float(min(run["marks"] / max(run["records"], 1.0), limits.max_usual))


@inline
def is_suspect(run: Array) -> bool:
    return bool(run["evidence"] >= _SUSPECT_AFTER)


@inline
def end_run(run: Array) -> None:
    run["lead"] = run["evidence"] = 0.0
    run["length"] = run["run_marks"] = run["steps"] = run["is_fault"] = 0


@inline
def pass_over(run: Array, records: int) -> None:
    """Take so many unmarked records at once, while there is no run."""
    run["records"] += records
    run["unmarked"] += records


@inline
def extend(run: Array, marked: bool, time: int, limits: Limits) -> int:
    """Take one more record. Returns the value of a `Change`."""
    if not marked and not run["lead"]:
        pass_over(run, 1)
        return Change.NONE.value

    usual = usual_share(run, limits)
    has_history = run["unmarked"] >= limits.history
    if not (is_suspect(run) and has_history):
        _count(run, marked)
    run["length"] += 1
    needed = max(limits.evidence, float(run["needed"]))
    if not marked:
        run["lead"] -= (usual + (1 - usual) * limits.rise) / (1 - limits.rise)
        return _finish(run, needed, limits) if run["lead"] <= 0 else Change.NONE.value

    max_lead = min(_MAX_LEAD, limits.evidence)
    run["lead"] = min(run["lead"] + 1 - usual, max_lead)
    run["evidence"] += 1 - usual
    run["steps"] += run["run_marks"] > 0 and time != run["time"]
    run["run_marks"] += 1
    run["time"] = time
    if not run["lead"]:  # every record so far has been marked
        end_run(run)
    is_plain = run["evidence"] >= needed and run["lead"] == max_lead and run["steps"] >= limits.steps
    if is_plain and has_history and not run["is_fault"]:
        run["is_fault"] = True
        return Change.BROKEN.value
    return Change.NONE.value


@inline
def _count(run: Array, marked: bool) -> None:
    if run["records"] > 2 * _MEMORY:
        run["marks"] *= _MEMORY / run["records"]
        run["records"] = _MEMORY
    run["records"] += 1
    run["marks"] += marked
    run["unmarked"] += not marked


@inline
def _finish(run: Array, needed: float, limits: Limits) -> int:
    was_fault = run["is_fault"]
    beyond = _TIMES_THE_LONGEST * run["evidence"]
    if was_fault and limits.max_usual:
        run["needed"] = max(run["needed"], min(beyond, _MAX_GROWTH * needed, _MAX_GROWN * limits.evidence))
    elif limits.history:
        run["needed"] = max(run["needed"], beyond)
    end_run(run)
    return Change.RECOVERED.value if was_fault else Change.NONE.value
