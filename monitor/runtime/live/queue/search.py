"""Reads incidents out of the queues of all the states that a process holds."""

import json
import math
import sqlite3
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from monitor.common.masking import blurred, mask, may_be_a_card
from monitor.common.wording import timestamp
from monitor.config.schema import Config
from monitor.pipeline.decisions import ACTIONS
from monitor.pipeline.shown_ids import masked_id
from monitor.runtime.live.queue.incident_queue import IncidentQueue
from monitor.runtime.live.queue.recent_events import CELL, Event

ANY = "any"
NO_GROUP = "none"

_COLUMNS = "incidents.*, (select flagged from subjects where incident = id) as flagged"
_OF_THE_ALERT = ("kind", "severity", "score", "key", "labels", "event_id", "group", "summary", "reasons")
_OF_THE_AUDIT = ("config_version", "model_version", "threshold")
_MAX_ENTITIES, _MAX_SHARING = 30, 10  # of one incident; and the other incidents that are named for each
_MATCHES = """(
    instr(words, ?) or instr(lower(verdict), ?)
    or exists (select 1 from links where incident = id and instr(lower(value), ?))
)"""

Incident = dict[str, Any]


class Filters(NamedTuple):
    status: Literal["open", "resolved", "all"] = "open"
    severity: str = ANY
    kind: str = ANY
    verdict: str = ANY
    group: str = ANY
    search: str = ""
    order: Literal["priority", "newest"] = "priority"


def page(queues: Sequence[IncidentQueue], filters: Filters, offset: int, limit: int) -> tuple[list[Incident], int]:
    """The incidents, and how many match in all."""
    order = "is_critical desc, score desc, id" if filters.order == "priority" else "began desc, rowid desc"
    found: list[tuple[sqlite3.Row, IncidentQueue]] = []
    condition, values = _condition(filters)
    total = 0
    for queue in queues:
        total += queue.execute(f"select count(*) from incidents where {condition}", values)[0][0]
        query = f"select id, is_critical, score, began from incidents where {condition} order by {order} limit ?"
        found += [(row, queue) for row in queue.execute(query, [*values, offset + limit])]
    if filters.order == "priority":
        found.sort(key=lambda each: (each[0]["is_critical"], each[0]["score"]), reverse=True)
    else:
        found.sort(key=lambda each: each[0]["began"] or "", reverse=True)
    incidents = (_read(queue, row["id"]) for row, queue in found[offset : offset + limit])
    return [each for each in incidents if each], total


def in_full(queues: Sequence[IncidentQueue], incident: str) -> Incident | None:
    """With its entity's events, and what it shares with others."""
    for queue in queues:
        if found := _read(queue, incident):
            events = [_event(each, queue.config) for each in queue.events_of(incident)]
            return found | {"events": events, "shared": _shared(queues, queue, incident)}
    return None


def _condition(filters: Filters) -> tuple[str, list[object]]:
    tests: list[str] = ["true"]
    values: list[object] = []

    def require(test: str, *given: object) -> None:
        tests.append(test)
        values.extend(given)

    if filters.status != "all":
        require("(ended_by is null) = ?", filters.status == "open")
    if filters.severity != ANY:
        require("is_critical = ?", filters.severity == "critical")
    if filters.kind != ANY:
        require("kind = ?", filters.kind)
    if filters.verdict != ANY:
        require("coalesce(json_extract(verdict, '$.verdict'), 'none') = ?", filters.verdict)
    if filters.group != ANY:
        require("coalesce(in_group, ?) = ?", NO_GROUP, filters.group)
    if filters.search.strip():
        # A card is found by its masked form, and an id that only looks like one as it is.
        spellings = [text.casefold().split() for text in {filters.search, mask(filters.search)}]
        test = " or ".join(" and ".join([_MATCHES] * len(words)) for words in spellings)
        require(f"({test})", *(word for words in spellings for word in words for _ in range(_MATCHES.count("?"))))
    return " and ".join(tests), values


def _read(queue: IncidentQueue, incident: str) -> Incident | None:
    rows = queue.execute(f"select {_COLUMNS} from incidents where id = ?", [incident])
    if not rows:
        return None
    row = rows[0]
    alert = json.loads(rows[0]["alert"])
    return {
        "id": row["id"],
        "status": "resolved" if row["ended_by"] else "open",
        "title": row["title"],
        "began": row["began"],
        "ended": row["ended"],
        "ended_by": row["ended_by"],
        "flagged_events": row["flagged"] or 0,
        "verdict": json.loads(row["verdict"] or "null"),
    } | {name: alert.get(name) for name in (*_OF_THE_ALERT, *_OF_THE_AUDIT)}


def _event(event: Event, config: Config) -> Event:
    cells = {name.removeprefix(CELL): _finite(cell) for name, cell in event.items() if name.startswith(CELL)}
    if config.mask_cards:
        cells = _masked(cells, config, event["has_serial_id"])
    return {
        "time": timestamp(event["time"]) if config.fields.time else None,
        "score": _finite(event["score"]),
        "action": ACTIONS[event["action"]],
        "fields": cells,
    }


def _masked(cells: dict[str, Any], config: Config, has_serial_id: bool) -> dict[str, Any]:
    id_field = config.fields.id
    texts = {name: cell for name, cell in cells.items() if isinstance(cell, str) and name != id_field}
    masked: dict[str, Any] = {name: mask(cell) for name, cell in texts.items()}
    masked |= {name: blurred(cell) for name, cell in cells.items() if isinstance(cell, float) and may_be_a_card(cell)}
    if id_field and cells.get(id_field):
        masked[id_field] = masked_id(cells[id_field], texts.values(), has_serial_id)
    return cells | masked


def _finite(cell: Any) -> Any:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _shared(queues: Sequence[IncidentQueue], own: IncidentQueue, incident: str) -> list[dict[str, Any]]:
    """The rarer an entity is among incidents, the more it tells, so those come first."""
    query = """
        select id, title, began, ended_by, verdict, count(*) over () as total from links join incidents on id = incident
        where field = ? and digest = ? and id != ? order by began desc limit ?
    """
    shared = []
    for link in own.execute("select * from links where incident = ? limit ?", [incident, _MAX_ENTITIES]):
        by_queue = [queue.execute(query, [link["field"], link["digest"], incident, _MAX_SHARING]) for queue in queues]
        others = sorted((row for rows in by_queue for row in rows), key=lambda row: row["began"] or "", reverse=True)
        if others:
            total = sum(rows[0]["total"] for rows in by_queue if rows)
            named = [_in_brief(row) for row in others[:_MAX_SHARING]]
            shared.append({"field": link["field"], "value": link["value"], "total": total, "incidents": named})
    return sorted(shared, key=lambda each: each["total"])


def _in_brief(row: sqlite3.Row) -> Incident:
    return {
        "id": row["id"],
        "title": row["title"],
        "began": row["began"],
        "status": "resolved" if row["ended_by"] else "open",
        "verdict": json.loads(row["verdict"] or "null"),
    }
