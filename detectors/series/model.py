"""What was fitted offline, by `python -m training.fit`: three small networks, and the scale of their outputs."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, kernel

PATH = Path(__file__).with_name("model.npz")
_NETWORKS = "of_real_series", "of_clean_series", "of_keys"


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


class Model(NamedTuple):
    of_real_series: Network
    """Takes `features.NAMES`, and knows the faults that people have labelled."""
    of_clean_series: Network
    """Takes the same, and knows the subtler faults that show where the noise is well behaved."""
    of_keys: Network
    """Takes `pooling.NAMES`, for a key with several values."""
    knots: Floats
    """Log odds, and under them the surprise that each has among the normal points of real series."""

    def log_odds(self, features: Array) -> Floats:
        """Of single series. One network that was fitted to both kinds of fault does worse at each."""
        return np.maximum(self.of_real_series.log_odds(features), self.of_clean_series.log_odds(features))

    def surprise(self, log_odds: Floats) -> Floats:
        """Past the last knot, the line through the last two goes on."""
        odds, surprises = self.knots
        slope = (surprises[-1] - surprises[-2]) / (odds[-1] - odds[-2])
        return np.asarray(np.interp(log_odds, odds, surprises) + slope * np.maximum(log_odds - odds[-1], 0))

    def save(self, path: Path) -> None:
        arrays = {"knots": self.knots}
        for network in _NETWORKS:
            arrays |= {f"{network}.{name}": array for name, array in getattr(self, network)._asdict().items()}
        np.savez(path, allow_pickle=False, **arrays)


@functools.cache
def shipped() -> Model:
    with np.load(PATH, allow_pickle=False) as arrays:
        networks = {each: Network(*(arrays[f"{each}.{name}"] for name in Network._fields)) for each in _NETWORKS}
        return Model(**networks, knots=arrays["knots"])


@kernel
def _forward(
    inputs: Array,
    hidden_weights: Array,
    hidden_biases: Array,
    output_weights: Array,
    linear_weights: Array,
    bias: Array,
) -> Floats:
    outputs, hidden = np.empty(len(inputs)), np.empty_like(hidden_biases)
    for row in range(len(inputs)):
        total = bias[0]
        for unit in range(len(hidden)):
            hidden[unit] = hidden_biases[unit]
        for index in range(inputs.shape[1]):
            value = inputs[row, index]
            total += value * linear_weights[index]
            for unit in range(len(hidden)):
                hidden[unit] += value * hidden_weights[index, unit]
        for unit in range(len(hidden)):
            total += max(hidden[unit], np.float32(0)) * output_weights[unit]
        outputs[row] = total
    return outputs
