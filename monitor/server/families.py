"""Prometheus' metric families, from plain values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

Values = float | None | Mapping[Any, float]
"""One value, none, or a value for each label or tuple of labels."""


def from_zero(labels: Iterable[Any], counts: Mapping[Any, int]) -> dict[Any, int]:
    """A series that first appears at 1 shows no increase, so each that can be foreseen starts at 0."""
    return dict.fromkeys(labels, 0) | dict(counts)


def counter(name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"monitor_{name}", meaning, labels=labels), values)


def gauge(name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"monitor_{name}", meaning, labels=labels), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Values) -> Metric:
    if values is None:
        return family
    # The copy is one step for the interpreter, so the scoring thread cannot change the mapping half way.
    by_labels = dict(values) if isinstance(values, Mapping) else {(): values}
    for labels, value in by_labels.items():
        family.add_metric(labels if isinstance(labels, tuple) else [labels], value)
    return family


def histogram(name: str, meaning: str, bounds: Sequence[float], at_most: Sequence[int], total: float) -> Metric:
    buckets = list(zip([*map(str, bounds), "+Inf"], at_most, strict=True))
    return HistogramMetricFamily(f"monitor_{name}", meaning, buckets=buckets, sum_value=total)
