"""What the preset's features take and give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats, Ints, inline, kernel
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.wording import SECOND
from monitor.decode.events import Events
from monitor.fraud.features.parameters import FITTED
from monitor.stream.slots import Keys

TO_DECADES = 1 / np.log(10)
_BEND = 2.0  # of surprise beyond the allowance, about which evidence stops growing in proportion
_EXTREME = 4.5  # of surprise, beyond which each further unit is a decade of evidence
_MAX_DISORDER = 3600 * SECOND  # by which an entity's events may overtake each other on their way


class Transactions(NamedTuple):
    """A batch, with the slots of each of its text fields."""

    events: Events
    groups: dict[str, Keys]
    declined: Bools
    ignored: Bools
    """Neither approved nor declined, such as a processor's error: it is scored, and counts towards nothing."""
    watermark: Ints
    key: str | None

    @property
    def approved(self) -> Bools:
        return ~(self.declined | self.ignored)

    def this(self, field: str, row: int) -> str:
        """Words for an event's entity. The key's value is in every alert's event already."""
        if field == self.key:
            return f"this {field}"
        return f"this {field} ({self.events.texts[field][row].as_py()})"


class Feature(NamedTuple):
    """One way to look at an event, such as its hour for this card."""

    entity: str
    """Who is at fault if this is what makes the event strange."""
    explain: Callable[[int], Finding | None]
    columns: tuple[Floats, ...] = ()
    """For the classifier."""
    evidence: Floats | None = None
    """The log10 likelihood ratio of fraud that it adds where there are no labels. Mostly 0."""
    sign: tuple[str, Floats] | None = None
    """The name of its weight, and the surprise that was weighed."""
    name: str = ""
    """Under which its columns are stored. Those of features with none are numbered, so their order must stay."""
    field: str | None = None
    """What its findings are about, if other features tell of the same: only the first is then put into words."""

    def showing(self, sign: str, surprise: Floats) -> "Feature":
        evidence = beyond(surprise, *FITTED.weights[sign])
        return self._replace(evidence=evidence, sign=(sign, surprise))

    def with_evidence(self, evidence: Floats) -> "Feature":
        return self._replace(evidence=evidence)


def how_long_before(seconds: float) -> str:
    """Times may be as coarse as dates."""
    return f"{wording.duration(seconds)} before" if seconds else "with the same timestamp"


@inline
def is_stale(time: int, last: int, watermark: int) -> bool:
    """Whether an event is from well before its entity's last, and so says nothing of the entity's pace or state."""
    return time + _MAX_DISORDER < last <= watermark


@kernel
def beyond(surprise: Floats, allowance: float, slope: float) -> Floats:
    """Genuine events are often a little odd, so only the surprise beyond an allowance counts as evidence.

    It then grows as a square root, since genuine events have heavier tails than any model of them. But a sign that
    is beyond all such tails must be enough alone.
    """
    evidence = np.empty(len(surprise))
    for row in range(len(surprise)):
        excess = surprise[row] - allowance if surprise[row] > allowance else 0.0
        extreme = surprise[row] - _EXTREME if surprise[row] > _EXTREME else 0.0
        evidence[row] = slope * excess / np.sqrt(1 + excess / _BEND) + extreme
    return evidence
