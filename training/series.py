"""Labelled series, and the public families of them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.datasets import NOT_VALUES, frames_of, read_m4, read_nab
from detectors.arrays import Array, Floats, Ints

SINGLE, SEVERAL = ("kpi", "wsd", "nek", "nab"), ("smd", "skab")  # families, by the values that a key has

NORMAL = 0
EVENT = 1  # a run of these is caught if any one of them is flagged
THROUGHOUT = 2  # each of these should be flagged
UNSURE = -1

_DAY = 86_400_000_000  # microseconds
_SLACK = 10  # points either side of a labelled event, whose edges are not exact
_DEADLINE = 30  # points in which an event should be caught
_SETTLED = 300  # points before which the labels of a public series are not used


class Labelled(NamedTuple):
    times: Ints
    """Microseconds since 1970."""
    values: Floats
    """A column for each value of the key."""
    labels: Array


def public(family: str) -> list[Labelled]:
    return _nab() if family == "nab" else [_of_events(frame) for frame in frames_of(family)]


def hourly() -> list[Floats]:
    """M4's hourly series. They have no labels and few faults."""
    return [row.dropna().to_numpy(float) for _, row in read_m4("train").iterrows()]


def runs(chosen: Array) -> Ints:
    """The start and stop of each run of true values."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)


def unsure_until(first: int, size: int) -> Array:
    return np.where(np.arange(size) < first, UNSURE, NORMAL)


def clock(size: int, day: int) -> Ints:
    """The times of `size` points, of which a day has `day`."""
    return np.arange(size) * (_DAY // day)


def _of_events(frame: pd.DataFrame) -> Labelled:
    faulty = frame["label"].to_numpy() == 1
    labels = np.where(np.convolve(faulty, np.ones(2 * _SLACK + 1), "same") > 0, UNSURE, NORMAL)
    for start, stop in runs(faulty):
        if not faulty[max(start - 2 * _SLACK, 0) : start].any():  # or else it is part of the last one's incident
            labels[start : min(stop + 2, start + _DEADLINE)] = EVENT
    labels[:_SETTLED] = UNSURE
    values = frame.drop(columns=list(NOT_VALUES), errors="ignore").to_numpy(float)
    if values.shape[1] > 1:
        labels[~frame["counted"].to_numpy()] = UNSURE  # the part before has no labels
        if faulty.mean() > 0.25:  # a test rig, whose fault is on for as long as its label
            labels[faulty] = THROUGHOUT
    return Labelled(_microseconds(frame), values, labels)


def _nab() -> list[Labelled]:
    """Its labels are wide windows, with an anomaly somewhere in each."""
    family = []
    for frame, windows in read_nab():
        labels = np.full(len(frame), NORMAL)
        for start, end in windows:
            labels[frame["timestamp"].between(start, end)] = EVENT
        labels[:_SETTLED] = UNSURE
        family.append(Labelled(_microseconds(frame), frame[["value"]].to_numpy(float), labels))
    return family


def _microseconds(frame: pd.DataFrame) -> Ints:
    return frame["timestamp"].to_numpy().astype("datetime64[us]").astype(np.int64)
