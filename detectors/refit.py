"""Turns a fitted model into an online detector."""

import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from detectors.arrays import Floats
from detectors.contract import WARM_UP, Detector, Fitted, Rows, Verdict, at_least
from detectors.drift import Drift
from detectors.numerics.scaler import Scaler
from detectors.schedule import Recent, Schedule
from detectors.state import State

log = logging.getLogger(__name__)

_AGE_AFTER_DRIFT = 512
_LAG_SHARE, _LONGEST_LAG = 8, 16384  # a fit takes over after an eighth of the schedule's age

_Fit = tuple[Fitted, float, float]  # a model, and the median and deviation of its scores on its own rows


Data = TypeVar("Data")
Model = TypeVar("Model")


def in_background(fit: Callable[[Data], Model], rows: Data) -> Future[Model]:
    worker = ThreadPoolExecutor(1, "refit")
    future = worker.submit(fit, rows)
    worker.shutdown(wait=False)
    return future


class Refit(Detector):
    """Refits a model on the last `window` rows: often while young or after a drift, then `every` so many rows.

    A fit runs in the background and takes over a fixed number of rows later, however long it took: scoring waits
    for one that is late. If a fit fails, the last good model carries on; before there is one, rows score by their
    distance outside the usual ranges.
    """

    learned = (
        "columns",
        "schedule",
        "recent",
        "drift",
        "fallback",
        "model",
        "has_model",
        "training",
        "lag",
        "tally",
    )

    def __init__(self, new_model: Callable[[], Fitted], *, window: int, every: int) -> None:
        at_least(2, window=window)
        at_least(WARM_UP, every=every)
        self.new_model = new_model
        self.schedule = Schedule(WARM_UP, longest=every, growth=3.0)
        self.recent = Recent(window)
        self.drift = Drift()
        self.fallback = Scaler()
        self.model, self.has_model = new_model(), False
        self.training: Floats = np.empty((0, 0))  # the rows of the pending fit
        self.lag = 0  # rows until it takes over; 0 if none is pending
        self.tally = {"done": 0, "failed": 0, "drifted": 0}
        self._stalls = 0
        self._pending: Future[_Fit] = Future()

    def refits(self) -> Counter[str]:
        return Counter(self.tally | {"stalled": self._stalls})

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.lag:
            self._fit_in_background()

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        start = 0
        while start < len(rows.values):
            part = slice(start, start + min(self.schedule.remaining, self.lag or self.schedule.remaining))
            values, judged = rows.values[part], verdict.part(part)
            # Rows after a drift are scored again, by whichever model then applies.
            drifted_after = self._score(values, judged)
            taken = drifted_after or len(values)
            start += taken
            self.recent.add(values[:taken])
            if self.lag:
                self.lag -= taken
                if not self.lag:
                    self._take_over()
            if drifted_after:
                self.tally["drifted"] += 1
                self.schedule.restart(min(self.schedule.age + taken, _AGE_AFTER_DRIFT))
            if self.schedule.advance(0 if drifted_after else taken):
                self._begin_fit()

    def _score(self, values: Floats, verdict: Verdict) -> int | None:
        if self.has_model:
            self.model.score(values, verdict)
            return None if self.lag else self.drift.find(verdict.score)
        if self.fallback.fitted and self.tally["failed"]:
            self.fallback.score_excess(values, verdict)
        return None

    def _begin_fit(self) -> None:
        self.training = self.recent.last()
        self.lag = min(self.schedule.age // _LAG_SHARE, _LONGEST_LAG, self.schedule.remaining)
        self._fit_in_background()

    def _fit_in_background(self) -> None:
        self._pending = in_background(self._fit, self.training)

    def _fit(self, values: Floats) -> _Fit:
        model, verdict = self.new_model(), Verdict.blank(*values.shape)
        model.fit(values)
        model.score(values, verdict)
        if not np.isfinite(verdict.score).all():
            raise ValueError("the model gives scores that are not finite")
        low, middle, high = np.quantile(verdict.score, [0.1, 0.5, 0.9])
        return model, float(middle), float(high - low) / 2.56

    def _take_over(self) -> None:
        self._stalls += not self._pending.done()
        try:
            self.model, usual, spread = self._pending.result()
        except Exception as error:  # whatever a fitter raises, the stream goes on
            log.info("A refit failed, and the last model carries on: %s", error)
            self.tally["failed"] += 1
            self.fallback.fit(self.training)
            self.drift.reset(self.drift.usual, self.drift.spread)
        else:
            self.has_model = True
            self.tally["done"] += 1
            self.drift.reset(usual, spread)
        self.training = np.empty((0, 0))
