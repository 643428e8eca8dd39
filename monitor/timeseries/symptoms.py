"""Puts a series' symptom into words, in the user's units."""

from detectors.arrays import Floats
from detectors.contract import Verdict
from detectors.series import kinds
from detectors.series.detector import Diagnosis
from detectors.series.symptoms import LEANINGS
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.scoring.inputs import compare

_PLAINLY_OFF = 3.5  # deviations, from which the value speaks for itself
_MOVEMENTS = {kinds.FLAT: "has gone flat", kinds.RESTLESS: "has turned erratic"}


def diagnose(
    fields: tuple[str, ...], values: Floats, row: int, column: int, verdict: Verdict, diagnosis: Diagnosis
) -> Finding:
    field, symptom, figures = fields[column], diagnosis.symptom(row, column), diagnosis.figures[row, column]
    observed, expected = float(values[row, column]), float(verdict.expected[row, column])
    name = field
    if span := float(diagnosis.spans[row, column]):
        rate = float(diagnosis.rates[row, column])
        name, observed, expected = f"the rise in {field}", rate, rate - (observed - expected) / span
    if symptom in _MOVEMENTS:
        finding = _movement(name, _MOVEMENTS[symptom], float(figures["movement"]), float(figures["usual_movement"]))
    elif symptom in (kinds.APART, kinds.STAYS_APART):
        finding = compare(name, observed, observed - float(diagnosis.misses[row, column]), "from the other values")
    elif symptom == kinds.SPIKE or abs(verdict.deviation[row, column]) >= _PLAINLY_OFF:
        finding = compare(name, observed, expected)
    elif symptom in LEANINGS:
        verb = "has drifted" if symptom == kinds.DRIFT else "has stayed"
        finding = _leaning(name, verb, float(figures["offsets"][LEANINGS.index(symptom)]), expected)
    elif symptom == kinds.JUMP:
        finding = compare(name, observed, observed - float(figures["jump"]), "from the points just before")
    else:
        finding = compare(name, observed, expected)
        finding = finding._replace(text=f"{finding.text}, in a pattern unlike any of late")
    return finding._replace(field=field)


def _movement(name: str, change: str, movement: float, usual: float) -> Finding:
    text = f"{name} {change}: it moves {wording.number(movement)} a point, where {wording.number(usual)} is usual"
    return Finding(name, wording.rounded(movement, 6), wording.rounded(usual, 6), text)


def _leaning(name: str, verb: str, offset: float, expected: float) -> Finding:
    level, side = expected + offset, "above" if offset > 0 else "below"
    text = f"{name} {verb} about {wording.number(abs(offset))} {side} the {wording.number(expected, level)} expected"
    return Finding(name, wording.rounded(level, 6, expected), wording.rounded(expected, 6, level), text)
