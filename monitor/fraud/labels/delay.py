"""How long frauds take to be reported, learned from the reports so far."""

import numpy as np

from detectors.arrays import Floats, Ints

_MIN_AT_RISK = 4  # a smaller risk set says too little, and would rule out all quicker reports (Lai and Ying, 1991)
_MIN_SHARE = 1e-4  # so that a weight has a logarithm


class ReportingDelay:
    """Lynden-Bell's (1971) estimator. A young fraud can only have had a quick report, and it allows for that.

    >>> delay = ReportingDelay(waits=np.tile([10, 30], 100), ages=np.arange(100, 300))
    >>> delay.reported_by(np.array([5, 20, 40])).round(1)
    array([0. , 0.5, 1. ])
    """

    def __init__(self, waits: Ints, ages: Ints) -> None:
        """For each reported fraud, how long its report took, and how old it is now."""
        # The first and the last reports to come may be a backlog, which shows only how old its frauds are.
        since_report = ages - waits
        if len(waits):
            between = (since_report > since_report.min()) & (since_report < since_report.max())
            waits, ages = waits[between], ages[between]
        self._waits = np.sort(waits)

        # A report is compared with those that were no slower, on frauds that are old enough to have been as slow.
        too_young = np.sort(ages).searchsorted(self._waits)
        at_risk = np.arange(1, len(waits) + 1) - too_young
        quicker = np.where(at_risk >= _MIN_AT_RISK, 1 - 1 / np.maximum(at_risk, 1), 1.0)
        self._shares = np.append(np.cumprod(quicker[::-1])[::-1], 1.0).clip(min=_MIN_SHARE)

    def reported_by(self, ages: Ints) -> Floats:
        """The share of frauds that have been reported at each age. With no reports to go by, it is 1."""
        return np.asarray(self._shares[self._waits.searchsorted(ages, "right")])

    def summary(self) -> tuple[int, int] | None:
        """The ages by which half have been reported, and nine in ten."""
        if not len(self._waits):
            return None
        half, most = self._waits[self._shares[1:].searchsorted([0.5, 0.9])].tolist()
        return half, most
