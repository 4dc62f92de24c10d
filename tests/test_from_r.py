"""What R hands to Python through reticulate, and the page on R with a real R."""

import datetime
import os
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bnglove
from bnglove import methods
from bnglove.sklearn import DocumentVectorizer
from tests.helpers import ROOT, topic_documents

DOCUMENTS = topic_documents(60, seed=0, n_words=40, n_topics=3, length=60)
METADATA = {"side": ["a", "b"] * 30, "year": np.arange(1960, 2020)}
R_NA = -(2**31)


def described(result):
    """Its numbers and its settings, in which 5 and 5.0 differ."""
    if isinstance(result, bnglove.Fit):
        return [described(each) for each in (result.embedding, result.model.counts)], repr(
            result.settings
        )
    if hasattr(result, "table"):
        return result.table().to_csv(), repr(getattr(result, "settings", None))
    if isinstance(result, bnglove.Counts):
        return pickle.dumps(result.matrix), repr(result.settings)
    if isinstance(result, bnglove.Embedding):
        return result.vectors.tobytes(), repr(result.settings)
    return result.to_csv() if isinstance(result, pd.DataFrame) else repr(result)


def assert_doubles_do_as_integers(function, *arguments, **options):
    doubles = {name: float(v) if type(v) is int else v for name, v in options.items()}
    found, expected = (described(function(*arguments, **each)) for each in (doubles, options))
    assert found == expected, function


def test_doubles_as_the_whole_numbers_of_counting_and_fitting(write):
    words = {"min_count": 2, "min_docfreq": 2, "max_words": 30}
    work = {"seed": 1, "threads": 1}
    counts, check = bnglove.count(DOCUMENTS), assert_doubles_do_as_integers
    edges = bnglove.read_edges([(f"n{n}", f"n{n // 2}") for n in range(1, 30)])
    check(bnglove.count, DOCUMENTS, window=3, **words, **work)
    check(
        bnglove.fit, DOCUMENTS, window=3, max_dims=9, max_clusters=9, max_iter=900, **words, **work
    )
    check(bnglove.find_phrases, DOCUMENTS, min_count=2, threads=1)
    check(lambda **given: bnglove.simulate(**given).counts, n_words=20, dims=2, clusters=2, seed=1)
    check(bnglove.Model, counts, dims=2, clusters=2, threads=1)
    check(lambda **given: bnglove.read_corpus(write("a\nb"), **given).settings, skip_lines=1)
    check(
        lambda **given: DocumentVectorizer(**given).fit(DOCUMENTS).fit_, window=3, **words, **work
    )
    check(methods.word2vec, DOCUMENTS, dims=4, negative=2, window=3, epochs=1, **words, **work)
    check(methods.lsa, DOCUMENTS, dims=4, **words, **work)
    check(methods.topic_vectors, DOCUMENTS, dims=4, topics=2, lda_iterations=2, epochs=1, **work)
    check(methods.ppmi_svd, counts, dims=4, **work)
    for method in (methods.glove, methods.swivel, methods.rand_walk):
        check(method, counts, dims=4, epochs=2, **work)
    for method in (methods.line, methods.poincare):
        check(method, edges, dims=4, negative=2, epochs=2, **work)


def test_doubles_as_the_whole_numbers_of_queries(fitted):
    vectors, check = fitted.embedding, assert_doubles_do_as_integers
    check(vectors.most_similar, "w0", topn=3, clip_start=1, clip_end=50)
    check(vectors.most_similar_cosmul, "w0", topn=3, restrict_vocab=50)
    check(vectors.most_similar_batch, ["w0"], topn=3, threads=1)
    check(fitted.neighbours, "w0", topn=3, threads=1)
    check(fitted.expand, ["w0", "w1"], topn=3)
    check(fitted.cluster_words, cluster=1, topn=3)
    check(fitted.dimension_words, dimension=1, topn=3)
    check(fitted.cluster_table, topn=3)
    check(fitted.dimension_table, topn=3)
    check(fitted.draws, "dimension", n=3, seed=1)
    check(fitted.word_draws, ["w0"], n=3, seed=1)
    check(fitted.interval, lambda a: a[..., 0], ["w0"], n=30, seed=1)


def test_doubles_as_the_whole_numbers_of_questions():
    corpus, check = bnglove.Corpus(DOCUMENTS, metadata=METADATA), assert_doubles_do_as_integers
    check(corpus.passages, "w0", topn=3, window=2)
    check(bnglove.keyness, corpus, by="side", min_count=30, seed=1, threads=1)
    check(bnglove.keyness(corpus, by="side").explain, "w0", topn=3, passages=1)


