"""A replay's results, lined up with its input."""

from typing import Any

import pandas as pd

from detectors.arrays import Bools, Floats
from monitor import replay


def run(frame: pd.DataFrame, config: dict[str, Any]) -> tuple[Floats, Bools]:
    """(score, alert) for each input row. A row without a score counts as unsuspicious."""
    scores = replay(frame.reset_index(drop=True), config).scores.set_index("row").reindex(range(len(frame)))
    return scores["score"].astype(float).fillna(0).to_numpy(), scores["alert"].eq(True).fillna(False).to_numpy(bool)
