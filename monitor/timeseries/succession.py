"""Tells a series that a deploy has replaced from one that has died: a newcomer like it has taken its place."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from detectors.arrays import Ints
from monitor.common.label_sets import QUERY
from monitor.common.wording import SECOND
from monitor.timeseries.label_table import LabelTable

HANDOVER = 3600 * SECOND
"""A successor comes at most so long before or after its predecessor stops."""
_SOON = 600 * SECOND  # in which a new pod gets ready and the old one drains
_SOON_STEPS = 3  # the same, where points are far apart

_PLACEMENT = re.compile(r"(.*_)?(instance|ip|node|host|hostname|rack|zone|az|version|revision|hash|image)")
"""Labels that say where a series runs, or which build it is. Its successor may have any other value there."""
_STEM = re.compile(r"[A-Za-z]{2,}(?=\d{0,3}(?:[-_.:]|$))")

Labels = Mapping[str, str]
_Likeness = tuple[tuple[str, Callable[[str], str]], ...]
"""For some labels, the part of the value on which a successor and its predecessor agree."""


class Turnover(NamedTuple):
    """Series that have come and gone of late, by slot."""

    stops: Mapping[int, int]
    """When each stopped. The first have the first claim to a successor."""
    starts: Mapping[int, int]
    step: int
    taken: Collection[int] = ()
    """The newcomers that are successors already."""


def successors_among(labels: LabelTable, turnover: Turnover, established: Ints) -> dict[int, int]:
    """For each stopped series that has one, its successor. `established` were there before the newcomers came."""
    if not turnover.starts:
        return {}
    families = find_families(
        gone={slot: labels.of(slot) for slot in turnover.stops},
        newcomers={slot: labels.of(slot) for slot in turnover.starts},
        established=labels.values(established),
    )
    successors: dict[int, int] = {}
    for gone, newcomers in families:
        unmatched = [slot for slot in gone if slot not in successors]
        if unmatched and _is_deploy(unmatched, newcomers, turnover):
            free = [slot for slot in newcomers if slot not in turnover.taken]
            successors.update(zip(unmatched, free, strict=False))
    return successors


def _is_deploy(gone: list[int], newcomers: list[int], turnover: Turnover) -> bool:
    """Otherwise the fleet has grown, and some of it has died later."""
    soon = max(_SOON, _SOON_STEPS * turnover.step)
    stops = [turnover.stops[slot] for slot in gone]
    last_start = max(turnover.starts[slot] for slot in newcomers)
    last_stop = max(stops)
    stopped_together = sum(stop >= last_stop - soon for stop in stops)

    is_prompt = min(stops) <= last_start + soon
    is_under_way = any(slot in turnover.taken for slot in newcomers)
    is_switch_of_all = stopped_together >= len(newcomers) > 1
    return is_prompt or is_under_way or is_switch_of_all


def find_families(
    gone: Mapping[int, Labels], newcomers: Mapping[int, Labels], established: Mapping[str, set[str]]
) -> Iterator[tuple[list[int], list[int]]]:
    """Series that have gone, with the newcomers that could replace them. The closest likenesses come first.

    A successor differs only in placement and in values that are new to the fleet. If such a value starts like an
    established one, as `web-7` does like `web-3`, its predecessor's starts so too.

    >>> gone = {0: {"pod": "db-1"}, 1: {"pod": "web-1"}}
    >>> list(find_families(gone, {2: {"pod": "web-2"}}, {"pod": {"db-1", "web-1"}}))
    [([1], [2])]
    """
    stems = {label: set(map(_stem, values)) for label, values in established.items()}
    waiting: defaultdict[_Likeness, defaultdict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    for slot, labels in newcomers.items():
        likeness = _likeness(labels, established, stems)
        waiting[likeness][_traits(labels, likeness)].append(slot)

    for likeness in sorted(waiting, key=len, reverse=True):
        gone_by_traits = defaultdict(list)
        for slot, labels in gone.items():
            gone_by_traits[_traits(labels, likeness)].append(slot)
        for traits, alike in waiting[likeness].items():
            yield gone_by_traits[traits], alike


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
