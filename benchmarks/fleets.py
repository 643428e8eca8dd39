"""Generated fleets of labelled series, each with one outage whose labels are known, and some unrelated faults."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from detectors.arrays import Bools

_MIN_GUILTY = 6  # series


class Fleet(NamedTuple):
    labels: pd.DataFrame
    """A row for each series. A label that it lacks is null."""
    cause: dict[str, str]
    failing: Bools
    """Most of the series with those labels, and a few others."""

    def having(self, labels: dict[str, str]) -> Bools:
        return (self.labels[list(labels)] == pd.Series(labels, dtype=object)).all(axis=1).to_numpy(bool)


def grid(random: np.random.Generator) -> pd.DataFrame:
    """Independent labels, whose values are about equally common."""
    series = int(random.integers(100, 600))
    columns = {
        name: random.integers(random.integers(2, 12), size=series) for name in ("zone", "job", "version", "tier")
    }
    return _named(columns | {"pod": np.arange(series)})


def cluster(random: np.random.Generator) -> pd.DataFrame:
    """Nodes within zones, jobs of very different sizes, several queries of each pod, and a label that some lack."""
    pods = int(random.integers(60, 250))
    nodes = int(random.integers(9, 40))
    node = random.integers(nodes, size=pods)
    job = np.minimum(random.zipf(1.5, pods), 15)
    of_pods = _named({"zone": node % 3, "node": node, "namespace": job % 4, "job": job, "pod": np.arange(pods)})
    of_pods["canary"] = np.where(random.random(pods) < 0.1, "true", None)
    return of_pods.merge(_named({"query": np.arange(random.integers(2, 4))}), how="cross")


def shop(random: np.random.Generator) -> pd.DataFrame:
    """A small table of business figures, with holes."""
    sizes = {"country": random.integers(4, 10), "platform": 3, "method": random.integers(3, 6)}
    cells = pd.MultiIndex.from_product(map(range, sizes.values()), names=list(sizes)).to_frame(index=False)
    cells = cells[random.random(len(cells)) < 0.85]
    return _named({name: cells[name].to_numpy() for name in sizes})


FAMILIES: dict[str, Callable[[np.random.Generator], pd.DataFrame]] = {"grid": grid, "cluster": cluster, "shop": shop}


def fleet(family: str, seed: int) -> Fleet:
    """One or two labels are guilty. 70 to 100% of their series fail, and up to 2% of the others."""
    random = np.random.default_rng([seed, list(FAMILIES).index(family)])
    labels = FAMILIES[family](random)
    terms = 1 + seed % 2
    for attempt in range(1000):
        example = labels.iloc[int(random.integers(len(labels)))].dropna()
        names = random.choice(example.index, terms if attempt < 100 else 1, replace=False)
        made = Fleet(labels, {str(name): example[name] for name in names}, np.zeros(len(labels), np.bool_))
        guilty = made.having(made.cause)
        if _MIN_GUILTY <= guilty.sum() <= 0.6 * len(labels):
            break
    spared = random.permutation(np.flatnonzero(guilty))[: int(random.uniform(0, 0.3) * guilty.sum())]
    made.failing[:] = guilty | (random.random(len(labels)) < random.uniform(0, 0.02))
    made.failing[spared] = False
    return made


def points(labels: pd.DataFrame, values: np.ndarray, offsets: np.ndarray | None = None) -> pd.DataFrame:
    """`values` has a row for each minute. `offsets` are the seconds into the minute at which each series reports."""
    steps, series = values.shape
    seconds = 60.0 * np.arange(steps)[:, None] + (np.zeros(series) if offsets is None else offsets)
    frame = labels.iloc[np.tile(np.arange(series), steps)].reset_index(drop=True)
    frame["ts"] = pd.Timestamp("2026-03-02") + pd.to_timedelta(seconds.ravel(), "s")
    frame["value"] = values.ravel()
    return frame.dropna(subset="value").sort_values("ts", kind="stable", ignore_index=True)


def _named(columns: dict[str, np.ndarray]) -> pd.DataFrame:
    return pd.DataFrame({name: [f"{name}-{code}" for code in codes] for name, codes in columns.items()})
