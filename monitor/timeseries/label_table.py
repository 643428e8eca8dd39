"""The labels of all series as columns of codes, for questions about the whole fleet."""

from collections import defaultdict

import numpy as np

from detectors.arrays import Ints
from monitor.alerts.causes import ABSENT
from monitor.config.fields import Fields
from monitor.timeseries.names import Names

_MAX_STALE = 4  # times as many names as there are series; then the codes of those that are gone are dropped


class LabelTable:
    """It is made from the names when someone asks, and is no part of the state. So a code means nothing by itself."""

    def __init__(self, names: Names, fields: Fields) -> None:
        self._names = names
        self._fields = fields
        self._clear()

    def _clear(self) -> None:
        self._shown: list[str] = []
        self._codes: dict[str, Ints] = {}
        self._values: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._slots: dict[frozenset[tuple[str, str]], int] = {}
        self._coded = 0

    def move_to(self, row: int) -> None:
        """Show the series that had the slots just before that row of the last batch."""
        names = self._names.before(row)
        if names == self._shown:
            return
        if self._coded > _MAX_STALE * len(names):
            self._clear()
        changed = [slot for slot, (name, shown) in enumerate(zip(names, self._shown, strict=False)) if name != shown]
        changed += range(len(self._shown), len(names))
        self._shown = names
        self._slots = {}
        self._coded += len(changed)

        for label, codes in self._codes.items():
            self._codes[label] = np.append(codes, np.empty(len(names) - len(codes), np.int64))
            self._codes[label][changed] = ABSENT
        for slot in changed:
            for label, value in self.of(slot).items():
                if label not in self._codes:
                    self._codes[label] = np.full(len(names), ABSENT)
                known = self._values[label]
                self._codes[label][slot] = known.setdefault(value, len(known))

    def of(self, slot: int) -> dict[str, str]:
        return self._fields.labels_of(str(self._names.field), self._shown[slot])

    def codes(self, slots: Ints) -> dict[str, Ints]:
        """In the order of the key's columns, or else of the alphabet."""
        order = [label for label in self._fields.key_columns if label in self._codes] or sorted(self._codes)
        return {label: self._codes[label][slots] for label in order}

    def values(self, slots: Ints) -> dict[str, set[str]]:
        """Those that each label has among these series."""
        found = {}
        for label, codes in self.codes(slots).items():
            values = list(self._values[label])
            found[label] = {values[code] for code in np.unique(codes[codes != ABSENT]).tolist()}
        return found

    def slots_with(self, labels: dict[str, str]) -> Ints:
        """Of the series that have these labels, and perhaps more."""
        has_all = np.ones(len(self._shown), np.bool_)
        for label, value in labels.items():
            if value not in self._values.get(label, ()):
                return np.zeros(0, np.int64)
            has_all &= self._codes[label] == self._values[label][value]
        return np.flatnonzero(has_all)

    def slot_of(self, labels: dict[str, str]) -> int | None:
        """Of the series with just these labels."""
        if not self._slots:
            self._slots = {frozenset(self.of(slot).items()): slot for slot in range(len(self._shown))}
        return self._slots.get(frozenset(labels.items()))
