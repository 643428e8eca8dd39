"""Fits the series detector's model on every family, and writes it where the detector reads it.

MONITOR_DATA=FOLDER python -m training.fit
"""

from collections.abc import Callable, Mapping, Set

import numpy as np

from detectors.series import features, model, pooling
from detectors.series.model import Experts, Model, Network, OfKeys, OfSeries, Scale
from training import calibration, network
from training.corpus import Corpus, Figure, key_examples, load
from training.examples import Examples
from training.recipes import OF_KEYS, OF_SERIES, Expert, Recipe

_CLEAN_SLOPE = 1.5  # so that the clean networks have little say in ranking the points that they do not flag


def fit(corpus: Corpus) -> Model:
    series = fit_series(corpus)
    return Model(series, fit_keys(corpus, series.experts))


def fit_series(corpus: Corpus, unused: Set[str] = frozenset()) -> OfSeries:
    """No network gives weight to an input that has an `unused` part in its name."""

    def scale_of(log_odds: Figure) -> Scale:
        return calibration.of_series(corpus.of_normal_points(log_odds))

    experts = _fit_experts(OF_SERIES, corpus.singles, scale_of, unused)
    log_odds = corpus.of_normal_points(experts.log_odds)
    scale = calibration.of_series(log_odds)
    suddenness = corpus.of_normal_points(lambda inputs: inputs[:, features.SUDDENNESS])
    displacement = corpus.of_normal_points(lambda inputs: inputs[:, features.DISPLACEMENT])
    return OfSeries(
        experts,
        scale,
        severity=calibration.of_severity(model.severity(scale.surprise(log_odds), suddenness)),
        suddenness=calibration.of_suddenness(suddenness),
        displacement=calibration.of_displacement(displacement),
    )


def fit_keys(corpus: Corpus, of_series: Experts, unused: Set[str] = frozenset()) -> OfKeys:
    examples = {name: key_examples(name, family, of_series.log_odds) for name, family in corpus.keys.items()}
    normal = np.concatenate([each.normal.inputs for each in examples.values() if not each.is_exact])

    def scale_of(log_odds: Figure) -> Scale:
        return calibration.of_keys(log_odds(normal))

    experts = _fit_experts(OF_KEYS, examples, scale_of, unused)
    return OfKeys(experts, scale_of(experts.log_odds), lone=calibration.of_lone_values(normal[:, pooling.LONE]))


def _fit_experts(
    recipe: Recipe, examples: Mapping[str, Examples], scale_of: Callable[[Figure], Scale], unused: Set[str]
) -> Experts:
    """Each is moved so that, on its own, it would alert from log odds of 0."""
    of_real = _fit_network(recipe, recipe.of_real, examples, unused)
    threshold = calibration.threshold(scale_of(of_real.log_odds))
    networks = [_rescaled(of_real, threshold, 1.0)]
    for expert, limit in recipe.of_clean:
        networks.append(_rescaled(_fit_network(recipe, expert, examples, unused), limit, _CLEAN_SLOPE))
    return Experts(tuple(networks))


def _fit_network(recipe: Recipe, expert: Expert, examples: Mapping[str, Examples], unused: Set[str]) -> Network:
    """Only on exact labels may the fit make up for the plain weights, so that they raise no alert in clean noise."""
    plain = np.array([expert.plain.get(name, 0.0) for name in recipe.inputs], np.float32)
    families = [
        network.Family(each, *expert.weights[name], offset=plain if each.is_exact else np.zeros_like(plain))
        for name, each in examples.items()
        if name in expert.weights
    ]
    left_out = unused | expert.unused
    is_used = np.array([left_out.isdisjoint([name, *name.split("/")]) for name in recipe.inputs])
    fitted = network.fit(families, network.Inputs(np.isin(recipe.inputs, recipe.monotone), is_used), expert.settings)
    return fitted._replace(linear_weights=fitted.linear_weights + plain)


def _rescaled(fitted: Network, origin: float, slope: float) -> Network:
    return fitted._replace(
        output_weights=slope * fitted.output_weights,
        linear_weights=slope * fitted.linear_weights,
        bias=slope * (fitted.bias - origin),
    )


if __name__ == "__main__":
    fit(load()).save(model.PATH)
