"""Which of a source's records are history: those are learned, and page nobody."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from monitor.decode.events import Events


def in_runs(events: Events, history_ends: Mapping[int, int]) -> Iterator[tuple[Events, bool]]:
    """The same events in their order, in runs, each with whether it is history."""
    if not history_ends:
        yield events, False
        return
    is_history = np.zeros(len(events), np.bool_)
    for partition, end in history_ends.items():
        is_history |= (events.origin == partition) & (events.offset < end)
    starts = np.flatnonzero(np.diff(is_history.astype(np.int8), prepend=-1)).tolist()
    for start, stop in itertools.pairwise([*starts, len(events)]):
        yield events[start:stop], bool(is_history[start])
