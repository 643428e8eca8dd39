"""What a series did at each hour of its last month ends. An effect is believed once two of three agree."""

import numpy as np

from detectors.arrays import inline
from detectors.calendar import week
from detectors.calendar.days import FIRST_DAY, LAST_DAY_OFF, LAST_WORKING_DAY, MONTH_END, NO_MONTH_END
from detectors.numerics.windows import push_front
from detectors.series.stage import Record

_SHAPE = FIRST_DAY, 24, week.KEPT  # by kind of day from 1, by hour, and newest first
MONTH_ENDS = [("month_seen", np.int16, _SHAPE), ("month_usual", np.int16, _SHAPE)]

# The means are kept as signed logarithms, to a part in 700. An effect must be of 5% to count.
_UNKNOWN = 0
_ZERO = 1
_CODES_AN_OCTAVE = 256
_CODE_OF_ONE = 2**14
_MAX_CODE = 2**15 - 1


@inline
def _encoded(mean: float) -> int:
    if not mean:
        return _ZERO
    code = int(min(max(np.rint(np.log2(abs(mean)) * _CODES_AN_OCTAVE) + _CODE_OF_ONE, _ZERO + 1), _MAX_CODE))
    return code if mean > 0 else -code


@inline
def _decoded(code: int) -> float:
    if code == _UNKNOWN:
        return np.nan
    if code == _ZERO:
        return 0.0
    return float(np.sign(code) * np.exp2((abs(code) - _CODE_OF_ONE) / _CODES_AN_OCTAVE))


@inline
def file(series: Record, kind: int, hour: int, mean: float, ordinary: float) -> None:
    push_front(series["month_seen"][kind - 1, hour % 24], _encoded(mean))
    push_front(series["month_usual"][kind - 1, hour % 24], _encoded(ordinary))


@inline
def expected(series: Record, kind: int, hour: int, ordinary: float) -> float:
    """NaN where such a day makes no difference at this hour."""
    if kind == NO_MONTH_END:
        return np.nan
    kind = _witness(series, kind, hour)
    ups = downs = 0
    for age in range(week.KEPT):
        side = _side(series, kind, hour, age)
        ups += side > 0
        downs += side < 0
    if max(ups, downs) < 2:
        return np.nan
    seen = series["month_seen"][kind - 1, hour % 24]
    usual = series["month_usual"][kind - 1, hour % 24]
    return week.middle(
        week.carried(ordinary, _decoded(usual[0]), _decoded(seen[0])),
        week.carried(ordinary, _decoded(usual[1]), _decoded(seen[1])),
        week.carried(ordinary, _decoded(usual[2]), _decoded(seen[2])),
    )


@inline
def _witness(series: Record, kind: int, hour: int) -> int:
    """The kind of day whose past speaks for this one.

    Few months end on a day off. Until two have, the effect of the others goes to the day that was seen to have it.
    """
    seen = series["month_seen"][kind - 1, hour % 24]
    if kind in (MONTH_END, FIRST_DAY) or seen[1] != _UNKNOWN:
        return kind
    if seen[0] == _UNKNOWN:
        has_the_effect = kind == LAST_DAY_OFF and not _side(series, LAST_WORKING_DAY, hour, 0)
    else:
        has_the_effect = _side(series, kind, hour, 0) != 0
    return MONTH_END if has_the_effect else kind


@inline
def _side(series: Record, kind: int, hour: int, age: int) -> int:
    at = kind - 1, hour % 24, age
    return week.departure(series, _decoded(series["month_seen"][at]), _decoded(series["month_usual"][at]), 1)
