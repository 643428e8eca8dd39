"""Format 1 did not keep which events were flagged. All count as unflagged, and so are trained on as they were."""

import numpy as np

from detectors.arrays import Array
from detectors.state import State
from monitor.state.migrations.paths import find


def mark_records(holder: State) -> None:
    """Of the event store, or of one of its blocks."""
    holder["records"] = _with_flagged(holder["records"], align=True)


def mark_records_and_sample(checkpoint: State) -> None:
    if supervised := find(checkpoint, "model/learned/scorer/supervised"):
        mark_records(supervised["event_store"])
        sample = supervised["trainer"]["sample"]
        sample["rows"] = _with_flagged(sample["rows"], align=False)


def _with_flagged(rows: Array, align: bool) -> Array:
    names = rows.dtype.names or ()
    widened = np.zeros(
        len(rows), np.dtype([*((name, rows.dtype[name]) for name in names), ("flagged", "?")], align=align)
    )
    for name in names:
        widened[name] = rows[name]
    return widened
