"""Real corpora whose rows come from known sources, such as the paragraphs of articles."""

import email
import lzma
import re
import tarfile
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

import bnglove
from benchmarks.data import data_folder

_WIKIPEDIA_WORDS = 2_000_000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_POST_WORDS = range(8, 36)
_EXCERPT_WORDS, _LONG_PARAGRAPH = 10, 60


class Rows(NamedTuple):
    """A corpus, and the column to whose values the labels are dealt."""

    corpus: bnglove.Corpus
    source: str


def _rows(texts, source, **columns):
    return Rows(bnglove.read_texts(texts, metadata=columns), source)


@cache
def articles(parts, n_words=_WIKIPEDIA_WORDS):
    """Return the first articles of Wikipedia "AA", "AB" or "AA AB", as lists of paragraphs."""
    paths = (data_folder() / "data" / "en" / f"enwiki-2018-{part}.txt.xz" for part in parts.split())
    text, found = "".join(lzma.decompress(path.read_bytes()).decode() for path in paths), []
    for match in re.finditer(r"<doc .*?\n.*?\n(.*?)</doc>", text, re.S):
        if (n_words := n_words - len(match[1].split())) < 0:
            break
        found.append([line for line in match[1].splitlines() if line])
    return list(filter(None, found))


def _sentences(article):
    return [sentence for paragraph in article for sentence in _SENTENCE_END.split(paragraph)]


def _in_pieces(pieces_of_articles):
    numbers = np.repeat(np.arange(len(pieces_of_articles)), list(map(len, pieces_of_articles)))
    texts = [piece for pieces in pieces_of_articles for piece in pieces]
    return _rows(texts, "article", article=numbers)


def paragraphs(part):
    return _in_pieces(articles(part))


def sentences(part, n_words=_WIKIPEDIA_WORDS):
    return _in_pieces(list(map(_sentences, articles(part, n_words))))


def novel_sentences():
    chunks = pd.read_csv(data_folder() / "data/en/eltec_novels_sample.tsv.xz", sep="\t", quoting=3)
    return _in_pieces([_sentences(texts) for _, texts in chunks.groupby("novel")["text"]])


def reprints(part):
    """A tenth of the articles run in up to 20 more papers, with other bylines and endings."""
    rng = np.random.default_rng(0)

    def printings(article):
        words = " ".join(article[:8]).split()
        n_more = rng.integers(1, 21) if rng.random() < 0.1 else 0
        ends = [len(words), *(len(words) * rng.uniform(0.7, 1, n_more)).astype(int)]
        bylines = (f"By reporter{rng.integers(500)} of paper{rng.integers(50)}." for _ in ends)
        return [" ".join([line, *words[:end]]) for line, end in zip(bylines, ends, strict=True)]

    return _in_pieces(list(map(printings, articles(part, 4 * _WIKIPEDIA_WORDS))))


def retweets(part):
    """Posts are sentences, and one in ten is passed on, up to 300 times, each with its own link."""
    rng = np.random.default_rng(0)
    posts = [s for a in articles(part, 5 * _WIKIPEDIA_WORDS) for s in _sentences(a)[::12]]

    def with_retweets(post):
        n_more = min(rng.zipf(1.6), 300) if rng.random() < 0.1 else 0
        links = (f"https://t.co/{rng.integers(2**40):x}" for _ in range(n_more))
        return [post, *(f"RT {post} {link}" for link in links)]

    return _in_pieces([with_retweets(post) for post in posts if len(post.split()) in _POST_WORDS])


def unequal_lengths(part, how, rng):
    """Return rows and their random groups, of which the second has far shorter rows.

    Its paragraphs are cut to an "excerpt", or its articles are cut into "sentences".
    """

    def excerpt(paragraph):
        words = paragraph[0].split()
        start = rng.integers(len(words) - _EXCERPT_WORDS + 1)
        return [" ".join(words[start : start + _EXCERPT_WORDS])]

    texts, cut = articles(part), _sentences
    if how == "excerpt":
        lines = (line for article in articles(part, 4 * _WIKIPEDIA_WORDS) for line in article)
        texts, cut = [[line] for line in lines if len(line.split()) > _LONG_PARAGRAPH], excerpt
    is_cut = rng.random(len(texts)) < 0.5
    rows = _in_pieces([cut(t) if c else [" ".join(t)] for t, c in zip(texts, is_cut, strict=True)])
    return rows, is_cut[rows.corpus.metadata["article"]]


def newsgroups(source, half):
    """The "train" or the "test" posts, without their headers. A thread is a subject."""
    posts = []
    with tarfile.open(data_folder() / "data" / "en" / "20news-bydate.tar.xz") as archive:
        for member in archive:
            if member.isfile() and half in member.name.split("/")[-3]:
                head, _, body = (
                    archive.extractfile(member).read().decode("latin-1").partition("\n\n")
                )
                fields = email.message_from_string(head)
                subject = re.sub(r"^(re\W*:\s*)+", "", str(fields["Subject"]).lower().strip())
                posts.append((body, member.name.split("/")[-2], subject, str(fields["From"])))
    texts, *columns = zip(*posts, strict=True)
    return _rows(texts, source, **dict(zip(["group", "thread", "author"], columns, strict=True)))


def table(name, source):
    """One of the public tables, with all its columns."""
    return Rows(bnglove.read_corpus(data_folder() / "data" / name), source)
