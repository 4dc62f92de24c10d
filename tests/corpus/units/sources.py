"""Rows that come from known sources."""

import numpy as np

import bnglove
from bnglove.corpus.documents import token_stream
from bnglove.corpus.units.columns import UnitColumns
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.search import units_of_a_question, units_of_a_text
from bnglove.corpus.units.tokens import Tokens

N_WORDS = 20_000
_ZIPF = 1 / (np.arange(N_WORDS) + 5)


def rows_of(sources, seed=0, length=40, own_share=0.2, n_own=40):
    """Return token lists. Each source favours some words of its own, of any frequency."""
    rng = np.random.default_rng(seed)
    own = rng.integers(20, N_WORDS, (np.max(sources) + 1, n_own))
    own[:, : n_own // 4] = rng.integers(20, 400, (len(own), n_own // 4))
    ids = rng.choice(N_WORDS, (len(sources), length), p=_ZIPF / _ZIPF.sum())
    favoured = np.take_along_axis(own[sources], rng.integers(n_own, size=ids.shape), axis=1)
    ids = np.where(rng.random(ids.shape) < own_share, favoured, ids)
    return np.char.add("w", ids.astype(str)).tolist()


def tokens_of(documents):
    return Tokens.of(token_stream(documents))


def question_units(documents, labels, are_times=False, independent=None, threads=1, **metadata):
    corpus = bnglove.Corpus(documents, metadata=metadata)
    levels = Labels(np.unique(labels, return_inverse=True)[1], are_times)
    given = np.arange(len(corpus)), levels, UnitColumns.of(corpus, independent), threads
    return units_of_a_question(token_stream(corpus), tokens_of(corpus), *given)


def text_units(documents, independent=None, **metadata):
    corpus = bnglove.Corpus(documents, metadata=metadata)
    return units_of_a_text(tokens_of(corpus), UnitColumns.of(corpus, independent), 1)


def nouns(units):
    return [each.noun for each in units.partitions]


def share_together(units, sources):
    """Of the pairs of rows from one source, those that are in one unit."""
    cells = np.unique([sources, units.partitions[0].numbers], axis=1, return_counts=True)[1]
    sizes = np.bincount(sources)
    return cells @ (cells - 1) / (sizes @ (sizes - 1))
