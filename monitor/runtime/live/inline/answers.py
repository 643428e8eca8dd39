"""What a caller is told of each event."""

import math
import re

import numpy as np
from pydantic_core import to_json

from monitor.common.masking import MAYBE_A_CARD, without_cards
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.pipeline.decisions import ACTIONS, ALLOW
from monitor.pipeline.result import BatchResult

_MAYBE_A_CARD = re.compile(MAYBE_A_CARD)


def answers_of(result: BatchResult, config: Config) -> list[bytes]:
    """As JSON, for each accepted event."""
    events, decisions, explanations = result.events, result.decisions, result.explanations
    if not events:
        return []
    assert decisions is not None
    assert explanations is not None
    assert result.versions is not None

    scores = [None if math.isnan(score) else score for score in result.scores["score"].tolist()]
    columns = zip(_event_ids(events, config), scores, decisions.actions.tolist(), strict=True)
    answers = [
        {"event_id": event_id, "score": score, "action": ACTIONS[action], "rules": [], "reasons": [], "incident": None}
        for event_id, score, action in columns
    ]
    for row in np.flatnonzero(decisions.hits.any(axis=0)).tolist():
        answers[row]["rules"] = decisions.rules_at(row)
    for row in np.flatnonzero(decisions.actions != ALLOW).tolist():
        answers[row]["reasons"] = explanations.reasons(row)
        if result.scores["flagged"][row]:
            answers[row]["incident"] = explanations.incident(row)
    return [to_json(answer | result.versions.at(row), inf_nan_mode="null") for row, answer in enumerate(answers)]


def _event_ids(events: Events, config: Config) -> list[str | None]:
    field = config.fields.id
    if not field:
        return [None] * len(events)
    ids: list[str | None] = events.texts[field].to_pylist()
    if config.mask_cards:
        for row, event_id in enumerate(ids):
            if event_id and _MAYBE_A_CARD.search(event_id):
                others = (texts[row].as_py() for name, texts in events.texts.items() if name != field)
                ids[row] = without_cards(event_id, others)
    return ids
