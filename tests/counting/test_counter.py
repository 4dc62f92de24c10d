import itertools
import tracemalloc

import numpy as np
import pytest

import bnglove
from bnglove.counting import rows
from bnglove.io import spool
from tests.counting import oracle
from tests.helpers import cells, names, recorded, zipf_documents


def count(*texts, **options):
    return bnglove.count([text.split() for text in texts], **{"min_count": 1, **options})


@pytest.mark.parametrize("case", recorded("quanteda_fcm.json"), ids=lambda case: case["name"])
def test_equals_quanteda(case):
    arguments = case["fcm_args"]
    in_windows = arguments["context"] == "window"
    counts = bnglove.count(
        case["docs"],
        vocabulary=case["features"],
        window=arguments.get("window", 5) if in_windows else "document",
        keep_gaps=case["padding"],
        ordered=arguments["ordered"],
        binary=arguments["count"] == "boolean",
        weights="harmonic" if arguments["count"] == "weighted" else "flat",
    )
    expected = np.array(case["matrix"], dtype=float)
    if not arguments["ordered"]:
        expected = np.triu(expected)
        if in_windows:
            expected -= np.diag(np.diag(expected)) / 2
    np.testing.assert_allclose(counts.matrix.toarray(), expected, rtol=1e-12)


@pytest.mark.parametrize("window", [1, 3, 100, "document"])
@pytest.mark.parametrize("flags", list(itertools.product([False, True], repeat=3)))
def test_equals_the_oracle(window, flags):
    options = dict(zip(["keep_gaps", "ordered", "binary"], flags, strict=True), window=window)
    for seed, thresholds in enumerate([{}, {"min_docfreq": 6}, {"min_count": 1, "max_words": 9}]):
        documents = zipf_documents(seed)
        counts = bnglove.count(documents, **thresholds, **options)
        assert counts.words == oracle.choose_words(documents, **thresholds)
        assert cells(counts) == oracle.count_pairs(documents, counts.words, **options)
        assert counts.matrix.dtype == np.int64
        assert counts.ordered or not np.tril(counts.matrix.toarray(), -1).any()


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("weights", ["harmonic", [3, 0, 1], [1, 4, 2], [0.5, 0.0, 0.3]])
def test_weights_equal_the_oracle(weights, binary, ordered):
    documents = zipf_documents(5)
    options = {"window": 3, "keep_gaps": True, "ordered": ordered, "binary": binary}
    counts = bnglove.count(documents, weights=weights, **options)
    expected = oracle.count_pairs(documents, counts.words, weights=weights, **options)
    assert cells(counts) == pytest.approx(expected, rel=1e-12)


def test_many_tasks_and_small_buffers(monkeypatch):
    monkeypatch.setattr("bnglove.counting.options._CELLS_A_TASK", (10, 10))
    monkeypatch.setattr(rows, "_BUFFERS_A_TASK", 1000)
    monkeypatch.setattr(spool, "_MOST_RESERVED", 10)
    documents = zipf_documents(1, n_documents=8000, n_words=9000, longest=20)
    counts = bnglove.count(documents, min_count=1, threads=3)
    assert len(counts.words) > 4096  # more than one group of columns
    assert cells(counts) == oracle.count_pairs(documents, counts.words, 5, False, False, False)
    counts.matrix.check_format(full_check=True)
    np.testing.assert_array_equal(counts.matrix.indices, counts.matrix.tocsc().tocsr().indices)


@pytest.mark.parametrize("options", [{}, {"weights": "harmonic"}, {"subsample": 1e-3}])
def test_same_bytes_on_any_threads(options):
    corpus = bnglove.Corpus(zipf_documents(2, n_documents=600, n_words=500, longest=1000))
    one, *others = (bnglove.count(corpus, threads=n, **options).matrix for n in (1, 2, 7))
    for other in others:
        assert one.data.tobytes() == other.data.tobytes()
        assert one.indices.tobytes() == other.indices.tobytes()


def test_subsampling_keeps_the_stated_share():
    documents = [["the", "the", "the", f"w{n % 2000}"] for n in range(20_000)]
    options = {"subsample": 0.01, "window": "document"}
    counts = bnglove.count(documents, **options)
    ratio = 0.01 / 0.75
    kept = (counts.matrix[[0]].sum() - counts["the", "the"]) / 60_000
    assert kept == pytest.approx(ratio**0.5 + ratio, rel=0.05)
    assert cells(bnglove.count([[], *documents], **options)) == cells(counts)
    assert cells(bnglove.count(documents, seed=1, **options)) != cells(counts)


def test_a_long_document_is_not_cut():
    assert count("a " * 10_000 + "x y")["x", "y"] == 1


