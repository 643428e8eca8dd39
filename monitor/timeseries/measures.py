"""Closed buckets as series for detectors."""

from collections.abc import Sequence

import numpy as np

from detectors.arrays import Floats
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.scoring.inputs import Explain, View, compare
from monitor.timeseries.buckets import COUNT, LEAST, MOST, SIZE, SUM, Closed

_MIN_CHANGE = 0.125  # of an amount's logarithm
_ONE_EVENT_SHARE = 0.25


def measured(closed: Closed, measures: Sequence[str]) -> Floats:
    """A column for each name. An empty bucket has a count and a sum of 0, and no mean, least or most."""
    figures = closed.figures
    empty = np.where(figures[..., COUNT], 0, np.nan)
    of_values = {
        "sum": figures[..., SUM],
        "mean": figures[..., SUM] / (figures[..., COUNT] + empty),
        "min": figures[..., LEAST] + empty,
        "max": figures[..., MOST] + empty,
    }
    return np.column_stack(
        [*[closed.events] * ("count" in measures), *(of_values[each] for each in measures if each != "count")]
    )


def steadied(closed: Closed, values: Floats, names: Sequence[str], width: int) -> View:
    """Transactions' measures on a scale where chance alone moves them by about 1.

    Where one event dominates a bucket, its amounts are left to that event's own score.
    """
    counted = names[0] == "events"
    figures, amounts = closed.figures, values[:, int(counted) :]
    shared = np.maximum(figures[..., MOST], -figures[..., LEAST]) < _ONE_EVENT_SHARE * figures[..., SIZE]
    usable = np.tile(shared, amounts.shape[1] // max(shared.shape[1], 1)) & (amounts > 0)
    scaled = np.log(np.where(usable, amounts, np.nan)) / _MIN_CHANGE
    basis = f"in {wording.duration(width / wording.SECOND)}"

    def explainer(column: int) -> Explain:
        def explain(row: int, expected: float) -> Finding:
            usual = unsteadied(np.full((1, len(names)), expected), names)[0, column]
            return compare(names[column], wording.rounded(float(values[row, column]), 10), float(usual), basis)

        return explain

    columns = [*[2 * np.sqrt(np.abs(values[:, 0]))] * counted, scaled]
    return View(np.column_stack(columns), [explainer(column) for column in range(len(names))])


def unsteadied(scaled: Floats, names: Sequence[str]) -> Floats:
    counts, amounts = (np.maximum(scaled, 0) / 2) ** 2, np.exp(np.minimum(scaled * _MIN_CHANGE, 700))
    return np.where(np.array(names) == "events", counts, amounts)
