"""When the classifier is refit, and when a fit takes over. Both follow the stream, never the wall clock."""

from collections import Counter
from typing import Any

import numpy as np

from detectors.arrays import Ints
from detectors.background_fit import BackgroundFit
from detectors.state import State, Stateful
from monitor.common.wording import DAY
from monitor.config.fraud import Labels
from monitor.config.section import microseconds
from monitor.fraud.labels.model import MIN_FRAUDS, Model
from monitor.fraud.labels.sample import Sample, Training

_GROWTH = 0.5  # a fit is due once the frauds in the last have grown by this share,
_FITS_A_HISTORY = 4  # or at a new fraud once this part of the history has passed
_AGE_PER_LAG = 16  # a fit takes over after a sixteenth of the events so far,
_MAX_LAG = 131_072  # or after this many,
_MAX_LAG_TIME = DAY  # or after this long
_NEVER = 2**62


class Trainer(Stateful):
    learned = ("sample", "model", "training", "frauds_to_go", "due_time", "takeover", "fits")

    def __init__(self, labels: Labels, delay: int) -> None:
        self.delay = delay
        self.sample = Sample(microseconds(labels.history))
        self.model = Model(labels.classifier)
        self.training: list[Any] = []  # that of the pending fit
        self.frauds_to_go = MIN_FRAUDS
        self.due_time = _NEVER
        self.takeover = [0, 0]  # the event number and the time, whichever comes first
        self.fits: BackgroundFit[Training, Model] = BackgroundFit(lambda rows: Model(labels.classifier).fit(rows))

    def refits(self) -> Counter[str]:
        return self.fits.refits()

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.training:
            self.fits.start(Training(*self.training))

    def next_turn(self, fraud_rows: Ints, watermark: Ints, first: int, start: int) -> int:
        """The row before which a fit is to begin or take over; past the batch if there is none.

        `fraud_rows` are those at which frauds are still to be learned, and `first` is the number of row 0.
        """
        if self.training:
            number, time = self.takeover
            row = min(number - first, int(watermark.searchsorted(time)))
            return max(row, start)
        if not len(fraud_rows):
            return len(watermark)
        enough_frauds = np.arange(1, len(fraud_rows) + 1) >= self.frauds_to_go
        overdue = watermark[fraud_rows] >= self.due_time
        due_rows = fraud_rows[enough_frauds | overdue]
        return int(due_rows[0]) if len(due_rows) else len(watermark)

    def turn(self, number: int, now: int) -> None:
        """Let the pending fit take over, or else start one."""
        if self.training:
            self._take_over()
        else:
            self._start_fit(number, now)

    def rewind(self, now: int) -> None:
        if self.due_time != _NEVER:
            self.due_time = min(self.due_time, now + self.sample.history // _FITS_A_HISTORY)
        self.takeover[1] = min(self.takeover[1], now + _MAX_LAG_TIME)

    def _start_fit(self, number: int, now: int) -> None:
        training = self.sample.training(now, self.delay)
        self.training = list(training)
        self.frauds_to_go = max(int(_GROWTH * training.fraud.sum()), MIN_FRAUDS // 2)
        self.due_time = now + self.sample.history // _FITS_A_HISTORY
        self.takeover = [number + min(number // _AGE_PER_LAG, _MAX_LAG), now + _MAX_LAG_TIME]
        self.fits.start(training)

    def _take_over(self) -> None:
        self.training = []
        model = self.fits.collect("classifier")
        if model is not None:
            self.model = model
