"""What the preset's features take and give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats, kernel
from monitor.alerts.reasons import Finding
from monitor.decode.events import Events
from monitor.stream.slots import Keys

TO_DECADES = 1 / np.log(10)


class Transactions(NamedTuple):
    """A batch, with the slots of each of its text fields."""

    events: Events
    groups: dict[str, Keys]
    declined: Bools
    ignored: Bools
    """Neither approved nor declined, such as a processor's error: it is scored, and counts towards nothing."""

    @property
    def approved(self) -> Bools:
        return ~(self.declined | self.ignored)


class Feature(NamedTuple):
    """One way to look at an event, such as its hour for this card."""

    entity: str
    """Who is at fault if this is what makes the event strange."""
    explain: Callable[[int], Finding | None]
    columns: tuple[Floats, ...] = ()
    """For the classifier."""
    evidence: Floats | None = None
    """What it adds to the detectors' surprise where there are no labels. Mostly 0."""


@kernel
def beyond(surprise: Floats, allowance: float, weight: float) -> Floats:
    """Genuine events are often a little odd, so only the surprise beyond an allowance counts as evidence."""
    evidence = np.zeros(len(surprise))
    for row in range(len(surprise)):
        if surprise[row] > allowance:
            evidence[row] = weight * (surprise[row] - allowance)
    return evidence
