# mypy: disable-error-code="import-untyped"
"""Maximises the exact likelihood of an ARMA model."""

import contextlib

import numpy as np
from scipy.optimize import minimize
from statsmodels.tsa.innovations.api import arma_innovations
from statsmodels.tsa.statespace.sarimax import SARIMAX

from detectors.arrays import Floats

_MAX_STEPS = 200
_TOLERANCE = 1e-7  # of the gradient
_NUDGE = 1e-5  # of a parameter, to estimate the gradient
_MIN_POINTS = 200  # on fewer, the Kalman filter is as fast
_MAX_VARIANCE = 1e4  # of the series, over that of its shocks


def maximise(model: SARIMAX) -> Floats:
    """The parameters of a model with no differences, a concentrated scale, and no regressor but a constant.

    The innovations algorithm gives the same likelihood as the model's Kalman filter, up to five times as fast. But it
    loses digits near a unit root, so a search that goes there is begun again with the filter.
    """
    if not model.k_params:
        return np.zeros(0)
    if model.nobs >= _MIN_POINTS:
        with contextlib.suppress(ValueError):
            start = model.untransform_params(model.start_params)
            options = {"maxiter": _MAX_STEPS, "gtol": _TOLERANCE, "eps": _NUDGE}
            found = minimize(_cost, start, args=(model,), method="L-BFGS-B", options=options)
            return np.asarray(model.transform_params(found.x))
    return np.asarray(model.fit(disp=False, maxiter=_MAX_STEPS, pgtol=_TOLERANCE, epsilon=_NUDGE, return_params=True))


def _cost(unconstrained: Floats, model: SARIMAX) -> float:
    """Minus the mean log-likelihood of a point."""
    parameters = model.update(unconstrained, transformed=False)
    mean = parameters[0] if model.k_exog else 0.0
    # The state space form holds the products of the seasonal and the plain polynomials.
    ar = model["transition"][:, 0]
    ma = model["selection"][1:, 0]
    errors, variances = arma_innovations(model.endog[:, 0] - mean, ar, ma)
    if variances[0] > _MAX_VARIANCE:
        raise ValueError("too near a unit root")
    scale = np.mean(errors**2 / variances)
    return float(np.log(2 * np.pi * scale) + 1 + np.mean(np.log(variances))) / 2
