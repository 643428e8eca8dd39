"""The value to expect of each point, and how far off it usually is."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.numerics import robust, windows
from detectors.parallel import by_keys
from detectors.series import calendar, codes, cycle, heteroscedasticity
from detectors.series.cadence import DAY, WEEK
from detectors.series.consensus import MAX_CYCLES, Scale
from detectors.series.stage import Cells, Record, Stage, clear, clip, effective_count, numbers, smaller_move

_OWN, _NONE = 2, 3  # the seasons, after DAY and WEEK
_FIRST = 16  # points whose median and spread start a series off
_TRIAL = 8  # points before a season has a say
_SEASONAL = 0.25  # the most that a clear season leaves of the squared misses
_LEVEL_MEMORY = 192
_SPREAD_MEMORY = 256
_MISS_MEMORY = 1024
_SHIFT_MEMORY = 16
_OUTLIER = 4.0
_BLIP, _NEW_NORMAL = 3, 256  # outliers in a run
_ORDINARY = 3.0  # deviations; a habit that goes beyond is scaled back to this
_NEGLIGIBLE = 1e-3  # of the series' swing
_IDLE = 0.25  # of the level; a season that expects less has a stop at this time
_CEILINGS = 1.0, 100.0  # of a ratio and of a percentage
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
        ("value", np.float64),  # above the series' first values
        ("level", np.float64),  # as the value, without its seasons
        ("offset", np.float64),  # the sum of the shifts that were taken for a new level
        ("swing", np.float64),  # the values' standard deviation about the level
        ("is_seasonal", np.bool_),  # if so, the errors from before the season was known say nothing of the noise
    ],
    align=True,
)


class Baseline(Stage):
    """Blends four guesses by how well each has done: a level alone, and one with a daily, weekly or own season.

    Outliers do not move the levels. After a long run of them the whole model moves to the new level at once, seasons
    and all, so that the shift does not come back a day later as an echo. An outage moves no level, and has one
    vote in the calendar: enough to make a habit of a stop that recurs.
    """

    layout = np.dtype(
        [
            *numbers("seen", "anchor", "unit", "offset", "spread", "swing", "run", "run_error", "lowest", "highest"),
            *numbers("last", "smallest_move", "outage_length"),
            ("seasons", _SEASON, (4,)),
            ("noise", heteroscedasticity.REGRESSION),
            ("first", np.float64, (2, _FIRST)),
            *calendar.CALENDAR,
            *cycle.CYCLE,
        ]
    )

    def fit(self, values: Floats, moments: Array, outages: Bools, cells: Cells) -> Array:
        """A `FIT` for each cell."""
        fits = np.zeros(values.shape, FIT)
        records = self._records_for(cells.keys, values.shape[1])

        def fit_rows(rows: Ints) -> None:
            cell = -1
            while (cell := _fit(values, moments, outages, *cells, records, rows, cell + 1, fits)) >= 0:
                place, column = divmod(cell, values.shape[1])
                row = rows[place]
                series = records[cells.keys[row], column]
                if cycle.search(series, float(moments[row]["day"])):
                    series["seasons"][_OWN]["seen"] = 0

        by_keys(fit_rows, cells.keys)
        return fits


@kernel
def _fit(
    values: Floats,
    moments: Array,
    outages: Bools,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    records: Array,
    rows: Ints,
    start: int,
    fits: Array,
) -> int:
    """Fit the rows' cells from `start` on. Stops at one whose series is due a search for its period; -1 at the end."""
    usual = np.zeros(4)
    past = np.empty(MAX_CYCLES)
    for cell in range(start, len(rows) * values.shape[1]):
        place, column = divmod(cell, values.shape[1])
        row = rows[place]
        if restart[row, column]:
            clear(records, keys[row], column)
        series = records[keys[row], column]
        fit = fits[row, column]
        moment = moments[row]
        fit["expected"] = np.nan
        if np.isnan(values[row, column]):
            continue
        if series["seen"] < _FIRST:
            _begin(series, values[row, column], moment["tick"])
            continue
        value = _in_units(series, values[row, column])
        usual_errors = _recall(series, moment, past, usual)
        guess = _blend(series, usual)
        error = value - guess
        height = guess - series["seasons"][_NONE]["level"]
        fit["expected"] = _within_bounds(series, series["anchor"] + (series["offset"] + guess) * series["unit"])
        if abs(error) <= _NEGLIGIBLE * series["swing"] + robust.ROUNDING * abs(fit["expected"]) / series["unit"]:
            error = 0.0
        _describe(series, usual_errors, height, value, error, fit)
        if values[row, column] == 0 and _is_usually_idle(series, fit):  # then zeros are no flat line
            fit["liveliness"] = 0.0
        if not in_order[row]:
            continue
        series["outage_length"] = series["outage_length"] + 1 if outages[row, column] else 0
        _note_in_calendar(series, moment, usual[DAY], value, error)
        if not outages[row, column]:
            _remember(series, moment, value)
            if series["run"] <= _BLIP and series["spread"]:
                size = min(abs(error) / series["spread"], _OUTLIER * fit["leeway"])
                heteroscedasticity.learn(series["noise"], height, size)
            _adapt(series, usual, value, error, fit["is_seasonal"])
            _widen_bounds(series, values[row, column])
            if series["run"] >= _NEW_NORMAL:
                series["offset"] += series["run_error"]
                series["run"] = 0
            if series["seen"] >= series["search_at"]:
                return cell
    return -1


