"""The detectors that a config can name. Each is enrolled in the shared checks by its line here."""

from detectors.arima import Arima
from detectors.contract import Detector
from detectors.half_space_trees import HalfSpaceTrees
from detectors.isolation_forest import IsolationForest
from detectors.kmeans import KMeans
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
    "river": River,
}
