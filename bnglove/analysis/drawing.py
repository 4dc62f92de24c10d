"""Charts as matplotlib figures, for papers."""

import datetime
import functools
import io
import itertools
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from bnglove._utils.extras import require
from bnglove.analysis import charts
from bnglove.analysis.charts import GREY, SLATE, Chart, Cloud, Intervals, short

_MARKERS = "osD^vPX"  # so that the series can be told apart in grey
_LEAST_WIDTH, _PANEL_WIDTH, _LEGEND_WIDTH = 7.0, 2.1, 1.6  # inches
_LINE = 0.2  # inches
_LETTERS_AN_INCH = 12
_LONGEST_TEXT = 600
_FIRST_FONTS = (  # the usual ones for Chinese, Japanese and Korean
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Apple SD Gothic Neo",
    "Yu Gothic",
    "Malgun Gothic",
)


def drawn(*stacked: Chart) -> Any:
    """Return a figure that pyplot does not hold, so that it needs no display and no closing."""
    width = max(_LEAST_WIDTH, *map(_width, stacked))
    heights = [
        sum(_height(row) for grid in chart.grids() for row in grid)
        + _LINE * (2 + _wrapped(chart.caption, width).count("\n"))
        for chart in stacked
    ]
    figure = require("matplotlib.figure", "plots").Figure(
        (width, sum(heights)), layout="constrained"
    )
    figure._repr_png_ = functools.partial(_as_png, figure)  # or a notebook would need pyplot
    parts = [figure]
    if len(stacked) > 1:
        parts = figure.subfigures(len(stacked), height_ratios=heights, hspace=0.05)
    style = {"parse_math": False, "usetex": False, "fontfamily": _fonts_for(stacked)}
    clouds = [
        each
        for part, chart in zip(parts, stacked, strict=True)
        for each in _draw_chart(part, chart, width, style)
    ]
    if clouds:
        figure.draw_without_rendering()  # for the size of the axes
    for axes, cloud in clouds:
        _name_points(axes, cloud, style)
    return figure


def _width(chart: Chart) -> float:
    """Return the inches in which its labels leave each panel room to be read."""
    series = (each for panel in chart.panels for each in getattr(panel, "series", ()))
    widths = (len(grid[0]) * (_PANEL_WIDTH + _margins(grid)) for grid in chart.grids())
    return max(widths, default=0) + _LEGEND_WIDTH * any(each.name != "" for each in series)


def _margins(grid: list[Sequence[Intervals | Cloud]]) -> float:
    """Return the inches that the labels on both sides of a panel take."""

    def inches(panel: Intervals | Cloud) -> float:
        if isinstance(panel, Cloud) or panel.over is not None:
            return 1.2
        sides = map(short, panel.rows), panel.notes.values()
        return sum(max(map(charts.ems, side), default=0) for side in sides) / 9

    return max(map(inches, itertools.chain(*grid)))


def _height(row: Sequence[Intervals | Cloud]) -> float:
    def inches(panel: Intervals | Cloud) -> float:
        if isinstance(panel, Cloud):
            return 4.6
        return 1.1 + _LINE * panel.n_lines if panel.over is None else 2.8

    return max(map(inches, row))


