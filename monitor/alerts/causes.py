"""Finds the labels that set failing series apart from healthy ones, and leaves alone what may be chance.

A cause is a few `label=value` terms. Its score is the surprise, by the hypergeometric distribution, that so many of the
failing series have them, less the cost of having picked those terms among all. A beam search finds the best; its series
are then set aside, and the search repeats.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from detectors.arrays import Bools, Floats, Ints

ABSENT = -1
"""The code of a label that a series lacks."""

_MAX_TERMS = 3
_BEAM = 4
_MIN_SCORE = math.log(100)  # chance names a cause about once in so many bursts of unrelated incidents
_TIE = math.log(3)  # of two causes that fit so alike the narrower is named, as it merges no unrelated series
_MAX_CAUSES = 5  # more at once are one storm
_MAX_RATE_OUTSIDE = 0.6  # of the failure rate inside; above that, the labels set nothing apart
_MAJOR_SHARE = 0.25  # of the failing series; a cause so large keeps its name in a storm

_FEW = 3  # series, which can be "many" in a small fleet
_ALWAYS_MANY = 20
_SHARE_OF_A_CAUSE = 0.05
_SHARE_OF_A_FLEET = 0.2
_TIMES_CHANCE = 5.0

_Terms = frozenset[tuple[str, int]]
"""Labels, each with the code of its value."""


class Cause(NamedTuple):
    labels: tuple[str, ...]
    """Those on which all its series agree, and which single them out. None if it can only be said that many failed."""
    members: Ints
    """The failing series, by their places."""
    among: int
    """How many series have those labels, failing or not."""


class _Candidate(NamedTuple):
    score: float
    cost: float
    terms: _Terms
    rows: Ints


def find_causes(labels: Mapping[str, Ints], failing: Bools, chance: float) -> list[Cause]:
    """`labels` has a code for each series' value, and `chance` is the share of series that fail on their own.

    Of two labels that say the same, the first is named. A failing series that is in no cause stands alone.

    >>> zone, job = np.arange(60) % 3, np.arange(60) % 4
    >>> [(cause.labels, len(cause.members)) for cause in find_causes({"job": job, "zone": zone}, zone == 1, 1e-4)]
    [(('zone',), 20)]
    """
    search = _Search(labels, failing, chance)
    found: list[_Terms] = []
    rest = np.arange(len(failing))
    while len(found) <= _MAX_CAUSES and (best := search.best_among(rest)):
        found.append(best.terms)
        rest = np.setdiff1d(rest, best.rows, assume_unique=True)

    is_storm = len(found) > _MAX_CAUSES
    if is_storm:
        major = _MAJOR_SHARE * np.count_nonzero(failing)
        minor = [terms for terms in found if np.count_nonzero(failing & search.having(terms)) < major]
        found = [terms for terms in found if terms not in minor]
        if shared := frozenset.intersection(*minor or [frozenset()]):
            found.append(shared)
            is_storm = False

    causes = []
    unexplained = failing.copy()
    for terms in _with_siblings_merged(found):
        inside = search.having(terms)
        named = tuple(name for name in labels if name in dict(terms))
        causes.append(Cause(named, np.flatnonzero(unexplained & inside), int(np.count_nonzero(inside))))
        unexplained &= ~inside
    count = int(np.count_nonzero(unexplained))
    others = len(failing) - int(np.count_nonzero(failing)) + count
    if is_storm or count >= _many_among(others, _SHARE_OF_A_FLEET, chance):
        causes.append(Cause((), np.flatnonzero(unexplained), len(failing)))
    return [cause for cause in causes if len(cause.members)]


def find_suspects(labels: Mapping[str, Ints], failing: Bools) -> Bools:
    """The series with labels that may yet turn out to be a cause, if more of them fail."""
    suspects = np.zeros(len(failing), np.bool_)
    for candidate in _Search(labels, failing, chance=0).candidates(np.arange(len(failing))):
        if candidate.score > 0:  # chance explains it less well than these labels do
            suspects[candidate.rows] = True
    return suspects


def _many_among(series: int, share: float, chance: float) -> float:
    return max(_FEW, min(_ALWAYS_MANY, _FEW - 1 + share * series), _TIMES_CHANCE * chance * series)


def _with_siblings_merged(found: Sequence[_Terms]) -> list[_Terms]:
    """Latency in a zone and errors in that zone are the zone."""
    merged: list[_Terms] = []
    for terms in found:
        for place, earlier in enumerate(merged):
            shared = terms & earlier
            differ_in = {name for name, _ in terms ^ earlier}
            if shared and len(differ_in) == 1:
                merged[place] = shared
                break
        else:
            merged.append(terms)
    return merged


class _Search:
    def __init__(self, labels: Mapping[str, Ints], failing: Bools, chance: float) -> None:
        self.failing = failing
        self.chance = chance
        # Numbered anew in order of appearance, so that ties fall the same way whatever the codes were.
        renumbered = {name: np.where(codes == ABSENT, 0, pd.factorize(codes)[0] + 1) for name, codes in labels.items()}
        self.labels = {name: codes for name, codes in renumbered.items() if codes[failing].any() and np.ptp(codes)}
        self.log_factorial = np.log(np.arange(len(failing) + 1).clip(min=1)).cumsum()

    def having(self, terms: _Terms) -> Bools:
        return np.asarray(np.logical_and.reduce([self.labels[name] == code for name, code in terms]))

    def best_among(self, rows: Ints) -> _Candidate | None:
        series = len(rows)
        failures = int(np.count_nonzero(self.failing[rows]))
        credible = [each for each in self.candidates(rows) if self._is_credible(each, series, failures)]
        if not credible:
            return None
        best = max(credible, key=lambda each: each.score)
        as_good = [each for each in credible if each.terms >= best.terms and each.score >= best.score - _TIE]
        return min(as_good, key=lambda each: (len(each.rows), -each.score))

    def candidates(self, rows: Ints) -> list[_Candidate]:
        series = len(rows)
        failures = int(np.count_nonzero(self.failing[rows]))
        seen: list[_Candidate] = []
        beam = [_Candidate(0.0, 0.0, frozenset(), rows)]
        for _ in range(_MAX_TERMS):
            narrower = [each for parent in beam for each in self._narrowed(parent, series, failures)]
            narrower.sort(key=lambda each: -each.score)
            distinct: dict[_Terms, _Candidate] = {}
            for each in narrower:
                distinct.setdefault(each.terms, each)
            beam = list(distinct.values())[:_BEAM]
            seen += beam
        return seen

    def _narrowed(self, parent: _Candidate, series: int, failures: int) -> Iterator[_Candidate]:
        """With the best value of each further label."""
        is_failing = self.failing[parent.rows]
        for name, all_codes in self.labels.items():
            codes = all_codes[parent.rows]
            sizes = np.bincount(codes, minlength=1)
            hits = np.bincount(codes[is_failing], minlength=len(sizes))
            hits[0] = 0  # to lack a label is no cause
            values = np.flatnonzero((hits > 1) & (hits * series > sizes * failures) & (sizes < len(codes)))
            if not len(values):
                continue
            cost = parent.cost + math.log(np.count_nonzero(sizes) * len(self.labels))
            scores = self._surprise(hits[values], sizes[values], failures, series) - cost
            code = int(values[scores.argmax()])
            yield _Candidate(float(scores.max()), cost, parent.terms | {(name, code)}, parent.rows[codes == code])

    def _surprise(self, hits: Ints, sizes: Ints, failures: int, series: int) -> Floats:
        def log_choose(total: Ints | int, chosen: Ints | int) -> Floats:
            of = self.log_factorial
            return np.asarray(of[total] - of[chosen] - of[total - chosen])

        return log_choose(series, failures) - log_choose(sizes, hits) - log_choose(series - sizes, failures - hits)

    def _is_credible(self, candidate: _Candidate, series: int, failures: int) -> bool:
        size = len(candidate.rows)
        hits = int(np.count_nonzero(self.failing[candidate.rows]))
        is_most = hits >= _FEW and 2 * hits > size
        if hits == failures and (is_most or hits >= _many_among(series, _SHARE_OF_A_FLEET, self.chance)):
            return candidate.score > 0  # a small fleet can give no stronger evidence
        sets_apart = (failures - hits) * size <= _MAX_RATE_OUTSIDE * hits * (series - size)
        is_many = hits == size or hits >= _many_among(size, _SHARE_OF_A_CAUSE, self.chance)
        return candidate.score >= _MIN_SCORE and sets_apart and is_many
