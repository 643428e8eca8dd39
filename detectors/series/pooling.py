"""Joins the evidence of a key's values. A real fault moves several, and each further value is another chance to err."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.series import features, peaks
from detectors.series.stage import Cells, Stage, clear

_POOLED = (
    "salience",
    "displacement",
    "value/sd",
    "local/sd",
    "local/rms",
    "error/high",
    "median_error/record",
    "drift/high",
    "apart/high",
)
_SOURCES = tuple(features.NAMES.index(name) for name in _POOLED)
_FIGURES = tuple(f"{name}/{pool}" for name in ("log_odds", *_POOLED) for pool in ("largest", "excess"))
_COUNT = len(_FIGURES)

EVIDENCE = (*_FIGURES, *(f"{name}/beyond" for name in _FIGURES))
LONE = EVIDENCE.index("local/rms/largest/beyond")
"""Whether one value stands out even in this key. In some, one or another is always far out."""
_SPREAD = _FIGURES.index("local/sd/excess")
AVERAGED = "persistence", "burstiness/high", "wandering"  # over the key's values
_AVERAGED_SOURCES = tuple(features.NAMES.index(name) for name in AVERAGED)
NAMES = (*EVIDENCE, *AVERAGED, "typical", "high", "width")
_TYPICAL, _HIGH, _WIDTH = range(len(NAMES) - 3, len(NAMES))  # the first two are the past peaks of `_SPREAD`

_ODDS_UNIT = 12.0  # brings log odds to the scale of a feature
_FIRST_HIGH = 0.5  # stands for the past peaks, until there are some


class Pooling(Stage):
    """Takes the largest of each figure over a key's values, and its excess.

    The excess is the sum of what lies above 0, over the root of the number of values. Each is given as it is, and by
    how far it lies beyond the ninth decile of its own past peaks.
    """

    layout = peaks.layout(_COUNT)

    def pool(self, log_odds: Floats, cell_features: Array, known: Bools, cells: Cells) -> Array:
        """By row and `NAMES`."""
        pooled = np.zeros((len(known), len(NAMES)), np.float32)
        _pool(log_odds, cell_features, known, *cells, self._records_for(cells.keys, 1), pooled)
        return pooled


@kernel
def _pool(
    log_odds: Floats,
    cell_features: Array,
    known: Bools,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    records: Array,
    pooled: Array,
) -> None:
    figures = np.empty(_COUNT)
    for row in range(len(known)):
        if restart[row].all():
            clear(records, keys[row], 0)
        columns = np.flatnonzero(known[row])
        past = records[keys[row], 0]
        if not len(columns):
            continue
        _gather(log_odds[row], cell_features[row], columns, figures)
        for index in range(_COUNT):
            pooled[row, index] = figures[index]
            high = past["quantiles"][index, peaks.HIGH] if peaks.are_known(past) else _FIRST_HIGH
            pooled[row, _COUNT + index] = figures[index] - high
        if peaks.are_known(past):
            pooled[row, _TYPICAL] = past["quantiles"][_SPREAD, peaks.TYPICAL]
            pooled[row, _HIGH] = past["quantiles"][_SPREAD, peaks.HIGH]
        for index, source in enumerate(_AVERAGED_SOURCES, len(EVIDENCE)):
            for column in columns:
                pooled[row, index] += cell_features[row, column, source] / len(columns)
        pooled[row, _WIDTH] = np.log10(len(columns))
        if in_order[row]:
            peaks.add(past, figures, False, False)


@inline
def _gather(log_odds: Floats, cell_features: Array, columns: Ints, figures: Floats) -> None:
    figures[::2] = -np.inf
    figures[1::2] = 0.0
    weight = 1 / np.sqrt(len(columns))
    for column in columns:
        _include(figures, 0, log_odds[column] / _ODDS_UNIT, weight)
        for index, source in enumerate(_SOURCES, 1):
            _include(figures, index, cell_features[column, source], weight)


@inline
def _include(figures: Floats, index: int, figure: float, weight: float) -> None:
    figures[2 * index] = max(figures[2 * index], figure)
    figures[2 * index + 1] += weight * max(figure, 0.0)
