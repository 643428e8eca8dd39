"""What each column is for: in a config, in a forecast and in a batch task. No id and no label counts as a value."""

import re
from collections.abc import Collection, Iterable
from enum import Enum

import numpy as np
import pyarrow as pa

from detectors.arrays import Floats
from monitor.common.wording import DAY
from monitor.decode.formats import FormatInference
from monitor.decode.inference.profile import CODE, ENTITY, ID, KEY, POSITION, TIME, VERDICT, Profile
from monitor.sources.opening import Opened

SAMPLE_ROWS = 20_000
MAX_LEVELS = 50  # of a category
_MIN_UNIQUE_SHARE = 0.99  # of an event id's cells; the others are redeliveries
_MIN_COUNTING_SHARE = 0.99  # of a row number's steps; the others are rows that were deleted
_MAX_DISTINCT_TIMES = 0.8  # of the rows, where several series share their times
_CALENDAR = {"year", "month", "day", "hour", "minute", "weekday"}
_NAMES_SERIES = re.compile(r"(?i)(^|[\W_])(id|key|series|metric|host|sensor|device|name)$")
_COUNTS_TIME = re.compile(r"(?i)year|quarter|month|week|day|hour|period|step|t")


class Role(Enum):
    """The values are the words that users see."""

    EMPTY = "empty"
    LABEL = "label"
    TIME = "time"
    NUMBER = "number"
    CATEGORY = "category"
    ID = "id or free text"
    COUNTER = "row number"
    """A `NUMBER` for which `counts_rows` holds. That takes consecutive rows, which a profile need not have."""


def role_of(column: Profile) -> Role:
    """By the column alone."""
    if not column.filled:
        return Role.EMPTY
    if column.is_label:
        return Role.LABEL
    if column.is_time:
        return Role.TIME
    if not column.is_nominal:
        return Role.NUMBER
    identifies = column.parts[-1] in ID | POSITION or (column.numeric and column.parts[-1] not in CODE)
    descriptive = not column.numeric and not column.words & ENTITY
    few = column.distinct <= MAX_LEVELS or (descriptive and column.distinct < column.filled / 10)
    if few and column.distinct < column.filled and not identifies:
        return Role.CATEGORY
    return Role.ID


def counts_rows(values: Floats) -> bool:
    """Whether the numbers of consecutive rows count up from 0 or 1, or down to it."""
    if len(values) < 3 or values[np.argmin(np.abs(values))] not in (0, 1):
        return False
    steps = np.diff(values)
    return bool(max(np.mean(steps == 1), np.mean(steps == -1)) > _MIN_COUNTING_SHARE)


def main_time(times: Iterable[Profile]) -> Profile | None:
    """Dates before numbers, then one that is named as a time, then the finest."""
    return min(times, key=lambda each: (each.numeric, not each.words & TIME, -each.distinct), default=None)


def time_of_day_for(column: Profile, clocks: list[Profile]) -> str | None:
    """The column of clock times that goes with one of dates alone."""
    if len(clocks) != 1 or column.numeric:
        return None
    times, read = column.times
    return None if (times[read] % DAY).any() else clocks[0].name


class Roles:
    """The columns of a source's first rows, sorted by role."""

    def __init__(self, source: Opened, sample: pa.Table) -> None:
        self._sample = sample
        self._formats = FormatInference(source)
        self.everything = [
            Profile(name, cells, source.read_options.time_format)
            for name, cells in zip(sample.column_names, sample.columns, strict=True)
            if name.strip()
        ]
        role = {column: role_of(column) for column in self.everything}
        self.labels = [each for each in self.everything if role[each] is Role.LABEL]
        columns = [each for each in self.everything if role[each] not in (Role.EMPTY, Role.LABEL)]

        times = [each for each in columns if role[each] is Role.TIME]
        if not times and sum(each.numeric for each in columns) > 1:
            times = [each for each in columns if each.could_be_epoch][:1]
        self.time = main_time(times)
        self.clocks = [each for each in columns if each.is_time_of_day]
        columns = [each for each in columns if each not in times + self.clocks and not each.is_elapsed]

        self.numbers = [each for each in columns if role[each] is Role.NUMBER]
        # A count of frauds is worth watching by itself; beside other numbers, it would give the answer away.
        measurements = [each for each in self.numbers if not (_places_the_row(each) or _hints_at_label(each))]
        self.values = measurements or self.numbers

        self.nominals = [each for each in columns if role[each] in (Role.CATEGORY, Role.ID)]
        self.entities = [each for each in self.nominals if each.words & ENTITY]
        groups = [each for each in self.nominals if each.repeats or each in self.entities]
        if not groups and len(sample) >= SAMPLE_ROWS:  # in a file grouped by series, the sample may hold only one
            groups = [each for each in self.nominals if each.distinct == 1]
        self.groups = sorted(groups, key=_key_rank)
        """The columns that split the rows, with the likeliest key first."""

    def time_format(self, time: str) -> str | None:
        return self._formats.time_format(time, self._sample[time])

    def time_of_day(self, time: str) -> str | None:
        column = next((each for each in self.everything if each.name == time), None)
        return time_of_day_for(column, self.clocks) if column else None

    @property
    def event_id(self) -> Profile | None:
        """Never a row's number: that starts again in the next file, whose events would pass for redeliveries."""
        for column in self.nominals:
            named_as_id = column.words & ID and not column.words & POSITION
            if named_as_id and column not in self.entities and column.distinct > _MIN_UNIQUE_SHARE * column.filled:
                return column
        return None

    @property
    def label(self) -> Profile | None:
        return min((each for each in self.labels if each.marks_minority), key=_label_rank, default=None)

    def series_time(self, taken: Collection[str | None]) -> str | None:
        """The time of a series to forecast, which may be a count of years or steps."""
        if self.time and self.time.name not in taken:
            return self.time.name
        return next(filter(_COUNTS_TIME.fullmatch, _names(self.everything, taken)), None)

    def series_values(self, taken: Collection[str | None]) -> list[str]:
        return _names(self.values, taken) or _names(self.numbers, taken)

    def series_key(self, time: str, value: str) -> str | None:
        """A weekday or a remark splits a table too, but series share their times or have a telling name."""
        key = next((each for each in self.groups if each.name not in (time, value)), None)
        if key is None:
            return None
        time_of_day = self.time_of_day(time)
        time_columns = [time, time_of_day] if time_of_day else [time]
        distinct_times = len(self._sample.group_by(time_columns, use_threads=False).aggregate([]))
        share_times = distinct_times < _MAX_DISTINCT_TIMES * len(self._sample)
        return key.name if share_times or key.distinct == 1 or _NAMES_SERIES.search(key.name) else None


def _names(columns: list[Profile], taken: Collection[str | None]) -> list[str]:
    return [each.name for each in columns if each.name not in taken]


def _places_the_row(column: Profile) -> bool:
    return counts_rows(column.known) or (column.words <= _CALENDAR and column.is_whole)


def _hints_at_label(column: Profile) -> bool:
    return bool(column.words & VERDICT) or (column.parts == ["y"] and column.distinct <= 2)


def _label_rank(column: Profile) -> tuple[bool, bool, int]:
    """Lower is better: named as a verdict, then binary, then with the shortest name."""
    return not column.words & VERDICT, column.distinct > 2, len(column.parts)


def _key_rank(column: Profile) -> tuple[int, int]:
    """Lower is better: by the best word in its name, with codes last; then the one with more values."""
    if column.words & CODE:
        rank = len(KEY) + 1
    else:
        rank = next((place for place, word in enumerate(KEY) if word in column.words), len(KEY))
    return rank, -column.distinct
