"""What counts remember of their documents."""

import pickle

import numpy as np
import pytest

import bnglove
from bnglove._utils.arrays import padded_zeros
from bnglove._utils.native import native, simd_variant
from bnglove.corpus.copies import fingerprints, hashes_of
from bnglove.counting import text_part
from bnglove.counting.packed import packed_counts
from bnglove.fitting.notes import on_intervals
from tests.corpus.units.sources import rows_of
from tests.helpers import cells, folds_of, topic_documents

DOCUMENTS = topic_documents(60, seed=0, n_words=40, length=30)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsample": 0.01, "keep_gaps": True, "max_words": 20},
        {"binary": True},
        {"binary": True, "window": 3, "weights": [4, 2, 1]},
        {"window": "document"},
        {"ordered": True},
    ],
)
def test_the_folds_add_up_to_the_counts(options):
    counts = bnglove.count(DOCUMENTS, **options).unordered()
    assert (sum(folds_of(counts)) != counts.matrix).nnz == 0


@pytest.mark.parametrize("width", [5, 150])
@pytest.mark.parametrize(
    "options",
    [
        {"window": 40},
        {"subsample": 0.01, "keep_gaps": True, "max_words": 20, "weights": [3, 0, 1], "window": 3},
        {"binary": True, "keep_gaps": True, "max_words": 20},
        {"binary": True, "window": 3, "weights": [2, 4, 1]},
    ],
)
def test_sliding_the_window_multiplies_by_each_folds_counts(options, width, simd):
    counts = bnglove.count([*DOCUMENTS, [], ["w1"]], **options)
    features = padded_zeros(len(counts.words) + 1, width, "float32")
    features[:-1] = np.random.default_rng(0).normal(size=features[:-1].shape)
    sums_of = counts._documents.fold_sums(counts._index, features, 2)
    for fold, upper in enumerate(folds_of(counts)):
        found, (words, sums) = np.zeros_like(features[:-1]), sums_of(fold)
        found[words] = sums
        np.testing.assert_allclose(found, (upper + upper.T) @ features[:-1], atol=2e-3)


def test_rows_are_coded_in_eight_bits(simd):
    values = np.random.default_rng(0).normal(size=(6, 75)).astype("f4")
    values[4], values[5, 9] = 0, np.inf
    codes, steps = native.code_rows(values, 1, 71, simd_variant())
    own = values[:4, 1:71]
    np.testing.assert_allclose(steps[:4], np.abs(own).max(axis=1) / 127)
    np.testing.assert_array_equal(codes[:4], np.rint(own / steps[:4, None]))
    assert not codes[4:].any()
    assert not steps[4:].any()


def test_each_unit_is_whole_in_one_fold():
    units = np.arange(60) % 5
    counts = bnglove.count(DOCUMENTS, independent=units)
    alone = [
        bnglove.count(DOCUMENTS[n::5], vocabulary=counts.words).matrix.toarray() for n in range(5)
    ]
    for fold in folds_of(counts):
        weights = np.linalg.lstsq(np.reshape(alone, (5, -1)).T, fold.toarray().ravel(), rcond=None)[
            0
        ]
        np.testing.assert_allclose(np.tensordot(weights.round(), alone, 1), fold.toarray())

    corpus = bnglove.Corpus(DOCUMENTS, metadata={"speaker": units})
    with pytest.raises(ValueError, match=r"'speakr' is not among.*did you mean 'speaker'"):
        bnglove.count(corpus, independent="speakr")
    with pytest.raises(ValueError, match="59 values for 60 documents"):
        bnglove.count(corpus, independent=units[1:])


@pytest.mark.parametrize("form", ["column", "in order", "file"])
def test_found_units_are_whole_in_their_folds_and_are_saved(form, tmp_path):
    articles = np.arange(2000) // 50
    rows = rows_of(articles, own_share=0.3)
    for number, row in enumerate(rows):
        row[:2] = [f"name{articles[number]}"] * 2
    corpus = bnglove.Corpus(rows, metadata={"article": articles} if form == "column" else None)
    if form == "file":
        order = np.random.default_rng(0).permutation(2000)
        lines = (f"{articles[n]},{' '.join(rows[n])}\n" for n in order)
        (tmp_path / "rows.csv").write_text("article,text\n" + "".join(lines))
        corpus = bnglove.read_corpus(tmp_path / "rows.csv", lazy=True)
    bnglove.count(corpus, window=1).save(tmp_path / "saved")
    counts = bnglove.load(tmp_path / "saved")

    names = counts._index.places_of([f"name{n}" for n in range(40)])
    by_fold = np.array([fold.diagonal()[names] for fold in folds_of(counts)])
    assert by_fold.max(axis=0).sum() >= (0.9 if form == "in order" else 1) * 2000
    expected = "runs of neighbouring rows" if form == "in order" else "40 values of 'article'"
    assert expected in on_intervals(counts, False)[0]


