"""Users' text and numbers, made fit to show. Everything on a page passes through here."""

import html
import re
from typing import Any

import numpy as np

from detectors.arrays import Array
from monitor.common.digits import column, shortened
from monitor.common.masking import mask
from monitor.config.secrets import redact

# A shorter password, such as "admin", is in the data by chance: cutting it out would spoil the text and give it away.
_MIN_SECRET_LENGTH = 12
_LONG_FIGURE = re.compile(r"\d{1,3}(?:,\d{3}){4,}(?:\.\d+)?|\d\.\d{11,}e\+1[2-8]\b")  # a card, if taken for a quantity


def shown(text: object, max_length: int = 500) -> str:
    """With no card number and no secret. It is cut only after masking, which half a number would escape."""
    redacted = redact(str(text), _MIN_SECRET_LENGTH)
    safe = mask(_LONG_FIGURE.sub(_rounded_figure, redacted))
    return safe if len(safe) <= max_length else safe[: max_length - 1] + "…"


def _rounded_figure(figure: re.Match[str]) -> str:
    value = float(figure[0].replace(",", ""))
    return column(np.array([value]), distance=1.0)[0]


def label(text: object, max_length: int = 60) -> str:
    """For the chart library, which reads a few HTML tags in every string.

    >>> label("<b>4111111111111111</b>")
    '&lt;b&gt;****1111&lt;/b&gt;'
    """
    return html.escape(shown(text, max_length), quote=False)


def numbers(values: Array) -> list[Any]:
    """Short in JSON, with None for a gap. Times become milliseconds.

    >>> numbers(np.array([1 / 3, np.nan, 2]))
    [0.33333, None, 2.0]
    """
    short: Array
    if values.dtype.kind == "M":
        is_gap = np.isnat(values)
        short = values.astype("M8[ms]").astype(np.int64)
    else:
        short = shortened(values.astype(np.float64))
        is_gap = np.isnan(short)
    return list(np.where(is_gap, None, short).tolist())  # type: ignore[call-overload]
