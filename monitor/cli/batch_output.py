"""A batch task's result, in the terminal, as JSON or in a file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from monitor.batch import Result
from monitor.cli.console import notes, results
from monitor.common import masking
from monitor.common.digits import column_texts
from monitor.common.text_table import TextColumn, text_table
from monitor.common.wording import printable

_ROWS_SHOWN = 20


def print_json(figures: dict[str, Any]) -> None:
    print(json.dumps(figures, allow_nan=False))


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
    texts = column_texts(table, _safe)
    columns = [
        TextColumn(_safe(str(name)), cells, is_numeric=values.dtype.kind in "iuf")
        for (name, values), cells in zip(table.items(), texts, strict=True)
    ]
    return (f"  {line}" for line in text_table(columns))


def _safe(text: str) -> str:
    return printable(masking.mask(text))
