import io
import pickle
import random
import sys

import pytest

import bnglove
from bnglove import Tokenizer
from bnglove.corpus import layout, originals

TABLE = 'year,text\n1901,The tax cut is a tax.\n1902,\n1903,Taxes\n1904,"No new “TAX-cut”, now!"\n'


@pytest.fixture(params=[False, True], ids=["in memory", "lazy"])
def corpus(request, write, monkeypatch):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 12)
    path = write(TABLE, "a.csv")
    return bnglove.read_corpus(path, column="text", metadata="year", lazy=request.param)


def lines(corpus, word, **options):
    return list(map(str, corpus.passages(word, **options)))


def test_each_use_has_its_neighbours_and_its_metadata(corpus):
    found = corpus.passages("Tax", window=2)
    assert list(map(str, found)) == ["The [tax] cut is", "is a [tax].", "No new “[TAX]-cut”, now!"]
    assert found[2][:5] == (3, 2, ["no", "new"], "tax", ["cut", "now"])
    assert [(p.document, p.position) for p in found] == [(0, 1), (0, 5), (3, 2)]
    assert found.table()["year"].tolist() == [1901, 1901, 1904]
    assert found.table()["word"].tolist() == ["tax", "tax", "TAX"]
    assert "3 of 3 uses of 'tax'" in repr(found)


def test_a_few_are_spread_over_the_corpus(corpus):
    found = corpus.passages("tax*", topn=2)
    assert ([p.document for p in found], found.n_uses) == ([0, 3], 4)
    assert found.matched == ["tax", "taxes"]


def test_a_phrase(corpus):
    for each in (corpus, corpus.with_phrases(["tax cut"])):
        for typed in ("tax cut", "Tax-cut", "tax_cut", "ta* cut"):
            assert lines(each, typed, window=1) == ["The [tax cut] is", "new “[TAX-cut]”, now!"]


def test_a_concept_counts_overlapping_words_once(corpus):
    with pytest.warns(UserWarning, match="never occur: 'levy'"):
        found = corpus.passages({"tax": ["tax", "cut", "tax cut", "levy"]})
    assert [p.word for p in found] == ["tax_cut", "tax", "tax_cut"]


def test_an_unknown_word(corpus):
    with pytest.raises(KeyError, match="did you mean 'tax'"):
        corpus.passages("taxx")


@pytest.mark.filterwarnings("ignore:Only one corpus has the metadata")
def test_quotations_follow_subsets_and_sums(corpus):
    assert lines(corpus.subset([2, 3]).subset([1]), "now") == ["No new “TAX-cut”, [now]!"]
    both = bnglove.Corpus([["now", "x"]]) + corpus + bnglove.read_texts(["Now?"])
    both = pickle.loads(pickle.dumps(both.subset([5, 0, 4])))
    assert lines(both, "now", window=1) == ["[Now]?", "[now] x", "cut”, [now]!"]


@pytest.mark.parametrize(
    ("options", "text", "word", "expected"),
    [
        ({}, "<p>Q&amp;A on inter-\nnational\x1b law</p>", "law", "on international [law]"),
        ({}, "See https://t.co/co, co", "co", "See https://t.co/co, [co]"),
        (
            {"language": "de"},
            "Es sind die Bürgern, die es sind.",
            "Bürger",
            "Es sind die [Bürgern], die es sind.",
        ),
        ({"language": "fr"}, "x y de l’usine à d’Évry z", "usine", "x y de l’[usine] à d’Évry z"),
        ({"language": "th", "stop_words": []}, "ภาษาไทยง่าย", "ไทย", "ภาษา[ไทย]ง่าย"),
        ({"stop_words": ["so-called"]}, "So, so-called so", "so", "[So], so-called so"),
        ({"nfkc": True}, "ﬁ… ＴＶ！", "tv", "ﬁ… [ＴＶ]！"),
        ({"edition": 1}, "Don’t, cafe\u0301!", "café", "Don’t, [cafe\u0301]!"),
        ({"kind": "whitespace", "lowercase": True}, "A  B c", "b", "A [B] c"),
        ({"kind": lambda text: text.lower().split()[1:]}, "The He said", "he", "The [He] said"),
        ({"kind": lambda text: [text[::-1]]}, "ab", "ba", "[ba]"),
        ({"language": "ja", "nfkc": True}, "ｶﾞｽの猫を見ました。", "見る", "ｶﾞｽの猫を[見]ました。"),
        ({"kind": "chinese", "pos": "noun"}, "我们在北京看电影。", "电影", "北京看[电影]。"),
        (
            {"kind": "korean", "pos": "verb", "base_forms": True},
            "😀 영화를 봤어요!",
            "보다",
            "😀 영화를 [봤]어요!",
        ),
    ],
)
def test_quotations_are_as_written(options, text, word, expected):
    corpus = bnglove.read_texts([text], tokenizer=Tokenizer(**options))
    window = 1 if options.get("kind") == "chinese" else 2 if "<p>" in text else 10
    assert lines(pickle.loads(pickle.dumps(corpus)), word, window=window)[0] == expected


