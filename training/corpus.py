"""The families that the model is fitted on: public, generated, and public with faults added."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats
from detectors.series import features, pooling
from detectors.series.stage import Cells
from training import derived, synthetic_keys, synthetic_series
from training.examples import Examples, faulty_bags, normal_bags, points_of, together
from training.series import NORMAL, SINGLE, Labelled, hourly, public

GENERATED, SUBTLE, HOURLY = "generated", "generated with subtle faults", "m4 with spikes"
GENERATED_KEYS, SEASONAL_KEYS, SERVERS = "generated keys", "generated seasonal keys", "generated servers"
SENSORS, JOINED_KEYS, RESAMPLED_SERVERS = "generated sensors", "wsd joined into keys", "smd resampled"
SHORT, FLAT, SCHEDULED = "generated short and seasonal", "generated flat lines", "generated nightly jobs"
CALM, RELATED_KEYS = "generated noise", "generated related keys"
SPOILT, COARSE, YOUNG = "{} with faults", "{} at longer steps", "{} in young pieces"
BY_THE_HOUR, SAMPLED, SERVER_COLUMNS = "{} by the hour", "{} sampled each hour", "smd in columns"

# Their labels are beyond doubt. A test rig's faults were switched on.
_EXACT = (
    *(GENERATED, SUBTLE, SHORT, FLAT, SCHEDULED, CALM),
    *(GENERATED_KEYS, SEASONAL_KEYS, RELATED_KEYS, SERVERS, SENSORS, "skab"),
)
_CALIBRATING = "kpi", "wsd", "nek"  # NAB leaves too many anomalies unlabelled to count false alerts by
_BY_THE_MINUTE = "kpi", "wsd"
_NORMAL_BAG = 32  # points

_TELLING = [name.endswith("/high") and name in features.EVIDENCE for name in features.NAMES]
_FLATNESS = np.isin(features.NAMES, ["flatness", "repeats"])
_REMARKABLE, _MIN_FLATNESS, _UNREMARKABLE_SHARE = 0.1, 0.7, 0.03
_ABRUPT = 1.3  # some four times the steps of late
_MAX_YOUNG_AGE = -0.75  # the age of some 200 points

Figure = Callable[[Array], Floats]
"""Of points, from their features."""


class Corpus(NamedTuple):
    """Each part is by family."""

    singles: Mapping[str, Examples]
    normal: Mapping[str, Array]
    """The features of every normal point of the families that set the scales."""
    keys: Mapping[str, list[Labelled]]
    """Those of several values. Their features depend on the networks of single series, so they are made later."""

    def without(self, family: str) -> "Corpus":
        """Also without what was made of that family."""
        return Corpus(*({name: each for name, each in part.items() if name.split()[0] != family} for part in self))

    def of_normal_points(self, figure: Figure) -> Floats:
        return np.concatenate([figure(inputs) for inputs in self.normal.values()])


def load() -> Corpus:
    """It takes some 4 GB."""
    random = np.random.default_rng(0)
    real = {name: public(name) for name in SINGLE}
    singles = real | {SPOILT.format(name): synthetic_series.with_faults(random, real[name]) for name in SINGLE}
    singles[GENERATED] = synthetic_series.single_series(random, 800)
    singles[SUBTLE] = synthetic_series.subtle_series(random, 1100) + synthetic_series.young_series(random, 4000)
    singles[HOURLY] = synthetic_series.with_spikes(random, hourly())
    singles[SHORT] = synthetic_series.short_series(random, 1500)
    singles[FLAT] = synthetic_series.flat_series(random, 800)
    singles[SCHEDULED] = synthetic_series.scheduled_series(random, 150)
    singles |= _derived_singles(real)
    singles[CALM] = synthetic_series.calm_series(np.random.default_rng(1), 60)
    keys = {
        "smd": public("smd"),
        "skab": public("skab"),
        RESAMPLED_SERVERS: derived.resampled(random, public("smd")),
        JOINED_KEYS: derived.joined(random, real["wsd"], 40),
        GENERATED_KEYS: synthetic_keys.keys(random, 120),
        SEASONAL_KEYS: synthetic_keys.seasonal_keys(random, 80),
        RELATED_KEYS: synthetic_keys.related_keys(random, 300),
        SERVERS: synthetic_keys.servers(random, 30),
        SENSORS: synthetic_keys.sensor_keys(random, 300),
    }
    return Corpus(
        {name: single_examples(name, family) for name, family in singles.items() if family},
        {name: np.concatenate([_normal_features(series) for series in real[name]]) for name in _CALIBRATING},
        keys,
    )


def _derived_singles(real: Mapping[str, list[Labelled]]) -> dict[str, list[Labelled]]:
    columns = derived.without_faults(derived.columns(public("smd"), 4))  # a label does not say which was at fault
    singles = {
        SERVER_COLUMNS: columns,
        BY_THE_HOUR.format("smd"): derived.coarsened(columns, (30, 60)),
        BY_THE_HOUR.format("nab"): derived.coarsened(real["nab"], (3, 6, 12)),
    }
    for name in _BY_THE_MINUTE:
        calm = derived.without_faults(real[name])
        means = derived.coarsened(calm, (30, 60))
        singles[COARSE.format(name)] = derived.coarsened(real[name], (5, 15))
        singles[YOUNG.format(name)] = derived.pieces(real[name], 1500)[::2]
        singles[BY_THE_HOUR.format(name)] = means + derived.pieces(means, 700)
        singles[SAMPLED.format(name)] = derived.sampled(calm, 60)
    return singles


def single_examples(name: str, family: list[Labelled]) -> Examples:
    random, parts = np.random.default_rng(0), []
    for points in map(points_of, family):
        inputs = points.features[:, 0]
        is_drawn = random.random(len(inputs)) < _UNREMARKABLE_SHARE  # to save time, only a sample of the dull ones
        parts.append(_examples(name, inputs, points.labels, _are_remarkable(inputs) | is_drawn))
    return together(parts)


def key_examples(name: str, family: list[Labelled], log_odds: Figure) -> Examples:
    parts = []
    for cell_features, known, labels in map(points_of, family):
        every = np.ones(len(labels), bool)
        cells = Cells(np.zeros(len(labels), np.int64), np.zeros_like(known), every)
        inputs = pooling.Pooling().pool(log_odds(cell_features), cell_features, known, cells)
        parts.append(_examples(name, inputs, labels, every))
    return together(parts)


def _examples(name: str, inputs: Array, labels: Array, is_candidate: Bools) -> Examples:
    length = 1 if name in _EXACT else _NORMAL_BAG  # where labels are exact, each flag is wrong
    return Examples(faulty_bags(inputs, labels), normal_bags(inputs, labels, length, is_candidate), name in _EXACT)


def _normal_features(series: Labelled) -> Array:
    points = points_of(series)
    return np.asarray(points.features[points.labels == NORMAL, 0])


def _are_remarkable(inputs: Array) -> Bools:
    is_high = inputs[:, _TELLING].max(axis=1) > _REMARKABLE
    is_flat = inputs[:, _FLATNESS].max(axis=1) > _MIN_FLATNESS
    is_abrupt = inputs[:, features.NAMES.index("step/recent")] > _ABRUPT
    is_young = inputs[:, features.NAMES.index("age")] < _MAX_YOUNG_AGE
    return np.asarray(is_high | is_abrupt | is_flat | is_young)
