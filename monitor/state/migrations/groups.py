"""Format 1 had no groups, `alerts.for` or verdicts on series, and timed a series' silence in events, not in ticks."""

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import find

_NEVER = 2**62
_TICKS_OF_PATIENCE = 3
_BEAT = np.dtype(
    [(name, "i8") for name in ("time", "tick", "points", "due_time", "due_tick", "state")]
    + [(name, "f8") for name in ("gap", "tick_gap", "outage")]
    + [(name, "i8") for name in ("born", "review_time", "is_successor", "is_unreported")]
)
_CLOCK = np.dtype([("tick", "i8"), ("last_time", "i8"), ("next_sweep", "i8"), ("was_history", "i8")])
_TURN = np.dtype(
    [("time", "i8"), ("step", "i8"), ("score", "f8")] + [(name, "i8") for name in ("points", "is_awaited", "was_away")]
)
_FAULT = np.dtype(
    [("phase", "i8"), ("since", "i8"), ("last_faulty", "i8"), ("score", "f8"), ("column", "i8")]
    + [(name, "f8") for name in ("value", "error", "deviation")]
)


def add_groups_and_controls(checkpoint: State) -> None:
    watch = find(checkpoint, "model/learned/watches/series")
    if not watch:
        return
    columns = len(checkpoint["model"]["settings"]["inputs"]["fields.values"])
    watch["controls"] = {
        "acceptance": {"levels": np.zeros((0, columns)), "calm_left": np.zeros(0, np.int64)},
        "persistence": {"faults": np.zeros(0, _FAULT)},
    }
    watch["grouping"] = None
    if watch["silence"]:
        _count_in_ticks(watch["silence"])
        watch["grouping"] = {
            "rounds": {"series": np.zeros(0, _TURN), "start": _NEVER, "deadline": _NEVER, "awaited": -1},
            "dispatch": {"held": "[]", "groups": "[]", "paged_before": "{}"},
            "recent": [],
            "events": 0,
            "counted_from": 0,
            "alone": 0,
        }


def add_births_of_buckets(checkpoint: State) -> None:
    """All count as long established."""
    if watch := find(checkpoint, "model/learned/watches/buckets"):
        watch["replaced"] = {"born": np.zeros(watch["groups"]["used"], np.int64)}


def _count_in_ticks(silence: State) -> None:
    """Each series is taken to report at every tick. One that does not shows its gap within some ten points."""
    old = silence["beats"]
    new = silence["beats"] = np.zeros(len(old), _BEAT)
    for name in ("time", "points", "due_time", "gap", "outage"):
        new[name] = old[name]
    new["state"] = old["silent"]
    new["tick_gap"] = 1
    new["due_tick"] = _TICKS_OF_PATIENCE
    del silence["count"]
    silence["clock"] = np.zeros(1, _CLOCK)
