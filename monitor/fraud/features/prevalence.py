"""A sign that the whole stream shows at once, as on a holiday or in a sale, says little of any one key."""

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.state import Stateful
from monitor.fraud.features.feature import Feature

OF_HABIT = ("hour", "novelty", "count", "counterparts", "repeat", "travel", "burst")
"""The signs that are discounted. Amounts and runs of declines are not, since a storm of those is an attack."""

_RECENT = 500.0  # events
_USUAL = 30_000.0
_PRIOR_EVENTS = 100.0  # with no sign
_MAX_COUNTED = 1.0  # of evidence, so that a few very odd events are no trend
_ALLOWED = 0.04  # of mean evidence beyond the usual, so that an attack of some dozen events does not hide itself
_EVENTS, _RECENT_MEAN, _USUAL_MEAN = range(3)


class Prevalence(Stateful):
    """Divides a sign's evidence by how many times commoner than usual the sign has been of late."""

    learned = ("means",)

    def __init__(self) -> None:
        self.means = {sign: new_means() for sign in OF_HABIT}

    def discounted(self, features: list[Feature]) -> list[Feature]:
        strongest: dict[str, Floats] = {}
        for feature in features:
            if feature.sign and feature.sign[0] in OF_HABIT and feature.evidence is not None:
                sign = feature.sign[0]
                strongest[sign] = (
                    np.maximum(strongest[sign], feature.evidence) if sign in strongest else feature.evidence
                )
        factors = {sign: discounts(evidence, self.means[sign]) for sign, evidence in strongest.items()}
        return [_scaled(feature, factors) for feature in features]


def new_means() -> Floats:
    return np.zeros(3)


def _scaled(feature: Feature, factors: dict[str, Floats]) -> Feature:
    if not feature.sign or feature.sign[0] not in factors or feature.evidence is None:
        return feature
    return feature.with_evidence(feature.evidence * factors[feature.sign[0]])


@kernel
def discounts(evidence: Floats, means: Floats) -> Floats:
    factors = np.empty(len(evidence))
    seen = means[_EVENTS]
    recent = means[_RECENT_MEAN]
    usual = means[_USUAL_MEAN]
    for row in range(len(evidence)):
        allowed = usual + _ALLOWED
        factors[row] = allowed / recent if recent > allowed else 1.0
        seen += 1
        counted = min(evidence[row], _MAX_COUNTED)
        events = seen + _PRIOR_EVENTS
        recent += (counted - recent) / min(events, _RECENT)
        usual += (counted - usual) / min(events, _USUAL)
    means[_EVENTS] = seen
    means[_RECENT_MEAN] = recent
    means[_USUAL_MEAN] = usual
    return factors
