"""The series in a table, each on its grid, and a count of the rows that were left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.forecast import FEWEST_POINTS, MAX_POINTS
from monitor.decode.cells import Fault
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.decode.formats import FormatInference
from monitor.forecasting.columns import Columns
from monitor.forecasting.grid import Counts, Grid, find_grid
from monitor.sources.opening import Opened

_FAR = 10  # usual gaps
_MAX_STRAYS, _STRAY_SHARE = 2, 0.01
_RECENT = 100  # the times that set the step, which may have changed over the years


@dataclass(frozen=True)
class History:
    key: str | None
    grid: Grid
    first_place: int
    last_time: int
    values: Floats
    """One for each step: the mean of its rows, or NaN."""
    merged: int
    """Rows that shared their step with an earlier one."""

    @property
    def times(self) -> Ints:
        return self.grid.times(self.first_place + np.arange(len(self.values)))


def read_histories(source: Opened, columns: Columns, left_out: Counter[str]) -> Iterator[History]:
    """In the order in which keys first appear. `left_out` counts rows by reason."""
    decoder = Decoder(columns.fields, spelling=FormatInference(source, columns.fields.time_format))
    parts = [decoder.decode(batch) for batch in source.batches(decoder.columns)]
    if not parts:
        return
    events = Events.join(parts)
    faults = events.faults[~events.usable]
    first_faults = faults[np.arange(len(faults)), (faults != 0).argmax(axis=1)]
    left_out.update({_reason(fault): int(count) for fault, count in enumerate(np.bincount(first_faults)) if count})
    events = events[np.flatnonzero(events.usable)]
    codes, keys = np.zeros(len(events), np.int64), [None]
    if columns.key:
        coded = events.texts[columns.key].dictionary_encode()
        codes, keys = coded.indices.to_numpy(), coded.dictionary.to_pylist()
    order = np.lexsort((events.time, codes))
    for key, rows in zip(keys, np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), strict=False):
        if history := _on_grid(key, events.time[rows], events.values[rows, 0], columns, left_out):
            yield history


def _reason(fault: int) -> str:
    plain = {Fault.MISSING: "missing value", Fault.NAN: "missing value", Fault.INFINITE: "infinite value"}
    return plain.get(Fault(fault), Fault(fault).name.lower().replace("_", " "))


def _on_grid(key: str | None, times: Ints, values: Floats, columns: Columns, left_out: Counter[str]) -> History | None:
    distinct = _without_strays(np.unique(times))
    if len(distinct) >= FEWEST_POINTS:
        recent = distinct[-_RECENT:]
        grid = Counts.of(recent) if columns.counted else find_grid(recent, columns.fields.time_zone)
        places = grid.places(times)
        believed = (times >= distinct[0]) & (times <= distinct[-1])
        kept = believed & (places > places[believed].max() - MAX_POINTS)
        first = int(places[kept].min())
        counts = np.bincount(places[kept] - first)
        if (filled := int(np.count_nonzero(counts))) >= FEWEST_POINTS:
            left_out["time far from the rest of its series"] += int(np.sum(~believed))
            left_out[f"more than {MAX_POINTS:,} steps old"] += int(np.sum(believed & ~kept))
            means = np.bincount(places[kept] - first, values[kept]) / np.where(counts, counts, np.nan)
            return History(key, grid, first, int(distinct[-1]), means, int(kept.sum()) - filled)
    left_out[f"in a series of fewer than {FEWEST_POINTS} points"] += len(times)
    return None


def _without_strays(times: Ints) -> Ints:
    for _ in range(2):  # at the end, and then at the start
        times = -times[: len(times) - _strays_at_end(times)][::-1]
    return times


def _strays_at_end(times: Ints) -> int:
    """A time or two after a long gap; or a tiny share of them, after a gap that is longer than all that went before."""
    gaps = np.diff(times)
    if len(gaps) < FEWEST_POINTS:
        return 0
    after = len(gaps) - np.arange(len(gaps))
    usual = np.sort(gaps[-_RECENT:])[(len(gaps[-_RECENT:]) - 2) * 3 // 4]
    few = (after <= _MAX_STRAYS) | ((after <= _STRAY_SHARE * len(times)) & (gaps > times[:-1] - times[0]))
    return int(after[few & (gaps > _FAR * usual) & (after <= len(times) - FEWEST_POINTS)].max(initial=0))
