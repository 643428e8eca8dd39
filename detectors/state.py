"""Learned state as nested dicts of plain arrays and JSON values."""

import copy
from typing import Any, ClassVar

State = dict[str, Any]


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


def _export(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.state()
    if _has_parts(value):
        return {name: part.state() for name, part in value.items()}
    return copy.deepcopy(value)


def _restored(current: Any, saved: Any) -> Any:
    if isinstance(current, Stateful):
        current.restore(saved)
        return current
    if _has_parts(current):
        return {name: _restored(part, saved[name]) for name, part in current.items()}
    return copy.deepcopy(saved)
