"""Derives `FITTED` in monitor/fraud/features/parameters.py: python -m training.fraud.fit [--leave-out]

It needs the public data under MONITOR_DATA. With --leave-out it fits once without each family of streams, and
prints the average precision on that family.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from benchmarks.printing import show
from detectors.arrays import Bools, Floats
from monitor.fraud.features.compromise import BELIEF, attacks_on, evidence_of_past, filter_beliefs, likelihood_ratio
from monitor.fraud.features.evidence import add_up
from monitor.fraud.features.feature import beyond
from monitor.fraud.features.parameters import Attack, Parameters, Weight
from monitor.fraud.features.prevalence import OF_HABIT, discounts, new_means
from training.fraud.generator import POPULATIONS
from training.fraud.streams import Signs, generated, public, signs_of

# Round figures, from which every fit starts, and towards which it is drawn. They were chosen with all streams in view.
START = Parameters(
    weights={
        "detectors": Weight(1.0, 0.7),
        "amount": Weight(1.3, 0.7),
        "size": Weight(0.15, 0.3),
        "tiny": Weight(3.5, 0.4),
        "repeat": Weight(0.8, 0.2),
        "hour": Weight(0.3, 0.5),
        "novelty": Weight(0.5, 1.0),
        "travel": Weight(1.5, 1.5),
        "burst": Weight(2.0, 0.7),
        "run": Weight(2.0, 0.8),
        "count": Weight(0.2, 0.5),
        "counterparts": Weight(0.8, 1.0),
        "entity_count": Weight(2.5, 0.3),
        "entity_keys": Weight(2.0, 1.0),
        "hot_hour": Weight(0.05, 1.5),
        "hot_category": Weight(0.05, 1.0),
    },
    spree=Attack(0.003, 2.5, 0.95),
    lingering=Attack(0.001, 12.0, 0.3),
    entity_onset=0.03,
    no_sign=0.2,
    max_evidence=1.8,
)
_STEPS = (0.5, 0.5, 0.3, 0.3, 0.15)  # of a constant's logarithm, in each round of the search
_SEARCHES = 3  # one alone depends much on the order of its steps
_PENALTY = 0.0004  # on the squared distance from the start, in logarithms
# The six generated streams count as two. Most of the handbook's fraud cannot be seen, so its precision moves little.
_WEIGHTS = {"generated": 1 / 3, "sparkov": 3.0, "cloudwalk": 2.0, "handbook": 12.0}
_MIN_KEPT = 0.75  # of its slope and reach: a sign that these few streams seldom show must still be seen
_MAX_SHARE = 0.95


def parameters_at(offsets: Floats) -> Parameters:
    """The start, with each constant multiplied by the exponential of its offset."""
    factors = iter(np.exp(offsets).tolist())

    def moved(constant: float) -> float:
        return float(f"{constant * next(factors):.2g}")

    def moved_attack(attack: Attack) -> Attack:
        return Attack(moved(attack.onset), moved(attack.days), min(moved(attack.share), _MAX_SHARE))

    def moved_weight(weight: Weight) -> Weight:
        allowance = min(moved(weight.allowance), round(weight.allowance / _MIN_KEPT, 2))
        return Weight(allowance, max(moved(weight.slope), round(_MIN_KEPT * weight.slope, 2)))

    weights = {name: moved_weight(each) for name, each in START.weights.items()}
    attacks = moved_attack(START.spree), moved_attack(START.lingering)
    return Parameters(weights, *attacks, moved(START.entity_onset), moved(START.no_sign), moved(START.max_evidence))


def evidence_of(signs: Signs, parameters: Parameters) -> Floats:
    count = len(signs.time)
    weighed = [(name, _weighed(signs, name, parameters.weights[name])) for name in signs.surprises]
    of_event, accumulated = add_up(weighed, count)
    ratio = likelihood_ratio(of_event, parameters)
    of_past = np.zeros(count)
    never = np.zeros(count, np.bool_)
    for place, slots in enumerate(signs.slots):
        spree, lingering, seconds = np.zeros((3, count))
        beliefs = np.zeros(slots.max() + 1, BELIEF)
        attacks = attacks_on(place == 0, parameters)
        filter_beliefs(signs.time, signs.time, slots, never, never, ratio, *attacks, beliefs, spree, lingering, seconds)
        of_past = np.maximum(of_past, evidence_of_past(spree + lingering, attacks))
    return np.asarray(of_event + accumulated + of_past)


def average_precision(signs: Signs, parameters: Parameters) -> float:
    return _average_precision(evidence_of(signs, parameters)[signs.judged], signs.fraud[signs.judged])


def fit(streams: Sequence[Signs]) -> Parameters:
    """The mean of several coordinate searches for the highest mean logarithm of average precision."""
    weights = [_WEIGHTS.get(family_of(each), 1.0) for each in streams]

    def merit(offsets: Floats) -> float:
        parameters = parameters_at(offsets)
        precisions = [average_precision(each, parameters) for each in streams]
        return float(np.average(np.log(precisions), weights=weights) - _PENALTY * np.sum(offsets**2))

    return parameters_at(np.mean([_search(merit, seed) for seed in range(_SEARCHES)], axis=0))


def _search(merit: Callable[[Floats], float], seed: int) -> Floats:
    random = np.random.default_rng(seed)
    offsets = np.zeros(_count_constants(START))
    best = merit(offsets)
    for step in _STEPS:
        for place in random.permutation(len(offsets)):
            for direction in (step, -step):
                trial = offsets.copy()
                trial[place] += direction
                if (reached := merit(trial)) > best:
                    offsets, best = trial, reached
                    break
    return offsets


def _count_constants(parameters: Parameters) -> int:
    weights, spree, lingering, *scalars = parameters
    return sum(map(len, weights.values())) + len(spree) + len(lingering) + len(scalars)


def family_of(signs: Signs) -> str:
    return "generated" if signs.name.startswith(tuple(POPULATIONS)) else signs.name


def precisions_of(streams: Sequence[Signs], parameters: Parameters) -> dict[str, float]:
    return {each.name: average_precision(each, parameters) for each in streams}


@lru_cache(400)  # a step of the search moves one weight
def _weighed(signs: Signs, name: str, weight: Weight) -> Floats:
    evidence = beyond(signs.surprises[name], *weight)
    if name in OF_HABIT:
        evidence *= discounts(evidence, new_means())
    return evidence.astype(np.float32)


def _average_precision(score: Floats, fraud: Bools) -> float:
    of_frauds = np.sort(score[fraud])[::-1]
    as_high = len(score) - np.sort(score).searchsorted(of_frauds)
    return float(np.mean(np.arange(1, len(of_frauds) + 1) / as_high))


def main() -> None:
    streams = [signs_of(each) for each in (*generated(), *public(Path(os.environ["MONITOR_DATA"], "fraud")))]
    parameters = fit(streams)
    print(f"FITTED = {parameters}")
    show("fitted", **precisions_of(streams, parameters))
    if "--leave-out" in sys.argv:
        for family in dict.fromkeys(map(family_of, streams)):
            parameters = fit([each for each in streams if family_of(each) != family])
            left_out = [each for each in streams if family_of(each) == family]
            show("left out", **precisions_of(left_out, parameters))


if __name__ == "__main__":
    main()
