"""The user's own columns as the classifier gets them, and what it has learned of each as a reason."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from detectors.arrays import Array, Floats
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.masking import mask
from monitor.config.fields import Fields
from monitor.decode.events import Events
from monitor.fraud.features.feature import Feature
from monitor.fraud.labels.columns import LEVELS
from monitor.fraud.labels.encoding import Encoder
from monitor.stream.digests import scrambled

_TO_24_BITS = np.uint64(40)  # which a float32 holds exactly
_A_FRACTION = np.uint64(1 << 63)  # the one level of all numbers that are not whole
_MIN_RATIO = 1.2  # of a level's odds of fraud to the whole's, for it to be a reason


def own_features(events: Events, fields: Fields, encoders: Mapping[int, Encoder]) -> list[Feature]:
    """By the time that a row is explained, `encoders` has that of the model which flagged it."""
    entity = fields.key or ""

    def number(name: str, values: Floats) -> Feature:
        explain = partial(_explain_number, name, values, encoders)
        return Feature(entity, explain, (values,), name=f"value of {name}")

    def levels(name: str, digests: Array) -> Feature:
        codes = (digests >> _TO_24_BITS).astype(np.float64)
        explain = partial(_explain_level, name, events.texts[name], codes, encoders)
        return Feature(entity, explain, (codes,), name=LEVELS + name)

    features = [number(name, values) for name, values in zip(fields.values, events.values.T, strict=True)]
    features += [levels(name, events.digests[name]) for name in fields.categories]
    # A cell is taken by itself: a whole number may be a code, and so it is both a number and a level.
    for name, values in zip(fields.features, events.features.T, strict=False):
        of_numbers = np.where(values == np.floor(values), scrambled((values + 0.0).view(np.uint64)), _A_FRACTION)
        features.append(number(name, values))
        features.append(levels(name, np.where(np.isnan(values), events.digests[name], of_numbers)))
    return features


def _explain_number(name: str, values: Floats, encoders: Mapping[int, Encoder], row: int) -> Finding | None:
    encoder = encoders[row]
    value = float(values[row])
    column = f"value of {name}/0"
    if np.isnan(value) or column not in encoder.columns:
        return None
    typical = wording.rounded(float(encoder.typical[encoder.columns.index(column)]), 4)
    digits = f"{value:.0f}"
    if mask(digits) != digits:  # it may be a card's number
        return Finding(name, digits, "another value", f"{name} is {digits}")
    text = f"{name} is {wording.as_given(value, typical)}, where {wording.number(typical)} is typical"
    return Finding(name, value, typical, text)


def _explain_level(
    name: str, texts: pa.Array, codes: Floats, encoders: Mapping[int, Encoder], row: int
) -> Finding | None:
    encoder = encoders[row]
    column = f"{LEVELS}{name}/0"
    if column not in encoder.levels or codes[row] == _A_FRACTION >> _TO_24_BITS:
        return None
    ratio = float(np.exp(encoder.log_ratio(column, codes[row : row + 1])[0]))
    if ratio < _MIN_RATIO:
        return None
    value = texts[row].as_py() or "missing"
    text = f"{name} is {value}, which has had about {wording.rounded(ratio, 2):g} times the usual odds of fraud"
    return Finding(name, value, "a safer value", text)
