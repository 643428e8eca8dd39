"""Runs a fit beside the scoring, and accounts for how it ended."""

import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from detectors.contract import InsufficientData
from detectors.state import Stateful

log = logging.getLogger(__name__)

Data = TypeVar("Data")
Model = TypeVar("Model")


class BackgroundFit(Stateful, Generic[Data, Model]):
    """One fit at a time, on a thread of its own.

    Its owner decides by the stream's rows when to `start` and when to `collect`, so how long a fit takes changes no
    score. The owner also keeps the data of a pending fit, and starts it again on restore.

    >>> fits = BackgroundFit(max)
    >>> fits.start([1, 3, 2])
    >>> fits.collect("the largest")
    3
    """

    learned = ("counts",)

    def __init__(self, fit: Callable[[Data], Model]) -> None:
        self._fit = fit
        self.counts = {"done": 0, "skipped": 0, "failed": 0, "consecutive_failures": 0}
        # These two belong to the process: a restart may well come with other libraries, and another log.
        self._stalls = 0
        self._failures_since_success = 0
        self._pending: Future[Model] = Future()

    def refits(self) -> Counter[str]:
        """As `Detector.refits`."""
        return Counter(self.counts | {"stalled": self._stalls})

    def start(self, data: Data) -> None:
        worker = ThreadPoolExecutor(1, "refit")
        self._pending = worker.submit(self._fit, data)
        worker.shutdown(wait=False)

    def collect(self, name: str) -> Model | None:
        """Wait for the fit, and give its model if it made one. `name` is what a warning calls the model."""
        if not self._pending.done():
            self._stalls += 1
        try:
            model = self._pending.result()
        except InsufficientData as reason:
            log.debug("No refit of %s: %s", name, reason)
            self.counts["skipped"] += 1
            return None
        except Exception as error:  # whatever a fitter raises, the stream goes on
            self._record_failure(name, error)
            return None
        self.counts["done"] += 1
        self.counts["consecutive_failures"] = 0
        self._failures_since_success = 0
        return model

    def _record_failure(self, name: str, error: Exception) -> None:
        self.counts["failed"] += 1
        self.counts["consecutive_failures"] += 1
        self._failures_since_success += 1
        if _is_power_of_two(self._failures_since_success):  # so that a lasting fault does not flood the log
            log.warning(
                "A refit of %s failed (%d in a row): %s: %s. %s",
                name,
                self.counts["consecutive_failures"],
                type(error).__name__,
                error,
                "Its last model carries on." if self.counts["done"] else "It has no model until one succeeds.",
            )


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1
