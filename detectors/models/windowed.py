"""The cycle of a model that is quick enough to refit in line."""

from detectors.contract import WARM_UP, Detector, Fitted, Rows, Verdict
from detectors.numerics.scaler import Scaler
from detectors.schedule import Recent, Schedule


class Windowed(Detector, Fitted):
    """Scores each window of rows by a fit to the window before it. `fit` must fit the scaler too."""

    def __init__(self, window: int) -> None:
        self.schedule = Schedule(min(WARM_UP, window), longest=window)
        self.recent = Recent(window)
        self.scaler = Scaler()

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        for part, due in self.schedule.split(len(rows.values)):
            if self.scaler.fitted:
                self.score(rows.values[part], verdict.part(part))
            self.recent.add(rows.values[part])
            if due:
                self.fit(self.recent.last())
