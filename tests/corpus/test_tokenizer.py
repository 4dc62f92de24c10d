import os
import pickle
import sys
import threading

import pytest

import bnglove
from bnglove import Tokenizer
from bnglove.corpus import workers

JAPANESE = "昨日、東京で美しい猫を見ました。"
KOREAN = "어제 재미있는 영화를 봤어요!"
CHINESE = "我们昨天在北京看电影。"


@pytest.mark.parametrize(
    ("tokenizer", "text", "expected"),
    [
        (Tokenizer(), "Hi, you\u3000two", "Hi, you two"),
        (Tokenizer("words"), "Don’t pay $3.50—it's (naïve).", "Don't pay 3.50 it's naïve"),
        (Tokenizer("words"), "cafe\u0301 हिन्दी, Ελλάδα", "café हिन्दी Ελλάδα"),
        (Tokenizer("words", lowercase=True, stop_words=["THE"]), "The theme", "theme"),
        (Tokenizer(nfkc=True, stop_words=["ＯＫ"]), "ＡＢ ｶﾞｽ OK", "AB ガス"),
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


@pytest.mark.parametrize("kind", ["whitespace", "words"])
@pytest.mark.parametrize(
    ("texts", "language"), [([JAPANESE], "japanese"), ([CHINESE] * 30 + [JAPANESE], "chinese")]
)
def test_unsegmented_text_gets_a_warning(kind, texts, language):
    with pytest.warns(UserWarning, match=f"tokenizer='{language}'"):
        bnglove.read_texts(texts, tokenizer=kind)


def test_segmented_text_gets_none():
    assert bnglove.read_texts([" ".join(Tokenizer("japanese")(JAPANESE)), KOREAN]).n_tokens == 13


class TestWorkers:
    texts = tuple(f"w{n % 97} w{n}" for n in range(3000))

    @pytest.fixture(autouse=True)
    def start_at_once(self, monkeypatch):
        monkeypatch.setattr(workers, "_SECONDS_BEFORE_WORKERS", 0)
        monkeypatch.setattr(workers, "_BATCH_LENGTH", 500)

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
        assert word in Tokenizer(kind)(frame.format(word))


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
