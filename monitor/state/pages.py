"""Finds the pages of an array that have changed, by a digest of each, so that no second copy is kept."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, in_place, inline, lengthened

PAGE_BYTES = 256  # an event changes some bytes in each of many arrays; the digests take a 32nd of the state
NUMBER = np.dtype("<u4")

_WORDS = PAGE_BYTES // 8
_PATCH_PAGES = 4096
_HALF = np.uint64(32)
_FACTORS = np.frombuffer(os.urandom(2 * PAGE_BYTES), np.uint64) | np.uint64(1)  # secret, so no input can aim at them


class Patch(NamedTuple):
    """Some pages of one array."""

    name: str
    numbers: Array
    """Rising."""
    pages: Array
    """A row of bytes for each. An array's last page is filled up with zeros."""

    def apply(self, array: Array) -> None:
        """Pages past its end are from a time when the array was longer."""
        pages, rest = _split(array)
        is_whole = self.numbers < len(pages)
        pages[self.numbers[is_whole]] = self.pages[is_whole]
        for last in self.pages[self.numbers == len(pages)]:
            rest[:] = last[: len(rest)]


class PageDigests:
    """Of what has been stored under each name. At first that is all zeros, so pages of zeros are never stored."""

    def __init__(self) -> None:
        self._digests: dict[str, Array] = {}
        self._numbers = np.empty(_PATCH_PAGES, NUMBER)
        self._pages = np.empty((_PATCH_PAGES, PAGE_BYTES), np.uint8)

    def changes(self, name: str, array: Array) -> Iterator[Patch]:
        """Each patch counts as stored, and is valid until the next. Another thread may be changing the array."""
        pages, rest = _split(np.require(array, requirements=["C", "A", "W"]))
        known = self._digests.get(name, np.zeros(0, np.uint64))
        self._digests[name] = lengthened(known, len(pages) + 1)
        yield from self._changes_from(name, 0, pages)
        if len(rest):
            last = np.zeros((1, PAGE_BYTES), np.uint8)
            last[0, : len(rest)] = rest
            yield from self._changes_from(name, len(pages), last)

    def _changes_from(self, name: str, first: int, pages: Array) -> Iterator[Patch]:
        words = np.require(pages.view(np.uint64), requirements="A")
        copies = self._pages.view(np.uint64)
        while len(words):
            passed, count = _copy_changed(words, self._digests[name][first:], _FACTORS, self._numbers, copies)
            if count:
                yield Patch(name, self._numbers[:count] + first, self._pages[:count])
            first += passed
            words = words[passed:]


def as_bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8) if array.size else np.empty(0, np.uint8)


def _split(array: Array) -> tuple[Array, Array]:
    """Views of its whole pages, and of the bytes after them."""
    content = as_bytes(array)
    end = len(content) - len(content) % PAGE_BYTES
    return content[:end].reshape(-1, PAGE_BYTES), content[end:]


@in_place
def _copy_changed(pages: Array, digests: Array, factors: Array, numbers: Array, copies: Array) -> tuple[int, int]:
    """Stops when `copies` is full. Returns how many pages it has passed, and how many it has copied."""
    count = 0
    for number in range(len(pages)):
        if _digest(pages[number], factors) == digests[number]:
            continue
        for word in range(_WORDS):
            copies[count, word] = pages[number, word]
        digests[number] = _digest(copies[count], factors)  # not of the page, which may have changed again
        numbers[count] = number
        count += 1
        if count == len(copies):
            return number + 1, count
    return len(pages), count


@inline
def _digest(page: Array, factors: Array) -> np.uint64:
    """Each word is mixed one to one, so a change in a single word always shows. A page of zeros gives 0."""
    total = np.uint64(0)
    for word in range(_WORDS):
        mixed = (page[word] ^ page[word] >> _HALF) * factors[word]
        total += (mixed ^ mixed >> _HALF) * factors[_WORDS + word]
    return total
