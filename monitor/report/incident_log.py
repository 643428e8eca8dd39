"""A bounded number of incidents, each with the events of its entity before and after it."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from detectors.arrays import Array, Ints
from monitor.alerts.alert import Alert, RaisedAlert, pages
from monitor.config.schema import Config
from monitor.pipeline.result import BatchResult
from monitor.presets.registry import preset_of
from monitor.report.trail import Rows, point_type
from monitor.timeseries.watch import SERIES

_WINDOW_BYTES = 64_000_000


class SeriesId(NamedTuple):
    shard: int | None
    watch: str
    slot: int


@dataclass
class Incident:
    alert: Alert
    """The last that fired, which is the gravest."""
    title: str
    began: str | None
    number: int
    """That of the event at which it fired, among those recorded."""
    series: SeriesId | None = None
    ending: Alert | None = None
    event: np.void | None = None
    """The event that caused the alert, if a single one did."""
    entity: int = 0
    """The place in `IncidentLog.fields` of what it is about."""
    history: Array | None = None


class IncidentLog:
    """Keeps the strongest, or for a live view the open and the latest. Histories come from recent events."""

    def __init__(self, config: Config, max_incidents: int, keeps_the_latest: bool) -> None:
        self._max_incidents, self._keeps_the_latest = max_incidents, keeps_the_latest
        self.fields = (config.fields.key, *config.fields.entities)
        self._each_side = preset_of(config).events_around_incident
        self._window = Rows(self._event_type({}))
        self._incidents: dict[str, Incident] = {}

    def record(self, result: BatchResult, columns: dict[str, Array], shard: int | None, first_number: int) -> None:
        """`columns` are those of the batch's events, whose numbers start at `first_number`."""
        if events := result.events:
            if not self._window.added:
                self._window = Rows(self._event_type(columns))
            digests = np.column_stack([events.digests_of(field) for field in self.fields])
            self._window.add(**columns, label=events.label, entities=digests)
        for raised in result.raised:
            known = self._incidents.get(raised.alert["incident"])
            if raised.alert["status"] == "firing":
                began = known.began if known else raised.alert["time"]
                self._incidents[raised.alert["incident"]] = self._incident(raised, began, shard, first_number)
            elif known:
                known.ending = raised.alert
        if len(self._incidents) > 2 * self._max_incidents:
            self._prune()
        if self._window.all.nbytes > _WINDOW_BYTES:
            self._gather_histories()
            self._window.keep(slice(-(_WINDOW_BYTES // 2 // self._window.all.itemsize), None))

    def snapshot(self) -> list[Incident]:
        self._gather_histories()
        kept = [replace(incident) for incident in self._incidents.values()]
        if self._keeps_the_latest:
            kept.reverse()
            kept.sort(key=lambda incident: incident.ending is not None)
        else:
            kept.sort(key=lambda incident: -incident.alert["score"])
        return _members_after_their_groups(kept)

    def _event_type(self, columns: dict[str, Array]) -> np.dtype[np.void]:
        values, bands = (columns[name].shape[1] if name in columns else 0 for name in ("values", "expected"))
        return point_type(values, bands, ("label", "f4"), ("entities", "u8", (len(self.fields),)))

    def _incident(self, raised: RaisedAlert, began: str | None, shard: int | None, first_number: int) -> Incident:
        incident = Incident(raised.alert, raised.title, began, first_number + raised.row - raised.held_rows)
        if raised.watch:
            incident.series = SeriesId(shard, raised.watch, raised.slot)
        elif raised.alert["kind"] == "event":
            incident.series = SeriesId(shard, SERIES, raised.slot)
            back = self._window.added - incident.number  # an alert that was held back may have lost its event
            if 0 < back <= self._window.size:
                incident.event = self._window.all[-back].copy()
            field = next(iter(raised.alert["labels"]), None)
            incident.entity = self.fields.index(field) if field in self.fields else 0
        return incident

    def _prune(self) -> None:
        names = list(self._incidents)
        if self._keeps_the_latest:
            kept = sorted(names, key=lambda name: self._incidents[name].ending is None)[-self._max_incidents :]
        else:
            kept = heapq.nlargest(self._max_incidents, names, key=lambda name: _rank(self._incidents[name].alert))
        for name in set(names).difference(kept):
            del self._incidents[name]

    def _gather_histories(self) -> None:
        self._prune()
        waiting: defaultdict[int, list[tuple[Incident, int]]] = defaultdict(list)
        for incident in self._incidents.values():
            if incident.event is not None and self._events_missing_after(incident):
                waiting[incident.entity].append((incident, int(incident.event["entities"][incident.entity])))
        for entity, incidents in waiting.items():
            digests = np.unique(np.array([digest for _, digest in incidents], np.uint64))
            rows_of = _rows_by_digest(self._window.all["entities"][:, entity], digests)
            for incident, digest in incidents:
                self._extend_history(incident, rows_of[digest])

    def _events_missing_after(self, incident: Incident) -> int:
        if incident.history is None:
            return self._each_side
        return self._each_side - int(np.count_nonzero(incident.history["number"] > incident.number))

    def _extend_history(self, incident: Incident, rows: Ints) -> None:
        """`rows` are those of its entity in the window."""
        window = self._window.all
        first = self._window.added - len(window)
        if incident.history is None:
            at = int(rows.searchsorted(incident.number - first))
            incident.history = window[rows[max(at - self._each_side, 0) : at + self._each_side + 1]]
        else:
            at = int(rows.searchsorted(incident.history["number"][-1] - first, "right"))
            later = window[rows[at : at + self._events_missing_after(incident)]]
            incident.history = np.concatenate([incident.history, later])


def _rank(alert: Alert) -> tuple[bool, float]:
    """The many members of one group must not push out what has paged."""
    return pages(alert), alert["score"]


def _members_after_their_groups(incidents: list[Incident]) -> list[Incident]:
    places = {incident.alert["incident"]: place for place, incident in enumerate(incidents)}

    def order(incident: Incident) -> tuple[int, bool]:
        own, group = places[incident.alert["incident"]], incident.alert["group"]
        return (places.get(group, own), True) if group else (own, False)

    return sorted(incidents, key=order)


def _rows_by_digest(digests: Array, wanted: Array) -> dict[int, Ints]:
    places = pd.Index(wanted).get_indexer(pd.Index(digests))
    rows = np.flatnonzero(places >= 0)
    places = places[rows].astype(np.int16)  # which sorts in linear time
    ends = np.bincount(places, minlength=len(wanted)).cumsum()
    return dict(zip(wanted.tolist(), np.split(rows[places.argsort(kind="stable")], ends[:-1]), strict=True))
