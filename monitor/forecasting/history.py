"""The series in a table, each on its grid, and a count of the rows that were left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.forecast import MAX_POINTS, MIN_POINTS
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

    def walls(self, horizon: int) -> Ints:
        """The wall clock at each step, and at so many more."""
        return self.grid.walls(self.first_place + np.arange(len(self.values) + horizon))


def read_histories(source: Opened, columns: Columns, left_out: Counter[str]) -> Iterator[History]:
    """In the order in which keys first appear. `left_out` counts rows by reason."""
    decoder = Decoder(columns.fields, formats=FormatInference(source, columns.fields.time_format))
    parts = [decoder.decode(batch) for batch in source.batches(decoder.columns)]
    if not parts:
        return
    events = Events.join(parts)
    faults = events.faults[~events.usable]
    first_faults = faults[np.arange(len(faults)), (faults != 0).argmax(axis=1)]
    for fault, count in enumerate(np.bincount(first_faults)):
        if count:
            left_out[_reason(fault)] += int(count)
    events = events[np.flatnonzero(events.usable)]
    codes = np.zeros(len(events), np.int64)
    keys = [None]
    if columns.key:
        coded = events.texts[columns.key].dictionary_encode()
        codes = coded.indices.to_numpy()
        keys = coded.dictionary.to_pylist()
    order = np.lexsort((events.time, codes))
    rows_by_key = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    for key, rows in zip(keys, rows_by_key, strict=False):
        history = _on_grid(key, events.time[rows], events.values[rows, 0], columns, left_out)
        if history:
            yield history
        else:
            left_out[f"in a series of fewer than {MIN_POINTS} points"] += len(rows)


def _reason(fault: int) -> str:
    plain = {Fault.MISSING: "missing value", Fault.NAN: "missing value", Fault.INFINITE: "infinite value"}
    return plain.get(Fault(fault), Fault(fault).name.lower().replace("_", " "))


def _on_grid(key: str | None, times: Ints, values: Floats, columns: Columns, left_out: Counter[str]) -> History | None:
    """None if it has too few points."""
    distinct = without_strays(np.unique(times), min_kept=MIN_POINTS)
    if len(distinct) < MIN_POINTS:
        return None
    recent = distinct[-RECENT_TIMES:]
    grid = Counts.of(recent) if columns.counted else find_grid(recent, columns.fields.time_zone)
    places = grid.places(times)
    in_range = (times >= distinct[0]) & (times <= distinct[-1])
    kept = in_range & (places > places[in_range].max() - MAX_POINTS)
    first = int(places[kept].min())
    counts = np.bincount(places[kept] - first)
    filled = int(np.count_nonzero(counts))
    if filled < MIN_POINTS:
        return None
    left_out["time far from the rest of its series"] += int(np.sum(~in_range))
    left_out[f"more than {MAX_POINTS:,} steps old"] += int(np.sum(in_range & ~kept))
    means = np.bincount(places[kept] - first, values[kept]) / np.where(counts, counts, np.nan)
    return History(key, grid, first, int(distinct[-1]), means, merged=int(kept.sum()) - filled)
