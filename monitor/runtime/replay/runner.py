"""Runs a source through a new pipeline, in the right order."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol, runtime_checkable

from detectors.arrays import Array
from monitor.config.schema import Config
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.decode.formats import FormatInference
from monitor.decode.set_aside import SetAside, describe
from monitor.errors import InputError
from monitor.fraud.labels.reports import filed_reports
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.runtime.backtest.recorder import Backtest, Backtester
from monitor.runtime.counters import Counters
from monitor.runtime.history import in_runs
from monitor.runtime.read_ahead import read_ahead
from monitor.runtime.replay.order import NotInArrivalOrder, in_arrival_order
from monitor.runtime.replay.sorting import in_time_order
from monitor.sources.opening import Opened
from monitor.sources.prometheus.span import Span

Order = Literal["auto", "file", "time"]


class Recorder(Protocol):
    def begin(self, by_time: bool) -> None:
        """Forget anything recorded so far: a replay starts over if it turns out to need sorting."""

    def record(self, result: BatchResult) -> None: ...


@runtime_checkable
class WarmsUp(Protocol):
    """A recorder that needs the history before a span too."""

    def warm_up(self, result: BatchResult) -> None: ...


@dataclass(frozen=True)
class Replayed:
    pipeline: Pipeline
    counters: Counters
    by_time: bool
    backtest: Backtest | None = None


def run_replay(
    history: Opened | Span,
    config: Config,
    recorders: Sequence[Recorder],
    order: Order = "auto",
    batch_size: int | None = None,
    state: str | None = None,
    reports: Array | None = None,
) -> Replayed:
    """`reports` are those of the config's files, if the caller has read them already."""
    if batch_size is not None and batch_size < 1:
        raise InputError(f"the batch size must be at least 1, not {batch_size}")
    if order not in ("auto", "file", "time"):
        raise InputError(f"the order must be auto, file or time, not {order!r}")
    if order == "time" and not config.fields.time:
        raise InputError("ordering by time needs fields.time")

    if reports is None:
        reports = filed_reports(config)
    if isinstance(history, Span):
        formats, order = None, "file"
    else:
        formats = FormatInference(history, config.fields.time_format, config.fields.decimal)
    backtester = None
    if config.labels and (config.labels.column or len(reports)):
        backtester = Backtester(config, reports)
        recorders = [*recorders, backtester]

    def attempt(order: Order) -> Replayed:
        decoder = Decoder(config.fields, config.labels, formats)
        blocks: Iterator[Events] = map(decoder.decode, history.batches(decoder.columns))
        if order == "time":
            blocks = in_time_order(blocks)
        elif order == "auto":
            blocks = in_arrival_order(blocks)
        replayed = Replayed(Pipeline(config, location=state), Counters(config.alerts.threshold), order == "time")
        replayed.pipeline.scorer.receive(reports)
        for recorder in recorders:
            recorder.begin(replayed.by_time)
        with contextlib.closing(read_ahead(blocks, gives_way=True)) as coming:
            batches = _in_batches(coming, batch_size)
            if isinstance(history, Span):
                batches = _after_warming_up(batches, history, replayed.pipeline, recorders)
            _feed(batches, replayed, recorders, history.name)
        return replace(replayed, backtest=backtester.result(replayed.pipeline.scorer) if backtester else None)

    try:
        return attempt(order)
    except NotInArrivalOrder:
        return attempt("time")


def _after_warming_up(
    batches: Iterable[Events], span: Span, pipeline: Pipeline, recorders: Sequence[Recorder]
) -> Iterator[Events]:
    """The span's own events, with rows that count from 0."""
    warming = [recorder for recorder in recorders if isinstance(recorder, WarmsUp)]
    history_rows = 0
    for batch in batches:
        for events, is_history in in_runs(batch, {0: span.start}):
            if not is_history:
                yield replace(events, row=events.row - history_rows)
                continue
            history_rows += len(events)
            result = pipeline.learn(events)
            for recorder in warming:
                recorder.warm_up(result)


def _feed(batches: Iterable[Events], replayed: Replayed, recorders: Sequence[Recorder], source: str) -> None:
    first_set_aside: list[SetAside] = []
    for recorder in recorders:
        recorder.record(replayed.pipeline.empty_result())  # so that even an empty result has its columns
    for result in _results(batches, replayed.pipeline):
        replayed.counters.add(result)
        first_set_aside = first_set_aside or result.set_aside[:1]
        for recorder in recorders:
            recorder.record(result)
    if first_set_aside and not replayed.counters.events["scored"]:
        first = first_set_aside[0]
        message = f"{source} has no usable row. The first is {describe(first)}."
        if first["reason"] == "bad_time":
            message += " Give its form with --time-format (in a config, fields.time_format), such as '%d/%m/%Y %H:%M'."
        raise InputError(message)


def _results(batches: Iterable[Events], pipeline: Pipeline) -> Iterator[BatchResult]:
    yield from map(pipeline.process, batches)
    yield pipeline.finish()


def _in_batches(blocks: Iterable[Events], size: int | None) -> Iterator[Events]:
    for events in blocks:
        step = size or len(events) or 1
        for start in range(0, len(events), step):
            yield events[start : start + step]
