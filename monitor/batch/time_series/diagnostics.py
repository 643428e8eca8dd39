# mypy: disable-error-code="import-untyped"
"""Tests of a series and of a model's residuals."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats import diagnostic, stattools
from statsmodels.tsa import stattools as series_tools

from detectors.arrays import Floats

LEVEL = 0.05
_MAX_DIFFERENCES, _LJUNG_BOX_LAGS, _MAX_LAGS = 2, 10, 40


def is_flat(values: Floats, beside: Floats) -> bool:
    """Whether `values` vary by no more than rounding does in numbers the size of those `beside`."""
    return bool(np.ptp(values) <= 1e-14 * np.abs(beside).max())


def require_noise(steps: Floats, values: Floats) -> None:
    if is_flat(steps, values):
        raise ValueError("its differences never vary, so there is no noise to model; try --method trend or decompose")


def unit_roots(values: Floats) -> list[dict[str, Any]]:
    """The augmented Dickey-Fuller test of the series, and of its differences until one is stationary."""
    tests: list[dict[str, Any]] = []
    while not tests or not (tests[-1]["stationary"] or len(tests) > _MAX_DIFFERENCES):
        steps, (statistic, p_value, lags) = np.diff(values, len(tests)), (np.nan, 0.0, 0)
        if not is_flat(steps, values):
            statistic, p_value, lags = series_tools.adfuller(_standard(steps))[:3]
        test = {"differences": len(tests), "statistic": statistic, "p_value": p_value, "lags": lags}
        tests.append(test | {"stationary": bool(p_value < LEVEL)})
    return tests


def ljung_box(values: Floats, fitted: int = 0) -> pd.DataFrame:
    """`fitted` is the number of ARMA terms that made these residuals; a lag up to it has no p-value."""
    lags = max(min(max(_LJUNG_BOX_LAGS, fitted + 3), len(values) // 2), 1)
    test = diagnostic.acorr_ljungbox(_standard(values), lags, model_df=fitted)
    return pd.DataFrame({"lag": test.index, "statistic": test["lb_stat"].array, "p_value": test["lb_pvalue"].array})


def correlations(values: Floats) -> pd.DataFrame:
    lags, values = min(_MAX_LAGS, len(values) // 2 - 1), _standard(values)
    acf, pacf = series_tools.acf(values, nlags=lags), series_tools.pacf(values, lags, "ldb")
    return pd.DataFrame({"lag": np.arange(1, lags + 1), "acf": acf[1:], "pacf": pacf[1:]})


def residual_tests(residuals: Floats, fitted: int) -> pd.DataFrame:
    residuals = _standard(residuals)
    box = ljung_box(residuals, fitted).iloc[-1]
    tests: list[tuple[Any, ...]] = [
        ("Ljung-Box", box["statistic"], box["p_value"], "uncorrelated", "still autocorrelated"),
        ("Jarque-Bera", *stattools.jarque_bera(residuals)[:2], "near normal", "not normal"),
        ("ARCH LM", *diagnostic.het_arch(residuals)[:2], "of steady variance", "of changing variance"),
    ]
    rows = [(name, value, p, good if p >= LEVEL else bad) for name, value, p, good, bad in tests if np.isfinite(p)]
    return pd.DataFrame(rows, columns=["test", "statistic", "p_value", "verdict"])


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())
