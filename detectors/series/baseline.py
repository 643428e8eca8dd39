"""The value to expect of each point, and how far off it usually is."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.numerics import robust, windows
from detectors.series import calendar, cycle, loudness
from detectors.series.cadence import DAY, WEEK
from detectors.series.consensus import MAX_CYCLES, Scale
from detectors.series.stage import Cells, Record, Stage, clear, clip, numbers

_OWN, _NONE = 2, 3  # the seasons, after DAY and WEEK
_FIRST = 16  # points whose median and spread start a series off
_TRIAL = 8  # points before a season has a say
_LEVEL_MEMORY, _SPREAD_MEMORY, _MISS_MEMORY, _SHIFT_MEMORY = 192, 256, 1024, 16
_OUTLIER = 4.0
_BLIP, _NEW_NORMAL = 3, 256  # outliers in a run
_ORDINARY = 3.0  # deviations; a habit that goes beyond is scaled back to this
_NEGLIGIBLE = 1e-4  # of the series' swing
_FURTHEST = 1e15  # units; it keeps squares within single precision

_SEASON = np.dtype(numbers("seen", "level", "miss"))
FIT = np.dtype(
    [
        ("expected", np.float64),  # NaN for a cell that is not judged
        ("unit", np.float64),  # of the fields below
        ("spread", np.float64),  # the errors' standard deviation
        ("leeway", np.float64),  # how many times the usual error is allowed at this time
        ("liveliness", np.float64),  # the share of the usual error that this time has; at most 1
        ("error", np.float64),  # divided by the leeway
        ("value", np.float64),
    ]
)


class Baseline(Stage):
    """Blends four guesses by how well each has done: a level alone, and one with a daily, weekly or own season.

    Outliers do not move the levels. After a long run of them the whole model moves to the new level at once, seasons
    and all, so that the shift does not come back a day later as an echo.
    """

    layout = np.dtype(
        [
            *numbers("seen", "anchor", "unit", "spread", "swing", "run", "run_error"),
            ("seasons", _SEASON, (4,)),
            ("noise", loudness.LOUDNESS),
            ("first", np.float64, (2, _FIRST)),
            *calendar.CALENDAR,
            *cycle.CYCLE,
        ]
    )

    def fit(self, values: Floats, moments: Array, cells: Cells) -> Array:
        """A `FIT` for each cell."""
        fits = np.zeros(values.shape, FIT)
        records, cell = self._records_for(cells.keys, values.shape[1]), -1
        while (cell := _fit(values, moments, *cells, records, cell + 1, fits)) >= 0:
            row, column = divmod(cell, values.shape[1])
            series = records[cells.keys[row], column]
            if cycle.search(series, float(moments[row]["day"])):
                series["seasons"][_OWN]["seen"] = 0
        return fits


@kernel
def _fit(
    values: Floats, moments: Array, keys: Ints, restart: Bools, in_order: Bools, records: Array, start: int, fits: Array
) -> int:
    """Fit from cell `start` on. Stops at a cell whose series is due a search for its period; -1 at the end."""
    usual, past = np.zeros(4), np.empty(MAX_CYCLES)
    for cell in range(start, values.size):
        row, column = divmod(cell, values.shape[1])
        if restart[row, column]:
            clear(records, keys[row], column)
        series, fit, moment = records[keys[row], column], fits[row, column], moments[row]
        fit["expected"] = np.nan
        if np.isnan(values[row, column]):
            continue
        if series["seen"] < _FIRST:
            _begin(series, values[row, column], moment["tick"])
            continue
        value = clip((values[row, column] - series["anchor"]) / series["unit"], _FURTHEST)
        usual_errors = _recall(series, moment, past, usual)
        guess = _blend(series, usual)
        error, height = value - guess, loudness.height(guess - series["seasons"][_NONE]["level"], series["swing"])
        fit["expected"] = series["anchor"] + guess * series["unit"]
        if abs(error) <= _NEGLIGIBLE * series["swing"] + robust.ROUNDING * abs(fit["expected"]) / series["unit"]:
            error = 0.0
        _describe(series, usual_errors, height, value, error, fit)
        if in_order[row]:
            _remember(series, moment, usual[DAY], value, error)
            if series["run"] <= _BLIP and series["spread"]:
                loudness.learn(series["noise"], height, min(abs(error) / series["spread"], _OUTLIER))
            _adapt(series, usual, value, error)
            if series["seen"] >= series["search_at"]:
                return cell
    return -1


@inline
def _begin(series: Record, value: float, tick: int) -> None:
    windows.push(series["first"], int(series["seen"]), value)
    series["seen"] += 1
    if series["seen"] == _FIRST:
        ordered = series["first"][windows.SORTED]
        series["anchor"] = robust.median(ordered)
        spread = robust.spread(ordered[1:-1], series["anchor"], robust.WIDE)
        series["unit"] = spread or abs(series["anchor"]) or 1.0
        series["spread"] = series["swing"] = series["seasons"][_NONE]["miss"] = spread > 0
        series["seasons"][_NONE]["seen"] = _FIRST
        series["days"][:] = np.nan
        series["weeks"][:] = np.nan
        cycle.begin(series, tick)


@inline
def _recall(series: Record, moment: Record, past: Floats, usual: Floats) -> tuple[float, float]:
    """Fill in each season's usual value, and return the usual errors at this time of day and of week."""
    days, weeks, open_bins = series["days"][:], series["weeks"][:], series["open_bins"]
    scale = Scale(series["seasons"][_NONE]["level"], series["swing"], series["spread"])
    usual[_OWN] = cycle.usual(series, moment["tick"], scale, past)
    usual[DAY], daily_error = calendar.look_up(days, open_bins[DAY], moment, DAY, scale, past)
    # The week keeps only what the day leaves, so its coarser bins do not blur a sharp daily peak.
    scale = Scale(0.0 if moment["bins"][DAY] else scale.level, scale.swing, scale.spread)
    rest, weekly_error = calendar.look_up(weeks, open_bins[WEEK], moment, WEEK, scale, past)
    usual[WEEK] = rest + (usual[DAY] if moment["bins"][DAY] else 0.0)
    return daily_error, weekly_error


