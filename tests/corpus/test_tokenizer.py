import os
import pickle
import random
import sys
import threading

import numpy as np
import pytest

import bnglove
from bnglove import Tokenizer
from bnglove.corpus import layout, scanning, unsegmented

JAPANESE = "昨日、東京で美しい猫を見ました。"
KOREAN = "어제 재미있는 영화를 봤어요!"
CHINESE = "我们昨天在北京看电影。"
THAI = "เมื่อวาน นี้ ฉัน ไป ดู ภาพยนตร์ ที่ กรุงเทพมหานคร กับ เพื่อน"


@pytest.mark.parametrize(
    ("tokenizer", "text", "expected"),
    [
        (Tokenizer(), "Hi, you\u3000two", "hi you two"),
        (Tokenizer("whitespace"), "Hi, you\u3000two", "Hi, you two"),
        (Tokenizer(lambda text: text.split("/")), "My/X", "My X"),
        (Tokenizer("japanese"), "Googleで探す", "google で 探す"),
        (Tokenizer("words"), "Don’t pay $3.50—it's (naïve).", "don't pay 3.50 it's naïve"),
        (Tokenizer(lowercase=False), "cafe\u0301 हिन्दी, Ελλάδα", "café हिन्दी Ελλάδα"),
        (Tokenizer("words", lowercase=True, stop_words=["THE"]), "The theme", "theme"),
        (Tokenizer("whitespace", nfkc=True, stop_words=["ＯＫ"]), "ＡＢ ｶﾞｽ OK", "AB ガス"),
        (Tokenizer(lambda text: text.split("/"), lowercase=True), "My Name/X", "my name x"),
        (Tokenizer("japanese"), JAPANESE, "昨日 東京 で 美しい 猫 を 見 まし た"),
        (
            Tokenizer("japanese", pos=["noun", "verb"], base_forms=True),
            JAPANESE,
            "昨日 東京 猫 見る",
        ),
        (Tokenizer("japanese", pos="名詞,固有名詞"), JAPANESE, "東京"),
        (Tokenizer("japanese", pos="名詞, 固有名詞"), JAPANESE, "東京"),
        (Tokenizer("words", stop_words=["the\r\n"]), "the cat", "cat"),
        (Tokenizer("korean", pos="noun"), KOREAN, "영화"),
        (Tokenizer("korean", pos=["verb", "adjective"], base_forms=True), KOREAN, "재미있다 보다"),
        (Tokenizer("chinese"), CHINESE, "我们 昨天 在 北京 看 电影"),
        (Tokenizer("chinese", pos="noun"), CHINESE, "北京 电影"),
    ],
)
def test_calling_and_reading_give_the_same_tokens(tokenizer, text, expected):
    assert " ".join(tokenizer(text)) == expected
    corpus = bnglove.read_texts([text, "", text], tokenizer=tokenizer)
    assert list(corpus) == [tokenizer(text), [], tokenizer(text)]


def test_a_very_long_japanese_document():
    assert Tokenizer("japanese")(JAPANESE * 3000) == Tokenizer("japanese")(JAPANESE) * 3000


def test_pickling():
    tokenizer = Tokenizer("japanese", pos="noun", stop_words=["猫"])
    assert pickle.loads(pickle.dumps(tokenizer))(JAPANESE) == ["昨日", "東京"]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("japanes", {}, "must be one of"),
        ("japanese", {"pos": "名詞,動詞"}, "one by one"),
        ("words", {"pos": "noun"}, "pos= needs"),
        ("chinese", {"base_forms": True}, "base_forms=True needs"),
        ("japanese", {"pos": "nouns"}, "did you mean 'noun'"),
        ("words", {"stop_words": "english"}, "list of words"),
    ],
)
def test_options_that_cannot_apply(kind, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Tokenizer(kind, **options)


def test_a_missing_extra_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(ImportError, match=r'pip install "bnglove\[chinese\]"'):
        Tokenizer("chinese")(CHINESE)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"lowercase": False}, {"nfkc": True, "stop_words": ["A", "b", "a-e"]}, {"edition": 1}],
    ids=str,
)
def test_words_from_the_scanner_equal_those_of_a_call(monkeypatch, threads, options):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 400)
    rng, tokenizer = random.Random(0), Tokenizer(**options)
    # What joins words, what normalising or lowering changes, and several kinds of whitespace.
    characters = "aAbe12.,'’_-\u200d\xad\u0301İΣßﬁ¨½\u1100\u1161語😀\ud83d\0"
    characters += "   \t\n\x1f\xa0\u2000\u3000"
    texts = ["".join(rng.choices(characters, k=rng.randint(0, 60))) for _ in range(3000)]
    expected = bnglove.Corpus(map(tokenizer, texts))
    corpus = bnglove.read_texts(texts, tokenizer=tokenizer, threads=threads)
    assert list(corpus) == list(expected)
    assert corpus._content.words == expected._content.words


def test_saved_settings_keep_their_case():
    settings = {"tokenizer": "words", "lowercase": False}
    assert Tokenizer.from_settings(settings)("A, b") == ["A", "b"]
    assert "lowercase=False, edition=1" in repr(Tokenizer.from_settings(settings))
    assert repr(Tokenizer.from_settings(bnglove.read_texts(["A"]))) == "Tokenizer('words')"


