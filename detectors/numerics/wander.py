"""Follows the level of a column that wanders, so that its steps can be judged instead of its values."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.contract import LARGEST_VALUE
from detectors.numerics.windows import push_front
from detectors.state import Stateful

_FOLLOWED_AFTER = 8  # rows of a key, so that one that is seldom seen takes no room
_VOTE_MEMORY = 2048  # changes of the value
_OLD_VALUES = 16  # that take turns in the vote, since any one may have been a stray value
_MAJORITY = 0.55  # of the votes; a steady column gets half
_MARGIN = 2.0  # over the root of their number, which is four standard errors
_GAIN_STEP = 1.02
_MIN_GAIN = 1 / 1024
_SPREAD_MEMORY = 256  # changes
_TRUSTED_AFTER = 16  # changes
_MIN_REACH = 6.0  # spreads
_REACH_STEP = 1.5  # by which each lasting jump widens the reach, since some columns move by jumps
_REACH_MEMORY = 16_384  # changes
_MIN_CALM = 3  # ordinary steps from an outlier, before it can be the new level
_DOUBT = 0.25  # so that a jump becomes the level only within half the distance
_MAX_HELD = 512  # outliers in a row, after which theirs is the level
_LANDINGS = 8  # of lasting jumps, that are remembered

_KEY = np.dtype([("rows", "i4"), ("place", "i4")])  # places count from 1, and 0 is none
_COLUMN = np.dtype(
    [
        ("value", "f8"),
        ("level", "f8"),
        ("anchor", "f8"),  # from which its wandering is measured; NaN while it is steady
        ("old_values", "f8", _OLD_VALUES),
        ("left_level", "f8"),  # by the last lasting jump
        ("landing", "f8"),  # the first of the outliers in a row
        ("landings", "f8", _LANDINGS),  # of the last lasting jumps, the latest first
        ("changes", "i8"),
        ("may_return_until", "i8"),  # so many changes
        ("held", "i4"),  # outliers in a row
        ("calm", "i4"),  # ordinary steps in a row among those
        ("gain", "f8"),
        ("error", "f8"),
        ("bias", "f8"),  # the mean error
        ("spread", "f8"),  # the mean absolute error
        ("reach", "f8"),  # the spreads beyond which a value is an outlier
        ("votes", "f8"),  # the share of values that were nearer to the last than to an old one
    ]
)


class Wander(Stateful):
    """Exponential smoothing for each key and column, whose gain adapts until its errors are uncorrelated.

    A column wanders once its values are usually nearer to the one before than to an old one. Outliers neither vote
    nor move the level, so a burst of them stands out until the column could have wandered that far.

    >>> steps = np.random.default_rng(0).normal(size=(5000, 1))
    >>> values = np.hstack([steps, steps.cumsum(axis=0)])
    >>> moved = Wander(2).process(values, np.zeros(5000, int), np.arange(5000) == 0)
    >>> bool(moved[:, 0].any()), (values - moved)[100:].std(axis=0).round().tolist()
    (False, [1.0, 1.0])
    """

    learned = ("keys", "places", "columns")

    def __init__(self, columns: int) -> None:
        self.keys: Array = np.zeros(0, _KEY)
        self.places = 0
        self.columns: Array = np.zeros((0, columns), _COLUMN)

    def process(self, values: Floats, slots: Ints, fresh: Bools) -> Floats:
        """How far each cell's level had wandered before it. It is 0 in a steady column."""
        self.keys = grown(self.keys, slots)
        places, starts, self.places = _place(slots, fresh, self.keys, self.places)
        self.columns = grown(self.columns, places)
        return _follow(values, places, starts, self.columns)


@kernel
def _place(slots: Ints, fresh: Bools, keys: Array, used: int) -> tuple[Ints, Bools, int]:
    """Each row's index in the columns' state or else -1, whether that state starts at it, and the places in use."""
    places = np.full(len(slots), -1)
    starts = np.zeros(len(slots), np.bool_)
    for row in range(len(slots)):
        key = keys[slots[row]]
        if fresh[row]:
            key["rows"] = 0
        if key["rows"] < _FOLLOWED_AFTER:
            key["rows"] += 1
            if key["rows"] < _FOLLOWED_AFTER:
                continue
            starts[row] = True
            if not key["place"]:
                used += 1
                key["place"] = used
        places[row] = key["place"] - 1
    return places, starts, used


@inline
def _start(own: Array, value: float) -> None:
    own["value"] = own["level"] = value
    own["old_values"][:] = np.nan
    own["landings"][:] = np.nan
    own["anchor"] = np.nan
    own["changes"] = own["gain"] = 1
    own["may_return_until"] = own["held"] = own["error"] = own["bias"] = own["spread"] = own["votes"] = 0
    own["reach"] = _MIN_REACH


