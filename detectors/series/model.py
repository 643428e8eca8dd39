"""What was fitted offline, by `python -m training.fit`: five small networks, and the scales of surprise."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from detectors.arrays import Array, Floats, inline, kernel
from detectors.parallel import in_parallel

PATH = Path(__file__).with_name("model.npz")
FAULT = 4.0  # the surprise that the default rate flags
COMMON = 2.0  # and the one that a hundredth of the normal points reach
_SURELY = 0.25  # beyond `FAULT`
_BLOCK = 128  # rows that meet a weight together, many at an instruction


class Network(NamedTuple):
    """One hidden layer of rectifiers, beside a linear term. It gives the log odds of a fault."""

    hidden_weights: Array
    """By input and hidden unit."""
    hidden_biases: Array
    output_weights: Array
    linear_weights: Array
    bias: Array

    def log_odds(self, inputs: Array) -> Floats:
        """For inputs in the last axis. A row's result does not depend on the rows beside it, as a BLAS's may."""
        return _forward(inputs.reshape(-1, inputs.shape[-1]), *self).reshape(inputs.shape[:-1])


class Scale(NamedTuple):
    """The surprise that a figure has among normal points, as a line through knots."""

    figures: Floats
    surprises: Floats

    def surprise(self, figures: Array) -> Floats:
        """Past the last knot, the line through the last two goes on."""
        slope = (self.surprises[-1] - self.surprises[-2]) / (self.figures[-1] - self.figures[-2])
        return np.asarray(np.interp(figures, *self) + slope * np.maximum(figures - self.figures[-1], 0))


class Experts(NamedTuple):
    """The highest answer counts. One network that was fitted to every kind of fault does worse at each."""

    networks: tuple[Network, ...]

    def log_odds(self, inputs: Array) -> Floats:
        steps = [functools.partial(network.log_odds, inputs) for network in self.networks]
        return functools.reduce(np.maximum, in_parallel(steps, inputs.size // inputs.shape[-1]))


class OfSeries(NamedTuple):
    experts: Experts
    """They take `features.NAMES`."""
    scale: Scale
    """Of their log odds."""
    severity: Scale
    suddenness: Scale
    """It stays under the default threshold."""
    displacement: Scale


class OfKeys(NamedTuple):
    """For a key with several values."""

    experts: Experts
    """They take `pooling.NAMES`."""
    scale: Scale
    """Of their log odds."""
    lone: Scale
    """Of `pooling.LONE`."""


class Model(NamedTuple):
    series: OfSeries
    keys: OfKeys

    def save(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, **_flattened(self, "model"))


def severity(surprise: Floats, suddenness: Array) -> Floats:
    """The networks tell faults from the normal, and not grave ones from slight. So its size adds to a fault."""
    certainty = np.clip((surprise - FAULT) / _SURELY, 0, 1)
    return np.asarray(surprise + certainty * np.maximum(2 * suddenness + 1, 0))


@functools.cache
def shipped() -> Model:
    with np.load(PATH, allow_pickle=False) as arrays:
        model: Model = _assembled(Model, "model", arrays)
    return model


def _flattened(part: Any, name: str) -> dict[str, Array]:
    if isinstance(part, np.ndarray):
        return {name: part}
    arrays: dict[str, Array] = {}
    for field, value in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
        arrays |= _flattened(value, f"{name}.{field}")
    return arrays


def _assembled(kind: Any, name: str, arrays: Mapping[str, Array]) -> Any:
    if name in arrays:
        return arrays[name]
    if kind == tuple[Network, ...]:
        count = sum(key.startswith(name) and key.endswith(".bias") for key in arrays)
        return tuple(_assembled(Network, f"{name}.{index}", arrays) for index in range(count))
    return kind(*(_assembled(each, f"{name}.{field}", arrays) for field, each in get_type_hints(kind).items()))


@kernel
def _forward(
    inputs: Array,
    hidden_weights: Array,
    hidden_biases: Array,
    output_weights: Array,
    linear_weights: Array,
    bias: Array,
) -> Floats:
    """A block of rows at a time, by input. Most weights are 0, and so each is passed over once for the whole block."""
    outputs = np.empty(len(inputs))
    block = np.zeros((inputs.shape[1], _BLOCK), np.float32)
    hidden = np.empty(_BLOCK, np.float32)
    totals = np.empty(_BLOCK, np.float32)
    for start in range(0, len(inputs), _BLOCK):
        count = min(_BLOCK, len(inputs) - start)
        for row in range(count):
            for index in range(inputs.shape[1]):
                block[index, row] = inputs[start + row, index]
        _weighted_sums(block, linear_weights, bias[0], totals)
        for unit in range(len(hidden_biases)):
            _weighted_sums(block, hidden_weights[:, unit], hidden_biases[unit], hidden)
            for row in range(_BLOCK):
                totals[row] += max(hidden[row], np.float32(0)) * output_weights[unit]
        for row in range(count):
            outputs[start + row] = totals[row]
    return outputs


@inline
def _weighted_sums(block: Array, weights: Array, bias: float, sums: Array) -> None:
    for row in range(_BLOCK):
        sums[row] = bias
    for index in range(len(weights)):
        weight = weights[index]
        if weight != 0:
            for row in range(_BLOCK):
                sums[row] += block[index, row] * weight
