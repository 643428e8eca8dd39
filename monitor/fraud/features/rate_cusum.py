"""A run of declines, or of tiny amounts, on one entity."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.fraud.features.feature import TO_DECADES, Feature, Transactions
from monitor.stream.slots import NO_SLOT

_UNDER_ATTACK = 0.9  # the share of marked events
_MIN_SHARE, _MAX_SHARE = 0.03, 0.8  # however rare they are, one or two are no run
_OWN_MEMORY, _POPULATION_MEMORY, _POPULATION_WEIGHT = 2000, 20_000, 300
_MAX_EVIDENCE = 15.0

_RECORD = np.dtype([("events", np.float32), ("share", np.float32), ("run", np.float32), ("evidence", np.float32)])


class RateCusum(Stateful):
    """A CUSUM of the log-likelihood ratio between an attack and the entity's usual share of marked events."""

    learned = ("entities", "population")

    def __init__(self, entity: str, field: str, noun: str) -> None:
        self.entity = entity
        self.field = field
        self.noun = noun
        self.entities: Array = np.zeros(0, _RECORD)
        self.population = np.zeros(1, _RECORD)

    def extract(self, batch: Transactions, marked: Bools) -> Feature:
        keys = batch.groups[self.entity]
        self.entities = grown(self.entities, keys.slots)
        evidence, run, usual = np.zeros((3, len(keys.slots)))
        _rate_cusum(*keys, marked, batch.ignored, self.entities, self.population, evidence, run, usual)

        def explain(row: int) -> Finding | None:
            if not run[row]:
                return None
            count = wording.counted(int(run[row]), self.noun)
            text = f"{count} in short order on {batch.this(self.entity, row)}, where {usual[row]:.1%} are usual"
            return Finding(self.field, float(run[row]), wording.rounded(float(run[row] * usual[row]), 2), text)

        # An ordinary event in the middle of a run is most likely a bystander's.
        surprise = np.where(marked, evidence, 0.0)
        return Feature(self.entity, explain, (evidence, run, usual, marked.astype(float))).showing("run", surprise)


@kernel
def _rate_cusum(
    slots: Ints,
    fresh: Bools,
    marked: Bools,
    ignored: Bools,
    entities: Array,
    population: Array,
    evidence: Floats,
    run: Floats,
    usual: Floats,
) -> None:
    everyone = population[0]
    for row in range(len(slots)):
        if slots[row] == NO_SLOT:
            continue
        own = entities[slots[row]]
        if fresh[row]:
            own["events"] = own["share"] = own["run"] = own["evidence"] = 0
        if ignored[row]:
            continue
        common = (everyone["share"] * everyone["events"] + 1) / (everyone["events"] + 10)
        share = common + (own["share"] - common) * own["events"] / (own["events"] + _POPULATION_WEIGHT)
        assumed = min(max(share, _MIN_SHARE), _MAX_SHARE)
        ratio = _UNDER_ATTACK / assumed if marked[row] else (1 - _UNDER_ATTACK) / (1 - assumed)
        own["evidence"] = min(max(own["evidence"] + np.log(ratio) * TO_DECADES, 0.0), _MAX_EVIDENCE)
        own["run"] = own["run"] + marked[row] if own["evidence"] else 0
        evidence[row] = own["evidence"]
        run[row] = own["run"]
        usual[row] = share
        for record, memory in ((own, _OWN_MEMORY), (everyone, _POPULATION_MEMORY)):
            record["events"] = min(record["events"] + 1, memory)
            record["share"] += (marked[row] - record["share"]) / record["events"]
