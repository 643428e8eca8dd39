"""What a sample of one column looks like: by its cells, and by the words in its name."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Bools, Ints
from monitor.decode import cells, dates, formats
from monitor.decode.cells import Fault
from monitor.decode.events import BAD_LABEL
from monitor.decode.verdicts import VERDICTS, verdicts

TIME = {"time", "timestamp", "ts", "date", "datetime", "epoch", "ds", "created", "datum", "fecha", "日期", "时间"}
ID = {"id", "uuid", "guid", "no", "nr", "num", "number", "ref", "reference", "序号", "编号"}
POSITION = {"index", "idx", "unnamed", "row", "rownum"}
KEY = ("card", "cc", "pan", "customer", "account", "user", "client", "series", "metric", "host", "sensor", "key")
"""Best first."""
ENTITY = {*KEY, "merchant", "terminal", "device", "shop", "store", "ip", "instance", "server"}
CODE = {"zip", "zipcode", "postcode", "mcc", "code", "category", "type", "phone", "iban"}
CURRENCY = {"currency", "ccy", "cur", "curr"}
STATUS = {"status", "result", "outcome", "response", "approved", "declined"}
VERDICT = {"label", "labels", "laundering", "cbk", "chargebacks", "chargedback", "disputed", "dispute", *VERDICTS}
MIN_EPOCH = 1e8  # smaller numbers count something, such as years or steps
MOSTLY = 0.8  # the share of a column's cells that decides its kind

_LABEL = {*VERDICT, "target", "class", "attack"}
_ELAPSED = TIME | {"second", "seconds", "minute", "minutes", "hour", "hours", "day", "days", "step"}
_OWNERS = "|".join([*sorted(ENTITY), "tx", "txn", "trans", "transaction", "event", "order", "invoice", "product"])
_RUN_TOGETHER = re.compile(rf"\b({_OWNERS})(id|no|nr|num|number)\b|\b(is)({'|'.join(sorted(_LABEL))})\b")
_NO_NUMBER = pa.array(["na", "n/a", "#n/a", "null", "none", "undefined", "?", "-", "--"])
_RECENT = np.array(["2000", "2040"], "M8[us]").astype(np.int64)  # where a number with no telling name may be a time
_MAX_LABEL_VALUES = 10


class Profile:
    def __init__(self, name: str, as_read: Any, time_format: str | None = None) -> None:
        self.name = name
        self._as_read = as_read
        self._time_format = time_format
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()
        self.parts = re.findall(r"\w+", _RUN_TOGETHER.sub(r"\1\3 \2\4", spaced)) or ["unnamed"]
        self.words = set(self.parts)
        self.text = cells.text(as_read)
        if cells.is_text(as_read):  # however many cells say "n/a", a column of numbers is still one
            self.text = pc.if_else(pc.is_in(pc.ascii_lower(self.text), _NO_NUMBER), None, self.text)
            as_read = self.text
        if self.words & (CURRENCY | STATUS):  # the monitor ignores their case, so `eur` is no second currency
            self.text = pc.utf8_lower(self.text)
        self.filled = len(self.text) - self.text.null_count
        self.distinct: int = pc.count_distinct(self.text).as_py()
        values, faults = cells.numbers(as_read, "point")  # either mark tells as well whether they are numbers
        self.known = values[faults == Fault.NONE]
        self.numeric = bool(len(self.known) > MOSTLY * (self.filled - np.sum(faults == Fault.NAN)))
        steps = np.diff(self.known)
        one_way = (steps >= 0).all() or (steps <= 0).all()
        self.monotonic = bool(self.numeric and self.distinct > 1 and one_way)

    @cached_property
    def times(self) -> tuple[Ints, Bools]:
        """In whichever form reads the most cells; and which cells it reads."""
        forms = [self._time_format, "day-first", "month-first"]
        if self.numeric:
            forms = [self._time_format or formats.digit_date(self.known)]
        best_times = np.zeros(len(self.text), np.int64)
        best_read = np.zeros(len(self.text), np.bool_)
        for form in forms:
            times, faults = cells.times(self._as_read, form)
            read = faults == Fault.NONE
            if np.count_nonzero(read) > np.count_nonzero(best_read):
                best_times, best_read = times, read
            if np.count_nonzero(best_read) == self.filled:
                break
        return best_times, best_read

    @cached_property
    def is_time(self) -> bool:
        if not self.numeric:
            return self._mostly(r"\d") and bool(np.count_nonzero(self.times[1]) > MOSTLY * self.filled)
        if not (self.words & TIME or self.parts[-1] == "at"):
            return False
        dated = formats.digit_date(self.known) or (self.words != {"time"} and formats.are_excel_days(self.known))
        return bool(self.monotonic or dated or np.median(self.known) > MIN_EPOCH)

    @property
    def is_below_epoch(self) -> bool:
        """As times, its numbers would count years or steps, and have no calendar."""
        return self.numeric and bool(np.median(self.known) < MIN_EPOCH)

    @property
    def is_time_of_day(self) -> bool:
        return not self.numeric and self._mostly(dates.TIME_OF_DAY)

    @property
    def is_elapsed(self) -> bool:
        return self.monotonic and bool(self.words & _ELAPSED)

    @property
    def could_be_epoch(self) -> bool:
        if not self.monotonic or self.words & (ID | ENTITY):
            return False
        times, read = self.times
        return bool(read.any() and _RECENT[0] < times[read].min() and times[read].max() < _RECENT[1])

    @cached_property
    def is_label(self) -> bool:
        if self.distinct > _MAX_LABEL_VALUES:
            return False
        says_verdicts = not self.numeric and pc.is_in(pc.utf8_lower(self.text), pa.array(VERDICTS)).true_count
        return bool(self.words & _LABEL or says_verdicts)

    @property
    def marks_minority(self) -> bool:
        """But for a few slips, every cell says yes or no, and most say no."""
        if self.words & {"not", "non", "no"}:
            return False
        labels = verdicts(self._as_read)
        positive = np.count_nonzero(labels == 1)
        negative = np.count_nonzero(labels == 0)
        unreadable = np.count_nonzero(labels == BAD_LABEL)
        return bool(positive < negative and unreadable <= (positive + negative) / 100)

    @cached_property
    def is_nominal(self) -> bool:
        """It tells things apart, and measures nothing, even if it is all digits."""
        if not self.numeric:
            return True
        if not self.is_whole:
            return False
        named = self.parts[-1] in ID | POSITION | CODE | ENTITY or self.parts[0] in ("unnamed", "id")
        padded = pc.match_substring_regex(self.text, r"^0\d{2,}$").true_count > 0.01 * self.filled
        return bool(named or padded or self._mostly(r"^-?\d{15,}$"))

    @property
    def is_whole(self) -> bool:
        return bool((self.known == np.floor(self.known)).all())

    @property
    def has_commas(self) -> bool:
        return bool(pc.match_substring(self.text, ",").true_count)

    @property
    def repeats(self) -> bool:
        return bool(1 < self.distinct < MOSTLY * self.filled)

    @cached_property
    def codes(self) -> Ints:
        """A number for each distinct cell; -1 for an empty one."""
        return np.asarray(self.text.dictionary_encode().indices.fill_null(-1), np.int64)

    def _mostly(self, pattern: str) -> bool:
        return bool(pc.match_substring_regex(self.text, pattern).true_count > MOSTLY * self.filled)
