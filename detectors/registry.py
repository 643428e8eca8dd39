"""The detectors that a config can name. Each is enrolled in the shared checks by its line here."""

from detectors.contract import Detector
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
from detectors.series.detector import SeriesDetector

DETECTORS: dict[str, type[Detector]] = {
    "zscore": ZScore,
    "kmeans": KMeans,
    "half_space_trees": HalfSpaceTrees,
    "isolation_forest": IsolationForest,
    "nearest_neighbours": NearestNeighbours,
    "arima": Arima,
    "series": SeriesDetector,
    "gaussian_mixture": GaussianMixture,
    "dbscan": Dbscan,
    "lof": LocalOutlierFactor,
    "one_class_svm": OneClassSvm,
    "autoencoder": Autoencoder,
    "river": River,
}
