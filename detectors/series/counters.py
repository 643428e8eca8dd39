"""Turns a counter, which only rises until it is reset, into its rise a step."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place
from detectors.series.stage import Cells, Stage, clear, numbers

_MIN_RISES = 12
_BECOMES, _STAYS = 8, 4  # rises for each drop
_MEMORY = 1024
_GAUGE_DROPS = 128  # a series that has fallen so often is a gauge for good, so a leak never passes for a counter


class Counters(Stage):
    layout = np.dtype(numbers("seen", "last", "elapsed", "rises", "drops", "counts"))

    def rates(self, values: Floats, elapsed: Floats, cells: Cells) -> tuple[Floats, Floats]:
        """The values to judge, and the steps that each rise took: 0 for a value that is not a counter's.

        Any fall is a reset, as in PromQL. The rise across it is unknown, so it is NaN. A series that becomes a counter,
        or ceases to be one, is marked in `cells.restart`.
        """
        rates = values.copy()
        spans = np.zeros(values.shape)
        _rates(rates, elapsed, *cells, self._records_for(cells.keys, values.shape[1]), spans)
        return rates, spans


@in_place
def _rates(
    values: Floats, elapsed: Floats, keys: Ints, restart: Bools, in_order: Bools, records: Array, spans: Floats
) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, value = records[keys[row], column], values[row, column]
            if in_order[row]:
                series["elapsed"] += elapsed[row]
            if np.isnan(value):
                continue
            if not in_order[row] or not series["elapsed"]:
                values[row, column] = np.nan if series["counts"] else value
                continue
            rise = value - series["last"] if series["seen"] else 0.0
            series["rises"] += rise > 0
            series["drops"] += rise < 0
            is_gauge = not series["counts"] and series["drops"] >= _GAUGE_DROPS
            if series["rises"] + series["drops"] > _MEMORY and not is_gauge:
                series["rises"] /= 2
                series["drops"] /= 2
            needed = _STAYS * series["drops"] if series["counts"] else _MIN_RISES + _BECOMES * series["drops"]
            counts = series["rises"] >= needed and not is_gauge
            if counts != series["counts"]:
                restart[row, column] = True
            if counts:
                values[row, column] = np.nan if rise < 0 else rise / series["elapsed"]
                spans[row, column] = series["elapsed"]
            series["seen"] = 1
            series["last"] = value
            series["elapsed"] = 0
            series["counts"] = counts
