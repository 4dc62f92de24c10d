"""Corpora in which the truth is known: words that take over another's uses, or only its rate."""

from typing import NamedTuple

import numpy as np

import bnglove
from benchmarks.data import wikipedia_file
from bnglove.corpus.documents import token_stream
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream

N_PLANTED = 100
_FUNCTION_WORDS = 100  # the most frequent words are never planted
_PARTNER_SHARE = 0.1  # of a word's uses that stand next to one donor
_LIKE_FREQUENCY = 20  # a donor is within this many ranks


def first_tokens(part, n_tokens):
    corpus = bnglove.read_corpus(wikipedia_file(part), tokenizer="whitespace")
    return corpus.subset(np.cumsum(list(map(len, corpus))) <= n_tokens)


def random_halves(corpus, rng):
    return rng.permutation(len(corpus)) % 2


def _tokens(corpus):
    """Return the words, a copy of the ids, and each token's document."""
    words, ids = token_stream(corpus)
    is_end = ids == END_OF_DOCUMENT
    return words, ids.copy(), np.cumsum(is_end) - is_end


def _pairs(ids, fewest_uses, rng, most_uses=np.inf):
    """Yield distinct words, each with a donor of like frequency."""
    frequencies = np.bincount(ids[ids >= 0])
    ranked = np.argsort(-frequencies, kind="stable")[_FUNCTION_WORDS:]
    ranked = ranked[(frequencies[ranked] >= fewest_uses) & (frequencies[ranked] <= most_uses)]
    taken = set()
    while len(taken) < 2 * N_PLANTED:
        first = int(rng.integers(len(ranked)))
        second = first + int(rng.integers(-_LIKE_FREQUENCY, _LIKE_FREQUENCY + 1))
        if first != second and 0 <= second < len(ranked) and not taken & {first, second}:
            taken |= {first, second}
            yield ranked[first], ranked[second]


class Truth(NamedTuple):
    words: list[str]
    partners: set[str]  # whose neighbours the planting changed, as "hong" if "kong" is a donor


def with_changes(corpus, shares_of, fewest_uses, rng, most_uses=np.inf):
    """Let 100 words each take over some uses of a donor. Return the corpus and the truth.

    `shares_of(n)` gives, for the nth word, the share that it takes in each document.
    """
    words, ids, documents = _tokens(corpus)
    frequencies, planted, partners = np.bincount(ids[ids >= 0]), [], set()
    original = ids.copy()
    for number, (word, donor) in enumerate(list(_pairs(ids, fewest_uses, rng, most_uses))):
        places = np.flatnonzero(original == donor)
        ids[places[rng.random(len(places)) < shares_of(number)[documents[places]]]] = word
        planted.append(words[word])

        beside = original[np.r_[places - 1, places + 1]]
        shares = np.bincount(beside[beside >= 0], minlength=len(frequencies)) / frequencies.clip(1)
        partners |= {words[partner] for partner in np.flatnonzero(shares >= _PARTNER_SHARE)}
    return bnglove.Corpus._of(TokenStream(words, ids), {}, dict), Truth(planted, partners)


def with_rates_changed(corpus, is_thinned, fewest_uses, rng):
    """Delete two thirds of the uses of 100 words in some documents. Return the corpus and words."""
    words, ids, documents = _tokens(corpus)
    thinned = [word for word, _ in _pairs(ids, fewest_uses, rng)]
    is_deleted = np.isin(ids, thinned) & is_thinned[documents] & (rng.random(len(ids)) < 2 / 3)
    stream = TokenStream(words, ids[~is_deleted])
    return bnglove.Corpus._of(stream, {}, dict), [words[word] for word in thinned]


def with_excerpts(corpus, is_cut, rng):
    """Cut some documents down to a fifth, which starts anywhere and may wrap round the end."""

    def excerpt(tokens):
        start = rng.integers(len(tokens) + 1)
        return (tokens + tokens)[start : start + round(len(tokens) / 5)]

    return bnglove.Corpus(excerpt(d) if cut else d for d, cut in zip(corpus, is_cut, strict=True))
