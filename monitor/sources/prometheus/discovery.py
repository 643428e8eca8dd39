"""Drafts queries from what a server says of its metrics."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from monitor.errors import InputError, RunError
from monitor.sources.prometheus.client import Client, Rejected, TooLarge

MAX_QUERIES = 20
MAX_SERIES = 100  # of one query, beyond which it sums over labels

_RECENT_SECONDS = 3600
_SERIES_TO_INSPECT = 10_000
_METRIC_NAME = re.compile(r"[a-zA-Z_:][\w:]*", re.ASCII)
_LABEL_NAME = re.compile(r"(?!__)[a-zA-Z_]\w*", re.ASCII)

# Exporters and runtimes have hundreds of metrics, of which `_RECIPES` has the few that matter.
_PLUMBING = re.compile(
    r"(go|process|python|nodejs|jvm|promhttp|scrape|net_conntrack|prometheus|alertmanager|grafana|monitor"
    r"|node|container|machine|kube)_[^:]*|ALERTS.*|up"
)
_NO_MEASUREMENT = re.compile(r".*_(info|created|timestamp|version|limit|max|capacity|start_time|uptime)(_[a-z]+)?")
_TELLING_WORDS = (  # best first
    re.compile(r":"),  # someone has made a recording rule of it
    re.compile(r"request|error|fail|duration|latency"),
    re.compile(r"queue|lag|pending|connection|order|message|job"),
)
_PLACES = ("job", "cluster", "env", "environment", "region", "zone", "namespace", "service", "app")
_SHORT_LIVED = {"pod", "pod_name", "pod_ip", "uid", "id", "container_id", "image", "version", "pod_template_hash"}
_OF_DISTRIBUTIONS = {"le", "quantile"}


class Candidate(NamedTuple):
    name: str
    metric: str
    """Whose series show which labels there are."""
    template: str
    """PromQL, with `BY` for the labels to keep."""
    meaning: str = ""
    only: Collection[str] = ()
    """The labels that it may keep besides the `_PLACES`; any, if there are none."""


class Drafted(NamedTuple):
    name: str
    expr: str
    meaning: str
    series: int


class Draft(NamedTuple):
    queries: list[Drafted]
    left_out: int
    """Further metrics that could be watched."""


_RECIPES = (
    Candidate("targets_up", "up", "sum by (BY) (up)", "Targets that answer their scrape", ("job",)),
    Candidate(
        "cpu_busy",
        "node_cpu_seconds_total",
        '1 - avg by (BY) (rate(node_cpu_seconds_total{mode="idle"}[5m]))',
        "The share of processor time in use",
        ("instance",),
    ),
    Candidate(
        "memory_used",
        "node_memory_MemAvailable_bytes",
        "1 - sum by (BY) (node_memory_MemAvailable_bytes) / sum by (BY) (node_memory_MemTotal_bytes)",
        "The share of memory in use",
        ("instance",),
    ),
    Candidate(
        "disk_used",
        "node_filesystem_avail_bytes",
        'max by (BY) (1 - node_filesystem_avail_bytes{fstype!~"tmpfs|overlay|squashfs"} / node_filesystem_size_bytes)',
        "The share of a file system in use",
        ("instance", "mountpoint"),
    ),
    Candidate(
        "container_cpu",
        "container_cpu_usage_seconds_total",
        'sum by (BY) (rate(container_cpu_usage_seconds_total{container!=""}[5m]))',
        "Processors in use",
        ("container",),
    ),
    Candidate(
        "container_memory",
        "container_memory_working_set_bytes",
        'sum by (BY) (container_memory_working_set_bytes{container!=""})',
        "Bytes in use",
        ("container",),
    ),
    Candidate(
        "process_cpu",
        "process_cpu_seconds_total",
        "sum by (BY) (rate(process_cpu_seconds_total[5m]))",
        "Processors in use",
        ("job",),
    ),
    Candidate(
        "process_memory",
        "process_resident_memory_bytes",
        "max by (BY) (process_resident_memory_bytes)",
        "Bytes of the largest process",
        ("job",),
    ),
)


def draft_queries(client: Client) -> Draft:
    """Of the metrics of the last hour; or on a server that has none, of all that it has kept."""
    span: dict[str, int] = {"start": int(client.now()) - _RECENT_SECONDS}
    names = set(_ask(client, "label/__name__/values", span))
    if not names:
        span = {}
        names = set(_ask(client, "label/__name__/values", span))
    metadata = {}
    with contextlib.suppress(Rejected, TooLarge):  # not every server has it, and the names say much the same
        metadata = {name: entries[0] for name, entries in dict(_ask(client, "metadata", {})).items() if entries}

    recipes = [each for each in _RECIPES if each.metric in names]
    own = sorted(_candidates(names, metadata), key=_rank)
    chosen = [*own[: MAX_QUERIES - len(recipes)], *recipes]
    if not chosen:
        raise InputError(f"{client.name} has no metric to watch yet")
    queries: dict[str, Drafted] = {}
    for candidate in chosen:
        series = []
        with contextlib.suppress(TooLarge):  # with no series known, it is summed by job
            series = _ask(client, "series", {"match[]": candidate.metric, "limit": _SERIES_TO_INSPECT, **span})
        name = candidate.name
        while name in queries:
            name += "_"
        labels = _labels_to_keep(series, candidate.only)
        expr = candidate.template.replace("(BY)", f"({', '.join(labels)})")
        expr = expr.replace("(le, BY)", f"({', '.join(['le', *labels])})").replace(" by () ", "")
        queries[name] = Drafted(name, expr, candidate.meaning, _count(series, labels))
    return Draft(list(queries.values()), len(own) + len(recipes) - len(chosen))


def _candidates(names: Collection[str], metadata: dict[str, Any]) -> Iterator[Candidate]:
    for name in sorted(names):
        base, _, suffix = name.rpartition("_")
        if not _METRIC_NAME.fullmatch(name) or _PLUMBING.fullmatch(name) or _NO_MEASUREMENT.fullmatch(name):
            continue
        is_part = suffix == "bucket" or (suffix in ("sum", "count") and _is_distribution(base, names))
        described = metadata.get(name) or (metadata.get(base) if is_part or suffix == "total" else None) or {}
        kind = described.get("type")
        meaning = str(described.get("help", ""))
        rate = f"sum by (BY) (rate({name}[5m]))"
        if suffix == "bucket":
            yield Candidate(
                f"{base}_p95", name, f"histogram_quantile(0.95, sum by (le, BY) (rate({name}[5m])))", meaning
            )
        elif is_part and suffix == "count":
            yield Candidate(f"{base}_rate", name, rate, meaning)
        elif is_part and f"{base}_bucket" not in names:
            yield Candidate(f"{base}_mean", name, f"{rate} / sum by (BY) (rate({base}_count[5m]))", meaning)
        elif is_part or _is_distribution(name, names):
            continue  # a histogram's sum, or a summary's quantiles, which cannot be added up
        elif kind == "histogram":  # a native one
            yield Candidate(f"{name}_p95", name, f"histogram_quantile(0.95, {rate})", meaning)
        elif kind == "counter" or (suffix == "total" and kind != "gauge" and ":" not in name):
            yield Candidate(f"{name.removesuffix('_total')}_rate", name, rate, meaning)
        else:
            yield Candidate(name, name, f"avg by (BY) ({name})", meaning)


def _is_distribution(name: str, names: Collection[str]) -> bool:
    return f"{name}_sum" in names and f"{name}_count" in names


def _rank(candidate: Candidate) -> int:
    found = (place for place, words in enumerate(_TELLING_WORDS) if words.search(candidate.metric))
    return next(found, len(_TELLING_WORDS))


def _labels_to_keep(series: list[dict[str, str]], only: Collection[str]) -> list[str]:
    """Places first, and then the labels with the fewest values, for as long as the series stay few."""
    names = {name for each in series for name in each if _LABEL_NAME.fullmatch(name)} if series else {"job"}
    if "pod" in names and "instance" not in only:
        names.discard("instance")  # a pod's address, which goes with it
    others = names - {*_PLACES, *_SHORT_LIVED, *_OF_DISTRIBUTIONS}
    if only:
        others &= set(only)
    kept: list[str] = []
    for name in _PLACES:
        if name in names and _count(series, [*kept, name]) <= MAX_SERIES:
            kept.append(name)
    for name in sorted(others, key=lambda name: (name != "instance" or not only, _count(series, [name]), name)):
        count = _count(series, [*kept, name])
        if count <= MAX_SERIES and (name in only or name == "instance" or count > _count(series, kept)):
            kept.append(name)
    return kept


def _count(series: list[dict[str, str]], labels: list[str]) -> int:
    return len({tuple(each.get(name) for name in labels) for each in series})


def _ask(client: Client, path: str, parameters: dict[str, Any]) -> Any:
    body = client.get(path, parameters, f"the request for {path}")
    try:
        return json.loads(body)["data"] or ()
    except (ValueError, LookupError, TypeError):
        raise RunError(f"{client.name} does not answer as the Prometheus API does; is it a login page?") from None
