"""What `monitor run` asks of a destination. Only `deliver` has to be written."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from monitor.alerts.alert import Alert
from monitor.config.connections import SinkSettings
from monitor.errors import RunError
from monitor.sources.source import Source


class Refused(Exception):
    """The destination will never take one of these items, however often it is asked."""

    def __init__(self, reason: str, culprits: Sequence[Any] = ()) -> None:
        """If the `culprits` are named, all else has been delivered. Otherwise they are found by halving."""
        super().__init__(reason)
        self.culprits = culprits


class Misconfigured(RunError):
    """The destination takes nothing until someone mends it, or the config."""


class RetryLater(RunError):
    """The destination has said for how long it is to be left alone."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


class SinkContext(NamedTuple):
    source: Source | None = None
    """For a sink that writes back to the system that is read."""
    mark: Any = None
    """The sink's `mark` at the last checkpoint."""
    firing: Sequence[Alert] = ()
    """Its alerts that were open then."""


class Sink(ABC):
    """It has a thread of its own. If `deliver` raises, it gets the same items after a back-off, and maybe more."""

    Settings: ClassVar[type[SinkSettings]]
    max_batch: ClassVar[int] = 1000
    """Items in one call of `deliver`."""
    may_lag: ClassVar[bool] = True
    """Whether a checkpoint may go ahead of it, and carry what is undelivered. Otherwise the checkpoint waits."""
    pages: ClassVar[bool] = False
    """Whether it calls on a person, who then gets a group's alert and not those of its members."""

    pause_seconds = 0.0
    """The least time between two calls of `deliver`."""

    mark: Any = None
    """JSON that each checkpoint keeps for it, such as how far it has written."""

    def __init__(self, settings: Any, context: SinkContext) -> None:
        self.settings = settings

    @abstractmethod
    def deliver(self, items: Sequence[Any]) -> None:
        """Return once the destination has them. After a crash some may come again, with the same `id`."""

    def sync(self) -> None:  # noqa: B027
        """Make what was delivered survive a power cut."""

    def tick(self) -> None:  # noqa: B027
        """Called about once a second."""

    def close(self) -> None:  # noqa: B027
        """The last call on its thread."""

    @property
    def progress_at(self) -> float:
        """When a long call of `deliver` last got something through, by `time.monotonic`."""
        return 0.0

    def size(self, items: Sequence[Any]) -> int:
        """As the backlog counts them."""
        return len(items)
