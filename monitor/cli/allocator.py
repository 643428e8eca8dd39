"""Has glibc reuse a batch's memory for the next batch, and give larger arrays back once they are freed."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # as in malloc.h
_MIB = 2**20
_MAX_KEPT_FREE = 128 * _MIB  # about what a full batch takes


def tune_allocator(largest_reused_mib: int) -> None:
    """By default each thread has a pool of its own, which adds a sixth to the peak, and pages go back to the system
    after each batch, which adds a tenth to the time."""
    if platform.libc_ver()[0] == "glibc":
        largest = largest_reused_mib * _MIB
        for option, value in ((_MMAP_THRESHOLD, largest), (_TRIM_THRESHOLD, _MAX_KEPT_FREE), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