@inline
def _begin(series: Record, value: float, tick: int) -> None:
    windows.push(series["first"], int(series["seen"]), value)
    series["seen"] += 1
    _widen_bounds(series, value)
    if series["seen"] == _FIRST:
        ordered = series["first"][windows.SORTED]
        series["anchor"] = robust.median(ordered)
        spread = robust.spread(ordered[1:-1], series["anchor"], robust.WIDE)
        series["unit"] = spread or abs(series["anchor"]) or 1.0
        series["spread"] = series["swing"] = series["seasons"][_NONE]["miss"] = spread > 0
        series["seasons"][_NONE]["seen"] = _FIRST
        series["days"][:] = codes.MISSING
        series["weeks"][:] = codes.MISSING
        cycle.begin(series, tick)


@inline
def _in_units(series: Record, value: float) -> float:
    """A series that has never moved has no scale yet, so its first move becomes its unit."""
    distance = value - series["anchor"]
    if not series["swing"] and abs(distance) > robust.ROUNDING * abs(value):
        series["unit"] = abs(distance)
    return clip(distance / series["unit"] - series["offset"], _FURTHEST)


@inline
def _widen_bounds(series: Record, value: float) -> None:
    series["lowest"] = min(series["lowest"], value)
    series["highest"] = max(series["highest"], value)


@inline
def _within_bounds(series: Record, expected: float) -> float:
    """A count is not expected below zero, nor a ratio above one, unless the series has been there."""
    if series["lowest"] < 0:
        return expected
    for ceiling in _CEILINGS:
        if series["highest"] <= ceiling:
            return min(max(expected, 0.0), ceiling)
    return max(expected, 0.0)


@inline
def _recall(series: Record, moment: Record, past: Floats, usual: Floats) -> tuple[float, float]:
    """Fill in each season's usual value, and return the usual errors at this time of day and of week."""
    days = calendar.Table(series["days"][:], series["day_errors"][:])
    weeks = calendar.Table(series["weeks"][:], series["week_errors"][:])
    open_bins = series["open_bins"]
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
    fit["unit"] = series["unit"]
    fit["spread"] = series["spread"]
    fit["swing"] = series["swing"]
    fit["offset"] = series["offset"]
    fit["level"] = series["offset"] + series["seasons"][_NONE]["level"]
    fit["is_seasonal"] = _is_seasonal(series)
    habit = np.fmax(*usual_errors)
    # However low the season stands, a time that is usually lively keeps its band.
    spread = max(series["spread"], series["smallest_move"] / _ORDINARY)  # in sparse counts, the spread is next to 0
    lively = np.fmin(habit / series["spread"], _leeway(habit, spread))
    share = heteroscedasticity.share_at(series["noise"], height)
    fit["leeway"] = max(np.fmin(share, 1 + abs(height) / spread), lively)  # noise grows no faster than the season
    fit["liveliness"] = np.fmin(np.fmin(*usual_errors) / series["spread"], 1.0)
    fit["value"] = series["offset"] + value
    fit["error"] = error / fit["leeway"]


