"""The quiet windows and holidays of a stream's time, for charts to shade and for a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monitor.common.wording import DAY, clock_time
from monitor.common.zones import wall_clock
from monitor.config.match import matches
from monitor.config.schema import Config
from monitor.report.figures import HOLIDAY, QUIET, spans
from monitor.report.page import Cell, Table
from monitor.timeseries.quiet import windows_between
from monitor.timeseries.schedule import Schedule
from monitor.timeseries.special_days import holidays_between

_MAX_WINDOWS = 400  # of each kind
_MAX_REACH = 3660 * DAY
_COLOURS = {"quiet window": QUIET, "holiday": HOLIDAY}


class CalendarSpans:
    def __init__(self, config: Config, schedules: list[Schedule], start: int, end: int) -> None:
        self._zone = config.fields.time_zone
        start = max(start, end - _MAX_REACH)
        holidays = holidays_between(config, start, end) if config.calendar.holidays else []
        found = {"quiet window": windows_between(schedules, start, end), "holiday": holidays}
        self._total = sum(map(len, found.values()))
        self._windows = {kind: windows[-_MAX_WINDOWS:] for kind, windows in found.items()}

    def shading(self, labels: Mapping[str, str], start: int, end: int) -> list[dict[str, Any]]:
        """For a chart of the series with these labels. Each is cut to the chart's time."""
        shaded = []
        for kind, windows in self._windows.items():
            own = [each for each in windows if each.start <= end and each.end > start and matches(each.match, labels)]
            if own:
                edges = wall_clock(np.array([each[:2] for each in own]).clip(start, end).ravel(), self._zone)
                names = [each.name for each in own]
                shaded.append(spans(kind, _COLOURS[kind], edges.astype("M8[us]").reshape(-1, 2), names))
        return shaded

    def tables(self) -> Sequence[Table]:
        latest_first = sorted(
            ((each, kind) for kind, windows in self._windows.items() for each in windows),
            key=lambda pair: -pair[0].start,
        )
        rows = []
        for window, kind in latest_first:
            scope = ", ".join(f"{name}={pattern}" for name, pattern in window.match.items()) or "everything"
            times = (Cell(clock_time(time, self._zone), style="brief") for time in window[:2])
            rows.append([*times, Cell(kind), Cell(window.name), Cell(scope)])
        headers = [Cell(name) for name in ("From", "Until", "Kind", "Name", "Applies to")]
        caption = "Nothing alerts in a quiet window. A holiday is judged against other holidays. The charts shade both."
        return [Table("Quiet windows and holidays", headers, rows, self._total, caption)] if rows else []
