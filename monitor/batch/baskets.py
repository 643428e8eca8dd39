"""Association rules between the items of baskets."""

import math
from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from monitor.batch import apriori, basket_items
from monitor.batch.plots import Bars, Plot, Scatter
from monitor.batch.result import Result
from monitor.batch.run import check
from monitor.common.wording import counted
from monitor.errors import InputError
from monitor.sources.opening import Source
from monitor.sources.options import ReadOptions

_COLUMNS = ["if", "then", "support", "confidence", "lift", "leverage", "conviction"]
_SUPPORT = "support (share of baskets)"


def rules(
    source: Source | Sequence[Collection[Any]],
    *,
    support: float = 0.1,
    confidence: float = 0.5,
    longest: int | None = None,
    longest_then: int | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Result:
    """The rules that reach both thresholds, surest first. A row is a basket, and a file has no header.

    >>> rule = rules([["tea", "milk"], ["tea", "milk"], ["tea"]], confidence=1)["rules"][0]
    >>> rule["if"], rule["then"]
    (['milk'], ['tea'])
    """
    check(support=support, confidence=confidence, longest=longest, longest_then=longest_then)
    name, baskets_by_item, total = basket_items.read(source, ReadOptions(encoding, sheet), support)
    if not total:
        raise InputError(f"{name} has no baskets")
    min_count = apriori.min_count_of(support, total)
    counts = apriori.frequent_itemsets(baskets_by_item, total, min_count, longest)
    found = _confident_rules(counts, total, Fraction(str(confidence)), longest_then)
    by_count = sorted(counts.items(), key=lambda each: -each[1])
    itemsets = pd.DataFrame([(items, count / total) for items, count in by_count], columns=["items", "support"])
    tables = {"Rules": _joined(found, "if", "then"), "Itemsets": _joined(itemsets, "items")}

    def make_plots() -> list[Plot]:
        x, y = (found[column].to_numpy(np.float64) for column in ("support", "confidence"))
        items = list(tables["Itemsets"]["items"])
        shares = itemsets["support"].to_numpy()
        plots: list[Plot] = []
        if items:
            plots.append(Bars("Commonest itemsets", items, shares, value_label=_SUPPORT))
        if len(found):
            names = (tables["Rules"]["if"] + " → " + tables["Rules"]["then"]).to_numpy()
            plots.append(Scatter("Rules by support and confidence", _SUPPORT, "confidence", x, y, names=names))
        return plots

    finding = (
        f"{counted(len(found), 'rule')} from {counted(len(counts), 'itemset')} in {counted(total, 'basket')}, "
        f"with support from {support:g} and confidence from {confidence:g}."
    )
    figures = {"baskets": total, "itemsets": itemsets, "rules": found}
    notes = [] if len(found) else ["A lower --support or --confidence may find some."]
    return Result(f"Rules in {name}", [finding], notes, tables, figures, lambda: tables["Rules"], make_plots)


def _confident_rules(
    counts: dict[apriori.Itemset, int], total: int, min_confidence: Fraction, max_then_size: int | None
) -> pd.DataFrame:
    """By confidence, and then by support."""
    kept: list[tuple[Any, ...]] = []
    for given, then, both in apriori.splits(counts, max_then_size):
        if both * min_confidence.denominator >= counts[given] * min_confidence.numerator:
            kept.append((given, then, *_measures(both / total, both / counts[given], counts[then] / total)))
    support = _COLUMNS.index("support")
    confidence = _COLUMNS.index("confidence")
    return pd.DataFrame(sorted(kept, key=lambda rule: (-rule[confidence], -rule[support])), columns=_COLUMNS)


def _measures(support: float, confidence: float, then_support: float) -> tuple[float, ...]:
    conviction = (1 - then_support) / (1 - confidence) if confidence < 1 else math.inf
    lift = confidence / then_support
    leverage = support - support / confidence * then_support
    return support, confidence, lift, leverage, conviction


def _joined(frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return frame.assign(**{column: frame[column].map(", ".join) for column in columns})
