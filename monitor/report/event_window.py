"""A stream's latest events, from which an incident gets those of its entity before and after it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from detectors.arrays import Array, Ints
from monitor.config.fields import Fields
from monitor.decode.events import Events
from monitor.report.incident import History, Incident
from monitor.report.trail import Rows, point_type

_MAX_BYTES = 96_000_000
_MAX_LOOSE_TABLES = 256  # a live monitor's batches may hold one event each


def shown_fields(fields: Fields) -> list[str]:
    """The texts that tell an entity's events apart."""
    parties = [fields.key, *fields.entities] if fields.entities else []
    named = [*parties, *fields.categories, fields.currency, fields.status, fields.id]
    return [name for name in dict.fromkeys(named) if name]


class EventWindow:
    def __init__(self, fields: Fields, each_side: int) -> None:
        self.entities = (fields.key, *fields.entities)
        self._each_side = each_side
        self._keeps_texts = bool(shown_fields(fields))
        self._rows = Rows(self._event_type({}))
        self._texts: list[pa.Table] = []
        self._loose: list[pa.Table] = []
        self._text_bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes > _MAX_BYTES

    def add(self, events: Events, columns: dict[str, Array]) -> None:
        if not self._rows.added:
            self._rows = Rows(self._event_type(columns))
        digests = np.column_stack([events.digests_of(field) for field in self.entities])
        self._rows.add(**columns, gap=np.inf, label=events.label, entities=digests)
        if self._keeps_texts:
            self._loose.append(pa.table(events.texts))
            self._text_bytes += self._loose[-1].nbytes
        if len(self._loose) > _MAX_LOOSE_TABLES:
            self._texts.append(_joined(self._loose).combine_chunks())
            self._loose = []

    def event(self, number: int) -> np.void | None:
        """None once it has left."""
        back = self._rows.added - number
        return self._rows.all[-back].copy() if 0 < back <= self._rows.size else None

    def drop_older_half(self) -> None:
        dropped = self._rows.size - self._rows.size * _MAX_BYTES // (2 * self._bytes)
        self._rows.keep(slice(dropped, None))
        if self._keeps_texts:
            self._texts = [_joined([*self._texts, *self._loose]).slice(dropped)]
            self._loose = []
            self._text_bytes = self._texts[0].nbytes

    def complete(self, incidents: Sequence[Incident]) -> None:
        """Gives each what the window has of the events around its peak."""
        for entity in range(len(self.entities)):
            waiting = [each for each in incidents if each.entity == entity and self._lacks_events(each)]
            digests = [int(each.peak.event["entities"][entity]) for each in waiting if each.peak.event is not None]
            if not digests:
                continue
            rows_of = _rows_by_digest(self._rows.all["entities"][:, entity], np.unique(np.array(digests, np.uint64)))
            rows = [self._new_rows(each, rows_of[digest]) for each, digest in zip(waiting, digests, strict=True)]
            texts = iter(self._texts_at(np.concatenate(rows)))
            for incident, own in zip(waiting, rows, strict=True):
                self._extend(incident, self._rows.all[own], [next(texts) for _ in own])

    @property
    def _bytes(self) -> int:
        return self._rows.all.nbytes + self._text_bytes

    def _event_type(self, columns: dict[str, Array]) -> np.dtype[np.void]:
        values, bands = (columns[name].shape[1] if name in columns else 0 for name in ("values", "expected"))
        return point_type(values, bands, ("label", "f4"), ("entities", "u8", (len(self.entities),)))

    def _lacks_events(self, incident: Incident) -> bool:
        if incident.peak.event is None:
            return False
        history = _history_of_its_peak(incident)
        return history is None or history.later < self._each_side

    def _new_rows(self, incident: Incident, rows: Ints) -> Ints:
        """`rows` are those of its entity."""
        first = self._rows.added - self._rows.size
        if history := _history_of_its_peak(incident):
            at = int(rows.searchsorted(history.events["number"][-1] - first, "right"))
            return rows[at : at + self._each_side - history.later]
        if incident.peak.number < first:
            return rows[:0]
        at = int(rows.searchsorted(incident.peak.number - first))
        return rows[max(at - self._each_side, 0) : at + self._each_side + 1]

    def _extend(self, incident: Incident, events: Array, texts: list[dict[str, str | None]]) -> None:
        if history := _history_of_its_peak(incident):
            events = np.concatenate([history.events, events])
            texts = history.texts + texts
        incident.history = History(incident.peak.number, events, texts) if len(events) else None

    def _texts_at(self, rows: Ints) -> list[dict[str, str | None]]:
        if not self._keeps_texts:
            return [{}] * len(rows)
        return list(_joined([*self._texts, *self._loose]).take(rows).to_pylist())


def _history_of_its_peak(incident: Incident) -> History | None:
    history = incident.history
    return history if history and history.around == incident.peak.number else None


def _joined(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")


def _rows_by_digest(digests: Array, wanted: Array) -> dict[int, Ints]:
    places = pd.Index(wanted).get_indexer(pd.Index(digests))
    rows = np.flatnonzero(places >= 0)
    places = places[rows].astype(np.int16)  # which sorts in linear time
    ends = np.bincount(places, minlength=len(wanted)).cumsum()
    return dict(zip(wanted.tolist(), np.split(rows[places.argsort(kind="stable")], ends[:-1]), strict=True))
