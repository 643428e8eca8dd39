"""Any of river's anomaly detectors, by name."""

import difflib
import inspect
import math
from typing import Any

import numpy as np

from detectors.arrays import Floats
from detectors.contract import WARM_UP, Verdict, at_least
from detectors.models.windowed import Windowed
from detectors.schedule import Recent
from detectors.state import State

_WRAPPERS = ("QuantileFilter", "ThresholdFilter")  # they turn another detector's scores into decisions
_GIVE_PROBABILITIES = ("GaussianScorer", "HalfSpaceTrees")  # their scores crowd below 1


class River(Windowed):
    """Runs a class of `river.anomaly` row by row, at river's speed.

    The model sees scaled values: 0 to 1 over each column's usual range if it takes `limits`, else deviations from
    the median. One that scores a single target gets a model a column, and the highest score counts. river's
    models export no plain state and some grow without end, so the model is rebuilt from the last `window` rows
    once a window, and on restore.

    >>> values = [*np.random.default_rng(0).normal(50, 2, 300), 80]
    >>> int(np.nanargmax(River(model="StandardAbsoluteDeviation").process(values).score))
    300

    Args:
        model: The class's name, such as `LocalOutlierFactor`.
        options: Its keyword arguments. A `seed` is 0 unless given.
        window: The rows that a rebuilt model learns from.
    """

    in_deviations = False
    learned = ("columns", "schedule", "recent", "scaler", "rows_learned")

    def __init__(self, *, model: str, options: dict[str, Any] | None = None, window: int = 2048) -> None:
        from river import anomaly

        at_least(WARM_UP, window=window)
        names = [name for name in anomaly.__all__ if name not in _WRAPPERS]
        if model not in names:
            nearest = difflib.get_close_matches(model, names, 1, 0)[0]
            raise ValueError(f"river has no anomaly detector {model!r}; did you mean {nearest!r}?")
        self.model_class = getattr(anomaly, model)
        accepted = inspect.signature(self.model_class).parameters
        self.options = dict(options or {})
        if "seed" in accepted:
            self.options.setdefault("seed", 0)
        self.unit_range = "limits" in accepted
        self.per_column = "y" in inspect.signature(self.model_class.score_one).parameters
        self.gives_probabilities = model in _GIVE_PROBABILITIES
        try:
            self.models = [self.model_class(**self.options)]
        except TypeError as error:
            raise ValueError(f"options do not suit river's {model}: {error}") from error
        super().__init__(window)
        self.window = window
        self.recent = Recent(2 * window)  # a restore needs those that the models have learned since, too
        self.rows_learned = 0  # by the present models

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.scaler.fitted:
            self._rebuild(self.recent.last(self.rows_learned))

    def score(self, values: Floats, verdict: Verdict) -> None:
        self.scaler.score_excess(values, verdict)
        verdict.score[:] = [self._score_and_learn(row) for row in self._inputs(verdict.deviation)]

    def fit(self, values: Floats) -> None:
        window = values[-self.window :]
        self.scaler.fit(window)
        self._rebuild(window)

    def _rebuild(self, values: Floats) -> None:
        model_count = self.columns if self.per_column else 1
        self.models = [self.model_class(**self.options) for _ in range(model_count)]
        self.rows_learned = 0
        for row in self._inputs(self.scaler.scaled(values)):
            self._learn(self._arguments(row))

    def _inputs(self, scaled: Floats) -> list[list[float]]:
        if self.unit_range:
            scaled = (scaled - self.scaler.low) / np.maximum(self.scaler.high - self.scaler.low, 1)
        inputs: list[list[float]] = scaled.tolist()
        return inputs

    def _arguments(self, row: list[float]) -> list[tuple[Any, ...]]:
        """For each model, what `score_one` and `learn_one` take: the features, and its target if it has one."""
        if not self.per_column:
            return [(dict(enumerate(row)),)]
        arguments: list[tuple[Any, ...]] = []
        for column in range(len(row)):
            features = dict(enumerate(row))
            target = features.pop(column)
            arguments.append((features, target))
        return arguments

    def _learn(self, arguments: list[tuple[Any, ...]]) -> None:
        self.rows_learned += 1
        for model, given in zip(self.models, arguments, strict=True):
            model.learn_one(*given)

    def _score_and_learn(self, row: list[float]) -> float:
        arguments = self._arguments(row)
        score: float = max(model.score_one(*given) for model, given in zip(self.models, arguments, strict=True))
        self._learn(arguments)
        if self.gives_probabilities:  # spread them out, so that their tail can be continued
            score = -math.log(max(1 - score, 1e-300))
        return score if math.isfinite(score) else math.nan
