# mypy: disable-error-code="import-untyped"
"""Tests of a series and of a model's residuals."""

from typing import Any

import numpy as np
import pandas as pd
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
            statistic, p_value, lags = series_tools.adfuller(_standardised(steps))[:3]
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
