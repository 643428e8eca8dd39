"""Tells a series that a deploy has replaced from one that has died: a newcomer like it has taken its place."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from functools import lru_cache

from detectors.arrays import Ints
from monitor.common.label_sets import QUERY
from monitor.common.wording import SECOND
from monitor.timeseries.label_table import LabelTable

HANDOVER = 3600 * SECOND
"""A successor comes at most so long before or after its predecessor stops."""

_PLACEMENT = re.compile(r"(.*_)?(instance|ip|node|host|hostname|rack|zone|az|version|revision|hash|image)")
"""Labels that say where a series runs, or which build it is. Its successor may have any other value there."""
_STEM = re.compile(r"[A-Za-z]{2,}(?=\d{0,3}(?:[-_.:]|$))")

Labels = Mapping[str, str]
_Likeness = tuple[tuple[str, Callable[[str], str]], ...]
"""For some labels, the part of the value on which a successor and its predecessor agree."""


def successors_among(labels: LabelTable, gone: Ints, newcomers: Ints, established: Ints) -> dict[int, int]:
    """As `find_successors`, given slots."""
    if not len(newcomers):
        return {}
    return find_successors(
        gone={slot: labels.of(slot) for slot in gone.tolist()},
        newcomers={slot: labels.of(slot) for slot in newcomers.tolist()},
        established=labels.values(established),
    )


def find_successors(
    gone: Mapping[int, Labels], newcomers: Mapping[int, Labels], established: Mapping[str, set[str]]
) -> dict[int, int]:
    """For each series that has one, its successor. `established` has the values from before the newcomers came.

    A successor differs only in placement and in values that are new to the fleet. If such a value starts like an
    established one, as `web-7` does like `web-3`, its predecessor's starts so too.

    >>> gone = {0: {"pod": "db-1"}, 1: {"pod": "web-1"}}
    >>> find_successors(gone, {2: {"pod": "web-2"}}, {"pod": {"db-1", "web-1"}})
    {1: 2}
    """
    stems = {label: set(map(_stem, values)) for label, values in established.items()}
    waiting: defaultdict[_Likeness, defaultdict[tuple[str, ...], deque[int]]] = defaultdict(lambda: defaultdict(deque))
    for slot, labels in newcomers.items():
        likeness = _likeness(labels, established, stems)
        waiting[likeness][_traits(labels, likeness)].append(slot)

    successors = {}
    for likeness in sorted(waiting, key=len, reverse=True):
        for slot, labels in gone.items():
            if slot not in successors and (alike := waiting[likeness].get(_traits(labels, likeness))):
                successors[slot] = alike.popleft()
    return successors


def _likeness(labels: Labels, established: Mapping[str, set[str]], stems: Mapping[str, set[str]]) -> _Likeness:
    parts: list[tuple[str, Callable[[str], str]]] = []
    for label, value in labels.items():
        is_established = value in established.get(label, ()) and not _PLACEMENT.fullmatch(label)
        if is_established or label == QUERY:  # a query that is added replaces no other's series
            parts.append((label, str))
        elif _stem(value) and _stem(value) in stems.get(label, ()):
            parts.append((label, _stem))
    return tuple(parts)


def _traits(labels: Labels, likeness: _Likeness) -> tuple[str, ...]:
    return tuple(part(labels.get(label, "")) for label, part in likeness)


@lru_cache(maxsize=2**16)
def _stem(value: str) -> str:
    stem = _STEM.match(value)
    return stem[0] if stem else ""
