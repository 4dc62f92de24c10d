"""The Poincaré disc, and edges on a map."""

import itertools

import numpy as np
import pytest
from selenium.webdriver.common.by import By

import bnglove
from bnglove.report import plot_word_map, write_report
from bnglove.report.projection import disc_positions
from tests.report.browser import labels, search, texts, trace, until

NODES = ["<b>root</b>", *(f"n{n}" for n in range(1, 40))]
PARENTS = [(NODES[n], NODES[(n - 1) // 3]) for n in range(1, 40)]
TREE = bnglove.transitive_closure(bnglove.read_edges(PARENTS, directed=True))


def shown_points(page):
    traces = trace(page, "words"), trace(page, "marked")
    return {
        text: (x, y)
        for each in traces
        for text, x, y in zip(each["text"], each["x"], each["y"], strict=True)
    }


@pytest.mark.slow
def test_a_search_recentres_the_disc_and_keeps_its_distances(browse, tmp_path):
    ball = bnglove.methods.poincare(TREE, dims=2, epochs=100, threads=1)
    write_report(ball, tmp_path / "disc.html", edges=TREE)
    page = browse(tmp_path / "disc.html")
    assert "<b>root</b>" in labels(page)
    assert trace(page, "edges")["x"].count(None) == len(PARENTS)

    page.find_element(By.ID, "spread").click()
    search(page, "n4")
    until(page, lambda: shown_points(page).get("n4") == (0, 0))
    points = shown_points(page)
    shown = bnglove.Embedding(list(points.values()), list(points), geometry="poincare")
    for a, b in itertools.combinations(["n1", "n4", "n13", "n30"], 2):
        assert shown.distance(a, b) == pytest.approx(ball.distance(a, b), rel=1e-6)

    nearest = ball.most_similar("n4")
    assert texts(page, "#neighbours button") == [word for word, _ in nearest]
    assert texts(page, "#neighbours td:nth-child(2)") == [f"{-score:.2f}" for _, score in nearest]
    assert texts(page, "#chosen-facts") == [f"At depth {ball.depth('n4'):.2f}"]
    assert trace(page, "own edges")["x"].count(None) == 4  # a parent and three children


@pytest.mark.slow
def test_a_flat_map_has_edges_too(browse, tmp_path):
    flat = bnglove.methods.poincare(TREE, geometry="euclidean", epochs=20)
    write_report(flat, tmp_path / "map.html", edges=TREE)
    page = browse(tmp_path / "map.html")
    assert trace(page, "edges")["x"].count(None) == len(PARENTS)
    assert texts(page, "th")[1] == "Distance"
    assert texts(page, "#chosen-facts") == ["No. 1 by its edges"]


def test_more_dimensions_keep_their_order_of_depth_and_their_branches():
    ball = bnglove.methods.poincare(TREE, dims=5, threads=1)
    disc = bnglove.Embedding(disc_positions(ball.vectors, False), ball.words, geometry="poincare")
    assert sorted(disc, key=disc.depth) == sorted(ball, key=ball.depth)
    assert disc.evaluate_edges(TREE).mean_average_precision > 0.6

    lines, dots, _ = plot_word_map(ball, edges=TREE).data
    assert len(lines.x) == 3 * len(PARENTS)
    assert np.median(np.hypot(dots.x, dots.y)) == pytest.approx(0.8, abs=0.01)
