"""The page of a batch task."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monitor.batch.plots import NEUTRAL, Bars, HeatMap, Legend, Lines, Plot, Scatter, Tree
from monitor.batch.result import Result
from monitor.report.figures import BLUE, GREY, PALETTE, RED, Trace, band, dots, line, plot
from monitor.report.page import Cell, Chart, Choice, Figure, Outline, Page, Section, Table, Text
from monitor.report.text import label, numbers

_MAX_COLUMNS = 60  # of a table
_MAX_ABOVE = 6  # names in a legend; a longer one stands beside its plot
_MAX_TICKS = 12  # along a sequence
_MAX_LABELLED_CELLS = 100  # a larger heat map has a scale instead
_HALF_WIDTH = 72  # characters
_SIGNED = [[0, RED], [0.5, "#f7f8fa"], [1, BLUE]]


def batch_page(result: Result, file: Path) -> Page:
    plots = sorted(map(_section, result.plots), key=lambda each: not each.wide)
    tables = [_table(title, each) for title, each in result.tables.items() if len(each)]
    has_tree = any(isinstance(each, Outline) for each in plots)
    texts = [] if has_tree else [Text(title, lines) for title, lines in result.texts.items()]
    # The page may be passed on, and the folder is of no use to its reader.
    title, *notes = (text.replace(str(file), file.name) for text in (result.title, *result.notes))
    return Page("Batch analysis", title, "", [], result.findings, notes, _paired([*plots, *tables, *texts]))


def _table(title: str, frame: pd.DataFrame) -> Table:
    table = Table.of(title, frame.iloc[:, :_MAX_COLUMNS])
    table.wide = sum(map(_column_width, table.columns)) > _HALF_WIDTH
    if frame.shape[1] > _MAX_COLUMNS:
        table.caption = f"These are the first {_MAX_COLUMNS} of {frame.shape[1]:,} columns."
    if table.caption or table.total > len(table.rows):
        table.caption += " The option --json prints them all."
    return table


def _column_width(column: tuple[Cell, ...]) -> int:
    """In characters, with its padding."""
    return max(len(cell.text) for cell in column) + 4


def _paired(sections: list[Section]) -> list[Section]:
    """A narrow section with no neighbour takes the whole width."""
    for wide, group in itertools.groupby(sections, lambda each: each.wide):
        neighbours = list(group)
        if not wide and len(neighbours) % 2:
            neighbours[-1].wide = True
    return sections


def _section(given: Plot) -> Section:
    match given:
        case Tree():
            return Outline(given.title, given.root)
        case Scatter():
            figure = _scatter(given)
        case Lines():
            figure = _lines(given)
        case Bars():
            figure = _bars(given)
        case HeatMap():
            figure = _heat_map(given)
    return Chart(given.title, [Choice(figure)], given.note, wide=isinstance(given, Lines) and _is_long(given))


def _is_long(given: Lines) -> bool:
    return len(given.x) > 60 and (given.x.dtype.kind != "f" or given.band is not None)


def _colour(legend: Legend, name: str, otherwise: int = 0) -> str:
    number = legend.get(name, NEUTRAL if legend else otherwise)
    return GREY if number == NEUTRAL else PALETTE[number % len(PALETTE)]


def _legend(traces: list[Trace]) -> dict[str, Any]:
    if len(traces) <= _MAX_ABOVE:
        return {}
    beside = {"orientation": "v", "x": 1, "xanchor": "left", "yanchor": "top"}
    return {"legend": beside, "height": max(330, 100 + 20 * len(traces))}


def _scatter(given: Scatter) -> Figure:
    groups = np.full(len(given.x), given.y_label) if given.groups is None else given.groups
    traces = []
    for place, name in enumerate(given.legend or np.unique(groups)):
        rows = groups == name
        trace = dots(name, given.x[rows], given.y[rows], _colour(given.legend, name, place), opacity=0.7)
        if given.names is not None:
            trace["hovertext"] = [label(f"{given.name_label} {each}".strip(), 120) for each in given.names[rows]]
            trace["hoverinfo"] = "x+y+text"
        traces.append(trace)
    if given.diagonal and len(given.x):
        ends = np.array([np.nanmin(given.x), np.nanmax(given.x)])
        traces.append(line("exact", ends, ends, GREY, dash="dot") | {"hoverinfo": "skip"})
    dates = given.x.dtype.kind == "M"
    layout = {"showlegend": given.groups is not None, "yaxis": {"separatethousands": False}}  # it may hold years
    return plot(traces, given.x_label, given.y_label, dates, **layout, **_legend(traces))


def _lines(given: Lines) -> Figure:
    traces = [band("95% interval", given.x, *given.band)] if given.band else []
    for place, (name, values) in enumerate(given.lines.items()):
        traces.append(line(name, given.x, values, _colour(given.legend, name, place)))
    if given.marks is not None and (marked := np.isfinite(given.marks)).any():
        traces.append(dots("anomalous", given.x[marked], given.marks[marked], RED, size=8))
    return plot(traces, given.x_label, given.y_label, given.x.dtype.kind == "M", **_legend(traces))


def _bars(given: Bars) -> Figure:
    """Upright for a sequence such as lags, and lying for names, which need the room."""
    upright = bool(given.sequence_label)
    along, across = ("x", "y") if upright else ("y", "x")
    colours = [_colour(given.legend, name) for name in given.labels]
    trace: Trace = {"type": "bar", "orientation": "v" if upright else "h", "marker": {"color": colours}}
    trace |= {along: [*range(len(given.labels))], across: numbers(given.values)}
    trace |= {"hovertext": [label(name, 200) for name in given.labels], "hoverinfo": f"text+{across}"}
    stride = len(given.labels) // _MAX_TICKS + 1 if upright else 1
    layout: dict[str, Any] = {f"{along}axis": _names_axis(given.labels, stride)}
    layout[f"{along}_label"] = given.sequence_label
    layout[f"{across}_label"] = given.value_label
    layout[f"{across}axis"] = {"showgrid": True, "zeroline": True}
    layout["bargap"] = max(0.25, 1 - len(given.labels) / 9)
    if not upright:
        layout["yaxis"]["autorange"] = "reversed"
        layout["height"] = max(330, 80 + 20 * len(given.labels))
    if given.limit is not None:
        whole = {f"{along}ref": "paper", f"{along}0": 0, f"{along}1": 1, f"{across}ref": across}
        layout["shapes"] = [whole | {f"{across}0": at, f"{across}1": at} for at in (-given.limit, given.limit)]
    return plot([trace], **layout)


def _heat_map(given: HeatMap) -> Figure:
    signed = bool((given.values < 0).any())
    labelled = given.values.size <= _MAX_LABELLED_CELLS
    trace = {
        "type": "heatmap",
        "z": numbers(given.values),
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "x+y+z",
        "colorscale": _SIGNED if signed else [[0, "#f3f6fc"], [1, BLUE]],
        "showscale": not labelled,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "texttemplate": "%{z:,.6~r}" if labelled else "",
    }
    if signed:
        trace["zmid"] = 0
    else:
        trace["zmin"] = 0
        trace["zmax"] = float(np.nanmax(given.values, initial=0)) or 1
    rows = _names_axis(given.rows) | {"autorange": "reversed"}
    height = max(330, 100 + 18 * len(given.rows))
    return plot(
        [trace], given.column_label, given.row_label, xaxis=_names_axis(given.columns), yaxis=rows, height=height
    )


def _names_axis(names: list[str], stride: int = 1) -> dict[str, Any]:
    """By position, so that names which look alike once masked or cut keep a place each."""
    places = list(range(0, len(names), stride))
    return {"tickvals": places, "ticktext": [label(names[place], 32) for place in places], "showgrid": False}
