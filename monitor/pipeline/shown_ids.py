"""Events' ids as they may be shown. A card number in one is masked, but a long serial number stays whole."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Bools
from detectors.state import Stateful
from monitor.common.masking import MAYBE_A_CARD, is_serial_number, mask, without_cards
from monitor.config.schema import Config
from monitor.decode.events import Events

_SAMPLE = 200  # ids
_ENOUGH = 3  # more that are serial numbers than that are not


class SerialIds(Stateful):
    """Tells from a stream's first ids whether they are serial numbers, one in ten of which passes for a card's."""

    learned = ("seen", "lead")

    def __init__(self, field: str | None) -> None:
        self.field = field
        self.seen = self.lead = 0

    def of(self, events: Events) -> Bools:
        """For each event, whether that was known before it."""
        are_serial = np.zeros(len(events), np.bool_)
        row = 0
        while self.field and row < len(events) and self.seen < _SAMPLE and self.lead < _ENOUGH:
            self.lead += 1 if is_serial_number(events.texts[self.field][row].as_py() or "") else -1
            self.seen += 1
            row += 1
        are_serial[row:] = self.lead >= _ENOUGH
        return are_serial


def shown_id(events: Events, row: int, is_serial: bool, config: Config) -> str | None:
    field = config.fields.id
    event_id: str | None = events.texts[field][row].as_py() if field else None
    if not (event_id and config.mask_cards):
        return event_id
    return masked_id(event_id, (texts[row].as_py() for name, texts in events.texts.items() if name != field), is_serial)


def masked_id(event_id: str, other_cells: Iterable[str | None], is_serial: bool) -> str:
    event_id = without_cards(event_id, other_cells)
    return event_id if is_serial else mask(event_id)


def shown_ids(events: Events, are_serial: Bools, config: Config) -> pa.Array:
    if not config.fields.id:
        return pa.nulls(len(events), pa.string())
    ids = events.texts[config.fields.id]
    if not config.mask_cards:
        return ids
    is_suspect = _may_hold_cards(ids)
    if is_suspect.any():
        others = [_may_hold_cards(texts) for name, texts in events.texts.items() if name != config.fields.id]
        is_suspect &= np.logical_or.reduce([~are_serial, *others])
    masked = [shown_id(events, row, are_serial[row], config) for row in np.flatnonzero(is_suspect).tolist()]
    return pc.replace_with_mask(ids, is_suspect, pa.array(masked, pa.string())) if masked else ids


def _may_hold_cards(texts: pa.Array) -> Bools:
    return np.array(pc.match_substring_regex(texts, MAYBE_A_CARD).fill_null(False))
