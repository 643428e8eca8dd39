"""Finding, renaming and extending the parts of a stored state."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from detectors.arrays import Array
from detectors.state import State


def find(state: State, path: str) -> State:
    """The part at a path such as `scorer/ensemble`; empty where the state has none."""
    for name in path.split("/"):
        state = state.get(name) or {}
    return state


def parts_with(state: State, names: set[str]) -> Iterator[State]:
    """Every part that has all of these names, at any depth: detectors also serve inside features and watches."""
    for part in state.values():
        if isinstance(part, dict):
            yield from parts_with(part, names)
    if names <= state.keys():
        yield state


def rename(part: State, new_names: dict[str, str]) -> None:
    """In place and in order. A name that the part lacks is passed over."""
    renamed = {new_names.get(name, name): value for name, value in part.items()}
    part.clear()
    part.update(renamed)


def with_fields_renamed(records: Array, new_names: dict[str, str]) -> Array:
    """The same bytes, with any padding between the fields."""
    fields: Mapping[str, Any] = records.dtype.fields or {}
    layout = {new_names.get(name, name): field for name, field in fields.items()}
    return records.view(
        np.dtype(
            {
                "names": list(layout),
                "formats": [field[0] for field in layout.values()],
                "offsets": [field[1] for field in layout.values()],
                "itemsize": records.itemsize,
            }
        )
    )


def with_fields_added(records: Array, fields: list[tuple[str, str]]) -> Array:
    """A copy in which the new fields are 0."""
    wider = np.zeros(len(records), [*records.dtype.descr, *fields])
    for name in records.dtype.names or ():
        wider[name] = records[name]
    return wider
