"""Which events were declined."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Bools
from detectors.state import Stateful
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.stream.frequencies import Frequencies

_COMMON = 0.3  # a status that has this share of the stream is no decline, unless it says so
_DECLINE = "declin|den[iy]|fail|reject|refus"


class Declines(Stateful):
    learned = ("frequencies",)

    def __init__(self, config: Config) -> None:
        self.field, self.statuses = config.fields.status, config.statuses
        self.frequencies = Frequencies(config.limits.keys)

    def of(self, events: Events) -> tuple[Bools, Bools]:
        """Which events were declined, and which are to be ignored. One without a status was approved."""
        if not self.field:
            return np.zeros(len(events), np.bool_), np.zeros(len(events), np.bool_)
        status, share = events.texts[self.field], self.frequencies.of(events.digests[self.field])
        ignored = among(status, self.statuses.ignore)
        if self.statuses.approved:
            other = ~among(status, self.statuses.approved) & (share > 0)
        else:
            says_so = pc.match_substring_regex(status, _DECLINE, ignore_case=True).fill_null(False)
            other = (share < _COMMON) | np.array(says_so)
        return other & ~ignored, ignored


def among(texts: pa.Array, wanted: Collection[str]) -> Bools:
    """In any letter case."""
    found = pc.is_in(pc.utf8_lower(texts), pc.utf8_lower(pa.array(wanted, pa.string())))
    return np.array(found)
