"""Which events were declined."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array, Bools, inline, kernel
from detectors.state import Stateful
from monitor.alerts.input_alerts import InputChange
from monitor.alerts.reasons import Finding
from monitor.config.schema import Config
from monitor.decode import cells
from monitor.decode.events import Events
from monitor.fraud.features.feed_change import ADAPT_AFTER, ALERT_AFTER, SUSPECT_AFTER, extend_run
from monitor.stream.digests import ABSENT
from monitor.stream.frequencies import Frequencies
from monitor.stream.runs import RUN, Change, end_run

_COMMON = 0.3  # a status that has this share of the stream is no decline, unless it says so
_DECLINE = "declin|den[iy]|fail|reject|refus"
_APPROVALS = (
    *("approved", "accepted", "authorised", "authorized", "ok", "success", "successful", "succeeded"),
    *("pending", "captured", "cleared", "posted", "settled", "paid", "complete", "completed", "refund", "refunded"),
)
_MIN_MARGIN = 0.25  # of a run's events, by which one status must outnumber the others to be adopted
_RETURNED = 10  # approvals of another status in a row, after which the adopted one is given up

_RUN = np.dtype(
    [
        *RUN.descr,
        ("candidate", np.uint64),  # the status that leads the run, by Boyer and Moore's majority vote
        ("votes", np.int64),
        ("adopted", np.uint64),  # the status that has taken the place of the approving one
        ("doubt", np.int64),
    ]
)


class Outcomes(NamedTuple):
    declined: Bools
    ignored: Bools
    changes: list[InputChange]


class Declines(Stateful):
    """When next to nothing is approved any more, the status that has taken over is taken for the approving one."""

    learned = ("frequencies", "run")

    def __init__(self, config: Config) -> None:
        self.field = config.fields.status
        self.approved = _codes(config.statuses.approved)
        self.ignored = _codes(config.statuses.ignore)
        self.usual_approvals = _codes(_APPROVALS)
        self.frequencies = Frequencies(config.limits.keys)
        self.run: Array = np.zeros(1, _RUN)

    def of(self, events: Events) -> Outcomes:
        """An event without a status was approved."""
        if not self.field:
            return Outcomes(np.zeros(len(events), np.bool_), np.zeros(len(events), np.bool_), [])
        status = events.texts[self.field]
        digests = events.digests[self.field]
        share = self.frequencies.of(digests)
        ignored = _among(status, self.ignored)
        if len(self.approved):
            is_certain = ~_among(status, self.approved) & (share > 0)
            declined = is_certain & ~ignored
        else:
            is_certain = np.array(pc.match_substring_regex(status, _DECLINE, ignore_case=True).fill_null(False))
            declined = ((share < _COMMON) | is_certain) & ~ignored
            doubtful = np.flatnonzero(declined & ~is_certain)
            if len(doubtful):
                declined[doubtful] = ~_among(status.take(doubtful), self.usual_approvals)
        changes = _follow(digests, is_certain, ignored, declined, self.run)
        found = [self._describe(row, changes[row], status) for row in np.flatnonzero(changes).tolist()]
        return Outcomes(declined, ignored, found)

    def _describe(self, row: int, change: int, status: pa.Array) -> InputChange:
        field = str(self.field)
        if change != Change.BROKEN:
            return InputChange(row, field, None, adapted=change == Change.ADAPTED, check="statuses")
        latest = status[row].as_py() or "none"
        text = (
            f"few or none of the last {ALERT_AFTER} events have a status that meant approval; the latest has {latest}"
        )
        return InputChange(row, field, Finding(field, latest, "mostly approvals", text), check="statuses")


@inline
def _vote(run: Array, status: np.uint64) -> None:
    if not run["votes"]:
        run["candidate"] = status
    run["votes"] += 1 if status == run["candidate"] else -1


@kernel
def _follow(statuses: Array, is_certain: Bools, ignored: Bools, declined: Bools, runs: Array) -> Array:
    """Amends `declined`, and gives the `Change` at each row."""
    changes = np.zeros(len(statuses), np.int8)
    run = runs[0]
    for row in range(len(statuses)):
        if ignored[row] or statuses[row] == ABSENT:
            continue
        is_adopted = statuses[row] == run["adopted"] and not is_certain[row]
        # A run goes on while the status that leads it becomes common, and so is no longer taken for a decline.
        leads_the_run = run["length"] >= SUSPECT_AFTER and statuses[row] == run["candidate"]
        marked = leads_the_run or (declined[row] and not is_adopted)
        has_alerted = run["is_fault"] != 0
        changes[row] = extend_run(run, marked)
        if is_adopted:
            declined[row] = False
            run["doubt"] = 0
        elif not declined[row]:
            run["doubt"] += 1
            if run["doubt"] >= _RETURNED:
                run["adopted"] = ABSENT

        if not run["length"]:
            run["votes"] = run["candidate"] = 0
        elif marked and not is_certain[row]:
            _vote(run, statuses[row])
        has_majority = run["votes"] > _MIN_MARGIN * run["length"]
        if run["is_fault"] and has_majority:
            run["adopted"] = run["candidate"]
        if run["length"] >= ADAPT_AFTER and has_alerted and has_majority:
            end_run(run)
            run["votes"] = run["candidate"] = 0
            changes[row] = Change.ADAPTED.value
    return changes


def _codes(statuses: Collection[str]) -> pa.Array:
    """Tidied as the cells are, and in lower case."""
    return pc.utf8_lower(cells.text(pa.array(statuses, pa.string())))


def _among(texts: pa.Array, codes: pa.Array) -> Bools:
    """In any letter case."""
    return np.array(pc.is_in(pc.utf8_lower(texts), codes, skip_nulls=True))
