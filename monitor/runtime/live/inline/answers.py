"""What a caller is told of each event."""

import re

from pydantic_core import to_json

from monitor.common.masking import MAYBE_A_CARD
from monitor.config.schema import Config
from monitor.pipeline.decisions import ACTIONS, ALLOW
from monitor.pipeline.result import BatchResult
from monitor.pipeline.shown_ids import shown_id

_MAYBE_A_CARD = re.compile(MAYBE_A_CARD)
_UNREMARKABLE = {"rules": (), "reasons": (), "incident": None}


def answers_of(result: BatchResult, config: Config) -> list[bytes]:
    """As JSON, for each accepted event."""
    events = result.events
    decisions = result.decisions
    explanations = result.explanations
    if not events:
        return []
    assert decisions is not None
    assert explanations is not None
    assert result.versions is not None

    ids = _event_ids(result, config)
    stamps = result.versions.of_rows(range(len(events)))
    columns = zip(ids, result.scores["score"].tolist(), decisions.actions.tolist(), stamps, strict=True)
    answers: list[dict[str, object]] = [
        {"event_id": event_id, "score": score, "action": ACTIONS[action], **_UNREMARKABLE, **stamp}
        for event_id, score, action, stamp in columns
    ]
    for row in decisions.rows_with_hits.tolist():
        answers[row]["rules"] = decisions.rules_at(row)
    for row in (decisions.actions != ALLOW).nonzero()[0].tolist():
        answers[row]["reasons"] = explanations.reasons(row)
        if result.scores["flagged"][row]:
            answers[row]["incident"] = explanations.incident(row)
    return [to_json(answer, inf_nan_mode="null") for answer in answers]


def _event_ids(result: BatchResult, config: Config) -> list[str | None]:
    """As `shown_ids`, which compiles its pattern at each call."""
    events, field = result.events, config.fields.id
    assert events is not None
    assert result.serial_ids is not None
    ids: list[str | None] = events.texts[field].to_pylist() if field else [None] * len(events)
    for row, event_id in enumerate(ids):
        if event_id and _MAYBE_A_CARD.search(event_id):
            ids[row] = shown_id(events, row, result.serial_ids[row], config)
    return ids
