"""Sets each measure against the peaks that it has reached before in the same series."""

from typing import NamedTuple

import numpy as np

from detectors import windows
from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.series.stage import Cells, Record, Stage, clear
from detectors.series.symptoms import SPANS, SYMPTOMS, Measures


class Tuning(NamedTuple):
    shortest: float = 8.0
    longest: float = 64.0
    growth: float = 16.0
    low: float = 0.2
    high: float = 0.9
    mix: float = 0.4
    cap: float = 8.0
    like: float = 0.8
    least: float = 0.15
    young: float = 8.0
    youth: float = 50.0
    hold: float = 0.8
    patience: float = 300.0


_KEPT = 112
_LEAST_KEPT = 8
_STRONGEST = 1e12
LIMITS = np.array([2.0, 1.5, 2.1, 2.1, 2.4, 2.2, 1.65, 2.6, 2.2])
FLOORS = np.array([0.0, 0.3, 0.25, 0.15, 0.15, 0.6, 0.0, 0.1, 0.25])

_TAIL = np.dtype([(name, np.float64) for name in ("seen", "kept", "length", "peak", "low", "reach")])


class Peaks(Stage):
    layout = np.dtype([("tails", _TAIL, (SYMPTOMS,)), ("peaks", np.float32, (SYMPTOMS, 2, _KEPT))])

    def strengths(self, measures: Measures, cells: Cells) -> Floats:
        strengths = np.full(measures.sizes.shape, -np.inf)
        _weigh(
            measures.sizes,
            measures.chance,
            *cells,
            self._records_for(cells.keys, cells.restart.shape[1]),
            strengths,
            T[0],
            LIMITS,
            FLOORS,
        )
        return strengths


T = [Tuning()]


@kernel
def _weigh(
    measures: Floats, chances: Floats, keys: Ints, restart: Bools, in_order: Bools, records: Array, strengths: Floats, t: Tuning,
    limits: Floats, floors: Floats,
) -> None:  # fmt: skip
    handicap = 0.23 * np.log10(measures.shape[1])
    for row in range(len(measures)):
        for column in range(measures.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series = records[keys[row], column]
            for symptom in range(SYMPTOMS):
                tail, measure, strength = series["tails"][symptom], measures[row, column, symptom], -np.inf
                if np.isnan(measure):
                    continue
                if tail["reach"] and measure > 0:
                    strength = min((measure - tail["low"]) / tail["reach"], _STRONGEST) - handicap
                    strength = min(strength, max(measure / chances[row, column, symptom], 0.85))
                    strengths[row, column, symptom] = strength
                if not in_order[row]:
                    continue
                tail["seen"] += 1
                tail["length"] += 1
                tail["peak"] = max(tail["peak"], measure)
                ended = tail["length"] >= min(max(tail["seen"] / t.growth, t.shortest), t.longest)
                if ended and (strength < t.hold or tail["length"] > t.patience):
                    _close(tail, series["peaks"][symptom], t, limits[symptom], floors[symptom], SPANS[symptom])


@inline
def _close(tail: Record, peaks: Array, t: Tuning, limit: float, floor: float, span: int) -> None:
    windows.push(peaks, int(tail["kept"]), tail["peak"])
    tail["kept"] += 1
    tail["length"] = tail["peak"] = 0
    if tail["kept"] < _LEAST_KEPT:
        return
    ordered = peaks[windows.SORTED, : min(int(tail["kept"]), _KEPT)]
    low, rank = ordered[int(t.low * (len(ordered) - 1))], t.high * (len(ordered) - 1)
    below = min(int(rank), len(ordered) - 2)
    high = ordered[below] + (rank - below) * (min(ordered[below + 1], t.cap * ordered[below]) - ordered[below])
    record = ordered[-1] - low
    width = max(high - low, t.least * low, floor) or record / 2 / t.cap or 1e-30
    reach = limit * width * min(max(record / width, 1.0), t.cap) ** t.mix
    reach = min(reach, max(limit * width * 1.15, t.like * record))
    tail["low"], tail["reach"] = low, reach * (1 + (t.young * span + t.youth) / tail["seen"])
