"""Coefficients by statsmodels' exact likelihood, for the same filter."""

import warnings

import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX  # type: ignore[import-untyped]

from detectors.arrays import Floats
from detectors.forecast import arima_fit
from detectors.forecast.arima_fit import AR, DIFFERENCE, MA, Factors

MAX_PERIOD = 60  # the likelihood's cost grows with the cube of the period


def refine(steps: Floats, factors: Factors, coefficients: Floats) -> None:
    """Replace least-squares `coefficients` in place. Those of a second or a long season, or of a failed fit, stay."""
    rows = [(kind, period, order) for kind, period, order in factors.tolist() if kind != DIFFERENCE]
    season = min((period for _, period, _ in rows if 1 < period <= MAX_PERIOD), default=0)
    # In statsmodels' order.
    places: dict[tuple[int, int], list[int]] = {(kind, period): [] for period in (1, season) for kind in (AR, MA)}
    first = 0
    for kind, period, order in rows:
        if (kind, period) in places:
            places[kind, period] = list(range(first, first + order))
        else:
            factor = np.zeros(period * order + 1)
            # A factor that statsmodels cannot take is filtered out of the series first.
            factor[0] = 1
            factor[period::period] = -coefficients[first : first + order]
            steps = lfilter(factor, [1.0], steps)[period * order :] if kind == AR else lfilter([1.0], factor, steps)
        first += order
    chosen = [index for indices in places.values() for index in indices]
    if not chosen or not steps.any():
        return
    signs = np.ones(len(coefficients))  # statsmodels writes a moving average with a plus
    signs[places[MA, 1] + places[MA, season]] = -1
    signs = signs[chosen]
    p, q, seasonal_p, seasonal_q = map(len, places.values())
    with warnings.catch_warnings(action="ignore"):
        try:
            model = SARIMAX(
                steps / steps.std(),
                order=(p, 0, q),
                seasonal_order=(seasonal_p, 0, seasonal_q, season),
                concentrate_scale=True,
            )
            found = model.fit(signs * coefficients[chosen], disp=False, return_params=True)
        except (ValueError, np.linalg.LinAlgError):
            return
    if np.isfinite(found).all():
        coefficients[chosen] = signs * found
        arima_fit.stabilise(factors, coefficients)
