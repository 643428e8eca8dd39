"""What `monitor run` asks of a source. Only `read` has to be written; for JSON records, `polling.py` has done that."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from detectors.arrays import Ints
from monitor.config.connections import SourceSettings
from monitor.sources.batch import Batch

UNKNOWN_END = 2**62
"""For `Assignment.ends`, until the source has found out."""


class SourceContext(NamedTuple):
    fields: Sequence[str]
    """Those that the config names. The others need not be read."""
    optional_fields: Sequence[str]
    """Those that live events need not have, such as the label."""
    stop: threading.Event
    stop_at_end: bool
    """Whether `read` is to return once it has caught up."""
    heartbeat: Callable[[], None]
    """To call while it waits outside `read`, so that the process counts as healthy."""
    key_fields: Sequence[str] = ()
    check_state: Callable[[Mapping[int, str]], None] = lambda states: None
    """Given `Assignment.states`, raises InputError unless this process could take those states over."""


class Progress(NamedTuple):
    """How far the state has read, by its checkpoint."""

    offsets: Mapping[int, int]
    """The next offset to read, for each partition."""
    has_events: bool
    """Whether this source has ever given it a usable event."""


class Jump(NamedTuple):
    """A partition's reading has moved without a record: over transaction markers or a gap, or back in a cut log."""

    origin: int
    to: int


class OpenIncident(NamedTuple):
    """Enough to end it. It has no key or label, since a source does not encrypt what it keeps."""

    incident: str
    kind: str
    severity: str
    group: str | None


class KeptIncidents(NamedTuple):
    """The open incidents that were acknowledged with a partition."""

    listed: Sequence[OpenIncident]
    unlisted: int
    """How many more there were, for which the source had no room."""


@dataclass(frozen=True)
class Assignment:
    """What this process is to read. By default that is partition 0, from offset 0, into one state."""

    stream: list[str | None]
    """Names what is read. A checkpoint's offsets apply only under the same name."""
    shards: Mapping[int | None, Sequence[int]] = field(default_factory=lambda: {None: [0]})
    """The partitions of each state, where None is the whole stream's. With no shard, the process stands by."""
    starts: Mapping[int, int] = field(default_factory=dict)
    """Where each partition starts unless a checkpoint knows better."""
    ends: Mapping[int, int] = field(default_factory=dict)
    """How far a predecessor can have read each, which keeps files free of repeats. It may be lowered while reading."""
    states: Mapping[int, str] = field(default_factory=dict)
    """The state that last acknowledged each, by its id."""
    open_incidents: Mapping[int, KeptIncidents] = field(default_factory=dict)
    """Those that were acknowledged with each. It has every partition that `states` has."""
    history_ends: Mapping[int, int] = field(default_factory=dict)
    """For a new state, the offsets below which records are history. Those are learned, and page nobody."""
    has_all_history: bool = False
    """Whether a state can be learned anew from `starts`: when it is reset, or was made for another `stream`."""
    revoked: threading.Event = field(default_factory=threading.Event)
    """Set when the partitions are to pass to another process."""
    stream_id: str | None = None
    """Changes when the stream is made again under the same name."""
    firsts: Mapping[int, int] = field(default_factory=dict)
    """The oldest offset that each partition still has."""


class Source(ABC):
    """A stream of records, each with a partition and an offset that rises within it."""

    Settings: ClassVar[type[SourceSettings]] = SourceSettings
    rereadable: ClassVar[bool] = True
    """Whether `read` can go back to an offset. If not, nothing is held over for the next run."""
    keeps_incidents: ClassVar[bool] = False
    """Whether `acknowledge` keeps the open incidents, and the next `Assignment` has them."""

    fault: str | None = None
    """Why it cannot be read just now, in words for an alert; None while it can."""

    jumps: Mapping[int, Jump] = {}
    """Of the partitions that have moved since their last record."""

    # For the metrics.
    lag = 0
    """Records that wait to be read."""
    missed = 0
    """Records that were gone before they could be read."""
    undefined = 0
    """Samples that were NaN or infinite, and so are gaps."""
    unanswered = 0
    """Steps at which a query had no answer."""
    failed_acknowledgements = 0

    def __init__(self, settings: Any, context: SourceContext) -> None:
        self.settings = settings
        self.context = context

    @abstractmethod
    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        """Yield what has arrived, or an empty list after about 0.1 s without any. Return if the input ends."""

    def acknowledge(self, offsets: Mapping[int, int], state_id: str, incidents: Sequence[OpenIncident]) -> None:  # noqa: B027
        """All before these offsets is delivered and checkpointed. Called on another thread than `read`."""

    def choose_fields(self, fields: Sequence[str], optional_fields: Sequence[str]) -> None:
        """A reload names these. If they differ, `read` is called anew. Raise InputError for one that cannot be had."""
        self.context = self.context._replace(fields=fields, optional_fields=optional_fields)

    def try_settings(self, settings: Any) -> None:  # noqa: B027
        """Raise InputError if it could not go on with these, which a reload brings."""

    def take_settings(self, settings: Any) -> None:  # noqa: B027
        """Those that were tried. If they differ, `read` is called anew."""

    # The rest is for a source with several partitions, or one that several processes share.

    def run(self, consume: Callable[[Assignment], None]) -> None:
        """Call `consume` with each assignment in turn. It calls `read`, and returns once all is checkpointed."""
        consume(Assignment([self.settings.name]))

    def behind(self) -> Collection[int]:
        """The partitions that had more to give at the last yield. Later events of the others wait for those."""
        return ()

    def pause(self, partitions: Collection[int]) -> None:  # noqa: B027
        """Read all but these, which are far ahead of the others."""


def next_offsets(partitions: Ints, offsets: Ints) -> dict[int, int]:
    """The offset after each partition's last."""
    last = np.full(partitions.max(initial=-1) + 1, -1)
    np.maximum.at(last, partitions, offsets)
    return {partition: offset + 1 for partition, offset in enumerate(last.tolist()) if offset >= 0}
