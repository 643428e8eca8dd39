"""Labels as people write them."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Floats
from monitor.decode import cells
from monitor.decode.cells import Fault
from monitor.decode.events import BAD_LABEL

VERDICTS = ["fraud", "fraudulent", "chargeback", "anomaly", "anomalous", "outlier"]
_FRAUD = ["yes", "y", "t", *VERDICTS]
GENUINE = [
    "no",
    "n",
    "f",
    "genuine",
    "legit",
    "legitimate",
    "not_fraud",
    "not fraud",
    "normal",
    "ok",
    "benign",
    "inlier",
    "正常",
    "否",
]
_WORDS = pa.array([*GENUINE, *_FRAUD])


def verdicts(column: Any) -> Floats:
    """1 for fraud, 0 for genuine, NaN for an empty cell, and else `BAD_LABEL`."""
    if words := cells.few_words(column):
        return np.array([_verdict_of(word) for word in words])
    return _verdicts(column)


@lru_cache(maxsize=1024)
def _verdict_of(cell: str | None) -> float:
    return float(_verdicts(pa.array([cell], pa.string()))[0])


def _verdicts(column: Any) -> Floats:
    values, faults = cells.numbers(column)
    if ((values == 0) | (values == 1)).all():
        return values
    if (faults == Fault.NOT_A_NUMBER).any():
        places = pc.index_in(pc.utf8_lower(cells.text(column)), _WORDS).to_numpy(zero_copy_only=False)
        values = np.where(places >= 0, places >= len(GENUINE), values)
    understood = (values == 0) | (values == 1) | (faults == Fault.MISSING) | (faults == Fault.NAN)
    return np.where(understood, values, BAD_LABEL)
