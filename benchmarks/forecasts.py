"""Accuracy and CPU time on M4's hourly series, beside statsforecast's AutoARIMA and MSTL.

    MONITOR_DATA=data python -m benchmarks.forecasts --sample 3 --rival-python other-venv/bin/python

statsforecast holds pandas back, so it lives in an environment of its own, whose Python runs this module for its part.
AutoARIMA takes minutes even on three series; `--rivals MSTL` leaves it out.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import read_m4
from benchmarks.printing import show
from benchmarks.scoring import forecast_errors

HORIZON, DAY, WEEK = 48, 24, 168
Forecaster = Callable[[np.ndarray], Sequence[np.ndarray]]


def ours(history: np.ndarray) -> Sequence[np.ndarray]:
    from monitor import forecast

    frame = pd.DataFrame({"ts": pd.date_range("2024-01-01", periods=len(history), freq="h"), "y": history})
    return list(forecast(frame, HORIZON, time="ts", value="y")[["forecast", "lower", "upper"]].to_numpy().T)


def rival(name: str) -> Forecaster:
    from statsforecast.models import MSTL, AutoARIMA, SeasonalNaive

    models = {"AutoARIMA": AutoARIMA(season_length=DAY), "MSTL": MSTL([DAY, WEEK]), "SeasonalNaive": SeasonalNaive(DAY)}

    def predict(history: np.ndarray) -> Sequence[np.ndarray]:
        made = models[name].forecast(history, HORIZON, level=[95])
        return made["mean"], made["lo-95"], made["hi-95"]

    return predict


def measure(forecaster: Forecaster, sample: int) -> dict[str, Any]:
    """Means over the middle series of so many equal parts of the set."""
    train, test = read_m4("train"), read_m4("test")
    forecaster(np.random.default_rng(0).normal(100, 1, 2 * WEEK + 1))  # imports and compiling are not timed
    rows = []
    for name in train.index[(2 * np.arange(sample) + 1) * len(train) // (2 * sample)]:
        history = train.loc[name].dropna().to_numpy(float, copy=True)
        started = time.process_time()
        band = forecaster(history)
        seconds = time.process_time() - started
        errors = forecast_errors(history, test.loc[name].to_numpy(float), *band, season=DAY)
        rows.append(errors | {"cpu_s_a_series": seconds})
    return pd.DataFrame(rows).mean().to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sample", type=int, default=3, help="how many of the 414 series")
    parser.add_argument("--rivals", nargs="*", default=["SeasonalNaive", "MSTL", "AutoARIMA"])
    parser.add_argument("--rival-python", default=sys.executable, help="a Python that has statsforecast")
    parser.add_argument("--as-rival", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if "MONITOR_DATA" not in os.environ:
        parser.error("MONITOR_DATA must name the folder that holds m4/")
    if options.as_rival:
        print(json.dumps(measure(rival(options.as_rival), options.sample)))
        return
    show("anomaly-monitor", **measure(ours, options.sample))
    for name in options.rivals:
        command = [options.rival_python, "-m", __spec__.name, "--sample", str(options.sample), "--as-rival", name]
        show(name, **json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


if __name__ == "__main__":
    main()
