"""Every recent event, kept until no label can come for it any more. Only the newest are in memory."""

import bisect

import numpy as np

from detectors.arrays import Array, Ints, lengthened
from detectors.state import State, Stateful
from monitor.fraud.labels.block_store import BlockStore
from monitor.fraud.labels.columns import Matrix
from monitor.stream.watermark import confirmed_times

BLOCK = 32_768
_UNSETTLED_EVENTS = 2000
_CHECKPOINTS_TO_OUTLIVE = 3  # a restart may go back to the checkpoint before the last, and need a block again


def record_type(groups: int) -> np.dtype[np.void]:
    """`stamp` is the event's time, held between the watermark at it and at the next, so that it never falls."""
    return np.dtype(
        [
            ("id", "u8"),
            ("time", "i8"),
            ("stamp", "i8"),
            ("level", "f4"),
            ("deviation", "f4"),
            ("score", "f4"),
            ("slots", "i4", (groups,)),
            ("owners", "u4", (groups,)),
            ("evidence", "f4"),
            ("feature", "i2"),
            ("fraud", "?"),
            ("explicit", "?"),
            ("flagged", "?"),
        ],
        align=True,
    )


def _bytes(rows: Array) -> Array:
    """NumPy copies a record field by field, and plain bytes several times faster."""
    return rows.view(f"V{rows.itemsize}") if rows.dtype.names else rows


class EventStore(Stateful):
    """Events are numbered as they come, and each has a record and the features that it was scored on."""

    learned = ("count", "names", "stamps", "retired", "records", "features", "columns")

    def __init__(self, groups: int, blocks: BlockStore, checkpointed: bool) -> None:
        self.blocks = blocks
        self.checkpointed = checkpointed
        self.count = 0
        self.names: list[str] = []  # the blocks before the tail, oldest first
        self.stamps: list[int] = []  # each one's last
        self.retired: dict[str, int] = {}  # blocks to delete, with the checkpoints that they have outlived
        self.records: Array = np.zeros(0, record_type(groups))
        self.features: Array = np.zeros((0, 0), np.float32)
        self.columns: list[str] = []  # of the features in memory; each block has its own
        self._held = 0

    def state(self) -> State:
        self.records = self.records[: self._held]
        self.features = self.features[: self._held]
        return super().state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._held = len(self.records)

    @property
    def tail(self) -> Array:
        """The records in memory, which can still be changed."""
        return self.records[: self._held]

    @property
    def tail_start(self) -> int:
        return self.count - self._held

    def append(self, events: int) -> Array:
        """Room for so many records. The caller fills them, and then calls `stamp`."""
        self._held += events
        self.count += events
        self.records = lengthened(self.records, self._held)
        return self.tail[-events:]

    def stamp(self, watermark: Ints) -> None:
        """The newest record's stamp stays provisional until the next event comes."""
        self.tail["stamp"][-len(watermark) :] = watermark
        earlier = self.tail[-len(watermark) - 1 : -1]
        following = watermark[len(watermark) - len(earlier) :]
        earlier["stamp"] = confirmed_times(earlier["time"], earlier["stamp"], following)

    def add_features(self, features: Matrix) -> None:
        """Keep the newest events' features."""
        if features.columns != self.columns:
            self.features = Matrix(self.features, self.columns).aligned(features.columns)
            self.columns = features.columns
        self.features = lengthened(self.features, self._held)
        self.features[self._held - len(features.values) : self._held] = features.values

    def stamped_by(self, time: int) -> int:
        """How many events have a final stamp that is no later."""
        block = bisect.bisect_right(self.stamps, time)
        if block == len(self.names):
            return self.tail_start + bisect.bisect_right(self.tail["stamp"], time, hi=max(self._held - 1, 0))
        content = self.blocks.get(self.names[block])
        before = bisect.bisect_right(content["records"]["stamp"], time) if content else 0
        return self.tail_start - (len(self.names) - block) * BLOCK + before

    def read(self, numbers: Ints, part: str = "records") -> Array:
        """The `records` or `features` of these events; zeros for one whose block is gone."""
        if not len(numbers):
            return self._read_block(0, numbers, part)
        first_block = (int(numbers[numbers.argmin()]) - self.tail_start) // BLOCK
        last_block = (int(numbers[numbers.argmax()]) - self.tail_start) // BLOCK
        if first_block >= 0 or first_block == last_block:
            return self._read_block(min(first_block, 0), numbers, part)
        held: Array = getattr(self, part)
        block_of_each = np.minimum((numbers - self.tail_start) // BLOCK, 0)
        found = np.zeros((len(numbers), *held.shape[1:]), held.dtype)
        for block in np.unique(block_of_each).tolist():
            rows = np.flatnonzero(block_of_each == block)
            _bytes(found)[rows] = _bytes(self._read_block(block, numbers[rows], part))
        return found

    def _read_block(self, block: int, numbers: Ints, part: str) -> Array:
        """Blocks are counted back from the tail, which is 0."""
        held: Array = getattr(self, part)
        if not block:
            return held.take(numbers - self.tail_start, axis=0)
        content = self.blocks.get(self.names[block]) if -block <= len(self.names) else None
        if not content:
            return np.zeros((len(numbers), *held.shape[1:]), held.dtype)
        stored: Array = content[part].take(numbers % BLOCK, axis=0)
        return Matrix(stored, content["columns"]).aligned(self.columns) if part == "features" else stored

    def find(self, ids: Array) -> Ints:
        """The numbers of the events that have these ids, in order."""
        on_disk = self.blocks.numbers_of(ids, self.names) if self.names else np.empty(0, np.int64)
        on_disk = np.unique(on_disk[on_disk < self.tail_start])
        in_tail = np.flatnonzero(np.isin(self.tail["id"], ids)) + self.tail_start
        return np.concatenate((on_disk[np.isin(self.read(on_disk)["id"], ids)], in_tail))

    def settled_time(self) -> int:
        """The stamp of an event some way back, which a few events with the wrong year have not moved."""
        number = max(self.count - min(_UNSETTLED_EVENTS, BLOCK), 0)
        return int(self.read(np.array([number]))["stamp"][0])

    def rewind(self, now: int) -> int:
        """Bring stamps back from the future. Returns how many events are in blocks up to the last that keeps any."""
        np.minimum(self.tail["stamp"], now, out=self.tail["stamp"])
        has_future_stamps = bool(self.stamps) and self.stamps[-1] > now
        self.stamps = [min(stamp, now) for stamp in self.stamps]
        return self.tail_start if has_future_stamps else 0

    def move_to_disk(self, forget_before: int) -> None:
        """Move full blocks to disk, and retire those whose stamps are all earlier than `forget_before`."""
        while self._held > BLOCK:
            features = Matrix(self.features[:BLOCK].copy(), self.columns)
            self.names.append(self.blocks.put(self.tail_start, self.records[:BLOCK].copy(), features))
            self.stamps.append(int(self.records["stamp"][BLOCK - 1]))
            self.records = self.records[BLOCK:]
            self.features = self.features[BLOCK:]
            self._held -= BLOCK
        while self.stamps and self.stamps[0] < forget_before:
            del self.stamps[0]
            if self.checkpointed:
                self.retired[self.names.pop(0)] = 0
            else:
                self.blocks.delete(self.names.pop(0))

    def checkpoint_saved(self) -> None:
        for name in list(self.retired):
            self.retired[name] += 1
            if self.retired[name] >= _CHECKPOINTS_TO_OUTLIVE:
                del self.retired[name]
                self.blocks.delete(name)
