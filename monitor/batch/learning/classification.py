"""Learns a column of classes from the others."""

from typing import Any

import numpy as np
import pandas as pd

from monitor.batch.dataset import Names
from monitor.batch.result import Result
from monitor.common.wording import counted
from monitor.errors import InputError
from monitor.sources.opening import Source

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
    from monitor.batch.learning import insight, methods, scores
    from monitor.batch.learning.task import Task

    task = Task(methods.CLASSIFIERS, source, target, method, id, predict, seed, options)
    codes, found = pd.factorize(task.table.text(target), sort=True)
    classes = list(found)
    if not 2 <= len(classes) <= min(_MAX_CLASSES, int(np.sum(codes >= 0)) - 1):
        values = counted(len(classes), "distinct value")
        raise InputError(f"{target!r} has {values}, which cannot be classes; `regress` predicts a quantity")
    with task.run.fitting(method):
        trained = task.train(codes, columns, categories, folds, holdout)
        tested = scores.of_classes(trained, codes, classes)
        model = insight.inspect(trained, codes, classes)
    as_written = task.table.ids(target).groupby(codes).first().loc[0:].to_numpy()
    return task.result(trained, tested, model, lambda predicted: as_written[predicted])
