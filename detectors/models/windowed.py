"""The cycle of a model that is quick enough to refit in line."""

from abc import abstractmethod

from detectors.arrays import Floats
from detectors.contract import WARM_UP, Detector, Rows, Verdict, at_least
from detectors.numerics.scaler import Scaler
from detectors.schedule import Recent, Schedule


class Windowed(Detector):
    """Scores rows by a fit to a window before them. It refits `every` so many rows, by default after each window."""

    def __init__(self, window: int, every: int | None = None) -> None:
        if every is not None:
            at_least(window, every=every)
        self.schedule = Schedule(min(WARM_UP, window), longest=every or window)
        self.recent = Recent(window)
        self.scaler = Scaler()

    @abstractmethod
    def fit(self, values: Floats) -> None:
        """Take these rows as the window, and fit the scaler to them."""

    @abstractmethod
    def score(self, values: Floats, verdict: Verdict) -> None:
        """Fill `verdict`. It may also learn from each row, in their order."""

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        for part, due in self.schedule.split(len(rows.values)):
            if self.scaler.fitted:
                self.score(rows.values[part], verdict.part(part))
            self.recent.add(rows.values[part])
            if due:
                self.fit(self.recent.last())
