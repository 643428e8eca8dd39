"""How well a model did on the rows that it learned from, and on those that it had not seen."""

import numpy as np
import pandas as pd
from sklearn import metrics

from detectors.arrays import Floats, Ints
from monitor.batch.learning.insight import Insight
from monitor.batch.learning.training import Trained
from monitor.batch.plots import HeatMap, Lines, Scatter

_MEASURES = {"r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}


def of_classes(trained: Trained, codes: Ints, classes: list[str]) -> Insight:
    actual, predicted = codes[trained.test_rows], trained.test_predictions
    on_training_rows = np.mean(trained.train_predictions() == codes[trained.train_rows])
    on_test_rows = np.mean(predicted == actual)
    by_guessing = np.bincount(actual).max() / len(actual)
    shown = Insight()
    shown.figures = {
        "train_accuracy": on_training_rows,
        "test_accuracy": on_test_rows,
        "majority_accuracy": by_guessing,
    }
    shown.findings = [
        f"Accuracy {on_test_rows:.4f} {trained.tested_by}, and {on_training_rows:.4f} on the training rows.",
        f"Always guessing the commonest class gives {by_guessing:.4f}.",
    ]
    _add_confusion(shown, actual, predicted, classes)
    if len(classes) == 2 and np.ptp(actual):
        _add_roc_curve(shown, actual, trained.test_scores, classes[1])
    return shown


def of_numbers(trained: Trained, values: Floats) -> Insight:
    pairs = {
        "train": (values[trained.train_rows], trained.train_predictions()),
        "test": (values[trained.test_rows], trained.test_predictions),
    }
    scores = {rows: {name: measure(*pair) for name, measure in _MEASURES.items()} for rows, pair in pairs.items()}
    test_r2, train_r2 = scores["test"]["r2"], scores["train"]["r2"]
    shown = Insight()
    shown.findings.append(f"R² {test_r2:.4f} {trained.tested_by}, and {train_r2:.4f} on the training rows.")
    if test_r2 <= 0:
        shown.findings.append("On new rows it does no better than their mean.")
    shown.tables["Scores"] = pd.DataFrame({"rows": rows, **each} for rows, each in scores.items())
    shown.figures = {f"{rows}_{name}": value for rows, each in scores.items() for name, value in each.items()}
    shown.plots.append(Scatter("Predicted against actual", "actual", "predicted", *pairs["test"], diagonal=True))
    return shown


def _add_confusion(shown: Insight, actual: Ints, predicted: Ints, classes: list[str]) -> None:
    codes = range(len(classes))
    confusion = metrics.confusion_matrix(actual, predicted, labels=codes)
    precision, recall, f1, rows = metrics.precision_recall_fscore_support(
        actual, predicted, labels=codes, zero_division=0
    )
    by_class = pd.DataFrame({"class": classes, "precision": precision, "recall": recall, "f1": f1, "rows": rows})
    counts = {f"as {name}": confusion[:, code] for code, name in enumerate(classes)}
    shown.tables |= {"Confusion matrix of the test": pd.DataFrame({"actual": classes} | counts), "By class": by_class}
    shown.figures |= {"classes": classes, "confusion": confusion, "by_class": by_class}
    shown.plots.append(HeatMap("Confusion matrix", "actual", "predicted", classes, classes, confusion))


def _add_roc_curve(shown: Insight, actual: Ints, scores: Floats, positive: str) -> None:
    false_rate, true_rate, _ = metrics.roc_curve(actual, scores)
    area = shown.figures["test_auc"] = metrics.auc(false_rate, true_rate)
    shown.findings.append(f"The area under the ROC curve is {area:.4f}.")
    shown.plots.append(
        Lines("ROC curve", "false positive rate", "true positive rate", false_rate, {positive: true_rate})
    )
