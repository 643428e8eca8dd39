"""The Python interface."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from monitor.alerts.alert import Alert
from monitor.config.schema import Config
from monitor.decode.decoder import Decoder
from monitor.decode.inference.guess import infer
from monitor.decode.set_aside import SetAside
from monitor.errors import InputError
from monitor.fraud.labels.reports import ReportDecoder, filed_reports, joined
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.runtime.backtest.recorder import Backtest
from monitor.runtime.compare.comparison import Comparison, run_comparison
from monitor.runtime.configure import ConfigLike, load_config
from monitor.runtime.replay.runner import Order, run_replay
from monitor.runtime.saved_monitor import SavedMonitor, load_monitor, save_monitor
from monitor.sources.opening import Opened, PathLike, Source, open_source
from monitor.sources.options import ReadOptions
from monitor.sources.prometheus.span import Span, Time
from monitor.sources.tables import TableLike, TableSource


class Result:
    """The scores and alerts of some events, and the records among them that were not scored."""

    def __init__(
        self,
        results: Sequence[BatchResult],
        config: Config,
        sorted_by_time: bool = False,
        backtest: Backtest | None = None,
        pending: Sequence[int] = (),
    ) -> None:
        self.config = config
        self.sorted_by_time = sorted_by_time
        self.backtest = backtest
        """How the scores of a replay with labels measure up."""
        self.alerts: list[Alert] = [alert for result in results for alert in result.alerts]
        self.set_aside: list[SetAside] = [record for result in results for record in result.set_aside]
        self.pending = list(pending)
        """The rows that a later call of `Monitor.process` scores or sets aside, once it can tell which is right."""
        self._parts = [result.scores for result in results]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each accepted input row, in the input's order."""
        columns = {name: np.concatenate([part[name] for part in self._parts]) for name in self._parts[0]}
        self._parts.clear()
        frame = pd.DataFrame(columns, copy=False)
        return frame.sort_values("row", ignore_index=True) if self.sorted_by_time else frame

    def __repr__(self) -> str:
        records = f"{len(self.scores)} scored, {len(self.set_aside)} set aside"
        if self.pending:
            records += f", {len(self.pending)} pending"
        return f"<Result: {records}, {len(self.alerts)} alerts>"


class Monitor:
    """A live monitor inside your program. It returns its alerts, and sends them nowhere."""

    _endings: list[Alert]

    def __init__(self, config: ConfigLike) -> None:
        self._go_on_from(SavedMonitor(Pipeline(load_config(config)), rows=0, filed_reports=joined([]), endings=[]))

    @classmethod
    def load(cls, path: PathLike, config: ConfigLike) -> Self:
        """Go on from what `save` wrote. A changed config keeps what it can, as at a restart of `monitor run`."""
        monitor = cls.__new__(cls)
        monitor._go_on_from(load_monitor(Path(path), load_config(config)))
        return monitor

    def save(self, path: PathLike) -> None:
        """Write all that it has learned to one file, encrypted under `state.secret` or else the user's key."""
        save_monitor(Path(path), SavedMonitor(self._pipeline, self._decoder.rows, self._filed_reports, self._endings))

    def process(self, events: TableLike) -> Result:
        """Score the next events, in arrival order. `row` counts on from the last call.

        The first events must have every field of the config. Later, a field that is left out counts as missing.
        """
        decoder = self._decoder
        source = TableSource(events, first_row=decoder.rows)
        optional = decoder.columns if decoder.rows else decoder.columns[len(self.config.fields.columns) :]
        batches = source.batches(decoder.columns, optional) if len(source) else ()
        results = [self._pipeline.process(decoder.decode(batch)) for batch in batches]
        pending = self._pipeline.validator.pending
        pending_rows = pending.row.tolist() if pending else []
        result = Result(results or [self._pipeline.empty_result()], self.config, pending=pending_rows)
        result.alerts = self._endings + result.alerts
        self._endings = []
        return result

    def report(self, reports: TableLike) -> None:
        """Take chargebacks or verdicts on earlier events, with the fields that `labels.reports` names.

        Of several sources, that is the one with no topic and no file, or else the first.
        """
        if not (self.config.labels and self.config.labels.reports):
            raise InputError("reports need labels.reports in the config; it may be empty, as {}")
        sources = self.config.labels.reports
        source = next((each for each in sources if not each.topic and not each.file), sources[0])
        decoder = ReportDecoder(self.config.fields, source)
        self._pipeline.scorer.receive(joined(map(decoder.decode, TableSource(reports).batches(decoder.columns))))

    def _go_on_from(self, saved: SavedMonitor) -> None:
        self._pipeline = saved.pipeline
        self.config = saved.pipeline.config
        self._decoder = Decoder(self.config.fields, self.config.labels)
        self._decoder.rows = saved.rows
        self._endings = saved.endings
        self._filed_reports = filed_reports(self.config)
        self._pipeline.scorer.receive(self._filed_reports[~np.isin(self._filed_reports, saved.filed_reports)])


def replay(
    source: Source | None = None,
    config: ConfigLike | None = None,
    *,
    start: Time | None = None,
    end: Time | None = None,
    batch_size: int | None = None,
    order: Order = "auto",
    encoding: str = "utf-8",
    sheet: str | None = None,
    time_format: str | None = None,
    decimal: str | None = None,
) -> Result:
    """Run history through the live pipeline. With no config, one is inferred: see `Result.config`.

    With no `source`, it replays the config's Prometheus source from `start` to `end`, or to now. Both ends count.
    """
    history: Opened | Span
    if source is None and config is not None and start is not None:
        settings = load_config(config)
        history = Span(settings, start, end)
    elif source is not None and start is None and end is None:
        history = open_source(source, ReadOptions(encoding, sheet, time_format, decimal))
        settings = load_config(infer(history).config if config is None else config)
    else:
        raise InputError("give the data to replay; or for a Prometheus source, no data but config and start")
    results = _Results()
    replayed = run_replay(history, settings, [results], order, batch_size)
    return Result(results, settings, replayed.by_time, replayed.backtest)


def compare(source: Source, current: ConfigLike, candidate: ConfigLike, *, order: Order = "auto") -> Comparison:
    """Replay history under two configs, and tell what the candidate would change."""
    return run_comparison(open_source(source), (load_config(current), load_config(candidate)), order)


class _Results(list[BatchResult]):
    def begin(self, by_time: bool) -> None:
        self.clear()

    def record(self, result: BatchResult) -> None:
        self.append(BatchResult(result.scores, result.raised, result.set_aside))  # the input need not stay in memory
