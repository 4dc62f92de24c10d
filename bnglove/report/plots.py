"""A result's figure as a file, and the chart of `Scores`."""

import datetime
import io
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from bnglove._utils.checks import check_integer
from bnglove._utils.extras import require
from bnglove._utils.messages import brief
from bnglove.analysis import Answer, Explanation
from bnglove.analysis.charts import Chart, Intervals, Series, first_words, p_text
from bnglove.analysis.drawing import drawn
from bnglove.analysis.pages import chart_of
from bnglove.io.reading import AnyPath, content_suffix
from bnglove.io.writing import check_writable, replacing_packed
from bnglove.posterior.contrasts import GroupScores, ScoreTable
from bnglove.report.interactive import chart_data, panel_data
from bnglove.report.page import PICTURES, check_installed, check_report_path, write_page
from bnglove.report.style import figure
from bnglove.uncertainty.results import Association, Scores, described

_MOST_ROWS = 40
_DOTS_AN_INCH = 300  # the least that journals take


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
    if not isinstance(result, Scores | Association):
        raise TypeError(f"expected Scores or the result of weat, got {brief(result)}")
    chart = _chart_of_scores(result, check_integer("topn", topn, least=2))
    data = panel_data(chart, chart.panels[0]._replace(title=chart.title))
    return figure(data["data"], **data["layout"])


def write_plot(result: Any, path: AnyPath) -> None:
    """Save a result's figure in the format that the file's name ends in.

    Parameters
    ----------
    result : a result, or a list of them
        The answer to a question such as `differences`, an `Explanation`, `Scores` or the result of
        `Fit.weat`. Several are drawn one above another.
    path : path
        A picture, such as PNG, PDF or SVG, needs the ``plots`` extra. A page of HTML needs
        ``report``, and loads nothing from the network.
    """
    charts = list(map(_chart_of, result if isinstance(result, list) and result else [result]))
    check_plot_path(path)
    if (suffix := content_suffix(path)) not in PICTURES:
        title = charts[0].title or "Figure"
        write_page("figure.html", path, title=title, charts=list(map(chart_data, charts)))
        return
    drawn(*charts).savefig(picture := io.BytesIO(), format=suffix[1:], dpi=_DOTS_AN_INCH)
    with replacing_packed(path) as stream:
        stream.write(picture.getvalue())


def check_plot_path(path: AnyPath) -> None:
    """Raise now what `write_plot` would raise later."""
    if content_suffix(path) in PICTURES:
        check_writable(path)
        require("matplotlib", "plots")
    else:
        check_report_path(path)
        check_installed()


def _chart_of(result: Any) -> Chart:
    if isinstance(result, Scores | Association):
        return _chart_of_scores(result, _MOST_ROWS)
    if not isinstance(result, Answer | Explanation):
        raise TypeError(f"expected a result that has a figure, got {brief(result)}")
    return chart_of(result)


def _chart_of_scores(result: Scores | Association, topn: int) -> Chart:
    scores = result.scores if isinstance(result, Association) else result

    def series(name: str, rows: Sequence[int] | Any) -> Series:
        labels = [scores.labels[row] for row in rows]
        return Series(name, labels, scores.value[rows], scores.low[rows], scores.high[rows])

    caption = f"Intervals are {scores.settings['prob']:.0%}." if "prob" in scores.settings else ""
    if isinstance(scores, GroupScores):
        caption += _on_contrasts(scores.contrasts)
    rows = np.argsort(-scores.value, kind="stable")[: np.isfinite(scores.value).sum()]
    if isinstance(result, Association):
        sets = np.asarray(scores.columns["set"])[rows]
        parts = [series(f"Targets {name}", rows[sets == name]) for name in "XY"]
        panel = Intervals(parts, "Mean cosine with the attributes A, less that with B")
        return Chart([panel], f"Effect size {described(result)}", caption)

    poles = [scores.settings.get(name) for name in ("negative", "positive")]
    axis = (
        "Score, from {} (−) to {} (+)".format(*map(first_words, poles)) if all(poles) else "Score"
    )
    if all(isinstance(label, numbers.Real | datetime.date) for label in scores.labels):
        every, name = series("", np.arange(len(scores))), scores.settings["label"]
        return Chart([Intervals([every], axis, over=name, baseline=None)], caption=caption)
    if len(rows) > topn:
        caption += f" These are the {topn} at the two ends, of {len(rows):,}."
        rows = np.r_[rows[: topn - topn // 2], rows[-(topn // 2) :]]
    return Chart([Intervals([series("", rows)], axis)], caption=caption)


def _on_contrasts(contrasts: ScoreTable) -> str:
    """Give the trend, or the clearest pair. Intervals can overlap although a difference is sure."""
    q_values = contrasts.columns["q_value"]
    if not np.isfinite(q_values).any():
        return ""
    row = 0 if contrasts.labels[0] == "trend" else np.nanargmin(q_values)
    numbers = contrasts.value[row], contrasts.low[row], contrasts.high[row]
    estimate = "{:.3f} ({:.3f} to {:.3f})".format(*numbers)
    return f" Contrast, {contrasts.labels[row]}: {estimate}, {p_text(q_values[row], 'q')}."
