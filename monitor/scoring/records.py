"""The features of the `records` preset."""

import numpy as np
import pyarrow as pa

from detectors.arrays import Floats
from detectors.numerics.wander import Wander
from monitor.alerts.reasons import Finding
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.inputs import Explain, FeatureExtractor, Inputs, View, as_given
from monitor.stream.frequencies import Frequencies
from monitor.stream.slots import Keys


class RecordFeatures(FeatureExtractor):
    """The values, less how far their levels have wandered, and how rare each category is."""

    learned = ("wander", "frequencies")

    def __init__(self, config: Config) -> None:
        self.names = config.fields.values
        self.wander = Wander(len(self.names))
        self.frequencies = {name: Frequencies(config.limits.keys) for name in config.fields.categories}

    def extract(self, events: Events, keys: Keys) -> Inputs:
        wandered = self.wander.process(events.values, *keys)
        given = _steadied(as_given(events.values, self.names), wandered)
        if not self.frequencies:
            return Inputs(given, given, wandered=wandered)
        columns = [given.values]
        explain = list(given.explain)
        is_withheld = np.isnan(events.values).all(axis=1)  # as in a quiet window
        for name, frequencies in self.frequencies.items():
            share = frequencies.of(events.digests[name])
            columns.append(np.where(is_withheld, np.nan, _rarity(share)))
            explain.append(_rarity_explainer(name, events.texts[name], share))
        return Inputs(given, View(np.column_stack(columns), explain), wandered=wandered)


def _steadied(given: View, wandered: Floats) -> View:
    def explainer(column: int) -> Explain:
        return lambda row, expected: given.explain[column](row, expected + float(wandered[row, column]))

    return View(given.values - wandered, [explainer(column) for column in range(len(given.explain))])


def _rarity(share: Floats) -> Floats:
    """In whole steps of a tenfold, so that chance differences between common values count for nothing."""
    return np.asarray(np.maximum(np.floor(-np.log10(share)) - 1, 0))


def _rarity_explainer(name: str, texts: pa.Array, share: Floats) -> Explain:
    def explain(row: int, expected: float) -> Finding | None:
        if not _rarity(share[row]) > expected:
            return None
        value = texts[row].as_py()
        return Finding(name, value, "a commoner value", f"{name} {value} is rare: 1 row in {1 / share[row]:,.0f}")

    return explain
