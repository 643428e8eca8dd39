"""The labelled events that the classifier trains on: a capped and deterministic sample."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from detectors.state import Stateful
from monitor.common.wording import DAY
from monitor.fraud.labels.columns import Matrix
from monitor.fraud.labels.delay import ReportingDelay
from monitor.fraud.labels.joiner import NO_REPORT
from monitor.stream.digests import scrambled

_SIZE = 60_000
_MIN_SIZE = 10_000  # of one fit, which takes a few more rows for each fraud
_ROWS_A_FRAUD = 10
_SCARCE_A_DAY = 18  # frauds; where the history holds fewer, older ones make up the number,
_SCARCE = 300  # which is at least this
_MAX_REPORTS = 2000  # the newest, from which the delay is learned
_NONE = -1e300
_FRAUD_IMPORTANCE = 500.0
_IMPORTANCE_A_SURPRISE = 2.0  # as a logarithm; a genuine event that scored high has the most to teach
_HELD_OUT = 6  # one row in so many
_MAX_UNFLAGGED = 0.1  # of the reported frauds, where reports are verdicts on alerts
_MIN_JUDGED = 0.8  # of the alerts, for verdicts to speak for all of them

_ROW = np.dtype(
    [
        ("number", "i8"),
        ("stamp", "i8"),
        ("priority", "f8"),
        ("log_importance", "f8"),
        ("fraud", "?"),
        ("explicit", "?"),
        ("wait", "i8"),
        ("flagged", "?"),
    ]
)


class Training(NamedTuple):
    features: Array
    fraud: Bools
    weight: Floats
    """How many events each row stands for, with old ones counting for less."""
    held_out: Bools
    reported: Floats
    """The chance that the row would be known as a fraud by now, if it were one. 0 for an alert that nobody judged."""
    columns: list[str]
    covers_alerts: bool
    """Whether it is known how most alerts turned out."""


class Sample(Stateful):
    """Priority sampling, after Duffield, Lund and Thorup (2007): the rows with the highest importance over a random
    number are kept. Importance grows with time, so old rows give way. The random number comes from the event's."""

    learned = ("rows", "features", "columns", "cutoff", "added", "added_rows")

    def __init__(self, history: int) -> None:
        self.history = history
        self.rows: Array = np.zeros(0, _ROW)
        self.features: Array = np.zeros((0, 0), np.float32)
        self.columns: list[str] = []
        self.cutoff = _NONE  # the priority of the best row that was left out
        self.added: list[tuple[Array, Array]] = []
        self.added_rows = 0

    def state(self) -> dict[str, object]:
        """Trimming would move every row, and so make a checkpoint write them all."""
        if len(self.added) > 1:
            rows, features = zip(*self.added, strict=True)
            self.added = [(np.concatenate(rows, dtype=_ROW), np.concatenate(features))]
        return super().state()

    def choose(self, labels: Array, records: Array) -> tuple[Ints, Array]:
        """The labels that may enter, and their rows for `add`. A correction enters wherever the mistake did."""
        rows = np.zeros(len(labels), _ROW)
        rows["number"] = labels["number"]
        rows["stamp"] = records["stamp"]
        rows["fraud"] = labels["fraud"]
        rows["explicit"] = labels["explicit"]
        rows["wait"] = labels["wait"]
        rows["flagged"] = records["flagged"]
        ceiling = np.log(_FRAUD_IMPORTANCE)
        by_score = np.minimum(_IMPORTANCE_A_SURPRISE * records["score"], ceiling)
        rows["log_importance"] = np.where(labels["fraud"] | labels["corrects"], ceiling, by_score)
        random = ((scrambled(rows["number"]) >> np.uint64(11)) + 1.0) / 2.0**53
        rows["priority"] = rows["log_importance"] + self._growth(rows) - np.log(random)
        was_scored = ~np.isnan(records["score"]) & (records["time"] != 0)
        chosen = (was_scored & (rows["priority"] > self.cutoff)).nonzero()[0]
        return chosen, rows.take(chosen)

    def add(self, rows: Array, features: Matrix) -> None:
        if features.columns != self.columns:
            self._trim()
            self.features = Matrix(self.features, self.columns).aligned(features.columns)
            self.columns = features.columns
        if len(rows):
            self.added.append((rows, features.values))
            self.added_rows += len(rows)
        if self.added_rows > _SIZE or len(self.added) > 1000:
            self._trim()

    def reporting_delay(self, now: int) -> ReportingDelay:
        latest = self._latest()
        rows = self.rows.take(latest)
        reported = rows[rows["fraud"] & (rows["wait"] != NO_REPORT)][-_MAX_REPORTS:]
        return ReportingDelay(reported["wait"], now - reported["stamp"])

    def training(self, now: int, delay: int) -> Training:
        """The rows that are at least `delay` old. Of younger ones only frauds are known, which would mislead a fit."""
        kept = self._latest()
        kept = kept[self.rows["stamp"][kept] <= now - delay]
        ages = now - self.rows["stamp"][kept]
        span = self._span(ages[self.rows["fraud"][kept]] - delay)
        in_span = ages - delay <= span
        kept, ages = kept[in_span], ages[in_span]
        rows = self.rows.take(kept)

        # A young event with no report is not yet known: it is genuine only as far as a report would have come.
        reported = np.where(rows["explicit"], 1.0, self.reporting_delay(now).reported_by(ages))
        log_worth = np.log(reported) - ages / span
        if _are_verdicts_on_alerts(rows):
            reported[rows["flagged"] & ~rows["explicit"]] = 0
        covers_alerts = _covers_alerts(rows)

        # A few frauds cannot teach more for being among more genuine rows, and the fit would be as slow.
        # Held-out rows cost little, and the far tail that they calibrate needs them all.
        held_out = rows["number"] % _HELD_OUT == 0
        size = _MIN_SIZE + _ROWS_A_FRAUD * int(rows["fraud"].sum())
        priorities = rows["priority"] - self._growth(rows) + log_worth
        cutoff = np.where(held_out, _NONE, _first_left_out(priorities, size))
        chosen = priorities > cutoff
        log_chance = rows["log_importance"] + np.minimum(self._growth(rows) - self.cutoff, log_worth - cutoff)
        log_weight = (log_worth - np.minimum(log_chance, 0))[chosen]
        weight = np.exp(log_weight - log_weight.max(initial=_NONE))
        features = self.features[kept[chosen]]
        fraud = rows["fraud"][chosen]
        return Training(features, fraud, weight, held_out[chosen], reported[chosen], self.columns, covers_alerts)

    def _latest(self) -> Ints:
        """The place of each event's last label, in the events' order."""
        self._trim()
        _, from_the_end = np.unique(self.rows["number"][::-1], return_index=True)
        return len(self.rows) - 1 - from_the_end

    def _span(self, fraud_ages: Ints) -> int:
        """How far back to train: the history, or as much more as it takes to have enough frauds."""
        enough = max(_SCARCE, _SCARCE_A_DAY * self.history // DAY)
        return max(self.history, int(fraud_ages[-enough:].max(initial=0)))

    def _growth(self, rows: Array) -> Floats:
        return np.asarray(rows["stamp"] / self.history)

    def _trim(self) -> None:
        """However often this runs, the rows that it leaves are the same."""
        if not self.added:
            return
        parts = [(self.rows, self.features), *self.added] if len(self.rows) else self.added
        rows = np.concatenate([rows for rows, _ in parts], dtype=_ROW)
        self.cutoff = max(self.cutoff, _first_left_out(rows["priority"], _SIZE))
        self.rows = rows.compress(rows["priority"] > self.cutoff)
        # Scoring waits meanwhile, so the features are copied only once. Without `mode`, `take` would use a buffer.
        self.features = np.empty((len(self.rows), parts[0][1].shape[1]), np.float32)
        start = 0
        for rows, features in parts:
            kept = np.flatnonzero(rows["priority"] > self.cutoff)
            features.take(kept, axis=0, out=self.features[start : start + len(kept)], mode="clip")
            start += len(kept)
        self.added = []
        self.added_rows = 0


def _are_verdicts_on_alerts(rows: Array) -> bool:
    """Whether the reports say nothing of an alert that they leave out.

    Chargebacks do: they come for frauds that were missed too, so whatever gets none is genuine. And so do the reports
    of someone who never says that an alert is genuine.
    """
    reported = rows[rows["wait"] != NO_REPORT]
    frauds = reported[reported["fraud"]]
    genuine = reported[~reported["fraud"]]
    return bool(genuine["flagged"].any() and np.count_nonzero(~frauds["flagged"]) < _MAX_UNFLAGGED * len(frauds))


def _covers_alerts(rows: Array) -> bool:
    """Reports that name only flagged frauds may be verdicts too, on the clearest alerts, though none says genuine."""
    frauds = rows[rows["fraud"] & (rows["wait"] != NO_REPORT)]
    may_be_verdicts = _are_verdicts_on_alerts(rows) or (len(frauds) > 0 and frauds["flagged"].all())
    alerts = rows[rows["flagged"]]
    return bool(not may_be_verdicts or alerts["explicit"].mean() >= _MIN_JUDGED)


def _first_left_out(priorities: Floats, size: int) -> float:
    return float(np.partition(priorities, -size - 1)[-size - 1]) if len(priorities) > size else _NONE
