"""A small autoencoder, trained by scikit-learn and refit as the stream goes."""

from functools import partial

import numpy as np

from detectors.arrays import Floats
from detectors.contract import at_least
from detectors.models.isolation_forest import without_isolated
from detectors.models.scaled_model import ScaledModel
from detectors.numerics.rowwise import product
from detectors.refit import Refit

_STEPS = 400  # of gradient descent
_BATCH = 128  # rows a step
_LEARNING_RATE = 0.02  # high, since the steps are few


class AutoencoderModel(ScaledModel):
    """Its raw score is the distance from a row to its reconstruction."""

    learned = (*ScaledModel.learned, "encoder", "encoder_bias", "decoder", "decoder_bias")

    def __init__(self, hidden: int | None = None, seed: int = 0) -> None:
        super().__init__()
        self.hidden = hidden
        self.seed = seed
        self.encoder = np.empty(0)
        self.encoder_bias = np.empty(0)
        self.decoder = np.empty(0)
        self.decoder_bias = np.empty(0)

    def learn(self, scaled: Floats) -> None:
        from sklearn.neural_network import MLPRegressor

        hidden = self.hidden if self.hidden else max(scaled.shape[1] // 2, 1)
        network = MLPRegressor(
            hidden_layer_sizes=[hidden],
            activation="tanh",
            batch_size=_BATCH,
            learning_rate_init=_LEARNING_RATE,
            random_state=self.seed,
        )
        normal = without_isolated(scaled, self.seed)  # or it would learn to reconstruct a group of anomalies too
        # One pass over so many draws costs the same for any number of rows.
        drawn = normal[np.random.default_rng(self.seed).integers(len(normal), size=_STEPS * _BATCH)]
        network.partial_fit(drawn, drawn.squeeze())
        self.encoder, self.decoder = network.coefs_
        self.encoder_bias, self.decoder_bias = network.intercepts_

    def raw_score(self, scaled: Floats) -> Floats:
        code = np.tanh(product(scaled, self.encoder) + self.encoder_bias)
        reconstruction = product(code, self.decoder) + self.decoder_bias
        return np.asarray(np.sqrt(np.square(reconstruction - scaled).sum(axis=1)))


class Autoencoder(Refit):
    """How badly a row survives a narrow layer that was trained on the recent rows. After Hawkins et al. (2002).

    It sees broken relations between columns, and has little to go on where the columns are independent.

    >>> rows = np.random.default_rng(0).normal(size=(300, 3))
    >>> rows[-1] = 6
    >>> int(np.nanargmax(Autoencoder().process(rows).score))
    299

    Args:
        hidden: The units of the narrow layer. At 0 it has half as many as there are columns.
        window: The recent rows that each fit uses.
        every: The most rows between two fits.
        seed: Seeds the weights and the order of training.
    """

    def __init__(self, *, hidden: int = 0, window: int = 4096, every: int = 500_000, seed: int = 0) -> None:
        at_least(0, hidden=hidden, seed=seed)
        super().__init__(partial(AutoencoderModel, hidden, seed), window=window, every=every)
