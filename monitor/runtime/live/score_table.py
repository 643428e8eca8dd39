"""Every event's score, for decisions and audit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.common.masking import MAYBE_A_CARD, mask, without_cards
from monitor.config.schema import Config
from monitor.pipeline.result import BatchResult


def score_table(result: BatchResult, config: Config, tag_prefix: str) -> pa.Table:
    """The scores, with what tells which event each belongs to."""
    events, fields = result.events, config.fields
    assert events is not None
    assert result.key_first_seen is not None
    absent = pa.nulls(len(events), pa.string())
    key, event_id = (events.texts[name] if name else absent for name in (fields.key, fields.id))
    holders = [events.texts[name] for name in fields.texts if name != fields.id]
    if config.mask_cards and any(pc.match_substring_regex(each, MAYBE_A_CARD).true_count for each in holders):
        rows = zip(event_id.to_pylist(), *(each.to_pylist() for each in holders), strict=True)
        event_id = pa.array([without_cards(each, cells) for each, *cells in rows], pa.string())
        tagged = zip(key.to_pylist(), result.key_first_seen, strict=True)
        key = pa.array([mask(each, f"{tag_prefix}{first}") if each else None for each, first in tagged], pa.string())
    time = pa.array(events.time, pa.timestamp("us", "UTC"), mask=np.full(len(events), not fields.time))
    identity = {"time": time, "key": key, "event_id": event_id, "partition": events.origin, "offset": events.offset}
    columns = identity | result.arrow_scores()
    if "action" in columns and result.versions:
        columns |= result.versions.columns(len(events))
    return pa.table(columns)
