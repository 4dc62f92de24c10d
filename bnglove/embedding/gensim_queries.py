"""The part of `Embedding` that answers the other queries of gensim's ``KeyedVectors``."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.checks import check_finite, check_flag, check_integer
from bnglove._utils.messages import brief
from bnglove._utils.words import is_number, token_list
from bnglove.embedding.documents import earth_movers_distance
from bnglove.embedding.geometry import unit_vectors, with_lengths
from bnglove.embedding.queries import Key, Queries, Term, Terms, check_flat

_COSMUL_FLOOR = 1e-6  # gensim's, under the product of the negative terms

_CANNOT_CHANGE = "an Embedding cannot change, so make another with Embedding(vectors, words)"
_NO_COUNTS = "for counts = bnglove.count(corpus), use dict(zip(counts.words, counts.frequencies))"
_ONE_CALL = "one call trains; for more text, train again on all of it, and use align_to"
_INSTEAD = {
    **dict.fromkeys(("add_vector", "add_vectors", "unit_normalize_all"), _CANNOT_CHANGE),
    **dict.fromkeys(("resize_vectors", "intersect_word2vec_format"), _CANNOT_CHANGE),
    **dict.fromkeys(("get_vecattr", "set_vecattr", "sort_by_descending_frequency"), _NO_COUNTS),
    **dict.fromkeys(("init_sims", "fill_norms", "allocate_vecattrs"), "remove the call"),
    **dict.fromkeys(("log_accuracy", "log_evaluate_word_pairs"), "print the Score"),
    "norms": "use np.linalg.norm(vectors, axis=1)",
    "vectors_norm": "use get_normed_vectors",
    "similarity_unseen_docs": "there is no Doc2Vec, so use n_similarity",
    **dict.fromkeys(("train", "build_vocab"), _ONE_CALL),
    **dict.fromkeys(("get_latest_training_loss", "predict_output_word"), "only vectors are kept"),
    "corpus_count": "use len(corpus)",
    "corpus_total_words": "use corpus.n_tokens",
    "epochs": 'use settings["epochs"]',
    **dict.fromkeys(("index2word", "index2entity"), "use index_to_key"),
    "vocab": "use key_to_index",
    "word_vec": "use get_vector",
    "words_closer_than": "use closer_than",
}


class KeyedQueries(Queries):
    """A part of `Embedding`."""

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one word."""
        return self.most_similar(word, topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one word."""
        return self.most_similar(key, topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one vector."""
        query = check_finite("vector", vector)
        terms = query if query.ndim == 1 else [query]  # a matrix must not pass for several terms
        return self.most_similar(terms, topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_cosmul(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Rank words as `most_similar` does, by the 3CosMul of Levy and Goldberg (2014).

        A word's score is the product of its (1 + cosine) / 2 with the positive terms, divided by
        the same product for the negative ones. The terms take no weights.
        """
        self._check_cosine("most_similar_cosmul")
        terms, signs = self._weighted_terms(positive, negative)
        if not set(signs) <= {1, -1} or 1 not in signs:
            raise ValueError("most_similar_cosmul needs a positive term, and takes no weights")
        vectors, excluded = self._as_queries(terms)
        span = self._first(restrict_vocab)
        products: dict[float, Any] = {1: 1, -1: 1}
        for vector, sign in zip(vectors, signs, strict=True):
            products[sign] *= (1 + self._space.similarities_to(vector, span)) / 2
        scores = products[1] / (products[-1] + _COSMUL_FLOOR)
        return self._ranked(scores, 0, topn, [place for each in excluded for place in each])

    def most_similar_to_given(self, key1: Key, keys_list: Iterable[Key]) -> Key:
        """Return the word of `keys_list` that is nearest to `key1`."""
        if not (keys := token_list(keys_list, "keys_list")):
            raise ValueError("keys_list is empty; give at least one word")
        return keys[int(self.distances(key1, keys).argmin())]

    def distances(self, word_or_vector: Term, other_words: Iterable[Key] = ()) -> Floats:
        """Return the `distance` to each of `other_words`, or to every word if there are none."""
        places = list(map(self._asked, token_list(other_words, "other_words")))
        (query,), _ = self._as_queries([word_or_vector])
        chosen = np.array(places) if places else slice(None)
        return float(self.geometry == "cosine") - self._space.similarities_to(query, chosen)

    def closer_than(self, key1: Key, key2: Key) -> list[Any]:
        """Return the words that are nearer to `key1` than `key2` is, in the words' order."""
        return self._keys_at(np.flatnonzero(self._is_nearer(key1, key2)))

    def rank(self, key1: Key, key2: Key) -> int:
        """Return the rank of `key2` among the neighbours of `key1`. The nearest has rank 1."""
        return 1 + int(np.count_nonzero(self._is_nearer(key1, key2)))

    def _is_nearer(self, key1: Key, key2: Key) -> Numbers:
        distances = self.distances(key1)
        is_nearer = distances < distances[self._asked(key2)]
        is_nearer[self._asked(key1)] = False
        return is_nearer

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """Return two words' cosine, divided by the sum of the `topn` highest cosines of `wa`."""
        self._check_cosine("relative_cosine_similarity")
        nearest = self.similar_by_word(wa, check_integer("topn", topn))
        if (total := sum(cosine for _, cosine in nearest)) == 0:
            raise ValueError(f"{brief(wa)} has no similar word to compare with")
        return self.similarity(wa, wb) / total

    def get_mean_vector(
        self,
        keys: Iterable[Term],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Floats:
        """Return the mean of some words' vectors, or zero if none is known.

        Parameters
        ----------
        keys : iterable of str or of vectors
        weights : array_like, optional
            One for each key. The sum is divided by the sum of their sizes.
        pre_normalize, post_normalize : bool
            Whether to scale each word's vector to length 1, and whether to scale the result so.
        ignore_missing : bool
            If false, an unknown word raises a KeyError.

        Returns
        -------
        ndarray
        """
        check_flat(self, "a mean of vectors")
        if not (terms := token_list(keys, "keys")):
            raise ValueError("keys is empty; give at least one word")
        masses = np.ones(len(terms)) if weights is None else check_finite("weights", weights)
        if masses.shape != (len(terms),):
            raise ValueError(f"weights needs one number for each key, got {brief(weights)}")
        check_flag("ignore_missing", ignore_missing)

        is_key = [isinstance(term, str) or is_number(term) for term in terms]
        named = terms if all(is_key) else list(itertools.compress(terms, is_key))
        places = self._places(named) if ignore_missing else list(map(self._place, named))
        vectors = self._rows(places, check_flag("pre_normalize", pre_normalize))
        if named is not terms:
            given = [term for term, key in zip(terms, is_key, strict=True) if not key]
            vectors = np.concatenate([vectors, self._as_queries(given)[0]])
            masses = masses[np.argsort(np.logical_not(is_key), kind="stable")]
        if -1 in places:
            masses = np.where(np.pad(places, (0, len(terms) - len(places))) < 0, 0, masses)

        total = masses.dot(vectors)
        if check_flag("post_normalize", post_normalize):
            return unit_vectors(total).astype(self._vectors.dtype)
        return (total / (sum(map(abs, masses.tolist())) or 1)).astype(self._vectors.dtype)

    def _rows(self, places: list[int], are_normed: bool) -> Floats:
        return self._by_cosine.points_at(places) if are_normed else self._vectors.take(places, 0)

    def n_similarity(self, ws1: Iterable[Key], ws2: Iterable[Key]) -> float:
        """Return the cosine of the mean vectors of two lists. Unknown words are passed over."""
        first, second = (
            unit_vectors(self.get_mean_vector(each, None, False)) for each in (ws1, ws2)
        )
        return float(first @ second)

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[float, Any]]:
        """Return (cosine, word) for each word against the mean of them all, the highest first.

        Unknown words are left out with a warning. Without `use_norm`, the vectors keep their
        lengths, both in the mean and in the result.
        """
        check_flat(self, "a mean of vectors")
        listed = token_list(words, "words")
        if not (places := self._known_places(listed, "words")):
            raise ValueError(f"none of {brief(listed)} is in the vocabulary")
        if len(places) < len(listed):
            unknown = [word for word in listed if not self.has_index_for(word)]
            warnings.warn(f"Left out, as not in the vocabulary: {brief(unknown)}.", stacklevel=2)
        vectors, keys = self._rows(places, check_flag("use_norm", use_norm)), self.index_to_key
        scores = (vectors @ unit_vectors(vectors.mean(axis=0))).tolist()
        ranked = sorted(zip(scores, map(self.words.__getitem__, places), places, strict=True))
        return [(score, keys[place]) for score, _, place in reversed(ranked)]

    def doesnt_match(self, words: Iterable[Key]) -> Any:
        """Return the word that lies farthest from the mean of them all."""
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """Return the word mover's distance of two token lists (Kusner and others 2015).

        Unknown tokens are passed over, and a list with no known token is infinitely far away.
        With `norm`, the vectors are first scaled to length 1.
        """
        check_flat(self, "the word mover's distance")
        sides: list[Any] = []
        for name, document in (("document1", document1), ("document2", document2)):
            if not (tally := Counter(self._known_places(document, name))):
                return math.inf
            vectors, uses = self._vectors[list(tally)].astype(float), np.array([*tally.values()])
            sides += [unit_vectors(vectors) if check_flag("norm", norm) else vectors, uses]
        return earth_movers_distance(*sides)

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> Floats:
        """Return the cosine of one vector with each row of a matrix."""
        one, rows = check_finite("vector_1", vector_1), check_finite("vectors_all", vectors_all)
        rows, lengths = with_lengths(rows)
        return rows @ unit_vectors(one) / lengths

    def _check_cosine(self, operation: str) -> None:
        if self.geometry != "cosine":
            raise ValueError(f"{operation} needs cosines, and this geometry is {self.geometry}")

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            if name in _INSTEAD:
                raise AttributeError(f"gensim's {name} does not exist here: {_INSTEAD[name]}")
            if name in ("similarity_interval", "neighbours"):
                raise AttributeError(f"error bars need the fit itself, so write fit.{name}")
            return object.__getattribute__(self, name)
