"""What one config did with a history. Only the events that were not allowed are kept."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from detectors.arrays import Array
from monitor.alerts.alert import Alert
from monitor.config.schema import Config
from monitor.pipeline.decisions import ALLOW
from monitor.pipeline.result import BatchResult
from monitor.runtime.backtest.truth import Truth, amounts
from monitor.runtime.live.score_table import identity_columns

IDENTITY = ["time", "key", "event_id"]
_STILL_OPEN = 2**63 - 1


@dataclass
class Incident:
    first_alert: Alert
    start: int
    """By the watermark, or by the row where events have no time."""
    end: int = _STILL_OPEN


class Outcome:
    """A recorder of a replay."""

    def __init__(self, config: Config, reports: Array) -> None:
        self._config = config
        self.truth = Truth(config, reports)
        self.begin(by_time=False)

    def begin(self, by_time: bool) -> None:
        self.incidents: dict[str, Incident] = {}
        self._now = 0
        self._flagged = [pd.DataFrame(columns=["row", *IDENTITY, "score", "action", "rules"])]
        self._frauds: list[pd.Series[float]] = [pd.Series(np.zeros(0))]

    def record(self, result: BatchResult) -> None:
        events = result.events
        moments = np.array([self._now])  # of the alerts that were held back until the input ended
        if events and result.decisions and result.watermark is not None:
            fraud = self.truth.frauds(events)
            self._frauds.append(pd.Series(amounts(events)[fraud], events.row[fraud]))
            self._add_flagged(result.of_rows(np.flatnonzero(result.decisions.actions != ALLOW)))
            moments = result.watermark if self._config.fields.time else events.row
            self._now = int(moments[-1])
        for each in result.raised:
            now = int(moments[each.row])
            incident = self.incidents.setdefault(each.alert["incident"], Incident(each.alert, now))
            if each.alert["status"] == "resolved":
                incident.end = now

    def flagged(self) -> pd.DataFrame:
        """By row: which event it is, its score, its action and its rules."""
        return pd.concat(self._flagged[1:] or self._flagged).set_index("row")

    def frauds(self) -> "pd.Series[float]":
        """Each one's amount, by row."""
        return pd.concat(self._frauds)

    def _add_flagged(self, flagged: BatchResult) -> None:
        if not (flagged.events and flagged.decisions):
            return
        assert flagged.key_first_seen is not None
        assert flagged.serial_ids is not None
        columns = identity_columns(flagged.events, flagged.key_first_seen, flagged.serial_ids, self._config, "")
        columns |= {name: flagged.scores[name] for name in ("row", "score")} | flagged.decisions.in_words()
        self._flagged.append(pa.table(columns).to_pandas())
