"""A watch follows a set of series beside the events' scores, and raises alerts about them. It changes no score."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from detectors.arrays import Floats, Ints
from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert
from monitor.alerts.incidents import Incidents
from monitor.alerts.scored_rows import ScoredRows
from monitor.decode.events import Events
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.slots import Keys
from monitor.timeseries.forecast_watch import ForecastWatch
from monitor.timeseries.grouping import Grouping
from monitor.timeseries.names import Names
from monitor.timeseries.points import Points

SERIES = "series"
"""The name of the watch whose series are the keys, and whose points are the events."""
BUCKETS = "buckets"


class EventControl(NamedTuple):
    """The say that a watch has in the alerts about its points."""

    thresholds: Floats
    apply: Callable[[ScoredRows], ScoredRows]


class Watched(NamedTuple):
    alerts: list[RaisedAlert]
    points: Points | None
    surprises: dict[str, Floats]
    """For each event, the latest surprise of each of the watch's own detectors."""
    late: int = 0
    """Events that came too late to count."""
    control: EventControl | None = None


class Watch(Stateful, ABC):
    names: Names
    columns: tuple[str, ...]
    """What each point measures."""
    threshold: float
    """Above which a point's score is flagged."""
    max_series: int
    forecasts: ForecastWatch
    grouping: Grouping | None = None

    @abstractmethod
    def update(self, events: Events, keys: Keys, watermark: Ints, scored: ScoredBatch, is_history: bool) -> Watched: ...

    @abstractmethod
    def all_incidents(self) -> list[Incidents]: ...

    @abstractmethod
    def restart(self) -> None:
        """The pause between history and going live is no drop in volume, and no silence."""

    @abstractmethod
    def retire(self, slots: Ints) -> None:
        """These series have gone for good, so nothing is to wait for them or show them."""

    def rewind(self, now: int) -> None:
        """The watermark had followed a wrong clock, and has gone back to this time."""
        self.restart()

    def split(self) -> None:
        """This state is a copy that goes on with one partition. The series of the others have not stopped."""
        self.restart()

    def accept(self, slots: Sequence[int]) -> None:
        """Someone has closed the incidents about these keys' events."""
        return

    def refits(self) -> dict[str, Counter[str]]:
        return {}
