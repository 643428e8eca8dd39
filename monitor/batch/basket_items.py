"""Reads baskets, and finds the ones that hold each item."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from monitor.batch.apriori import Places, min_count_of
from monitor.decode import cells
from monitor.sources.files.formats import Parquet
from monitor.sources.files.source import FileSource
from monitor.sources.opening import open_source
from monitor.sources.options import ReadOptions
from monitor.sources.tables import stacked

_TEXT = pa.string()
_SET = ["1", "1.0", "true"]
_FLAGS = [*_SET, "0", "0.0", "false"]
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # pandas stores the row numbers of a filtered frame


class Baskets(NamedTuple):
    name: str
    by_item: Mapping[str, Places]
    total: int
    """Those that hold any item. The others have no place."""


def read(source: Any, read_options: ReadOptions, support: float) -> Baskets:
    """Items that cannot reach `support` may be left out."""
    if isinstance(source, list | tuple) and all(isinstance(row, list | tuple | set | frozenset) for row in source):
        return _of_rows("the baskets", source)
    opened = open_source(source, read_options)
    if isinstance(opened, FileSource) and not _is_one_parquet_table(opened) and not _is_one_hot_text(opened):
        return _of_rows(opened.name, opened.rows())
    blocks = [batch.records.table for batch in opened.batches(_without_index(opened.columns))]
    return _of_table(opened.name, stacked(blocks), support) if blocks else Baskets(opened.name, {}, 0)


def _is_one_parquet_table(source: FileSource) -> bool:
    columns = _without_index(source.columns)
    return all(isinstance(file, Parquet) and _without_index(file.columns) == columns for file in source.files)


def _is_one_hot_text(source: FileSource) -> bool:
    """Whether a header is followed by a row of flags. A basket could hold two of them, as the items 0 and 1."""
    first_rows = itertools.islice(source.rows(), 2)
    flags = [sum(cell.strip().lower() in _FLAGS for cell in row) for row in first_rows]
    return len(flags) == 2 and flags[0] == 0 and flags[1] > 2


def _without_index(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if not _UNNAMED_INDEX.fullmatch(name)]


def _of_rows(name: str, rows: Iterable[Iterable[Any]]) -> Baskets:
    by_item = defaultdict(list)
    total = 0
    for row in rows:
        basket = {str(item).strip() for item in row if isinstance(item, str) or pd.notna(item)} - {""}
        for item in basket:
            by_item[item].append(total)
        if basket:
            total += 1
    return Baskets(name, _merge_spellings(by_item), total)


def _merge_spellings(by_item: Mapping[str, list[int]]) -> dict[str, list[int]]:
    """Items are spelled as the cells of a table are. It is quicker to do that once for each than in every row."""
    merged: defaultdict[str, list[int]] = defaultdict(list)
    for item, places in by_item.items():
        if spelling := cells.tidied(item):
            merged[spelling] += places
    return merged


def _of_table(name: str, table: pa.Table, support: float) -> Baskets:
    """A column at a time, which is several times as fast as by rows."""
    lists = [column for column in table.columns if pa.types.is_list(column.type) or pa.types.is_large_list(column.type)]
    if len(lists) == 1:
        return _of_rows(name, lists[0].drop_null().to_pylist())
    columns = _item_columns(table)
    is_filled = np.zeros(len(table), np.bool_)
    for column in columns:
        is_filled |= column.is_valid().to_numpy()
    total = int(is_filled.sum())
    places = np.cumsum(is_filled, dtype=np.uint32) - 1

    # Rare items are left out first, since a column of ids has millions.
    items, counts = (
        pa.chunked_array([chunk for each in columns for chunk in each.chunks], _TEXT).value_counts().flatten()
    )
    frequent = items.filter(counts.to_numpy() >= min_count_of(support, total)).drop_null()
    parts = defaultdict(list)
    for column in columns:
        held = pa.table({"item": pc.index_in(column, frequent), "place": places}).drop_null()
        grouped = held.group_by("item").aggregate([("place", "list")])
        for item, found in zip(frequent.take(grouped["item"]).to_pylist(), grouped["place_list"], strict=True):
            parts[item].append(found.values.to_numpy())
    return Baskets(name, {item: np.concatenate(found) for item, found in parts.items()}, total)


def _item_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    """Where most columns hold only flags, each of those stands for the item that it is named after."""
    texts = [pa.chunked_array(map(cells.text, column.chunks), _TEXT) for column in table.columns]
    flagged = [place for place, column in enumerate(texts) if _holds_flags(column)]
    if len(flagged) > len(texts) / 2:
        for place in flagged:
            is_set = pc.is_in(pc.ascii_lower(texts[place]), pa.array(_SET))
            texts[place] = pc.if_else(is_set, pa.scalar(cells.tidied(table.column_names[place]), _TEXT), None)
    return texts


def _holds_flags(column: pa.ChunkedArray) -> bool:
    values = pc.ascii_lower(column.unique().drop_null())
    return bool(pc.is_in(values, pa.array(_FLAGS)).false_count == 0)
