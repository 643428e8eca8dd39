"""scikit-learn's and river's detectors on the outlier tables, streamed as `benchmarks.quality` streams them.

MONITOR_DATA=FOLDER python -m benchmarks.table_baselines [tabular] [tabular_more]
"""

import sys

import numpy as np
import pandas as pd
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest

from benchmarks.datasets import read_tables
from benchmarks.printing import show
from benchmarks.quality import ranking_of_tables
from detectors.arrays import Floats

_REFIT_EVERY, _WINDOW = 1000, 10_000  # rows


def refit_forest(values: pd.DataFrame) -> Floats:
    """Each block is scored by a forest of the rows before it."""
    rows = values.to_numpy(float)
    scores = np.zeros(len(rows))
    for first in range(_REFIT_EVERY, len(rows), _REFIT_EVERY):
        forest = IsolationForest(random_state=0).fit(rows[max(first - _WINDOW, 0) : first])
        block = slice(first, first + _REFIT_EVERY)
        scores[block] = -forest.score_samples(rows[block])
    return scores


def half_space_trees(values: pd.DataFrame) -> Floats:
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    scores = []
    for row in values.to_dict("records"):
        scores.append(model.score_one(row))
        model.learn_one(row)
    return np.array(scores)


if __name__ == "__main__":
    for family in sys.argv[1:] or ("tabular", "tabular_more"):
        for scorer in (refit_forest, half_space_trees):
            show(f"{family}, {scorer.__name__}", **ranking_of_tables(read_tables(family), scorer))
