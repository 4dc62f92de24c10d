import pickle
import sys

import pytest

import bnglove
from bnglove import Tokenizer
from bnglove.corpus import languages
from bnglove.sklearn import DocumentVectorizer

AS_WRITTEN = {"base_forms": False, "stop_words": []}


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({"language": "German"}, "Die Bürger, den Bürgern, BÜRGERN!", "bürger bürger bürger"),
        ({"language": "de-AT", "base_forms": False}, "den Bürgern", "bürgern"),
        ({"language": "de", "stop_words": ["Bürger"]}, "den Bürgern", "der"),
        ({"kind": "whitespace", "language": "de"}, "den Bürgern !", "Bürger !"),
        (
            {"language": "en"},
            "The nurse's world, and the nurses' problems",
            "nurse world nurse problem",
        ),
        ({"language": "en", **AS_WRITTEN}, "It's John’s, isn't it", "it's john isn't it"),
        ({"language": "fr"}, "L'usine qu'ils fermaient, d'York", "usine fermer york"),
        ({"language": "it", **AS_WRITTEN}, "vent'anni dell’Unione", "vent anni dell unione"),
        ({"language": "ca", **AS_WRITTEN}, "l'home porta'l col·legi", "l home porta l col·legi"),
        ({"language": "tr", **AS_WRITTEN}, "IRAK'ta İlk Işık", "ırak ilk ışık"),
        ({"language": "tr", "stop_words": ["için"]}, "İlk ilk İçin", "ilk ilk"),
        ({"language": "th", **AS_WRITTEN}, "ภาษาไทยง่าย TV", "ภาษา ไทย ง่าย tv"),
        ({"language": "km", **AS_WRITTEN}, "ខ្ញុំបានទៅ", "ខ្ញុំ បាន ទៅ"),
        ({"language": "ja", "pos": ["noun", "verb"]}, "私は東京で猫を見ました。", "東京 猫 見る"),
        ({"language": "zh"}, "我们在北京看电影。", "北京 电影"),
        ({"stop_words": ["için"]}, "İlk ilk İçin", "ilk ilk"),
        (
            {"stop_words": ["'tis", "e.g.", "Don’t", "l'"]},
            "'Tis so, e.g. don't L'usine",
            "so usine",
        ),
        ({"stop_words": ["so-called", "a"]}, "A So-called so, so called a called", "so called"),
        ({"stop_words": ["in sum", "in"], "lowercase": False}, "in sum in In sum", "In sum"),
        ({"stop_words": ["@*", "*lich*keit"]}, "@jo Möglichkeit keit jo", "keit jo"),
        ({"stop_words": ["**the**", "<b>a</b>"]}, "the other a b", "other b"),
        ({"kind": "whitespace", "stop_words": ["*", "so-called"]}, "* so-called so", "so"),
    ],
)
def test_tokens(options, text, expected):
    tokenizer = Tokenizer(**options)
    corpus = bnglove.read_texts([text], tokenizer=tokenizer)
    assert list(corpus) == [expected.split()]
    for same in (tokenizer, Tokenizer.from_settings(corpus), pickle.loads(pickle.dumps(tokenizer))):
        assert same(text) == expected.split()


def test_the_option_of_each_reader(write):
    text, expected = "den Bürgern", [["bürger"]]
    assert list(bnglove.read_texts([text], language="de")) == expected
    assert list(bnglove.read_corpus(write(text), language="de")) == expected
    assert list(DocumentVectorizer(language="de")._corpus([text])) == expected


def test_a_base_form_is_looked_up_once_for_each_spelling(monkeypatch):
    asked = []
    monkeypatch.setattr(languages, "base_form", lambda word, code: asked.append(word) or word)
    bnglove.read_texts(["Bürger den Bürgern"] * 1000, language="de")
    assert sorted(asked) == ["Bürger", "Bürgern"]


def test_every_language_has_what_it_claims():
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    for code in languages.NAMES.keys() - {"ja", "ko"}:
        has_dictionary = languages._IN_SIMPLEMMA.get(code, code) in SUPPORTED_LANGUAGES
        assert languages.has_base_forms(code) == has_dictionary
    assert all(len(languages.stop_words_of(code)) > 99 for code in languages._SHORT_LISTS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "germn"}, "did you mean 'german'"),
        ({"tokenizer": "german"}, "pass language='german'"),
        ({"tokenizer": "japanese", "language": "de"}, "cannot be read by"),
        ({"tokenizer": Tokenizer(), "language": "de"}, "to the Tokenizer"),
    ],
)
def test_faults(options, message):
    with pytest.raises(ValueError, match=message):
        bnglove.read_texts(["a"], **options)


def test_a_missing_extra_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "simplemma", None)
    with pytest.raises(ImportError, match=r'pip install "bnglove\[languages\]"'):
        Tokenizer(language="de")("Ungesehenes")
