"""Anomaly detectors on NumPy arrays: arrays in, scores out, with no I/O and no clock."""

from detectors.arima import Arima
from detectors.calibration import Calibrator
from detectors.contract import Detector, Fitted, Verdict
from detectors.ensemble import Ensemble
from detectors.half_space_trees import HalfSpaceTrees
from detectors.isolation_forest import IsolationForest
from detectors.kmeans import KMeans
from detectors.refit import Refit
from detectors.river_adapter import River
from detectors.series.detector import SeriesDetector
from detectors.zscore import ZScore

__all__ = [
    "Arima",
    "Calibrator",
    "Detector",
    "Ensemble",
    "Fitted",
    "HalfSpaceTrees",
    "IsolationForest",
    "KMeans",
    "Refit",
    "River",
    "SeriesDetector",
    "Verdict",
    "ZScore",
]
