"""A corpus that stays in its files, and the parts that workers read."""

import gzip
import io
import sys

import pytest

import bnglove
from bnglove.corpus import layout, reading
from bnglove.corpus.token_ids import documents_of
from tests.helpers import as_text, assert_same_counts, zipf_documents

TEXT = "\ufeffOne two\r\n\r\n猫 犬 two\n\nTHE three\rfour  five\nthe end"


@pytest.mark.parametrize(
    "tokenizer",
    [None, "whitespace", bnglove.Tokenizer(lowercase=True, stop_words=["the"]), str.split],
)
def test_lazy_and_eager_agree(tokenizer, write, monkeypatch):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 16)
    path = write(TEXT * 20)
    lazy, eager = (bnglove.read_corpus(path, tokenizer=tokenizer, lazy=x) for x in (True, False))
    assert list(lazy) == list(bnglove.Corpus(lazy)) == list(eager)
    assert (len(lazy), lazy.n_tokens, lazy.settings) == (len(eager), eager.n_tokens, eager.settings)
    assert_same_counts(bnglove.count(lazy, subsample=0.01), bnglove.count(eager, subsample=0.01))


def test_large_files_are_lazy_by_default(write, monkeypatch):
    path = write(TEXT)
    assert "7 documents" in repr(bnglove.read_corpus(path))
    monkeypatch.setattr(reading, "MOST_BYTES_AT_ONCE", 10)
    assert repr(bnglove.read_corpus(path)) == "<Corpus: lazy, in 1 file(s)>"


def test_it_finds_its_files_from_another_folder(write, tmp_path, monkeypatch):
    monkeypatch.chdir(write("a b").parent)
    corpus = bnglove.read_corpus("text.txt", lazy=True)
    monkeypatch.chdir(tmp_path.parent)
    assert list(corpus) == [["a", "b"]]


def test_a_pipe_can_be_used_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a b\nc\n")))
    corpus = bnglove.read_corpus("-", lazy=True)
    assert list(corpus) == [["a", "b"], ["c"]]
    with pytest.raises(ValueError, match="can be used once"):
        bnglove.count(corpus)


def test_unsegmented_text_is_refused_when_it_is_read(write):
    corpus = bnglove.read_corpus(write("今日はとても良い天気ですね。\n" * 9), lazy=True)
    with pytest.raises(ValueError, match="language='ja'"):
        bnglove.count(corpus)


@pytest.mark.parametrize("options", [{}, {"skip_lines": 1}, {"unit": "file"}], ids=str)
def test_parts_of_any_size_make_up_the_whole(options, write, tmp_path):
    write(TEXT, "a.txt")
    write("", "b.txt")
    write(gzip.compress(TEXT.encode()), "c.txt.gz")
    write(as_text(zipf_documents(0, 5)), "d.txt")
    corpus = bnglove.read_corpus(tmp_path, lazy=True, **options)
    for n_bytes in (1, 2, 3, 7, 30, 100, 10**6):
        parts = list(corpus._content.parts(n_bytes))
        found = [tokens for part in parts for tokens in documents_of(part.batches(1, False))]
        assert found == list(corpus)
        assert options or n_bytes > 30 or len(parts) > 4
