"""Turns a fitted model into an online detector."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats
from detectors.background_fit import BackgroundFit
from detectors.contract import WARM_UP, Detector, Fitted, Rows, Verdict, at_least
from detectors.drift import Drift
from detectors.numerics.scaler import Scaler
from detectors.schedule import Recent, Schedule
from detectors.state import State

_AGE_AFTER_DRIFT = 512  # rows; the schedule goes on as if it were this young
_AGE_PER_LAG = 8  # a fit takes over after an eighth of the schedule's age,
_MAX_LAG = 16_384  # or after this many rows
_DECILES_APART = 2.56  # deviations, from the first decile of a normal distribution to the ninth


class _Fit(NamedTuple):
    model: Fitted
    median: float
    """Of its scores on its own rows."""
    spread: float


class Refit(Detector):
    """Refits a model on the last `window` rows: often while young or after a drift, then `every` so many rows.

    A fit runs in the background and takes over a fixed number of rows later, however long it took: scoring waits
    for one that is late. If a fit gives no model, the last good one carries on; before there is one, rows score by
    their distance outside the usual ranges.
    """

    learned = (
        "columns",
        "schedule",
        "recent",
        "drift",
        "drifts",
        "fallback",
        "model",
        "has_model",
        "training",
        "lag",
        "fits",
    )

    def __init__(self, new_model: Callable[[], Fitted], *, window: int, every: int) -> None:
        at_least(2, window=window)
        at_least(WARM_UP, every=every)
        self.schedule = Schedule(WARM_UP, longest=every, growth=3.0)
        self.recent = Recent(window)
        self.drift = Drift()
        self.drifts = 0
        self.fallback = Scaler()
        self.model = new_model()
        self.has_model = False
        self.training: Floats = np.empty((0, 0))  # the rows of the pending fit
        self.lag = 0  # rows until it takes over; 0 if none is pending
        self.fits: BackgroundFit[Floats, _Fit] = BackgroundFit(lambda values: _fit(new_model(), values))

    def refits(self) -> Counter[str]:
        refits = self.fits.refits()
        refits["drifted"] = self.drifts
        return refits

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.lag:
            self.fits.start(self.training)

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        start = 0
        while start < len(rows.values):
            part = slice(start, start + self._rows_until_a_change())
            values = rows.values[part]
            drift_at = self._score(values, verdict.part(part))
            if drift_at is not None:
                values = values[:drift_at]  # the rest are scored again, by whichever model then applies
            start += len(values)
            self.recent.add(values)
            if self.lag:
                self.lag -= len(values)
                if not self.lag:
                    self._take_over()
            if drift_at is None:
                due = self.schedule.advance(len(values))
            else:
                self.drifts += 1
                self.schedule.restart(min(self.schedule.age + len(values), _AGE_AFTER_DRIFT))
                due = self.schedule.advance(0)
            if due:
                self._start_fit()

    def _rows_until_a_change(self) -> int:
        """Until the pending fit takes over, or else until the next is due."""
        if self.lag:
            return min(self.lag, self.schedule.remaining)
        return self.schedule.remaining

    def _score(self, values: Floats, verdict: Verdict) -> int | None:
        """Returns the number of rows up to a drift, if there is one."""
        if not self.has_model:
            if self.fallback.fitted:
                self.fallback.score_excess(values, verdict)
            return None
        self.model.score(values, verdict)
        if self.lag:  # a new model is on its way already
            return None
        return self.drift.find(verdict.score)

    def _start_fit(self) -> None:
        self.training = self.recent.last()
        self.lag = min(self.schedule.age // _AGE_PER_LAG, _MAX_LAG, self.schedule.remaining)
        self.fits.start(self.training)

    def _take_over(self) -> None:
        fit = self.fits.collect(self.name or type(self).__name__)
        if fit is None:
            self.fallback.fit(self.training)
            self.drift.reset(self.drift.median, self.drift.spread)
        else:
            self.model = fit.model
            self.has_model = True
            self.drift.reset(fit.median, fit.spread)
        self.training = np.empty((0, 0))


def _fit(model: Fitted, values: Floats) -> _Fit:
    model.fit(values)
    verdict = Verdict.blank(*values.shape)
    model.score(values, verdict)
    if not np.isfinite(verdict.score).all():
        raise ValueError("the model gives scores that are not finite")
    low, median, high = np.quantile(verdict.score, [0.1, 0.5, 0.9])
    return _Fit(model, float(median), float(high - low) / _DECILES_APART)
