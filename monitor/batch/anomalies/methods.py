"""The outlier methods. Each fits a class of `detectors` to the table, and scores every row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from detectors import Arima, HalfSpaceTrees, Verdict, ZScore
from detectors.arrays import Bools, Floats
from detectors.models.autoencoder import AutoencoderModel
from detectors.models.centres import Centres, TrimmedCentres
from detectors.models.dbscan import DbscanModel
from detectors.models.gaussian_mixture import Mixture
from detectors.models.isolation_forest import Forest
from detectors.models.local_outlier_factor import LocalDensity
from detectors.models.one_class_svm import OneClassSvmModel
from detectors.models.scaled_model import ScaledModel
from detectors.numerics.scaler import Scaler
from monitor.batch.anomalies.stretches import score_after_warm_up
from monitor.batch.features import Features
from monitor.batch.run import Run, choose, options_of
from monitor.errors import InputError

SIGMAS = 3.0  # the usual threshold, in standard deviations
_FITTED_ROWS = 10_000  # a sample, so that a fit's time has a bound
_BLOCK_ROWS = 8192  # scored at once, so that memory has one
_RARE_LEVEL = 4.0  # deviations, for a category too rare to have a spread


class Scored(NamedTuple):
    score: Floats
    threshold: float | None = None
    """The method's own; without one, a score has to stand far out from the others."""
    expected: Floats | None = None
    """For each number, where the method expects something other than the column's median."""
    summary: pd.DataFrame | None = None
    """Of the columns, where the method rests on it."""
    remarks: dict[int, str] | None = None
    """The reasons of rows that are not strange for their cells alone."""

    def above(self, share: float | None = None) -> tuple[Bools, float]:
        """The outliers, and the threshold that they pass."""
        if share is not None:
            threshold = float(np.nanquantile(self.score, 1 - share))
        elif self.threshold is not None:
            threshold = self.threshold
        else:
            middle, high = np.nanquantile(self.score, [0.5, 0.9])
            threshold = float(high + 2 * (high - middle))
        return self.score > threshold, threshold


def robust_scaler(data: Features, run: Run) -> Scaler:
    scaler = Scaler()
    scaler.fit(data[run.sample(len(data), _FITTED_ROWS)].one_hot())
    level_scales = scaler.scale[len(data.numbers) :]
    level_scales[level_scales == 0] = 1 / _RARE_LEVEL
    return scaler


def auto(data: Features, run: Run) -> Scored:
    scaler = robust_scaler(data, run)
    model = TrimmedCentres(run.seed)
    matrix = data.one_hot()
    model.learn(scaler.scaled(matrix[run.sample(len(data), _FITTED_ROWS)]))
    distance = _in_blocks(lambda block: model.raw_score(scaler.scaled(block)), matrix)
    # Distances grow with the number of columns; a usual row scores 1 in any table.
    return Scored(np.maximum(distance - np.median(distance) + 1, 0), SIGMAS)


def zscore(data: Features, run: Run, *, window: int | None = None) -> Scored:
    values = _numbers(data)
    if window:
        verdict = ZScore(window=window, robust=False, min_history=window, population=False).process(values)
        return Scored(verdict.score, SIGMAS, verdict.expected)
    summary = _summary(data)
    mean, deviation = summary[["mean", "std"]].to_numpy().T
    score = np.fmax.reduce(np.abs(values - mean) / np.where(deviation > 0, deviation, np.inf), axis=1)
    return Scored(score, SIGMAS, np.broadcast_to(mean, values.shape), summary)


def iqr(data: Features, run: Run) -> Scored:
    """The box plot's rule: how many interquartile ranges a value lies beyond a quartile."""
    values = _numbers(data)
    summary = _summary(data)
    low, high, deviation = summary[["25%", "75%", "std"]].to_numpy().T
    width = np.where(high > low, high - low, np.where(deviation > 0, deviation, np.inf))  # most values may be equal
    beyond = np.maximum(np.maximum(low - values, values - high), 0) / width
    return Scored(np.fmax.reduce(beyond, axis=1), threshold=1.5, summary=summary)


def arima(data: Features, run: Run, *, order: tuple[int, int, int] = (2, 1, 1)) -> Scored:
    verdict = score_after_warm_up(Arima(order=order), _numbers(data))
    return Scored(verdict.score, SIGMAS + 1, verdict.expected)


def kmeans(data: Features, run: Run, *, k: int = 3, scale: bool = True) -> Scored:
    model = Centres(k, run.seed)
    score = _fit_and_score(model, data, run, scale)
    expected, _ = _centres(model, data, scale)
    return Scored(score, threshold=2.0, expected=expected)


def kmeans_distance(data: Features, run: Run, *, k: int = 3, scale: bool = True) -> Scored:
    model = Centres(k, run.seed)
    model.learn(_scaled(data, scale)[run.sample(len(data), _FITTED_ROWS)])
    expected, distance = _centres(model, data, scale)
    return Scored(distance, float(distance.mean() + SIGMAS * distance.std()), expected)


