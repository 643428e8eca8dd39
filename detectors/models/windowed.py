"""The cycle of a model that is quick enough to refit in line."""

from abc import abstractmethod

from detectors.arrays import Floats
from detectors.contract import WARM_UP, Detector, Rows, Verdict
from detectors.numerics.scaler import Scaler
from detectors.schedule import Recent, Schedule


class Windowed(Detector):
    """Scores rows by a fit to a window before them. It refits after each window, or `every` so many rows if more."""

    def __init__(self, window: int, every: int | None = None) -> None:
        self.schedule = Schedule(min(WARM_UP, window), longest=max(every or 0, window))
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
