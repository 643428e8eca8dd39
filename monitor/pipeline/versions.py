"""What an alert or a decision says of the config and the model that made it."""

from collections.abc import Sequence
from functools import cache
from importlib import metadata
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Floats
from monitor.alerts.alert import Alert, RaisedAlert


class Stamp(TypedDict):
    config_version: str
    model_version: str
    threshold: float


class Versions(NamedTuple):
    """Of a batch. The model learns from each event, so its version is the release and the events before that one."""

    config: str
    threshold: float | Floats
    """One, or one for each event."""
    events_before: int

    def at(self, row: int) -> Stamp:
        return self.of_rows([row])[0]

    def of_rows(self, rows: Sequence[int]) -> list[Stamp]:
        config, threshold, before = self
        thresholds = threshold[rows].tolist() if isinstance(threshold, np.ndarray) else [threshold] * len(rows)
        version = release()
        return [
            {"config_version": config, "model_version": f"{version}+{before + row}", "threshold": each}
            for row, each in zip(rows, thresholds, strict=True)
        ]

    def stamped(self, raised: list[RaisedAlert]) -> list[RaisedAlert]:
        """An alert that has its stamp keeps it."""
        return [each if "model_version" in each.alert else each._replace(alert=self._stamped(each)) for each in raised]

    def columns(self, rows: int) -> dict[str, pa.Array]:
        counts = pa.array(self.events_before + np.arange(rows)).cast(pa.string())
        return {
            "config_version": pa.repeat(self.config, rows),
            "model_version": pc.binary_join_element_wise(release(), counts, "+"),
            "threshold": pa.array(np.full(rows, self.threshold)),
        }

    def _stamped(self, raised: RaisedAlert) -> Alert:
        return {**raised.alert, **self.at(raised.row - raised.held_rows)}


@cache
def release() -> str:
    return metadata.version("anomaly-monitor")
