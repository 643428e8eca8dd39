"""Users' text and numbers, made fit to show. Everything on a page passes through here."""

import html
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Array, Floats
from monitor.common.masking import mask
from monitor.common.wording import number
from monitor.config.secrets import redact

_CARD_SIZED = 2e12  # the least number that could be a card's
_LONG_FIGURE = re.compile(r"\d{1,3}(?:,\d{3}){4,}(?:\.\d+)?|\d\.\d{11,}e\+1[2-8]\b")  # a card, if taken for a quantity
_DIGITS = 5  # of a chart's range


def shown(text: object, max_length: int = 500) -> str:
    """With no card number and no secret. It is cut only after masking, which half a number would escape."""
    redacted = redact(str(text))
    safe = mask(_LONG_FIGURE.sub(_rounded_figure, redacted))
    return safe if len(safe) <= max_length else safe[: max_length - 1] + "…"


def _rounded_figure(figure: re.Match[str]) -> str:
    return cell(float(figure[0].replace(",", "")))


def label(text: object, max_length: int = 60) -> str:
    """For the chart library, which reads a few HTML tags in every string.

    >>> label("<b>4111111111111111</b>")
    '&lt;b&gt;****1111&lt;/b&gt;'
    """
    return html.escape(shown(text, max_length), quote=False)


def cell(value: Any) -> str:
    """
    >>> cell(True), cell(np.nan), cell(0.123456), cell(4111111111111111.0)
    ('yes', '', '0.1235', '4.111e+15')
    """
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float) and math.isfinite(value):
        return number(value) if abs(value) < _CARD_SIZED else f"{value:.4g}"
    return shown(value)


def common_form(values: Floats) -> str | None:
    """A format that lines up a column's decimals, if its values are of about one size.

    >>> common_form(np.array([11.93, 8.5])), common_form(np.array([0.3, 1.0])), common_form(np.array([1e-9, 5.0]))
    (',.2f', ',.1f', None)
    """
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes) or sizes.max() >= min(_CARD_SIZED, 1000 * sizes.min()) or sizes.min() < 1e-4:
        return None
    max_decimals = max(3 - math.floor(math.log10(np.median(sizes))), 0)
    for decimals in range(max_decimals):
        if np.allclose(sizes.round(decimals), sizes, rtol=1e-9, atol=0):
            return f",.{decimals}f"
    return f",.{max_decimals}f"


def numbers(values: Array) -> list[Any]:
    """Short in JSON, with None for a gap. Times become milliseconds.

    >>> numbers(np.array([1 / 3, np.nan, 2]))
    [0.33333, None, 2.0]
    """
    if values.dtype.kind == "M":
        milliseconds = values.astype("M8[ms]").astype(np.int64)
        return list(np.where(np.isnat(values), None, milliseconds).tolist())  # type: ignore[call-overload]
    values = values.astype(np.float64)
    sizes = np.abs(values[np.isfinite(values)])
    if not len(sizes):
        return list(np.full(values.shape, None).tolist())
    # Values far from 0 that differ little need more digits, unless they could be card numbers.
    spread = float(np.ptp(values[np.isfinite(values)] / 2)) or float(sizes.max()) or 1.0
    extra = 0 if sizes.max() >= _CARD_SIZED else min(int(math.log10(max(sizes.max() / spread / 2, 1))), 9)
    form = f".{_DIGITS + extra}g"
    short = [float(format(value, form)) if math.isfinite(value) else None for value in values.ravel().tolist()]
    return list(np.array(short, object).reshape(values.shape).tolist())
