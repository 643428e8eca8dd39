"""When the classifier is refit, and when a fit takes over. Both follow the stream, never the wall clock."""

import logging
from collections import Counter
from concurrent.futures import Future

import numpy as np

from detectors.arrays import Array, Ints
from detectors.refit import in_background
from detectors.state import State, Stateful
from monitor.common.wording import DAY
from monitor.config.fraud import Labels
from monitor.config.section import microseconds
from monitor.fraud.labels.model import MIN_FRAUDS, Model
from monitor.fraud.labels.sample import Sample, Training

log = logging.getLogger(__name__)

_GROWTH = 0.5  # a fit is due once the frauds in the last have grown by this share,
_FITS_A_HISTORY = 4  # or at a new fraud once this part of the history has passed
_LONGEST_LAG, _LAG_SHARE, _LAG_TIME = 131_072, 16, DAY


class Trainer(Stateful):
    learned = ("sample", "model", "training", "frauds_to_go", "due_time", "takeover", "tally")

    def __init__(self, labels: Labels) -> None:
        self.kind, self.delay = labels.classifier, microseconds(labels.delay)
        self.sample, self.model = Sample(microseconds(labels.history)), Model(self.kind)
        self.training: list[Array] = []  # that of the pending fit
        self.frauds_to_go, self.due_time = MIN_FRAUDS, 2**62
        self.takeover = [0, 0]  # the event number and the time, whichever comes first
        self.tally = {"done": 0, "failed": 0}
        self._stalls = 0
        self._pending: Future[Model] = Future()

    def refits(self) -> Counter[str]:
        return Counter(self.tally | {"stalled": self._stalls})

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.training:
            self._fit_in_background()

    def next_turn(self, fraud_rows: Ints, watermark: Ints, first: int, start: int) -> int:
        """The row before which a fit is to begin or take over; past the batch if there is none.

        `fraud_rows` are those at which frauds are still to be learned, and `first` is the number of row 0.
        """
        if self.training:
            return max(min(self.takeover[0] - first, int(watermark.searchsorted(self.takeover[1]))), start)
        due = (np.arange(1, len(fraud_rows) + 1) >= self.frauds_to_go) | (watermark[fraud_rows] >= self.due_time)
        return int(fraud_rows[due.argmax()]) if due.any() else len(watermark)

    def turn(self, number: int, now: int) -> None:
        if self.training:
            self._take_over()
            return
        training = self.sample.training(now - self.delay)
        self.frauds_to_go = max(int(_GROWTH * training.fraud.sum()), MIN_FRAUDS // 2)
        self.due_time = now + self.sample.history // _FITS_A_HISTORY
        self.training, self.takeover = (
            list(training),
            [number + min(number // _LAG_SHARE, _LONGEST_LAG), now + _LAG_TIME],
        )
        self._fit_in_background()

    def _fit_in_background(self) -> None:
        self._pending = in_background(Model(self.kind).fit, Training(*self.training))

    def _take_over(self) -> None:
        self._stalls += not self._pending.done()
        self.training = []
        try:
            model = self._pending.result()
        except Exception as error:  # whatever a fitter raises, the stream goes on
            log.warning("A fit of the classifier failed, and the last one carries on: %s", error)
            self.tally["failed"] += 1
            return
        if len(model.knots):
            self.model = model
            self.tally["done"] += 1
