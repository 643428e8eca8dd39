"""What a page holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import pandas as pd

from monitor.common.digits import column_texts, is_quantity
from monitor.report.text import shown

if TYPE_CHECKING:
    from monitor.batch.plots import Branch

Figure: TypeAlias = dict[str, Any]
"""`data` and `layout`, as Plotly takes them; and perhaps `spans` of time to shade."""

MAX_ROWS = 2000  # of a table


class Stat(NamedTuple):
    name: str
    value: str
    remark: str = ""


class Choice(NamedTuple):
    figure: Figure
    name: str = ""
    key: str = ""
    """What keeps it chosen while a live view refreshes. Two names may read alike."""


@dataclass
class Chart:
    title: str
    figures: list[Choice]
    """With several, the reader picks one by its name."""
    caption: str = ""
    wide: bool = True


class Cell(NamedTuple):
    text: str
    order: float | None = None
    """What it sorts by, if not by the number or the words that it shows."""
    style: str = ""
    remark: str = ""
    """A second line."""


@dataclass
class Table:
    title: str
    headers: list[Cell]
    rows: list[list[Cell]]
    total: int
    """The rows that there were, of which these are the first."""
    caption: str = ""
    wide: bool = True
    opens: list[str] = field(default_factory=list)
    """The id of the incident that each row opens."""
    details: list[dict[str, Any]] = field(default_factory=list)
    """What opens for each row, where there is no server to ask."""
    terms: list[str] = field(default_factory=list)
    """What else a search finds each row by."""
    marked: int | None = None

    @property
    def columns(self) -> list[tuple[Cell, ...]]:
        return [*zip(self.headers, *self.rows, strict=True)]

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame, forms: Mapping[str, str] = {}) -> "Table":
        """`forms` has a format for some columns."""
        first_rows = frame.head(MAX_ROWS)
        headers = []
        columns = []
        for (name, values), texts in zip(first_rows.items(), column_texts(first_rows, shown), strict=True):
            style = "number" if is_quantity(name, values) else "brief" if values.dtype.kind == "M" else ""
            if name in forms:
                texts = ["" if pd.isna(each) else format(each, forms[str(name)]) for each in values]
            headers.append(Cell(str(name), style=style))
            columns.append([Cell(text, style=style) for text in texts])
        return cls(title, headers, [list(row) for row in zip(*columns, strict=True)], len(frame))


@dataclass
class Text:
    title: str
    lines: list[str]
    wide: bool = True


@dataclass
class Outline:
    title: str
    root: "Branch"
    wide: bool = False


Section: TypeAlias = Chart | Table | Text | Outline


@dataclass
class Page:
    kind: str
    title: str
    subtitle: str = ""
    stats: list[Stat] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    footer: str = ""
