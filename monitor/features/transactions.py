"""The features of the `transactions` preset."""

import math
from collections.abc import Callable

import numpy as np

from detectors.arrays import Floats
from monitor import wording
from monitor.config.presets.transactions import DROP_WEIGHT
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.features.inputs import Explain, Features, Finding, Inputs, View, compare
from monitor.features.levels import Levels, Standing
from monitor.features.pace import Burst, Pace
from monitor.features.slots import Keys, Slots

_OWN_HISTORY = 3  # events, below which a key is mostly judged by the population
_CURRENCY_HISTORY = 8  # amounts that a currency needs before one in it can be judged
_LEAST_BURST = 3.0


class Transactions(Features):
    """Each amount against its key's and each entity's history, and each key's and entity's pace.

    Amounts are compared by the logarithm of their size, so a refund counts like the charge that it undoes, and
    less the usual level of their currency, status and categories, so a flight is not a spike for being a flight.
    """

    learned = ("slots", "levels", "paces")

    def __init__(self, config: Config) -> None:
        fields = self.fields = config.fields
        self.key, self.time = str(fields.key), str(fields.time)
        self.contexts = [name for name in (fields.currency, fields.status, *fields.categories) if name]
        self.entities = [self.key, *fields.entities]
        self.slots = {name: Slots(config.limits.keys) for name in (*self.contexts, *fields.entities)}
        groups = [*self.contexts, *self.entities]
        self.levels = {f"{value} by {group}": Levels() for value in fields.values for group in groups}
        self.paces = {name: Pace() for name in self.entities}

    def extract(self, events: Events, keys: Keys) -> Inputs:
        groups = {self.key: keys} | {name: slots.assign(events.digests[name]) for name, slots in self.slots.items()}
        by_key: list[tuple[Floats, Explain]] = []
        whole: list[tuple[Floats, Explain]] = []
        for column, name in enumerate(self.fields.values):
            amounts = events.values[:, column]
            sizes = np.log1p(np.abs(amounts))
            levels = self._without_context(name, sizes, groups)
            explain = _amount_explainer(name, amounts, sizes - levels)
            for entity in self.entities:
                standing = self.levels[f"{name} by {entity}"].judge(levels, groups[entity])
                basis = _basis(entity, standing)
                deviation = np.maximum(standing.deviation, DROP_WEIGHT * standing.deviation)
                whole.append((deviation, explain(basis, standing.expected)))
                if entity == self.key:
                    by_key.append((levels, explain(basis, None)))
            if not self.fields.entities:
                whole.append((levels, explain(lambda row: f"across all of {self.key}", None)))
        for entity in self.entities:
            burst = self.paces[entity].judge(events.time, groups[entity])
            whole.append((burst.strength, _pace_explainer(self.time, entity, burst)))
        return Inputs(_view(by_key), _view(whole))

    def _without_context(self, name: str, levels: Floats, groups: dict[str, Keys]) -> Floats:
        for context in self.contexts:
            standing = self.levels[f"{name} by {context}"].judge(levels, groups[context])
            if context == self.fields.currency:
                levels = np.where(standing.history >= _CURRENCY_HISTORY, levels - standing.expected, np.nan)
            else:
                effect = standing.expected - standing.population_mean
                levels = np.where(np.isnan(effect), levels, levels - effect)
        return levels


def _view(columns: list[tuple[Floats, Explain]]) -> View:
    return View(np.column_stack([values for values, _ in columns]), [explain for _, explain in columns])


def _basis(entity: str, standing: Standing) -> Callable[[int], str]:
    def basis(row: int) -> str:
        if standing.history[row] >= _OWN_HISTORY:
            return f"for this {entity}"
        return f"in the population, this {entity} being new"

    return basis


def _amount_explainer(
    name: str, amounts: Floats, context: Floats
) -> Callable[[Callable[[int], str], Floats | None], Explain]:
    """Makes explainers that turn an expected level, the detector's or one given here, back into an amount."""

    def explainer(basis: Callable[[int], str], levels: Floats | None) -> Explain:
        def explain(row: int, expected: float) -> Finding:
            level = expected if levels is None else float(levels[row])
            amount = math.expm1(max(level + context[row], 0))
            return compare(name, float(amounts[row]), -amount if amounts[row] < 0 else amount, basis(row))

        return explain

    return explainer


def _pace_explainer(time: str, entity: str, burst: Burst) -> Explain:
    def explain(row: int, expected: float) -> Finding | None:
        gap, usual = float(burst.gap[row]), float(burst.usual_gap[row])
        if not burst.strength[row] >= _LEAST_BURST:
            return None
        text = (
            f"a burst on this {entity}: {wording.duration(gap)} since its last event, usually {wording.duration(usual)}"
        )
        return Finding(time, gap, wording.rounded(usual, 4), text)

    return explain
