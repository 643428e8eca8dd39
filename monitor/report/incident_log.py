"""A stream's open incidents and the most important of those that have ended, each with its peak."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Ints
from monitor.alerts.alert import RaisedAlert, pages
from monitor.common.wording import time_of
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.pipeline.explanations import Explanations
from monitor.pipeline.result import BatchResult
from monitor.pipeline.shown_ids import shown_id
from monitor.presets.registry import preset_of
from monitor.report.event_window import EventWindow
from monitor.report.incident import EARLIER, Incident, Peak, SeriesId
from monitor.timeseries.watch import SERIES


class Chosen(NamedTuple):
    incidents: list[Incident]
    left_out: Counter[bool]
    """By whether they page, and so are not members of a group."""


class IncidentLog:
    """A replay's most important have the highest peaks. A live monitor's are the open ones, and then the latest."""

    def __init__(self, config: Config, max_incidents: int, is_live: bool) -> None:
        self._config = config
        self._max_incidents = max_incidents
        self._is_live = is_live
        self._window = EventWindow(config.fields, preset_of(config).events_around_incident)
        self._incidents: dict[str, Incident] = {}
        self._unannounced: dict[str, tuple[int, Peak]] = {}  # flags whose alert has not been seen, and their peak
        self._dropped: Counter[bool] = Counter()
        self._size_when_pruned = 0
        self._last_x = EARLIER

    def record(self, result: BatchResult, columns: dict[str, Array], shard: int | None, first_number: int) -> None:
        """`columns` are those of the batch's events, whose numbers start at `first_number`."""
        if result.events:
            self._window.add(result.events, columns)
            self._last_x = int(columns["x"][-1])
            self._take_flags(result, first_number)
        for raised in result.raised:
            if raised.alert["status"] == "firing":
                self._take_alert(raised, shard, first_number + raised.row - raised.held_rows)
            elif known := self._incidents.get(raised.alert["incident"]):
                known.ending = raised.alert
            else:
                self._unannounced.pop(raised.alert["incident"], None)
        if len(self._incidents) > 2 * max(self._max_incidents, self._size_when_pruned):
            self._prune()
        if self._window.is_full:
            self._window.complete(self._prune())
            self._window.drop_older_half()

    def inherit(self, raised: RaisedAlert, shard: int | None, next_number: int) -> None:
        name = raised.alert["incident"]
        if name not in self._incidents:
            self._take_alert(raised, shard, next_number)
            self._incidents[name].is_inherited = True

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._incidents.pop(name, None)

    def worst_first(self) -> list[Incident]:
        """Groups' members among the others."""
        return sorted(self._prune(), key=self._importance, reverse=True)

    def snapshot(self) -> Chosen:
        chosen = self._prune()
        self._window.complete(chosen)
        known = Counter(pages(each.alert) for each in self._incidents.values())
        left_out = self._dropped + known - Counter(pages(each.alert) for each in chosen)
        return Chosen([replace(each, members=each.members.copy()) for each in chosen], left_out)

    def in_order(self, chosen: Chosen) -> Chosen:
        return chosen._replace(incidents=sorted(chosen.incidents, key=self._importance, reverse=True))

    def _take_flags(self, result: BatchResult, first_number: int) -> None:
        events = result.events
        explanations = result.explanations
        score = result.scores["score"]
        assert events
        assert explanations
        assert result.serial_ids is not None
        for name, rows in self._flags_by_incident(np.flatnonzero(result.scores["flagged"]), events, explanations):
            row = int(rows[score[rows].argmax()])
            known = self._incidents.get(name)
            count, peak = (known.flagged, known.peak) if known else self._unannounced.get(name, (0, None))
            if peak is None or score[row] > peak.score:
                event = self._window.event(first_number + row)
                assert event is not None
                x = int(event["x"])
                event_id = shown_id(events, row, result.serial_ids[row], self._config)
                peak = Peak(float(score[row]), x, first_number + row, explanations.reasons(row), x, event_id, event)
            if known:
                known.flagged = count + len(rows)
                known.peak = peak
            else:
                self._unannounced[name] = count + len(rows), peak

    def _flags_by_incident(self, rows: Ints, events: Events, explanations: Explanations) -> Iterator[tuple[str, Ints]]:
        if not len(rows):
            return
        at_fault = np.zeros(len(rows), np.int64)
        for name, is_at_fault in reversed(explanations.at_fault.items()):
            at_fault[is_at_fault[rows]] = self._window.entities.index(name)
        digests = np.choose(at_fault, [events.digests_of(name)[rows] for name in self._window.entities])
        order = np.lexsort((digests, at_fault))
        is_another = (np.diff(digests[order]) != 0) | (np.diff(at_fault[order]) != 0)
        for of_entity in np.split(rows[order], np.flatnonzero(is_another) + 1):
            yield from _split_by_incident(of_entity, explanations)

    def _take_alert(self, raised: RaisedAlert, shard: int | None, number: int) -> None:
        alert = raised.alert
        event = self._window.event(number)
        x = self._last_x if event is None else int(event["x"])
        if alert["time"] and self._config.fields.time:
            x = time_of(alert["time"])
        is_of_an_event = alert["kind"] == "event"
        peak = Peak(
            alert["score"], x, number, alert["reasons"], x, alert["event_id"], event if is_of_an_event else None
        )

        incident = self._incidents.setdefault(alert["incident"], Incident(alert, raised.title, x, peak))
        incident.alert = alert
        incident.title = raised.title
        incident.prospect = raised.prospect
        incident.peak = incident.peak.or_higher(peak)
        if flags := self._unannounced.pop(incident.id, None):
            incident.flagged = flags[0]
            incident.peak = flags[1].or_higher(incident.peak)
        if raised.watch or is_of_an_event:
            incident.series = SeriesId(shard, raised.watch or SERIES, raised.slot)
        if is_of_an_event and (name := next(iter(alert["labels"]), None)) in self._window.entities:
            incident.entity = self._window.entities.index(name)

    def _prune(self) -> list[Incident]:
        """Gives those that a page has room for. An open one is never dropped, since its peak may be yet to come."""
        for member in self._incidents.values():
            if group := self._incidents.get(member.alert["group"] or ""):
                group.peak = group.peak._replace(score=max(group.peak.score, member.peak.score))
                group.members.add(member.series)
        # The many members of one group must not push out what has paged.
        ranked = sorted(self._incidents.values(), key=lambda each: (pages(each.alert), self._importance(each)))
        for incident in ranked[: -self._max_incidents]:
            incident.history = None
            if incident.ending:
                self._dropped[pages(incident.alert)] += 1
                del self._incidents[incident.id]
        self._size_when_pruned = len(self._incidents)
        return ranked[-self._max_incidents :]

    def _importance(self, incident: Incident) -> tuple[float, ...]:
        peak = incident.peak
        if self._is_live and incident.ending:
            return 0, time_of(incident.ending["time"]), peak.number
        return 1, peak.score, -peak.number


def _split_by_incident(rows: Ints, explanations: Explanations) -> Iterator[tuple[str, Ints]]:
    """One entity's flagged rows. Its incidents follow one another, so few rows need to be asked about."""
    first = explanations.incident(int(rows[0]))
    if first and (len(rows) == 1 or first == explanations.incident(int(rows[-1]))):
        yield first, rows
    elif len(rows) > 1:
        for half in np.array_split(rows, 2):
            yield from _split_by_incident(half, explanations)
