"""The monitor watches its own input. Each check marks records, and a lasting rise in their share is a fault."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown
from detectors.state import Stateful
from monitor.alerts.input_alerts import InputChange
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.masking import mask
from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import RECORD, TIME, Events
from monitor.decode.set_aside import SetAside
from monitor.pipeline import input_runs
from monitor.pipeline.input_runs import CELLS, LEVEL, MISSING, SIZES, Found, bits_of
from monitor.pipeline.validator import Validated
from monitor.presets.registry import preset_of
from monitor.stream.runs import RUN, Change, Limits
from monitor.stream.slots import Keys, Slots
from monitor.stream.watermark import Followed

_LIMITS = {
    "missing": Limits(rise=0.8, evidence=100.0, history=100, steps=2),
    "constant": Limits(rise=0.98, evidence=500.0, history=100, steps=2),  # a shorter run may be an attack
    "constant kind": Limits(rise=0.98, evidence=2000.0, history=100, steps=2),  # one kind may have a season
    "unit": Limits(rise=0.6, evidence=100.0, history=100, steps=2),
    "dead_letters": Limits(rise=0.1, evidence=100.0, max_usual=0.5),
    "duplicates": Limits(rise=0.2, evidence=500.0, max_usual=0.5),  # a producer's retry may repeat a few batches
    "late": Limits(rise=0.5, evidence=100.0, history=100),
    "ahead": Limits(rise=0.02, evidence=100.0, max_usual=0.0),
    "future": Limits(rise=0.02, evidence=100.0, max_usual=0.0),
    "went_back": Limits(rise=0.01, evidence=1.0, max_usual=0.0),
    "evictions": Limits(rise=0.02, evidence=100.0, max_usual=0.0),
}
_LATE = 3600 * SECOND
_MAX_SHOWN = 40  # characters of a cell
_NO_KEYS = np.empty(0, np.int64)

Describe = Callable[[Found], Finding]


class InputWatch(Stateful):
    """It changes no score. Every check goes record by record, so batching does not move what it finds."""

    learned = ("runs", "cells", "sizes", "levels")

    def __init__(self, config: Config) -> None:
        preset = preset_of(config)
        self.fields = config.fields
        self.max_keys = config.limits.keys
        self._keys_are_series = preset.keys_are_series
        self._watches_units = not preset.has_payments  # whose scorer finds another unit itself, and converts it
        self._kinds = {*self.fields.categories, *self.fields.untyped, self.fields.currency, self.fields.status}
        self._limits = _LIMITS
        if not self.fields.time:
            self._limits = {check: limits._replace(steps=0) for check, limits in _LIMITS.items()}
        self.runs: dict[str, Array] = {}  # by check and field
        self.cells: dict[str, Array] = {}  # by the names of the fields that are followed together
        self.sizes: Array = np.zeros(len(self.fields.values), SIZES)
        self.levels: Array = np.zeros((0, len(self.fields.values)), LEVEL)

    def check_records(self, validated: Validated) -> list[InputChange]:
        """The row of each change is that of the next accepted event, which may be past the last."""
        taken, accepted = validated.taken, validated.is_accepted
        unusable = future = np.zeros(len(taken), np.bool_)
        if validated.set_aside:
            future = taken.faults[:, TIME] == Fault.FUTURE_TIME
            unusable = ~taken.usable & ~future & (taken.faults[:, RECORD] != Fault.TOMBSTONE)

        def dead_letters(found: Found) -> Finding:
            return _dead_letters(
                found, next(each for each in validated.set_aside if each["row"] == taken.row[found.row])
            )

        changes = self._follow("dead_letters", None, unusable, dead_letters)
        if field := self.fields.id:
            changes += self._follow("duplicates", field, taken.usable & ~accepted, partial(_duplicates, field))
        if field := self.fields.time:
            changes += self._follow("future", field, future, partial(_future, field, taken.time))
        changes.sort(key=lambda each: each.row)
        return [each._replace(row=int(np.count_nonzero(accepted[: each.row]))) for each in changes]

    def check_events(
        self, events: Events, keys: Keys, clock: Followed, slots: Mapping[str, Slots]
    ) -> list[InputChange]:
        """`slots` have just been assigned these events' cells."""
        changes = self._check_cells(events, keys, clock.watermark)
        if self._watches_units:
            changes += self._check_units(events, keys, clock.watermark)
        if self.fields.time:
            changes += self._check_times(self.fields.time, events.time, clock)
        for field, each in slots.items():
            if each.evictions:
                changes += self._follow("evictions", field, each.returned, partial(_evictions, field, self.max_keys))
        return changes

    def _check_cells(self, events: Events, keys: Keys, watermark: Ints) -> list[InputChange]:
        fields = self.fields
        by_key = keys.slots if fields.key or self._keys_are_series else _NO_KEYS

        def follow(names: Sequence[str], cells: Array, are_numbers: bool, slots: Ints) -> list[InputChange]:
            states = _kept(self.cells, ", ".join(names), len(names), CELLS)
            limits = self._limits["missing"], self._limits["constant kind" if names[0] in self._kinds else "constant"]
            changes = []
            for found in input_runs.follow_cells(cells, are_numbers, slots, watermark, states, *limits):
                name = names[found.column]
                if found.side == MISSING:
                    changes.append(_change("missing", name, found, partial(_missing, name)))
                else:
                    cell = cells.view(np.float64)[found.row, found.column] if are_numbers else None
                    changes.append(_change("constant", name, found, partial(_constant, name, events, cell)))
            return changes

        changes = follow(fields.values, bits_of(events.values), True, by_key)
        if fields.latitude and fields.longitude:
            changes += follow((fields.latitude, fields.longitude), bits_of(events.place), True, by_key)
        for name, digests in events.digests.items():
            is_key = name == fields.key or name in fields.key_columns
            if not (is_key and self._keys_are_series):  # series that stop coming are silent, each by its name
                changes += follow((name,), digests.reshape(-1, 1), False, _NO_KEYS if is_key else by_key)
        return changes

    def _check_units(self, events: Events, keys: Keys, watermark: Ints) -> list[InputChange]:
        if not self._keys_are_series:
            keys = Keys(np.zeros(len(events), np.int64), np.zeros(len(events), np.bool_))
        self.levels = grown(self.levels, keys.slots)
        bits = bits_of(events.values)
        limits = self._limits["unit"]
        changes = []
        for found in input_runs.follow_sizes(bits, *keys, watermark, self.levels, self.sizes, limits):
            name = self.fields.values[found.column]
            changes.append(_change("unit", name, found, partial(_unit, name)))
        return changes

    def _check_times(self, field: str, times: Ints, clock: Followed) -> list[InputChange]:
        skew = times - clock.watermark
        changes = self._follow("late", field, skew < -_LATE, partial(_skewed, field, skew))
        changes += self._follow("ahead", field, clock.is_ahead, partial(_skewed, field, skew))
        changes += self._follow("went_back", field, clock.went_back > 0, partial(_went_back, field, clock.went_back))

        # The watermark stands still with such times, so it cannot be asked to move on.
        limits = self._limits["missing"], self._limits["constant"]._replace(steps=0)
        cells = (times.view(np.uint64) | np.uint64(2**63)).reshape(-1, 1)
        states = _kept(self.cells, field, 1, CELLS)
        for found in input_runs.follow_cells(cells, False, _NO_KEYS, clock.watermark, states, *limits):
            changes.append(_change("constant", field, found, partial(_stopped, field, times)))
        return changes

    def _follow(self, check: str, field: str | None, marked: Bools, describe: Describe) -> list[InputChange]:
        run = _kept(self.runs, f"{check} {field}", 1, RUN)
        found = input_runs.follow_marks(marked, run, self._limits[check])
        return [_change(check, field, each, describe) for each in found]


