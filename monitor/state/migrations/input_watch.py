"""Format 1 did not watch its input, remember evicted keys, tell whose each id was, or take a leap of time back."""

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import parts_with

_UNSET = -(2**62)
_SUPPORT = 1000  # events, so that a watermark which a wrong clock has left in the future comes back

_SLOT = np.dtype([("digest", "u8"), ("next", "i4"), ("seen_again", "i4")])
_FIRST = np.dtype([("key", "u4"), ("event", "u4")])
_LEAP_FIELDS = (
    "origin",
    "landing",
    "longest_step",
    "support",
    "first",
    "events",
    "lead",
    "confirmations",
    "wary_until",
)
_LEAP = np.dtype([(name, "i8") for name in _LEAP_FIELDS])
RUN = np.dtype(
    [
        *(("records", "f8"), ("marks", "f8"), ("unmarked", "i8"), ("needed", "f8"), ("lead", "f8"), ("evidence", "f8")),
        *((name, "i8") for name in ("length", "run_marks", "time", "steps", "is_fault")),
    ]
)
_SIZES = np.dtype([("run", RUN), ("shift", "f8")])
_LEVEL = np.dtype([("count", "f4"), ("mean", "f4"), ("spread", "f4")])


def add_input_watch(checkpoint: State) -> None:
    learned = checkpoint["model"]["learned"]
    values = len(checkpoint["model"]["settings"]["inputs"]["fields.values"])
    sizes, levels = np.zeros(values, _SIZES), np.zeros((0, values), _LEVEL)
    learned["input_watch"] = {"runs": {}, "cells": {}, "sizes": sizes, "levels": levels}
    incidents = learned.pop("input_alerts")["incidents"]
    for name in ("input_alerts", "outages"):
        learned[name] = {"subjects": [], "faults": [], "incidents": incidents}


def add_serial_ids(checkpoint: State) -> None:
    checkpoint["model"]["learned"]["event_alerts"]["serial_ids"] = {"seen": 0, "lead": 0}


def doubt_watermarks(checkpoint: State) -> None:
    learned = checkpoint["model"]["learned"]
    for watermark in (learned["watermark"], learned["validator"]["watermark"]):
        leap = watermark["leap"] = np.zeros(1, _LEAP)
        leap["origin"] = _UNSET
        leap["first"] = watermark["status"]["now"]
        leap["events"] = _SUPPORT


def extend_slots(checkpoint: State) -> None:
    learned = checkpoint["model"]["learned"]
    validator = learned["validator"]
    shared = {"entries": np.zeros(0, _SLOT), "used": 0, "evictions": 0, "hand": 0}
    validator["redeliveries"] = {"ids": validator.pop("ids"), "firsts": np.zeros(0, _FIRST), "shared": shared}
    for slots in parts_with(learned, {"entries", "used", "evictions", "hand"}):
        slots["ghosts"] = np.zeros(0, np.uint32)
