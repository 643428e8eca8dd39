"""Sets each symptom against the peaks that it has reached before in the same series."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place, inline
from detectors.numerics import windows
from detectors.series.kinds import LIMITS, MIN_WIDTHS, SPANS, SYMPTOMS
from detectors.series.stage import Cells, Record, Stage, clear, numbers
from detectors.series.symptoms import Measures

_KEPT, _MIN_KEPT = 112, 8  # peaks
_SHORTEST, _LONGEST, _SHARE_OF_AGE = 8, 64, 1 / 16  # the points of a block
_LOW, _HIGH = 0.2, 0.9  # the quantiles of the peaks that a width spans
_MIN_WIDTH_SHARE = 0.15  # of the low peak
_RECORD_WEIGHT, _MAX_RECORD = 0.4, 8.0  # the power with which the highest peak raises the limit, and its most widths
_LIKE, _MIN_RAISE = 0.8, 1.15  # a peak this near to the highest is like it
_YOUTH, _YOUTH_SPANS = 20, 8  # points, and spans of its symptom: at that age a limit is twice what it will be
_ONGOING, _PATIENCE = 0.8, 300  # from this strength a block stays open, for so many points at most
_TENFOLD = 0.23  # the strength that makes a normal point ten times rarer
_STRONGEST = 1e12

_TAIL = np.dtype(numbers("seen", "kept", "length", "peak", "low", "reach"))


class Peaks(Stage):
    """Keeps the peak of each block of points. A strength is 0 at the low peaks and 1 at the limit of the normal.

    An incident is one peak however long it lasts, so it barely moves the quantiles. The highest peak raises the limit
    a little, which quietens a bursty series, but stays short of a clear anomaly like it. However quiet the past
    was, what noise alone could have done stays under the limit.
    """

    layout = np.dtype([("tails", _TAIL, (SYMPTOMS,)), ("peaks", np.float32, (SYMPTOMS, 2, _KEPT))])

    def strengths(self, measures: Measures, cells: Cells) -> Floats:
        """By row, column and symptom; minus infinity where there is nothing to tell."""
        strengths = np.full_like(measures.sizes, -np.inf)
        records = self._records_for(cells.keys, cells.restart.shape[1])
        _weigh(measures.sizes, measures.chance, *cells, records, strengths)
        return strengths


@in_place
def _weigh(
    sizes: Floats, chance: Floats, keys: Ints, restart: Bools, in_order: Bools, records: Array, strengths: Floats
) -> None:
    handicap = _TENFOLD * np.log10(sizes.shape[1])  # each further column is another chance to look strange
    for row in range(len(sizes)):
        for column in range(sizes.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series = records[keys[row], column]
            for symptom in range(SYMPTOMS):
                tail, size, strength = series["tails"][symptom], sizes[row, column, symptom], -np.inf
                if tail["reach"] and size > 0:
                    strength = min((size - tail["low"]) / tail["reach"] - handicap, _STRONGEST)
                    strength = min(strength, size / chance[row, column, symptom])
                    strengths[row, column, symptom] = strength
                if in_order[row] and not np.isnan(size) and _ends_block(tail, size, strength):
                    _keep_peak(tail, series["peaks"][symptom], symptom)


@inline
def _ends_block(tail: Record, size: float, strength: float) -> bool:
    tail["seen"] += 1
    tail["length"] += 1
    tail["peak"] = max(tail["peak"], size)
    due = min(max(tail["seen"] * _SHARE_OF_AGE, _SHORTEST), _LONGEST) if strength < _ONGOING else _PATIENCE
    return bool(tail["length"] >= due)


@inline
def _keep_peak(tail: Record, peaks: Array, symptom: int) -> None:
    windows.push(peaks, int(tail["kept"]), tail["peak"])
    tail["kept"] += 1
    tail["length"] = tail["peak"] = 0
    if tail["kept"] >= _MIN_KEPT:
        tail["low"], reach = _limit(peaks[windows.SORTED, : min(int(tail["kept"]), _KEPT)], symptom)
        tail["reach"] = reach * (1 + (_YOUTH + _YOUTH_SPANS * SPANS[symptom]) / tail["seen"])


@inline
def _limit(ordered: Array, symptom: int) -> tuple[float, float]:
    """The low peak, and how far above it an anomaly starts."""
    low, rank = ordered[int(_LOW * (len(ordered) - 1))], _HIGH * (len(ordered) - 1)
    under, over = ordered[int(rank)], ordered[int(rank) + 1]
    high, record = under + (rank - int(rank)) * (min(over, _MAX_RECORD * under) - under), ordered[-1] - low
    width = max(high - low, _MIN_WIDTH_SHARE * low, MIN_WIDTHS[symptom]) or record / 2 / _MAX_RECORD or 1e-30
    reach = LIMITS[symptom] * width
    burstiness = width / max(low, width)
    raised = reach * min(max(record / width, 1.0), _MAX_RECORD) ** (_RECORD_WEIGHT * burstiness)
    return low, min(raised, max(_MIN_RAISE * reach, _LIKE * record))
