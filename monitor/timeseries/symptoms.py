"""Puts a series' symptom into words, in the user's units."""

from detectors.contract import Symptom, SymptomKind
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.scoring.inputs import compare

_BASES = {
    SymptomKind.SPIKE: "",
    SymptomKind.JUMP: "from the points just before",
    SymptomKind.APART: "from the other values",
}
_MOVEMENTS = {SymptomKind.FLAT: "has gone flat", SymptomKind.ERRATIC: "has turned erratic"}
_OFFSETS = {SymptomKind.SHIFT: "has stayed", SymptomKind.DRIFT: "has drifted"}


def diagnose(fields: tuple[str, ...], symptom: Symptom) -> Finding:
    field = fields[symptom.column]
    kind = symptom.kind
    observed = symptom.observed
    expected = symptom.expected
    name = f"the rise in {field}" if symptom.of_rise else field
    if kind in _BASES:
        finding = compare(name, observed, expected, _BASES[kind])
    elif kind in _MOVEMENTS:
        finding = _movement(name, _MOVEMENTS[kind], observed, expected)
    elif kind in _OFFSETS:
        finding = _offset(name, _OFFSETS[kind], observed, expected)
    else:
        finding = _leak(name, observed, expected)
    return finding._replace(field=field)


def _movement(name: str, change: str, movement: float, usual: float) -> Finding:
    text = f"{name} {change}: it moves {wording.number(movement)} a point, where {wording.number(usual)} is usual"
    return Finding(name, wording.rounded(movement, 6), wording.rounded(usual, 6), text)


def _offset(name: str, verb: str, level: float, expected: float) -> Finding:
    offset = wording.number(abs(level - expected))
    side = "above" if level > expected else "below"
    text = f"{name} {verb} about {offset} {side} the {wording.number(expected, level)} expected"
    return Finding(name, wording.rounded(level, 6, expected), wording.rounded(expected, 6, level), text)


def _leak(name: str, value: float, start: float) -> Finding:
    verb = "keeps rising" if value > start else "keeps falling"
    text = f"{name} {verb}: it has gone from {wording.number(start, value)} to {wording.as_given(value, start)}"
    return Finding(name, value, wording.rounded(start, 6, value), text)
