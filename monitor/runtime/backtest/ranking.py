"""How well one column of scores ranks the frauds, in memory that does not grow with the rows."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints

_BINS_A_UNIT, _BINS = 16_384, 4 * 16_384  # of log(1 + score); scores in one bin count as a tie


class Ranking:
    def __init__(self) -> None:
        self.genuine, self.frauds, self.amounts = np.zeros((3, _BINS))
        """By bin, from the highest score down."""

    @property
    def events(self) -> int:
        return int(self.genuine.sum() + self.frauds.sum())

    def add(self, score: Floats, fraud: Bools, amount: Floats) -> None:
        known = ~np.isnan(score)
        bins = _bins(score[known])
        fraud = fraud[known]
        np.add.at(self.genuine, bins[~fraud], 1.0)
        np.add.at(self.frauds, bins[fraud], 1.0)
        np.add.at(self.amounts, bins[fraud], amount[known][fraud])

    @property
    def auc(self) -> float:
        pairs = self.frauds.sum() * self.genuine.sum()
        return float(self.genuine @ (self.frauds.cumsum() - self.frauds / 2) / pairs) if pairs else np.nan

    @property
    def average_precision(self) -> float:
        _, precision, _ = self.curve()
        return float(precision @ self.frauds[self.frauds > 0] / self.frauds.sum()) if len(precision) else np.nan

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """The threshold, precision and recall at each bin that has a fraud."""
        steps = np.flatnonzero(self.frauds)
        caught = self.frauds.cumsum()
        precision = caught[steps] / (caught + self.genuine.cumsum())[steps]
        return np.expm1((_BINS - 1 - steps) / _BINS_A_UNIT), precision, caught[steps] / max(caught[-1], 1)

    def above(self, threshold: float) -> tuple[int, int, float]:
        """Genuine events, frauds, and the frauds' amount."""
        higher = slice(int(_bins(np.array([threshold]))[0]))
        return int(self.genuine[higher].sum()), int(self.frauds[higher].sum()), float(self.amounts[higher].sum())


class CardPrecision:
    """Each day's share of compromised cards among its most suspicious. A card that is caught leaves the pool."""

    def __init__(self, top: int) -> None:
        self.top = top
        self.daily: list[float] = []
        self._caught: Array = np.empty(0, np.uint64)

    def add_day(self, cards: Array, highest_scores: Floats, compromised: Bools) -> None:
        pool = np.flatnonzero(~np.isin(cards, self._caught) & ~np.isnan(highest_scores))
        if len(pool) > self.top:
            pool = pool[np.argpartition(-highest_scores[pool], self.top)[: self.top]]
        if len(pool):
            self._caught = np.concatenate((self._caught, cards[pool][compromised[pool]]))
            self.daily.append(compromised[pool].sum() / self.top)


def _bins(score: Floats) -> Ints:
    rising = np.minimum(np.log1p(np.maximum(score, 0)) * _BINS_A_UNIT, _BINS - 1)
    return _BINS - 1 - np.asarray(rising).astype(np.int64)
