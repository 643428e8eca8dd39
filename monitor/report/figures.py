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
PALETTE = (BLUE, AMBER, TEAL, "#8a56c9", "#d1568f", "#5aa9d6", "#7d9a2d", "#9a6b44", "#44506b", GREY)
_PANEL_PIXELS = 120
_GAP_PIXELS = 40  # between panels, with room for a title


class Panel(NamedTuple):
    title: str
    traces: list[Trace]
    threshold: float | None = None
    axis: dict[str, Any] | None = None


def line(name: str, x: Array, y: Array, colour: str = BLUE, **style: Any) -> Trace:
    mode = "lines" if np.count_nonzero(np.isfinite(y)) > 1 else "markers"
    return _trace(name, x, y) | {"mode": mode, "line": {"color": colour, "width": 1.4} | style}


def dots(name: str, x: Array, y: Array, colour: str = BLUE, **style: Any) -> Trace:
    return _trace(name, x, y) | {"mode": "markers", "marker": {"color": colour, "size": 6} | style}


def band(name: str, x: Array, lower: Floats, upper: Floats, colour: str = BLUE) -> Trace:
    """A closed outline for each stretch that has a band."""
    known = np.flatnonzero(np.isfinite(lower) & np.isfinite(upper))
    rows = []
    heights = []
    for stretch in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        if len(stretch):  # along the top, back along the bottom, and a gap before the next
            rows += [*stretch, *stretch[::-1], stretch[0]]
            heights += [*upper[stretch], *lower[stretch[::-1]], np.nan]
    style = {"mode": "none", "fill": "toself", "fillcolor": f"{colour}30", "hoverinfo": "skip"}
    return _trace(name, x[rows], np.array(heights)) | style


def plot(traces: list[Trace], x_label: str = "", y_label: str = "", dates: bool = False, **layout: Any) -> Figure:
    axes = {"xaxis": _x_axis(x_label, dates), "yaxis": {"title": {"text": label(y_label)}}}
    axes = {name: axis | layout.pop(name, {}) for name, axis in axes.items()}
    return {"data": traces, "layout": {"height": 330, "showlegend": len(traces) > 1} | axes | layout}


def stacked(panels: Sequence[Panel], x_label: str, dates: bool) -> Figure:
    """Panels one above another, which zoom together. A name stands once in the legend."""
    heights = [_PANEL_PIXELS] * (len(panels) - 1) + [_PANEL_PIXELS + 30]
    if len(panels) <= 2:
        heights[0] += 90
    whole = sum(heights) + _GAP_PIXELS * (len(panels) - 1) + 20
    layout: dict[str, Any] = {"height": whole + 70, "annotations": [], "shapes": [], "showlegend": True}
    layout["xaxis"] = _x_axis(x_label, dates) | {"anchor": "free", "position": 0}
    traces = []
    named = set()
    for place, panel in enumerate(panels):
        axis = str(place + 1) if place else ""  # Plotly's axes are y, y2, y3 and so on
        bottom = sum(each + _GAP_PIXELS for each in heights[place + 1 :])
        top = (bottom + heights[place]) / whole
        layout[f"yaxis{axis}"] = {"domain": [bottom / whole, top], "fixedrange": True} | (panel.axis or {})
        layout["annotations"].append({"text": label(panel.title, 90), "y": top})
        if panel.threshold is not None:
            layout["shapes"].append({"yref": f"y{axis}", "y0": panel.threshold, "y1": panel.threshold})
        for trace in panel.traces:
            if not trace["x"]:
                continue
            legend = {"legendgroup": trace["name"], "showlegend": trace["name"] not in named}
            traces.append(legend | trace | {"yaxis": f"y{axis}"})
            named.add(trace["name"])
    return {"data": traces, "layout": layout}


def _trace(name: str, x: Array, y: Array) -> Trace:
    return {"type": "scatter", "name": label(name), "x": numbers(x), "y": numbers(y)}


def _x_axis(title: str, dates: bool) -> dict[str, Any]:
    return {"title": {"text": label(title)}, "type": "date" if dates else "linear"}
