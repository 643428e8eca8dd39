"""Labels as people write them."""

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


def verdicts(column: Any) -> Floats:
    """1 for fraud, 0 for genuine, NaN for an empty cell, and else `BAD_LABEL`."""
    values, faults = cells.numbers(column)
    if ((values == 0) | (values == 1)).all():
        return values
    if (faults == Fault.NOT_A_NUMBER).any():
        words = pc.utf8_lower(cells.text(column))
        values = np.where(np.array(pc.is_in(words, pa.array(GENUINE))), 0, values)
        values = np.where(np.array(pc.is_in(words, pa.array(_FRAUD))), 1, values)
    understood = (values == 0) | (values == 1) | (faults == Fault.MISSING) | (faults == Fault.NAN)
    return np.where(understood, values, BAD_LABEL)
