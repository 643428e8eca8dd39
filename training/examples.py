"""Turns labelled series into bags of points, of which only the strongest counts: multiple-instance learning."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, Ints, kernel
from detectors.contract import checked
from detectors.series.detector import WARM_UP, SeriesDetector
from training.series import EVENT, NORMAL, THROUGHOUT, Labelled, runs

_LEAD = 3000  # points that are kept before the first label, as the past of a key
_POINTS_OF_A_RUN = 4  # that stand for a fault which should be flagged throughout


class Points(NamedTuple):
    """The labelled points of a family, one series after another."""

    features: Array
    """By point, column and feature."""
    known: Array
    labels: Array


class Bags(NamedTuple):
    inputs: Array
    """Of each point, one bag after another."""
    starts: Ints

    def strongest(self, log_odds: Floats) -> Ints:
        """The point of each bag that has the highest log odds."""
        return _strongest(log_odds, np.append(self.starts, len(log_odds)))


class Examples(NamedTuple):
    faulty: Bags
    normal: Bags
    is_exact: bool
    """Whether the labels are beyond doubt."""


def points_of(series: Labelled) -> Points:
    described = SeriesDetector().examine(checked(series.values, times=series.times)[0])[0].described
    is_scored = described.known.any(axis=1) & (np.arange(len(series.labels)) >= WARM_UP)
    first_labelled = int(np.argmax(series.labels >= NORMAL))
    is_scored[: max(first_labelled - _LEAD, 0)] = False
    return Points(described.features[is_scored], described.known[is_scored], series.labels[is_scored])


def faulty_bags(inputs: Array, labels: Array) -> Bags:
    bags = [np.arange(start, stop) for start, stop in runs(labels == EVENT)]
    for start, stop in runs(labels == THROUGHOUT):
        bags += list(np.unique(np.linspace(start, stop - 1, _POINTS_OF_A_RUN).astype(int))[:, None])
    return Bags(inputs[np.concatenate(bags)], np.cumsum([0, *map(len, bags[:-1])]))


def normal_bags(inputs: Array, labels: Array, length: int, is_candidate: Array) -> Bags:
    """A bag for each `length` points, as flags that are close together make one alert."""
    points = np.flatnonzero((labels == NORMAL) & is_candidate)
    return Bags(inputs[points], np.flatnonzero(np.diff(points // length, prepend=-1)))


@kernel
def _strongest(log_odds: Floats, edges: Ints) -> Ints:
    strongest = np.empty(len(edges) - 1, np.int64)
    for bag in range(len(strongest)):
        strongest[bag] = edges[bag] + np.argmax(log_odds[edges[bag] : edges[bag + 1]])
    return strongest
