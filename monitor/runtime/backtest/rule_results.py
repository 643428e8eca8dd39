"""What each rule of a labelled replay hit, and what nothing else would have caught."""

import numpy as np
import pandas as pd

from detectors.arrays import Bools, Floats
from monitor.config.schema import Config
from monitor.pipeline.decisions import Decisions


class RuleResults:
    def __init__(self, config: Config) -> None:
        self._config = config
        count = len(config.rules)
        self._catches = np.array([rule.effect != "allow" for rule in config.rules], np.bool_)
        self._is_live = np.array([not rule.shadow for rule in config.rules], np.bool_)
        self._hits, self._frauds, self._amount, self._frauds_alone, self._amount_alone = np.zeros((5, count))

    def add(self, decisions: Decisions, fraud: Bools, amount: Floats) -> None:
        self._hits += decisions.hits.sum(axis=1)
        of_frauds, amount = decisions.hits[:, fraud], amount[fraud]
        self._frauds += of_frauds.sum(axis=1)
        self._amount += of_frauds @ amount

        by_model = (decisions.own_score > self._config.alerts.threshold) & ~decisions.met("allow")
        caught = of_frauds & (self._catches & self._is_live)[:, np.newaxis]
        by_other_rules = caught.sum(axis=0) > caught
        alone = of_frauds & ~by_other_rules & ~by_model[fraud]
        self._frauds_alone += alone.sum(axis=1)
        self._amount_alone += alone @ amount

    def table(self, has_amounts: bool) -> pd.DataFrame:
        """A rule that allows catches nothing: its frauds are those that it matched."""
        catches = self._catches
        with_amounts = self._catches & has_amounts
        columns = {
            "action": [rule.shown_effect for rule in self._config.rules],
            "hits": self._hits.astype(np.int64),
            "frauds": self._frauds.astype(np.int64),
            "precision": np.where(catches & (self._hits > 0), self._frauds / np.maximum(self._hits, 1), np.nan),
            "amount_caught": np.where(with_amounts, self._amount, np.nan),
            "frauds_alone": np.where(catches, self._frauds_alone, np.nan),
            "amount_alone": np.where(with_amounts, self._amount_alone, np.nan),
        }
        return pd.DataFrame(columns, index=self._config.rule_names)
