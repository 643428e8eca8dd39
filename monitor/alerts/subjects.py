"""Names the event that an alert is about, with card numbers masked."""

from monitor.alerts.alert import Subject
from monitor.alerts.reasons import Reason
from monitor.card_numbers import mask
from monitor.config.schema import Config
from monitor.decode.events import Events


def event_subject(events: Events, row: int, reasons: list[Reason], config: Config, tag: str) -> Subject:
    fields = config.fields
    key, event_id = (events.texts[name][row].as_py() if name else None for name in (fields.key, fields.id))
    name = key
    if config.mask_cards:
        if key:
            name, key, event_id = mask(key, tag), mask(key), without_card(event_id, key)
        for reason in reasons:
            if isinstance(reason["observed"], str):
                reason["observed"], reason["text"] = mask(reason["observed"]), mask(reason["text"])
    identity = key, event_id, events.values[row].tolist()
    return Subject(f"{fields.key} {name}" if name else "", name, event_id, reasons, identity)


def without_card(event_id: str | None, key: str | None) -> str | None:
    """One long id in ten passes for a card number, so an id loses only the card that is its own event's key."""
    return event_id.replace(key, mask(key)) if event_id and key else event_id
