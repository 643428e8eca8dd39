"""Names the values that are to blame for a row's score, and the plainest thing that is wrong with each."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats
from detectors.contract import Symptom, SymptomKind
from detectors.series import features

_GUILTY = 3.0  # the surprise from which a value is named beside a worse one
_PLAINLY_OFF = 3.5  # deviations, from which a value speaks for itself
_FAR_APART = 4.0  # deviations from what the other values suggest
_MIN_CHANGE = 1.5  # the factor by which a flat or erratic series' movement differs from the usual
_TELLING = 0.3  # the strength from which a lasting symptom is named before a sudden one

Cell = tuple[int, int]
_strength = attrgetter("strength")


class _Candidate(NamedTuple):
    strength: float
    kind: SymptomKind
    observed: float
    expected: float


class Evidence(NamedTuple):
    """What the stages found, for each cell."""

    values: Floats
    """What was judged: the value, or a counter's rise a step."""
    spans: Floats
    """The steps that a counter's rise took; 0 for any other value."""
    outages: Bools
    fits: Array
    misses: Array
    described: features.Described
    leaks: Array


@dataclass(frozen=True)
class SeriesDiagnosis:
    condition: Array
    evidence: Evidence
    surprises: Floats
    """Of each cell on its own; minus infinity where it has none."""

    def symptoms(self, row: int) -> list[Symptom]:
        """A value that is odd in itself also makes the others seem apart, so those are named only if none is."""
        surprises = self.surprises[row]
        apart = np.abs(self.evidence.misses[row]["deviation"])
        if not np.isfinite(surprises).any():
            return []
        ranked = np.argsort(-surprises, kind="stable").tolist()
        odd = [column for column in ranked if surprises[column] >= _GUILTY]
        strays = [column for column in ranked if apart[column] >= _FAR_APART]
        return [self._symptom(row, column) for column in odd or strays or ranked[:1]]

    def _symptom(self, row: int, column: int) -> Symptom:
        kind, observed, expected = self._plainest((row, column))
        return Symptom(column, kind, float(observed), float(expected), of_rise=bool(self.evidence.spans[row, column]))

    def _plainest(self, cell: Cell) -> tuple[SymptomKind, float, float]:
        value = self.evidence.values[cell]
        fit = self.evidence.fits[cell]
        leak = self.evidence.leaks[cell]
        if leak["size"]:
            return SymptomKind.LEAK, value, value - (fit["value"] - leak["start"]) * fit["unit"]
        is_plainly_off = value != fit["expected"] and abs(fit["error"]) > _PLAINLY_OFF * fit["spread"]
        if self.evidence.outages[cell] or is_plainly_off:
            return SymptomKind.SPIKE, value, fit["expected"]
        strengths = dict(zip(features.NAMES, self.evidence.described.features[cell].tolist(), strict=True))
        nothing = _Candidate(-np.inf, SymptomKind.SPIKE, value, fit["expected"])
        lasting = max(self._lasting(cell, strengths), key=_strength, default=nothing)
        sudden = max(self._sudden(cell, strengths), key=_strength, default=nothing)
        return lasting[1:] if lasting.strength > min(_TELLING, sudden.strength) else sudden[1:]

    def _sudden(self, cell: Cell, strengths: dict[str, float]) -> Iterator[_Candidate]:
        value, fit = self.evidence.values[cell], self.evidence.fits[cell]
        if value != fit["expected"]:
            strength = max(strengths["error/high"], strengths["step/high"])
            yield _Candidate(strength, SymptomKind.SPIKE, value, fit["expected"])
        if jump := self.evidence.described.figures[cell]["jump"] * fit["unit"]:
            yield _Candidate(strengths["local/high"], SymptomKind.JUMP, value, value - jump)

    def _lasting(self, cell: Cell, strengths: dict[str, float]) -> Iterator[_Candidate]:
        """Only those that their own figures bear out."""
        value = self.evidence.values[cell]
        fit = self.evidence.fits[cell]
        miss = self.evidence.misses[cell]
        figures = self.evidence.described.figures[cell]
        expected = fit["expected"]
        unit = fit["unit"]
        for name, kind in (("shift", SymptomKind.SHIFT), ("drift", SymptomKind.DRIFT)):
            level = expected + figures[name] * unit
            if level >= 0 or min(value, expected) < 0:  # past errors may be larger than all that is expected now
                yield _Candidate(strengths[f"{name}/high"], kind, level, expected)
        if abs(miss["deviation"]) >= _FAR_APART:
            yield _Candidate(strengths["apart/high"], SymptomKind.APART, value, value - miss["size"])

        movement = figures["movement"] * unit
        usual = figures["usual_movement"] * unit
        if movement > _MIN_CHANGE * usual:
            yield _Candidate(strengths["volatility/high"], SymptomKind.ERRATIC, movement, usual)
        elif usual > _MIN_CHANGE * movement:
            yield _Candidate(strengths["flatness"], SymptomKind.FLAT, movement, usual)
        elif strengths["repeats"] > 0:
            yield _Candidate(strengths["repeats"], SymptomKind.FLAT, 0.0, usual)
