"""Tests and ARIMA models. `on_levels` fits as the notes' library call does."""

from examples.book import generated
from examples.book.figures import Figure
from monitor.batch import series


def arima(folder):
    def fitted(**options):
        return series(folder / "arima_data.xls", horizon=5, **options)

    best = fitted()
    yield Figure("ADF, p and lags", [1.813771, 0.998376, 10], _adf(best, 0), 1e-6)
    yield Figure("of the difference", [-3.156056, 0.022673, 0], _adf(best, 1), 1e-6)
    yield Figure("its Ljung-Box at lag 1, and p", [11.304022, 0.000773], _ljung_box(best, 1, 1), 1e-6)
    yield Figure("order", [0, 1, 1], best["order"])
    yield Figure("BIC", 422.510082, best["bic"], 1e-5)
    yield Figure("log-likelihood", -205.8798, best["log_likelihood"], 1e-4)
    yield Figure("drift, MA and variance", [49.9561, 0.671032, 5341.53], list(best["parameters"].values()), 0.01)
    yield Figure("forecast", [4873.9667, 4923.9232, 4973.8796, 5023.8360, 5073.7925], best["forecast"], 0.01)
    errors = [(upper - middle) / 1.959964 for upper, middle in zip(best["upper"], best["forecast"], strict=True)]
    yield Figure("its standard errors", [73.0857, 142.3268, 187.5428, 223.8028, 254.957], errors, 0.01)
    yield Figure("runner-up", "ARIMA(1,1,0)", best["criteria"][1]["model"])
    yield Figure("its BIC", 423.629, best["criteria"][1]["bic"], 1e-3)
    levels = fitted(order=(0, 1, 1), on_levels=True)
    driftless = fitted(drift=False, on_levels=True)
    yield Figure("on levels: BIC", 422.5436, levels["bic"], 1e-3)
    yield Figure("forecast", [4873.92, 4923.65, 4973.39, 5023.13, 5072.87], levels["forecast"], 0.05)
    yield Figure("and without drift: order", [1, 1, 0], driftless["order"])
    yield Figure("BIC", 422.8174, driftless["bic"], 1e-3)
    yield Figure("forecast", [4856.35, 4881.33, 4897.18, 4907.24, 4913.63], driftless["forecast"], 0.05)


def sales_38():
    fit = series(generated.sales_38(), order=(1, 1, 1), drift=False, on_levels=True, horizon=7)
    yield Figure("ADF, p and lags", [2.408377, 0.999014, 6], _adf(fit, 0), 1e-6)
    yield Figure("of the difference", [-3.430178, 0.009972], _adf(fit, 1)[:2], 1e-6)
    yield Figure("Ljung-Box at lag 1 (the notes test the dates: 34.85064)", 32.897574, _ljung_box(fit, 0, 1)[0], 1e-6)
    yield Figure("of the difference, and p", [9.506743, 0.002047], _ljung_box(fit, 1, 1), 1e-6)
    yield Figure("AR, MA and variance", [0.5604, 0.0484, 6477.4981], list(fit["parameters"].values()), 1e-3)
    yield Figure("log-likelihood, AIC, BIC, HQIC", [-215.075, 436.149, 440.982, 437.853], _criteria(fit), 1e-3)
    yield Figure("forecast", [4851.37, 4870.63, 4881.43, 4887.47, 4890.86, 4892.76, 4893.83], fit["forecast"], 0.01)


def rising_366():
    models = {
        (1, 0, 0): ([-718.843, 1443.686, 1455.394, 1448.338], [183.5159, 0.999956, 2.9000]),
        (0, 0, 1): ([-1977.279, 3960.559, 3972.266, 3965.211], [183.4987, 0.999092, 2840.627]),
        (2, 0, 1): ([-718.802, 1447.604, 1467.118, 1455.358], [183.5096, 0.019637, 0.980276, 0.977417, 2.8993]),
    }
    for order, (criteria, parameters) in models.items():
        fit = series(generated.rising_366(), order=order, on_levels=True)
        yield Figure(f"{fit['model']}: log-likelihood, AIC, BIC, HQIC", criteria, _criteria(fit), 2e-3)
        yield Figure("its parameters", parameters, list(fit["parameters"].values()), 2e-3)
    yield Figure("ADF, p and lags", [0.374141, 0.980502, 10], _adf(fit, 0), 1e-6)


def white_noise():
    fit = series(generated.white_noise(), order=(0, 0, 0))
    yield Figure("Ljung-Box at lag 1, and p", [1.408778, 0.235259], _ljung_box(fit, 0, 1), 1e-6)
    yield Figure("at lag 10", [10.089407, 0.432685], _ljung_box(fit, 0, 10), 1e-6)


def _adf(result, differences):
    return [result["adf"][differences][key] for key in ("statistic", "p_value", "lags")]


def _ljung_box(result, differences, lag):
    test = next(each for each in result["ljung_box"] if (each["differences"], each["lag"]) == (differences, lag))
    return [test["statistic"], test["p_value"]]


def _criteria(result):
    return [result[key] for key in ("log_likelihood", "aic", "bic", "hqic")]


EXAMPLES = [arima, sales_38, rising_366, white_noise]
