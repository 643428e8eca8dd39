"""Association rules between the items of baskets."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from monitor.batch import apriori
from monitor.batch.plots import Bars, Plot, Scatter
from monitor.batch.result import Result
from monitor.batch.run import check
from monitor.common.wording import counted
from monitor.decode import cells
from monitor.errors import InputError
from monitor.sources.opening import Source, open_source
from monitor.sources.options import ReadOptions
from monitor.sources.tables import TableSource, stacked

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
    name, rows = _read(source, ReadOptions(encoding, sheet))
    baskets_by_item, total = _index_by_item(rows)
    if not total:
        raise InputError(f"{name} has no baskets")
    # In floats, 0.7 of 10 baskets is a little more than 7.
    min_count = math.ceil(Fraction(str(support)) * total)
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


def _index_by_item(rows: Iterable[Iterable[Any]]) -> tuple[dict[str, list[int]], int]:
    """The places of the baskets that hold each item, and how many baskets hold any."""
    baskets_by_item = defaultdict(list)
    total = 0
    for row in rows:
        basket = {str(item).strip() for item in row if isinstance(item, str) or pd.notna(item)} - {""}
        for item in basket:
            baskets_by_item[item].append(total)
        if basket:
            total += 1
    return baskets_by_item, total


def _measures(support: float, confidence: float, then_support: float) -> tuple[float, ...]:
    conviction = (1 - then_support) / (1 - confidence) if confidence < 1 else math.inf
    lift = confidence / then_support
    leverage = support - support / confidence * then_support
    return support, confidence, lift, leverage, conviction


def _read(source: Any, read_options: ReadOptions) -> tuple[str, Iterable[Iterable[Any]]]:
    if isinstance(source, list | tuple) and all(isinstance(row, list | tuple | set | frozenset) for row in source):
        return "the baskets", source
    opened = open_source(source, read_options)
    if not isinstance(opened, TableSource):
        return opened.name, opened.rows()
    table = stacked([batch.records.table for batch in opened.batches(opened.columns)] or [opened.sample(0)])
    if all(kind == "bool" for kind in table.schema.types):  # a column an item
        return opened.name, ([item for item, held in row.items() if held] for row in table.to_pylist())
    return opened.name, zip(*(cells.text(column).to_pylist() for column in table.columns), strict=True)


def _joined(frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return frame.assign(**{column: frame[column].map(", ".join) for column in columns})
