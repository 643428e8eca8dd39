"""Why something was strange, in the user's own fields and units; and which of several reasons to give."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypedDict

MAX_REASONS = 5


class Reason(TypedDict):
    field: str
    observed: float | str
    expected: float | str
    detector: str
    text: str


class Finding(NamedTuple):
    """A reason, before it is known which detector gives it."""

    field: str
    observed: float | str
    expected: float | str
    text: str

    def by(self, detector: str) -> Reason:
        return Reason(
            field=self.field, observed=self.observed, expected=self.expected, detector=detector, text=self.text
        )


class Candidate(NamedTuple):
    strength: float
    detector: str
    explain: Callable[[], Finding | None]
    """Called only if it may be chosen, since words are costly. None if it has nothing to tell."""
    field: str | None = None
    """That of its finding, where it is known without the words."""


def choose_reasons(
    candidates: Iterable[Candidate], min_strength: float = 0.0, max_count: int = MAX_REASONS
) -> list[Reason]:
    """One for each field, from candidates that come best first. Only the first may be weaker than `min_strength`."""
    chosen: dict[str, Reason] = {}
    for candidate in candidates:
        if candidate.field in chosen or (chosen and candidate.strength < min_strength):
            continue
        finding = candidate.explain()
        if finding and finding.field not in chosen:
            chosen[finding.field] = finding.by(candidate.detector)
            if len(chosen) == max_count:
                break
    return list(chosen.values())
