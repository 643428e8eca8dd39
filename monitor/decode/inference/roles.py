"""Sorts a sample's columns into times, labels, names and values. No id and no label counts as a value."""

import pyarrow as pa

from monitor.common.wording import DAY
from monitor.decode.formats import FormatInference
from monitor.decode.inference.profile import CODE, ENTITY, ID, KEY, POSITION, TIME, VERDICT, Profile
from monitor.sources.opening import Opened

SAMPLE_ROWS = 20_000
_LAST = len(KEY)
_CALENDAR = {"year", "month", "day", "hour", "minute", "weekday"}


class Roles:
    def __init__(self, source: Opened, sample: pa.Table) -> None:
        self._sample, self.spelling = sample, FormatInference(source)
        named = zip(sample.column_names, sample.columns, strict=True)
        self.everything = [Profile(name, cells, source.reading.time_format) for name, cells in named if name.strip()]
        filled = [each for each in self.everything if each.filled]
        self.labels = [each for each in filled if each.is_label]
        columns = [each for each in filled if not each.is_label]
        times = [each for each in columns if each.is_time]
        if not times and sum(each.numeric for each in columns) > 1:
            times = [each for each in columns if each.could_be_epoch][:1]
        self.time = min(times, key=lambda each: (each.numeric, not each.words & TIME, -each.distinct), default=None)
        self.clocks = [each for each in columns if each.is_time_of_day]
        columns = [each for each in columns if each not in times + self.clocks and not each.is_elapsed]
        self.names = [each for each in columns if each.is_name]
        self.numbers = [each for each in columns if not each.is_name]
        # A count of frauds is worth watching by itself; beside other numbers, it would give the answer away.
        self.values = [
            each for each in self.numbers if not (_places_the_row(each) or _hints_at_label(each))
        ] or self.numbers
        self.entities = [each for each in self.names if each.words & ENTITY]
        groups = [each for each in self.names if each.repeats or each in self.entities]
        if not groups and len(sample) >= SAMPLE_ROWS:  # in a file grouped by series, the sample may hold only one
            groups = [each for each in self.names if each.distinct == 1]
        self.groups = sorted(groups, key=_key_rank)
        """The columns that split the rows, with the likeliest key first."""

    def time_format(self, time: str) -> str | None:
        return self.spelling.time_format(time, self._sample[time])

    def time_of_day(self, time: str) -> str | None:
        """The column that goes with one of dates alone."""
        column = next((each for each in self.everything if each.name == time), None)
        if not column or len(self.clocks) != 1 or column.numeric:
            return None
        times, read = column.times
        return None if (times[read] % DAY).any() else self.clocks[0].name

    @property
    def event_id(self) -> Profile | None:
        """Never a row's number: that starts again in the next file, whose events would pass for redeliveries."""
        named = [each for each in self.names if each.words & ID and not each.words & POSITION]
        return next((each for each in named if each not in self.entities and each.distinct > 0.99 * each.filled), None)

    @property
    def label(self) -> Profile | None:
        evident = [each for each in self.labels if each.marks_the_rare]
        return min(
            evident, key=lambda each: (not each.words & VERDICT, each.distinct > 2, len(each.parts)), default=None
        )


def _places_the_row(column: Profile) -> bool:
    return column.counts_rows or (column.words <= _CALENDAR and column.is_whole)


def _hints_at_label(column: Profile) -> bool:
    return bool(column.words & VERDICT) or (column.parts == ["y"] and column.distinct <= 2)


def _key_rank(column: Profile) -> tuple[int, int]:
    if column.words & CODE:
        return _LAST + 1, -column.distinct
    return next((rank for rank, word in enumerate(KEY) if word in column.words), _LAST), -column.distinct
