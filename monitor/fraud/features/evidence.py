"""How the signs of one event add up."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats

# These are evidence over time already, which a filter would count again at each event.
_ACCUMULATED = ("burst", "run", "entity_count", "entity_keys", "hot_hour", "hot_category")


class Evidence(NamedTuple):
    """Log10 likelihood ratios of fraud."""

    of_event: Floats
    accumulated: Floats


def add_up(signs: Iterable[tuple[str, Floats]], count: int) -> Evidence:
    """Of signs with one name the strongest counts: a burst on a card is mostly one on its user and its device too."""
    strongest: dict[str, Floats] = {}
    for name, evidence in signs:
        strongest[name] = np.maximum(strongest[name], evidence) if name in strongest else evidence
    of_event, accumulated = np.zeros((2, count))
    for name, evidence in strongest.items():
        if name in _ACCUMULATED:
            accumulated += evidence
        else:
            of_event += evidence
    return Evidence(of_event, accumulated)