def test_one_date_is_one_break():
    days = {"day": np.datetime64("2020-01-01") + np.arange(60)}
    corpus = bnglove.Corpus(DOCUMENTS, metadata=days)
    expected = described(bnglove.keyness(corpus, over="day", periods=["2020-02-01"]))
    for one in ("2020-02-01", datetime.date(2020, 2, 1)):
        assert described(bnglove.keyness(corpus, over="day", periods=one)) == expected


@pytest.mark.parametrize("kind", [list, lambda values: pd.Series(values, dtype="int32")])
def test_a_missing_integer_is_no_year(kind):
    corpus = bnglove.Corpus([["a"]] * 3, metadata={"year": kind([1990, R_NA, 1991])})
    np.testing.assert_array_equal(corpus.metadata["year"], [1990, np.nan, 1991])


def test_lists_of_tokens():
    named = {"text1": "a", "text2": ["b", "", "c d"], "text3": [], "text4": ""}
    assert list(bnglove.Corpus(named)) == [["a"], ["b", "c d"], [], []]
    assert list(bnglove.Corpus(["ab", ["c", "d"]])) == [["ab"], ["c", "d"]]
    for texts in (["ab", "cd"], [["a"], "c\td"], [[], "明天下雨。"], {"1": "c d", "2": []}):
        with pytest.raises(TypeError, match="is the string"):
            bnglove.Corpus(texts)
    for codes in ({"text1": [1, 2]}, {"text1": 1}):
        with pytest.raises(TypeError, match=r"as\.list"):
            bnglove.Corpus(codes)


def test_a_dict_of_columns_or_of_texts_is_no_corpus():
    for texts in (
        {"party": ["x", "y"], "text": ["a b c", "d e f"]},
        {"text": np.array(["a b c", "d e f"])},
        {"first": "今天天气很好。", "second": "明天下雨。"},
    ):
        with pytest.raises(TypeError, match="seems to hold texts"):
            bnglove.Corpus(texts)
    baskets = {"1": ["whole milk", "soft cheese"], "2": {"rye bread"}, "3": None}
    assert list(bnglove.Corpus(baskets)) == [["whole milk", "soft cheese"], ["rye bread"], []]


def test_long_ids_are_not_rounded_for_the_sake_of_r():
    ids = [2**60 + 1, 2**60 + 2, R_NA]
    assert bnglove.Corpus([["a"]] * 3, metadata={"id": ids}).metadata["id"].tolist() == ids


def test_a_data_frame_is_no_list_of_files():
    with pytest.raises(TypeError, match=r"a data frame.*read_texts"):
        bnglove.read_corpus(pd.DataFrame({"text": ["a b"]}))


def test_a_doubled_diagonal():
    counts = bnglove.count(DOCUMENTS)
    from_r = sparse.csc_matrix(counts.matrix, dtype=float)
    bnglove.Counts(from_r, counts.words)
    with pytest.warns(UserWarning, match="Halve it"):
        bnglove.Counts(from_r + sparse.diags(from_r.diagonal(), format="csc"), counts.words)


@pytest.mark.slow
def test_the_page_with_a_real_r(tmp_path):
    rscript = os.environ.get("BNGLOVE_RSCRIPT") or shutil.which("Rscript") or "Rscript"
    needs = 'library(quanteda); stopifnot(packageVersion("reticulate") >= "1.45")'
    has_packages = [rscript, "-e", needs]
    if not os.environ.get("BNGLOVE_REQUIRE_ALL") and (
        not shutil.which(rscript) or subprocess.run(has_packages, capture_output=True).returncode
    ):
        pytest.skip("needs R with quanteda and reticulate 1.45, or its path in BNGLOVE_RSCRIPT")

    page = (ROOT / "docs" / "r.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```r\n(.*?)```", page, re.DOTALL)
    checks = (ROOT / "tests" / "from_r.R").read_text(encoding="utf-8")
    (tmp_path / "page.R").write_text("\n".join([*blocks, checks]), encoding="utf-8")
    run = subprocess.run(
        [rscript, "page.R"],
        cwd=tmp_path,
        env=os.environ | {"RETICULATE_PYTHON": sys.executable},
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.endswith("All checks hold.\n")