@inline
def _settle(own: Array) -> None:
    """A repeated value confirms the level, and tells nothing of the size of a step."""
    own["level"] += own["gain"] * (own["value"] - own["level"])
    own["gain"] = min(own["gain"] * _GAIN_STEP, 1.0)


@inline
def _vote(own: Array, value: float) -> None:
    old_values, turn = own["old_values"], own["changes"] % _OLD_VALUES
    if np.isnan(old_values[turn]):
        old_values[turn] = own["value"]
        return
    voters = max(int(own["changes"]) - _OLD_VALUES, 1)
    weight = 1 / min(voters, _VOTE_MEMORY)
    lead = np.sign(abs(value - old_values[turn]) - abs(value - own["value"]))
    own["votes"] += weight * ((1 + lead) / 2 - own["votes"])
    if own["votes"] > _MAJORITY and (own["votes"] - _MAJORITY) ** 2 > _MARGIN**2 * weight:
        own["anchor"] = np.nanmean(old_values)  # amid what the detectors have learned
    if own["changes"] % (_OLD_VALUES + 1) == 0:  # so each is renewed in turn
        old_values[turn] = own["value"]


@inline
def _smooth(own: Array, value: float) -> None:
    error = value - own["level"]
    weight = 1 / min(int(own["changes"]), _SPREAD_MEMORY)
    own["level"] += own["gain"] * error
    own["bias"] += weight * (error - own["bias"])
    own["spread"] += weight * (abs(error) - own["spread"])
    own["reach"] += (_MIN_REACH - own["reach"]) / _REACH_MEMORY
    step = _GAIN_STEP if error * own["error"] > 0 else 1 / _GAIN_STEP
    own["gain"] = min(max(own["gain"] * step, _MIN_GAIN), 1.0)
    own["error"] = error
    own["changes"] += 1
    own["held"] = 0


@inline
def _jump(own: Array, value: float) -> None:
    own["left_level"] = own["level"]
    own["level"] = value
    own["old_values"][:] = np.nan
    own["held"] = 0


@inline
def _has_landed_near(own: Array, value: float, limit: float) -> bool:
    for landing in own["landings"]:  # noqa: SIM110 (Numba compiles no generator)
        if abs(value - landing) <= limit:
            return True
    return False


@inline
def _hold(own: Array, value: float, limit: float) -> None:
    """An outlier becomes the level if it ends a burst that was taken for one, repeats a lasting jump, or lasts."""
    distance = abs(value - own["level"])
    if own["changes"] < own["may_return_until"] and abs(value - own["left_level"]) < distance / 2:
        own["may_return_until"] = 0
        _jump(own, value)
        return

    if not own["held"]:
        if _has_landed_near(own, value, limit):  # as when a counter is reset again
            _jump(own, value)
            return
        own["landing"] = value

    own["calm"] = own["calm"] + 1 if own["held"] and abs(value - own["value"]) <= limit else 0
    own["held"] += 1
    own["level"] += own["gain"] * own["bias"]  # it goes on as it did, as a counter's must
    jumped_once = own["calm"] == own["held"] - 1
    unseen = own["held"] * own["gain"] ** 2  # the variance of the steps since, in that of an error
    if jumped_once:  # then it has not come back, and may be a burst that is still going on
        unseen *= _DOUBT
    could_have_wandered = distance**2 < limit**2 * (1 + unseen)
    if own["held"] > _MAX_HELD or (could_have_wandered and own["calm"] >= _MIN_CALM):
        if jumped_once:
            own["reach"] *= _REACH_STEP
            own["may_return_until"] = own["changes"] + _MAX_HELD
        push_front(own["landings"], float(own["landing"]))
        _jump(own, value)


@kernel
def _follow(values: Floats, places: Ints, starts: Bools, columns: Array) -> Floats:
    moved = np.zeros(values.shape)
    for row in range(len(values)):
        if places[row] < 0:
            continue
        for column in range(values.shape[1]):
            own, value = columns[places[row], column], values[row, column]
            if starts[row]:
                own["changes"] = 0
            if not abs(value) <= LARGEST_VALUE:
                continue
            if not own["changes"]:
                _start(own, value)
            is_steady = np.isnan(own["anchor"])
            if not is_steady:
                moved[row, column] = own["level"] - own["anchor"]

            limit = own["reach"] * own["spread"]
            if value == own["value"] and not own["held"]:
                _settle(own)
            elif abs(value - own["level"]) > limit and own["changes"] > _TRUSTED_AFTER:
                _hold(own, value, limit)
            else:
                if is_steady:
                    _vote(own, value)
                _smooth(own, value)
            own["value"] = value
    return moved
