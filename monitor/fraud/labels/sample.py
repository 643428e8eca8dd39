"""The labelled events that the classifier trains on: a capped and deterministic sample."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from detectors.state import Stateful
from monitor.stream.digests import scrambled

_SIZE, _MIN_SIZE, _ROWS_A_FRAUD = 60_000, 10_000, 10
_NONE = -1e300
_FRAUD_IMPORTANCE = 500.0
_IMPORTANCE_A_SURPRISE = 2.0  # as a logarithm; a genuine event that scored high has the most to teach
_HELD_OUT = 6  # one row in so many

_ROW = np.dtype([("number", "i8"), ("stamp", "i8"), ("priority", "f8"), ("log_importance", "f8"), ("fraud", "?")])


class Training(NamedTuple):
    features: Array
    fraud: Bools
    weight: Floats
    """How many events each row stands for, with old ones counting for less."""
    held_out: Bools


class Sample(Stateful):
    """Priority sampling, after Duffield, Lund and Thorup (2007): the rows with the highest importance over a random
    number are kept. Importance grows with time, so old rows give way. The random number comes from the event's."""

    learned = ("rows", "features", "cutoff")

    def __init__(self, history: int) -> None:
        self.history = history
        self.rows: Array = np.zeros(0, _ROW)
        self.features: Array = np.zeros((0, 0), np.float16)
        self.cutoff = _NONE  # the priority of the best row that was left out
        self._added: list[tuple[Array, Array]] = []
        self._added_rows = 0

    def state(self) -> dict[str, object]:
        self._trim()
        return super().state()

    def choose(self, labels: Array, records: Array) -> tuple[Ints, Array]:
        """The labels that may enter, and their rows for `add`. A correction enters wherever the mistake did."""
        rows = np.zeros(len(labels), _ROW)
        rows["number"], rows["stamp"], rows["fraud"] = labels["number"], records["stamp"], labels["fraud"]
        ceiling = np.log(_FRAUD_IMPORTANCE)
        by_score = np.minimum(_IMPORTANCE_A_SURPRISE * np.nan_to_num(records["score"]), ceiling)
        rows["log_importance"] = np.where(labels["fraud"] | labels["corrects"], ceiling, by_score)
        random = ((scrambled(rows["number"]) >> np.uint64(11)) + 1.0) / 2.0**53
        rows["priority"] = rows["log_importance"] + self._growth(rows) - np.log(random)
        chosen = np.flatnonzero((rows["priority"] > self.cutoff) & ~np.isnan(records["score"]) & (records["time"] != 0))
        return chosen, rows[chosen]

    def add(self, rows: Array, features: Array) -> None:
        if len(rows):
            self._added.append((rows, features))
            self._added_rows += len(rows)
        if self._added_rows > _SIZE or len(self._added) > 1000:
            self._trim()

    def training(self, newest: int) -> Training:
        """The rows of the `history` before the stamp `newest`, each with its last label."""
        self._trim()
        _, from_the_end = np.unique(self.rows["number"][::-1], return_index=True)
        kept = len(self.rows) - 1 - from_the_end
        kept = kept[self.rows["stamp"][kept] >= newest - self.history]
        # A few frauds cannot teach more for being among more genuine rows, and the fit would be as slow.
        size = _MIN_SIZE + _ROWS_A_FRAUD * int(self.rows["fraud"][kept].sum())
        priorities = self.rows["priority"][kept]
        cutoff = max(self.cutoff, _first_left_out(priorities, size))
        kept = kept[priorities > cutoff]
        rows = self.rows[kept]
        log_weight = np.maximum(self._growth(rows), cutoff - rows["log_importance"])
        weight = np.exp(log_weight - log_weight.max(initial=_NONE))
        return Training(self.features[kept], rows["fraud"].copy(), weight, rows["number"] % _HELD_OUT == 0)

    def _growth(self, rows: Array) -> Floats:
        return np.asarray(rows["stamp"] / self.history)

    def _trim(self) -> None:
        """However often this runs, the rows that it leaves are the same."""
        if not self._added:
            return
        parts = [(self.rows, self.features), *self._added] if len(self.rows) else self._added
        rows, features = (np.concatenate(column) for column in zip(*parts, strict=True))
        self.cutoff = max(self.cutoff, _first_left_out(rows["priority"], _SIZE))
        kept = rows["priority"] > self.cutoff
        self.rows, self.features = rows[kept], features[kept]
        self._added = []
        self._added_rows = 0


def _first_left_out(priorities: Floats, size: int) -> float:
    return float(np.partition(priorities, -size - 1)[-size - 1]) if len(priorities) > size else _NONE
