"""One result of a batch that had to be scored in parts."""

import bisect
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from monitor.decode.events import Events
from monitor.pipeline.decisions import Decisions
from monitor.pipeline.explanations import Explanations
from monitor.pipeline.result import BatchResult
from monitor.pipeline.versions import Versions
from monitor.timeseries.points import Points

_Placed = list[tuple[range, Any]]
"""Parts, each with its rows in the whole."""


def joined(parts: Sequence[BatchResult]) -> BatchResult:
    if len(parts) == 1:
        return parts[0]
    bounds = itertools.accumulate((len(part.scores["row"]) for part in parts), initial=0)
    spans = [range(start, stop) for start, stop in itertools.pairwise(bounds)]
    columns = {field.name: [getattr(part, field.name) for part in parts] for field in fields(BatchResult)}
    return BatchResult(**{name: _join(list(zip(spans, column, strict=True))) for name, column in columns.items()})


def _join(placed: _Placed) -> Any:
    parts = [part for _, part in placed]
    match parts[0]:
        case None:
            return None
        case int() | Counter():
            return sum(parts[1:], parts[0])
        case dict():
            names = dict.fromkeys(name for part in parts for name in part)
            return {name: _join([(rows, part[name]) for rows, part in placed if name in part]) for name in names}
        case list():
            return [each._replace(row=rows.start + each.row) for rows, part in placed for each in part]
        case Points():
            return Points.join([part._replace(row=rows.start + part.row) for rows, part in placed])
        case Events():
            return Events.join(parts)
        case Decisions():
            return Decisions.join(parts)
        case Explanations():
            return _JoinedExplanations(placed)
        case Versions():
            thresholds = [np.full(len(rows), part.threshold) for rows, part in placed]
            return parts[0]._replace(threshold=np.concatenate(thresholds))
    return np.concatenate(parts)


class _JoinedExplanations(Explanations):
    def __init__(self, placed: _Placed) -> None:
        self._placed = placed
        at_fault = _join([(rows, part.at_fault) for rows, part in placed])
        super().__init__(lambda row: self._ask("reasons", row), placed[0][1].key, at_fault)

    def incident(self, row: int) -> str | None:
        incident: str | None = self._ask("incident", row)
        return incident

    def _ask(self, question: str, row: int) -> Any:
        rows, part = self._placed[bisect.bisect_right(self._placed, row, key=lambda each: each[0].stop)]
        return getattr(part, question)(row - rows.start)