@pytest.mark.parametrize(
    "options", [{}, {"nfkc": True, "stop_words": ["a", "b-e"]}, {"edition": 1}], ids=str
)
def test_each_quoted_word_reads_as_its_token(options):
    rng, tokenizer = random.Random(0), Tokenizer(**options)
    pieces = [*"aAbe1.'’_-#\xad\u0301İßﬁ½語😀\ud83d   \n", "&amp;", "<br>", " www.a.b "]
    texts = ["".join(rng.choices(pieces, k=rng.randint(0, 40))) + " b" for _ in range(500)]
    found = bnglove.read_texts(texts, tokenizer=tokenizer).passages("b*", None)
    assert len(found) > 500
    assert all(p.word in tokenizer(p.quotation[1]) for p in found if "½" not in p.text)


@pytest.mark.parametrize(
    "options", [{}, {"stop_words": ["a", "b-e"]}, {"kind": "whitespace"}], ids=str
)
def test_an_excerpt_gives_the_quotation_that_the_whole_document_does(options, monkeypatch):
    rng = random.Random(0)
    pieces = [*"aAbe1.,'’_-#\xad語😀\n", "&amp;", "<br>", " www.a.b ", "Then", "usage", *" " * 9]
    texts = ["".join(rng.choices(pieces, k=3000)).split(" ") for _ in range(30)]
    for words in texts:
        for _ in range(4):
            words.insert(rng.choice([0, 2, len(words), rng.randrange(len(words))]), "use")
    texts[0] = [*texts[0][:200], "use", *texts[0][:200]] * 2  # one run, written in two ways
    texts[0][601] = "USE"
    corpus = bnglove.read_texts(map(" ".join, texts), tokenizer=Tokenizer(**options))
    corpus = corpus.with_phrases(["then usage", "usage then"])

    whole, located = [], originals._located
    monkeypatch.setattr(originals, "_located", lambda *given: whole.append(1) or located(*given))
    found = lines(corpus, "use", topn=None)
    assert len(found) > 100
    assert len(whole) < 20
    monkeypatch.setattr(originals, "_EXCERPTS_A_DOCUMENT", 0)
    assert lines(corpus, "use", topn=None) == found


def test_a_pipe_is_quoted(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"One.\nTwo, three!\n")))
    assert lines(bnglove.read_corpus("-"), "two") == ["[Two], three!"]


@pytest.mark.parametrize("is_gone", [False, True])
def test_a_file_that_changed_is_never_quoted_wrongly(write, is_gone):
    corpus = bnglove.read_corpus(path := write("We say: Yes!\n"))
    path.unlink() if is_gone else path.write_text("They say: Yes!\n")
    with pytest.warns(UserWarning, match="Passages show tokens"):
        assert lines(corpus, "yes") == ["we say [yes]"]


def test_counts_keep_no_original(tmp_path):
    counts = bnglove.count(bnglove.read_texts(["Top SECRET, of course"] * 9))
    counts.save(tmp_path / "a")
    assert b"SECRET" not in pickle.dumps(counts) + (tmp_path / "a").read_bytes()
