"""A series that stops while the others go on: it alerts as silent, or it retires if it has gone for good."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown
from detectors.calendar.opening_hours import OPENING_HOURS
from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert, Subject
from monitor.alerts.incidents import Incidents
from monitor.alerts.policy import NEVER, Calm, Policies, Policy
from monitor.alerts.scored_rows import Retirements, ScoredRows
from monitor.common.wording import SECOND
from monitor.config.schema import Alerts, Config
from monitor.config.section import microseconds
from monitor.stream.slots import Keys
from monitor.stream.watermark import UNSET
from monitor.timeseries.beats import (
    BEAT,
    CLOCK,
    MIN_POINTS,
    PATIENCE,
    REPORTING,
    RETIRED,
    SILENT,
    Arrivals,
    take_points,
)
from monitor.timeseries.label_table import LabelTable
from monitor.timeseries.names import Names
from monitor.timeseries.open_time import OpenTime
from monitor.timeseries.overrides import Overrides
from monitor.timeseries.quiet import QuietTimes
from monitor.timeseries.stream_silence import silence_reason
from monitor.timeseries.succession import HANDOVER, Turnover, successors_among

_ABOVE_THRESHOLD = 1.0


class _Change(NamedTuple):
    row: int
    slot: int
    state: int
    choice: int
    """The series' place among the overrides."""
    since: int = 0
    patience: int = 0
    is_evicted: bool = False


