"""Traces and figures for Plotly. Names come in as plain text, and are escaped here."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from detectors.arrays import Array, Floats
from monitor.report.page import Figure
from monitor.report.text import label, numbers

Trace: TypeAlias = dict[str, Any]
BLUE = "#2f5fd0"
GREY = "#8a94a6"
AMBER = "#e08a00"
RED = "#d12f3f"
TEAL = "#0f9184"
SLATE = "#24345c"  # what was observed
SKY = "#c5d8ff"  # the band behind it
MIST = "#e4ecfb"  # a band that nothing is judged by
SAND = "#fbe3b8"  # the band of a forecast
HOLIDAY = "#0f91841f"
QUIET = "#8a56c924"
PALETTE = (
    *(BLUE, AMBER, TEAL, "#8a56c9", "#d1568f", "#5aa9d6", "#7d9a2d", "#9a6b44", "#1b2333", RED),
    *("#e3c800", "#00c8b4", "#c9a0f0", "#ff9eb5", "#12308a", "#3fd04a", "#ff6a2a", "#7a1238", "#0b5a32", "#e020d8"),
)
_LONE_PIXELS = 10  # the width of a band that has one point
_PANEL_PIXELS = 120
_GAP_PIXELS = 40  # between panels, with room for a title


class Panel(NamedTuple):
    title: str
    traces: list[Trace]
    threshold: float | None = None
    axis: dict[str, Any] | None = None


def line(name: str, x: Array, y: Array, colour: str = BLUE, **style: Any) -> Trace:
    return _trace(name, x, y) | {"mode": "lines", "line": {"color": colour, "width": 1.4} | style}


def dots(name: str, x: Array, y: Array, colour: str = BLUE, **style: Any) -> Trace:
    return _trace(name, x, y) | {"mode": "markers", "marker": {"color": colour, "size": 6} | style}


def band(name: str, x: Array, lower: Floats, upper: Floats, colour: str = SKY) -> Trace:
    """A closed outline for each stretch that has a band. It is opaque, and so goes first."""
    known = np.flatnonzero(np.isfinite(lower) & np.isfinite(upper))
    rows = []
    heights = []
    for stretch in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        if len(stretch):  # along the top, back along the bottom, and a gap before the next
            rows += [*stretch, *stretch[::-1], stretch[0]]
            heights += [*upper[stretch], *lower[stretch[::-1]], np.nan]
    outline = {"color": colour, "width": _LONE_PIXELS if len(known) == 1 else 1, "simplify": False}
    style = {"mode": "lines", "line": outline, "fill": "toself", "fillcolor": colour, "hoverinfo": "skip"}
    return _trace(name, x[rows], np.array(heights)) | style


def level(name: str, x: Array, height: float, colour: str = RED) -> Trace:
    """A limit, across the whole of `x`."""
    return line(name, np.array([x.min(), x.max()]), np.full(2, height), colour, dash="dash")


def upright_line(x: Array, text: str) -> dict[str, Any]:
    """A shape that marks a moment, which is the one element of `x`."""
    at = as_axis_value(x[0])
    place = {"xref": "x", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1}
    words = {"text": text, "textposition": "end", "textangle": 0, "yanchor": "top", "xanchor": "right", "padding": 4}
    return place | {"line": {"color": GREY}, "label": words}


def as_axis_value(x: Any) -> str | float:
    return str(x).replace("T", " ") if isinstance(x, np.datetime64) else float(x)


def spans(name: str, colour: str, edges: Array, names: Sequence[str]) -> dict[str, Any]:
    """Stretches of time to shade. `edges` has a row for each, with its start and its end."""
    return {
        "name": label(name),
        "colour": colour,
        "edges": numbers(edges),
        "names": [label(each, 30) for each in names],
    }


def plot(traces: list[Trace], x_label: str = "", y_label: str = "", dates: bool = False, **layout: Any) -> Figure:
    axes = {"xaxis": _x_axis(x_label, dates), "yaxis": {"title": {"text": label(y_label)}}}
    axes = {name: axis | layout.pop(name, {}) for name, axis in axes.items()}
    return {"data": _drawable(traces), "layout": {"height": 330, "showlegend": len(traces) > 1} | axes | layout}


def stacked(panels: Sequence[Panel], x_label: str, dates: bool) -> Figure:
    """Panels one above another, which zoom together."""
    heights = [_PANEL_PIXELS] * (len(panels) - 1) + [_PANEL_PIXELS + 30]
    if len(panels) <= 2:
        heights[0] += 90
    whole = sum(heights) + _GAP_PIXELS * (len(panels) - 1) + 20
    layout: dict[str, Any] = {"height": whole + 70, "annotations": [], "shapes": [], "showlegend": True}
    layout["xaxis"] = _x_axis(x_label, dates) | {"anchor": "free", "position": 0}
    traces = []
    for place, panel in enumerate(panels):
        axis = str(place + 1) if place else ""  # Plotly's axes are y, y2, y3 and so on
        bottom = sum(each + _GAP_PIXELS for each in heights[place + 1 :])
        top = (bottom + heights[place]) / whole
        layout[f"yaxis{axis}"] = {"domain": [bottom / whole, top], "fixedrange": True} | (panel.axis or {})
        layout["annotations"].append({"text": label(panel.title, 90), "y": top})
        if panel.threshold is not None:
            layout["shapes"].append({"yref": f"y{axis}", "y0": panel.threshold, "y1": panel.threshold})
        traces += [trace | {"yaxis": f"y{axis}"} for trace in panel.traces]
    return {"data": _drawable(traces), "layout": layout}


def _drawable(traces: Sequence[Trace]) -> list[Trace]:
    """Without the empty ones, with each name once in the legend, and with a dot where a line has a lone point."""
    drawn = []
    named = set()
    for trace in traces:
        if trace["type"] != "scatter":
            drawn.append(trace)
        elif trace["x"]:
            legend = {"legendgroup": trace["name"], "showlegend": trace["name"] not in named}
            drawn += [legend | part for part in _with_lone_points(trace)]
            named.add(trace["name"])
    return drawn


def _with_lone_points(trace: Trace) -> list[Trace]:
    if trace["mode"] != "lines" or "fill" in trace:
        return [trace]
    is_known = np.array([False, *(each is not None for each in trace["y"]), False])
    lone = np.flatnonzero(is_known[1:-1] & ~is_known[:-2] & ~is_known[2:]).tolist()
    if not lone:
        return [trace]
    as_dots = trace | {"mode": "markers", "marker": {"color": trace["line"]["color"], "size": 4 if lone[1:] else 7}}
    if len(lone) == is_known.sum():
        return [as_dots]
    return [trace, as_dots | {axis: [trace[axis][each] for each in lone] for axis in "xy"} | {"showlegend": False}]


def _trace(name: str, x: Array, y: Array) -> Trace:
    return {"type": "scatter", "name": label(name), "x": numbers(x), "y": numbers(y)}


def _x_axis(title: str, dates: bool) -> dict[str, Any]:
    return {"title": {"text": label(title)}, "type": "date" if dates else "linear"}
