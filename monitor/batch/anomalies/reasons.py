"""Why a row is an outlier: the cells that lie furthest from what was expected."""

import numpy as np

from detectors.arrays import Ints
from monitor.batch.anomalies.methods import Scored, robust_scaler
from monitor.batch.features import Features
from monitor.batch.run import Run
from monitor.common import masking
from monitor.common.wording import number

_MAX_CELLS = 3


def reasons(data: Features, scored: Scored, rows: Ints) -> list[str]:
    scaler, count, cells = robust_scaler(data, Run()), len(data.numbers), data.coded[rows]
    expected = np.tile(scaler.centre[:count], (len(rows), 1))
    if scored.expected is not None:
        expected = np.where(np.isnan(scored.expected[rows]), expected, scored.expected[rows])
    shares = [np.bincount(codes) / len(data) for codes in data.coded[:, count:].T.astype(np.int64)]
    # A category is as strange as a normal deviate that is about as rare.
    rarity = [np.sqrt(-np.log(share[cells[:, count + place].astype(np.int64)])) for place, share in enumerate(shares)]
    distance = np.abs(cells[:, :count] - expected) / np.maximum(scaler.scale[:count], 1e-100)
    strangeness = np.nan_to_num(np.column_stack([distance, *rarity]), nan=-1)
    names = data.columns

    def cell(row: int, column: int) -> str:
        name, seen = names[column], float(cells[row, column])
        if column < count:
            usual = float(expected[row, column])
            return f"{name} is {number(seen, usual)}, expected {number(usual, seen)}"
        level = masking.mask(data.levels[name][int(seen)])
        return f"{name} is {level}, as in {number(100 * shares[column - count][int(seen)])}% of rows"

    strongest = np.argsort(-strangeness, axis=1, kind="stable")[:, :_MAX_CELLS]
    telling = np.take_along_axis(strangeness, strongest, axis=1) >= strangeness.max(axis=1, keepdims=True) / 2
    remarks = scored.remarks or {}
    return [
        remarks.get(row) or "; ".join(cell(place, column) for column in strongest[place, telling[place]])
        for place, row in enumerate(rows)
    ]
