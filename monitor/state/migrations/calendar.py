"""Format 1 knew no holidays, month ends or closed hours. Each series starts to learn them."""

import numpy as np

from detectors.calendar.days import calendar_with
from detectors.calendar.opening_hours import OPENING_HOURS
from detectors.calendar.screen import Screen
from detectors.forecast import Outlook
from detectors.state import State
from monitor.state.migrations.paths import find

_NEW_IN_AN_OUTLOOK = ("pauses", "open_step", "since", "calendar", "clock")


def add_calendars(checkpoint: State) -> None:
    """The new parts hold no record yet, so they can take whatever layout their classes have."""
    learned = checkpoint["model"]["learned"]
    learned["stream_silence"]["hours"] = np.zeros(1, OPENING_HOURS)
    watches = learned["watches"]
    if "series" in watches:
        learned["scorer"]["screen"] = Screen(calendar_with(())).state()
    if silence := find(watches, "series/silence"):
        silence["hours"] = np.zeros(0, OPENING_HOURS)
    if "buckets" in watches:
        watches["buckets"]["screen"] = Screen(calendar_with(())).state()
        watches["buckets"]["hours"] = np.zeros(0, OPENING_HOURS)
    for watch in watches.values():
        blank = Outlook().state()["series"]
        watch["forecasts"]["outlook"]["series"] |= {name: blank[name] for name in _NEW_IN_AN_OUTLOOK}
