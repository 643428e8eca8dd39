"""Analysis of a static table. Each function takes a path, a pandas frame or an Arrow table, and gives a `Result`."""

from monitor.batch.anomalies.task import outliers
from monitor.batch.baskets import rules
from monitor.batch.clustering.task import cluster
from monitor.batch.learning.classification import classify
from monitor.batch.learning.regression import regress
from monitor.batch.result import Result
from monitor.batch.time_series.task import series

__all__ = ["Result", "classify", "cluster", "outliers", "regress", "rules", "series"]
