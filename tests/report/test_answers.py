"""The report of a question's answer, in a real browser."""

import itertools

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

import bnglove
from bnglove.report import write_report
from tests.analysis import test_senses as with_senses
from tests.analysis.senses import changed, corpus_of, true_vectors
from tests.report.browser import texts, until

pytestmark = pytest.mark.slow

MARKUP = {
    "w0": "</script><img/src=x/onerror=window.ran=1>",
    "w1": "__proto__",
    "t0_0": "<b>銀行</b>",
}
SHOWN = ".finding:not([hidden])"
WORDS = f"{SHOWN} .results td:first-child a"


@pytest.fixture(scope="module")
def corpus():
    is_late = np.arange(160) >= 80
    documents = [[MARKUP.get(t, t) for t in tokens] for tokens in corpus_of(changed(is_late), 0)]
    for tokens in documents[80:]:
        tokens += ["<u>reform", "bill"]
    metadata = {
        "party": np.where(is_late, "<i>Whig</i>", "Tory"),
        "date": pd.date_range("2020-01-01", periods=160),
        "secret": ["a private note"] * 160,
    }
    return bnglove.Corpus(documents, metadata=metadata)


@pytest.fixture(scope="module")
def result(corpus):
    return bnglove.differences(corpus, "party")


@pytest.fixture
def report(browse, tmp_path):
    def report(result, **options):
        write_report(result, tmp_path / "report.html", **options)
        return browse(tmp_path / "report.html")

    return report


def click(page, selector):
    page.find_element(By.CSS_SELECTOR, selector).click()


def search(page, word):
    box = page.find_element(By.CSS_SELECTOR, f"{SHOWN} .search")
    box.clear()
    box.send_keys(word)


def open_word(page, word):
    search(page, word)
    click(page, WORDS)
    until(page, lambda: texts(page, "#chosen") == [word])


def test_the_table_sorts_and_filters(report, result):
    page, table = report(result, pages=0), result.table()
    assert texts(page, WORDS) == result.discoveries[:25]
    assert texts(page, f"{SHOWN} .method") == [result.method]

    click(page, ".show-all")
    click(page, "[data-column=frequency] button")
    assert texts(page, WORDS)[0] == table["word"][table["frequency"].idxmax()]
    click(page, "[data-column=frequency] button")
    assert texts(page, WORDS)[0] == table["word"][table["frequency"].idxmin()]
    click(page, ".more")
    assert texts(page, f"{SHOWN} .n-shown") == ["100 of 120 words."]
    search(page, "W5")
    assert texts(page, WORDS)[0] == "w5"
    assert len(texts(page, WORDS)) == 11


def test_a_word_has_its_page_and_stays_text(report, result):
    word = MARKUP["w0"]
    page, explanation = report(result, pages=0, explain=[word]), result.explain(word, 8)
    open_word(page, word)
    assert texts(page, "#groups h3") == ["<i>Whig</i>", "Tory"]
    assert (
        texts(page, "#groups > :last-child td:first-child") == explanation.contexts["Tory"].labels
    )
    nearer = ", ".join(explanation.neighbours["Tory"])
    assert texts(page, "#groups .neighbours")[-1] == f"Nearer in meaning: {nearer}"
    until(page, lambda: texts(page, "#word-chart .ytick") == ["<i>Whig</i>", "Tory"])
    passage = explanation.passages["Tory"][-1]
    assert (
        texts(page, "#groups blockquote")[-1] == f"{passage.text}Tory, document {passage.document}"
    )
    assert page.execute_script("return window.ran") is None
    assert "a private note" not in page.page_source

    page.back()
    until(page, page.find_element(By.CLASS_NAME, "results").is_displayed)


def test_the_plot_names_its_words_and_opens_them(report, result):
    page = report(result, pages=3)
    assert len(texts(page, ".chart .point")) == len(result.words)
    names = page.find_elements(By.CSS_SELECTOR, ".chart .annotation-text")
    assert names[0].text == result.discoveries[0][:29] + "…" * (len(result.discoveries[0]) > 30)
    for a, b in itertools.combinations((name.rect for name in names), 2):
        sides = ("x", "width"), ("y", "height")
        assert any(a[at] + a[size] <= b[at] or b[at] + b[size] <= a[at] for at, size in sides)

    point = page.find_element(By.CSS_SELECTOR, ".chart .scatterlayer .trace:last-child .point")
    page.execute_script("arguments[0].scrollIntoView({block: 'center'})", point)
    ActionChains(page).move_to_element(point).pause(0.3).click().perform()
    until(page, lambda: texts(page, "#chosen") == result.discoveries[:1])
    assert not page.find_element(By.ID, "no-page").is_displayed()


