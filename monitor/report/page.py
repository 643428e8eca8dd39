"""What a page holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from monitor.report.text import cell, common_form

if TYPE_CHECKING:
    from monitor.batch.plots import Branch

Figure: TypeAlias = dict[str, Any]
"""`data` and `layout`, as Plotly takes them."""


class Stat(NamedTuple):
    name: str
    value: str
    remark: str = ""


@dataclass
class Chart:
    title: str
    figures: list[tuple[str, Figure]]
    """With several, the reader picks one by its name."""
    caption: str = ""
    wide: bool = True


class Cell(NamedTuple):
    text: str
    order: float | None = None
    """What it sorts by, if not by its text."""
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
    details: list[dict[str, Any]] = field(default_factory=list)
    """What opens for each row, in a table of incidents."""
    opens: list[str] = field(default_factory=list)
    """In the console, the id of the incident that each row opens."""
    marked: int | None = None

    @property
    def columns(self) -> list[tuple[Cell, ...]]:
        return [*zip(self.headers, *self.rows, strict=True)]

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame, forms: Mapping[str, str] = {}, max_rows: int = 1000) -> "Table":
        """`forms` has a format for some columns."""
        headers = []
        columns = []
        for name, values in frame.head(max_rows).items():
            if values.dtype.kind in "iuf" and name != "id":
                headers.append(Cell(str(name), style="number"))
                columns.append(_number_cells(values, forms.get(str(name))))
            else:
                headers.append(Cell(str(name)))
                as_text = values.dtype.kind == "M" or name == "id"
                columns.append([Cell(cell(each)) for each in (values.astype(str) if as_text else values)])
        return cls(title, headers, [list(row) for row in zip(*columns, strict=True)], len(frame))


def _number_cells(values: "pd.Series[Any]", form: str | None) -> list[Cell]:
    ranks = values.rank(method="min").fillna(0).astype(int)
    form = form or common_form(values.to_numpy(float, na_value=np.nan))
    texts = [format(each, form) if form and pd.notna(each) else cell(each) for each in values]
    return [Cell(text, rank, "number") for text, rank in zip(texts, ranks, strict=True)]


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
