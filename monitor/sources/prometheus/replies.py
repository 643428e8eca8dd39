"""A reply to `query_range`, in columns."""

import json
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Floats, Ints

# Within a JSON string these quotes would be escaped, so no label can pass for a series' samples.
_SAMPLES = re.compile(rb'"values"\s*:\s*\[([^:}]*)\]')
_PUNCTUATION = b'[]" \t\r\n'


class Matrix(NamedTuple):
    labels: list[dict[str, str]]
    """Of each series."""
    series: Ints
    """For each sample, its series' place in `labels`."""
    seconds: Floats
    values: Floats
    warnings: list[str]
    is_partial: bool
    has_histograms: bool


def parse_matrix(body: bytes) -> Matrix:
    """Raises ValueError for anything else. The samples never become Python objects, which would take most of the time.

    >>> reply = b'''{"status": "success", "data": {"resultType": "matrix", "result": [
    ...     {"metric": {"job": "api"}, "values": [[60, "1.5"], [120, "+Inf"]]}]}}'''
    >>> parse_matrix(reply)[:4]
    ([{'job': 'api'}], array([0, 0]), array([ 60., 120.]), array([1.5, inf]))
    """
    pieces = _SAMPLES.split(body)
    samples = pieces[1::2]
    reply = json.loads(b'"values":[]'.join(pieces[::2]))
    try:
        if reply["status"] != "success" or reply["data"]["resultType"] != "matrix":
            raise ValueError("not a matrix")
        result: list[dict[str, Any]] = reply["data"]["result"] or []
        labels = [dict(each["metric"]) for each in result if each.get("values") is not None]
    except (LookupError, TypeError, AttributeError):
        raise ValueError("not a matrix") from None

    counts = np.array([each.count(b"[") for each in samples], np.int64)
    series = np.repeat(np.arange(len(labels)), counts)
    seconds, values = _numbers([each for each, count in zip(samples, counts, strict=True) if count]).reshape(-1, 2).T
    if len(values) != len(series):
        raise ValueError("a sample is not a time and a value")
    warnings = [str(each) for each in reply.get("warnings") or ()]
    has_histograms = any(each.get("histograms") for each in result)
    return Matrix(labels, series, seconds, values, warnings, bool(reply.get("isPartial")), has_histograms)


def _numbers(samples: list[bytes]) -> Floats:
    bare = pa.array([each.translate(None, _PUNCTUATION) for each in samples], pa.string())
    return np.asarray(pc.split_pattern(bare, ",").flatten().cast(pa.float64()))
