"""The matplotlib figures of `differences` and `trends`."""

import datetime
import functools
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.extras import require
from bnglove.uncertainty.results import Scores

SMALLEST_P_VALUE = 1e-300  # so that its logarithm is finite
_BLUE, _RED, _GREY = "#2563a8", "#d1495b", "#9aa5b1"
_MOST_NAMED = 20
_LONGEST_LABEL = 30
_PANELS_A_ROW = 3
_CJK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Apple SD Gothic Neo",
    "Yu Gothic",
    "Malgun Gothic",
)


def evidence_figure(words: Sequence[str], distance: Floats, p_value: Floats, found: Ints) -> Any:
    """Draw effect against evidence. `found` holds the rows of the discoveries, in order."""
    figure, style = _figure(7, 5), _text_style()
    axes, evidence = figure.subplots(), -np.log10(np.maximum(p_value, SMALLEST_P_VALUE))
    others = np.setdiff1d(np.arange(len(words)), found)
    axes.scatter(distance[others], evidence[others], 8, _GREY, alpha=0.5, lw=0, label="Other words")
    axes.scatter(distance[found], evidence[found], 14, _RED, alpha=0.8, lw=0, label="Discoveries")
    axes.set(xlabel="Distance", ylabel="Evidence, −log₁₀ p")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")

    figure.draw_without_rendering()
    boxes: list[Any] = []
    for row in found[: 3 * _MOST_NAMED]:
        point = distance[row], evidence[row]
        name = axes.annotate(
            _short(words[row]), point, (3, 2), textcoords="offset points", fontsize=9, **style
        )
        box = name.get_window_extent()
        if len(boxes) == _MOST_NAMED or box.count_overlaps(boxes):
            name.remove()
        else:
            boxes.append(box)
    return figure


def word_figure(
    word: str, neighbours: dict[Any, Scores], path: Scores | None, turn: tuple[Any, ...] | None
) -> Any:
    """Draw a panel of neighbours for each group, and above them a trend's path."""
    n_columns = min(len(neighbours), _PANELS_A_ROW)
    n_above = int(path is not None)
    n_rows = n_above + -(-len(neighbours) // n_columns)
    figure, style = _figure(3.6 * n_columns, 2.9 * n_rows + 0.3), _text_style()
    figure.suptitle(_short(word), fontweight="bold", **style)
    grid = figure.add_gridspec(n_rows, n_columns)
    if path is not None and turn is not None:
        _draw_path(figure.add_subplot(grid[0, :]), path, *turn)

    first = None
    for number, (group, scores) in enumerate(neighbours.items(), n_above * n_columns):
        axes = figure.add_subplot(grid[divmod(number, n_columns)], sharex=first)
        first, rows = first or axes, np.arange(len(scores))
        axes.hlines(rows, scores.low, scores.high, _BLUE, alpha=0.5)
        axes.plot(scores.value, rows, "o", color=_BLUE, markersize=4)
        axes.set_yticks(rows, list(map(_short, scores.labels)), **style)
        axes.set_title(_short(str(group)), fontsize=11, **style)
        axes.set_xlabel("Cosine")
        axes.invert_yaxis()
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def intervals_figure(scores: Scores, rows: Ints | None, colours: Any, title: str) -> Any:
    """Draw these rows of scores one above another, or else all along their numbers or dates."""
    figure, style = _figure(7, 4 if rows is None else 1 + 0.22 * len(rows)), _text_style()
    axes = figure.subplots()
    if rows is None:
        axes.vlines(scores.labels, scores.low, scores.high, _GREY)
        axes.scatter(scores.labels, scores.value, 16, colours, zorder=2)
        axes.set_xlabel(_short(scores.settings["label"]), **style)
        axes.set_ylabel(title)
    else:
        places = np.arange(len(rows))
        axes.axvline(0, color=_GREY, lw=0.8)
        axes.hlines(places, scores.low[rows], scores.high[rows], _GREY)
        axes.scatter(scores.value[rows], places, 16, colours[rows], zorder=2)
        axes.set_yticks(places, [_short(str(scores.labels[row])) for row in rows], **style)
        axes.set_xlabel(title, wrap=True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_path(axes: Any, path: Scores, turn: Any, earliest: Any, latest: Any) -> None:
    axes.plot(path.labels, path.value, "o-", color=_BLUE, markersize=4)
    axes.fill_between(path.labels, path.low, path.high, color=_BLUE, alpha=0.2, lw=0)
    axes.axvspan(earliest, latest, color=_RED, alpha=0.15, lw=0)
    axes.axvline(turn, color=_RED, label=f"Turning point, {turn}")
    if isinstance(turn, datetime.date):
        dates = require("matplotlib.dates", "plots")
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set_ylabel("Place along the change")
    axes.legend(frameon=False)


def _figure(width: float, height: float) -> Any:
    """Return a figure that pyplot does not hold, so that it needs no display and no closing."""
    figure = require("matplotlib.figure", "plots").Figure((width, height), layout="constrained")
    figure._repr_png_ = functools.partial(_as_png, figure)  # or a notebook would need pyplot
    return figure


def _as_png(figure: Any) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _text_style() -> dict[str, Any]:
    """Return how users' words are drawn: never as mathematics, and in a font that has them."""
    installed = require("matplotlib.font_manager", "plots").get_font_names()
    chosen = require("matplotlib", "plots").rcParams["font.family"]
    fonts = [*chosen, *(name for name in _CJK_FONTS if name in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def _short(word: str) -> str:
    shown = "".join(letter if letter.isprintable() else "\ufffd" for letter in word)
    return shown if len(shown) <= _LONGEST_LABEL else shown[: _LONGEST_LABEL - 1] + "…"
