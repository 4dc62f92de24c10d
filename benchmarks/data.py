"""The corpora of docs/data.md, prepared once into .benchmarks/, and generated counts."""

import functools
import lzma
import os
import re
import tarfile
import unicodedata
from pathlib import Path

import numpy as np
from scipy import sparse

import bnglove
from benchmarks import SCRATCH

CACHE = SCRATCH / "corpora"


def data_folder():
    return Path(os.environ["BNGLOVE_DATA"])


def tokenised_file(name, make_documents):
    path = CACHE / f"{name}.txt"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        text = "".join(" ".join(tokens) + "\n" for tokens in make_documents())
        partial = path.with_suffix(".partial")
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    return path


def livedoor_file():
    from examples.livedoor import tokenised_articles

    return tokenised_file("livedoor", lambda: tokenised_articles(data_folder()))


@functools.cache
def livedoor_counts():
    from examples.livedoor import count_as_published

    return count_as_published(bnglove.read_corpus(livedoor_file(), tokenizer="whitespace"))


def english_tokens(text):
    """Lower case, accents stripped, runs of a-z and 0-9."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return re.findall("[a-z0-9]+", plain)


def wikipedia_articles(part):
    packed = (data_folder() / "data" / "en" / f"enwiki-2018-{part}.txt.xz").read_bytes()
    return re.findall(r"<doc .*?\n(.*?)</doc>", lzma.decompress(packed).decode(), re.S)


def wikipedia_file(part="AA"):
    """Part AA or AB, an article a line."""
    return tokenised_file(
        f"wikipedia-{part}", lambda: map(english_tokens, wikipedia_articles(part))
    )


def newsgroups_posts():
    """Yield each post's path in the archive, and its text without the headers."""
    with tarfile.open(data_folder() / "data" / "en" / "20news-bydate.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            text = archive.extractfile(member).read().decode("latin-1")
            yield Path(member.name), text.partition("\n\n")[2]


def newsgroups_file():
    """A post a line: lower-case runs of a-z."""

    def posts():
        return (re.findall("[a-z]+", body.lower()) for _, body in newsgroups_posts())

    return tokenised_file("newsgroups", posts)


def japanese_file():
    """All the words of livedoor in their base forms, an article a line."""
    from examples.livedoor import read_articles

    tokenizer = bnglove.Tokenizer("japanese", lowercase=False, base_forms=True, nfkc=True)
    return tokenised_file(
        "livedoor-all",
        lambda: bnglove.read_texts(read_articles(data_folder()), tokenizer=tokenizer),
    )


@functools.cache
def generated_counts(n_words, n_pairs):
    """Pairs of independent words, the first much more frequent than the last."""
    words = (n_words * np.random.default_rng(0).random((2, n_pairs)) ** 2.5).astype(int)
    cells = words.min(axis=0), words.max(axis=0)
    matrix = sparse.coo_array((np.ones(n_pairs, dtype=int), cells), shape=(n_words, n_words))
    return bnglove.Counts(matrix, map(str, range(n_words)))


def typical_theta(model):
    return np.random.default_rng(0).normal(scale=0.3, size=model.size)
