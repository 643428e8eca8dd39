"""The digits of numbers that are read side by side: in a table's column, a forecast's row or a chart."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Floats
from monitor.common.masking import may_be_a_card
from monitor.common.wording import decimals_of

_DIGITS = 4
_MAX_DIGITS = 14  # beyond them a float shows its own rounding
_CHART_DIGITS = 5  # of a chart's range
_TYPED_DECIMALS = 3  # a column that has no more is shown in full, as prices are
_MAX_DECIMALS = 8  # more are written with an exponent
_ALIKE = 1000  # the ratio of sizes up to which a column's decimals line up
_LONG = 1e12  # from here on a number could be a card's, and has an exponent
_LONG_DIGITS = 8  # of such a number; a card's name only its issuer
_SEPARATED = 10_000  # a smaller number has no comma, since it may be a year
_INTERVAL = ("forecast", "lower", "upper")


def column(values: Floats, distance: float | None = None) -> list[str]:
    """With four digits, or as many more as show the distance that matters. By default that is the usual gap.

    >>> column(np.array([11.9312, 8.5, np.nan])), column(np.array([116.30193, 116.28849]))
    (['11.93', '8.50', ''], ['116.302', '116.288'])
    >>> column(np.array([13887.96, 2.0])), column(np.array([1e-9, 5.0])), column(np.array([2024.0]))
    (['13,887.96', '2.00'], ['1e-09', '5'], ['2024'])
    """
    known = values[np.isfinite(values)]
    distance = _usual_gap(known) if distance is None else distance
    sizes = np.abs(known[known != 0])
    largest = float(sizes.max(initial=0))
    comma = "," if largest >= _SEPARATED else ""
    decimals = _common_decimals(sizes, distance)
    max_long_digits = _max_long_digits(sizes)

    def text(value: float) -> str:
        if not math.isfinite(value):
            return "" if math.isnan(value) else str(value)
        if decimals is not None:
            return f"{value:z{comma}.{decimals}f}"
        digits = _digits(value, distance)
        if abs(value) >= _LONG:
            return f"{value:.{min(digits, max_long_digits) - 1}e}"
        return f"{value:z{comma}.{digits}g}"

    return [text(each) for each in values.tolist()]


def with_interval(point: Floats, lower: Floats, upper: Floats) -> list[list[str]]:
    """The three columns of one series' forecast, with digits that show its narrowest interval.

    >>> with_interval(np.array([1013.2141]), np.array([1013.1923]), np.array([1013.2359]))
    [['1013.214'], ['1013.192'], ['1013.236']]
    """
    widths = upper - lower
    widths = widths[widths > 0]
    texts = column(np.concatenate([point, lower, upper]), float(widths.min()) / 2 if len(widths) else 0.0)
    return [texts[part * len(point) : (part + 1) * len(point)] for part in range(3)]


def column_texts(frame: pd.DataFrame, shown: Callable[[str], str]) -> list[list[str]]:
    """The cells of each of a table's columns. Whatever is no quantity passes through `shown`.

    >>> column_texts(pd.DataFrame({"id": [7], "mean": [0.123456], "is_odd": [True], "name": [None]}), str)
    [['7'], ['0.1235'], ['yes'], ['']]
    """
    numbers = _number_columns(frame)
    texts = []
    for place, (name, values) in enumerate(frame.items()):
        cells = values.astype(str) if values.dtype.kind == "M" or name == "id" else values
        texts.append(numbers[place] if place in numbers else [_cell(each, shown) for each in cells])
    return texts


def is_quantity(name: object, values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "iuf" and name != "id"


def _cell(value: Any, shown: Callable[[str], str]) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return ""
    return column(np.array([value]))[0] if isinstance(value, float) else shown(str(value))


def _number_columns(frame: pd.DataFrame) -> dict[int, list[str]]:
    """The texts of a table's columns of quantities, by their places."""
    texts = {}
    for place, (name, values) in enumerate(frame.items()):
        if is_quantity(name, values):
            texts[place] = column(values.to_numpy(float, na_value=np.nan))
    places = {frame.columns[place]: place for place in texts}
    if all(name in places for name in _INTERVAL):
        interval = [places[name] for name in _INTERVAL]
        texts.update(zip(interval, with_interval(*frame.iloc[:, interval].to_numpy(float).T), strict=True))
    return texts


def shortened(values: Floats) -> Floats:
    """For a chart: rounded to what cannot be seen, even when it is zoomed in on its usual values.

    >>> shortened(np.array([1 / 3, 2.0])).tolist()
    [0.33333, 2.0]
    """
    known = values[np.isfinite(values)]
    gap = _usual_gap(known)
    max_long_digits = _max_long_digits(np.abs(known))

    def short(value: float) -> float:
        if not math.isfinite(value):
            return math.nan
        digits = _digits(value, gap, _CHART_DIGITS)
        return float(f"{value:.{min(digits, max_long_digits) if abs(value) >= _LONG else digits}g}")

    return np.array([short(each) for each in values.ravel().tolist()]).reshape(values.shape)


def _usual_gap(values: Floats) -> float:
    """Between neighbours in a short column, and between deciles in a long one. 0 if all are alike."""
    distinct = np.unique(values / 2)  # halved, so that no gap overflows
    marks = distinct[np.unique(np.linspace(0, len(distinct) - 1, 11).astype(np.int64))] if len(distinct) else distinct
    gaps = np.diff(marks)
    gaps = np.sort(gaps[gaps > np.abs(marks[1:]) * 10.0**-_MAX_DIGITS])
    return 2 * float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 0.0


def _common_decimals(sizes: Floats, distance: float) -> int | None:
    """None where each number needs its own."""
    if not len(sizes):
        return 0
    if sizes.max() >= _LONG:
        return None
    are_alike = sizes.max() < _ALIKE * sizes.min()
    needed = decimals_of(float(np.median(sizes)), _DIGITS, distance)
    needed = min(needed, _MAX_DIGITS - 1 - math.floor(math.log10(sizes.max())))
    for decimals in range(max(min(needed, _MAX_DECIMALS) if are_alike else 0, _TYPED_DECIMALS) + 1):
        if np.allclose(sizes.round(decimals), sizes, rtol=10.0**-_MAX_DIGITS, atol=0):
            return decimals
    return needed if are_alike and needed <= _MAX_DECIMALS else None


def _digits(value: float, distance: float, min_digits: int = _DIGITS) -> int:
    """The significant ones. A whole part is never rounded, unless it is long."""
    if not value:
        return 1
    whole_digits = math.floor(math.log10(abs(value))) + 1
    if abs(value) >= _LONG:
        scale = 10.0 ** (whole_digits - 1)
        return decimals_of(value / scale, min_digits, distance / scale) + 1
    return min(whole_digits + decimals_of(value, min_digits, distance), _MAX_DIGITS)


def _max_long_digits(sizes: Floats) -> int:
    """Card numbers that were taken for quantities get no digits to tell them apart."""
    long = sizes[sizes >= _LONG].tolist()
    are_cards = bool(long) and 2 * sum(map(may_be_a_card, long)) > len(long)
    return _CHART_DIGITS if are_cards else _LONG_DIGITS
