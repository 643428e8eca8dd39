"""Settles, for a whole column, what a cell alone leaves open: day or month first, and the decimal mark.

A source is looked through only once a cell needs it, and what it cannot show is refused.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Floats
from monitor.decode import cells, dates, numerals
from monitor.errors import InputError
from monitor.sources.opening import Opened

_MAX_DISSENT = 0.05  # so few cells that disagree with the others are slips
_NEIGHBOUR_ROWS = 2000  # in which other columns may show the decimal mark
_DIGIT_DATES = {"%Y%m": 1e2, "%Y%m%d": 1e4, "%Y%m%d%H%M": 1e8, "%Y%m%d%H%M%S": 1e10}  # what multiplies the year
_MIN_EXCEL_DAY = 29_221  # 1980
_MAX_EXCEL_DAY = 54_789  # 2050
_NAMES_OF_DAYS = ("date", "day", "datum", "fecha", "日期")


class FormatInference:
    def __init__(self, source: Opened, time_format: str | None = None, decimal: str | None = None) -> None:
        """What the caller said of the source outranks these two, which come from a config."""
        self._source = source
        self._time_format = source.read_options.time_format or time_format
        self._decimal = source.read_options.decimal or decimal
        self._time_formats: dict[str, str | None] = {}
        self._votes: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        self._marks: dict[str, str] = {}

    def time_format(self, name: str, some_cells: Any) -> str | None:
        """The form of that column's times, or None while each of them speaks for itself."""
        if self._time_format or pa.types.is_temporal(some_cells.type):
            return self._time_format
        if name not in self._time_formats and some_cells.null_count < len(some_cells):
            self._time_formats[name] = self._form_of_counts(name, some_cells)
        if not self._time_formats.get(name) and _has_numeric_dates(some_cells):
            self._time_formats[name] = self._order(name)
        return self._time_formats.get(name)

    def decimal(self, name: str, some_cells: Any, file: int = 0) -> str | None:
        """The decimal mark of that column in that file, or None if these cells do not need one."""
        if self._decimal or not cells.is_text(some_cells):
            return self._decimal
        text = cells.text(some_cells)
        votes = self._votes[name, file]
        other_delimiter = self._source.delimiters and "," not in self._source.delimiters
        may_use_commas = other_delimiter or votes["comma"] or pc.match_substring(text, ",").true_count
        if not may_use_commas:
            return None
        ambiguous = numerals.first_ambiguous(text)
        if ambiguous < 0:
            return None
        votes.update(numerals.count_marks(text))
        if mark := _prevailing(votes, "point", "comma"):
            return mark
        if name not in self._marks:
            self._marks[name] = self._mark_of_whole_column(name, text[ambiguous].as_py(), votes)
        return self._marks[name]

    def _whole_column(self, name: str) -> Iterator[pa.Array]:
        return (cells.text(batch.records.table[name]) for batch in self._source.batches([name]))

    def _mark_of_whole_column(self, name: str, example: str, so_far: Counter[str]) -> str:
        mixed = so_far["point"] and so_far["comma"]
        votes = so_far if mixed else sum(map(numerals.count_marks, self._whole_column(name)), Counter[str]())
        mark = _prevailing(votes, "point", "comma")
        if not votes["point"] and not votes["comma"]:
            mark = self._mark_of_neighbours() or self._customary_mark(votes)
        if not mark:
            cause = "has both decimal points and decimal commas" if votes["point"] else "does not show its decimal mark"
            raise InputError(
                f"{self._source.name}: {name!r} {cause}, so {example!r} can be read in two ways. "
                "Say which with --decimal point or --decimal comma (in a config, fields.decimal)"
            )
        return mark

    def _mark_of_neighbours(self) -> str | None:
        sample = self._source.sample(_NEIGHBOUR_ROWS)
        votes: Counter[str] = Counter()
        for column in filter(cells.is_text, sample.columns):
            _, faults = cells.numbers(column, "point")
            if np.mean(faults == cells.Fault.NOT_A_NUMBER) < 0.5:
                votes += numerals.count_marks(cells.text(column))
        return _prevailing(votes, "point", "comma")

    def _customary_mark(self, votes: Counter[str]) -> str | None:
        """Where every cell with a mark has three digits after it."""
        delimiters = self._source.delimiters
        if votes["ambiguous comma"]:  # beside 987, and where commas part the cells, 1,234 is a thousand
            return "point" if votes["whole"] and not votes["ambiguous point"] and "," in delimiters else None
        return None if ";" in delimiters or votes["whole"] else "point"

    def _order(self, name: str) -> str:
        votes: Counter[str] = Counter()
        first_parts: set[int] = set()
        last_parts: set[int] = set()
        examples: dict[str, str] = {}
        for text in self._whole_column(name):
            text = pc.replace_substring_regex(text, r"[ T,]+\d\d?:.*", "").dictionary_encode()
            parts = pc.extract_regex(text.dictionary, dates.NUMERIC_DATE).to_pylist()
            counts = np.bincount(text.indices.drop_null(), minlength=len(parts)).tolist()
            for date, part, count in zip(text.dictionary.to_pylist(), parts, counts, strict=True):
                if part:
                    kind = _order_of(int(part["first"]), int(part["second"]), part["mark"])
                    votes[kind] += count
                    examples.setdefault(kind, date)
                    first_parts.add(int(part["first"]))
                    last_parts.add(int(part["year"]))
        may_start_with_year = max(last_parts) < 32 and min(first_parts) > 12 and len(first_parts) < len(last_parts)
        if may_start_with_year:
            cause = f"{next(iter(examples.values()))!r} may start with its day or with its year"
        elif order := _prevailing(votes, "day-first", "month-first"):
            return order
        elif votes["day-first"]:
            cause = f"{examples['day-first']!r} has the day first, and {examples['month-first']!r} the month"
        elif not votes["either"]:
            return "day-first"
        else:
            cause = f"no date shows whether {examples['either']!r} has the day or the month first"
        raise self._unsettled(name, cause, "day-first, month-first or a pattern such as '%y/%m/%d'")

    def _form_of_counts(self, name: str, some_cells: Any) -> str | None:
        """Numbers that are not seconds since 1970: 20240131, or a spreadsheet's 45322."""
        if (counts := _counts(some_cells)) is None:
            return None
        if form := digit_date(counts):
            return form
        if not are_excel_days(counts):
            return None
        for more in map(_counts, self._whole_column(name)):
            if more is not None and not are_excel_days(more):
                return None
        if any(word in name.casefold() for word in _NAMES_OF_DAYS):
            return "excel"
        raise self._unsettled(name, f"{counts[0]:g} may count a spreadsheet's days, or seconds", "excel or epoch")

    def _unsettled(self, name: str, cause: str, choices: str) -> InputError:
        return InputError(
            f"{self._source.name}: in {name!r}, {cause}. "
            f"Say which with --time-format (in a config, fields.time_format): {choices}"
        )


