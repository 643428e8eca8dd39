"""Learns a column of numbers from the others."""

from typing import Any

import numpy as np

from monitor.batch.dataset import Names
from monitor.batch.result import Result
from monitor.decode import cells
from monitor.errors import InputError
from monitor.sources.opening import Source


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

    >>> line = [{"x": x, "y": 2 * x + 3} for x in (1, 2, 4, 5, 7, 9)]
    >>> round(regress(line, "y")["coefficients"]["x"], 6)
    2.0
    """
    from monitor.batch.learning import insight, methods, scores
    from monitor.batch.learning.task import Task

    task = Task(methods.REGRESSORS, source, target, method, id, predict, seed, options)
    values = cells.numbers(task.table.column(target))[0]
    if np.isnan(values).all():
        raise InputError(f"{target!r} holds no numbers; `classify` predicts a class")
    with task.run.fitting(method):
        trained = task.train(values, columns, categories, folds, holdout)
        tested = scores.of_numbers(trained, values)
        model = insight.inspect(trained, values, [])
    return task.result(trained, tested, model, np.asarray)
