"""Fits a model, and tests it on rows that it has not seen."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from detectors.arrays import Array, Floats, Ints
from monitor.batch.dataset import Dataset
from monitor.batch.features import Features
from monitor.batch.learning.methods import Learner
from monitor.batch.run import Run
from monitor.common.wording import counted
from monitor.errors import InputError
from monitor.sources.batch import folded

_MIN_ROWS = 5


@dataclass(frozen=True)
class Trained:
    learner: Learner
    data: Features
    train_rows: Ints
    test_rows: Ints
    test_predictions: Array
    test_leanings: Floats
    """With two classes, how strongly each test row's model leaned to the second."""
    tested_by: str

    def predict(self, data: Features) -> Array:
        return np.asarray(self.learner.model.predict(_matrix(self.learner, data)))

    def outputs(
        self, table: Dataset, other: Dataset | None, id: str | None, run: Run, decode: Callable[[Array], Array]
    ) -> tuple[dict[str, pd.DataFrame], Callable[[], pd.DataFrame]]:
        """The predictions for the other table, if there is one, and the rows for `--output`."""

        def own_rows() -> pd.DataFrame:
            predicted = self.predict(self.data)
            predicted[self.test_rows] = self.test_predictions
            return table.with_columns({"predicted": decode(predicted)})

        if other is None:
            return {}, own_rows
        added = {"predicted": decode(self.predict(self.data.of(other, run)))}
        ids = other.ids(id if id and folded(id) in map(folded, other.cells.column_names) else None)
        return {"predictions": pd.DataFrame({"id": ids, **added})}, lambda: other.with_columns(added)


def train(learner: Learner, data: Features, target: Array, folds: int, holdout: float | None, run: Run) -> Trained:
    """`target` holds class codes with -1 for none, or numbers with NaN for none."""
    classes = target.dtype.kind == "i"
    rows = np.flatnonzero(target >= 0 if classes else ~np.isnan(target))
    if len(rows) < _MIN_ROWS:
        raise InputError(f"the target is usable in {counted(len(rows), 'row')}, and a fit needs {_MIN_ROWS}")
    if not (np.fmax.reduce(data.coded) > np.fmin.reduce(data.coded)).any():
        raise InputError(f"there is nothing to learn from: every row has the same {', '.join(data.columns)}")
    if len(rows) < len(target):
        run.note(f"Left out {counted(len(target) - len(rows), 'row')} without a usable target.")
    rows = rows[run.sample(len(rows), learner.max_rows, "The model was fitted and tested")]
    values, known = _matrix(learner, data[rows]), target[rows]
    if holdout:
        splits = [train_test_split(np.arange(len(rows)), test_size=holdout, random_state=run.seed)]
        fitted, tested_by = splits[0][0], f"on {counted(len(splits[0][1]), 'held-out row')}"
    else:
        folds = min(folds, np.bincount(known).max() if classes else len(rows))
        splitter = (StratifiedKFold if classes else KFold)(folds, shuffle=True, random_state=run.seed)
        splits = list(splitter.split(values, known))
        fitted, tested_by = np.arange(len(rows)), f"by {folds}-fold cross-validation"
    predictions, leanings = [], []
    for learned, tested in splits:
        model = (learner.model if holdout else copy.deepcopy(learner.model)).fit(values[learned], known[learned])
        predictions.append(model.predict(values[tested]))
        leanings.append(_leaning(model, values[tested]) if classes and target.max() == 1 else np.empty(0))
    if not holdout:
        learner.model.fit(values, known)
    test_rows = rows[np.concatenate([tested for _, tested in splits])]
    return Trained(
        learner, data, rows[fitted], test_rows, np.concatenate(predictions), np.concatenate(leanings), tested_by
    )


def _matrix(learner: Learner, data: Features) -> Floats:
    # A category's first level is the baseline, or a linear model's coefficients would have no one value.
    return data.coded if learner.coded else data.one_hot(1)


def _leaning(model: Any, values: Floats) -> Floats:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(values) @ (model.classes_ == 1))
    return np.asarray(model.decision_function(values))
