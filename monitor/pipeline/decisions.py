"""What is to happen to each event, and which rules it met."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from monitor.config.rules import Action
from monitor.config.schema import Config

ACTIONS: tuple[Action, ...] = ("allow", "review", "block")
ALLOW, REVIEW, BLOCK = range(3)
_ACTION_NAMES = np.array(ACTIONS, object)


class Decisions:
    """A flag means `review`. A rule that blocks wins over all else, and one that allows wins over the score."""

    def __init__(self, config: Config, flagged: Bools, own_score: Floats, hits: Bools | None = None) -> None:
        self._config = config
        self._flagged = flagged
        self.own_score = own_score
        """The model's, before any rule raised or cleared it."""
        self.hits = np.zeros((len(config.rules), len(flagged)), np.bool_) if hits is None else hits
        """A row for each of the config's rules, those in shadow too, and a column for each event."""

    def __getitem__(self, rows: Ints) -> "Decisions":
        return Decisions(self._config, self._flagged[rows], self.own_score[rows], self.hits[:, rows])

    @staticmethod
    def join(parts: Sequence["Decisions"]) -> "Decisions":
        flagged = np.concatenate([part._flagged for part in parts])
        own_score = np.concatenate([part.own_score for part in parts])
        return Decisions(parts[0]._config, flagged, own_score, np.hstack([part.hits for part in parts]))

    @cached_property
    def actions(self) -> Array:
        """Each event's place in `ACTIONS`."""
        config = self._config
        actions = np.where(self._flagged, REVIEW, ALLOW)
        if config.actions and config.actions.block_above is not None:
            actions[(self.own_score > config.actions.block_above) & ~self.met("allow")] = BLOCK
        if len(self.rows_with_hits):
            actions[self.met("block")] = BLOCK
        return actions

    @cached_property
    def rows_with_hits(self) -> Ints:
        return np.flatnonzero(self.hits.any(axis=0)) if np.count_nonzero(self.hits) else np.zeros(0, np.int64)

    def met(self, action: Action) -> Bools:
        """The events that meet a rule with this action, which is not in shadow."""
        chosen = [place for place, rule in enumerate(self._config.rules) if rule.effect == action and not rule.shadow]
        return np.asarray(self.hits[chosen].any(axis=0))

    def action_at(self, row: int) -> Action:
        return ACTIONS[int(self.actions[row])]

    def rules_at(self, row: int) -> list[str]:
        places = np.flatnonzero(self.hits[:, row]).tolist()
        return [self._config.rule_names[place] for place in places]

    def hits_by_rule(self) -> list[tuple[str, int]]:
        return list(zip(self._config.rule_names, self.hits.sum(axis=1).tolist(), strict=True))

    def columns(self) -> dict[str, Array]:
        """For the scores table, if the config has rules or actions."""
        return self.in_words() if self._config.rules or self._config.actions else {}

    def in_words(self) -> dict[str, Array]:
        return {"action": _ACTION_NAMES[self.actions], "rules": self.joined_rules()}

    def joined_rules(self) -> Array:
        """Events meet few different sets of rules, so each set is put into words once."""
        names = np.full(len(self._flagged), "", object)
        rows = self.rows_with_hits
        if len(rows):
            bits = np.ascontiguousarray(np.packbits(self.hits[:, rows], axis=0).T)
            _, first, sets = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)
            names[rows] = np.array([",".join(self.rules_at(row)) for row in rows[first]], object)[sets]
        return names
