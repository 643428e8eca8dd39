"""The detectors that a config can name. Each is enrolled in the shared checks by its line here."""

from detectors.arima import Arima
from detectors.autoencoder import Autoencoder
from detectors.contract import Detector
from detectors.dbscan import Dbscan
from detectors.gaussian_mixture import GaussianMixture
from detectors.half_space_trees import HalfSpaceTrees
from detectors.isolation_forest import IsolationForest
from detectors.kmeans import KMeans
from detectors.local_outlier_factor import LocalOutlierFactor
from detectors.one_class_svm import OneClassSvm
from detectors.river_adapter import River
from detectors.series.detector import SeriesDetector
from detectors.zscore import ZScore

DETECTORS: dict[str, type[Detector]] = {
    "zscore": ZScore,
    "kmeans": KMeans,
    "half_space_trees": HalfSpaceTrees,
    "isolation_forest": IsolationForest,
    "arima": Arima,
    "series": SeriesDetector,
    "gaussian_mixture": GaussianMixture,
    "dbscan": Dbscan,
    "lof": LocalOutlierFactor,
    "one_class_svm": OneClassSvm,
    "autoencoder": Autoencoder,
    "river": River,
}