class SeriesSilence(Stateful):
    """An overdue series retires at once if a newcomer has taken its place, and otherwise after `retire_after`."""

    learned = ("beats", "hours", "clock", "incidents")

    def __init__(self, config: Config, names: Names, labels: LabelTable, overrides: Overrides) -> None:
        self.config = config
        self.names = names
        self.labels = labels
        self.overrides = overrides
        policy = Policy(config.alerts.threshold, Calm(events=1))
        self.incidents = Incidents(config.name, "silence", policy)
        self.beats: Array = np.zeros(0, BEAT)
        self.hours: Array = np.zeros(0, OPENING_HOURS)
        self.clock: Array = np.zeros(1, CLOCK)
        self._policies = [policy._replace(severity=each.policy.severity) for each in overrides.options]
        self._patiences = np.array([_patience(each.alerts) for each in overrides.options], PATIENCE)
        self._retire_after = np.array([microseconds(each.alerts.retire_after) for each in overrides.options])
        self._alerts = np.array([each.alerts.silence != "off" and not each.is_muted for each in overrides.options])

    def end_history(self) -> None:
        self.clock["was_history"] = True

    def await_none(self) -> None:
        """Wait only for the series that report from now on."""
        self.beats["due_time"][self.beats["state"] == REPORTING] = NEVER
        self.clock["was_history"] = False

    def retire(self, slots: Ints) -> None:
        self.beats["state"][slots] = RETIRED
        self.beats["points"][slots] = 0

    def rewind(self, now: int) -> None:
        beats = self.beats
        ahead = np.maximum(beats["time"] - now, 0)
        beats["time"] -= ahead
        beats["born"] = np.minimum(beats["born"], now)
        for name in ("due_time", "review_time"):
            beats[name] -= np.where(beats[name] == NEVER, 0, ahead)
        self.clock["last_time"] = self.clock["next_sweep"] = now

    def update(self, arrivals: Arrivals, quiet: QuietTimes, is_history: bool) -> tuple[list[RaisedAlert], Retirements]:
        if self.clock["was_history"][0] and not is_history:
            self._go_live(int(arrivals.times[0] if arrivals.watermark[0] == UNSET else arrivals.watermark[0]))
        self.clock["was_history"] = is_history
        self.beats = grown(self.beats, arrivals.slots)
        self.hours = grown(self.hours, arrivals.slots)
        open_time = OpenTime.of(self.config, arrivals.watermark, quiet)
        state = self.beats, self.hours, self.clock
        was_silent = np.zeros(len(arrivals.slots), np.bool_)
        changes: list[_Change] = []
        start = 0
        while start < len(was_silent):
            stop, due = take_points(arrivals, start, self._patiences, open_time, *state, was_silent)
            for row in (start + np.flatnonzero(was_silent[start:stop])).tolist():
                slot = int(arrivals.slots[row])
                choice = int(arrivals.choices[row])
                changes.append(_Change(row, slot, REPORTING, choice, is_evicted=bool(arrivals.fresh[row])))
            if len(due):
                changes += self._decide(due, stop - 1, int(arrivals.watermark[stop - 1]))
            start = stop
        if not changes:
            return [], {}

        retired: dict[int, list[int]] = {}
        for change in changes:
            if change.state == RETIRED:
                retired.setdefault(change.row, []).append(change.slot)
        return self._alerts_of(changes, arrivals.watermark), retired

    def _go_live(self, now: int) -> None:
        """The pause since history is no silence. A series that was silent by then has one more timeout to report."""
        beats = self.beats
        is_awaited = (beats["points"] > 0) & (beats["due_time"] != NEVER)
        reporting = np.flatnonzero(is_awaited & (beats["state"] == REPORTING))
        if len(reporting):
            expected = int((beats["time"][reporting] + beats["gap"][reporting].astype(np.int64)).min())
            pause = now - max(expected, int(self.clock["last_time"][0]))
            for name in ("time", "due_time"):
                beats[name][reporting] += max(pause, 0)

        silent = np.flatnonzero(is_awaited & (beats["state"] == SILENT))
        beats["review_time"][silent] = now + beats["due_time"][silent] - beats["time"][silent]
        beats["is_unreported"][silent] = True
        self.clock["next_sweep"] = now

    def _decide(self, slots: Ints, row: int, now: int) -> list[_Change]:
        """These series are overdue, or silent and due for a review."""
        self.labels.move_to(row + 1)
        beats = self.beats[slots]
        choices = np.array([self.overrides.choice(self.labels.of(slot)) for slot in slots.tolist()])
        patience = beats["due_time"] - beats["time"]
        retire_time = beats["due_time"] + self._retire_after[choices]

        has_gone = (beats["points"] < MIN_POINTS) | ((beats["state"] == SILENT) & (now >= retire_time))
        has_gone[~has_gone] = self._are_replaced(slots[~has_gone], now)
        states = np.where(has_gone, RETIRED, SILENT)
        may_yet_be_replaced = now + patience <= beats["time"] + HANDOVER
        self.beats["review_time"][slots] = np.minimum(np.where(may_yet_be_replaced, now + patience, NEVER), retire_time)
        self.beats["state"][slots] = states
        self.beats["is_unreported"][slots] = False

        is_unreported = (beats["state"] == REPORTING) | (beats["is_unreported"] != 0)
        is_news = has_gone | (is_unreported & self._alerts[choices])
        columns = (column[is_news].tolist() for column in (slots, states, choices, beats["time"], patience))
        return [_Change(row, *each) for each in zip(*columns, strict=True)]

    def _are_replaced(self, slots: Ints, now: int) -> Bools:
        beats, gone = self.beats, self.beats[slots]
        if not len(slots):
            return np.zeros(0, np.bool_)
        patience = int((gone["due_time"] - gone["time"]).max())
        newer_than = max(int(gone["time"].min()) - HANDOVER, int(gone["born"].min()) + patience)
        is_new = beats["born"] > newer_than
        is_alive = (beats["points"] > 0) & (beats["state"] == REPORTING) & (beats["time"] >= now - patience // 2)
        newcomers = np.flatnonzero(is_new & is_alive)
        established = np.flatnonzero((beats["points"] > 0) & ~is_new)
        stopped = np.concatenate([slots, np.setdiff1d(self._lately_stopped(now), slots)])
        turnover = Turnover(
            stops=dict(zip(stopped.tolist(), beats["time"][stopped].tolist(), strict=True)),
            starts=dict(zip(newcomers.tolist(), beats["born"][newcomers].tolist(), strict=True)),
            step=int(gone["gap"].min()),
            taken=set(newcomers[beats["is_successor"][newcomers] != 0].tolist()),
        )
        successors = successors_among(self.labels, turnover, established)
        is_replaced = np.isin(slots, list(successors))
        beats["is_successor"][[successors[slot] for slot in slots[is_replaced].tolist()]] = True
        return is_replaced

    def _lately_stopped(self, now: int) -> Ints:
        """Overdue or half way there, since the old series of a deploy need not stop in the same step."""
        beats = self.beats
        is_awaited = (beats["points"] >= MIN_POINTS) & (beats["state"] != RETIRED)
        is_late = now - beats["time"] > beats["due_time"] - now
        return np.flatnonzero(is_awaited & is_late & (beats["time"] > now - HANDOVER))

    def _alerts_of(self, changes: list[_Change], watermark: Ints) -> list[RaisedAlert]:
        rows, slots, states, choices, since, patience, is_evicted = np.array(changes, np.int64).T.copy()
        times = watermark[rows]

        def describe(change: int) -> Subject:
            seconds = (int(times[change]) - int(since[change])) / SECOND
            reason = silence_reason(seconds, int(patience[change]) / SECOND)
            return self.names.subject(int(slots[change]), int(rows[change]) + 1, [reason])

        flagged = self.incidents.policy.threshold + _ABOVE_THRESHOLD
        score = np.select([states == SILENT, states == REPORTING], [flagged, 0.0], np.nan)
        keys = Keys(slots, is_evicted.astype(np.bool_))
        retired = {change: [int(slots[change])] for change in np.flatnonzero(states == RETIRED).tolist()}
        policies = Policies(self._policies, choices)
        scored = ScoredRows(score, keys, times, times, describe, policies=policies, retired=retired)
        return [each._replace(row=int(rows[each.row])) for each in self.incidents.update(scored)]


def _patience(alerts: Alerts) -> tuple[int, int, int]:
    fixed = 0 if isinstance(alerts.silence, str) else microseconds(alerts.silence)
    return fixed, microseconds(alerts.min_duration), microseconds(alerts.retire_after)
