"""What every task gives: plain data, for the terminal, JSON, a file or a report."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from monitor.batch.plots import Plot


@dataclass(frozen=True, repr=False)
class Result:
    title: str
    findings: list[str]
    """What was found, a sentence each."""
    notes: list[str]
    """What was left out, filled in or sampled on the way."""
    tables: dict[str, pd.DataFrame]
    figures: dict[str, Any]
    """The keys of `--json`. `result[key]` gives one as plain data."""
    make_rows: Callable[[], pd.DataFrame]
    make_plots: Callable[[], list[Plot]]
    texts: dict[str, list[str]] = field(default_factory=dict)
    """Lines to show as they stand, such as a tree."""

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The table that `--output` writes."""
        return self.make_rows()

    @cached_property
    def plots(self) -> list[Plot]:
        return self.make_plots()

    def __getitem__(self, key: str) -> Any:
        return _plain(self.figures[key])

    def __repr__(self) -> str:
        return "\n".join([self.title, *self.findings, *self.notes])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A number that is not finite is None."""
        return {key: self[key] for key in self.figures} | {"findings": self.findings, "notes": self.notes}


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    if pd.isna(value) or (isinstance(value, float) and math.isinf(value)):
        return None
    return value