def half_space_trees(data: Features, run: Run, *, trees: int = 100, depth: int = 8) -> Scored:
    model = HalfSpaceTrees(trees=trees, depth=depth, seed=run.seed)
    matrix = data.one_hot()
    model.fit(matrix[run.sample(len(data), _FITTED_ROWS)])
    verdict = Verdict.blank(*matrix.shape)
    model.score(matrix, verdict)
    return Scored(verdict.score)


def isolation_forest(data: Features, run: Run, *, trees: int = 100) -> Scored:
    forest = Forest(trees, run.seed)
    matrix = data.one_hot()
    forest.fit(matrix[run.sample(len(data), _FITTED_ROWS)])
    score = _in_blocks(lambda block: forest.isolation(forest.scaler.scaled(block)), matrix)
    return Scored(score, threshold=0.6)


def gaussian_mixture(data: Features, run: Run, *, components: int = 2, scale: bool = True) -> Scored:
    return Scored(_fit_and_score(Mixture(components, run.seed), data, run, scale))


def dbscan(data: Features, run: Run, *, eps: float | None = None, min_points: int = 5, scale: bool = True) -> Scored:
    # A radius that is chosen leaves a tenth of any table outside the cores, so passing it proves little.
    return Scored(_fit_and_score(DbscanModel(eps, min_points), data, run, scale), threshold=1.0 if eps else 1.5)


def lof(data: Features, run: Run, *, neighbours: int = 20, scale: bool = True) -> Scored:
    return Scored(_fit_and_score(LocalDensity(neighbours), data, run, scale), threshold=2.0)


def one_class_svm(
    data: Features, run: Run, *, share: float = 0.05, gamma: float | None = None, scale: bool = True
) -> Scored:
    score = _fit_and_score(OneClassSvmModel(share, gamma), data, run, scale)
    # Many equal rows can lie on the boundary, and rounding must not put them all outside.
    return Scored(score, max(float(np.quantile(score, max(1 - 2 * share, 0))), 0.0))


def autoencoder(data: Features, run: Run, *, hidden: int | None = None, scale: bool = True) -> Scored:
    return Scored(_fit_and_score(AutoencoderModel(hidden, run.seed), data, run, scale))


def vote(
    data: Features, run: Run, *, voters: str = "isolation_forest,one_class_svm,lof", share: float | None = None
) -> Scored:
    """The score is the number of votes; the part after the point is the mean rank, which orders equal counts."""
    from scipy.stats import rankdata

    names = voters.split(",")
    others = {name: method for name, method in METHODS.items() if method is not vote}
    votes = np.zeros(len(data))
    ranks = np.zeros(len(data))
    for name in names:
        method = choose(others, name.strip())
        if share is not None and "share" in options_of(method):
            scored = method(data, run, share=share)
            flagged, _ = scored.above()
        else:
            scored = method(data, run)
            flagged, _ = scored.above(share)
        votes += flagged
        ranks += np.nan_to_num(rankdata(scored.score, nan_policy="omit")) / (len(data) + 1)
    majority = len(names) // 2 + 1.0
    return Scored(votes + ranks / len(names), threshold=majority)


METHODS: dict[str, Callable[..., Scored]] = {
    method.__name__: method
    for method in (
        auto,
        zscore,
        iqr,
        kmeans,
        kmeans_distance,
        half_space_trees,
        isolation_forest,
        arima,
        gaussian_mixture,
        dbscan,
        lof,
        one_class_svm,
        autoencoder,
        vote,
    )
}


def _numbers(data: Features) -> Floats:
    if not data.numbers:
        raise InputError(f"this method judges numbers, and {', '.join(data.levels)} holds none")
    return data.values


def _summary(data: Features) -> pd.DataFrame:
    return pd.DataFrame(data.values, columns=data.numbers).describe().T.reset_index(names="column")


def _scaled(data: Features, scale: bool) -> Floats:
    return data.standardised() if scale else data.filled


def _fit_and_score(model: ScaledModel, data: Features, run: Run, scale: bool) -> Floats:
    scaled = _scaled(data, scale)
    model.learn(scaled[run.sample(len(data), _FITTED_ROWS)])
    return _in_blocks(model.raw_score, scaled)


def _centres(model: Centres, data: Features, scale: bool) -> tuple[Floats, Floats]:
    """Each row's centre in the columns' own units, and its distance from it."""
    centre, distance = model.nearest(_scaled(data, scale))
    mean, deviation = data.moments()
    centres = model.centres * deviation + mean if scale else model.centres
    return centres[centre, : len(data.numbers)], distance


def _in_blocks(score: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    return np.concatenate([score(matrix[start : start + _BLOCK_ROWS]) for start in range(0, len(matrix), _BLOCK_ROWS)])
