"""Array types, the kernel decorator, and growth of per-key arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop, cache it on disk, and let other threads run beside it."""
    return _compiled(function, nogil=True, _nrt=True)


def in_place(function: Function) -> Function:
    """A kernel that makes no array, and so is spared counting references to each row that it looks at."""
    return _compiled(function, nogil=True, _nrt=False)


def inline(function: Function) -> Function:
    """A step of a kernel, compiled into its caller so that passing arrays to it costs nothing."""
    return _compiled(function, forceinline=True)


def _compiled(function: Function, **options: bool) -> Function:
    """Numba does not document `_nrt` and `no_cfunc_wrapper`, so pyproject.toml bounds its version."""
    njit = partial(numba.njit, function, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        compiled = njit(cache=True)
    except RuntimeError:  # with no folder to write to, each process compiles for itself
        compiled = njit()
    return cast(Function, compiled)


def grown(array: Array, slots: Ints) -> Array:
    """`array`, extended with zeros if need be, so that every slot has a row in it."""
    highest = _highest(slots)
    if highest < len(array):
        return array
    return lengthened(array, highest + 1)


def lengthened(array: Array, needed: int) -> Array:
    """`array`, extended with zeros to `needed` rows. It grows by an eighth or more, so that it is seldom copied."""
    if needed <= len(array):
        return array
    larger = np.zeros((max(needed, len(array) * 9 // 8), *array.shape[1:]), array.dtype)
    whole = f"V{array.itemsize}" if array.dtype.names else array.dtype  # field by field takes five times as long
    larger.view(whole)[: len(array)] = array.view(whole)
    return larger


@kernel
def _highest(slots: Ints) -> int:
    """On one row, NumPy's `max` takes ten times as long."""
    highest = -1
    for row in range(len(slots)):
        highest = max(highest, slots[row])
    return highest
