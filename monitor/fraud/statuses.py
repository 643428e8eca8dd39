"""Which events were declined, and runs of declines on one entity."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import Stateful
from monitor import wording
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.features.inputs import Finding
from monitor.features.shares import Shares
from monitor.features.slots import NO_SLOT
from monitor.fraud.traits import TO_DECADES, Trait, Transactions, beyond

_COMMON = 0.3  # a status that has this share of the stream is no decline, unless the config says so
_UNDER_ATTACK = 0.9  # the share of declines
_OWN_MEMORY, _POPULATION_MEMORY, _POPULATION_WEIGHT = 2000, 20_000, 300
_ALLOWANCE, _MOST_EVIDENCE = 2.0, 15.0

_RECORD = np.dtype([("events", np.float32), ("share", np.float32), ("run", np.float32), ("evidence", np.float32)])


class Outcomes(Stateful):
    learned = ("shares",)

    def __init__(self, config: Config) -> None:
        self.field, self.statuses = config.fields.status, config.statuses
        self.shares = Shares(config.limits.keys)

    def of(self, events: Events) -> tuple[Bools, Bools]:
        """Which events were declined, and which are to be ignored. One without a status was approved."""
        if not self.field:
            return np.zeros(len(events), np.bool_), np.zeros(len(events), np.bool_)
        status, share = events.texts[self.field], self.shares.of(events.digests[self.field])
        ignored = among(status, self.statuses.ignore)
        other = ~among(status, self.statuses.approved) & (share > 0) if self.statuses.approved else share < _COMMON
        return other & ~ignored, ignored


def among(texts: pa.Array, wanted: Collection[str]) -> Bools:
    """In any letter case."""
    found = pc.is_in(pc.utf8_lower(texts), pc.utf8_lower(pa.array(wanted, pa.string())))
    return np.array(found)


class Declines(Stateful):
    """A CUSUM of the log-likelihood ratio between an attack and the entity's usual share of declines."""

    learned = ("entities", "population")

    def __init__(self, entity: str, status_field: str) -> None:
        self.entity, self.status_field = entity, status_field
        self.entities: Array = np.zeros(0, _RECORD)
        self.population = np.zeros(1, _RECORD)

    def trait(self, batch: Transactions) -> Trait:
        keys = batch.groups[self.entity]
        self.entities = grown(self.entities, keys.slots)
        evidence, run, usual = np.zeros((3, len(keys.slots)))
        _judge(*keys, batch.declined, batch.ignored, self.entities, self.population, evidence, run, usual)

        def explain(row: int) -> Finding | None:
            if not run[row]:
                return None
            declines = wording.counted(int(run[row]), "decline")
            text = f"{declines} in short order on this {self.entity}, where {usual[row]:.1%} are usual"
            return Finding(self.status_field, float(run[row]), wording.rounded(float(run[row] * usual[row]), 2), text)

        return Trait(
            self.entity,
            explain,
            (evidence, run, usual, batch.declined.astype(float)),
            beyond(evidence, _ALLOWANCE, 1.0),
        )


@kernel
def _judge(
    slots: Ints, fresh: Bools, declined: Bools, ignored: Bools, entities: Array, population: Array,
    evidence: Floats, run: Floats, usual: Floats,
) -> None:  # fmt: skip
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
        share = min(common + (own["share"] - common) * own["events"] / (own["events"] + _POPULATION_WEIGHT), 0.8)
        ratio = _UNDER_ATTACK / share if declined[row] else (1 - _UNDER_ATTACK) / (1 - share)
        own["evidence"] = min(max(own["evidence"] + np.log(ratio) * TO_DECADES, 0.0), _MOST_EVIDENCE)
        own["run"] = own["run"] + declined[row] if own["evidence"] else 0
        evidence[row], run[row], usual[row] = own["evidence"], own["run"], share
        for record, memory in ((own, _OWN_MEMORY), (everyone, _POPULATION_MEMORY)):
            record["events"] = min(record["events"] + 1, memory)
            record["share"] += (declined[row] - record["share"]) / record["events"]
