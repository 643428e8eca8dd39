"""Format 1 had other names for many parts, and kept the watches side by side."""

import copy

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import find, rename, with_fields_renamed

_RECORD_FIELDS = {"told": "explicit", "sign": "feature"}


def rename_pipeline(checkpoint: State) -> None:
    learned = checkpoint["model"]["learned"]
    rename(learned, {"admission": "validator", "clock": "watermark", "silence": "stream_silence"})
    rename(learned["event_alerts"], {"arrivals": "first_seen"})
    watermark = learned["watermark"]
    watermark["status"] = with_fields_renamed(watermark["status"], {"witnesses": "confirmations"})
    learned["validator"]["watermark"] = copy.deepcopy(watermark)


def rename_positions(checkpoint: State) -> None:
    if positions := find(checkpoint, "live/positions"):
        rename(positions, {"source": "stream", "gave_events": "has_events"})
        positions["stream"] = positions["stream"] or ["stdin"]


def rename_scorer(checkpoint: State) -> None:
    scorer = checkpoint["model"]["learned"]["scorer"]
    rename(scorer, {"outcomes": "declines", "suspicion": "decayed_score", "teacher": "supervised"})
    for path in ("features", "declines"):
        rename(find(scorer, path), {"shares": "frequencies"})
    habits = find(scorer, "behaviour/habits")
    rename(habits, {name: name.replace("pace", "velocity", 1) for name in habits if name.startswith("pace of ")})

    if supervised := find(scorer, "supervised"):
        rename(supervised, {"ledger": "event_store", "lessons": "joiner", "vouchers": "overrides"})
        rename(supervised["joiner"], {"tally": "counts"})
        rename(supervised["trainer"]["sample"], {"least": "cutoff"})
        rename_records(supervised["event_store"])
        overrides = supervised["overrides"]
        overrides["keys"] = with_fields_renamed(overrides["keys"], {"sign": "feature"})


def rename_records(holder: State) -> None:
    """Of the event store, or of one of its blocks."""
    holder["records"] = with_fields_renamed(holder["records"], _RECORD_FIELDS)


def group_watches(checkpoint: State) -> None:
    model = checkpoint["model"]
    old = model["learned"]["watches"]
    watches = {}
    if old["buckets"]:
        watches["buckets"] = old["buckets"]
        if model["settings"]["inputs"]["preset"] != "transactions":
            del watches["buckets"]["resolution"]  # which only that preset ever moved
    if old["forecasts"]:
        watches["series"] = {name: old[name] for name in ("names", "forecasts", "silence")}
    for watch in watches.values():
        rename(watch["forecasts"], {"board": "snapshot"})
        watch["forecasts"]["crossings"] = np.zeros(0, np.int64)
    model["learned"]["watches"] = watches
