"""Evidence that an entity's events come in a burst."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.features.slots import NO_SLOT, Keys
from monitor.wording import SECOND

_QUICK, _FRANTIC = 20.0, 200.0  # a burst is either, in times the usual rate
_OWN_MEMORY, _POPULATION_MEMORY = 256, 8192
_POPULATION_WEIGHT = 2  # the population's usual gap weighs as this many of an entity's own gaps
_LEAST_GAP = 0.001  # seconds
_CLIP = np.log(_QUICK)

_PACE = np.dtype([("last", np.int64), ("gaps", np.float32), ("log_gap", np.float32), ("evidence", np.float32)])


class Burst(NamedTuple):
    """NaN where the entity is missing."""

    strength: Floats
    """On about the scale of a z-score; 0 for most events."""
    gap: Floats
    """Seconds since the entity's last event."""
    usual_gap: Floats


class Pace(Stateful):
    """A CUSUM of the log-likelihood ratio between a burst and the usual rate: each quick event adds, a pause clears."""

    learned = ("entities", "population")

    def __init__(self) -> None:
        self.entities: Array = np.zeros(0, _PACE)
        self.population = np.zeros(1, _PACE)

    def judge(self, times: Ints, keys: Keys) -> Burst:
        self.entities = grown(self.entities, keys.slots)
        burst = Burst(*np.full((3, len(times)), np.nan))
        _judge(times, *keys, self.entities, self.population, *burst)
        return burst


@inline
def _log_ratio(gap: float) -> float:
    """How much likelier a gap, given in usual gaps, is in a burst than at the usual rate."""
    quick = np.log(_QUICK / 2) - (_QUICK - 1) * gap
    return float(quick + np.log1p(_FRANTIC / _QUICK * np.exp((_QUICK - _FRANTIC) * gap)) if gap < 0.1 else quick)


@kernel
def _judge(
    times: Ints, slots: Ints, fresh: Bools, entities: Array, population: Array,
    strength: Floats, gaps: Floats, usual_gaps: Floats,
) -> None:  # fmt: skip
    everyone = population[0]
    for row in range(len(times)):
        if slots[row] == NO_SLOT:
            continue
        own = entities[slots[row]]
        gap, own["last"] = abs(times[row] - own["last"]) / SECOND, times[row]
        if fresh[row]:
            own["gaps"] = own["log_gap"] = own["evidence"] = strength[row] = 0
            continue
        log_gap = np.log(max(gap, _LEAST_GAP))
        if everyone["gaps"]:
            trust = own["gaps"] / (own["gaps"] + _POPULATION_WEIGHT)
            usual_log = everyone["log_gap"] + trust * (own["log_gap"] - everyone["log_gap"])
            usual = np.exp(usual_log + np.euler_gamma)  # the mean of random gaps, from the mean of their logarithms
            gaps[row], usual_gaps[row] = gap, usual
            own["evidence"] = max(own["evidence"] + _log_ratio(max(gap, _LEAST_GAP) / usual), 0.0)
        # Up to 4 this is as rare as that z-score. Beyond, it grows faster, to stand out among several columns.
        strength[row] = max(np.sqrt(2 * own["evidence"]), own["evidence"] / 2)
        everyone["gaps"] = min(everyone["gaps"] + 1, _POPULATION_MEMORY)
        everyone["log_gap"] += (log_gap - everyone["log_gap"]) / everyone["gaps"]
        if own["gaps"]:
            log_gap = min(max(log_gap, own["log_gap"] - _CLIP), own["log_gap"] + _CLIP)
        own["gaps"] = min(own["gaps"] + 1, _OWN_MEMORY)
        own["log_gap"] += (log_gap - own["log_gap"]) / own["gaps"]