def _kept(states: dict[str, Array], name: str, count: int, kind: np.dtype[np.void]) -> Array:
    """Made at its first use, since a changed config may add a field."""
    if name not in states:
        states[name] = np.zeros(count, kind)
    return states[name]


def _change(check: str, field: str | None, found: Found, describe: Describe) -> InputChange:
    fault = describe(found) if found.change == Change.BROKEN else None
    return InputChange(found.row, field, fault, adapted=found.change == Change.ADAPTED, check=check)


def _counted(field: str, found: Found, noun: str, what: str) -> Finding:
    """
    >>> _counted("id", Found(0, 0, 0, 1, 120, 100, 0.013, 0.0), "events", "lack it").text
    '100 of the last 120 events lack it, where 1% is usual'
    """
    share = wording.rounded(found.marks / found.length, 3)
    how_many = "the last" if found.marks == found.length else f"{found.marks:,} of the last"
    text = f"{how_many} {found.length:,} {noun} {what}"
    if found.usual >= 0.01 and found.marks < found.length:
        text += f", where {found.usual:.0%} is usual"
    return Finding(field, share, round(found.usual, 3), text)


def _missing(field: str, found: Found) -> Finding:
    return _counted(field, found, "events", f"have no usable {field}")


def _constant(field: str, events: Events, number: float | None, found: Found) -> Finding:
    cell = mask(events.texts[field][found.row].as_py() if number is None else f"{number:.20g}")
    if number is not None and "*" not in cell:
        cell = f"{number:.15g}"
    return _counted(field, found, "events", f"repeat the {field} of the one before, now {cell[:_MAX_SHOWN]}")


