"""How `fit` counts a corpus."""

import pytest

import bnglove
from bnglove.fitting import suited_counting as suited
from tests.helpers import as_text
from tests.priors.families import language


def test_a_corpus_is_counted_as_its_settings_say(write):
    corpus = language().documents(3000)
    fit = bnglove.fit(corpus)
    options = {name: fit.model.counts.settings[name] for name in suited.suited_counting(corpus)}
    assert options == {"window": 20, "binary": True, "subsample": 1e-3}
    assert fit.n_dims == 5
    assert (bnglove.count(corpus, **options).matrix != fit.model.counts.matrix).nnz == 0
    assert language().recovery(fit.embedding) > 0.7

    lazy = bnglove.read_corpus(write(as_text(corpus)), lazy=True)
    assert suited.suited_counting(lazy) == options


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
