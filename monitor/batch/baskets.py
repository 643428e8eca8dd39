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
    holders, total = _holders(rows)
    if not total:
        raise InputError(f"{name} has no baskets")
    # In floats, 0.7 of 10 baskets is a little more than 7.
    sure = Fraction(str(confidence))
    counts = apriori.frequent_itemsets(holders, total, math.ceil(Fraction(str(support)) * total), longest)
    kept: list[tuple[Any, ...]] = [
        (given, then, *_measures(both / total, both / counts[given], counts[then] / total))
        for given, then, both in apriori.splits(counts, longest_then)
        if both * sure.denominator >= counts[given] * sure.numerator
    ]
    found = pd.DataFrame(sorted(kept, key=lambda rule: (-rule[3], -rule[2])), columns=_COLUMNS)
    by_count = sorted(counts.items(), key=lambda each: -each[1])
    itemsets = pd.DataFrame([(items, count / total) for items, count in by_count], columns=["items", "support"])
    tables = {"Rules": _joined(found, "if", "then"), "Itemsets": _joined(itemsets, "items")}

    def make_plots() -> list[Plot]:
        x, y = (found[column].to_numpy(np.float64) for column in ("support", "confidence"))
        commonest = Bars("Commonest itemsets", list(tables["Itemsets"]["items"]), itemsets["support"].to_numpy())
        return [commonest, Scatter("Rules", "support", "confidence", x, y)]

    finding = (
        f"{counted(len(found), 'rule')} from {counted(len(counts), 'itemset')} in {counted(total, 'basket')}, "
        f"with support from {support:g} and confidence from {confidence:g}."
    )
    figures = {"baskets": total, "itemsets": itemsets, "rules": found}
    return Result(f"Rules in {name}", [finding], [], tables, figures, lambda: tables["Rules"], make_plots)


def _holders(rows: Iterable[Iterable[Any]]) -> tuple[dict[str, list[int]], int]:
    """The places of the baskets that hold each item, and how many baskets hold any."""
    holders, total = defaultdict(list), 0
    for row in rows:
        basket = {str(item).strip() for item in row if isinstance(item, str) or pd.notna(item)} - {""}
        for item in basket:
            holders[item].append(total)
        total += bool(basket)
    return holders, total


def _measures(support: float, confidence: float, of_then: float) -> tuple[float, ...]:
    conviction = (1 - of_then) / (1 - confidence) if confidence < 1 else math.inf
    return support, confidence, confidence / of_then, support - support / confidence * of_then, conviction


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