@pytest.mark.parametrize(
    ("texts", "remedy"),
    [
        ([JAPANESE], "language='ja'"),
        ([CHINESE] * 30 + [JAPANESE], "language='zh'"),
        ([THAI.replace(" ", "")], "language='th'"),
        (["ภาษาไทยง่ายมาก"], "language='th'"),
        (["ຂ້ອຍໄປເບິ່ງຮູບເງົາກັບໝູ່ມື້ວານນີ້"], "language='lo'"),
        (["ខ្ញុំបានទៅមើលកុនជាមួយមិត្តភក្តិ"], "language='km'"),
        (["မနေ့ကသူငယ်ချင်းနဲ့ရုပ်ရှင်သွားကြည့်တယ်။"], "language='my'"),
    ],
)
def test_unsegmented_text_is_refused_unless_it_is_given_as_tokens(texts, remedy):
    with pytest.raises(ValueError, match=remedy):
        bnglove.read_texts(texts)
    with pytest.warns(UserWarning, match=remedy):
        bnglove.read_texts(texts, tokenizer="whitespace")


def test_segmented_text_is_read():
    segmented = " ".join(Tokenizer("japanese")(JAPANESE))
    assert bnglove.read_texts([segmented, KOREAN, THAI]).n_tokens == 23
    assert bnglove.read_texts(["国際_連合_安全_保障_理事会"]).n_tokens == 1


def test_a_text_is_judged_whole_unless_it_is_long(monkeypatch):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 400)
    english = ["Some plain words in English."] * 300
    with pytest.warns(UserWarning, match="Part of the text has no spaces"):
        assert len(bnglove.read_texts([JAPANESE] * 30 + english)) == 330
    with pytest.raises(ValueError, match="no spaces"):
        bnglove.read_texts(english + [JAPANESE] * 300)

    monkeypatch.setattr(unsegmented, "_CHARACTERS_TO_JUDGE", 1000)
    with pytest.raises(ValueError, match="no spaces"):
        bnglove.read_texts(iter(lambda: JAPANESE, None))  # which never ends


class TestWorkers:
    texts = tuple(f"w{n % 97} w{n}" for n in range(3000))

    @pytest.fixture(autouse=True)
    def start_at_once(self, monkeypatch):
        monkeypatch.setattr(scanning, "_SECONDS_BEFORE_WORKERS", 0)
        monkeypatch.setattr(scanning, "_BATCH_LENGTH", 500)

    def test_other_processes_give_the_same_documents(self):
        corpus = bnglove.read_texts(
            self.texts, tokenizer=lambda text: [*text.split(), str(os.getpid())], threads=2
        )
        assert [" ".join(tokens[:-1]) for tokens in corpus] == list(self.texts)
        assert len({tokens[-1] for tokens in corpus}) > 1

    def test_a_function_that_cannot_be_pickled_stays_here(self):
        lock = threading.Lock()
        corpus = bnglove.read_texts(self.texts, tokenizer=lambda t: lock and t.split(), threads=2)
        assert corpus.n_tokens == 6000

    def test_an_error_in_a_worker_reaches_the_caller(self):
        with pytest.raises(ZeroDivisionError):
            bnglove.read_texts(
                self.texts, tokenizer=lambda text: [str(1 / ("w2999" not in text))], threads=2
            )


@pytest.mark.parametrize(
    ("kind", "frame"),
    [("chinese", "我在{}喝"), ("japanese", "私は{}で飲む"), ("korean", "나는 {}에서 마신다")],
)
def test_foreign_words_stay_whole(kind, frame):
    for word in ["Zürich", "café", "Москва", "Αθήνα", "مصر", "हिन्दी", "Đặng", "Straße"]:
        assert word.lower() in Tokenizer(kind)(frame.format(word))


def test_every_korean_token_can_be_exported(tmp_path):
    tokens = Tokenizer("korean")("2021. 3. 15. 개봉")
    assert tokens == ["2021._3._15.", "개봉"]
    bnglove.Embedding([[1], [2]], tokens).save_word2vec_format(tmp_path / "a.vec")


@pytest.mark.parametrize(
    ("kind", "text", "word"),
    [
        ("japanese", "昨日は鬼滅の刃を読んだ", "鬼滅の刃"),
        ("chinese", "我喜欢看流浪地球这部电影", "流浪地球"),
        ("korean", "나는 푸른고래학교를 봤다", "푸른고래학교"),
    ],
)
def test_the_users_words(kind, text, word):
    tokenizer = Tokenizer(kind, user_words=[word], pos="noun")
    assert word in tokenizer(text)
    assert word not in Tokenizer(kind)(text)
    counts = bnglove.count(bnglove.read_texts([text], tokenizer=tokenizer), min_count=1)
    assert Tokenizer.from_settings(counts)(text) == tokenizer(text)


def test_faults_in_the_users_words():
    with pytest.raises(ValueError, match="give phrases="):
        Tokenizer("words", user_words=["a"])
    with pytest.raises(ValueError, match="'a b', which is not one word"):
        Tokenizer("chinese", user_words=["a b"])


def test_chinese_words_are_the_same_whether_or_not_they_are_tagged():
    rng = np.random.default_rng(0)
    letters = [*"我们在喝水Zürich1ßя\u0301の，. \r\n\0-+々😀", "中国"]
    texts = ["".join(rng.choice(letters, 12)) for _ in range(300)]
    cut = Tokenizer("chinese")
    tagged = Tokenizer("chinese", pos=list("abcdefghijklmnopqrstuvxyz"))
    assert list(map(cut, texts)) == list(map(tagged, texts))
    assert cut("ü喝Zürich1。\r\nя ßя") == ["ü", "喝", "zürich1", "я", "ßя"]