def _draw_chart(
    figure: Any, chart: Chart, width: float, style: dict[str, Any]
) -> list[tuple[Any, Cloud]]:
    """Return the clouds, whose words are named once the layout is known."""
    grids, clouds = list(chart.grids()), []
    legend: dict[Any, Any] = {}
    heights = [[_height(row) for row in grid] for grid in grids]
    outer = figure.add_gridspec(len(grids) or 1, height_ratios=list(map(sum, heights)) or None)
    for whole, grid, own in zip(outer, grids, heights, strict=False):
        n_columns, room = len(grid[0]), (width - _LEGEND_WIDTH) / len(grid[0]) - _margins(grid)
        places = whole.subgridspec(
            len(grid), n_columns, height_ratios=np.subtract(own, 0.9), wspace=0.05
        )
        room = max(room, _PANEL_WIDTH)
        for number, panel in enumerate(itertools.chain(*grid)):
            axes, row = figure.add_subplot(places[number]), grid[number // n_columns]
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=9)
            axes.set_title(_wrapped(panel.title, 0.9 * room), fontsize=10, **style)
            if isinstance(panel, Cloud):
                legend |= _draw_cloud(axes, panel, chart.limits(panel))
                clouds.append((axes, panel))
            else:
                legend |= _draw_intervals(axes, panel, chart, style)
                if panel.over is None:  # rows have one height in panels side by side
                    axes.set_ylim(max(len(getattr(p, "rows", [])) for p in row) - 0.4, -0.6)
            along = "x" if getattr(panel, "over", None) is None else "y"
            label = _wrapped(panel.axis, room if along == "x" else _height(row) - 0.9)
            getattr(axes, f"set_{along}label")(label, fontsize=9, **style)
            _set_scale(axes, along, chart.limits(panel), panel.is_log)

    legend.pop("", None)
    if chart.title:
        figure.suptitle(_wrapped(chart.title, 0.85 * width), fontsize=11, weight="bold", **style)
    if chart.caption:
        figure.supxlabel(_wrapped(chart.caption, width), x=0.01, ha="left", fontsize=8.5, **style)
    if legend:
        box = figure.legend(
            legend.values(), ["-"] * len(legend), loc="outside right center", frameon=False
        )
        for text, name in zip(box.get_texts(), legend, strict=True):  # or "_x" would be hidden
            text.set(text=short(name), fontsize=9, **style)
    return clouds


def _set_scale(axes: Any, along: str, limits: tuple[float, float], is_log: bool) -> None:
    axis = getattr(axes, f"{along}axis")
    if is_log:
        axes.set(**{f"{along}scale": "log"})
        axis.set_ticks(ticks := charts.ratio_ticks(*limits), [f"{tick:g}" for tick in ticks])
        axis.set_ticks([], minor=True)
    axes.set(**{f"{along}lim": limits})


def _draw_intervals(
    axes: Any, panel: Intervals, chart: Chart, style: dict[str, Any]
) -> dict[Any, Any]:
    """Return each series' line, by its name."""
    lines = {}
    for series, places in zip(panel.series, panel.places(), strict=True):
        colour, number = chart.look_of(series)
        look = {"color": colour, "marker": _MARKERS[number % len(_MARKERS)], "ms": 4, "ls": ""}
        value, low, high = np.clip(
            series.numbers, *chart.limits(panel)
        )  # an interval may be endless
        if panel.over is None:
            axes.hlines(places, low, high, colour, alpha=0.6, lw=1.2)
            for end, whole, tip in zip((low, high), series.numbers[1:], "<>", strict=True):
                is_cut = (end != whole) & np.isfinite(value)
                spots = end[is_cut], np.array(places)[is_cut]
                axes.scatter(*spots, 9, colour, marker=tip, clip_on=False)
            (lines[series.name],) = axes.plot(value, places, **look)
        elif 1 < len(places) <= charts.MOST_JOINED:
            axes.fill_between(places, low, high, color=colour, alpha=0.15, lw=0)
            axes.vlines(places, low, high, colour, alpha=0.35, lw=1)  # a lone point has no band
            (lines[series.name],) = axes.plot(places, value, **look | {"ls": "-"})
        else:
            axes.vlines(places, low, high, colour, alpha=0.35, lw=1)
            (lines[series.name],) = axes.plot(places, value, **look | {"ms": 3})

    if panel.baseline is not None:
        (axes.axvline if panel.over is None else axes.axhline)(
            panel.baseline, color=GREY, lw=0.8, zorder=0
        )
    if panel.over is None:
        _label_rows(axes, panel, style)
    else:
        _label_times(axes, panel, style)
    return lines


def _label_rows(axes: Any, panel: Intervals, style: dict[str, Any]) -> None:
    rows = panel.rows
    axes.set_yticks(range(len(rows)), list(map(short, rows)), **style)
    axes.tick_params(axis="y", length=0)
    for row, label in enumerate(rows):
        if row % 2 and panel.n_lines > 1.5 * len(rows):
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f6f9", lw=0, zorder=-1)
        if label in panel.notes:
            note, place = short(panel.notes[label], _LONGEST_TEXT), axes.get_yaxis_transform()
            axes.text(1.02, row, note, transform=place, va="center", fontsize=8, **style)


