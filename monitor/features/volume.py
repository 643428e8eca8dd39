"""Closed buckets as series for ARIMA."""

import math

import numpy as np

from monitor import wording
from monitor.features.buckets import Closed
from monitor.features.inputs import Explain, View, compare

_LEAST_CHANGE_IN_TOTAL = 0.125
_ONE_EVENT_SHARE = 0.25


def volume_view(closed: Closed, names: tuple[str, ...], width: int) -> View:
    """The count, and each value's total. A total that one event dominates is left to that event's own score."""
    shared = closed.largest < _ONE_EVENT_SHARE * closed.totals
    totals = np.log(np.where(shared, closed.totals, np.nan)) / _LEAST_CHANGE_IN_TOTAL
    basis = f"in {wording.duration(width / wording.SECOND)}"

    def total(column: int) -> Explain:
        return lambda row, expected: compare(
            names[column],
            wording.rounded(float(closed.totals[row, column]), 10),
            math.exp(min(expected * _LEAST_CHANGE_IN_TOTAL, 700)),
            f"in total {basis}",
        )

    explain: list[Explain] = [
        lambda row, expected: compare("events", float(closed.events[row]), (max(expected, 0) / 2) ** 2, basis),
        *(total(column) for column in range(len(names))),
    ]
    return View(np.column_stack((2 * np.sqrt(closed.events), totals)), explain)
