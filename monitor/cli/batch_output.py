"""A batch task's result, in the terminal, as JSON or in a file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from monitor.batch import Result
from monitor.cli.console import notes, results
from monitor.common import masking
from monitor.common.digits import column, number_columns
from monitor.common.wording import printable

_ROWS_SHOWN = 20


def print_json(result: Result) -> None:
    print(json.dumps(result.to_dict(), allow_nan=False))


def show(result: Result, rows: int | None, output: Path | None) -> None:
    results.print(_safe(result.title), style="bold")
    for finding in result.findings:
        results.print(_safe(finding))
    for note in result.notes:
        results.print(_safe(note), style="yellow")
    for title, table in result.tables.items():
        if len(table):
            header, *lines = _lines(table.head(rows or _ROWS_SHOWN))
            results.print(f"\n{title}", style="bold")
            results.print(header, style="dim")
            results.print("\n".join(lines))
            if len(table) > len(lines):
                results.print(f"  and {len(table) - len(lines):,} more; --json has them all", style="dim")
    for title, text in result.texts.items():
        results.print(f"\n{title}", style="bold")
        results.print("\n".join(f"  {_safe(line)}" for line in text))
    if output:
        notes.print(f"\nWrote {printable(str(output))}.", style="dim")


def _lines(table: pd.DataFrame) -> Iterator[str]:
    """Numbers to the right and text to the left, with Chinese characters counted as two columns wide."""
    columns = []
    numbers = number_columns(table)
    for place, (name, values) in enumerate(table.items()):
        shown = values.astype(str) if values.dtype.kind == "M" or name == "id" else values
        texts = [_safe(str(name)), *(numbers.get(place) or map(_cell, shown))]
        width = max(map(cell_len, texts))
        align_right = values.dtype.kind in "iuf"
        columns.append([_padded(text, width, align_right) for text in texts])
    return (f"  {'  '.join(cells)}".rstrip() for cells in zip(*columns, strict=True))


def _padded(text: str, width: int, align_right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if align_right else text + padding


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return column(np.array([value]))[0]
    return _safe(str(value))


def _safe(text: str) -> str:
    return printable(masking.mask(text))
