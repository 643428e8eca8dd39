"""What each series is called, for alerts and metrics that no single event causes."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from detectors.arrays import Ints
from detectors.state import State, Stateful
from monitor.alerts.alert import Subject
from monitor.alerts.incidents import LabelTest
from monitor.alerts.reasons import Reason
from monitor.common.masking import mask
from monitor.config.schema import Config
from monitor.stream.slots import Keys

_MAX_NAME_LENGTH = 200


class Names(Stateful):
    learned = ("names", "given")

    def __init__(self, field: str | None, config: Config, tag_prefix: str) -> None:
        self.field = field
        self.mask_cards = config.mask_cards
        self.tag_prefix = tag_prefix
        self._fields = config.fields
        self.names: list[str] = []  # by slot
        self.given = 0
        self._replaced: dict[int, list[tuple[int, str]]] = {}  # in the last batch: by slot, each row and old name

    def state(self) -> State:
        return {"names": self.names.copy(), "given": self.given}  # a deep copy of many names is slow

    def learn(self, keys: Keys, texts: Mapping[str, pa.Array]) -> None:
        self._replaced = {}
        if not self.field or not keys.fresh.any():
            return
        rows = np.flatnonzero(keys.fresh)
        names = texts[self.field].take(rows).to_pylist()
        for row, slot, name in zip(rows.tolist(), keys.slots[rows].tolist(), names, strict=True):
            self._give(row, slot, name)

    def of(self, slot: int) -> str | None:
        return self.names[slot] if self.field else None

    def labels(self, slot: int) -> dict[str, str]:
        """Of the series that has this slot now. It takes some microseconds, so keep what is needed for each point."""
        return self._fields.labels_of(self.field, self.names[slot]) if self.field else {}

    def slots_where(self, test: LabelTest) -> Ints:
        return np.flatnonzero([test(self.labels(slot)) for slot in range(len(self.names))])

    def before(self, row: int) -> list[str]:
        """By slot, the names just before that row of the last batch. A slot that was yet unused has its first."""
        names = self.names.copy()
        for slot in self._replaced:
            names[slot] = self._name_before(slot, row)
        return names

    def subject(self, slot: int, row: int, reasons: list[Reason]) -> Subject:
        """The series that had this slot just before that row of the last batch."""
        if not self.field:
            return Subject({}, reasons, identity=self.tag_prefix, unlabelled_title="The whole stream")
        name = self._name_before(slot, row)
        return Subject(self._fields.labels_of(self.field, name), reasons, identity=name)

    def _name_before(self, slot: int, row: int) -> str:
        return next((earlier for at, earlier in self._replaced.get(slot, ()) if at >= row), self.names[slot])

    def _give(self, row: int, slot: int, name: str) -> None:
        if self.mask_cards:
            name = mask(name, f"{self.tag_prefix}s{self.given}")
        if not self._fields.holds_label_sets(self.field):
            name = name[:_MAX_NAME_LENGTH]
        self.given += 1
        while len(self.names) <= slot:
            self.names.append(name)
        self._replaced.setdefault(slot, []).append((row, self.names[slot]))
        self.names[slot] = name
