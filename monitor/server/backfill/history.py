"""A replay's metrics, as if Prometheus had scraped them once in each minute of event time that has events."""

import contextlib
import itertools
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from detectors.arrays import Ints
from monitor.alerts.alert import RaisedAlert, pages
from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.outputs.atomic import replacing
from monitor.pipeline.result import BatchResult
from monitor.runtime.counters import Counters
from monitor.runtime.replay.runner import Recorder
from monitor.server.backfill.openmetrics import Spool
from monitor.server.backfill.past_series import PastSeries
from monitor.server.findings import findings
from monitor.stream.watermark import confirmed_times

_STEP_SECONDS = 60


@contextlib.contextmanager
def openmetrics_file(path: Path, config: Config, inputs: Sequence[Path] = ()) -> Iterator[Recorder]:
    """For `promtool tsdb create-blocks-from openmetrics`."""
    if not config.fields.time:
        raise InputError("metrics of the past need fields.time")
    with replacing(path, inputs=inputs) as partial, tempfile.TemporaryDirectory() as scratch:
        history = _History(config, Path(scratch))
        yield history
        history.finish()
        with partial.open("wb") as file:
            history.spool.write(file)


class _History:
    def __init__(self, config: Config, scratch: Path) -> None:
        # Under a name of its own, so that no dashboard adds it to what the live monitor saw at the same time.
        forecasts = config.forecasts.model_copy(update={"limits": ()})
        self._config = config.model_copy(update={"name": f"{config.name} (replay)", "forecasts": forecasts})
        self._target = {"job": "replay", "instance": config.name}
        self._scratch = scratch
        self.begin(by_time=False)

    def begin(self, by_time: bool) -> None:
        self.spool = Spool(Path(tempfile.mkdtemp(dir=self._scratch)), self._target)
        self._counters = Counters(self._config.alerts.threshold)
        self._series = PastSeries(self._config)
        self._open: dict[str, RaisedAlert] = {}  # by incident
        self._step: int | None = None
        self._waiting: BatchResult | None = None

    def warm_up(self, result: BatchResult) -> None:
        if result.events:
            self._series.begin_batch(result)
            self._series.advance(slice(0, len(result.events)))

    def record(self, result: BatchResult) -> None:
        if result.watermark is None:
            if result.raised:  # which were held back until the input ended, and so follow the last batch's
                self._take_waiting(np.iinfo(np.int64).max)
            self._count(result)
        else:
            self._take_waiting(int(result.watermark[0]))
            self._waiting = result

    def finish(self) -> None:
        self._take_waiting(np.iinfo(np.int64).max)
        self._sample()

    def _take_waiting(self, next_watermark: int) -> None:
        """The watermark believes a leap only at the next event, so a batch waits for the one after it."""
        if not (result := self._waiting):
            return
        self._waiting = None
        assert result.events
        assert result.watermark is not None
        reached = confirmed_times(result.events.time, result.watermark, np.append(result.watermark[1:], next_watermark))
        # The watermark falls after a wrong clock, and a file's samples must not.
        steps = np.maximum.accumulate(reached // (_STEP_SECONDS * SECOND))
        if self._step is not None:
            steps = np.maximum(steps, self._step)
        self._series.begin_batch(result)
        for rows, part in _parts(result, np.flatnonzero(np.diff(steps)) + 1):
            self._move_to(int(steps[rows.start]))
            self._count(part)
            self._series.advance(rows)

    def _move_to(self, step: int) -> None:
        if self._step is None:  # counters start at 0, so that the first step's events count as an increase
            self.spool.add(findings(self._config, Counters(self._counters.threshold), {}, {}), step * _STEP_SECONDS)
        elif step != self._step:
            self._sample()
        self._step = step

    def _sample(self) -> None:
        """At the end of the current step."""
        if self._step is not None:
            severities = Counter(each.alert["severity"] for each in self._open.values() if pages(each.alert))
            metrics = findings(self._config, self._counters, severities, self._series.published(self._open.values()))
            self.spool.add(metrics, (self._step + 1) * _STEP_SECONDS)

    def _count(self, result: BatchResult) -> None:
        self._counters.add(result)
        for raised in result.raised:
            if raised.alert["status"] == "firing":
                self._open[raised.alert["incident"]] = raised
            else:
                self._open.pop(raised.alert["incident"], None)


def _parts(result: BatchResult, cuts: Ints) -> Iterator[tuple[slice, BatchResult]]:
    """The scores, alerts and set-aside records from each cut to the next."""

    def split(rows: Ints) -> list[slice]:
        bounds = [0, *rows.searchsorted(cuts).tolist(), len(rows)]
        return [slice(start, stop) for start, stop in itertools.pairwise(bounds)]

    for rows, alerts, set_aside in zip(
        split(np.arange(len(result.scores["row"]))),
        split(np.array([each.row for each in result.raised], np.int64)),
        split(_rows_of_set_aside(result)),
        strict=True,
    ):
        scores = {name: column[rows] for name, column in result.scores.items()}
        yield rows, BatchResult(scores, result.raised[alerts], result.set_aside[set_aside])


def _rows_of_set_aside(result: BatchResult) -> Ints:
    """How many events were accepted before each."""
    assert result.taken
    places = np.flatnonzero(np.isin(result.taken.row, [record["row"] for record in result.set_aside]))
    return places - np.arange(len(places))
