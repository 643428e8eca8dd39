"""A streaming anomaly and forecast monitor for card transactions, metrics and records."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.api import Monitor, Result, compare, replay
    from monitor.forecasting.api import forecast

__all__ = ["InputError", "Monitor", "Result", "compare", "forecast", "replay"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `monitor --help` does not wait for Numba and pandas.
    if name == "batch":
        return import_module("monitor.batch")
    if name in __all__:
        return getattr(import_module("monitor.forecasting.api" if name == "forecast" else "monitor.api"), name)
    raise AttributeError(f"module 'monitor' has no attribute {name!r}")
