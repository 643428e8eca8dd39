"""What each series is called, for alerts and metrics that no single event causes."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from detectors.state import State, Stateful
from monitor.alerts.alert import Subject
from monitor.alerts.reasons import Reason
from monitor.common.masking import mask
from monitor.stream.slots import Keys

_LONGEST_NAME = 200


class Names(Stateful):
    learned = ("names", "given")

    def __init__(self, field: str | None, mask_cards: bool, tag_prefix: str) -> None:
        self.field, self.mask_cards, self.tag_prefix = field, mask_cards, tag_prefix
        self.names: list[str] = []  # by slot
        self.given = 0
        self._replaced: dict[int, list[tuple[int, str]]] = {}

    def state(self) -> State:
        return {"names": self.names.copy(), "given": self.given}

    def learn(self, keys: Keys, texts: Callable[[str], pa.Array]) -> None:
        self._replaced = {}
        if not self.field or not keys.fresh.any():
            return
        rows = np.flatnonzero(keys.fresh)
        for row, slot, name in zip(
            rows.tolist(), keys.slots[rows].tolist(), texts(self.field).take(rows).to_pylist(), strict=True
        ):
            name = (mask(name, f"{self.tag_prefix}s{self.given}") if self.mask_cards else name)[:_LONGEST_NAME]
            self.given += 1
            self.names += [name] * (slot + 1 - len(self.names))
            self._replaced.setdefault(slot, []).append((row, self.names[slot]))
            self.names[slot] = name

    def of(self, slot: int) -> str | None:
        return self.names[slot] if self.field else None

    def subject(self, slot: int, row: int, reasons: list[Reason]) -> Subject:
        """The series that had this slot just before that row of the last batch."""
        if not self.field:
            return Subject("The whole stream", None, None, reasons, self.tag_prefix)
        name = next((earlier for at, earlier in self._replaced.get(slot, ()) if at >= row), self.names[slot])
        return Subject(f"{self.field} {name}", name, None, reasons, name)
