"""Incremental K-Means with forgetting."""

import numpy as np

from detectors.arrays import Array, Floats, inline, kernel
from detectors.contract import WARM_UP, Verdict, at_least
from detectors.models.windowed import Windowed
from detectors.numerics.robust import deviation as deviation_from
from detectors.numerics.robust import spend_outlier_budget

_SCALE_WINDOW = 2048  # the recent rows that give each column's spread
_OUTLIER = 2.0  # typical distances
_MIN_RADIUS = 0.5  # deviations; with few columns, clusters would otherwise shrink until most rows are outliers
_OUTLIER_BUDGET = 300.0  # with its refills, a burst of some 400 rows is not learned
_BUDGET_REFILL = 0.3  # the largest steady share of outliers that is not learned
_MIN_SHARE = 0.25  # of an even share of the rows; a cluster with less is not a norm to measure against

_CLUSTER = np.dtype([("weight", np.float64), ("radius", np.float64)])


class KMeans(Windowed):
    """A row's distance to the nearest sizeable cluster, over that cluster's typical distance.

    Each row pulls its nearest centre towards it, and old rows fade. Outliers pull nothing, so they never own a
    centre, unless they last for some 400 rows or are over 30% of the stream: then the lightest centre moves
    to them. Columns are scaled by their recent spread. After MacQueen (1967).

    >>> rows = np.random.default_rng(0).normal([100, 0.01], [5, 0.001], (500, 2))
    >>> rows[-1] = [100, 0.03]
    >>> int(np.nanargmax(KMeans().process(rows).score))
    499

    Args:
        clusters: The number of centres.
        memory: Rows after which a row's weight has faded to 1/e.
        every: The most rows between two measurements of the columns' spread. It is raised to 2,048 if less.
    """

    learned = ("columns", "schedule", "recent", "scaler", "centres", "clusters", "overall", "outlier_budget")

    def __init__(self, *, clusters: int = 8, memory: int = 4096, every: int = _SCALE_WINDOW) -> None:
        at_least(1, clusters=clusters)
        at_least(WARM_UP, memory=memory)
        super().__init__(_SCALE_WINDOW, every)
        self.fade = 1 - 1 / memory
        self.centres = np.empty((0, 0))  # in the values' units, so that a change of scale leaves them in place
        self.clusters = np.zeros(clusters, _CLUSTER)
        self.overall = np.zeros(1, _CLUSTER)  # all rows as one cluster
        self.outlier_budget = _OUTLIER_BUDGET

    def score(self, values: Floats, verdict: Verdict) -> None:
        self.outlier_budget = _cluster(
            values,
            self.scaler.scale,
            self.centres,
            self.clusters,
            self.overall,
            self.outlier_budget,
            self.fade,
            *verdict,
        )

    def fit(self, values: Floats) -> None:
        """Only the scale is fitted anew. The centres carry on."""
        self.scaler.fit(values)
        if not self.centres.size:
            self._seed(values)
        self._settle_flat_columns()

    def _settle_flat_columns(self) -> None:
        """A column without spread, or without a value so far, has every centre at its median."""
        np.copyto(self.centres, self.scaler.centre, where=np.isnan(self.centres) | (self.scaler.scale == 0))

    def _seed(self, values: Floats) -> None:
        """Start from rows in the inner half of the data, where no outlier is."""
        distance = np.linalg.norm(self.scaler.scaled(values), axis=1)
        inner = values[distance <= np.median(distance)]
        self.centres = np.resize(inner, (len(self.clusters), self.columns))
        self.clusters[:] = (1.0, np.median(distance))
        self.overall[:] = (len(self.clusters), np.median(distance))
        self._settle_flat_columns()
        self.score(values, Verdict.blank(*values.shape))


@kernel
def _cluster(
    values: Floats,
    scale: Floats,
    centres: Floats,
    clusters: Array,
    overalls: Array,
    outlier_budget: float,
    fade: float,
    score: Floats,
    expected: Floats,
    deviation: Floats,
) -> float:
    """Score and learn each row. Returns what is left of the outlier budget."""
    overall = overalls[0]
    per_unit = np.zeros(len(scale))
    for column in range(len(scale)):
        per_unit[column] = 1 / scale[column] if scale[column] > 0 else 0.0
    for row in range(len(values)):
        # 1. Find the nearest cluster, the nearest that is heavy enough to be a norm, and the lightest.
        min_weight = _MIN_SHARE * overall["weight"] / len(clusters)
        nearest = norm = lightest = 0
        nearest_squares = norm_squares = np.inf
        for index in range(len(clusters)):
            squares = _squared_distance(values[row], centres[index], per_unit)
            weight = clusters[index]["weight"]
            if squares < nearest_squares:
                nearest = index
                nearest_squares = squares
            if squares < norm_squares and weight >= min_weight:
                norm = index
                norm_squares = squares
            if weight < clusters[lightest]["weight"]:
                lightest = index

        # 2. Score the row against the norm.
        norm_squares = 0.0
        for column in range(values.shape[1]):
            value = values[row, column]
            centre = centres[norm, column]
            expected[row, column] = centre
            deviation[row, column] = 0.0 if np.isnan(value - centre) else deviation_from(value, centre, scale[column])
            norm_squares += deviation[row, column] ** 2
        # Half of the typical distance is that of all clusters, or a cluster of duplicates would have none.
        typical = max((clusters[norm]["radius"] + overall["radius"]) / 2, _MIN_RADIUS)
        score[row] = np.sqrt(norm_squares) / typical

        # 3. Pass over an outlier while the budget lasts. After that, it takes over the lightest cluster.
        is_outlier = score[row] > _OUTLIER
        outlier_budget, excluded = spend_outlier_budget(outlier_budget, is_outlier, _BUDGET_REFILL, _OUTLIER_BUDGET)
        if excluded:
            continue
        if is_outlier:
            nearest = lightest
            nearest_squares = overall["radius"] ** 2
            overall["weight"] += 2 * min_weight - clusters[nearest]["weight"]
            clusters[nearest]["weight"] = 2 * min_weight
            clusters[nearest]["radius"] = overall["radius"]

        # 4. Fade the past, and learn the row.
        for index in range(len(clusters)):
            clusters[index]["weight"] *= fade
        overall["weight"] *= fade
        _absorb(clusters[nearest], np.sqrt(nearest_squares))
        _absorb(overall, np.sqrt(nearest_squares))
        share = 1.0 if is_outlier else 1 / clusters[nearest]["weight"]
        _pull(centres[nearest], values[row], per_unit, share)
    return outlier_budget


@inline
def _squared_distance(row: Floats, centre: Floats, per_unit: Floats) -> float:
    total = 0.0
    for column in range(len(row)):
        square = ((row[column] - centre[column]) * per_unit[column]) ** 2
        total += square if square >= 0 else 0.0  # a missing cell is NaN, and adds nothing
    return total


@inline
def _absorb(cluster: Array, distance: float) -> None:
    cluster["weight"] += 1
    cluster["radius"] += (distance - cluster["radius"]) / cluster["weight"]


@inline
def _pull(centre: Floats, row: Floats, per_unit: Floats, share: float) -> None:
    for column in range(len(row)):
        if per_unit[column] and not np.isnan(row[column]):
            centre[column] += share * (row[column] - centre[column])
