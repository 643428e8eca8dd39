"""Evidence that an entity's events come in a burst."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.wording import SECOND
from monitor.fraud.features.feature import TO_DECADES, Feature, Transactions, is_stale
from monitor.fraud.features.tail import Tail
from monitor.stream.slots import NO_SLOT

_QUICK, _FRANTIC = 20.0, 200.0  # a burst is either, in times the usual rate
_OWN_MEMORY, _POPULATION_MEMORY = 256, 8192
_POPULATION_WEIGHT = 4  # the population's usual gap weighs as this many of an entity's own gaps
_TRUSTED_AFTER = 16  # gaps, before which the population has no pace
_MIN_GAP = 0.001  # seconds
_TICKS_A_TIE = 1 / 3  # how far apart two random moments within one tick lie, on average
_MIN_TO_NAME = 10.0  # times shorter than usual, that a gap must be to be called a burst
_MAX_EVIDENCE = 40.0
_CLIP = np.log(_QUICK)

_VELOCITY = np.dtype([("last", np.int64), ("gaps", np.float32), ("log_gap", np.float32), ("evidence", np.float32)])


class Velocity(Stateful):
    """A CUSUM of the log-likelihood ratio between a burst and the usual rate: each quick event adds, a pause clears.

    Events that share a time are only known to lie within one tick of the stream's clock, which may be a whole day.
    """

    learned = ("entities", "population", "tick", "tail")

    def __init__(self, entity: str, time_field: str) -> None:
        self.entity, self.time_field = entity, time_field
        self.entities: Array = np.zeros(0, _VELOCITY)
        self.population = np.zeros(1, _VELOCITY)
        self.tick = np.full(1, np.inf)  # the least step that the stream's time has made, in seconds
        self.tail = Tail(min_slope=1.0, first_slope=1.0)

    def extract(self, batch: Transactions) -> Feature:
        keys = batch.groups[self.entity]
        self.entities = grown(self.entities, keys.slots)
        burst, gap, usual = np.zeros((3, len(keys.slots)))
        times = batch.events.time, batch.watermark
        _burst_cusum(*times, *keys, batch.ignored, self.entities, self.population, self.tick, burst, gap, usual)

        def explain(row: int) -> Finding | None:
            if not (burst[row] and gap[row] * _MIN_TO_NAME < usual[row]):
                return None
            since = f"{wording.duration(gap[row])} since" if gap[row] else "at the same time as"
            usually = wording.duration(usual[row])
            text = f"a burst on {batch.this(self.entity, row)}: {since} its last event, usually {usually} apart"
            return Finding(self.time_field, float(gap[row]), wording.rounded(float(usual[row]), 4), text)

        # Where bursts are common, they count for less.
        surprise = np.minimum(burst, self.tail.process(burst))
        return Feature(self.entity, explain, (burst, gap, usual)).showing("burst", surprise)


@inline
def _log_ratio(gap: float) -> float:
    """How much likelier a gap, given in usual gaps, is in a burst than at the usual rate."""
    quick = np.log(_QUICK / 2) - (_QUICK - 1) * gap
    return float(quick + np.log1p(_FRANTIC / _QUICK * np.exp((_QUICK - _FRANTIC) * gap)) if gap < 0.1 else quick)


@kernel
def _burst_cusum(
    times: Ints,
    watermark: Ints,
    slots: Ints,
    fresh: Bools,
    ignored: Bools,
    entities: Array,
    population: Array,
    tick: Floats,
    burst: Floats,
    gaps: Floats,
    usual_gaps: Floats,
) -> None:
    everyone = population[0]
    for row in range(len(times)):
        prefetch_ahead(entities, slots, row)
        if everyone["last"] and times[row] != everyone["last"]:
            tick[0] = min(tick[0], abs(times[row] - everyone["last"]) / SECOND)
        everyone["last"] = times[row]
        if slots[row] == NO_SLOT:
            continue
        own = entities[slots[row]]
        if fresh[row]:
            own["last"] = own["gaps"] = own["log_gap"] = own["evidence"] = 0
        if ignored[row] or is_stale(times[row], own["last"], watermark[row]):
            continue
        last = own["last"]
        own["last"] = times[row]
        seen = abs(times[row] - last) / SECOND
        gap = max(seen if seen else tick[0] * _TICKS_A_TIE, _MIN_GAP)
        if not last or np.isinf(gap):
            continue
        log_gap = np.log(gap)
        everyone["gaps"] = min(everyone["gaps"] + 1, _POPULATION_MEMORY)
        everyone["log_gap"] += (log_gap - everyone["log_gap"]) / everyone["gaps"]
        # A new entity starts at the population's pace and learns slowly, or its first burst would be its usual.
        if not own["gaps"]:
            own["gaps"] = _POPULATION_WEIGHT
            own["log_gap"] = everyone["log_gap"]
        usual = np.exp(own["log_gap"] + np.euler_gamma)  # the mean of random gaps, from the mean of their logarithms
        if everyone["gaps"] >= _TRUSTED_AFTER:
            own["evidence"] = min(max(own["evidence"] + _log_ratio(gap / usual), 0.0), _MAX_EVIDENCE)
        burst[row] = own["evidence"] * TO_DECADES
        gaps[row] = seen
        usual_gaps[row] = usual
        own["gaps"] = min(own["gaps"] + 1, _OWN_MEMORY)
        own["log_gap"] += max(log_gap - own["log_gap"], -_CLIP) / own["gaps"]
