"""The one forecaster: `forecast` for a series at rest, and `Outlook` for many as they arrive."""

from detectors.forecast.forecaster import MAX_POINTS, MIN_POINTS, Forecast, forecast
from detectors.forecast.outlook import Outlook, Outlooks

__all__ = ["MAX_POINTS", "MIN_POINTS", "Forecast", "Outlook", "Outlooks", "forecast"]
