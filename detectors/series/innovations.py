"""What is left of an error once the points just before have had their say: the innovation of a small autoregression.

The baseline knows the seasons, but not that a busy hour follows a busy hour, nor which way the series is heading.
"""

import numpy as np

from detectors.arrays import Floats, inline
from detectors.series.stage import Record, clip, effective_count, ewma, numbers

INPUTS = 4
_BIAS_MEMORY, _SIZE_MEMORY, _WEIGHT_MEMORY = 8, 512, 512  # points
_TRIAL = 8  # points before any is an outlier
_OUTLIER = 3.0  # deviations
_DEVIATION = 1.25  # times the mean size, in Gaussian noise
_ROUNDING = 1e-6  # of the inputs' squares; it keeps the covariance positive after a wild value

REGRESSION = np.dtype(
    [
        *numbers("seen", "size", "error", "bias", "value", "move", "was_outlier"),
        ("weights", np.float64, (INPUTS,)),
        ("covariance", np.float64, (INPUTS, INPUTS)),
    ]
)


@inline
def measure(past: Record, fit: Record, floor: float, room: Floats) -> float:
    """The point's innovation in standard deviations, after which it is learned. `room` has two rows of `INPUTS`."""
    error = fit["error"] * fit["leeway"]
    guess = fit["value"] - error
    if not past["seen"]:
        _begin(past, fit)
    past["seen"] += 1

    inputs = room[0]
    inputs[0] = past["error"]
    inputs[1] = past["bias"]
    inputs[2] = past["value"] - guess
    inputs[3] = past["move"]
    foreseen = 0.0
    for index in range(INPUTS):
        foreseen += past["weights"][index] * inputs[index]

    deviation = (_DEVIATION * past["size"] + floor) * fit["leeway"]
    innovation = error - foreseen
    is_outlier = past["seen"] > _TRIAL and abs(innovation) > _OUTLIER * deviation
    winsorized = clip(innovation, _OUTLIER * deviation) if is_outlier else innovation
    past["size"] = ewma(past["size"], abs(winsorized) / fit["leeway"], _SIZE_MEMORY, effective_count(past["seen"]))
    _update_weights(past, innovation, max(deviation, abs(innovation) / _OUTLIER), room)

    # A lone outlier says nothing of the next point. A second in a row is believed.
    _remember(past, guess, foreseen if is_outlier and not past["was_outlier"] else error)
    past["was_outlier"] = is_outlier
    return float(min(abs(innovation), 2 * abs(error)) / deviation)  # a return to normal does not count


@inline
def _begin(past: Record, fit: Record) -> None:
    past["value"] = fit["value"]
    past["size"] = fit["spread"]
    for index in range(INPUTS):
        past["covariance"][index, index] = 1.0


@inline
def _update_weights(past: Record, innovation: float, deviation: float, room: Floats) -> None:
    """Recursive least squares. It stops forgetting once it is as unsure as at the start, as in a constant series."""
    inputs = room[0]
    gains = room[1]
    covariance = past["covariance"]
    variance = deviation**2
    trace = 0.0
    for row in range(INPUTS):
        gains[row] = 0.0
        for column in range(INPUTS):
            gains[row] += covariance[row, column] * inputs[column]
        variance += inputs[row] * (gains[row] + _ROUNDING * inputs[row])
        trace += covariance[row, row]
    growth = 1 + 1 / min(_TRIAL + past["seen"] / 3, _WEIGHT_MEMORY) if trace < INPUTS else 1.0
    precision = 1 / variance
    for row in range(INPUTS):
        past["weights"][row] += gains[row] * precision * innovation
        for column in range(INPUTS):
            covariance[row, column] = (covariance[row, column] - gains[row] * gains[column] * precision) * growth


@inline
def _remember(past: Record, guess: float, error: float) -> None:
    past["move"] = guess + error - past["value"]
    past["value"] = guess + error
    past["error"] = error
    past["bias"] += (error - past["bias"]) / _BIAS_MEMORY
