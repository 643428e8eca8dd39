"""Text as 64-bit digests, which kernels can compare. Checkpoints hold them, so the function must never change."""

import numpy as np
import pyarrow as pa

from detectors.arrays import Array, inline, kernel

ABSENT = 0  # the digest of a null
_SHIFT = np.uint64(32)
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


def digests(column: pa.Array) -> Array:
    """One digest for each cell of a string column that has no empty strings."""
    _, bounds, content = column.buffers()
    starts = np.frombuffer(bounds, np.int32, len(column) + 1, 4 * column.offset)
    result = _digest(starts.copy(), np.frombuffer(content or b"", np.uint8).copy())
    if column.null_count:
        result[column.is_null().to_numpy(zero_copy_only=False)] = ABSENT
    return result


@kernel
def paired(first: Array, second: Array) -> Array:
    """One digest for each pair; absent where the first is."""
    pairs = np.zeros(len(first), np.uint64)
    for row in range(len(first)):
        if first[row] != ABSENT:
            pairs[row] = _scrambled(first[row] * _ODD + second[row])
    return pairs


@kernel
def scrambled(numbers: Array) -> Array:
    """64 bits that look random."""
    bits = np.empty(len(numbers), np.uint64)
    for row in range(len(numbers)):
        bits[row] = _scrambled(np.uint64(numbers[row]))
    return bits


@inline
def _scrambled(number: np.uint64) -> np.uint64:
    mixed = (number + _ODD) * _ODD
    mixed = (mixed ^ mixed >> _SHIFT) * _ODD
    return (mixed ^ mixed >> _SHIFT) * _ODD


@kernel
def _digest(starts: Array, content: Array) -> Array:
    result = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(result)):
        state = _ODD
        for place in range(starts[row], starts[row + 1]):
            state = (state ^ content[place]) * _ODD
            state ^= state >> _SHIFT
        result[row] = state * _ODD or _ODD
    return result
