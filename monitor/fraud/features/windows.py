"""The sliding windows that a config declares. They are exact, so that a rule's limit means what it says."""

import logging

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.config.fraud import Window
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.fraud.features.feature import Feature, Transactions
from monitor.stream.digests import ABSENT, paired
from monitor.stream.slots import NO_SLOT, Keys, Slots
from monitor.stream.watermark import MAX_SKEW

log = logging.getLogger(__name__)

_NONE = 0
# Entries are numbered from 1 as they come, and stand in the ring at their remainder. Each group's form a chain.
_ENTRY = np.dtype([("time", "i8"), ("clock", "i8"), ("next", "i8"), ("value", "f8"), ("group", "i4"), ("pair", "i4")])
_GROUP = np.dtype([("first", np.int64), ("last", np.int64), ("total", np.float64)])
_RING = np.dtype([("first", np.int64), ("end", np.int64), ("cut_short", np.int64)])


class SlidingWindow(Stateful):
    """For each event, the count, sum or distinct values of its entity's recent events, itself included."""

    learned = ("groups", "pairs", "group_totals", "pair_counts", "entries", "ring")

    def __init__(self, name: str, window: Window, config: Config) -> None:
        self.name = name
        self.window = window
        self.fields = config.fields
        self.most = config.limits.window_events
        self._span = microseconds(window.over)
        self._counted = window.counted
        self.groups = Slots(config.limits.keys)
        self.pairs = Slots(min(2 * self.most, 2**31 - 1), keeps_regulars=False)
        self.group_totals: Array = np.zeros(0, _GROUP)
        self.pair_counts: Ints = np.zeros(0, np.int64)
        self.entries: Array = np.zeros(0, _ENTRY)
        self.ring = np.array([(1, 1, 0)], _RING)

    def extract(self, batch: Transactions, watermark: Ints) -> Feature:
        events, window = batch.events, self.window
        digests, counts = events.digests[window.by], self._counts(batch)
        if window.sum:
            amounts = events.values[:, self.fields.values.index(window.sum)]
            values = np.where(np.isnan(amounts), 0.0, amounts)
            digests = paired(digests, events.digests[self.fields.currency]) if self.fields.currency else digests
        else:
            values = counts.astype(np.float64)
        groups = self.groups.assign(digests)
        if window.distinct:
            counts = counts & (events.digests[window.distinct] != ABSENT)
            pairs = self.pairs.assign(np.where(counts, paired(digests, events.digests[window.distinct]), ABSENT))
        else:
            pairs = Keys(np.full(len(events), NO_SLOT), np.zeros(len(events), np.bool_))
        self._make_room(len(events), groups, pairs)
        cut_before = self.ring["cut_short"][0]
        totals = _slide(
            events.time,
            watermark,
            values,
            counts,
            groups.slots,
            groups.fresh,
            pairs.slots,
            pairs.fresh,
            self.group_totals,
            self.pair_counts,
            self.entries,
            self.ring,
            self._span,
            self.most,
        )
        if self.ring["cut_short"][0] and not cut_before:
            log.error("The window %s holds more events than limits.window_events, so it now counts too few", self.name)
        if window.sum:
            totals = totals.round(6)  # what was added and taken away again leaves a trace in the last digits

        def explain(row: int) -> Finding:
            span = wording.duration(window.over.total_seconds())
            text = f"{self.name} is {totals[row]:,.15g} for this {window.by} in {span}"
            return Finding(self.name, float(totals[row]), "a usual value", text)

        return Feature(window.by, explain, (totals,))

    def rewind(self, now: int) -> None:
        """Or the entries from the future would hold all later ones in the ring."""
        np.minimum(self.entries["clock"], now, out=self.entries["clock"])

    def _counts(self, batch: Transactions) -> Bools:
        if self._counted == "approved":
            return batch.approved
        return batch.declined if self._counted == "declined" else ~batch.ignored

    def _make_room(self, events: int, groups: Keys, pairs: Keys) -> None:
        self.group_totals = grown(self.group_totals, groups.slots)
        self.pair_counts = grown(self.pair_counts, pairs.slots)
        first, end, _ = self.ring[0].tolist()
        needed = min(end - first + events, self.most) + 1
        if needed > len(self.entries):
            numbers = np.arange(first, end)
            larger = np.zeros(min(needed * 3 // 2, self.most + 1), _ENTRY)
            larger[numbers % len(larger)] = self.entries[numbers % max(len(self.entries), 1)]
            self.entries = larger


@inline
def _drop_first(group: Array, entries: Array, pair_counts: Ints) -> None:
    entry = entries[group["first"] % len(entries)]
    if entry["pair"] != NO_SLOT:
        pair_counts[entry["pair"]] -= 1
    if entry["pair"] == NO_SLOT or not pair_counts[entry["pair"]]:
        group["total"] -= entry["value"]
    group["first"] = entry["next"]
    if group["first"] == _NONE:
        group["total"] = 0


@kernel
def _slide(
    times: Ints,
    watermark: Ints,
    values: Floats,
    counts: Bools,
    slots: Ints,
    fresh: Bools,
    pairs: Ints,
    new_pairs: Bools,
    groups: Array,
    pair_counts: Ints,
    entries: Array,
    rings: Array,
    span: int,
    most: int,
) -> Floats:
    totals = np.full(len(times), np.nan)
    ring = rings[0]
    size = len(entries)
    for row in range(len(times)):
        # The entries of groups that have not come back leave by the stream's clock, which the next entry has.
        while ring["end"] - ring["first"] > 1 or ring["end"] - ring["first"] >= most:
            expired = entries[(ring["first"] + 1) % size]["clock"] < watermark[row] - span - MAX_SKEW
            if not expired and ring["end"] - ring["first"] < most:
                break
            owner = groups[entries[ring["first"] % size]["group"]]
            if owner["first"] == ring["first"]:
                ring["cut_short"] += not expired
                _drop_first(owner, entries, pair_counts)
            ring["first"] += 1
        if new_pairs[row]:
            pair_counts[pairs[row]] = 0
        if slots[row] == NO_SLOT:
            continue
        own = groups[slots[row]]
        while own["first"] != _NONE:
            first_time = entries[own["first"] % size]["time"]
            was_wrong = first_time > max(times[row], watermark[row]) + span + MAX_SKEW
            if not (fresh[row] or was_wrong or times[row] - first_time >= span):
                break
            _drop_first(own, entries, pair_counts)
        # An event so late that it has already left the window does not enter it.
        too_late = own["first"] != _NONE and times[row] + span <= min(
            entries[own["last"] % size]["time"], watermark[row]
        )
        if counts[row] and not too_late:
            entry = entries[ring["end"] % size]
            entry["time"] = times[row]
            entry["clock"] = watermark[row]
            entry["next"] = _NONE
            entry["value"] = values[row]
            entry["group"] = slots[row]
            entry["pair"] = pairs[row]
            if own["first"] == _NONE:
                own["first"] = ring["end"]
            else:
                entries[own["last"] % size]["next"] = ring["end"]
            own["last"] = ring["end"]
            ring["end"] += 1
            if pairs[row] != NO_SLOT:
                pair_counts[pairs[row]] += 1
            if pairs[row] == NO_SLOT or pair_counts[pairs[row]] == 1:
                own["total"] += values[row]
        totals[row] = own["total"]
    return totals
