"""Compiled steps that take a series apart. NaN is a gap in all of them."""

import math

import numpy as np

from detectors.arrays import Array, Floats, kernel
from detectors.numerics.robust import ROUNDING

_CLIP = 5.0  # mean absolute deviations: four standard deviations of normal noise
_MAX_PASSES = 12  # each cuts the spikes down further


@kernel
def clipped(values: Floats) -> Floats:
    """The values less their mean, with spikes cut down until they no longer set the scale."""
    result = values.copy()
    centre(result)
    return result


@kernel
def centre(values: Floats) -> float:
    """`clipped` in place. Returns the mean that it took off."""
    limit = np.inf
    for _ in range(_MAX_PASSES):
        total = distance = count = 0.0
        for value in values:
            if not np.isnan(value):
                total += value
                count += 1
        mean = total / count
        for value in values:
            if not np.isnan(value):
                distance += abs(value - mean)
        previous = limit
        limit = _CLIP * distance / count
        if not limit < 0.8 * previous:
            break
        for at in range(len(values)):
            if abs(values[at] - mean) > limit:
                values[at] = mean + math.copysign(limit, values[at] - mean)
    varies = limit > ROUNDING * len(values) * abs(mean)
    for at in range(len(values)):
        values[at] -= mean
        if not varies and not np.isnan(values[at]):
            values[at] = 0.0
    return mean


@kernel
def detrended(values: Floats, width: int) -> Floats:
    """The values less their centred moving average. Near the ends, the average goes on along its slope."""
    length = len(values)
    sums = np.zeros(length + 1)
    counts = np.zeros(length + 1)
    total = count = 0.0
    for at in range(length):
        if not np.isnan(values[at]):
            total += values[at]
            count += 1
        sums[at + 1] = total
        counts[at + 1] = count
    trend = np.zeros(length)
    half = width // 2
    first = half
    last = length - 1 - half
    if first > last:
        return trend
    for at in range(first, last + 1):
        # Two windows, which for an even width lie one sample apart.
        early = at - half
        late = at + half + 1 - width
        total = sums[early + width] - sums[early] + sums[late + width] - sums[late]
        count = counts[early + width] - counts[early] + counts[late + width] - counts[late]
        trend[at] = total / count
    span = max(min(width, last - first), 1)
    for away in range(1, half + 1):
        trend[first - away] = trend[first] + (trend[first] - trend[first + span]) * away / span
        trend[last + away] = trend[last] + (trend[last] - trend[last - span]) * away / span
    for at in range(length):
        residual = values[at] - trend[at]
        trend[at] = 0.0 if abs(residual) <= ROUNDING * length * abs(values[at]) else residual
    return trend


@kernel
def phase_means(values: Floats, period: int) -> Floats:
    """The mean at each place in the cycle, counted from the first value; 0 where there is none."""
    means = np.zeros(period)
    for phase in range(period):
        count = 0
        for at in range(phase, len(values), period):
            if not np.isnan(values[at]):
                means[phase] += values[at]
                count += 1
        means[phase] /= max(count, 1)
    return means


@kernel
def autocovariance(centred: Floats) -> Floats:
    """Sums of products at each lag up to a third of the length, times a constant."""
    size = 2
    while size <= len(centred) * 4 // 3:
        size *= 2
    twiddles = np.zeros(size // 2, np.complex128)
    rotation = complex(math.cos(2 * math.pi / size), math.sin(2 * math.pi / size))
    twiddles[0] = 1
    for at in range(1, size // 2):
        twiddles[at] = twiddles[at - 1] * rotation
    wave = np.zeros(size, np.complex128)
    for at in range(len(centred)):
        wave[at] = 0.0 if np.isnan(centred[at]) else centred[at]
    wave = _fourier(wave, twiddles)
    for at in range(size):
        wave[at] = wave[at].real ** 2 + wave[at].imag ** 2
    wave = _fourier(wave, twiddles)
    sums = np.zeros(len(centred) // 3 + 1)
    for lag in range(len(sums)):
        sums[lag] = wave[lag].real
    return sums


@kernel
def _fourier(wave: Array, twiddles: Array) -> Array:
    """Stockham's transform, since a kernel cannot call NumPy's. It overwrites `wave`."""
    other = wave.copy()
    half = len(wave) // 2
    stride = 1
    while stride <= half:
        for start in range(0, half, stride):
            for at in range(start, start + stride):
                even = wave[at]
                odd = wave[at + half]
                other[at + start] = even + odd
                other[at + start + stride] = (even - odd) * twiddles[start]
        wave, other = other, wave
        stride *= 2
    return wave
