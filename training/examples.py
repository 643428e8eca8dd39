"""Turns labelled series into bags of points, of which only the strongest counts: multiple-instance learning."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, kernel
from detectors.contract import checked
from detectors.series.detector import WARM_UP, SeriesDetector
from training.series import EVENT, NORMAL, THROUGHOUT, Labelled, runs

_POINTS_OF_A_RUN = 4  # that stand for a fault which should be flagged throughout


class Points(NamedTuple):
    """The scored points of a key."""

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
    described = SeriesDetector().examine(*checked(series.values, times=series.times))[0].described
    is_scored = described.known.any(axis=1) & (np.arange(len(series.labels)) >= WARM_UP)
    return Points(described.features[is_scored], described.known[is_scored], series.labels[is_scored])


def faulty_bags(inputs: Array, labels: Array) -> Bags:
    bags = [np.arange(start, stop) for start, stop in runs(labels == EVENT)]
    for start, stop in runs(labels == THROUGHOUT):
        bags += list(np.unique(np.linspace(start, stop - 1, _POINTS_OF_A_RUN).astype(int))[:, None])
    return Bags(inputs[np.concatenate([np.zeros(0, int), *bags])], _starts(map(len, bags)))


def normal_bags(inputs: Array, labels: Array, length: int, is_candidate: Bools) -> Bags:
    """A bag for each `length` points, as flags that are close together make one alert."""
    points = np.flatnonzero((labels == NORMAL) & is_candidate)
    return Bags(inputs[points], np.flatnonzero(np.diff(points // length, prepend=-1)))


def together(parts: Sequence[Examples]) -> Examples:
    faulty, normal, is_exact = zip(*parts, strict=True)
    return Examples(_concatenated(faulty), _concatenated(normal), all(is_exact))


def _concatenated(parts: Sequence[Bags]) -> Bags:
    offsets = _starts(len(part.inputs) for part in parts)
    starts = [part.starts + offset for part, offset in zip(parts, offsets, strict=True)]
    return Bags(np.concatenate([part.inputs for part in parts]), np.concatenate(starts))


def _starts(lengths: Iterable[int]) -> Ints:
    return np.cumsum([0, *lengths])[:-1]


@kernel
def _strongest(log_odds: Floats, edges: Ints) -> Ints:
    strongest = np.empty(len(edges) - 1, np.int64)
    for bag in range(len(strongest)):
        strongest[bag] = edges[bag] + np.argmax(log_odds[edges[bag] : edges[bag + 1]])
    return strongest
