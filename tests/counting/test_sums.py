"""A sum of counts against one count of all the text."""

import pickle

import numpy as np
import pytest

import bnglove
from bnglove.counting.text_part import TextPart
from tests.helpers import as_text, assert_same_counts, cells, topic_documents, zipf_documents

DOCUMENTS = zipf_documents(0, n_documents=160, n_words=300, longest=60)
PARTS = [DOCUMENTS[start : start + 20] for start in range(0, 160, 20)]
WORDS = bnglove.count(DOCUMENTS).words


def saved(counts, path, **options):
    counts.save(path, **options)
    return bnglove.load(path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsample": 0.01, "min_docfreq": 4, "seed": 3},
        {"max_words": 30, "keep_gaps": True, "ordered": True},
        {"binary": True, "window": 3, "weights": [4, 2, 1]},
        {"window": "document", "vocabulary": WORDS[::2]},
        {"memory": "1MB"},
    ],
)
def test_a_sum_is_the_count_of_all_the_text(options, write):
    lazy = bnglove.read_corpus(write(as_text(PARTS[-1])), lazy=True)
    parts = [bnglove.count(part, **options) for part in (*PARTS[:-1], lazy)]
    whole, halfway = bnglove.count(DOCUMENTS, **options), sum(parts[:4])
    assert halfway.words  # which counts it
    for total in (sum(parts), halfway + sum(parts[4:]), pickle.loads(pickle.dumps(sum(parts)))):
        assert_same_counts(total, whole)
        assert total.settings == whole.settings


def test_many_parts_are_counted_once(monkeypatch):
    sizes, count = [], TextPart.counted_together
    recording = staticmethod(lambda parts: sizes.append(len(parts)) or count(parts))
    monkeypatch.setattr(TextPart, "counted_together", recording)
    total = sum(map(bnglove.count, PARTS))
    assert (total.words, total.matrix.shape[0], sizes) == (WORDS, len(WORDS), [8])


def test_a_sum_finds_units_that_no_part_shows():
    authors = [topic_documents(4, seed, length=60) for seed in range(40)]
    corpora = [
        bnglove.Corpus([[*d, f"pet{n}", f"town{n}"] for d in own], metadata={"author": [n] * 4})
        for n, own in enumerate(authors)
    ]
    total, whole = sum(map(bnglove.count, corpora)), bnglove.count(sum(corpora[1:], corpora[0]))
    assert "40 values of 'author'" in total._documents.units
    assert_same_counts(total, whole)
    np.testing.assert_array_equal(bnglove.fit(total).mean, bnglove.fit(whole).mean)


def test_given_vocabularies_are_joined():
    first, second = (bnglove.count(PARTS[n], vocabulary=WORDS[n * 9 : n * 9 + 12]) for n in (0, 1))
    assert_same_counts(first + second, bnglove.count(DOCUMENTS[:40], vocabulary=WORDS[:21]))


@pytest.mark.parametrize("folds", [True, False])
@pytest.mark.parametrize("options", [{"min_count": 1}, {"vocabulary": WORDS}])
def test_saved_parts_add_up_if_they_kept_their_words(options, folds, tmp_path):
    parts = (saved(bnglove.count(part, **options), tmp_path / "a", folds=folds) for part in PARTS)
    assert cells(sum(parts)) == cells(bnglove.count(DOCUMENTS, **options))


def test_parts_that_dropped_words_for_good_are_refused(tmp_path):
    first, second = (bnglove.count(part) for part in PARTS[:2])
    few, more = (bnglove.count(PARTS[0], vocabulary=WORDS[:n]) for n in (5, 9))
    harmonic = bnglove.count(PARTS[0], weights="harmonic")
    for a, b in [
        (saved(first, tmp_path / "a"), second),
        (second, saved(first, tmp_path / "b", folds=False)),
        (saved(few, tmp_path / "c"), more),
        (harmonic, harmonic),
    ]:
        with pytest.raises(ValueError, match=r"not both have their text.*min_count=1.*vocabulary="):
            a + b
    with pytest.raises(ValueError, match="they differ in window"):
        first + bnglove.count(PARTS[1], window=2)


def test_counts_of_other_windows_add_cell_by_cell():
    near, far = (bnglove.count([["a", "b", "c"]], window=n, min_count=1) for n in (1, 2))
    with pytest.warns(UserWarning, match="differ in window"):
        assert cells(near + far) == {("a", "b"): 2, ("b", "c"): 2, ("a", "c"): 1}
