"""Notices that one kind of event has taken over the whole stream, as when a feed changes its format."""

import numpy as np

from detectors.arrays import Array, inline
from monitor.stream.runs import Change

SUSPECT_AFTER = 20  # events, from which a run teaches nothing
ALERT_AFTER = 100
ADAPT_AFTER = 400  # a shorter run may be an attack, which is to be flagged in full
_MAX_LEAD = 40  # so that ten ordinary events end any run
_SETBACK = 4  # of an ordinary event: a run lasts while over four events in five are marked

RUN_FIELDS = [("lead", np.int64), ("length", np.int64)]


@inline
def extend_run(run: Array, marked: bool) -> int:
    """A CUSUM of marked events. Returns the value of a `Change`."""
    run["lead"] = min(run["lead"] + 1, _MAX_LEAD) if marked else max(run["lead"] - _SETBACK, 0)
    if run["lead"]:
        run["length"] += 1
        return Change.BROKEN.value if run["length"] == ALERT_AFTER else Change.NONE.value
    has_alerted = run["length"] >= ALERT_AFTER
    run["length"] = 0
    return Change.RECOVERED.value if has_alerted else Change.NONE.value
