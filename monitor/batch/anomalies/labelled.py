"""With labels: how well each kind of anomaly was found, and which parameters find them best."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Array, Bools, Floats
from monitor.batch.anomalies.methods import Scored
from monitor.batch.dataset import Dataset
from monitor.decode.verdicts import GENUINE
from monitor.errors import InputError

_NORMAL = (*GENUINE, "0", "0.0", "false", "none")
_GRID: dict[str, tuple[Any, ...]] = {
    "k": (1, 2, 3, 5, 8),
    "components": (1, 2, 4, 8),
    "neighbours": (5, 10, 20, 50, 100),
    "trees": (50, 100, 200),
    "depth": (6, 8, 10),
    "eps": (0.3, 0.5, 1.0, 2.0),
    "min_points": (5, 10, 30),
    "gamma": (0.01, 0.1, 1.0),
    "share": (0.01, 0.05, 0.1, 0.2),
    "hidden": (1, 2, 4, 8),
    "order": ((1, 0, 0), (0, 1, 1), (2, 1, 1)),
}


def kinds_of(data: Dataset, labels: str, normal: str | None) -> Array:
    """Each row's kind of anomaly; empty for a normal row."""
    text = data.text(labels).fillna("")
    normal_words = _NORMAL if normal is None else [str(normal).casefold()]
    is_normal = text.str.casefold().isin(["", *normal_words])
    if is_normal.all() or not is_normal.any():
        seen = ", ".join(map(repr, text.unique()[:5]))
        raise InputError(f"{labels!r} must mark both normal rows and anomalies; it has {seen}. --normal says which")
    return np.asarray(text.where(~is_normal, ""), object)


def by_kind(kinds: Array, flagged: Bools) -> pd.DataFrame:
    """A flag on one kind is no false alarm for another: only normal rows count against a kind's precision."""
    anomalous = kinds != ""
    names = sorted(set(kinds[anomalous]))
    groups = [("all", anomalous)]
    if len(names) > 1:
        groups += [(name, kinds == name) for name in names]
    false_alarms = int(np.sum(flagged & ~anomalous))
    table = pd.DataFrame(
        [(name, rows.sum(), (rows & flagged).sum(), false_alarms) for name, rows in groups],
        columns=["kind", "anomalies", "found", "false_alarms"],
    )
    found, anomalies = table["found"], table["anomalies"]
    precision = (found / (found + false_alarms)).fillna(0)
    f1 = 2 * found / (found + false_alarms + anomalies)
    return table.assign(precision=precision, recall=found / anomalies, f1=f1)


def search(
    method: Callable[..., Scored], known: list[str], given: dict[str, Any], kinds: Array
) -> tuple[Scored, pd.DataFrame]:
    """Try a grid of the options that were not given, each at its best threshold. Gives the best, and every trial."""
    free = [name for name in known if name in _GRID and given.get(name) is None]
    trials = []
    best = None
    best_f1 = -1.0
    refusal = None
    for values in itertools.product(*(_GRID[name] for name in free)):
        options = dict(zip(free, values, strict=True))
        try:
            scored = method(**options)
        except ValueError as error:  # such as a radius that leaves no core
            refusal = error
            continue
        threshold, f1 = _best_threshold(scored.score, kinds != "")
        trials.append(options | {"threshold": threshold, "f1": f1})
        if f1 > best_f1:
            best = scored._replace(threshold=threshold)
            best_f1 = f1
    if best is None:
        raise ValueError(refusal)
    return best, pd.DataFrame(trials).sort_values("f1", ascending=False, kind="stable", ignore_index=True)


def _best_threshold(score: Floats, anomalous: Bools) -> tuple[float, float]:
    """The threshold with the highest F1, midway between two scores; and that F1."""
    scored = ~np.isnan(score)
    levels, level = np.unique(-score[scored], return_inverse=True)
    found = np.bincount(level, anomalous[scored]).cumsum()
    flagged = np.bincount(level).cumsum()
    f1 = 2 * found / (flagged + anomalous.sum())
    last = int(f1.argmax())
    below = levels[last + 1] if last + 1 < len(levels) else levels[last] + 1
    return float(-(levels[last] + below) / 2), float(f1[last])
