"""Anomaly detectors on NumPy arrays: arrays in, scores out, with no I/O and no clock."""

from detectors.calibration import Calibrator
from detectors.contract import Detector, Fitted, InsufficientData, Verdict
from detectors.ensemble import Ensemble
from detectors.models.arima import Arima
from detectors.models.autoencoder import Autoencoder
from detectors.models.dbscan import Dbscan
from detectors.models.gaussian_mixture import GaussianMixture
from detectors.models.half_space_trees import HalfSpaceTrees
from detectors.models.isolation_forest import IsolationForest
from detectors.models.kmeans import KMeans
from detectors.models.local_outlier_factor import LocalOutlierFactor
from detectors.models.nearest_neighbours import NearestNeighbours
from detectors.models.one_class_svm import OneClassSvm
from detectors.models.river_adapter import River
from detectors.models.zscore import ZScore
from detectors.refit import Refit
from detectors.series.detector import SeriesDetector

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
    "InsufficientData",
    "IsolationForest",
    "KMeans",
    "LocalOutlierFactor",
    "NearestNeighbours",
    "OneClassSvm",
    "Refit",
    "River",
    "SeriesDetector",
    "Verdict",
    "ZScore",
]