@inline
def _is_usually_idle(series: Record, fit: Record) -> bool:
    level = series["anchor"] + fit["level"] * series["unit"]
    return bool(abs(fit["expected"]) < _IDLE * level)


@inline
def _is_seasonal(series: Record) -> bool:
    for index in range(_NONE):
        season = series["seasons"][index]
        if season["seen"] > _TRIAL and season["miss"] < _SEASONAL * series["seasons"][_NONE]["miss"]:
            return True
    return False


@inline
def _leeway(habit: float, spread: float) -> float:
    return habit / (_ORDINARY * spread) if habit > _ORDINARY * spread > 0 else 1.0


@inline
def _note_in_calendar(series: Record, moment: Record, daily: float, value: float, error: float) -> None:
    days_down = series["outage_length"] / moment["day"]
    if moment["bins"][DAY] and days_down <= 1:
        calendar.note(series["open_bins"][DAY], value, error, days_down > 0)
    if moment["bins"][WEEK] and days_down <= 7:
        calendar.note(series["open_bins"][WEEK], value - daily if moment["bins"][DAY] else value, error, days_down > 0)


@inline
def _remember(series: Record, moment: Record, value: float) -> None:
    series["seen"] += 1
    move = abs(value - series["last"])
    series["last"] = value
    series["smallest_move"] = smaller_move(series["smallest_move"], move)
    cycle.note(series, moment["tick"], value)


@inline
def _adapt(series: Record, usual: Floats, value: float, error: float, is_seasonal: bool) -> None:
    outlier = series["seen"] > 4 * _FIRST and abs(error) > _OUTLIER * series["spread"]
    plain_miss = series["seasons"][_NONE]["miss"]
    swing = value - series["seasons"][_NONE]["level"]
    for index in range(len(usual)):
        season = series["seasons"][index]
        miss = value - usual[index] - season["level"]
        if not np.isnan(miss):
            if not season["seen"]:
                season["miss"] = plain_miss
            season["seen"] += 1
            weight = 1 / min(effective_count(season["seen"] + 1), _MISS_MEMORY)
            season["miss"] += weight * (_limited(miss, 1.5 * np.sqrt(plain_miss)) ** 2 - season["miss"])
            if not outlier:
                season["level"] += _limited(miss, np.sqrt(season["miss"])) / min(season["seen"], _LEVEL_MEMORY)
    series["swing"] = _spread(series["swing"], swing, min(series["seen"], 2 * _SPREAD_MEMORY))
    series["run"] = min(series["run"] + 1, _NEW_NORMAL) if outlier else max(series["run"] - 4, 0)
    if series["run"] <= _BLIP or series["seen"] < _SPREAD_MEMORY:
        seen = effective_count(series["seen"]) if is_seasonal else series["seen"]
        series["spread"] = _spread(series["spread"], error, min(seen, _SPREAD_MEMORY))
    if outlier:
        series["run_error"] += (error - series["run_error"]) / min(series["run"], _SHIFT_MEMORY)


@inline
def _limited(error: float, spread: float) -> float:
    return clip(error, _OUTLIER * spread) if spread else error


@inline
def _spread(spread: float, error: float, memory: float) -> float:
    return float(np.sqrt(spread**2 + (_limited(error, spread) ** 2 - spread**2) / memory))
