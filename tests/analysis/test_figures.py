import datetime
import io
import itertools

import numpy as np
import pytest
from matplotlib.text import Text

from bnglove.analysis.charts import Chart, Cloud, Intervals, Series, p_text
from bnglove.analysis.drawing import drawn

ODD = [r"$\oops$", "銀行", "시간", "مهاجرين", "Bündnis_90/Die_Grünen", "_hidden", "a\x1b[0m"]


def cloud():
    rng = np.random.default_rng(0)
    effect = rng.gamma(1, 0.12, 2000)
    p_value = 10 ** -(effect * rng.gamma(2, 6, 2000))
    found = np.flatnonzero(p_value < 1e-3)
    words = [f"{ODD[n % 5]}{n}" for n in range(2000)]
    return Cloud(words, effect, p_value, found[np.argsort(-effect[found])], "Distance")


def series(name, labels, low=-1):
    value = np.arange(1.0, len(labels) + 1)
    return Series(name, labels, value, value + low, value + 1)


def test_names_lie_apart_within_the_axes_and_point_at_their_words():
    panel = cloud()
    figure = drawn(Chart([panel]))
    figure.savefig(io.BytesIO())  # a missing letter would warn
    (axes,) = figure.axes
    boxes = [Text.get_window_extent(name) for name in axes.texts]
    assert len(boxes) == 20
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max) for box in boxes)
    assert axes.texts[0].get_text() == panel.words[panel.found[0]]
    for name in axes.texts:
        row = panel.words.index(name.get_text())
        assert tuple(name.xy) == (panel.effect[row], -np.log10(panel.p_value[row]))


def test_rows_show_words_as_text_and_endless_intervals_reach_the_edge():
    parts = [series("_x", ODD, low=-np.inf), series(r"$\oops$", ODD[:2])]
    panel = Intervals(parts, r"$\oops$", notes={"銀行": p_text(0.0234)}, baseline=1, is_log=True)
    figure = drawn(Chart([panel], r"$\oops$", r"$\oops$"))
    figure.savefig(io.BytesIO(), format="pdf")
    (axes,) = figure.axes
    assert [each.get_text() for each in axes.get_yticklabels()] == [*ODD[:-1], "a\ufffd[0m"]
    assert [each.get_text() for each in figure.legends[0].texts] == ["_x", r"$\oops$"]
    assert [(each.get_text(), each.get_position()[1]) for each in axes.texts] == [("p = 0.023", 1)]
    assert axes.collections[0].get_segments()[0][0, 0] == axes.get_xlim()[0]
    first, second = (line.get_ydata() for line in axes.lines[:2])
    assert first[0] < 0 < second[0]
    assert first[2] == 2


@pytest.mark.parametrize("times", [[2017, 2018, 2019], [datetime.date(2017, n, 1) for n in (1, 5)]])
def test_panels_of_one_quantity_share_their_scale_and_colours(times):
    both, one = [series("F", times), series("M", times, -9)], [series("M", times)]
    figure = drawn(Chart([Intervals(each, "Lean", over="year") for each in (both, one)]))
    figure.draw_without_rendering()
    first, second = figure.axes
    assert first.get_ylim() == second.get_ylim()
    assert first.lines[1].get_color() == second.lines[0].get_color() != first.lines[0].get_color()
    assert not any("." in each.get_text() for each in first.get_xticklabels())


def test_crowded_panels_keep_their_labels_apart():
    words = ["Bundesverfassungsgerichtsurteil", "銀行の口座番号と暗証番号", "a"]
    rows = Intervals([series("F", words)], "Share " * 9, "Group " * 9, notes={"a": "23% v 0.4%"})
    courses = [Intervals([series("F", [1, 2])], "Lean " * 12, over="year")] * 2
    figure = drawn(Chart([*courses, *[rows] * 7], "Title " * 30, "Caption. " * 40))
    figure.draw_without_rendering()
    boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.legends, *figure.texts)]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_a_p_value_is_never_split_between_lines():
    for n_letters in range(60, 78, 3):
        title = drawn(Chart([], "a" * n_letters + " p = 1, q < 0.001")).get_suptitle()
        assert "p = 1" in title
        assert "q < 0.001" in title
