"""Per-key state that starts small and grows, so that a key that is seldom seen takes little memory."""

import numpy as np
from numpy.typing import DTypeLike

from detectors.arrays import Array, Bools, Ints, grown, in_place, inline
from detectors.numerics.prefetch import AHEAD, prefetch, prefetch_ahead
from detectors.state import Stateful

# A block starts at `start` times its number of rows. `events` are counted up to the largest width.
PLACE = np.dtype([("start", np.uint32), ("width", np.int32), ("events", np.int32)])
_FIRST_WIDTH = 4
_HEADROOM = 1.25


class Blocks(Stateful):
    """For each key, a block of rows that have room for a value from each of its events, up to `max_width`.

    All lie in one array. A full block moves to the end at twice its width, and the gaps are closed whenever the array
    has to grow. A key that takes over a slot keeps its block. Kernels reach a row with `row_of`.
    """

    learned = ("content", "places", "used")

    def __init__(self, max_width: int, dtype: DTypeLike, grows: bool = True) -> None:
        """Unless it `grows`, a block has its full width from the start."""
        self.max_width = max_width
        self.first_width = _FIRST_WIDTH if grows else max_width
        self.content: Array = np.zeros(0, dtype)
        self.places: Array = np.zeros(0, PLACE)
        self.used = 0  # the widths of all blocks and gaps

    def make_room(self, keys: Ints, fresh: Bools, rows: int) -> None:
        """For the next events. Every call must give the same number of rows."""
        self.places = grown(self.places, keys)
        while True:
            widths = self.first_width, self.max_width
            done, self.used = _widen(keys, fresh, self.places, self.content, rows, self.used, *widths)
            if done == len(keys):
                return
            keys, fresh = keys[done:], fresh[done:]
            capacity = int(_HEADROOM * self.places["width"].sum()) + self.max_width
            larger = np.zeros(capacity * rows, self.content.dtype)
            self.used = _pack(self.places, self.content, larger, rows)
            self.content = larger


@inline
def row_of(place: Array, rows: int, row: int) -> slice:
    first = np.int64(place["start"]) * rows + row * place["width"]
    return slice(first, first + place["width"])


@inline
def prefetch_block_ahead(content: Array, places: Array, rows: int, keys: Ints, event: int) -> None:
    """Both ends of the first row of the block that a loop over `keys` will soon reach."""
    if event + AHEAD < len(keys):
        row = row_of(places[keys[event + AHEAD]], rows, 0)
        prefetch(content, row.start)
        prefetch(content, row.stop - 1)


@in_place
def _widen(
    keys: Ints, fresh: Bools, places: Array, content: Array, rows: int, used: int, first_width: int, max_width: int
) -> tuple[int, int]:
    """Stops when `content` is full. Returns for how many events it has made room, and what is used then."""
    for event in range(len(keys)):
        prefetch_ahead(places, keys, event)
        place = places[keys[event]]
        events = 1 if fresh[event] else min(place["events"] + 1, max_width)
        if events > place["width"]:
            width = min(max(2 * place["width"], first_width), max_width)
            if (used + width) * rows > len(content):
                return event, used
            _move(place, content, content, rows, used, width)
            used += width
        place["events"] = events
    return len(keys), used


@in_place
def _pack(places: Array, source: Array, target: Array, rows: int) -> int:
    used = 0
    for key in range(len(places)):
        _move(places[key], source, target, rows, used, places[key]["width"])
        used += places[key]["width"]
    return used


@inline
def _move(place: Array, source: Array, target: Array, rows: int, start: int, width: int) -> None:
    for row in range(rows):
        values = source[row_of(place, rows, row)]
        moved = target[start * rows + row * width :]
        for index in range(len(values)):
            moved[index] = values[index]
    place["start"] = start
    place["width"] = width
