import random
import sys
import tempfile

import pytest

import bnglove
from bnglove.corpus import layout
from tests.helpers import cells

SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]


def test_no_final_newline(write):
    counts = bnglove.count(bnglove.read_corpus(write("a b")), min_count=1)
    assert cells(counts) == {("a", "b"): 1}


@pytest.mark.parametrize("tokenizer", ["whitespace", str.split])
@pytest.mark.parametrize(
    "content",
    [
        "a b c\nc a\n\n",
        "\n\na b c\n\n \nc a\n",
        "\ufeffa b c\nc a\n",
        "a b c\r\nc a\r\n",
        "a b c\rc a\r",
        " a\tb\u3000c \nc\u00a0a",
    ],
)
def test_untidy_files_count_like_the_clean_one(write, content, tokenizer):
    corpus = bnglove.read_corpus(write(content), tokenizer=tokenizer)
    counts = bnglove.count(corpus, min_count=1)
    assert counts.words == ["a", "c", "b"]
    assert cells(counts) == {("a", "b"): 1, ("a", "c"): 2, ("b", "c"): 1}


def test_a_document_for_every_line(write):
    corpus = bnglove.read_corpus(write("a b\n\nc\n"))
    assert list(corpus) == [["a", "b"], [], ["c"]]
    assert (len(corpus), corpus.n_tokens) == (3, 3)


def test_no_window_crosses_files(write):
    corpus = bnglove.read_corpus([write("a b", "1"), write("", "2"), str(write("\ufeffc d", "3"))])
    assert cells(bnglove.count(corpus, min_count=1)) == {("a", "b"): 1, ("c", "d"): 1}


def test_a_long_token_is_kept_whole(write):
    long = "é" * 1000
    assert list(bnglove.read_corpus(write(f"{long} {long}x a"))) == [[long, long + "x", "a"]]


@pytest.mark.parametrize("tokenizer", ["whitespace", str.split])
@pytest.mark.parametrize("threads", [1, 3])
def test_scanner_equals_str_split(write, monkeypatch, threads, tokenizer):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 97)
    rng = random.Random(0)
    # These share their first bytes with whitespace, or sit next to it in Unicode.
    letters = "aab\x01\x1b\x84\xa1\u167f\u1681\u200b\u2027\u2060\u3001あ語😀"
    spaces = [space for space in SPACES if space not in "\r\n"]
    lines = [
        "".join(
            "".join(rng.choices(letters, k=rng.randint(0, 12))) + rng.choice(spaces)
            for _ in range(rng.randint(0, 40))
        )
        for _ in range(300)
    ]
    path = write("\n".join(lines) + "\n")
    corpus = bnglove.read_corpus(path, threads=threads, tokenizer=tokenizer)
    assert list(corpus) == [line.split() for line in lines]


def test_words_whose_keys_coincide_stay_apart(write):
    words = ["a" * n for n in range(1, 40)] + ["ab", "abb", "aab", "abab", "ababab", "abababab"]
    assert list(bnglove.read_corpus(write(" ".join(words * 2)))) == [words * 2]


def test_tokenizer_sees_lines_without_their_endings(write):
    corpus = bnglove.read_corpus(write("a,b c\r\nd"), tokenizer=lambda line: line.split(","))
    assert list(corpus) == [["a", "b c"], ["d"]]


@pytest.mark.parametrize("encoding", ["cp932", "utf-16", "utf-8-sig"])
def test_other_encodings(write, encoding):
    path = write("猫\u3000表\r\n犬".encode(encoding))
    assert list(bnglove.read_corpus(path, encoding=encoding)) == [["猫", "表"], ["犬"]]


@pytest.mark.parametrize(
    "content", ["猫 犬".encode("cp932"), "a b".encode("utf-16"), "a b".encode("utf-16-le")]
)
def test_wrong_encoding_names_the_file_and_the_option(write, content):
    with pytest.raises(ValueError, match=r"news\.txt.*encoding="):
        bnglove.read_corpus(write(content, "news.txt"))


def test_endless_token_is_refused(write, monkeypatch):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 50)
    assert bnglove.read_corpus(write("a " + "x" * 50 + " b")).n_tokens == 3
    with pytest.raises(ValueError, match="without whitespace"):
        bnglove.read_corpus(write("x" * 200))


def test_bad_arguments(write, tmp_path):
    path = write("a")
    with pytest.raises(FileNotFoundError, match="absent"):
        bnglove.read_corpus([path, tmp_path / "absent"])
    with pytest.raises(ValueError, match="folder or archive is empty"):
        bnglove.read_corpus(tempfile.mkdtemp(dir=tmp_path))
    with pytest.raises(ValueError, match="paths is empty"):
        bnglove.read_corpus([])
    with pytest.raises(TypeError, match="Corpus"):
        bnglove.read_corpus([["a", "b"]])
    with pytest.raises(TypeError, match="open file"), path.open() as stream:
        bnglove.read_corpus(stream)
    with pytest.raises(ValueError, match="encoding='klingon'"):
        bnglove.read_corpus(path, encoding="klingon")
    with pytest.raises(TypeError, match="tokenizer must be a function"):
        bnglove.read_corpus(path, tokenizer=3)
    with pytest.raises(TypeError, match="list of tokens"):
        bnglove.read_corpus(path, tokenizer=str.lower)
