import sys

import numpy as np
import pytest

import bnglove
from bnglove import Tokenizer
from bnglove._utils.words import WordIndex
from bnglove.corpus.entries import Vocabulary, named_entries

WORDS = [
    "don't",
    "well_being",
    "well",
    "c",
    "e.g",
    "teach",
    "teacher",
    "#metoo",
    "bürger",
    "f**k",
    "anti_war",
    "usine",
    "l",
    "ﬁn",
]


def vocabulary(**options):
    return Vocabulary(WordIndex(WORDS), Tokenizer(**options)._settings())


@pytest.mark.parametrize(
    ("options", "typed", "expected"),
    [
        ({}, "Don’t", ["don't"]),
        ({}, "Well-being", ["well_being"]),
        ({}, " well being ", ["well_being"]),
        ({}, "e.g.", ["e.g"]),
        ({}, "#MeToo", ["#metoo"]),
        ({}, "Teach*", ["teach", "teacher"]),
        ({}, "*e*r", ["teacher", "bürger"]),
        ({}, "anti-*", ["anti_war"]),
        ({}, "f**k", ["f**k"]),
        ({}, "bu\u0308rger", ["bürger"]),
        ({"language": "de"}, "bürgern", ["bürger"]),
        ({"kind": "whitespace"}, "don’t", ["don't"]),
        ({"kind": "whitespace"}, "Teach", []),
        ({"kind": str.split, "lowercase": True}, "Teach", ["teach"]),
    ],
)
def test_what_an_entry_stands_for(options, typed, expected):
    assert [WORDS[place] for place in vocabulary(**options).places_like(typed)] == expected


@pytest.mark.parametrize(
    ("options", "typed", "reason"),
    [
        ({}, "C++", "drops '\\+'"),
        ({}, "teach?", "drops '\\?'"),
        ({}, "teach*", "not a pattern"),
        ({}, "l'usine", "read as l \\+ usine"),
        ({"language": "en"}, "She", "'she' is dropped"),
        ({"language": "en"}, "well-off", "'off' is dropped"),
    ],
)
def test_another_word_is_never_taken_for_the_one_that_was_typed(options, typed, reason):
    with pytest.raises(KeyError, match=reason):
        vocabulary(**options).find(typed)


def test_vectors_can_be_asked_without_their_tokenizers_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    assert vocabulary(kind="chinese").places_like("Teach") == [WORDS.index("teach")]


def test_forms_of_a_list():
    assert named_entries("words", "a") == {"a": ("a",)}
    assert named_entries("words", ["a", {"b": "c*"}]) == {"a": ("a",), "b": ("c*",)}
    for wrong in ({"a": []}, ["a", {"a": "b"}], [1.5], [["a"]]):
        with pytest.raises((ValueError, TypeError), match="words"):
            named_entries("words", wrong)
    with pytest.raises(ValueError, match="cannot be patterns"):
        Tokenizer(phrases=["climate chang*"])


def test_the_questions_of_a_fit():
    words = ["Don't", "well-being", "teach", "Teacher", "she", "he", *(f"w{n}" for n in range(20))]
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(half, 30)) for half in (words[::2], words[1::2]) * 60]
    fit = bnglove.fit(bnglove.read_texts(texts).with_phrases(["well-being"]), max_dims=3)

    axis = fit.axis(["Well-being", "don’t"], {"school": ["teach*"]})
    assert axis.settings["positive"] == ["well_being", "don't"]
    assert sorted(axis.settings["negative"]) == ["teach", "teacher"]
    assert fit.expand("DON’T", 2).settings["words"] == ["don't"]
    with pytest.warns(UserWarning, match=r"'C\+\+' \(the tokenizer drops"):
        assert fit.weat(["teach*"], ["don’t", "C++"], "She", "He").missing == ["C++"]

    assert fit.neighbours("Don’t", 2) == fit.neighbours("don't", 2)
    assert fit.embedding.most_similar("Well-being") == fit.embedding.most_similar("well_being")
    assert "She" not in fit.embedding
    new = bnglove.read_texts(["she Selfie teach"] * 3)
    inferred = fit.infer_vectors("Selfie", new)
    assert inferred.uses.tolist() == [3]
    assert inferred.neighbours("Selfie", 2) == inferred.neighbours("selfie", 2)
