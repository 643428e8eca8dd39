"""Every event's score, for decisions and audit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.common.masking import MAYBE_A_CARD, mask
from monitor.config.schema import Config
from monitor.pipeline.result import BatchResult
from monitor.pipeline.shown_ids import shown_ids


def score_table(result: BatchResult, config: Config, tag_prefix: str) -> pa.Table:
    """The scores, with what tells which event each belongs to."""
    events, fields = result.events, config.fields
    assert events is not None
    assert result.key_first_seen is not None
    assert result.serial_ids is not None
    key = events.texts[fields.key] if fields.key else pa.nulls(len(events), pa.string())
    event_id = shown_ids(events, result.serial_ids, config)
    if config.mask_cards and pc.match_substring_regex(key, MAYBE_A_CARD).true_count:
        tagged = zip(key.to_pylist(), result.key_first_seen, strict=True)
        key = pa.array([mask(each, f"{tag_prefix}{first}") if each else None for each, first in tagged], pa.string())
    time = pa.array(events.time, pa.timestamp("us", "UTC"), mask=np.full(len(events), not fields.time))
    identity = {"time": time, "key": key, "event_id": event_id, "partition": events.origin, "offset": events.offset}
    columns = identity | result.arrow_scores()
    if "action" in columns and result.versions:
        columns |= result.versions.columns(len(events))
    return pa.table(columns)
