"""Joins the evidence of a key's values. A real fault moves several, and each further value is another chance to err."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.series import features, peaks
from detectors.series.stage import Cells, Stage, clear

_POOLED = (
    "local/high",
    "local/typical",
    "range/high",
    "range/record",
    "displacement/typical",
    "drift/high",
    "apart/high",
)
_SOURCES = tuple(features.NAMES.index(name) for name in _POOLED)
_FIGURES = tuple(f"{name}/{pool}" for name in ("log_odds", *_POOLED) for pool in ("largest", "leading"))
_COUNT = len(_FIGURES)

EVIDENCE = (*_FIGURES, *(f"{name}/beyond" for name in _FIGURES))
CONTEXT = "persistence", "burstiness/high", "wandering"
"""Each is a mean over the key's values."""
NAMES = (*EVIDENCE, *CONTEXT)
_CONTEXT_SOURCES = tuple(features.NAMES.index(name) for name in CONTEXT)

_ODDS_UNIT = 4.0  # brings log odds to the scale of a feature
_FIRST_HIGH = 0.5  # stands for the past peaks, until there are some


class Pooling(Stage):
    """Takes the largest of each figure over a key's values, and the mean of the leading ones: the root of their number.

    Each is given as it is, and by how far it lies beyond the ninth decile of its own past peaks.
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
    figures, room = np.empty(_COUNT), np.empty(known.shape[1])
    for row in range(len(known)):
        if restart[row].all():
            clear(records, keys[row], 0)
        columns, past = np.flatnonzero(known[row]), records[keys[row], 0]
        if not len(columns):
            continue
        _gather(log_odds[row], cell_features[row], columns, room[: len(columns)], figures)
        for index in range(_COUNT):
            pooled[row, index] = figures[index]
            high = past["quantiles"][index, peaks.HIGH] if peaks.are_known(past) else _FIRST_HIGH
            pooled[row, _COUNT + index] = figures[index] - high
        for index, source in enumerate(_CONTEXT_SOURCES, 2 * _COUNT):
            for column in columns:
                pooled[row, index] += cell_features[row, column, source] / len(columns)
        if in_order[row]:
            peaks.add(past, figures, False)


@inline
def _gather(log_odds: Floats, cell_features: Array, columns: Ints, room: Floats, figures: Floats) -> None:
    for place, column in enumerate(columns):
        room[place] = log_odds[column] / _ODDS_UNIT
    figures[0], figures[1] = _largest_and_leading(room)
    for index, source in enumerate(_SOURCES, 1):
        for place, column in enumerate(columns):
            room[place] = cell_features[column, source]
        figures[2 * index], figures[2 * index + 1] = _largest_and_leading(room)


@inline
def _largest_and_leading(figures: Floats) -> tuple[float, float]:
    """It sorts the leading figures to the front, in place."""
    leading = int(np.ceil(np.sqrt(len(figures))))
    for index in range(1, len(figures)):
        figure, place = figures[index], min(index, leading)
        while place and figures[place - 1] < figure:
            figures[place] = figures[place - 1]
            place -= 1
        figures[place] = figure
    return figures[0], figures[:leading].mean()