def test_the_report_of_differences_has_the_key_words(report, result, corpus):
    page, keyness = report(result, pages=4), bnglove.keyness(corpus, "party")
    click(page, "nav a:last-child")
    until(page, lambda: texts(page, WORDS) == keyness.discoveries[:25])
    first, second = texts(page, f"{SHOWN} .results tbody tr")[:2]
    assert all(part in first for part in ("<i>Whig</i>", "∞", "<u>reform bill"))
    assert texts(page, f"{SHOWN} .follower")[0] == second
    open_word(page, "<u>reform")
    use, rate = texts(page, "#chosen-facts p")[:2]
    assert "Not tested" in use
    assert "A discovery" in rate
    assert texts(page, "mark") == ["<u>reform"] * 3


def test_keyness_and_associations_have_reports(report, corpus):
    poles = {"positive": ["t1_0", "t1_1"], "negative": ["t0_1", "t0_2"], "fit": true_vectors()}
    words = [MARKUP["w0"], "w2"]
    for result in (
        bnglove.keyness(corpus, over="date", words=words),
        bnglove.associations(corpus, words, by="party", **poles),
    ):
        page = report(result)
        assert len(texts(page, "nav a")) == 1
        assert texts(page, WORDS) == result.table()["word"].tolist()
        assert texts(page, ".chart .point")
        open_word(page, words[0])
        assert set(texts(page, "mark")) == {words[0]}
        assert page.execute_script("return window.ran") is None


def test_a_trend_has_a_timeline(report, corpus):
    result = bnglove.trends(corpus, "date", fit=true_vectors())
    page, explanation = report(result, pages=5), result.explain(result.discoveries[0])
    turn = explanation.turning_point.value
    assert str(turn) in texts(page, ".results tbody tr")[0]
    open_word(page, explanation.word)
    n_points = len(explanation.rates) + len(explanation.path)
    until(page, lambda: len(texts(page, "#word-chart .point")) == n_points)
    assert texts(page, "#groups h3") == [f"before {turn}", f"from {turn}"]

    click(page, "#back")
    until(page, page.find_element(By.CLASS_NAME, "search").is_displayed)
    open_word(page, "w59")
    assert page.find_element(By.ID, "no-page").is_displayed()


def test_a_report_keeps_to_its_own_threads(corpus, tmp_path, monkeypatch):
    result = bnglove.differences(corpus, np.arange(160) // 54, fit=true_vectors(), threads=2)
    monkeypatch.setattr("bnglove._utils.threads.in_order", lambda *_: pytest.fail("it used a pool"))
    write_report(result, tmp_path / "report.html", pages=2, threads=1, progress=False)
    assert "Who differs" in (tmp_path / "report.html").read_text()


def test_without_discoveries_the_closest_words_are_listed(report, corpus):
    result = bnglove.differences(corpus, np.arange(160) % 2, fdr=0.001, fit=true_vectors())
    page = report(result, pages=1)
    assert texts(page, WORDS) == result.table()["word"].tolist()[:25]
    assert "No word is a discovery" in texts(page, ".note")[0]


def test_a_words_page_shows_its_senses(report):
    text = with_senses.text_of(with_senses.TOPICS)
    options = {"words": ["web", "oxygen"], "fit": with_senses.vectors(), "independent": "speaker"}
    results = [bnglove.senses(text, **options, **each) for each in ({}, {"over": "year"})]
    for result in [*results, bnglove.differences(text, "party", **options)]:
        page = report(result)
        open_word(page, "web")
        until(page, lambda page=page: page.find_elements(By.CSS_SELECTOR, "#senses-chart svg"))
        assert [each[:7] for each in texts(page, "#sense-groups h3")] == ["Sense 0", "Sense 1"]
        assert texts(page, "#sense-groups mark") == ["web"] * 6
        click(page, "#back")
        open_word(page, "oxygen")
        assert "It has one sense, since" in texts(page, "#on-senses")[0]
