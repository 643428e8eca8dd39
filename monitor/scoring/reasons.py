"""The reasons that the detectors give for a row."""

from collections.abc import Iterator
from functools import partial

from detectors.ensemble import Ensemble, EnsembleOutput
from monitor.alerts.reasons import MAX_REASONS, Candidate, Reason, choose_reasons
from monitor.scoring.inputs import Inputs

_MIN_DEVIATION = 3.0  # of any reason but the first


def detector_reasons(
    row: int, ensemble: Ensemble, output: EnsembleOutput, inputs: Inputs, fields: int = MAX_REASONS
) -> list[Reason]:
    """A detector with a diagnosis speaks alone where it can, since it decides the score.

    The search ends once so many `fields` have a reason.
    """
    diagnosed = choose_reasons(_diagnosed_cells(row, output, inputs))
    furthest = _furthest_cells(row, ensemble, output, inputs)
    return diagnosed or choose_reasons(furthest, _MIN_DEVIATION, min(fields, MAX_REASONS))


def _diagnosed_cells(row: int, output: EnsembleOutput, inputs: Inputs) -> Iterator[Candidate]:
    if not (output.diagnoses and inputs.diagnose):
        return
    name, diagnosis = next(iter(output.diagnoses.items()))
    for symptom in diagnosis.symptoms(row):
        yield Candidate(0.0, name, partial(inputs.diagnose, symptom))


def _furthest_cells(row: int, ensemble: Ensemble, output: EnsembleOutput, inputs: Inputs) -> Iterator[Candidate]:
    """The cells furthest from what was expected, from the most surprised detector down."""
    surprises = {name: each[row] for name, each in output.surprises.items() if each[row] >= 0}
    for name in sorted(surprises, key=surprises.__getitem__, reverse=True):
        view = inputs.by_key if ensemble.detectors[name].per_key else inputs.whole
        verdict = output.verdicts[name]
        sizes = [abs(deviation) for deviation in verdict.deviation[row].tolist()]
        for column in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
            if not sizes[column]:
                break
            expected = float(verdict.expected[row, column])
            yield Candidate(sizes[column], name, partial(view.explain[column], row, expected))
