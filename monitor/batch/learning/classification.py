"""Learns a column of classes from the others."""

from typing import Any

import numpy as np
import pandas as pd

from monitor.batch.dataset import Dataset, Names
from monitor.batch.features import encode
from monitor.batch.plots import HeatMap, Lines, Plot
from monitor.batch.result import Result
from monitor.batch.run import Run, check, choose
from monitor.common.wording import counted
from monitor.errors import InputError
from monitor.sources.opening import Source
from monitor.sources.options import ReadOptions

_MAX_CLASSES = 100


def classify(
    source: Source,
    target: str,
    method: str = "logistic",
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
    """`train_accuracy` is on the rows that the model learned from, and `test_accuracy` on rows that it had not seen.

    >>> days = pd.DataFrame({"sky": ["sun", "rain"] * 5, "sales": ["high", "low"] * 5})
    >>> classify(days, "sales", "id3")["rules"]
    ['if sky = rain then low (5 of 5)', 'if sky = sun then high (5 of 5)']
    """
    read_options = ReadOptions.pop_from(options)
    from sklearn import metrics

    from monitor.batch.learning import insight, methods, training

    build = choose(methods.CLASSIFIERS, method, **options)
    check(folds=folds, holdout=holdout)
    run = Run(seed)
    table = Dataset(source, read_options, run)
    other = None if predict is None else Dataset(predict, read_options, run)
    codes, found = pd.factorize(table.text(target), sort=True)
    classes = list(found)
    if not 2 <= len(classes) <= min(_MAX_CLASSES, int(np.sum(codes >= 0)) - 1):
        values = counted(len(classes), "distinct value")
        raise InputError(f"{target!r} has {values}, which cannot be classes; `regress` predicts a quantity")
    data = encode(table, run, columns, categories, id, target)
    with run.fitting(method):
        trained = training.train(build(data, seed), data, codes, folds, holdout, run)
        details = insight.inspect(trained, codes, classes)
        actual = codes[trained.test_rows]
        predicted = trained.test_predictions
        all_codes = range(len(classes))
        scores = {
            "train_accuracy": np.mean(trained.predict(data[trained.train_rows]) == codes[trained.train_rows]),
            "test_accuracy": np.mean(predicted == actual),
            "majority_accuracy": np.bincount(actual).max() / len(actual),
        }
        confusion = metrics.confusion_matrix(actual, predicted, labels=all_codes)
        per_class = metrics.precision_recall_fscore_support(actual, predicted, labels=all_codes, zero_division=0)
    findings = [
        f"Accuracy {scores['test_accuracy']:.4f} {trained.tested_by}, "
        f"and {scores['train_accuracy']:.4f} on the training rows.",
        f"Always guessing the commonest class gives {scores['majority_accuracy']:.4f}.",
    ]
    plots: list[Plot] = [HeatMap("Confusion matrix", "actual", "predicted", classes, classes, confusion)]
    if len(classes) == 2 and np.ptp(actual):
        false_rate, true_rate, _ = metrics.roc_curve(actual, trained.test_scores)
        scores["test_auc"] = metrics.auc(false_rate, true_rate)
        findings.append(f"The area under the ROC curve is {scores['test_auc']:.4f}.")
        plots.append(
            Lines("ROC curve", "false positive rate", "true positive rate", false_rate, {classes[1]: true_rate})
        )

    as_written = table.ids(target).groupby(codes).first().loc[0:].to_numpy()
    predictions, make_rows = trained.outputs(table, other, id, run, lambda found: as_written[found])
    precision, recall, f1, support = per_class
    by_class = pd.DataFrame({"class": classes, "precision": precision, "recall": recall, "f1": f1, "rows": support})
    matrix = pd.DataFrame({"actual": classes} | {f"as {name}": confusion[:, at] for at, name in enumerate(classes)})
    tables = {"Confusion matrix of the test": matrix, "By class": by_class} | details.tables
    figures = {"method": method, "columns": data.columns, **scores, "classes": classes, "confusion": confusion}
    return Result(
        f"{target} in {table.name}, by {method}",
        findings + details.findings,
        run.notes,
        tables | {name.capitalize(): each for name, each in predictions.items()},
        figures | {"by_class": by_class} | details.figures | predictions,
        make_rows,
        lambda: plots + details.plots,
        details.texts,
    )
