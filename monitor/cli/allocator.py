"""Keeps a process that runs for months from holding memory that it has freed."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # as in malloc.h
_MIB = 2**20


def give_memory_back() -> None:
    """By default glibc keeps a pool for each thread, and freed arrays of up to 32 MiB in each: a sixth of the peak."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_MMAP_THRESHOLD, 4 * _MIB), (_TRIM_THRESHOLD, 32 * _MIB), (_ARENA_MAX, 2)):
            ctypes.CDLL(None).mallopt(option, value)
