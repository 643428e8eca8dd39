"""Refuses the requests that hold an event which the pipeline would set aside, or would have to hold back."""

import copy
from collections.abc import Sequence

import numpy as np

from detectors.arrays import Ints
from monitor.common.wording import DAY, timestamp
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.decode.set_aside import set_aside
from monitor.runtime.live.inbox import BadEvent
from monitor.sources import limits
from monitor.stream.watermark import Watermark

_PLAINLY = {
    "missing": "is missing",
    "missing_key": "is missing",
    "missing_time": "is missing",
    "not_a_number": "is not a number",
    "nan": "is not a number",
    "infinite": "is too large",
    "bad_time": "is not a time that can be read",
    "text_too_long": f"is longer than {limits.TEXT_BYTES:,} bytes",
}


class Screening:
    """In a stream, only the next event tells a wrong year from the end of a long pause, and no caller can wait for it.

    So such an event is refused, and the next request is believed if it is far ahead too.
    """

    def __init__(self) -> None:
        self._has_just_doubted = False

    def refusals(
        self, events: Events, requests: Sequence[slice], config: Config, watermark: Watermark
    ) -> dict[int, BadEvent]:
        """By the request's place. `watermark` is the validator's, and is left as it is."""
        if events.usable.all() and _first_doubtful(events.time, watermark) is None:
            self._has_just_doubted = False
            return {}
        refusals = {}
        watermark = copy.deepcopy(watermark)
        for place, rows in enumerate(requests):
            if events.usable[rows].all():
                refusal = self._of_times(events.time[rows], watermark, config)
            else:
                refusal = _of_unusable(events[rows], config)
            if refusal:
                refusals[place] = refusal
        return refusals

    def _of_times(self, times: Ints, watermark: Watermark, config: Config) -> BadEvent | None:
        row = _first_doubtful(times, watermark)
        if row is None or self._has_just_doubted:
            self._has_just_doubted = False
            watermark.advance(times)
            return None
        self._has_just_doubted = True
        field = config.fields.time
        message = (
            f"{field!r} is {timestamp(int(times[row]))}, more than half a year after the events before it. "
            "If that is right, send it again"
        )
        return BadEvent(row, field, "future_time", message)


def _first_doubtful(times: Ints, watermark: Watermark) -> int | None:
    if times.max() - watermark.now < DAY:  # as nearly always
        return None
    trial = Watermark()
    trial.restore(watermark.state())
    strays = trial.advance_past_strays(times, np.ones(len(times), np.bool_), is_last=False)
    if strays.any():
        return int(strays.argmax())
    return len(strays) if len(strays) < len(times) else None


def _of_unusable(events: Events, config: Config) -> BadEvent:
    row = int(events.usable.argmin())
    record = next(set_aside(events, np.array([row]), config))
    reason = record["reason"]
    field = record["field"] or _longest_text(events, row)
    return BadEvent(row, field, reason, f"{field!r} {_PLAINLY.get(reason, f'cannot be used: {reason}')}")


def _longest_text(events: Events, row: int) -> str | None:
    return max(events.texts, key=lambda name: len((events.texts[name][row].as_py() or "").encode()), default=None)
