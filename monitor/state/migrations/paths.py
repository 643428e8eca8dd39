"""Finding and renaming the parts of a stored state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from detectors.arrays import Array
from detectors.state import State


def find(state: State, path: str) -> State:
    """The part at a path such as `scorer/ensemble`; empty where the state has none."""
    for name in path.split("/"):
        state = state.get(name) or {}
    return state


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
