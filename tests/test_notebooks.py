"""Results as HTML and with their references, and the example in a real kernel."""

import re
import textwrap
from html.parser import HTMLParser

import numpy as np
import pytest

import bnglove
from bnglove._utils.references import PAPERS
from tests.helpers import ROOT

HOSTILE = "<img/src=x/onerror=alert(1)>&amp;$x$"
OUR_TAGS = {"div", "p", "b", "table", "thead", "tbody", "tr", "th", "td"}


class Parsed(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def corpus():
    """Every word, group and column has markup in its name. Word 0 changes its topic."""
    rng, documents = np.random.default_rng(0), []
    for number in range(80):
        tokens = [10 * topic + 1 + n for topic in range(4) for n in rng.integers(10, size=25)]
        tokens[37 if number < 40 else 62] = 0
        documents.append([f"{HOSTILE}{token}" for token in tokens])
    groups = np.repeat([f"{HOSTILE}a", f"{HOSTILE}b"], 40)
    return bnglove.Corpus(documents, metadata={HOSTILE: groups, "year": np.arange(1900, 1980)})


@pytest.fixture(scope="module")
def results(corpus):
    fit, w = bnglove.fit(bnglove.count(corpus)), [f"{HOSTILE}{n}" for n in range(41)]
    differences, trends = bnglove.differences(corpus, HOSTILE), bnglove.trends(corpus, "year")
    with pytest.warns(UserWarning, match="left out|lacks"):
        axis = fit.axis([*w[1:4], HOSTILE], w[11:14])
    return {
        "fit": fit,
        "estimate": fit.interval(lambda vectors: vectors[0] @ vectors[1], w[1:3]),
        "association": fit.weat(w[1:4], w[11:14], w[4:7], w[14:17]),
        "axis": axis,
        "scores": axis.score_words(),
        "groups": axis.score_documents(corpus, by=HOSTILE),
        "dictionary": fit.expand(w[1], 3),
        "differences": differences,
        "trends": trends,
        "explanation": differences.explain(w[0]),
        "course": trends.explain(w[0]),
        "contexts": differences.explain(w[0]).contexts[f"{HOSTILE}a"],
        "passages": corpus.passages(w[0], 30),
        "phrases": bnglove.find_phrases(corpus, threshold=0.1, scoring="npmi"),
    }


def test_results_are_tables_in_which_words_stay_text(results):
    for name, result in results.items():
        page = Parsed(result)
        assert "td" in page.tags, name
        assert set(page.tags) <= OUR_TAGS, name
        assert name == "estimate" or any(HOSTILE in text for text in page.texts), name
        assert page.tags.count("tr") <= 25, name


def test_the_tables_hold_the_results_numbers(results):
    scores, trends = results["scores"], results["trends"]
    shown = Parsed(scores).texts
    assert {f"{scores.value[0]:.3f}", f"{scores.low[-1]:.3f}"} <= set(shown)
    assert "21 more rows are not shown." in shown
    assert str(trends.turning_points[f"{HOSTILE}0"][0]) in Parsed(trends).texts


def test_scores_and_empty_results_show_too(corpus, fitted):
    assert "td" not in Parsed(bnglove.find_phrases(corpus, threshold=1e9)).tags
    score = fitted.embedding.evaluate_word_pairs([("w0", "w1", 1), ("w0", "w2", 2), ("w0", "x", 3)])
    assert Parsed(score).texts[-3:] == [f"{score.score:.3f}", "2", "3"]


def authors(result):
    return {re.match(r"\w+", paper)[0] for paper in result.references}


def test_results_cite_the_methods_that_they_used(results, corpus, fitted):
    assert "Wolter" in authors(results["fit"]) - authors(fitted)  # only one has documents
    assert authors(results["association"]) - authors(results["fit"]) == {"Caliskan"}
    assert authors(results["scores"]) - authors(results["estimate"]) == {"An", "Kozlowski"}
    assert authors(results["trends"]) - authors(results["contexts"]) == {"Durbin", "Hansen"}
    from_fit = bnglove.trends(corpus, "year", fit=results["fit"])
    from_vectors = bnglove.trends(
        corpus, "year", fit=bnglove.methods.ppmi_svd(bnglove.count(corpus))
    )
    assert "Sethuraman" in (authors(from_fit) & authors(results["trends"])) - authors(from_vectors)
    assert "Gotoubun_taiwan" in authors(fitted) & authors(results["trends"]) - authors(from_vectors)
    assert "Cameron" in authors(results["estimate"])
    assert authors(results["phrases"]) == {"Bouma"}
    assert "Bhatia" in authors(bnglove.fit(bnglove.count(corpus), subwords=True).embedding)
    assert bnglove.Embedding([[1]], ["a"]).references == []
    for name in re.findall(r"\((\w+)[^()]* \d{4}\)", results["trends"].method):
        assert name in authors(results["trends"])


def test_every_citation_is_in_the_manual():
    manual = (ROOT / "docs" / "references.md").read_text(encoding="utf-8").replace("*", "")
    assert [paper for paper in PAPERS.values() if paper not in manual] == []


@pytest.mark.slow
def test_the_example_runs_in_a_kernel_and_draws_its_progress(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(ROOT / "examples" / "differences.ipynb", as_version=4)
    slow_step = """
        import time
        from bnglove._utils.progress import progress_bar
        with progress_bar("waiting", 2, "naps", None) as advance:
            for _ in range(2):
                time.sleep(0.4)
                advance(1, "")
    """
    notebook.cells.append(nbformat.v4.new_code_cell(textwrap.dedent(slow_step)))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    tables = [data["text/html"] for data in shown if "text/html" in data]
    assert len(tables) == 5
    assert "mime" in tables[2]
    assert any("image/png" in data for data in shown)
    errors = "".join(output.text for output in outputs if output.get("name") == "stderr")
    assert "waiting" in errors
    assert "Warning" not in errors
    assert (tmp_path / "differences.html").exists()
