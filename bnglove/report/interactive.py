"""Charts as plotly's data. Plain dicts, since plotly's own objects take milliseconds each."""

import datetime
import math
import textwrap
from typing import Any

import numpy as np

from bnglove.analysis import charts
from bnglove.analysis.charts import GREY, SLATE, Chart, Cloud, Intervals
from bnglove.report.style import as_label

_PIXELS_A_LINE = 20
_CLOUD = np.array([440, 400])  # pixels within the axes, in the narrowest layout
_NAME_SIZE = 12
_LETTERS_A_LINE = 48  # of a title, or twice as many in a cloud, which has a row to itself
_LONGEST_TEXT = 200


def chart_data(chart: Chart) -> dict[str, Any]:
    """Return what `charts.js` draws."""
    rows = [
        {"nColumns": len(grid[0]), "panels": [panel_data(chart, panel) for panel in row]}
        for grid in chart.grids()
        for row in grid
    ]
    return {"title": chart.title, "caption": chart.caption, "rows": rows}


def panel_data(chart: Chart, panel: Intervals | Cloud) -> dict[str, Any]:
    """Return the traces and the layout of one plotly figure."""
    limits = chart.limits(panel)
    title = {"text": _wrapped(panel.axis, isinstance(panel, Cloud)), "font": {"size": 13}}
    axis: dict[str, Any] = {"title": title, "range": limits}
    if panel.is_log:
        ticks = charts.ratio_ticks(*limits)
        axis |= {"type": "log", "range": np.log10(limits), "tickvals": ticks}
    if isinstance(panel, Cloud):
        traces, layout = _cloud(panel, axis, limits)
    else:
        traces, layout = _intervals(panel, chart, axis, limits)
    if panel.title:
        title = {"text": _wrapped(panel.title), "font": {"size": 14}}
        layout |= {"title": title, "margin": {"t": 56}, "height": layout["height"] + 44}
    if any(trace["name"] for trace in traces):
        layout |= {"showlegend": True, "legend": {"orientation": "h", "yref": "container", "y": 0}}
    return {"data": plain(traces), "layout": plain(layout)}


def _intervals(
    panel: Intervals, chart: Chart, axis: dict[str, Any], limits: tuple[float, float]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    along, across = "xy" if panel.over is None else "yx"
    traces, shapes = [], []
    for series, places in zip(panel.series, panel.places(), strict=True):
        colour = chart.look_of(series)[0]
        value, low, high = np.clip(series.numbers, *limits)
        bars = {"array": high - value, "arrayminus": value - low, "thickness": 1.2, "width": 0}
        is_joined = panel.over is not None and len(places) <= charts.MOST_JOINED
        hints = [
            f"{as_label(str(label))}: {value:.3g} ({low:.3g} to {high:.3g})"
            for label, value, low, high in zip(series.labels, *series.numbers, strict=True)
        ]
        traces.append(
            {along: value, f"error_{along}": bars, across: places}
            | {"name": as_label(str(series.name)), "hovertext": hints, "hoverinfo": "text"}
            | {"mode": "lines+markers" if is_joined else "markers", "marker": {"color": colour}}
        )
    if panel.baseline is not None:
        shapes.append(_band(along, panel.baseline, panel.baseline, GREY))
    if panel.turn is not None:
        turn, earliest, latest = panel.turn
        shapes += [_band("x", earliest, latest, SLATE), _band("x", turn, turn, SLATE)]

    layout: dict[str, Any] = {f"{along}axis": axis, "shapes": shapes}
    if panel.over is not None:
        return traces, layout | {"xaxis": {"title": {"text": as_label(panel.over)}}, "height": 340}
    rows = {"tickvals": np.arange(len(panel.rows)), "range": [len(panel.rows) - 0.4, -0.6]}
    labels = [as_label(str(label)) for label in panel.rows]
    layout |= {"yaxis": rows | {"ticktext": labels}, "height": 120 + _PIXELS_A_LINE * panel.n_lines}
    if panel.notes:
        notes = [as_label(panel.notes.get(label, ""), _LONGEST_TEXT) for label in panel.rows]
        layout["yaxis2"] = rows | {"ticktext": notes, "overlaying": "y", "side": "right"}
        traces.append({"name": "", "yaxis": "y2", "showlegend": False})  # or the axis is not drawn
    return traces, layout


def _band(along: str, first: Any, last: Any, colour: str) -> dict[str, Any]:
    """Return a band across a panel, or a line if it has no width."""
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": first, f"{along}1": last, f"{across}0": 0, f"{across}1": 1}
    look = {"fillcolor": colour, "opacity": 0.12} if first != last else {}
    line = {"color": colour, "width": int(first == last)}
    return ends | look | {f"{across}ref": "paper", "line": line}


def _cloud(
    cloud: Cloud, axis: dict[str, Any], limits: tuple[float, float]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    effect, evidence = np.clip(cloud.effect, *limits), cloud.evidence
    traces = [
        {"name": name, "x": effect[rows].round(4), "y": evidence[rows].round(2), "mode": "markers"}
        | {"hovertext": [as_label(cloud.words[row]) for row in rows], "hoverinfo": "text"}
        | {"customdata": [cloud.words[row] for row in rows]}
        | {"marker": {"color": colour, "size": 5, "opacity": 0.65}}
        for name, rows, colour in cloud.layers
    ]
    heights = np.array([-0.03, 1.06]) * (evidence.max(initial=0) or 1)
    spots = np.column_stack([effect, evidence])
    corner, far_corner = np.transpose([axis["range"], heights])
    ems = np.array([charts.ems(charts.short(cloud.words[row])) for row in cloud.leading])
    points = (spots - corner) / (far_corner - corner) * _CLOUD
    placed = charts.placed_names(cloud, points, ems * _NAME_SIZE + 4, 1.5 * _NAME_SIZE, _CLOUD)
    names = [
        {"text": as_label(cloud.words[row]), "x": spots[row, 0], "y": spots[row, 1]}
        | {"ax": right, "ay": -up, "arrowwidth": 0.6, "arrowcolor": SLATE, "arrowhead": 0}
        | {"font": {"size": _NAME_SIZE}, "borderpad": 0, "bgcolor": "rgba(255,255,255,0.6)"}
        for row, (right, up) in placed.items()
    ]
    upright = {"title": {"text": charts.EVIDENCE}, "range": heights}
    layout = {"xaxis": axis, "yaxis": upright, "annotations": names, "height": _CLOUD[1] + 110}
    return traces, layout


def _wrapped(text: str, is_wide: bool = False) -> str:
    lines = textwrap.wrap(text[:_LONGEST_TEXT], _LETTERS_A_LINE * (1 + is_wide))
    return "<br>".join(as_label(line, _LONGEST_TEXT) for line in lines)


def plain(value: Any) -> Any:
    """Return what JSON can hold."""
    if type(value) in (str, int, bool) or value is None:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        is_plain = value.dtype.kind in "biuf" and np.isfinite(value).all()
        return value.tolist() if is_plain else plain(value.tolist())
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return str(value) if isinstance(value, datetime.date) else value