def digit_date(counts: Floats) -> str | None:
    """The format of dates that are written as one number."""
    for form, scale in _DIGIT_DATES.items():
        in_range = 1900 * scale <= counts.min() and counts.max() < 2200 * scale
        if in_range and not cells.times(pa.array(np.unique(counts)), form)[1].any():
            return form
    return None


def are_excel_days(counts: Floats) -> bool:
    return bool(counts.min() >= _MIN_EXCEL_DAY and counts.max() < _MAX_EXCEL_DAY)


def _counts(column: Any) -> Floats | None:
    """The numbers of a column that mostly has such."""
    first = cells.text(column.drop_null()[:100]).drop_null()
    if numerals.parse_counts(first).null_count >= len(first) / 2:
        return None
    return np.asarray(numerals.parse_counts(cells.text(column)).drop_null())


def _has_numeric_dates(column: Any) -> bool:
    if not cells.is_text(column):
        return False
    text = cells.text(column)
    starts = pc.binary_slice(text.view(pa.binary()), 0, 3).view(pa.string())  # far quicker than the pattern
    return bool(
        pc.ascii_is_decimal(starts).false_count and pc.match_substring_regex(text, dates.NUMERIC_DATE).true_count
    )


def _order_of(first: int, second: int, mark: str) -> str:
    if (first > 12) != (second > 12):
        return "day-first" if first > 12 else "month-first"
    if first == second or first > 12 or mark == ".":  # 01.02.2024 is day-first
        return "no matter"
    return "either"


def _prevailing(votes: Counter[str], one: str, other: str) -> str | None:
    winner, loser = (one, other) if votes[one] >= votes[other] else (other, one)
    return winner if votes[loser] < _MAX_DISSENT * votes[winner] else None