def _stopped(field: str, times: Ints, found: Found) -> Finding:
    now = wording.timestamp(int(times[found.row]))
    return _counted(field, found, "events", f"repeat the time of the one before, now {now}")


def _unit(field: str, found: Found) -> Finding:
    times = wording.rounded(math.pow(2, min(abs(found.shift), 1000)), 1)
    how_far = f"{times:,g} times {'larger' if found.shift > 0 else 'smaller'}"
    text = _counted(field, found._replace(usual=0.0), "values", f"are about {how_far} than usual").text
    return Finding(field, how_far, "the usual size", f"{text}, as if in another unit")


def _dead_letters(found: Found, latest: SetAside) -> Finding:
    finding = _counted(latest["field"] or "record", found, "records", "were set aside")
    cause = f"{latest['reason']} in {latest['field']}" if latest["field"] else latest["reason"]
    return finding._replace(text=f"{finding.text}; the latest for {cause}")


def _duplicates(field: str, found: Found) -> Finding:
    return _counted(field, found, "records", f"repeat an earlier {field}, and were set aside")


def _future(field: str, times: Ints, found: Found) -> Finding:
    latest = wording.timestamp(int(times[found.row]))
    return _counted(field, found, "records", f"were set aside for times far in the future, such as {latest}")


def _skewed(field: str, skew: Ints, found: Found) -> Finding:
    latest = int(skew[found.row])
    side = "after" if latest > 0 else "before"
    by = wording.duration(abs(latest) / SECOND)
    return _counted(field, found, "events", f"are dated well {side} the stream's time (the latest by {by})")


def _went_back(field: str, went_back: Ints, found: Found) -> Finding:
    seconds = int(went_back[found.row]) / SECOND
    text = (
        f"some events were dated {wording.duration(seconds)} ahead, and the stream's time has gone back to the others'"
    )
    return Finding(field, round(seconds, 3), 0, text)


def _evictions(field: str, max_keys: int, found: Found) -> Finding:
    finding = _counted(field, found, "events", f"have a {field} whose history was forgotten to make room")
    return finding._replace(text=f"{finding.text}; raise limits.keys from {max_keys:,}")
