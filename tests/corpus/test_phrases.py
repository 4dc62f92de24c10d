import pickle

import numpy as np
import pytest

import bnglove
from bnglove import Tokenizer
from bnglove.corpus import layout
from bnglove.corpus import phrases as phrases_module


def plainly_joined(tokens, phrases):
    out, at = [], 0
    while at < len(tokens):
        length = max((len(p) for p in phrases if tuple(tokens[at : at + len(p)]) == p), default=1)
        out.append("_".join(tokens[at : at + length]))
        at += length
    return out


@pytest.fixture(scope="module")
def documents():
    rng = np.random.default_rng(0)
    pieces = [[f"w{n}"] for n in range(300)] + [[f"w{n}", f"w{n + 1}"] for n in range(100, 140)]
    chances = 1 / np.r_[1:301, [40] * 40]
    draws = (rng.choice(340, rng.integers(60), p=chances / chances.sum()) for _ in range(600))
    return [[word for n in drawn for word in pieces[n]] for drawn in draws]


@pytest.mark.parametrize(
    "options",
    [{"threshold": 10}, {"min_count": 2, "threshold": 1}, {"scoring": "npmi", "threshold": 0.3}],
)
@pytest.mark.parametrize("connectors", [[], ["w0", "w1", "w3", "w101", "w102", "w121", "absent"]])
def test_the_phrases_and_the_tokens_are_gensims(gensim, documents, options, connectors):
    documents = documents + [["w150", "w0", "w1", "w160", "w0"], ["w1", "w150", "w0", "w160"]] * 30
    options = options | {"connector_words": frozenset(connectors)}
    theirs, ours = (
        gensim.models.Phrases(documents, **options),
        bnglove.find_phrases(documents, **options),
    )
    expected = theirs.export_phrases()
    assert len(expected) > 20
    assert ours.freeze().export_phrases() == pytest.approx(expected)
    assert list(bnglove.Corpus(documents).with_phrases(ours)) == list(theirs[documents])
    assert ours[iter(documents)] == list(theirs[documents])
    for tokens in (documents[-2], []):
        assert ours[tokens] == theirs[tokens]
    assert ours.table()["count"].tolist() == [theirs.vocab[phrase] for phrase in ours]


def test_a_corpus_of_connector_words_alone_has_no_phrases():
    assert len(bnglove.find_phrases([["of", "the"], []], connector_words=["of", "the"])) == 0


@pytest.mark.parametrize("seed", range(5))
def test_joining_equals_the_oracle_wherever_batches_end(seed, write, monkeypatch):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 16)
    monkeypatch.setattr(phrases_module, "_IDS_A_STEP", 5)
    rng = np.random.default_rng(seed)

    def draw(least, most):
        return rng.choice(["a", "b", "c", "a_b"], rng.integers(least, most)).tolist()

    texts, phrases = [draw(0, 40) for _ in range(20)], [tuple(draw(2, 5)) for _ in range(12)]
    expected = [plainly_joined(tokens, phrases) for tokens in texts]
    path = write("".join(" ".join(tokens) + "\n" for tokens in texts))
    for lazy in (False, True):
        corpus = bnglove.read_corpus(path, lazy=lazy).with_phrases(phrases)
        assert list(corpus) == expected
        assert bnglove.Corpus(corpus)._content.words == bnglove.Corpus(expected)._content.words
    assert [Tokenizer(phrases=phrases)(" ".join(tokens)) for tokens in texts] == expected


def test_listed_phrases_are_tokenised_as_the_text_is():
    tokenizer = Tokenizer("words", lowercase=True, stop_words=["of", "the"])
    corpus = bnglove.read_texts(["The Bank of England, in New York."], tokenizer=tokenizer)
    with pytest.warns(UserWarning, match="1 listed phrase.*'hague'"):
        joined = corpus.with_phrases(["Bank of England", "new_york", "The Hague"])
    assert list(joined) == [["bank_england", "in", "new_york"]]
    assert list(joined.with_phrases(["in_new_york"])) == [["bank_england", "in_new_york"]]
    with pytest.raises(TypeError, match="must be a list"):
        corpus.with_phrases("new york")


def test_new_text_is_tokenised_as_a_saved_fit_was(documents, tmp_path):
    texts = [" ".join(tokens).upper() for tokens in documents]
    corpus = bnglove.read_texts(texts, tokenizer=Tokenizer("words", lowercase=True))
    for _ in range(2):
        corpus = corpus.with_phrases(bnglove.find_phrases(corpus, min_count=2, threshold=1))
    assert any(token.count("_") > 1 for tokens in corpus for token in tokens)

    with pytest.warns(bnglove.FitWarning, match="No dimension is live"):  # the words are random
        fit = bnglove.fit(corpus)
    assert fit.model.counts.settings["subsample"] == 1e-3
    for content in (fit, fit.embedding, fit.model.counts):
        content.save(tmp_path / "saved")
        tokenizer = Tokenizer.from_settings(bnglove.load(tmp_path / "saved"))
        assert list(bnglove.read_texts(texts, tokenizer=tokenizer)) == list(corpus)
    assert pickle.loads(pickle.dumps(tokenizer))(texts[3]) == list(corpus)[3]


def test_words_with_underscores_of_their_own():
    corpus = bnglove.Corpus([["__init__", "file_name"]])
    assert list(corpus.with_phrases(["__init___file_name"])) == [["__init___file_name"]]


def test_a_function_is_not_saved():
    corpus = bnglove.read_texts(["a-b"], tokenizer=lambda text: text.split("-"))
    corpus = pickle.loads(pickle.dumps(corpus.with_phrases(["a b"])))
    with pytest.raises(ValueError, match="pass it as kind="):
        Tokenizer.from_settings(corpus)
    assert Tokenizer.from_settings(corpus, kind=list)("ab") == ["a_b"]
