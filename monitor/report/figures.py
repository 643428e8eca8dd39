"""Traces and figures for Plotly. Names come in as plain text, and are escaped here."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from detectors.arrays import Array, Floats
from monitor.report.page import Figure
from monitor.report.text import label, numbers

Trace: TypeAlias = dict[str, Any]
BLUE, GREY, AMBER, RED, TEAL = "#2f5fd0", "#8a94a6", "#e08a00", "#d12f3f", "#0f9184"
SLATE, SKY = "#24345c", "#c5d8ff"  # what was observed, and the band behind it
PALETTE = (BLUE, AMBER, TEAL, "#8a56c9", "#d1568f", "#5aa9d6", "#7d9a2d", "#9a6b44", "#44506b", GREY)
_PANEL_PIXELS, _GAP_PIXELS = 120, 40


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
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    rows = np.concatenate([np.r_[each, each[::-1], each[:1]] for each in stretches])
    y = np.concatenate([np.r_[upper[each], lower[each[::-1]], [np.nan][: len(each)]] for each in stretches])
    style = {"mode": "none", "fill": "toself", "fillcolor": f"{colour}30", "hoverinfo": "skip"}
    return _trace(name, x[rows], y) | style


def plot(traces: list[Trace], x_label: str = "", y_label: str = "", dates: bool = False, **layout: Any) -> Figure:
    axes = {"xaxis": _x_axis(x_label, dates), "yaxis": {"title": {"text": label(y_label)}}}
    axes = {name: axis | layout.pop(name, {}) for name, axis in axes.items()}
    return {"data": traces, "layout": {"height": 330, "showlegend": len(traces) > 1} | axes | layout}


def stacked(panels: Sequence[Panel], x_label: str, dates: bool) -> Figure:
    """Panels one above another, which zoom together. A name stands once in the legend."""
    heights = [_PANEL_PIXELS] * (len(panels) - 1) + [_PANEL_PIXELS + 30]
    heights[0] += 90 * (len(panels) <= 2)
    whole = sum(heights) + _GAP_PIXELS * (len(panels) - 1) + 20
    layout: dict[str, Any] = {"height": whole + 70, "annotations": [], "shapes": [], "showlegend": True}
    layout["xaxis"] = _x_axis(x_label, dates) | {"anchor": "free", "position": 0}
    traces, named = [], set()
    for place, panel in enumerate(panels):
        axis, bottom = str(place + 1) * bool(place), sum(each + _GAP_PIXELS for each in heights[place + 1 :])
        top = (bottom + heights[place]) / whole
        layout[f"yaxis{axis}"] = {"domain": [bottom / whole, top], "fixedrange": True} | (panel.axis or {})
        layout["annotations"].append({"text": label(panel.title, 90), "y": top})
        if panel.threshold is not None:
            layout["shapes"].append({"yref": f"y{axis}", "y0": panel.threshold, "y1": panel.threshold})
        for trace in (each for each in panel.traces if each["x"]):
            legend = {"legendgroup": trace["name"], "showlegend": trace["name"] not in named}
            traces.append(legend | trace | {"yaxis": f"y{axis}"})
            named.add(trace["name"])
    return {"data": traces, "layout": layout}


def _trace(name: str, x: Array, y: Array) -> Trace:
    return {"type": "scatter", "name": label(name), "x": numbers(x), "y": numbers(y)}


def _x_axis(title: str, dates: bool) -> dict[str, Any]:
    return {"title": {"text": label(title)}, "type": "date" if dates else "linear"}