def _label_times(axes: Any, panel: Intervals, style: dict[str, Any]) -> None:
    axes.set_xlabel(short(panel.over), fontsize=9, **style)
    if any(isinstance(time, datetime.date) for time in panel.rows):
        dates = require("matplotlib.dates", "plots")
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        are_whole = all(float(time).is_integer() for time in panel.rows)
        axes.locator_params("x", nbins=6, integer=are_whole)
        axes.ticklabel_format(axis="x", useOffset=False)
    if panel.turn is not None:
        axes.axvspan(*panel.turn[1:], color=SLATE, alpha=0.12, lw=0)
        axes.axvline(panel.turn[0], color=SLATE, lw=1, ls="--")


def _draw_cloud(axes: Any, cloud: Cloud, limits: tuple[float, float]) -> dict[Any, Any]:
    effect, evidence, lines = np.clip(cloud.effect, *limits), cloud.evidence, {}
    for name, rows, colour in cloud.layers:
        look = {"color": colour, "ms": 3 if colour == GREY else 4, "mew": 0, "alpha": 0.6}
        (lines[name],) = axes.plot(effect[rows], evidence[rows], "o", **look)
    axes.set_ylabel(charts.EVIDENCE, fontsize=9)
    return lines


def _name_points(axes: Any, cloud: Cloud, style: dict[str, Any]) -> None:
    style, to_points = style | {"fontsize": 8.5}, 72 / axes.figure.dpi
    trials = [axes.text(0, 0, short(cloud.words[row]), **style) for row in cloud.leading]
    widths = np.array([trial.get_window_extent().width for trial in trials]) * to_points + 3
    for trial in trials:
        trial.remove()

    spots = np.column_stack([np.clip(cloud.effect, *axes.get_xlim()), cloud.evidence])
    points = (axes.transData.transform(spots) - axes.bbox.min) * to_points
    placed = charts.placed_names(cloud, points, widths, 12, axes.bbox.size * to_points)
    for row, offset in placed.items():
        axes.annotate(
            short(cloud.words[row]),
            spots[row],
            offset,
            textcoords="offset points",
            ha="center",
            va="center",
            arrowprops={"arrowstyle": "-", "lw": 0.5, "color": SLATE, "shrinkA": 0, "shrinkB": 1},
            bbox={"pad": 0.5, "fc": "white", "alpha": 0.6, "lw": 0},
            in_layout=False,
            **style,
        )


def _as_png(figure: Any) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _wrapped(text: str, inches: float) -> str:
    """Break a text into lines, but never within "p = 0.1"."""
    tied = re.sub(" ([=<]) ", lambda sign: f"\0{sign[1]}\0", short(text, _LONGEST_TEXT))
    return textwrap.fill(tied, int(_LETTERS_AN_INCH * inches + 6)).replace("\0", " ")


def _fonts_for(stacked: Sequence[Chart]) -> list[str]:
    """Return matplotlib's font, and then any installed ones with letters that it lacks."""
    texts: list[Any] = []
    for chart in stacked:
        texts += [chart.title, chart.caption]
        for panel in chart.panels:
            if isinstance(panel, Cloud):
                texts += [panel.title, panel.axis, *(panel.words[row] for row in panel.leading)]
            else:
                texts += [panel.title, panel.axis, panel.over, *panel.rows, *panel.notes.values()]
                texts += [each.name for each in panel.series]

    manager = require("matplotlib.font_manager", "plots")
    fonts = list(require("matplotlib", "plots").rcParams["font.family"])
    lacking = {ord(letter) for text in texts for letter in short(text, _LONGEST_TEXT)}
    lacking -= manager.get_font(manager.findfont(manager.FontProperties())).get_charmap().keys()
    upright = (each for each in manager.fontManager.ttflist if each.style == "normal")
    files = {each.name: each.fname for each in upright if "Last Resort" not in each.name}
    for name in sorted(files, key=lambda n: (n not in _FIRST_FONTS, "Sans" not in n, n)):
        if lacking and (found := lacking & manager.get_font(files[name]).get_charmap().keys()):
            fonts.append(name)
            lacking -= found
    return fonts
