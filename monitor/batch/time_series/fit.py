"""What every model of a series takes and gives."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from detectors.arrays import Floats
from monitor.batch.run import Run


class Problem(NamedTuple):
    values: Floats
    horizon: int
    differences: int
    """How many make the series stationary."""
    run: Run


@dataclass
class Fit:
    name: str
    residuals: Floats
    """For the series' last points; the first few may have none."""
    forecast: Floats
    half_width: Floats
    """Of the 95% interval."""
    parameters: dict[str, float]
    figures: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    parts: dict[str, Floats] = field(default_factory=dict)
    """Further series that end where the series does, such as its trend."""
    arma_terms: int = 0
    spreads: Floats | float = 1.0
    """Each residual's own deviation, where the model has one."""
