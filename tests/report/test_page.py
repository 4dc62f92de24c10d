"""The report in a real browser."""

import itertools

import numpy as np
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from threadpoolctl import threadpool_info

import bnglove
from bnglove.report import projection, tsne, write_report
from tests.helpers import names
from tests.report.browser import labels, search, texts, trace, until

pytestmark = pytest.mark.slow

MARKUP = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    "<b>bold</b>",
    '<a href="x">a</a>',
    "&amp;",
    "<!--",
    "{{ 1 }}",
    "%{x}",
    "$x$",
    "__proto__",
]
WORDS = [*MARKUP, "転職", "求人", "Ａｐｐｌｅ", "my name", "長" * 500]


@pytest.fixture(scope="module")
def fit():
    matrix = bnglove.simulate(400, dims=5, clusters=6, mean_count=10, seed=2).counts.matrix
    return bnglove.fit(bnglove.Counts(matrix, [*WORDS, *names(400 - len(WORDS))]))


@pytest.fixture(scope="module")
def report(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(fit, path, title="<i>ニュース</i>")
    return path


def assert_no_labels_overlap(page):
    boxes = page.execute_script("""
        return [...document.querySelectorAll("#map .textpoint text")]
            .map(e => e.getBoundingClientRect().toJSON())
    """)
    assert len(boxes) > 20
    for a, b in itertools.combinations(boxes, 2):
        is_beside = a["right"] <= b["left"] or b["right"] <= a["left"]
        assert is_beside or a["bottom"] <= b["top"] + 1 or b["bottom"] <= a["top"] + 1


def test_every_part_is_drawn(browse, report, fit):
    page = browse(report)
    assert page.title == texts(page, "h1")[0] == "<i>ニュース</i>"
    assert texts(page, "#facts dd")[:3] == ["400", str(fit.n_dims), str(fit.n_clusters)]
    assert len(texts(page, "#weights .errorbar")) == fit.model.dims
    assert len(texts(page, "#elbo .point")) == len(fit.trace)
    assert len(texts(page, "#counts .point")) > 200
    assert len(texts(page, "#map .contourlevel")) == 3
    assert len(set(trace(page, "words")["marker"]["color"])) == fit.n_clusters
    assert texts(page, ".cluster:nth-child(2) .word") == fit.cluster_words(1)
    assert_no_labels_overlap(page)


def test_a_search_lists_the_fits_neighbours_and_words_stay_text(browse, report, fit):
    page = browse(report)
    for word in WORDS:
        search(page, word[:60])
        until(page, lambda word=word: any(label[:29] == word[:29] for label in labels(page)))
        assert texts(page, "#chosen") == [word]

        expected = fit.neighbours(word, topn=3)
        assert texts(page, "#neighbours .word")[:3] == [each.word for each in expected]
        shown = [text.split(" to ") for text in texts(page, "#neighbours small")[:3]]
        ends = [(each.low, each.high) for each in expected]
        np.testing.assert_allclose(np.array(shown, float), ends, atol=0.03)
    assert page.execute_script("return window.ran") is None
    assert texts(page, "img, #map a, #neighbours b") == []


def test_a_search_forgives_case_and_width(browse, report):
    page = browse(report)
    search(page, "apple ")
    assert texts(page, "#chosen") == ["Ａｐｐｌｅ"]
    search(page, "w38")
    assert texts(page, "#chosen") == ["w38"]
    assert len(texts(page, "#matches .word")) == 6
    search(page, "zebra")
    assert texts(page, "#matches") == ["No word contains that."]


def test_zooming_and_clicking(browse, report, fit):
    page = browse(report)
    at_first = labels(page)
    centre = ScrollOrigin.from_element(page.find_element(By.ID, "map"))
    ActionChains(page).scroll_from_origin(centre, 0, -300).perform()
    until(page, lambda: set(labels(page)) - set(at_first))
    assert_no_labels_overlap(page)
    page.find_element(By.ID, "reset").click()
    until(page, lambda: labels(page) == at_first)

    before = texts(page, "#chosen")
    dot = page.find_elements(By.CSS_SELECTOR, "#map .scatterlayer .point")[200]
    ActionChains(page).move_to_element(dot).pause(0.2).click().perform()
    until(page, lambda: texts(page, "#chosen") != before)

    page.find_element(By.CSS_SELECTOR, "[data-cluster='1']").click()
    until(page, lambda: len(trace(page, "words")["x"]) == (fit.cluster_labels == 1).sum())


def test_a_large_vocabulary_draws_no_more_than_a_small_one(browse, tmp_path, monkeypatch):
    monkeypatch.setattr(projection, "MOST_LANDMARKS", 200)
    vectors = np.random.default_rng(0).normal(size=(8000, 6))
    write_report(bnglove.Embedding(vectors, names(8000)), tmp_path / "a.html")
    page = browse(tmp_path / "a.html")
    assert len(trace(page, "words")["x"]) == 2500
    assert texts(page, "#weights, #clusters, #neighbours small") == []
    search(page, "w7999")
    until(page, lambda: "w7999" in labels(page))


def test_a_fit_that_found_nothing_says_so(browse, tmp_path):
    with pytest.warns(bnglove.FitWarning):
        fit = bnglove.fit(bnglove.Counts(np.full((12, 12), 5), names(12)))
    write_report(fit, tmp_path / "a.html")
    page = browse(tmp_path / "a.html")
    assert texts(page, "body > .note") == list(fit.notes)
    assert texts(page, "#map") == []


@pytest.mark.parametrize("vectors", [[[1.0]], [[0, 0], [0, 0]], np.ones((12, 5))])
def test_vectors_with_nothing_to_show(browse, tmp_path, vectors):
    words = ["\ud83d", *names(len(vectors) - 1)]
    write_report(bnglove.Embedding(vectors, words), tmp_path / "a.html")
    assert len(texts(browse(tmp_path / "a.html"), "#neighbours tr")) == min(len(words) - 1, 10)


@pytest.mark.usefixtures("threaded_blas")
def test_one_thread_is_one_thread_throughout(monkeypatch, tmp_path):
    seen = set()

    def watched(work, items, threads):
        seen.update([threads, *(pool["num_threads"] for pool in threadpool_info())])
        return map(work, items)

    monkeypatch.setattr(tsne, "ordered_map", watched)
    vectors = bnglove.Embedding(np.random.default_rng(0).normal(size=(12, 5)), list("abcdefghijkl"))
    bnglove.report.write_report(vectors, tmp_path / "a.html", threads=1)
    assert seen == {1}
