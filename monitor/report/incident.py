"""An incident as a page shows it: from its first alert, over its peak, to its end."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array
from monitor.alerts.alert import Alert, Prospect, in_brief
from monitor.alerts.reasons import Reason

EARLIER = -1
"""The row of what happened before the recording began."""


class SeriesId(NamedTuple):
    shard: int | None
    watch: str
    slot: int


class Peak(NamedTuple):
    """Where an incident scored highest, which is often after its last alert."""

    score: float
    x: int
    """A time, or else a row."""
    number: int
    """Of its event, or of the one that showed it, among those recorded."""
    reasons: list[Reason]
    reasons_x: int
    event_id: str | None = None
    event: np.void | None = None
    """If a single one caused it."""

    def or_higher(self, other: "Peak") -> "Peak":
        return other if (other.score, -other.number) > (self.score, -self.number) else self


class History(NamedTuple):
    """The events of an incident's entity around one of them."""

    around: int
    events: Array
    texts: list[dict[str, str | None]]

    @property
    def later(self) -> int:
        return int(np.count_nonzero(self.events["number"] > self.around))


@dataclass
class Incident:
    alert: Alert
    """The last that fired, which is the gravest."""
    title: str
    began: int
    """A time, or else a row."""
    peak: Peak
    flagged: int = 0
    """Events, while it was open."""
    series: SeriesId | None = None
    entity: int = 0
    """What it is about: 0 for the key, or else its place among the entities, from 1."""
    ending: Alert | None = None
    history: History | None = None
    prospect: Prospect | None = None
    members: set[SeriesId | None] = field(default_factory=set)
    """Of a group."""
    is_inherited: bool = False
    """It was open in a restored state, which keeps only its last alert."""

    @property
    def id(self) -> str:
        return self.alert["incident"]

    @property
    def is_group(self) -> bool:
        return self.alert["kind"] == "group"

    @property
    def size(self) -> int:
        """Of a group, which may have grown since it last alerted."""
        return self.ending["size"] if self.ending else max(self.alert["size"], len(self.members))

    @property
    def why(self) -> str:
        return self.alert["summary"] if self.is_group else in_brief(self.peak.reasons)

    def columns_among(self, columns: tuple[str, ...]) -> list[int]:
        """Those that its reasons name, the strongest first."""
        return [columns.index(each["field"]) for each in self.peak.reasons if each["field"] in columns]

    def column_among(self, columns: tuple[str, ...]) -> int:
        """The one to draw."""
        return next(iter(self.columns_among(columns)), 0)
