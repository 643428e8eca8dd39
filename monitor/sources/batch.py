"""What every source yields."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from detectors.arrays import Ints
from monitor.errors import InputError, did_you_mean
from monitor.sources import limits

Position = dict[str, Any]
Locate = Callable[[int, int], Position]
"""Says where a record came from, given its origin and offset."""

_NAMES_SHOWN = 30


class Malformed(NamedTuple):
    reason: str
    content: bytes

    @classmethod
    def of(cls, reason: str, content: bytes) -> "Malformed":
        """Of a record that is too large, only the start is kept."""
        return cls(reason, content[: limits.TEXT_BYTES] if reason == "too_large" else content)


@dataclass(frozen=True)
class Records:
    """Records with their cells as they came: typed, or all text. A malformed record's cells are null."""

    table: pa.Table
    offset: Ints
    """Each record's place in its origin: a row, a line or a Kafka offset."""
    malformed: Mapping[int, Malformed] = field(default_factory=dict)
    raw: pa.Array | None = None
    """Each record's bytes, where the format has such."""
    ends_in_totals: bool = False
    """The last record is its file's last, and is called Total or the like."""


class Batch(NamedTuple):
    records: Records
    origin: Ints
    """Each record's file or partition, by number."""
    locate: Locate


def describe_position(position: Position) -> str:
    return " ".join(str(value) if name == "file" else f"{name} {value}" for name, value in position.items())


def match_columns(wanted: Sequence[str], present: Collection[str], source: str) -> list[str]:
    """The source's own name for each wanted column. Letter case, and a space for an underscore, do not matter."""
    exact = set(present)
    if len(exact) == len(present) and exact.issuperset(wanted):
        return list(wanted)
    by_folded_name = defaultdict(list)
    for name in present:
        by_folded_name[folded(name)].append(name)
    matched = []
    for name in wanted:
        alike = by_folded_name[folded(name)]
        if name in exact:
            alike = [each for each in alike if each == name]
        if not alike:
            raise lacks(name, present, source)
        if len(alike) > 1:
            raise InputError(f"{source} has {len(alike)} columns named {name!r}; rename all but one")
        matched.append(alike[0])
    return matched


def folded(name: str) -> str:
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())


def lacks(name: str, present: Collection[str], source: str) -> InputError:
    return InputError(f"{source} has no field {name!r}{did_you_mean(name, present) or '.'} It has: {listed(present)}")


def listed(names: Collection[str]) -> str:
    if not names:
        return "none"
    shown = [repr(name) for name in list(names)[:_NAMES_SHOWN]]
    if len(names) > _NAMES_SHOWN:
        shown.append("...")
    return ", ".join(shown)
