"""Why a batch's events were flagged, and which incidents they belong to."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from detectors.arrays import Bools, Ints
from monitor.alerts.alert import RaisedAlert
from monitor.alerts.incidents import Incidents
from monitor.alerts.reasons import Reason


class OfField(NamedTuple):
    """What a batch did to the incidents of the key, or of another entity."""

    incidents: Incidents
    slots: Ints
    raised: list[RaisedAlert]


@dataclass
class Explanations:
    """Nothing is worked out until it is asked for, which must be before the next batch."""

    reasons: Callable[[int], list[Reason]]
    key: str
    at_fault: dict[str, Bools]
    fields: dict[str, OfField] = field(default_factory=dict)

    def field_at_fault(self, row: int) -> str:
        return next((name for name, rows in self.at_fault.items() if rows[row]), self.key)

    def incident(self, row: int) -> str | None:
        """Of a flagged event: the one that was open once it had been scored."""
        name = self.field_at_fault(row)
        slot = int(self.fields[name].slots[row])
        raised = self._raised_by_slot.get((name, slot))
        if not raised:
            return self.fields[name].incidents.open_incident(slot)
        if earlier := [each.alert for each in raised if each.row <= row]:
            return earlier[-1]["incident"] if earlier[-1]["status"] == "firing" else None
        following = raised[0]
        was_open = following.alert["status"] == "resolved" or following.replaces
        return following.alert["incident"] if was_open else None

    @cached_property
    def _raised_by_slot(self) -> dict[tuple[str, int], list[RaisedAlert]]:
        by_slot = defaultdict(list)
        for name, of_field in self.fields.items():
            for each in of_field.raised:
                by_slot[name, each.slot].append(each)
        return by_slot
