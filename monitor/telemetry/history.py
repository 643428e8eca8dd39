"""A replay's metrics, as if Prometheus had scraped them once in each minute of event time that has events."""

import contextlib
import itertools
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from detectors.arrays import Ints
from monitor.alerts.alert import Alert
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.features.clock import UNSET
from monitor.output_files import replacing
from monitor.pipeline import Outcome
from monitor.replays.runner import Recorder
from monitor.tally import Tally
from monitor.telemetry.findings import findings
from monitor.telemetry.openmetrics import Spool
from monitor.telemetry.past_series import PastSeries
from monitor.wording import SECOND

_STEP_SECONDS = 60
_NO_STEP = UNSET // (_STEP_SECONDS * SECOND)


@contextlib.contextmanager
def openmetrics_file(path: Path, config: Config, inputs: Sequence[Path] = ()) -> Iterator[Recorder]:
    """For `promtool tsdb create-blocks-from openmetrics`."""
    if not config.fields.time:
        raise InputError("metrics of the past need fields.time")
    with replacing(path, inputs=inputs) as partial, tempfile.TemporaryDirectory() as scratch:
        history = _History(config, Path(scratch))
        yield history
        history.sample()
        with partial.open("wb") as file:
            history.spool.write(file)


class _History:
    def __init__(self, config: Config, scratch: Path) -> None:
        # Under a name of its own, so that no dashboard adds it to what the live monitor saw at the same time.
        forecasts = config.forecasts.model_copy(update={"limits": ()})
        self._config = config.model_copy(update={"name": f"{config.name} (replay)", "forecasts": forecasts})
        self._target, self._scratch = {"job": "replay", "instance": config.name}, scratch
        self.begin(by_time=False)

    def begin(self, by_time: bool) -> None:
        self.spool = Spool(Path(tempfile.mkdtemp(dir=self._scratch)), self._target)
        self._tally, self._series = Tally(self._config.alerts.threshold), PastSeries(self._config)
        self._open: dict[str, str] = {}  # each incident's severity
        self._step = _NO_STEP

    def record(self, outcome: Outcome) -> None:
        if outcome.clock is None:
            self._count(outcome)
            return
        self._series.take(outcome)
        steps = outcome.clock // (_STEP_SECONDS * SECOND)
        for rows, part in _parts(outcome, np.flatnonzero(np.diff(steps)) + 1):
            self._move_to(int(steps[rows.start]))
            self._count(part)
            self._series.advance(rows)

    def sample(self) -> None:
        """At the end of the current step."""
        if self._step != _NO_STEP:
            metrics = findings(self._config, self._tally, Counter(self._open.values()), self._series.readings())
            self.spool.add(metrics, (self._step + 1) * _STEP_SECONDS)

    def _move_to(self, step: int) -> None:
        if step == self._step:
            return
        if self._step == _NO_STEP:  # counters start at 0, so that the first step's events count as an increase
            self.spool.add(findings(self._config, Tally(self._tally.threshold), {}, {}), step * _STEP_SECONDS)
        self.sample()
        self._step = step

    def _count(self, outcome: Outcome) -> None:
        self._tally.add(outcome)
        for alert in outcome.alerts:
            if alert["status"] == "firing":
                self._open[alert["incident"]] = alert["severity"]
            else:
                self._open.pop(alert["incident"], None)


def _parts(outcome: Outcome, cuts: Ints) -> Iterator[tuple[slice, Outcome]]:
    """The scores, alerts and set-aside records from each cut to the next."""
    rows, alerts, set_aside = (
        itertools.starmap(slice, itertools.pairwise([0, *ends.tolist(), None]))
        for ends in (cuts, _rows_of_alerts(outcome).searchsorted(cuts), _rows_of_set_aside(outcome).searchsorted(cuts))
    )
    for own, own_alerts, own_set_aside in zip(rows, alerts, set_aside, strict=True):
        scores = {name: column[own] for name, column in outcome.scores.items()}
        part = Outcome(scores, outcome.alerts[own_alerts], outcome.set_aside[own_set_aside])
        yield slice(own.start, own.start + len(scores["row"])), part


def _rows_of_alerts(outcome: Outcome) -> Ints:
    """Where the clock reached each alert's time, or where its bucket was closed."""
    assert outcome.clock is not None
    times = np.array([_microseconds(alert) for alert in outcome.alerts], np.int64)
    rows = outcome.clock.searchsorted(times)
    of_buckets = np.array([alert["kind"] in ("bucket", "forecast") for alert in outcome.alerts], np.bool_)
    if outcome.buckets and of_buckets.any():
        closing = {
            time: row for each in outcome.buckets for time, row in zip(each.time.tolist(), each.row, strict=True)
        }
        rows[of_buckets] = [
            closing.get(time, row) for time, row in zip(times[of_buckets], rows[of_buckets], strict=True)
        ]
    return np.maximum.accumulate(rows)


def _microseconds(alert: Alert) -> int:
    return round(datetime.fromisoformat(alert["time"] or "").timestamp() * SECOND)


def _rows_of_set_aside(outcome: Outcome) -> Ints:
    """How many events were accepted before each."""
    assert outcome.taken
    places = np.flatnonzero(np.isin(outcome.taken.row, [record["row"] for record in outcome.set_aside]))
    return places - np.arange(len(places))
