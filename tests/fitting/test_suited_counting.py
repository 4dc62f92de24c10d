"""How `fit` counts a corpus."""

import io
import sys

import numpy as np
import pytest

import bnglove
from bnglove.corpus.documents import held_if_small
from bnglove.fitting import suited_counting as suited
from tests.helpers import as_text, cells
from tests.priors.families import language


def test_a_corpus_is_counted_as_its_settings_say():
    corpus = language().documents(3000)
    fit = bnglove.fit(corpus)
    options = {name: fit.model.counts.settings[name] for name in suited.suited_counting(corpus)}
    assert options == {"window": 20, "binary": True, "subsample": 1e-3}
    assert fit.n_dims == 5
    assert (bnglove.count(corpus, **options).matrix != fit.model.counts.matrix).nnz == 0
    assert language().recovery(fit.embedding) > 0.7


def test_every_form_of_text_is_counted_alike_and_read_once(write, monkeypatch):
    corpus, calls = language().documents(3000), []
    expected = bnglove.count(corpus, window=20, binary=True, subsample=1e-3)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(as_text(corpus).encode())))

    def split(text):
        calls.append(text)
        return text.split()

    lazy = bnglove.read_corpus(write(as_text(corpus)), tokenizer=split, lazy=True, threads=1)
    for text in (list(corpus), iter(corpus), lazy, bnglove.read_corpus("-", lazy=True)):
        assert cells(suited.suited_counts(text)) == cells(expected)
    assert len(calls) == len(corpus)


def test_a_large_lazy_corpus_stays_in_its_files(write, monkeypatch):
    corpus = language().documents(3000)
    monkeypatch.setattr(suited, "_LARGE", 1000)
    lazy = bnglove.read_corpus(write(as_text(corpus)), lazy=True)
    assert held_if_small(lazy, 1000, 1, False) is lazy
    assert cells(suited.suited_counts(lazy)) == cells(bnglove.count(corpus, subsample=1e-3))


def test_fit_takes_token_lists_and_the_options_of_count():
    documents = list(language().documents(3000))
    fit = bnglove.fit(iter(documents), window=5, binary=False, subsample=None, min_docfreq=9)
    assert fit.mean.tolist() == bnglove.fit(bnglove.count(documents, min_docfreq=9)).mean.tolist()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"window": 3}, {"binary": True, "weights": [4, 3, 2], "subsample": 3e-4}),
        ({"window": "document"}, {"binary": True, "subsample": 1e-3}),
        ({"weights": [2, 1]}, {"window": 2, "binary": True, "subsample": 1e-3}),
        ({"weights": "flat"}, {"window": 20, "binary": True, "subsample": 1e-3}),
        ({"weights": "harmonic"}, {"window": 20, "subsample": 1e-3}),
        ({"binary": False}, {"window": 20, "subsample": 1e-3}),
        ({"subsample": None, "window": 2}, {"binary": True, "weights": [4, 3]}),
    ],
    ids=str,
)
def test_the_other_options_follow_a_given_one(given, expected):
    corpus = bnglove.Corpus([f"w{row}_{n}" for n in range(301)] for row in range(100))
    assert suited.suited_counting(corpus, **given) == expected | given


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("text.txt", {}, "read_corpus"),
        (["a b", "c d"], {}, "document 0"),
        (np.eye(3), {}, r"bnglove.Counts\(matrix, words\)"),
        ([["a"]], {"windw": 3}, "did you mean 'window'"),
        ([["a"]], {"ordered": True}, "symmetric"),
        ([["a"]], {"window": 2.5}, "window"),
        ([["a"]], {"weights": "harmonic"}, "whole counts"),
        (bnglove.Counts(np.eye(2), ["a", "b"]), {"binary": True}, "give binary= to count"),
    ],
)
def test_what_cannot_be_fitted(text, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bnglove.fit(text, **options)


def test_a_toy_corpus_is_not_thinned_away():
    fit = bnglove.fit([["cat", "dog", "pet", "fur"], ["bank", "loan", "cash", "debt"]] * 50)
    assert fit.model.counts.settings["subsample"] is None
    assert fit.embedding.most_similar("cat", topn=1)[0][0] in ("dog", "pet", "fur")


def test_the_window_narrows_as_the_corpus_grows(monkeypatch):
    corpus = language().documents(3000)
    monkeypatch.setattr(suited, "_WINDOWS", {3600: 20, 360_000: 10})
    assert suited.suited_counting(corpus)["window"] == 15
    monkeypatch.setattr(suited, "_LARGE", 1000)
    assert suited.suited_counting(corpus) == {"subsample": 1e-3}


def test_one_long_document_keeps_every_pair():
    book = bnglove.Corpus([[word for each in language().documents(3000) for word in each]])
    assert suited.suited_counting(book) == {"window": 20, "subsample": 1e-3}


def test_a_tiny_corpus_gets_the_plain_window():
    assert suited.suited_counting(language().documents(100)) == {"subsample": 1e-3}


def test_a_large_vocabulary_gets_weights():
    corpus = bnglove.Corpus([f"w{row}_{n}" for n in range(301)] for row in range(100))
    assert suited.suited_counting(corpus)["weights"] == [4, 3, *[2] * 5, *[1] * 13]


def test_the_words_can_be_chosen():
    fit = bnglove.fit(language().documents(1000), min_count=2, max_words=50)
    assert (len(fit.words), fit.model.counts.settings["min_count"]) == (50, 2)
    with pytest.raises(ValueError, match="counts already, so give min_count= to count"):
        bnglove.fit(fit.model.counts, min_count=2)
