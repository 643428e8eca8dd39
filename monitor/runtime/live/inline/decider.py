"""Scores posted events, writes them to the write-ahead log, and only then answers."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from detectors.arrays import Ints
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.fraud.labels.reports import REPORT
from monitor.pipeline.result import BatchResult
from monitor.runtime.live.inbox import Conflict, Posted, Unavailable, Verdict
from monitor.runtime.live.inline.absent_fields import AbsentFields
from monitor.runtime.live.inline.answers import answers_of
from monitor.runtime.live.inline.list_versions import ListVersions
from monitor.runtime.live.inline.screening import Screening
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.runtime.live.write_ahead_log import Entry
from monitor.sources.http import Cells, batch_of, cells_of
from monitor.sources.tables import BLOCK_ROWS
from monitor.stream.slots import NO_SLOT

_TICK_SECONDS = 0.1


class Decider:
    def __init__(self, shard: Shard, status: Status) -> None:
        assert shard.wal is not None
        self._shard = shard
        self._wal = shard.wal
        self._status = status
        self._screening = Screening()
        self._decoder = Decoder(shard.pipeline.config.fields, shard.pipeline.config.labels)
        self._decoders_config = shard.pipeline.config
        self._absent_fields = AbsentFields(status.config.fields)
        self._lists = ListVersions(self._wal)
        self._callers = 1  # who were waiting at the end of the last batch, and may soon be back

    def recover(self) -> None:
        """Take again, in their order, the events, reports, verdicts and lists that came after the checkpoint."""
        lists = self._shard.pipeline.scorer.lists
        reports_read = None
        with self._lists.in_the_past(lists):
            for number, entry in _with_events_joined(self._wal.unapplied()):
                self._status.heartbeat()
                if "events" in entry:
                    self._score_again(entry["events"], number)
                elif "verdict" in entry:
                    self._shard.take_verdict(Verdict(**entry["verdict"]))
                elif "list" in entry:
                    self._lists.go_back(lists, entry["list"], number)
                else:
                    self._shard.receive(np.array([*map(tuple, entry["reports"])], REPORT))
                    reports_read = entry["read"]
        self._lists.note_changes(lists)  # which the first caller would otherwise wait for
        if reports_read:
            self._shard.read_reports_from(reports_read)

    def decide_next(self) -> None:
        """All that has been posted, as one batch. It waits a moment for any."""
        waiting = self._status.inbox.take_posted(_TICK_SECONDS, self._callers)
        if not waiting:
            return
        outcomes: list[object] = [Unavailable("the monitor has failed")] * len(waiting)
        try:
            outcomes = self._outcomes(waiting)
        finally:
            self._callers = len(waiting) + self._status.inbox.waiting_requests
            for posted, outcome in zip(waiting, outcomes, strict=True):
                posted.reply(outcome)
        if self._absent_fields.fields is not self._status.config.fields:
            self._absent_fields = AbsentFields(self._status.config.fields)
        self._absent_fields.observe([event for posted in waiting for event in posted.events])

    def _outcomes(self, waiting: Sequence[Posted]) -> list[object]:
        pipeline = self._shard.pipeline
        cells, events, requests = self._decoded(waiting)
        outcomes: dict[int, object] = {}
        outcomes |= self._screening.refusals(events, requests, pipeline.config, pipeline.validator.watermark)
        taken = [place for place in range(len(waiting)) if place not in outcomes]
        if taken:
            if outcomes:
                cells, events, requests = self._decoded([waiting[place] for place in taken])
            answers = self._answers(cells, events)
            outcomes.update(zip(taken, (_outcome(answers[rows]) for rows in requests), strict=True))
        return [outcomes[place] for place in range(len(waiting))]

    def _decoded(self, waiting: Sequence[Posted]) -> tuple[Cells, Events, list[slice]]:
        """Also gives the rows of each request."""
        decoder = self._present_decoder()
        cells = cells_of([event for posted in waiting for event in posted.events], decoder.columns)
        bounds = itertools.accumulate((len(posted.events) for posted in waiting), initial=0)
        requests = [slice(start, stop) for start, stop in itertools.pairwise(bounds)]
        return cells, decoder.decode(batch_of(cells, self._shard.positions.offsets[0])), requests

    def _answers(self, cells: Cells, events: Events) -> list[bytes | None]:
        pipeline = self._shard.pipeline
        id_field = pipeline.config.fields.id
        answers: list[bytes | None] = [None] * len(events)

        def write_ahead(result: BatchResult) -> None:
            self._lists.note_changes(pipeline.scorer.lists)
            rows = self._index_answers(events, result, self._wal.next)
            for row, answer in zip(rows.tolist(), answers_of(result, pipeline.config), strict=True):
                answers[row] = answer
            kept = [answer or b"" for answer in answers] if id_field else []
            self._wal.append({"events": cells}, kept, size=len(events))

        self._shard.decide(events, write_ahead)
        retried = [row for row, answer in enumerate(answers) if not answer]
        if retried and id_field:
            slots = pipeline.validator.id_slots[retried]
            ids = events.digests[id_field][retried]
            for row, answer in zip(retried, self._wal.first_answers(slots, ids), strict=True):
                answers[row] = answer
        return answers

    def _score_again(self, cells: Cells, number: int) -> None:
        events = self._present_decoder().decode(batch_of(cells, self._shard.positions.offsets[0]))
        self._shard.decide(events, lambda result: self._index_answers(events, result, number))

    def _index_answers(self, events: Events, result: BatchResult, first_number: int) -> Ints:
        """Returns the rows that were scored. The others are retries."""
        if not result.events:
            return np.zeros(0, np.int64)
        pipeline = self._shard.pipeline
        rows: Ints = result.events.offset - events.offset[0]
        if id_field := pipeline.config.fields.id:
            slots = np.full(len(events), NO_SLOT)
            slots[events.usable] = pipeline.validator.id_slots  # after a change of config, not all need be usable
            with_id = rows[slots[rows] != NO_SLOT]
            self._wal.index_answers(slots[with_id], events.digests[id_field][with_id], first_number + with_id)
        return rows

    def _present_decoder(self) -> Decoder:
        config = self._shard.pipeline.config
        if config is not self._decoders_config:  # after a reload
            self._decoder = Decoder(config.fields, config.labels)
            self._decoders_config = config
        return self._decoder


def _outcome(answers: list[bytes | None]) -> object:
    if None not in answers:
        return answers
    return Conflict(f"the id of event {answers.index(None)} has been taken before, and its answer is not kept")


def _with_events_joined(entries: Iterator[tuple[int, Entry]]) -> Iterator[tuple[int, Entry]]:
    """How events are batched changes nothing, and large batches are far quicker."""

    def block_and_fields(numbered: tuple[int, Entry]) -> object:
        number, entry = numbered
        return (number // BLOCK_ROWS, list(entry["events"])) if "events" in entry else number

    for _, group in itertools.groupby(entries, block_and_fields):
        number, first = next(group)
        for _, entry in group:  # noqa: B031 (the rest of it)
            for name, column in entry["events"].items():
                first["events"][name] += column
        yield number, first
