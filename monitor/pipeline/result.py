"""What the pipeline gives for each batch, and what it can tell of itself."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from detectors.arrays import Array, Bools, Ints
from monitor.alerts.alert import Alert, RaisedAlert
from monitor.alerts.input_alerts import InputChange
from monitor.decode.events import Events
from monitor.decode.set_aside import SetAside
from monitor.pipeline.decisions import Decisions
from monitor.pipeline.explanations import Explanations
from monitor.pipeline.versions import Versions
from monitor.timeseries.points import Points
from monitor.timeseries.snapshot import PublishedSeries


@dataclass(frozen=True)
class BatchResult:
    scores: dict[str, Array]
    """The columns of the scores table, with a row for each accepted event."""
    raised: list[RaisedAlert] = field(default_factory=list)
    """In the order of their rows."""
    set_aside: list[SetAside] = field(default_factory=list)
    input_changes: list[InputChange] = field(default_factory=list)
    """That the accepted events have shown."""
    bad_values: Counter[str] = field(default_factory=Counter)
    """Unusable cells of events that were scored on their other values, by reason."""
    late: int = 0
    """Events that were scored, but missed their time bucket."""
    taken: Events | None = None
    """Every record that was dealt with."""
    events: Events | None = None
    """The accepted ones, if there are any."""
    watermark: Ints | None = None
    """At each of those. It falls only where it was found to have followed a wrong clock."""
    key_first_seen: Ints | None = None
    """For each of them, the number in the stream of its key's first event, which tags a masked card."""
    serial_ids: Bools | None = None
    """For each of them, whether its id is known to be a serial number, and so no card's."""
    points: dict[str, Points] = field(default_factory=dict)
    """What each watch has added to its series, by the watch's name."""
    always_flagged: Bools | None = None
    """The accepted events that would be flagged at any `alerts.rate`."""
    decisions: Decisions | None = None
    """On the accepted events."""
    explanations: Explanations | None = None
    versions: Versions | None = None

    def of_rows(self, rows: Ints) -> "BatchResult":
        """What it says of each of these accepted events. What is about the batch, such as its alerts, is left out."""
        parts: dict[str, Any] = {"scores": {name: column[rows] for name, column in self.scores.items()}}
        for name in (each.name for each in fields(self) if each.name != "taken"):
            part = getattr(self, name)
            if isinstance(part, np.ndarray | Events | Decisions):
                parts[name] = part[rows]
        return BatchResult(**parts)

    def arrow_scores(self) -> dict[str, pa.Array]:
        return {
            name: pa.array(column, pa.string() if column.dtype == object else None, from_pandas=True)
            for name, column in self.scores.items()
        }

    @property
    def alerts(self) -> list[Alert]:
        return [each.alert for each in self.raised]


class Statistics(NamedTuple):
    refits: dict[str, Counter[str]]
    keys: dict[str, int]
    evictions: dict[str, int]
    incidents: Counter[str]
    """The open ones, by severity."""
    reports: dict[str, int]
    series: PublishedSeries
    input_faults: list[tuple[str, str | None]]
    """Each check that finds one, and its field."""
