"""A bounded number of incidents, each with the events of its entity before and after it."""

import heapq
import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from detectors.arrays import Array, Ints
from monitor.alerts.alert import Alert
from monitor.common.masking import mask
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.pipeline.pipeline import BatchResult
from monitor.report.trail import Rows, point_type

_WINDOW_BYTES = 64_000_000
_TAG = re.compile(r"#[\d.s-]+")


@dataclass
class Incident:
    alert: Alert
    """The last that fired, which is the gravest."""
    began: str | None
    ending: Alert | None = None
    event: np.void | None = None
    """The event that caused the alert, if a single one did."""
    entity: int = 0
    """The place in `IncidentLog.fields` of what it is about."""
    history: Array | None = None


class IncidentLog:
    """Keeps the strongest, or for a live view the latest. Histories come from a window of recent events."""

    def __init__(self, config: Config, most: int, latest: bool) -> None:
        self._most, self._latest = most, latest
        self.fields = (config.fields.key, *config.fields.entities)
        self._each_side = 20 if config.preset == "transactions" else 40
        values = len(config.fields.values)
        bands = values * (config.preset == "metrics")
        self._window = Rows(point_type(values, bands, ("label", "f4"), ("entities", "u8", (len(self.fields),))))
        self._incidents: dict[str, Incident] = {}

    def record(self, result: BatchResult, points: dict[str, Array]) -> None:
        causes = None
        if events := result.events:
            digests = [events.digests[name] if name else np.zeros(len(events), np.uint64) for name in self.fields]
            self._window.add(**points, label=events.label, entities=np.column_stack(digests))
            causes = _Causes(events, result.scores, self.fields)
        for alert in result.alerts:
            known = self._incidents.get(alert["incident"])
            if alert["status"] == "firing":
                incident = self._incidents[alert["incident"]] = Incident(alert, known.began if known else alert["time"])
                if causes and alert["kind"] == "event" and (cause := causes.take(alert)):
                    incident.event, incident.entity = self._window.all[cause[0] - len(causes.events)].copy(), cause[1]
            elif known:
                known.ending = alert
        if len(self._incidents) > 2 * self._most:
            self._prune()
        if self._window.all.nbytes > _WINDOW_BYTES:
            self._gather_histories()
            self._window.keep(slice(-(_WINDOW_BYTES // 2 // self._window.all.itemsize), None))

    def snapshot(self) -> list[Incident]:
        self._gather_histories()
        kept = [replace(incident) for incident in self._incidents.values()]
        return kept[::-1] if self._latest else sorted(kept, key=lambda incident: -incident.alert["score"])

    def _prune(self) -> None:
        names = [*self._incidents]
        strongest = heapq.nlargest(self._most, names, key=lambda name: self._incidents[name].alert["score"])
        for name in {*names} - {*(names[-self._most :] if self._latest else strongest)}:
            del self._incidents[name]

    def _gather_histories(self) -> None:
        self._prune()
        waiting: defaultdict[int, list[tuple[Incident, np.void]]] = defaultdict(list)
        for incident in self._incidents.values():
            event, history = incident.event, incident.history
            if event is not None and (history is None or (history["number"] > event["number"]).sum() < self._each_side):
                waiting[incident.entity].append((incident, event))
        for entity, incidents in waiting.items():
            digests = np.array([event["entities"][entity] for _, event in incidents])
            rows_of = _rows_by_digest(self._window.all["entities"][:, entity], np.unique(digests))
            for (incident, event), digest in zip(incidents, digests.tolist(), strict=True):
                self._extend(incident, int(event["number"]), rows_of[digest])

    def _extend(self, incident: Incident, number: int, rows: Ints) -> None:
        window, known, side = self._window.all, incident.history, self._each_side
        first = self._window.added - len(window)
        if known is None:
            at = int(rows.searchsorted(number - first))
            incident.history = window[rows[max(at - side, 0) : at + side + 1]]
        else:
            at, missing = rows.searchsorted(known["number"][-1] - first, "right"), side - sum(known["number"] > number)
            incident.history = np.concatenate([known, window[rows[at : at + missing]]])


class _Causes:
    """Finds an alert's event and entity by its score and its name, since an alert carries no row."""

    def __init__(self, events: Events, scores: dict[str, Array], fields: tuple[str | None, ...]) -> None:
        self.events, self._fields = events, fields
        self._candidates: defaultdict[float, list[tuple[int, int]]] = defaultdict(list)
        for row in np.flatnonzero(scores["alert"]).tolist():
            self._candidates[float(scores["score"][row])] += [(row, entity) for entity in range(len(fields))]

    def take(self, alert: Alert) -> tuple[int, int] | None:
        candidates, key = self._candidates[alert["score"]], untagged(alert["key"] or "")
        for place, (row, entity) in enumerate(candidates):
            field = self._fields[entity]
            name = self.events.texts[field][row].as_py() if field else ""
            if name is not None and untagged(name) == key and alert["summary"].startswith(f"{field} " * bool(name)):
                return candidates.pop(place)
        return None


def untagged(name: str) -> str:
    """A name as it reads whether or not it has been masked."""
    return _TAG.sub("", mask(name, "0"))


def _rows_by_digest(digests: Array, wanted: Array) -> dict[int, Ints]:
    places = pd.Index(wanted).get_indexer(pd.Index(digests))
    rows = np.flatnonzero(places >= 0)
    places = places[rows].astype(np.int16)  # which sorts in linear time
    ends = np.bincount(places, minlength=len(wanted)).cumsum()
    return dict(zip(wanted.tolist(), np.split(rows[places.argsort(kind="stable")], ends[:-1]), strict=True))