def test_near_copies_stay_out_of_the_folds():
    posts = rows_of(np.arange(300), length=20)
    retweets = [[*posts[0], f"link{n}"] for n in range(100)]
    counts, alone = (bnglove.count(each, min_count=1) for each in (posts + retweets, posts))
    assert counts._documents.copies[:2] == (100, 400)
    assert sum(folds_of(counts)).sum() == alone.matrix.sum()


def test_sums_files_and_pickles_keep_the_folds(tmp_path):
    whole = bnglove.count(DOCUMENTS, min_count=1)
    first, second = (
        bnglove.count(part, min_count=1) for part in (DOCUMENTS[:25], iter(DOCUMENTS[25:]))
    )
    first.save(tmp_path / "first")
    total = pickle.loads(pickle.dumps(bnglove.load(tmp_path / "first", mmap=True) + second))
    found = total._documents.map_folds(lambda fold: fold, whole._index, 2)
    assert all((a != b).nnz == 0 for a, b in zip(found, folds_of(whole), strict=True))

    first.save(tmp_path / "bare", folds=False)
    assert (bnglove.load(tmp_path / "bare") + second)._documents is None


def test_no_file_or_pickled_fit_holds_the_text(tmp_path):
    corpus = bnglove.Corpus(topic_documents(100, seed=0, n_words=40, n_topics=3))
    fit, opening = bnglove.fit(bnglove.count(corpus)), corpus._content.ids[:12].tobytes()
    assert opening in pickle.dumps(fit.model.counts)
    assert opening not in pickle.dumps(fit)
    for thing in (fit, fit.model.counts):
        thing.save(tmp_path / "saved")
        assert opening not in (tmp_path / "saved").read_bytes()
    assert pickle.loads(pickle.dumps(fit)).neighbours("w0") == fit.neighbours("w0")


@pytest.mark.parametrize("seed", range(3))
def test_copies_are_those_of_a_plain_comparison_wherever_pieces_end(seed):
    rng = np.random.default_rng(seed)
    originals = [*DOCUMENTS[:9], DOCUMENTS[0][::-1], DOCUMENTS[0][:-1], ["a", "b"] * 9, []]
    documents = [originals[n] for n in rng.integers(len(originals), size=50)]
    expected = [each in documents[:n] and len(set(each)) > 2 for n, each in enumerate(documents)]

    corpus = bnglove.Corpus(documents)
    words, ids = corpus._content
    found = fingerprints(np.array_split(ids, 37), hashes_of(words))
    assert (found.is_copy().tolist(), found.lengths.tolist()) == (
        expected,
        list(map(len, documents)),
    )
    assert list(corpus.without_copies()) == [
        d for d, copy in zip(documents, expected, strict=True) if not copy
    ]


@pytest.mark.parametrize("labels", [["male", "female"], list(range(16))])
def test_few_units_each_have_a_fold(labels):
    counts = bnglove.count(DOCUMENTS[:48], independent=labels * (48 // len(labels)))
    assert sum(fold.nnz > 0 for fold in folds_of(counts)) == len(labels)


def test_neighbouring_runs_are_dealt_together():
    keys = np.random.default_rng(0).permutation(10**6)[:200]
    joined = text_part._joined_runs(np.r_[np.repeat(keys, 3), keys[5]])  # and a copy at the end
    assert joined.tolist() == [*np.arange(600) // 12, 1]


@pytest.mark.filterwarnings("ignore:No dimension is live")
def test_copies_between_saved_counts_are_reported(tmp_path):
    counts = bnglove.count(DOCUMENTS)
    counts.save(tmp_path / "once")
    saved = bnglove.load(tmp_path / "once")
    assert (sum(folds_of(counts + saved)) != counts.matrix).nnz == 0
    (saved + saved).save(tmp_path / "twice")
    with pytest.warns(bnglove.FitWarning, match="60 of the 120 .* cannot be taken out"):
        bnglove.fit(bnglove.load(tmp_path / "twice"))


def test_compact_ids_give_the_same_folds_unless_a_corpus_holds_them(monkeypatch):
    monkeypatch.setattr(text_part, "IDS_A_PIECE", 500)
    monkeypatch.setattr("bnglove.corpus.units.tokens.IDS_A_PIECE", 500)
    monkeypatch.setattr(text_part, "_ESCAPE", 20)
    monkeypatch.setattr(text_part, "_IDS_A_DEAL", 70)
    corpus = bnglove.Corpus(DOCUMENTS)
    shared, alone = bnglove.count(corpus), bnglove.count(bnglove.Corpus(DOCUMENTS))
    spooled = bnglove.count(iter(DOCUMENTS))
    for counts in (shared, alone, spooled):
        packed_counts(counts, 1)
    assert shared._documents.parts[0]._ids is corpus._content.ids
    assert all(isinstance(each._documents.parts[0]._ids, list) for each in (alone, spooled))
    assert cells(alone + spooled) == cells(shared + shared)
    for counts in (alone, spooled, pickle.loads(pickle.dumps(alone))):
        for found, expected in zip(folds_of(counts), folds_of(shared), strict=True):
            assert abs(found - expected).sum() == 0
