"""The choices behind the series model. Each was made by the figures of `python -m training.evaluate`."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from detectors.series import features, pooling
from training import corpus
from training.network import Settings
from training.series import SINGLE


class Weight(NamedTuple):
    """What a family counts for in a fit. Each figure is for as many errors as the family has faults."""

    of_misses: float
    of_false_alerts: float


class Expert(NamedTuple):
    weights: Mapping[str, Weight]
    settings: Settings
    unused: Set[str]
    """It gives no weight to an input that has one of these parts in its name."""
    plain: Mapping[str, float]
    """Weights that are added after the fit.

    A fit learns each family's own ways, and so trusts plain distances less than an unseen family needs.
    """


class Recipe(NamedTuple):
    inputs: tuple[str, ...]
    monotone: tuple[str, ...]
    """More of any of these inputs never lowers the odds."""
    of_real: Expert
    """Knows the faults that people have labelled."""
    of_clean: tuple[tuple[Expert, float], ...]
    """These know faults that were made, and each has the log odds from which it alerts."""


_NEVER_WEIGHED = {*features.SUMMARIES, "apart"}
_SEASON_BLIND = {"local", "leap", "value"}
_LASTING = {"median_error", "shift", "drift", "volatility", "flatness", "repeats"}
_CLOSE_FIT = Settings(hidden=24, decay=1e-5, members=2, steps=800)  # exact labels allow it

# What is generated has no wrong labels, so a false alert is dear there. NAB's own scoring makes one cheap.
_OF_REAL_SERIES = Expert(
    {
        "kpi": Weight(1.0, 1.0),
        "wsd": Weight(1.0, 1.0),
        "nek": Weight(1.0, 1.0),
        "nab": Weight(15.0, 1.3),
        corpus.COARSE.format("kpi"): Weight(0.4, 0.4),
        corpus.COARSE.format("wsd"): Weight(0.4, 0.4),
        corpus.YOUNG.format("kpi"): Weight(0.5, 0.5),
        corpus.YOUNG.format("wsd"): Weight(0.5, 0.5),
        corpus.BY_THE_HOUR.format("kpi"): Weight(0.0, 0.5),
        corpus.BY_THE_HOUR.format("wsd"): Weight(0.0, 0.5),
        corpus.BY_THE_HOUR.format("nab"): Weight(2.0, 0.5),
        corpus.BY_THE_HOUR.format("smd"): Weight(0.0, 0.1),
        corpus.SERVER_COLUMNS: Weight(0.0, 0.1),
        corpus.HOURLY: Weight(0.15, 0.15),
        corpus.GENERATED: Weight(0.15, 6.0),
        corpus.SUBTLE: Weight(0.0, 15.0),
        corpus.SCHEDULED: Weight(0.0, 30.0),
    }
    | {corpus.SPOILT.format(family): Weight(0.03, 0.0) for family in SINGLE},
    Settings(hidden=24, decay=2e-5, members=3, steps=1200),
    unused=_NEVER_WEIGHED | {"innovation"},  # with it, this network does worse on a family that it has not seen
    plain={"salience": 5.5},
)
_OF_SUBTLE_FAULTS = Expert(
    {
        "kpi": Weight(0.0, 1.0),
        "wsd": Weight(0.0, 0.5),
        "nek": Weight(0.0, 0.3),
        "nab": Weight(0.0, 0.4),
        corpus.HOURLY: Weight(0.0, 0.3),
        corpus.GENERATED: Weight(1.0, 8.0),
        corpus.SUBTLE: Weight(4.0, 3.5),
        corpus.SHORT: Weight(0.0, 1.0),
        corpus.CALM: Weight(0.0, 0.02),
        corpus.FLAT: Weight(0.6, 0.3),
        corpus.SCHEDULED: Weight(0.0, 2.0),
    },
    _CLOSE_FIT,
    unused=_NEVER_WEIGHED | _SEASON_BLIND,
    plain={},
)
_OF_SEASONAL_SPIKES = Expert(
    {
        "kpi": Weight(0.0, 4.0),
        "wsd": Weight(0.0, 2.0),
        "nek": Weight(0.0, 2.0),
        "nab": Weight(0.0, 2.0),
        corpus.YOUNG.format("kpi"): Weight(0.0, 1.0),
        corpus.YOUNG.format("wsd"): Weight(0.0, 0.5),
        corpus.BY_THE_HOUR.format("kpi"): Weight(0.0, 1.0),
        corpus.BY_THE_HOUR.format("wsd"): Weight(0.0, 1.0),
        corpus.BY_THE_HOUR.format("nab"): Weight(0.0, 0.5),
        corpus.BY_THE_HOUR.format("smd"): Weight(0.0, 0.3),
        corpus.SAMPLED.format("kpi"): Weight(0.0, 1.0),
        corpus.SAMPLED.format("wsd"): Weight(0.0, 1.0),
        corpus.SERVER_COLUMNS: Weight(0.0, 0.3),
        corpus.HOURLY: Weight(0.5, 0.5),
        corpus.GENERATED: Weight(0.0, 30.0),
        corpus.SUBTLE: Weight(0.0, 30.0),
        corpus.SHORT: Weight(4.0, 5.0),
        corpus.SCHEDULED: Weight(0.0, 1.0),
    },
    Settings(hidden=16, decay=3e-6, members=2, steps=1200),
    unused=_NEVER_WEIGHED | _SEASON_BLIND | _LASTING,
    plain={},
)
OF_SERIES = Recipe(
    inputs=features.NAMES,
    monotone=(*features.EVIDENCE, "age"),  # or else a young series would alert the more
    of_real=_OF_REAL_SERIES,
    of_clean=((_OF_SUBTLE_FAULTS, -1.4), (_OF_SEASONAL_SPIKES, -0.6)),
)

_OF_REAL_KEYS = Expert(
    {
        "smd": Weight(2.0, 2.5),
        "skab": Weight(0.3, 0.001),
        corpus.RESAMPLED_SERVERS: Weight(1.5, 1.0),
        corpus.JOINED_KEYS: Weight(0.5, 0.5),
        corpus.SERVERS: Weight(0.5, 1.0),
        corpus.GENERATED_KEYS: Weight(1.0, 15.0),
        corpus.SEASONAL_KEYS: Weight(0.5, 5.0),
    },
    Settings(hidden=12, decay=3e-4, members=3, steps=1000),
    unused=set(pooling.AVERAGED),  # with so few real keys, these would only tell which family it is
    plain={"local/sd/excess": 6.0, "salience/excess": 3.0, "typical": -12.0, "width": -2.7},
)
_OF_CLEAN_KEYS = Expert(
    {
        "smd": Weight(0.0, 3.0),
        "skab": Weight(1.5, 0.06),
        corpus.RESAMPLED_SERVERS: Weight(0.0, 1.0),
        corpus.JOINED_KEYS: Weight(0.0, 1.0),
        corpus.SERVERS: Weight(0.0, 10.0),
        corpus.GENERATED_KEYS: Weight(1.0, 2.0),
        corpus.SEASONAL_KEYS: Weight(0.5, 1.0),
        corpus.RELATED_KEYS: Weight(0.1, 0.2),
        corpus.SENSORS: Weight(4.0, 0.4),
    },
    _CLOSE_FIT._replace(members=6),
    unused=set(),
    plain={},
)
OF_KEYS = Recipe(pooling.NAMES, pooling.EVIDENCE, of_real=_OF_REAL_KEYS, of_clean=((_OF_CLEAN_KEYS, 0.0),))
