# mypy: disable-error-code="import-untyped"
"""Tests of a series and of a model's residuals."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.stats import diagnostic, stattools
from statsmodels.tsa import stattools as series_tools

from detectors.arrays import Floats

LEVEL = 0.05  # of significance, in every test
_MAX_DIFFERENCES = 2  # more are hardly ever needed
_LJUNG_BOX_LAGS = 10
_MAX_LAGS = 40  # of the autocorrelations


def is_flat(values: Floats, beside: Floats) -> bool:
    """Whether `values` vary by no more than rounding does in numbers the size of those `beside`."""
    return bool(np.ptp(values) <= 1e-14 * np.abs(beside).max())


def require_noise(steps: Floats, values: Floats) -> None:
    if is_flat(steps, values):
        raise ValueError("its differences never vary, so there is no noise to model; try --method trend or decompose")


def unit_roots(values: Floats) -> list[dict[str, Any]]:
    """The augmented Dickey-Fuller test of the series, and of its differences until one is stationary."""
    tests: list[dict[str, Any]] = []
    for differences in range(_MAX_DIFFERENCES + 1):
        steps = np.diff(values, differences)
        if is_flat(steps, values):
            statistic = np.nan
            p_value = 0.0
            lags = 0
        else:
            statistic, p_value, lags = _dickey_fuller(_standardised(steps))
        stationary = bool(p_value < LEVEL)
        tests.append(
            {
                "differences": differences,
                "statistic": statistic,
                "p_value": p_value,
                "lags": lags,
                "stationary": stationary,
            }
        )
        if stationary:
            break
    return tests


def _dickey_fuller(values: Floats) -> Any:
    """The statistic, its p-value, and the lags that AIC chooses.

    `adfuller` would fit a regression for each number of lags. They are nested, so one QR factorisation fits them all.
    """
    max_lags = min(math.ceil(12 * (len(values) / 100) ** 0.25), len(values) // 2 - 2)  # its default, Schwert's rule
    steps = sliding_window_view(np.diff(values), max_lags + 1)[:, ::-1]  # each step, and then those before it
    columns = np.column_stack((np.ones(len(steps)), values[max_lags:-1], steps[:, 1:], steps[:, 0]))
    triangle = np.asarray(np.linalg.qr(columns, mode="r"))
    if np.linalg.matrix_rank(triangle) < columns.shape[1]:  # some fit is exact, or its lags are collinear
        return series_tools.adfuller(values)[:3]
    squares = np.cumsum(triangle[::-1, -1] ** 2)[::-1][2:]  # of the residuals, by the number of lags
    lags = int(np.argmin(len(steps) * np.log(squares) + 2 * np.arange(max_lags + 1)))
    return series_tools.adfuller(values, lags, autolag=None)[:3]


def ljung_box(values: Floats, fitted: int = 0) -> pd.DataFrame:
    """`fitted` is the number of ARMA terms that made these residuals; a lag up to it has no p-value."""
    lags = max(min(max(_LJUNG_BOX_LAGS, fitted + 3), len(values) // 2), 1)
    test = diagnostic.acorr_ljungbox(_standardised(values), lags, model_df=fitted)
    return pd.DataFrame({"lag": test.index, "statistic": test["lb_stat"].array, "p_value": test["lb_pvalue"].array})


def correlations(values: Floats) -> pd.DataFrame:
    lags = min(_MAX_LAGS, len(values) // 2 - 1)
    values = _standardised(values)
    acf = series_tools.acf(values, nlags=lags)
    pacf = series_tools.pacf(values, lags, "ldb")
    return pd.DataFrame({"lag": np.arange(1, lags + 1), "acf": acf[1:], "pacf": pacf[1:]})


def residual_tests(residuals: Floats, fitted: int) -> pd.DataFrame:
    residuals = _standardised(residuals)
    box = ljung_box(residuals, fitted).iloc[-1]
    tests: list[tuple[Any, ...]] = [
        ("Ljung-Box", box["statistic"], box["p_value"], "uncorrelated", "still autocorrelated"),
        ("Jarque-Bera", *stattools.jarque_bera(residuals)[:2], "near normal", "not normal"),
        ("ARCH LM", *diagnostic.het_arch(residuals)[:2], "of steady variance", "of changing variance"),
    ]
    rows = []
    for name, statistic, p_value, if_passed, if_failed in tests:
        if np.isfinite(p_value):
            rows.append((name, statistic, p_value, if_passed if p_value >= LEVEL else if_failed))
    return pd.DataFrame(rows, columns=["test", "statistic", "p_value", "verdict"])


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())
