"""Notices that one kind of event has taken over the whole stream, as when a feed changes its format."""

from detectors.arrays import Array, inline
from monitor.stream.runs import Limits, extend

SUSPECT_AFTER = 20  # events, from which a run teaches nothing
ALERT_AFTER = 100
ADAPT_AFTER = 400  # a shorter run may be an attack, which is to be flagged in full
_RISE = 0.8  # a run lasts while over four events in five are marked


@inline
def extend_run(run: Array, marked: bool) -> int:
    """No share of marked events is usual. Returns the value of a `Change`."""
    return extend(run, marked, 0, Limits(_RISE, float(ALERT_AFTER), 0.0, 0, 0))
