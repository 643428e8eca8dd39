"""Learned state as nested dicts of plain arrays and JSON values."""

import contextlib
import copy
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np

State = dict[str, Any]

_shares_arrays = ContextVar("shares_arrays", default=False)


@contextlib.contextmanager
def sharing_arrays() -> Iterator[None]:
    """In the block, `state` and `restore` copy no array, so that a large state is not in memory twice."""
    token = _shares_arrays.set(True)
    try:
        yield
    finally:
        _shares_arrays.reset(token)


class Stateful:
    """Exports and restores the attributes named in `learned`.

    Each is an array, a JSON value, another `Stateful`, or a dict of those. Settings are not state:
    restore into an object that was built with the same ones.
    """

    learned: ClassVar[tuple[str, ...]] = ()

    def state(self) -> State:
        """A copy that later learning leaves alone."""
        return {name: _export(getattr(self, name)) for name in self.learned}

    def restore(self, state: State) -> None:
        for name in self.learned:
            setattr(self, name, _restored(getattr(self, name), state[name]))


def _has_parts(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(part, Stateful) for part in value.values())


def _holds_parts_or_arrays(value: Any) -> bool:
    """Only the first entry is looked at, since a dict of JSON values may be long."""
    if not isinstance(value, dict):
        return False
    first = next(iter(value.values()), None)
    return isinstance(first, Stateful | np.ndarray)


def _export(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.state()
    if isinstance(value, np.ndarray):
        return np.require(value, requirements=["C", "A", "W"]) if _shares_arrays.get() else np.copy(value)
    if _holds_parts_or_arrays(value):
        return {name: _export(part) for name, part in value.items()}
    return copy.deepcopy(value)


def _restored(current: Any, saved: Any) -> Any:
    if isinstance(current, Stateful):
        current.restore(saved)
        return current
    if _has_parts(current):
        if current.keys() != saved.keys():
            raise ValueError(f"a state with the parts {list(saved)} does not fit {list(current)}")
        # In the saved order, which a model that was fitted on the parts' outputs depends on.
        return {name: _restored(current[name], part) for name, part in saved.items()}
    if isinstance(current, np.ndarray) and isinstance(saved, np.ndarray) and current.dtype == saved.dtype:
        # A stored record type loses its mark of being aligned, and Numba would compile every kernel again for it.
        saved = saved.view(current.dtype)
    return _export(saved)
