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
    test_scores: Floats
    """With two classes, each test row's score for the second, from which the ROC curve is drawn."""
    tested_by: str

    def predict(self, data: Features) -> Array:
        return np.asarray(self.learner.model.predict(_matrix(self.learner, data)))

    def train_predictions(self) -> Array:
        return self.predict(self.data[self.train_rows])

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
        has_id = id and folded(id) in map(folded, other.cells.column_names)
        ids = other.ids(id if has_id else None)
        return {"predictions": pd.DataFrame({"id": ids, **added})}, lambda: other.with_columns(added)


def train(learner: Learner, data: Features, target: Array, folds: int, holdout: float | None, run: Run) -> Trained:
    """`target` holds class codes with -1 for none, or numbers with NaN for none."""
    has_classes = target.dtype.kind == "i"
    rows = np.flatnonzero(target >= 0 if has_classes else ~np.isnan(target))
    if len(rows) < _MIN_ROWS:
        raise InputError(f"the target is usable in {counted(len(rows), 'row')}, and a fit needs {_MIN_ROWS}")
    varies = np.fmax.reduce(data.coded) > np.fmin.reduce(data.coded)
    if not varies.any():
        raise InputError(f"there is nothing to learn from: every row has the same {', '.join(data.columns)}")
    if len(rows) < len(target):
        run.note(f"Left out {counted(len(target) - len(rows), 'row')} without a usable target.")
    rows = rows[run.sample(len(rows), learner.max_rows, "The model was fitted and tested")]
    values = _matrix(learner, data[rows])
    known = target[rows]
    if holdout:
        learned, tested = train_test_split(np.arange(len(rows)), test_size=holdout, random_state=run.seed)
        splits = [(learned, tested)]
        train_rows = rows[learned]
        tested_by = f"on {counted(len(tested), 'held-out row')}"
    else:
        folds = min(folds, np.bincount(known).max() if has_classes else len(rows))
        splitter = StratifiedKFold if has_classes else KFold
        splits = list(splitter(folds, shuffle=True, random_state=run.seed).split(values, known))
        train_rows = rows
        tested_by = f"by {folds}-fold cross-validation"

    is_binary = has_classes and target.max() == 1
    predictions = []
    scores = []
    for learned, tested in splits:
        model = learner.model if holdout else copy.deepcopy(learner.model)
        model.fit(values[learned], known[learned])
        predictions.append(model.predict(values[tested]))
        scores.append(_positive_score(model, values[tested]) if is_binary else np.empty(0))
    if not holdout:
        learner.model.fit(values, known)
    test_rows = rows[np.concatenate([tested for _, tested in splits])]
    return Trained(learner, data, train_rows, test_rows, np.concatenate(predictions), np.concatenate(scores), tested_by)


def _matrix(learner: Learner, data: Features) -> Floats:
    # A category's first level is the baseline, or a linear model's coefficients would have no one value.
    return data.coded if learner.coded else data.one_hot(first_level=1)


def _positive_score(model: Any, values: Floats) -> Floats:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(values) @ (model.classes_ == 1))
    return np.asarray(model.decision_function(values))
