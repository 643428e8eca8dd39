"""Anomaly detectors on NumPy arrays: arrays in, scores out, with no I/O and no clock."""

from detectors.arima import Arima
from detectors.autoencoder import Autoencoder
from detectors.calibration import Calibrator
from detectors.contract import Detector, Fitted, Verdict
from detectors.dbscan import Dbscan
from detectors.ensemble import Ensemble
from detectors.gaussian_mixture import GaussianMixture
from detectors.half_space_trees import HalfSpaceTrees
from detectors.isolation_forest import IsolationForest
from detectors.kmeans import KMeans
from detectors.local_outlier_factor import LocalOutlierFactor
from detectors.one_class_svm import OneClassSvm
from detectors.refit import Refit
from detectors.river_adapter import River
from detectors.series.detector import SeriesDetector
from detectors.zscore import ZScore

__all__ = [
    "Arima",
    "Autoencoder",
    "Calibrator",
    "Dbscan",
    "Detector",
    "Ensemble",
    "Fitted",
    "GaussianMixture",
    "HalfSpaceTrees",
    "IsolationForest",
    "KMeans",
    "LocalOutlierFactor",
    "OneClassSvm",
    "Refit",
    "River",
    "SeriesDetector",
    "Verdict",
    "ZScore",
]
