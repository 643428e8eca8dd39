"""The series in a table, each on its grid, and a count of the rows that were left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.forecast import FEWEST_POINTS, MAX_POINTS
from detectors.numerics.timestamps import RECENT_TIMES, without_strays
from monitor.decode.cells import Fault
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.decode.formats import FormatInference
from monitor.forecasting.columns import Columns
from monitor.forecasting.grid import Counts, Grid, find_grid
from monitor.sources.opening import Opened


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
    distinct = without_strays(np.unique(times), min_kept=FEWEST_POINTS)
    if len(distinct) >= FEWEST_POINTS:
        recent = distinct[-RECENT_TIMES:]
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