@inline
def _blend(series: Record, usual: Floats) -> float:
    plain = series["seasons"][_NONE]
    total, weights = plain["level"], 1.0
    for index in range(_NONE):
        season = series["seasons"][index]
        if season["seen"] > _TRIAL and plain["miss"] and not np.isnan(usual[index]):
            weight = (plain["miss"] / (season["miss"] + _NEGLIGIBLE * plain["miss"])) ** 3
            # A rare peak hardly shows in the average miss, so a season that foresees one is heard all the more.
            guess = usual[index] + season["level"]
            weight *= 1 + (_leeway(abs(guess - plain["level"]), series["swing"]) - 1) ** 4
            total += weight * guess
            weights += weight
    return float(total / weights)


@inline
def _describe(
    series: Record, usual_errors: tuple[float, float], height: float, value: float, error: float, fit: Record
) -> None:
    fit["unit"], fit["spread"] = series["unit"], series["spread"]
    habit = np.fmax(*usual_errors)
    # However low the season stands, a time that is usually lively keeps its band.
    lively = np.fmin(habit / series["spread"], _leeway(habit, series["spread"]))
    fit["leeway"] = max(loudness.share_at(series["noise"], height), lively)
    fit["liveliness"] = np.fmin(np.fmin(*usual_errors) / series["spread"], 1.0)
    fit["value"], fit["error"] = value, error / fit["leeway"]


@inline
def _leeway(habit: float, spread: float) -> float:
    return habit / (_ORDINARY * spread) if habit > _ORDINARY * spread > 0 else 1.0


@inline
def _remember(series: Record, moment: Record, daily: float, value: float, error: float) -> None:
    series["seen"] += 1
    if moment["bins"][DAY]:
        calendar.note(series["open_bins"][DAY], value, error)
    if moment["bins"][WEEK]:
        calendar.note(series["open_bins"][WEEK], value - daily if moment["bins"][DAY] else value, error)
    cycle.note(series, moment["tick"], value)


@inline
def _adapt(series: Record, usual: Floats, value: float, error: float) -> None:
    outlier = series["seen"] > 4 * _FIRST and abs(error) > _OUTLIER * series["spread"]
    plain_miss, swing = series["seasons"][_NONE]["miss"], value - series["seasons"][_NONE]["level"]
    for index in range(len(usual)):
        season = series["seasons"][index]
        miss = value - usual[index] - season["level"]
        if not np.isnan(miss):
            if not season["seen"]:
                season["miss"] = plain_miss
            season["seen"] += 1
            weight = 1 / min(season["seen"] + 1, _MISS_MEMORY)
            season["miss"] += weight * (_limited(miss, 1.5 * np.sqrt(plain_miss)) ** 2 - season["miss"])
            if not outlier:
                season["level"] += _limited(miss, np.sqrt(season["miss"])) / min(season["seen"], _LEVEL_MEMORY)
    series["swing"] = _spread(series["swing"], swing, min(series["seen"], 2 * _SPREAD_MEMORY))
    series["run"] = series["run"] + 1 if outlier else max(series["run"] - 4, 0)
    if series["run"] <= _BLIP or series["seen"] < _SPREAD_MEMORY:
        series["spread"] = _spread(series["spread"], error, min(series["seen"], _SPREAD_MEMORY))
    if outlier:
        series["run_error"] += (error - series["run_error"]) / min(series["run"], _SHIFT_MEMORY)
    if series["run"] >= _NEW_NORMAL:
        series["anchor"] += series["run_error"] * series["unit"]
        series["run"] = 0


@inline
def _limited(error: float, spread: float) -> float:
    return clip(error, _OUTLIER * spread) if spread else error


@inline
def _spread(spread: float, error: float, memory: float) -> float:
    return float(np.sqrt(spread**2 + (_limited(error, spread) ** 2 - spread**2) / memory))
