"""One state's incidents in SQLite. The database is part of the checkpoint, so a successor has what the state has."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from detectors.arrays import Array
from detectors.state import State
from monitor.alerts.alert import Alert, title_of
from monitor.common.masking import mask
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.presets.registry import preset_of
from monitor.runtime.live.inbox import Verdict
from monitor.runtime.live.queue.recent_events import MAX_EVENTS, Event, Place, RecentEvents
from monitor.runtime.live.queue.schema import SCHEMA

MAX_FLAGGED = 1000  # events of an incident that its verdict and its links cover

_FIRE = """
    insert into incidents (id, title, kind, is_critical, score, in_group, began, alert, words, touched_at)
    values (:id, :title, :kind, :is_critical, :score, :group, :time, :alert, :words, :now)
    on conflict do update set title = :title, is_critical = :is_critical, score = :score, in_group = :group,
        alert = :alert, words = :words, ended = null, ended_by = null
"""
_FLAG = """
    insert into subjects (incident, field, digest, number) values (?, ?, ?, ?)
    on conflict do update set flagged = flagged + 1 returning flagged
"""
_PRUNE = """
    delete from incidents where ended_by is not null and (touched_at < :oldest or id in (
        select id from incidents where ended_by is not null order by touched_at
        limit max((select count(*) from incidents) - :most, 0)
    ))
"""


class IncidentQueue:
    """The scoring thread writes it, and any thread may read."""

    def __init__(self, pipeline: Pipeline, saved: State | None) -> None:
        self._recent = RecentEvents(saved["recent"] if saved else None)
        self._lock = threading.RLock()
        self._database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._database.row_factory = sqlite3.Row
        if saved:
            self._database.deserialize(saved["database"].tobytes())
        self._database.executescript(SCHEMA)
        self._serialized = (-1, b"")  # with the number of changes that it holds
        self.follow(pipeline)

    def execute(self, statement: str, values: Iterable[object] | Mapping[str, object] = ()) -> list[sqlite3.Row]:
        with self._lock:
            return self._database.execute(statement, values if isinstance(values, dict) else [*values]).fetchall()

    def record(self, result: BatchResult) -> None:
        first_number = self._recent.count
        has_filled_a_block = result.events and self._recent.add(result, self.config.fields)
        flagged = result.scores["flagged"].nonzero()[0].tolist()
        if flagged or result.raised:
            with self._lock:
                for row in flagged:
                    self._note_flagged(result, row, first_number + row)
                for raised in result.raised:
                    self._note_alert(raised.alert, raised.title)
        if has_filled_a_block:
            self._gather_events()
            self._recent.drop_oldest()

    def follow(self, pipeline: Pipeline) -> None:
        """It may have run without a queue, or have lost incidents to a reset or a new config."""
        self.config = pipeline.config
        is_open = {row["id"] for row in self.execute("select id from incidents where ended_by is null")}
        for alert in pipeline.incidents.firing(with_members=True):
            if alert["incident"] not in is_open:
                self._note_alert(alert, title_of(alert))
            is_open.discard(alert["incident"])
        for incident in is_open:
            self._end(incident, None, "retired")

    def note_verdict(self, verdict: Verdict) -> Array:
        """Returns the digests of the ids of the events that it is about."""
        given = {name: value for name, value in asdict(verdict).items() if name != "incident"}
        statement = "update incidents set verdict = ?, touched_at = ? where id = ?"
        self.execute(statement, [json.dumps(given, ensure_ascii=False), time.time(), verdict.incident])
        events = self.execute("select event from flagged where incident = ?", [verdict.incident])
        return np.array([row["event"] for row in events], np.int64).view(np.uint64)

    def has(self, incident: str) -> bool:
        return bool(self.execute("select 1 from incidents where id = ?", [incident]))

    def events_of(self, incident: str) -> list[Event]:
        """Those of its entity around its first flagged one, as they came: nothing is masked."""
        subjects = self.execute("select * from subjects where incident = ?", [incident])
        return self._events_of(subjects).get(incident, [])

    def state(self) -> State:
        with self._lock:
            self._prune()
            if self._serialized[0] != self._database.total_changes:
                self._serialized = self._database.total_changes, self._database.serialize()
        return {"database": np.frombuffer(self._serialized[1], np.uint8), "recent": self._recent.state()}

    def _note_flagged(self, result: BatchResult, row: int, number: int) -> None:
        events = result.events
        explanations = result.explanations
        fields = self.config.fields
        assert events is not None
        assert explanations is not None
        incident = explanations.incident(row)
        if not incident:
            return

        def digest(field: str) -> int:
            return int(events.digests[field].view(np.int64)[row]) if field else 1

        at_fault = explanations.field_at_fault(row)
        ((count,),) = self.execute(_FLAG, [incident, at_fault, digest(at_fault), number])
        if count > MAX_FLAGGED:
            return
        if fields.id and digest(fields.id):
            self.execute("insert or ignore into flagged values (?, ?)", [incident, digest(fields.id)])
        for field in (fields.key, *fields.entities):
            if field and (value := events.texts[field][row].as_py()):
                shown = mask(value) if self.config.mask_cards else value
                self.execute("insert or ignore into links values (?, ?, ?, ?)", [incident, field, digest(field), shown])

    def _note_alert(self, alert: Alert, title: str) -> None:
        if alert["status"] == "resolved":
            self._end(alert["incident"], alert["time"], str(alert["ended_by"]))
            return
        words = [alert["incident"], alert["event_id"] or "", alert["summary"]]
        words += [reason["text"] for reason in alert["reasons"]]
        values = {name: alert.get(name) for name in ("kind", "score", "group", "time")} | {
            "id": alert["incident"],
            "title": title,
            "is_critical": alert["severity"] == "critical",
            "alert": json.dumps(alert, ensure_ascii=False),
            "words": " ".join(words).casefold(),
            "now": time.time(),
        }
        self.execute(_FIRE, values)

    def _end(self, incident: str, when: str | None, ended_by: str) -> None:
        statement = "update incidents set ended = ?, ended_by = ?, touched_at = ? where id = ?"
        self.execute(statement, [when, ended_by, time.time(), incident])
        self.execute("update subjects set is_gathered = 0 where incident = ?", [incident])  # for what came after

    def _gather_events(self) -> None:
        """Copy what incidents need of the recent events, before any of those is dropped."""
        subjects = self.execute("update subjects set is_gathered = 1 where not is_gathered returning *")
        for incident, events in self._events_of(subjects).items():
            self.execute("update subjects set events = ? where incident = ?", [to_json(events), incident])

    def _events_of(self, subjects: list[sqlite3.Row]) -> dict[str, list[Event]]:
        each_side = preset_of(self.config).events_around_incident
        places = [Place(row["field"], row["digest"], row["number"]) for row in subjects]
        recent = dict(self._recent.around(places, each_side))
        found = {}
        for subject, place in zip(subjects, places, strict=True):
            events: list[Any] = from_json(subject["events"]) + recent.get(place, [])
            by_number = {event["number"]: event for event in events}
            found[subject["incident"]] = [by_number[number] for number in sorted(by_number)[: 2 * each_side + 1]]
        return found

    def _prune(self) -> None:
        api = self.config.api
        assert api is not None
        self.execute(_PRUNE, {"oldest": time.time() - api.retention.total_seconds(), "most": api.incidents})
        never_alerted = "delete from subjects where incident in (select incident from subjects except "
        never_alerted += "select id from incidents) and number < ?"
        self.execute(never_alerted, [self._recent.count - MAX_EVENTS])
