"""A table as lines for the terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len


class TextColumn(NamedTuple):
    header: str
    cells: Sequence[str]
    is_numeric: bool = False


def text_table(columns: Sequence[TextColumn]) -> Iterator[str]:
    """Numbers to the right and text to the left, with Chinese characters counted as two columns wide.

    >>> list(text_table([TextColumn("key", ["店"]), TextColumn("size", ["7"], is_numeric=True)]))
    ['key  size', '店      7']
    """
    for row in zip(*map(_padded, columns), strict=True):
        yield "  ".join(row).rstrip()


def _padded(column: TextColumn) -> list[str]:
    texts = [column.header, *column.cells]
    widths = [cell_len(text) for text in texts]
    widest = max(widths)
    if column.is_numeric:
        return [" " * (widest - width) + text for text, width in zip(texts, widths, strict=True)]
    return [text + " " * (widest - width) for text, width in zip(texts, widths, strict=True)]