def test_two_shards_added_equal_one_pass():
    documents = zipf_documents(3)
    for ordered in (False, True):
        first, second, whole = (
            bnglove.count(part, min_count=1, ordered=ordered)
            for part in (documents[:4], documents[4:], documents)
        )
        assert cells(first + second) == cells(whole)


def test_gaps():
    assert cells(count("a _ b", vocabulary=["a", "b"], window=1, keep_gaps=True)) == {}
    assert count("a _ b", vocabulary=["a", "b"], window=2, keep_gaps=True)["a", "b"] == 1
    assert count("a _ b", vocabulary=["a", "b"], window=1)["a", "b"] == 1


@pytest.mark.parametrize(
    "options", [{}, {"window": "document"}, {"binary": True}, {"weights": "harmonic"}]
)
def test_ordered_holds_in_any_context(options):
    counts = count("a b", "a b", "b a", ordered=True, **options)
    assert cells(counts) == {("a", "b"): 2, ("b", "a"): 1}


def test_vocabulary_overrides_the_thresholds():
    counts = count("a b b", vocabulary=["z", "b", "a"], min_count=9, max_words=1, min_docfreq=9)
    assert counts.words == ["z", "b", "a"]
    assert counts.matrix.toarray().tolist() == [[0, 0, 0], [0, 1, 2], [0, 0, 0]]
    assert count(vocabulary=["a"]).matrix.nnz == 0


def test_a_huge_vocabulary_takes_little_memory():
    words = names(1_500_000)
    documents = [words[:2], [words[0], words[-1]], words[-2:]]
    count("a b")  # compiles
    tracemalloc.start()
    counts = bnglove.count(documents, vocabulary=words, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.matrix.nnz == 3
    assert counts.matrix[1_499_998, 1_499_999] == 1
    assert peak < 400e6


def test_a_cell_above_2_to_the_31_is_exact():
    n = 70_000
    assert count("a " * n, window="document")["a", "a"] == n * (n - 1) // 2 > 2**31
    assert count("a b " * 3000, window=1, weights=[999_999])["a", "b"] == 5999 * 999_999


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"vocabulary": ["a", "b", "a"]}, ValueError, "holds 'a' 2 times"),
        ({"vocabulary": []}, ValueError, "vocabulary is empty"),
        ({"vocabulary": "ab"}, TypeError, "list of strings"),
        ({"vocabulary": {"a", "b"}}, TypeError, "no order"),
        ({"vocabulary": {"b": 1, "a": 0}}, TypeError, "key=vocabulary.get"),
        ({"window": 0}, ValueError, "window must be at least 1, got 0"),
        ({"window": 10**12}, ValueError, "window must be at most"),
        ({"window": 2.5}, TypeError, "got 2.5"),
        ({"window": "sentence"}, ValueError, "'document', got 'sentence'"),
        ({"weights": "linear"}, ValueError, "'harmonic', got 'linear'"),
        ({"weights": [1, 2]}, ValueError, "5 for window=5"),
        ({"weights": [1, -1], "window": 2}, ValueError, "negative"),
        ({"weights": [np.nan], "window": 1}, ValueError, "finite"),
        ({"weights": "harmonic", "window": "document"}, ValueError, "no distances"),
        ({"subsample": 2}, ValueError, "below 1, got 2"),
        ({"ordered": "no"}, TypeError, "True or False"),
        ({"threads": 0}, ValueError, "threads"),
        ({"max_words": 0}, ValueError, "max_words"),
        ({"seed": -1}, ValueError, "seed"),
        ({"progress": "yes"}, TypeError, "progress"),
    ],
)
def test_bad_options_are_refused_before_the_corpus_is_read(options, error, message):
    documents = iter([["a", "b"]])
    with pytest.raises(error, match=message):
        bnglove.count(documents, **options)
    assert next(documents) == ["a", "b"]


def test_nothing_to_count_names_the_cause():
    with pytest.raises(ValueError, match="min_count=5: the most frequent has 2"):
        bnglove.count([["a", "a"]])
    with pytest.raises(ValueError, match="min_docfreq=2"):
        count("a a", min_docfreq=2)
    with pytest.raises(ValueError, match="no tokens"):
        count("")


@pytest.mark.parametrize("ordered", [False, True])
def test_a_row_that_is_counted_in_slices(ordered, monkeypatch):
    documents = np.random.default_rng(0).zipf(1.5, (20, 90)).astype(str).tolist()
    whole = bnglove.count(documents, ordered=ordered)
    monkeypatch.setattr("bnglove.counting.rows._VISITS_A_SLICE", 200)
    assert cells(bnglove.count(documents, ordered=ordered, threads=2)) == cells(whole)
