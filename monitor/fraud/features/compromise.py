"""Evidence over time: a hidden Markov model of whether an entity is sound or under attack."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common.wording import DAY, SECOND
from monitor.fraud.features.feature import Feature, Transactions, how_long_before, is_stale
from monitor.fraud.features.parameters import FITTED, Attack, Parameters
from monitor.stream.slots import NO_SLOT

LONE_FRAUD = 0.001  # the chance of a fraud that is part of no attack; the onsets are fitted relative to it
_COLUMN_SCALE = 50.0  # for the classifier: one very odd event makes about 1
_MAX_TO_NAME = 30 * 86_400  # seconds since an odd event
_MAX_BELIEF = 0.99  # so that a few ordinary events can clear an entity

BELIEF = np.dtype([("time", np.int64), ("last_odd", np.int64), ("spree", np.float32), ("lingering", np.float32)])


class Compromise(Stateful):
    """A forward filter. Each odd event raises the belief in an attack; ordinary events and time lower it.

    One odd event, however odd, is as well explained by a lone fraud, so it takes several to convince.
    """

    learned = ("entities",)

    def __init__(self, entity: str, is_key: bool) -> None:
        self.entity = entity
        self.is_key = is_key
        self.attacks = attacks_on(is_key, FITTED)
        self.entities: Array = np.zeros(0, BELIEF)

    def extract(self, batch: Transactions, ratio: Floats, skipped: Bools, cleared: Bools) -> Feature:
        """`ratio` is each event's likelihood ratio of fraud. A `cleared` event starts its entity afresh."""
        keys = batch.groups[self.entity]
        self.entities = grown(self.entities, keys.slots)
        spree, lingering, seconds = np.zeros((3, len(ratio)))
        forget = keys.fresh | cleared
        events = batch.events.time, batch.watermark, keys.slots, forget, skipped, ratio
        filter_beliefs(*events, *self.attacks, self.entities, spree, lingering, seconds)

        def explain(row: int) -> Finding | None:
            if not seconds[row] < _MAX_TO_NAME:
                return None
            text = f"{batch.this(self.entity, row)} had another odd event {how_long_before(seconds[row])}"
            return Finding(self.entity, "odd events of late", "none", text)

        evidence = evidence_of_past(spree + lingering, self.attacks)
        if not self.is_key:
            return Feature(self.entity, explain, evidence=evidence)
        return Feature(self.entity, explain, (spree * _COLUMN_SCALE, lingering * _COLUMN_SCALE), evidence)


def attacks_on(is_key: bool, parameters: Parameters) -> tuple[Attack, Attack]:
    factor = 1.0 if is_key else parameters.entity_onset
    spree, lingering = parameters.spree, parameters.lingering
    return spree._replace(onset=spree.onset * factor), lingering._replace(onset=lingering.onset * factor)


def likelihood_ratio(evidence: Floats, parameters: Parameters) -> Floats:
    return np.asarray(parameters.no_sign * np.exp(np.minimum(evidence, parameters.max_evidence) * np.log(10)))


def evidence_of_past(risk: Floats, attacks: tuple[Attack, Attack]) -> Floats:
    """By how many decades an entity's past raises the chance of fraud above that of an entity with no past."""
    with_no_past = LONE_FRAUD + sum(attack.onset * attack.share for attack in attacks)
    return np.asarray(np.log10(np.maximum((LONE_FRAUD + risk) / with_no_past, 1)))


@inline
def _faded(belief: float, days: float, attack: Attack) -> float:
    """The attack may have ended since, or begin now. The divisor is the start of the series of an exponential."""
    spans = days / attack.days
    return float(belief / (1 + spans + spans**2 / 2) + attack.onset)


@inline
def _updated(belief: float, attack: Attack, other_risk: float, ratio: float) -> float:
    """Bayes' rule. `other_risk` is the chance that the event is fraud for any other cause."""
    risk_if_attacked = attack.share + (1 - attack.share) * other_risk
    attacked = belief * (1 + risk_if_attacked * (ratio - 1))
    sound = (1 - belief) * (1 + other_risk * (ratio - 1))
    return min(attacked / (attacked + sound), _MAX_BELIEF)


@kernel
def filter_beliefs(
    times: Ints,
    watermark: Ints,
    slots: Ints,
    forget: Bools,
    skipped: Bools,
    ratios: Floats,
    spree: Attack,
    lingering: Attack,
    entities: Array,
    spree_risk: Floats,
    lingering_risk: Floats,
    seconds_since_odd: Floats,
) -> None:
    for row in range(len(times)):
        prefetch_ahead(entities, slots, row)
        seconds_since_odd[row] = np.nan
        if slots[row] == NO_SLOT:
            continue
        own = entities[slots[row]]
        if forget[row]:
            own["time"] = own["last_odd"] = own["spree"] = own["lingering"] = 0
        if is_stale(times[row], own["time"], watermark[row]):
            continue
        days = abs(times[row] - own["time"]) / DAY
        in_spree = _faded(own["spree"], days, spree)
        in_lingering = _faded(own["lingering"], days, lingering)
        spree_risk[row] = in_spree * spree.share
        lingering_risk[row] = in_lingering * lingering.share
        if own["last_odd"]:
            seconds_since_odd[row] = abs(times[row] - own["last_odd"]) / SECOND
        if skipped[row]:
            continue
        own["spree"] = _updated(in_spree, spree, LONE_FRAUD + lingering_risk[row], ratios[row])
        own["lingering"] = _updated(in_lingering, lingering, LONE_FRAUD + spree_risk[row], ratios[row])
        own["time"] = times[row]
        if ratios[row] > 1:
            own["last_odd"] = times[row]
