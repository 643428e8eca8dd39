"""A state as a short outline in JSON, and the arrays that it names. Each of those can then be stored page by page."""

import contextlib
import json
from functools import cache
from typing import Any

import numpy as np

from detectors.arrays import Array
from detectors.state import State

_ARRAY = "$pages"
_JSON = "$json"
_LONG = 256  # items or characters, from which a JSON value is kept as an array of its bytes

_described = cache(np.lib.format.dtype_to_descr)


def take_apart(state: State) -> tuple[State, dict[str, Array]]:
    """The outline is a copy. The arrays are the state's own, each named by the path that leads to it."""
    arrays: dict[str, Array] = {}
    return _outline(state, [], arrays), arrays


def _outline(value: Any, path: list[Any], arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        return {_ARRAY: _note(value, path, arrays)}
    if isinstance(value, dict | list | str) and len(value) > _LONG:
        with contextlib.suppress(TypeError):  # it holds arrays
            return {_JSON: _note(np.frombuffer(json.dumps(value).encode(), np.uint8), path, arrays)}
    if isinstance(value, dict):
        return {name: _outline(part, [*path, name], arrays) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_outline(part, [*path, place], arrays) for place, part in enumerate(value)]
    return value


def _note(array: Array, path: list[Any], arrays: dict[str, Array]) -> State:
    name = json.dumps(path)
    arrays[name] = array
    return {"name": name, "dtype": _described(array.dtype), "shape": array.shape}


def blank_arrays(outline: Any) -> dict[str, Array]:
    if isinstance(outline, dict) and list(outline) in ([_ARRAY], [_JSON]):
        (described,) = outline.values()
        return {described["name"]: np.zeros(described["shape"], np.lib.format.descr_to_dtype(described["dtype"]))}
    if isinstance(outline, dict):
        return blank_arrays(list(outline.values()))
    if isinstance(outline, list):
        return {name: array for part in outline for name, array in blank_arrays(part).items()}
    return {}


def put_together(outline: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(outline, list):
        return [put_together(part, arrays) for part in outline]
    if not isinstance(outline, dict):
        return outline
    if list(outline) == [_ARRAY]:
        return arrays[outline[_ARRAY]["name"]]
    if list(outline) == [_JSON]:
        return json.loads(arrays[outline[_JSON]["name"]].tobytes())
    return {name: put_together(part, arrays) for name, part in outline.items()}
