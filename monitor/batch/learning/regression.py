"""Learns a column of numbers from the others."""

from typing import Any

import numpy as np
import pandas as pd

from monitor.batch.dataset import Dataset, Names
from monitor.batch.features import encode
from monitor.batch.plots import Plot, Scatter
from monitor.batch.result import Result
from monitor.batch.run import Run, check, choose
from monitor.decode import cells
from monitor.errors import InputError
from monitor.sources.opening import Source
from monitor.sources.options import ReadOptions


def regress(
    source: Source,
    target: str,
    method: str = "linear",
    *,
    id: str | None = None,
    columns: Names = None,
    categories: Names = None,
    folds: int = 5,
    holdout: float | None = None,
    predict: Source | None = None,
    seed: int = 0,
    **options: Any,
) -> Result:
    """`train_r2` is on the rows that the model learned from, and `test_r2` on rows that it had not seen.

    >>> line = pd.DataFrame({"x": [1, 2, 4, 5, 7, 9], "y": [5, 7, 11, 13, 17, 21]})
    >>> round(regress(line, "y")["coefficients"]["x"], 6)
    2.0
    """
    read_options = ReadOptions.pop_from(options)
    from sklearn import metrics

    from monitor.batch.learning import insight, methods, training

    build = choose(methods.REGRESSORS, method, **options)
    check(folds=folds, holdout=holdout)
    run = Run(seed)
    table = Dataset(source, read_options, run)
    other = None if predict is None else Dataset(predict, read_options, run)
    values = cells.numbers(table.column(target))[0]
    if np.isnan(values).all():
        raise InputError(f"{target!r} holds no numbers; `classify` predicts a class")
    data = encode(table, run, columns, categories, id, target)
    with run.fitting(method):
        trained = training.train(build(data, seed), data, values, folds, holdout, run)
        details = insight.inspect(trained, values, [])
        pairs = {
            "train": (values[trained.train_rows], trained.predict(data[trained.train_rows])),
            "test": (values[trained.test_rows], trained.test_predictions),
        }
        measures = {"r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
        scores = {}
        for rows, (actual, predicted) in pairs.items():
            scores[rows] = {name: measure(actual, predicted) for name, measure in measures.items()}
    test_r2 = scores["test"]["r2"]
    train_r2 = scores["train"]["r2"]
    findings = [f"R² {test_r2:.4f} {trained.tested_by}, and {train_r2:.4f} on the training rows."]
    if test_r2 <= 0:
        findings.append("On new rows it does no better than their mean.")

    predictions, make_rows = trained.outputs(table, other, id, run, np.asarray)
    tables = {"Scores": pd.DataFrame({"rows": rows, **each} for rows, each in scores.items())} | details.tables
    figures = {f"{rows}_{name}": value for rows, each in scores.items() for name, value in each.items()}

    def make_plots() -> list[Plot]:
        return [
            Scatter("Predicted against actual", "actual", "predicted", *pairs["test"], diagonal=True),
            *details.plots,
        ]

    return Result(
        f"{target} in {table.name}, by {method}",
        findings,
        run.notes,
        tables | {name.capitalize(): each for name, each in predictions.items()},
        {"method": method, "columns": data.columns} | figures | details.figures | predictions,
        make_rows,
        make_plots,
        details.texts,
    )
