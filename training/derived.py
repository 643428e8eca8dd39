"""Families made of the public ones by cutting, averaging and joining.

The public series are long, and nearly all by the minute. A model that had seen no others would learn that a young or
hourly series is a generated one, and so trust its noise too far.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from training.series import EVENT, NORMAL, UNSURE, Labelled

_JOINED_POINTS, _JOINED_LEARNING = 8000, 300
_PIECE_LEARNING = 150  # points


def joined(random: Generator, family: list[Labelled], count: int) -> list[Labelled]:
    """Keys whose few values are real series that have nothing to do with each other, so that each fault is in one."""
    keys = []
    for _ in range(count):
        members = [family[index] for index in random.permutation(len(family))[: random.integers(2, 6)]]
        start = random.integers(min(len(member.labels) for member in members) - _JOINED_POINTS)
        rows = slice(start, start + _JOINED_POINTS)
        of_members = np.array([member.labels[rows] for member in members])
        labels = np.where((of_members == EVENT).any(axis=0), EVENT, of_members.min(axis=0))
        labels[:_JOINED_LEARNING] = UNSURE
        values = np.hstack([member.values[rows] for member in members])
        keys.append(Labelled(members[0].times[rows], values, labels))
    return keys


def resampled(random: Generator, family: list[Labelled]) -> list[Labelled]:
    """Each key with fewer of its values, and at longer steps, so that neither one width nor one step is learned."""
    keys = []
    for times, values, labels in family:
        for stride, share in ((1, 0.4), (3, 1.0), (5, 0.5), (10, 0.7)):
            columns = random.permutation(values.shape[1])[: round(share * values.shape[1])]
            keys.append(_coarsened(Labelled(times, values[:, columns], labels), stride))
    return keys


def columns(family: list[Labelled], stride: int) -> list[Labelled]:
    """Every so many of a key's values, each as a series of its own."""
    return [
        Labelled(times, values[:, [column]], labels)
        for first, (times, values, labels) in enumerate(family)
        for column in range(first % stride, values.shape[1], stride)
    ]


def coarsened(family: list[Labelled], strides: Sequence[int]) -> list[Labelled]:
    """Each series at longer steps, as a mean of so many points."""
    return [_coarsened(series, stride) for series in family for stride in strides]


def sampled(family: list[Labelled], stride: int) -> list[Labelled]:
    """Each series at a longer step, as a gauge is read. It is far noisier than a mean."""
    return [Labelled(*(part[::stride] for part in series)) for series in family]


def pieces(family: list[Labelled], length: int) -> list[Labelled]:
    """Each series cut into young ones."""
    cut = []
    for series in family:
        for start in range(0, len(series.labels) - length + 1, length):
            times, values, labels = (part[start : start + length].copy() for part in series)
            labels[:_PIECE_LEARNING] = UNSURE
            cut.append(Labelled(times, values, labels))
    return cut


def without_faults(family: list[Labelled]) -> list[Labelled]:
    """Only the normal labels, for where a labelled fault may no longer show."""
    return [series._replace(labels=np.where(series.labels == NORMAL, NORMAL, UNSURE)) for series in family]


def _coarsened(series: Labelled, stride: int) -> Labelled:
    times, values, labels = series
    size = len(labels) // stride * stride
    means = values[:size].reshape(-1, stride, values.shape[1]).mean(axis=1)
    merged = labels[:size].reshape(-1, stride)
    return Labelled(times[:size:stride], means, np.where((merged == EVENT).any(axis=1), EVENT, merged.min(axis=1)))
