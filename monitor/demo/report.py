"""The demo's report, which measures the scores against the planted fraud."""

from dataclasses import replace

import numpy as np
import pandas as pd

from monitor.demo.cards import CONFIG
from monitor.fraud.labels.reports import filed_reports
from monitor.pipeline.result import BatchResult
from monitor.report.page import Page
from monitor.report.recording import Recording
from monitor.report.stream_page import replay_page
from monitor.runtime.backtest.recorder import Backtester
from monitor.runtime.configure import load_config
from monitor.runtime.replay.runner import Replayed


class DemoReport:
    """The labels are put on after scoring, so the monitor learns nothing from them."""

    def __init__(self, stream: pd.DataFrame) -> None:
        config = load_config(CONFIG | {"labels": {"column": "fraud", "delay": "7d"}})
        self._fraud = (stream["fraud"] != "").to_numpy().astype(np.float64)
        self._recording = Recording(config)
        self._backtester = Backtester(config, filed_reports(config))

    def begin(self, by_time: bool) -> None:
        self._recording.begin(by_time)
        self._backtester.begin(by_time)

    def record(self, result: BatchResult) -> None:
        if events := result.events:
            result = replace(result, events=replace(events, label=self._fraud[events.row]))
        self._recording.record(result)
        self._backtester.record(result)

    def page(self, replayed: Replayed) -> Page:
        measured = replace(replayed, backtest=self._backtester.result())
        page = replay_page(self._recording, measured, "Generated, with planted fraud that the monitor was not told of")
        return replace(page, kind="Demo", title="Card transactions")
