"""Some steps of all the queries, as the rows that the monitor reads."""

import hashlib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from detectors.arrays import Floats, Ints
from monitor.common.label_sets import QUERY, label_text, parse_labels
from monitor.common.wording import SECOND, timestamp
from monitor.config.fields import LABEL_SET
from monitor.sources.batch import Batch, Position, Records
from monitor.sources.prometheus.replies import Matrix
from monitor.sources.prometheus.settings import TIME, VALUE, PrometheusSettings, Query
from monitor.sources.tables import BLOCK_ROWS

_METRIC_NAME = re.compile(r"\s*([\w:]*)")


class Page(NamedTuple):
    """Samples by time, and within a step by their series' labels. So the order does not depend on the paging."""

    last: int
    """The last step that it covers, in seconds since 1970."""
    names: pa.Array
    series: Ints
    """For each sample, its place in `names`."""
    seconds: Ints
    values: Floats
    undefined: int
    """Samples that were left out for being NaN or infinite, as a ratio is while nothing happens."""

    def batches(self, fields: Sequence[str]) -> Iterator[Batch]:
        """Each has whole steps, so that a checkpoint never falls within one. A sample's offset is its time.

        A field that the source does not have of itself, such as one that a rule reads, is the label of that name.
        """
        by_series = {LABEL_SET: self.names}
        if extra := [name for name in fields if name not in (TIME, LABEL_SET, VALUE)]:
            labels = [parse_labels(text) for text in self.names.to_pylist()]
            by_series |= {name: pa.array([each.get(name) for each in labels], pa.string()) for name in extra}
        first_rows = np.unique(self.seconds.searchsorted(self.seconds[:: BLOCK_ROWS // 2]))
        for start, stop in itertools.pairwise([*first_rows.tolist(), len(self.seconds)]):
            seconds = self.seconds[start:stop]
            columns = {TIME: pa.array(seconds * SECOND, pa.timestamp("us", "UTC")), VALUE: self.values[start:stop]}
            columns |= {name: cells.take(self.series[start:stop]) for name, cells in by_series.items()}
            yield Batch(Records(pa.table(columns), seconds), np.zeros_like(seconds), _locate)


def page_of(replies: Sequence[tuple[Query, Matrix]], first: int, last: int, settings: PrometheusSettings) -> Page:
    labels = [_labels(query, each) for query, matrix in replies for each in matrix.labels]
    texts = [label_text(each) if _is_own(each, settings) else None for each in labels]
    names = sorted(set(filter(None, texts)))
    places: dict[str | None, int] = {name: place for place, name in enumerate(names)}
    place_of = np.array([places.get(text, -1) for text in texts], np.int64)

    starts = np.cumsum([0, *(len(matrix.labels) for _, matrix in replies)])
    parts = [
        (place_of[start + matrix.series], matrix.seconds, matrix.values)
        for start, (_, matrix) in zip(starts, replies, strict=False)
    ]
    nothing = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
    series, seconds, values = map(np.concatenate, zip(nothing, *parts, strict=True))

    # A cache in front of the server may give more than was asked for, or a sample twice.
    steps = np.rint((seconds - first) / settings.step_seconds).astype(np.int64)
    seconds = first + steps * settings.step_seconds
    is_wanted = (series >= 0) & (seconds >= first) & (seconds <= last)
    rows = np.flatnonzero(is_wanted & np.isfinite(values))
    undefined = int(np.count_nonzero(is_wanted)) - len(rows)
    _, in_order = np.unique(steps[rows] * len(names) + series[rows], return_index=True)
    rows = rows[in_order]
    return Page(last, pa.array(names, pa.string()), series[rows], seconds[rows], values[rows], undefined)


def hashmod(values: Sequence[str], modulus: int) -> int:
    """As Prometheus's relabelling action of that name, with its default separator.

    >>> hashmod(["baz"], 1000)
    976
    """
    digest = hashlib.md5(";".join(values).encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[8:], "big") % modulus


def _labels(query: Query, given: Mapping[str, str]) -> dict[str, str]:
    labels = {name: value for name, value in given.items() if value}
    # The metric's name says nothing new where the query starts with it. Elsewhere it may tell two series apart.
    if "__name__" in labels and labels["__name__"] == _METRIC_NAME.findall(query.expr)[0]:
        del labels["__name__"]
    free_name = QUERY
    while free_name in labels:
        free_name = f"exported_{free_name}"
    if QUERY in labels:
        labels[free_name] = labels.pop(QUERY)
    return {QUERY: query.name} | dict(sorted(labels.items()))


def _is_own(labels: Mapping[str, str], settings: PrometheusSettings) -> bool:
    if not settings.is_sharded:
        return True
    return hashmod([labels.get(name, "") for name in settings.shard_by or labels], settings.shards) == settings.shard


def _locate(partition: int, offset: int) -> Position:
    return {"step": timestamp(offset * SECOND)}
