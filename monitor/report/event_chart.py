"""What the charts of an entity's events share, in a report and in the console."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from detectors.arrays import Array, Bools, Floats
from monitor.report.figures import BLUE, RED, Trace, dots

_MAX_LINEAR_RATIO = 20  # of the largest value to the median; beyond it the usual ones would lie on the zero line


def ordinary_dots(x: Array, y: Floats) -> Trace:
    return dots("not flagged", x, y, BLUE, size=7, opacity=0.7)


def flagged_dots(x: Array, y: Floats) -> Trace:
    return dots("flagged", x, y, RED, size=8)


def in_one_currency(currencies: Sequence[str | None], chosen: int) -> tuple[Bools, str]:
    """Amounts of several currencies share no axis. Gives the events in that of the chosen one, and its name."""
    currency = currencies[chosen]
    return np.array([each == currency for each in currencies]), currency or ""


def value_axis(name: str, values: Floats, currency: str) -> tuple[str, dict[str, Any]]:
    """Its title and its settings. It is logarithmic if a few large values would flatten the others."""
    title = f"{name} in {currency}" if currency else name
    known = values[np.isfinite(values)]
    if not len(known) or known.min() <= 0 or known.max() < _MAX_LINEAR_RATIO * np.median(known):
        return title, {}
    decades = range(math.floor(math.log10(known.min())), math.ceil(math.log10(known.max())) + 1)
    leading = (1, 3) if len(decades) <= 5 else (1,)
    ticks = [float(f"{digit}e{decade}") for decade in decades for digit in leading]
    return f"{title} (log scale)", {"type": "log", "tickvals": ticks}
