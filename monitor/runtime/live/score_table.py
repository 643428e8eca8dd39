"""Every event's score, for decisions and audit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Bools, Ints
from monitor.common.masking import MAYBE_A_CARD, mask
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.pipeline.result import BatchResult
from monitor.pipeline.shown_ids import shown_ids


def score_table(result: BatchResult, config: Config, tag_prefix: str) -> pa.Table:
    """The scores, with what tells which event each belongs to."""
    events = result.events
    assert events is not None
    assert result.key_first_seen is not None
    assert result.serial_ids is not None
    identity = identity_columns(events, result.key_first_seen, result.serial_ids, config, tag_prefix)
    columns = identity | {"partition": events.origin, "offset": events.offset} | result.arrow_scores()
    if "action" in columns and result.versions:
        columns |= result.versions.columns(len(events))
    return pa.table(columns)


def identity_columns(
    events: Events, key_first_seen: Ints, serial_ids: Bools, config: Config, tag_prefix: str
) -> dict[str, pa.Array]:
    """Each event's time, key and id, as they may be shown."""
    fields = config.fields
    key = events.texts[fields.key] if fields.key else pa.nulls(len(events), pa.string())
    event_id = shown_ids(events, serial_ids, config)
    if config.mask_cards and pc.match_substring_regex(key, MAYBE_A_CARD).true_count:
        tagged = zip(key.to_pylist(), key_first_seen, strict=True)
        key = pa.array([mask(each, f"{tag_prefix}{first}") if each else None for each, first in tagged], pa.string())
    time = pa.array(events.time, pa.timestamp("us", "UTC"), mask=np.full(len(events), not fields.time))
    return {"time": time, "key": key, "event_id": event_id}
