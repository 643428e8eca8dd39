"""Why a row is an outlier: the cells that lie furthest from what was expected."""

from functools import partial

import numpy as np

from detectors.arrays import Ints
from monitor.alerts.reasons import Candidate, Finding, choose_reasons
from monitor.batch.anomalies.methods import Scored, robust_scaler
from monitor.batch.features import Features
from monitor.batch.run import Run
from monitor.common import masking
from monitor.common.wording import number

_MAX_CELLS = 3  # in one row's reason
_MIN_SHARE_OF_STRONGEST = 0.5  # a weaker cell explains little


def reasons(data: Features, scored: Scored, rows: Ints) -> list[str]:
    cells = _Cells(data, scored, rows)
    remarks = scored.remarks or {}
    return [remarks.get(row) or cells.reason(place) for place, row in enumerate(rows)]


class _Cells:
    """The cells of some rows, and how strange each is. The numbers come first, and then the categories."""

    def __init__(self, data: Features, scored: Scored, rows: Ints) -> None:
        self._names = data.columns
        self._levels = data.levels
        self._observed = data.coded[rows]
        count = len(data.numbers)
        scaler = robust_scaler(data, Run())
        self._expected = np.tile(scaler.centre[:count], (len(rows), 1))
        if scored.expected is not None:
            self._expected = np.where(np.isnan(scored.expected[rows]), self._expected, scored.expected[rows])
        deviations = [np.abs(self._observed[:, :count] - self._expected) / np.maximum(scaler.scale[:count], 1e-100)]

        self._shares = {}
        for name, column in zip(data.levels, data.coded[:, count:].T, strict=True):
            codes = column.astype(np.int64)
            self._shares[name] = np.bincount(codes) / len(data)
            # A category is as strange as a normal deviate that is about as rare.
            deviations.append(np.sqrt(-np.log(self._shares[name][codes[rows]])))
        self._strength = np.nan_to_num(np.column_stack(deviations), nan=-1)
        self._strongest = np.argsort(-self._strength, axis=1, kind="stable")[:, :_MAX_CELLS]

    def reason(self, row: int) -> str:
        candidates = [
            Candidate(self._strength[row, column], "batch", partial(self._finding, row, column))
            for column in self._strongest[row].tolist()
            if self._strength[row, column] >= 0  # a missing cell is no reason
        ]
        if not candidates:
            return ""
        chosen = choose_reasons(candidates, min_strength=_MIN_SHARE_OF_STRONGEST * candidates[0].strength)
        return "; ".join(reason["text"] for reason in chosen)

    def _finding(self, row: int, column: int) -> Finding:
        name = self._names[column]
        observed = float(self._observed[row, column])
        if name in self._levels:
            level = masking.mask(self._levels[name][int(observed)])
            percent = number(100 * self._shares[name][int(observed)])
            return Finding(name, level, "a commoner value", f"{name} is {level}, as in {percent}% of rows")
        expected = float(self._expected[row, column])
        text = f"{name} is {number(observed, expected)}, expected {number(expected, observed)}"
        return Finding(name, observed, expected, text)
