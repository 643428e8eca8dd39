"""Why a row was strange, in the user's own fields and units."""

from typing import TypedDict

from detectors.ensemble import Ensemble, EnsembleOutput
from monitor.scoring.inputs import Finding, Inputs

MAX_REASONS = 5
_MIN_DEVIATION = 3.0  # of any reason but the first


class Reason(TypedDict):
    field: str
    observed: float | str
    expected: float | str
    detector: str
    text: str


def reasons(row: int, ensemble: Ensemble, output: EnsembleOutput, inputs: Inputs) -> list[Reason]:
    """Strongest first, one a field. The series detector speaks alone where it can, since it decides the score."""
    found = _symptoms(row, output, inputs) or _furthest_cells(row, ensemble, output, inputs)
    return found[:MAX_REASONS]


def _symptoms(row: int, output: EnsembleOutput, inputs: Inputs) -> list[Reason]:
    if not (output.diagnoses and inputs.diagnose):
        return []
    name, diagnosis = next(iter(output.diagnoses.items()))
    verdict = output.verdicts[name]
    return [reason(inputs.diagnose(row, column, verdict, diagnosis), name) for column in diagnosis.culprits(row)]


def _furthest_cells(row: int, ensemble: Ensemble, output: EnsembleOutput, inputs: Inputs) -> list[Reason]:
    """The cells furthest from what was expected, from the most surprised detector down."""
    surprises = {name: surprise for name, each in output.surprises.items() if (surprise := each[row]) >= 0}
    found: dict[str, Reason] = {}
    for name in sorted(surprises, key=surprises.__getitem__, reverse=True):
        view = inputs.by_key if ensemble.detectors[name].per_key else inputs.whole
        verdict = output.verdicts[name]
        sizes = [abs(deviation) for deviation in verdict.deviation[row].tolist()]
        for column in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
            if not sizes[column] or (found and sizes[column] < _MIN_DEVIATION):
                break
            finding = view.explain[column](row, float(verdict.expected[row, column]))
            if finding and finding.field not in found:
                found[finding.field] = reason(finding, name)
    return list(found.values())


def reason(finding: Finding, detector: str) -> Reason:
    field, observed, expected, text = finding
    return Reason(field=field, observed=observed, expected=expected, detector=detector, text=text)
