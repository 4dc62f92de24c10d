"""Scores with their intervals, as a figure, a page or a picture."""

import datetime
import io
import numbers
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_integer
from bnglove._utils.extras import require
from bnglove._utils.messages import brief
from bnglove.analysis.figures import intervals_figure
from bnglove.io.reading import AnyPath, content_suffix
from bnglove.io.writing import check_writable, replacing_packed
from bnglove.report.page import PICTURES, check_installed, check_report_path, write_figure
from bnglove.report.style import ACCENT, CONTRAST, GREY, as_label, figure, plotly
from bnglove.uncertainty.results import Association, Scores, described

_MOST_ROWS = 40
_DOTS_AN_INCH = 200
_PIXELS_A_ROW = 18


def plot_scores(result: Scores | Association, *, topn: int = _MOST_ROWS) -> Any:
    """Draw scores with their intervals: those of an axis, of an expansion, or of a WEAT's words.

    Years, dates and other numbers run along the horizontal axis. Words and named groups each get
    a row.

    Parameters
    ----------
    result : Scores or Association
    topn : int
        The most rows. Of more than that, the highest and the lowest are drawn.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    scores = result.scores if isinstance(result, Association) else result
    if not isinstance(scores, Scores):
        raise TypeError(f"expected Scores or the result of weat, got {brief(result)}")
    check_integer("topn", topn, least=2)
    name = as_label(scores.settings["label"])
    if (rows := _drawn_rows(result, scores, topn)) is None:
        trace = _points(scores, np.arange(len(scores)), "y", x=scores.labels)
        return figure([trace], xaxis={"title": name}, yaxis={"title": "Score"})

    ticks = {
        "tickvals": np.arange(len(rows)),
        "ticktext": [as_label(str(scores.labels[n])) for n in rows],
    }
    return figure(
        [_points(scores, rows, "x", y=ticks["tickvals"])],
        xaxis={"title": _title(result), "zeroline": True, "zerolinecolor": GREY},
        yaxis=ticks,
        height=120 + _PIXELS_A_ROW * len(rows),
    )


def _points(scores: Scores, rows: Any, along: str, **across: Any) -> Any:
    value, low, high = (each[rows] for each in (scores.value, scores.low, scores.high))
    bars = {
        "array": high - value,
        "arrayminus": value - low,
        "color": GREY,
        "thickness": 1.2,
        "width": 0,
    }
    return plotly().Scatter(
        mode="markers",
        marker={"color": _colours(scores)[rows]},
        hovertext=[
            f"{as_label(str(scores.labels[row]))}: {value[n]:.3f} ({low[n]:.3f} to {high[n]:.3f})"
            for n, row in enumerate(rows)
        ],
        hoverinfo="text",
        **{along: value, f"error_{along}": bars},
        **across,
    )


def _drawn_rows(result: Scores | Association, scores: Scores, topn: int) -> Ints | None:
    """Return the rows from the lowest up, or None if the labels are numbers or dates."""
    if all(isinstance(label, numbers.Real | datetime.date) for label in scores.labels):
        return None
    rows = np.argsort(scores.value, kind="stable")[: np.isfinite(scores.value).sum()]
    if len(rows) > topn and scores is result:
        rows = np.r_[rows[: topn // 2], rows[topn // 2 - topn :]]
    return rows


def _title(result: Scores | Association) -> str:
    if isinstance(result, Association):
        return f"Association of X (blue) and Y (red). Effect size {described(result)}"
    return "Score"


def _colours(scores: Scores) -> Any:
    return np.where(scores.columns.get("set", np.full(len(scores), "X")) == "Y", CONTRAST, ACCENT)


def check_plot_path(path: AnyPath) -> None:
    """Raise now what `write_plot` would raise later."""
    if content_suffix(path) in PICTURES:
        check_writable(path)
        require("matplotlib", "plots")
    else:
        check_report_path(path)
        check_installed()


def write_plot(result: Scores | Association, path: AnyPath) -> None:
    """Write what `plot_scores` draws, as a picture if the name's ending is one's, or as a page."""
    if (suffix := content_suffix(path)) not in PICTURES:
        write_figure(plot_scores(result), path, "Scores")
        return
    scores = result.scores if isinstance(result, Association) else result
    rows = _drawn_rows(result, scores, _MOST_ROWS)
    drawn = intervals_figure(scores, rows, _colours(scores), _title(result))
    with replacing_packed(path) as stream:
        drawn.savefig(picture := io.BytesIO(), format=suffix[1:], dpi=_DOTS_AN_INCH)
        stream.write(picture.getvalue())
