"""Fits a network that is monotone in its evidence, by Adam, on the strongest point of each bag."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from detectors.arrays import Array, Bools, Floats
from detectors.series.model import Network
from training.examples import Examples

_ROUNDS, _BATCH = 12, 512  # each round chooses the bags' strongest points anew
_CHUNK = 2048  # points that fit in the cache
_RATE = 0.02
_FOCUS = 0.5  # a point's gradient is weighed by this power of the chance given to its label, as labels are often wrong
_MAX_NORMALS = 8000  # of a family in a round
_NOMINAL_FAULTS = 300  # by which a family without any is weighed


class Family(NamedTuple):
    examples: Examples
    miss_weight: float
    false_alert_weight: float
    offset: Array
    """Linear weights whose sum is added to this family's log odds, and which the fit has to allow for."""


class Settings(NamedTuple):
    hidden: int = 24
    decay: float = 2e-4
    members: int = 1
    steps: int = 350
    """In each round."""


class Inputs(NamedTuple):
    is_evidence: Bools
    """The output never falls as one of these rises."""
    is_used: Bools


class _Sample(NamedTuple):
    inputs: Array
    is_faulty: Bools
    weights: Array
    focus: Array
    offsets: Array


def fit(families: Sequence[Family], kinds: Inputs, settings: Settings) -> Network:
    """The mean of several networks that began at random, as one wider network."""
    members = [_fit_one(families, kinds, settings, np.random.default_rng(seed)) for seed in range(settings.members)]
    return Network(
        np.hstack([each.hidden_weights for each in members]),
        np.hstack([each.hidden_biases for each in members]),
        np.hstack([each.output_weights for each in members]) / len(members),
        np.mean([each.linear_weights for each in members], axis=0),
        np.mean([each.bias for each in members], axis=0),
    )


def _fit_one(families: Sequence[Family], kinds: Inputs, settings: Settings, random: Generator) -> Network:
    # Units that add and units that subtract let the function be both convex and concave.
    signs = np.resize(np.array([1, -1], np.float32), settings.hidden)
    network = _first_guess(kinds.is_evidence, signs, random)
    _constrain(network, kinds, signs)
    adam = _Adam(network, _ROUNDS * settings.steps)
    for _ in range(_ROUNDS):
        parts = [_sample(family, network, random) for family in families]
        inputs, is_faulty, weights, focus, offsets = (np.concatenate(each) for each in zip(*parts, strict=True))
        weights /= sum(family.miss_weight for family in families)

        # Importance sampling: faults are few, and a normal point that stands for many is mostly an easy one.
        chances = np.where(
            is_faulty, weights, np.minimum(weights / 4, np.quantile(weights[is_faulty & (weights > 0)], 0.9))
        )
        chances /= chances.sum()
        for batch in random.choice(len(inputs), (settings.steps, _BATCH), p=chances):
            shares = weights[batch] / (chances[batch] * _BATCH)
            sample = _Sample(inputs[batch], is_faulty[batch], shares, focus[batch], offsets[batch])
            adam.step(_gradients(network, sample, settings.decay))
            _constrain(network, kinds, signs)
    return network


def _first_guess(is_evidence: Bools, signs: Array, random: Generator) -> Network:
    """The mean of the evidence, so that the first round chooses sensible points."""
    parts = (
        random.normal(0, 0.05, (len(is_evidence), len(signs))),
        random.normal(0, 0.3, len(signs)),
        0.3 * signs,
        4 * is_evidence / is_evidence.sum(),
        np.array([-3.0]),
    )
    return Network(*(part.astype(np.float32) for part in parts))


def _sample(family: Family, network: Network, random: Generator) -> _Sample:
    """The strongest point of every fault, and of a sample of the normal bags that favours the hard ones."""
    faults, normal, is_exact = family.examples
    network = network._replace(linear_weights=network.linear_weights + family.offset)
    faulty = faults.inputs[faults.strongest(_log_odds(network, faults.inputs))]
    log_odds = _log_odds(network, normal.inputs)
    strongest = normal.strongest(log_odds)
    chances = np.clip(30 * expit(log_odds[strongest]), min(0.02, _MAX_NORMALS / 2 / max(len(strongest), 1)), 1)
    chances *= _MAX_NORMALS / max(chances.sum(), _MAX_NORMALS)
    is_drawn = random.random(len(chances)) < chances
    inputs = np.vstack((faulty, normal.inputs[strongest[is_drawn]]))
    weights = np.append(np.full(len(faulty), family.miss_weight), family.false_alert_weight / chances[is_drawn])
    weights /= len(faulty) or _NOMINAL_FAULTS
    focus = np.full(len(inputs), 0.0 if is_exact else _FOCUS)
    return _Sample(inputs, np.arange(len(inputs)) < len(faulty), weights, focus, inputs @ family.offset)


def _log_odds(network: Network, inputs: Array) -> Floats:
    """By BLAS, as the gradients are."""
    log_odds = np.empty(len(inputs))
    for start in range(0, len(inputs), _CHUNK):
        chunk = inputs[start : start + _CHUNK]
        log_odds[start : start + _CHUNK] = _forward(network, chunk)[1]
    return log_odds


def _forward(network: Network, inputs: Array) -> tuple[Array, Array]:
    """The hidden units, and the log odds."""
    hidden = np.maximum(inputs @ network.hidden_weights + network.hidden_biases, 0)
    return hidden, hidden @ network.output_weights + inputs @ network.linear_weights + network.bias


def _gradients(network: Network, sample: _Sample, decay: float) -> Network:
    inputs, is_faulty, weights, focus, offsets = sample
    hidden, log_odds = _forward(network, inputs)
    chances = expit(log_odds + offsets)
    trust = (np.where(is_faulty, chances, 1 - chances) + 0.02) ** focus
    at_output = ((chances - is_faulty) * weights * trust).astype(np.float32)
    at_hidden = np.outer(at_output, network.output_weights) * (hidden > 0)
    return Network(
        inputs.T @ at_hidden + decay * network.hidden_weights,
        at_hidden.sum(axis=0),
        hidden.T @ at_output + decay * network.output_weights,
        inputs.T @ at_output + decay * network.linear_weights,
        at_output.sum(keepdims=True),
    )


def _constrain(network: Network, kinds: Inputs, signs: Array) -> None:
    """Every path from evidence to the output rises."""
    is_evidence, is_used = kinds
    network.hidden_weights[is_evidence] = signs * np.maximum(signs * network.hidden_weights[is_evidence], 0)
    network.output_weights[:] = signs * np.maximum(signs * network.output_weights, 0)
    network.linear_weights[is_evidence] = np.maximum(network.linear_weights[is_evidence], 0)
    network.hidden_weights[~is_used] = 0
    network.linear_weights[~is_used] = 0


class _Adam:
    """Changes a network in place, at a rate that falls evenly to nothing."""

    def __init__(self, network: Network, all_steps: int) -> None:
        self.network = network
        self.all_steps = all_steps
        self.steps = 0
        self.means = [np.zeros_like(part) for part in network]
        self.squares = [np.zeros_like(part) for part in network]

    def step(self, gradients: Network) -> None:
        rate = _RATE * (1 - self.steps / self.all_steps)
        self.steps += 1
        for part, gradient, mean, square in zip(self.network, gradients, self.means, self.squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            part -= rate * mean / (np.sqrt(square / (1 - 0.99**self.steps)) + 1e-8)
