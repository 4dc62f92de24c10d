"""The parts of `Embedding` that hold the vectors, compare words and find their neighbours."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_choice, check_finite, check_flag, check_integer
from bnglove._utils.messages import brief, keyword
from bnglove._utils.threads import resolve_threads
from bnglove._utils.words import (
    INTEGER_KEYS,
    UnknownWordError,
    WordIndex,
    has_integer_keys,
    is_number,
    token_list,
)
from bnglove.corpus.entries import Vocabulary
from bnglove.embedding.geometry import (
    GEOMETRIES,
    Cosine,
    answers_on_threads,
    check_inside,
    largest,
)

Key: TypeAlias = str | int  # a word, an id, or a word's position

Term: TypeAlias = str | ArrayLike  # a key, or a vector
Terms: TypeAlias = Term | Iterable[Term | tuple[Term, float]] | None
Ranking: TypeAlias = list[tuple[Any, float]]  # words or ids, with their similarities


class Lookup:
    """The first part of `Embedding`."""

    def _adopt(
        self, vectors: Floats, words: Iterable[Key], settings: dict[str, Any], geometry: str
    ) -> None:
        self._index = WordIndex(words)
        self._vectors = vectors
        self._vectors.flags.writeable = False  # the geometry caches what follows from them
        self.settings = settings
        if self._index.has_integers:
            settings[INTEGER_KEYS] = True
        if vectors.ndim != 2 or len(vectors) != len(self.words):
            raise ValueError(
                f"vectors has shape {vectors.shape}, and {len(self.words)} words need "
                f"shape ({len(self.words)}, dimensions)"
            )
        self._space = GEOMETRIES[check_choice("geometry", geometry, GEOMETRIES)](vectors)
        self._by_cosine = self._space if isinstance(self._space, Cosine) else Cosine(vectors)
        self._position = self._index.positions.get  # of a word as it is spelled, or None

    @property
    def words(self) -> list[str]:
        """The words, in the order of the vectors. An integer id is here as its digits."""
        return self._index.words

    @property
    def vectors(self) -> Floats:
        """The vectors, one a row; read-only."""
        return self._vectors

    @property
    def geometry(self) -> str:
        """One of "cosine", "euclidean" and "poincare"."""
        return self._space.name

    @property
    def index_to_key(self) -> list[Any]:
        """The same as `words`, except that ids that came as integers are integers."""
        return self._keys[0]

    @property
    def key_to_index(self) -> Mapping[Any, int]:
        """The position of each of `index_to_key`; read-only."""
        return self._keys[1]

    @cached_property
    def _has_integer_keys(self) -> bool:
        return has_integer_keys(self.settings)

    @property
    def _has_ids(self) -> bool:
        """Whether the words are ids, as integers or as text, so that no number is a position."""
        return self._has_integer_keys or self._index.is_numbered

    @cached_property
    def _keys(self) -> tuple[list[Any], Mapping[Any, int]]:
        index = self._index
        return index.as_keys() if self._has_integer_keys else (index.words, index.positions)

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        return self._vectors.shape[1]

    def get_index(self, key: Key, default: int | None = None) -> int:
        """Return a word's position. For an unknown word, return `default` if there is one."""
        if isinstance(key, str) and (place := self._position(key, default)) is not None:
            return place
        try:
            return self._place(key)
        except KeyError:
            if default is None:
                raise
            return default

    def has_index_for(self, key: Key) -> bool:
        """Return whether this is a known word or id, or the position of a word."""
        return self.get_index(key, -1) >= 0

    def get_vector(self, key: Key, norm: bool = False) -> Floats:
        """Return a word's vector, scaled to length 1 if `norm` is true."""
        place = self._place(key)
        return (
            self._by_cosine.points_at(place) if check_flag("norm", norm) else self._vectors[place]
        )

    def get_normed_vectors(self) -> Floats:
        """Return all the vectors, each scaled to length 1. A zero vector stays zero."""
        return self._by_cosine.points_at(slice(None))

    def _place(self, key: Any) -> int:
        if isinstance(key, str) and (place := self._position(key)) is not None:
            return place
        if not is_number(key):
            return self._index.find(key)
        if self._has_integer_keys:
            if key not in self:
                raise UnknownWordError(key, [])
            return self._index.positions[str(key)]
        is_graph = self.settings.get("counts", {}).get("graph")
        if self._has_ids or (is_graph and str(key) in self):
            raise self._ambiguous(key, "node" if is_graph else "item")
        if not 0 <= key < len(self):
            raise KeyError(f"{key} is not the position of any of the {len(self):,} words")
        return int(key)

    def _asked(self, key: Any) -> int:
        """Find a query's word, which unlike a look-up's is tokenised as the text was."""
        if isinstance(key, str):
            place = self._position(key)
            return Vocabulary(self._index, self.settings).find(key) if place is None else place
        if is_number(key) and not self._has_ids and str(key) in self:
            raise self._ambiguous(key, "word")
        return self._place(key)

    def _ambiguous(self, key: int, kind: str) -> TypeError:
        for_all = ". To ask with integers, use Embedding(vectors, map(int, words))" * self._has_ids
        return TypeError(
            f"{key} may be a position, or the {kind} of that name; for the {kind}, write '{key}', "
            f"and for the position, words[{key}]{for_all}"
        )

    def _known_places(self, keys: Iterable[Any], name: str) -> list[int]:
        return [place for place in self._places(token_list(keys, name)) if place >= 0]

    def _places(self, keys: list[Any]) -> list[int]:
        """Return each key's position, or -1."""
        are_words = set(map(type, keys)) == {str}
        return list(map(self._position if are_words else self.get_index, keys, [-1] * len(keys)))

    def _first(self, restrict_vocab: int | None) -> slice:
        if restrict_vocab is None:
            return slice(0, len(self))
        return slice(0, check_integer("restrict_vocab", restrict_vocab))

    def __getitem__(self, words: Key | Iterable[Key]) -> Floats:
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self._vectors[self._place(words)]
        return self._vectors.take(list(map(self._place, words)), 0)

    def __contains__(self, word: object) -> bool:
        if not isinstance(word, str) and is_number(word) and self._has_ids:
            word = str(word)
        return self._position(word) is not None  # type: ignore[call-overload]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.index_to_key)

    def __len__(self) -> int:
        return len(self._vectors)


def word_index(embedding: Lookup) -> WordIndex:
    """Return the index of an embedding's words, which must not be changed."""
    return embedding._index


def places_of_tokens(embedding: Lookup, tokens: list[Any]) -> Ints:
    """Return the position of each token, or -1. A token that could never be known is refused."""
    samples = dict(zip(map(type, tokens), tokens, strict=True))  # one of each type
    if samples.keys() - {str}:
        for sample in samples.values():
            check_takes_ids(embedding, WordIndex([sample], "a document").has_integers)
        tokens = list(map(str, tokens))
    return embedding._index.places_of(tokens)


def check_takes_ids(embedding: Lookup, are_given: bool) -> None:
    """Refuse documents of integers, if the vectors are those of a text's words."""
    if are_given and not embedding._has_ids:
        raise TypeError(
            "the documents hold integers, and the vectors are those of words such as "
            f"{brief(embedding.words[:3])}; give the tokens as strings"
        )


def check_flat(embedding: Lookup, operation: str) -> None:
    """Refuse an operation that adds vectors, if they are points of the Poincaré ball."""
    if embedding.geometry == "poincare":
        raise ValueError(
            f"{operation} has no meaning in the Poincaré ball; ask for the neighbours of one "
            "word, or for distance, depth or is_a_score"
        )


class Queries(Lookup):
    """A part of `Embedding`."""

    def similarity(self, a: Key, b: Key) -> float:
        """Return two words' cosine, or 0 if either is zero. Other geometries give -`distance`."""
        return self._space.similarity(self._asked(a), self._asked(b))

    def distance(self, a: Key, b: Key) -> float:
        """Return the hyperbolic or Euclidean distance of two words, or 1 minus their cosine."""
        return (self.geometry == "cosine") - self.similarity(a, b)

    @overload
    def most_similar(
        self,
        positive: Terms = ...,
        negative: Terms = ...,
        topn: int = ...,
        clip_start: int = ...,
        clip_end: int | None = ...,
        restrict_vocab: int | None = ...,
    ) -> Ranking: ...

    @overload
    def most_similar(
        self,
        positive: Terms = ...,
        negative: Terms = ...,
        *,
        topn: None,
        clip_start: int = ...,
        clip_end: int | None = ...,
        restrict_vocab: int | None = ...,
    ) -> Floats: ...

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
    ) -> Ranking | Floats:
        """Return the most similar words, other than those given.

        Parameters
        ----------
        positive, negative : str, vector, or list of those
            The query adds up the first and subtracts the second. As in gensim, words count as
            unit vectors for cosines, and vectors as they are. A pair ``(word, weight)`` is added
            with that weight, whichever list it is in. The Poincaré ball takes one term.
        topn : int or None
            With None, the result is an array of every word's similarity, in the words' order.
        clip_start, clip_end : int
            Look only among the words from the first of these positions up to the second.
        restrict_vocab : int, optional
            Look only among this many words, from the first.

        Returns
        -------
        list of (str, float)
            At most `topn` words with their similarities, nearest first. Ties keep the words' order.
        """
        terms, weights = self._weighted_terms(positive, negative)
        if weights != [1]:
            check_flat(self, "adding and subtracting words")
        vectors, excluded = self._as_queries(terms)
        query = vectors[0] if weights == [1] else np.dot(weights, vectors)
        places = [place for each in excluded for place in each]

        span = self._span(clip_start, clip_end, restrict_vocab)
        if topn is not None and self._space.screens and span == slice(0, len(self)):
            return self._nearest(query[None], topn, [places])[0]
        return self._ranked(self._space.similarities_to(query, span), span.start, topn, places)

    def most_similar_batch(
        self, queries: Iterable[Term], topn: int = 10, *, threads: int | None = None
    ) -> list[Ranking]:
        """Return `most_similar` for each of many words or vectors, several times faster.

        Parameters
        ----------
        queries : iterable of str or of vectors
        topn : int
        threads : int, optional
            By default, all the cores.

        Returns
        -------
        list of list of (str, float)
        """
        if isinstance(queries, str) or not isinstance(queries, Iterable):
            raise TypeError(f"queries must be a list of words or vectors, got {brief(queries)}")
        vectors, excluded = self._as_queries(list(queries))
        topn = check_integer("topn", topn, least=0)
        return answers_on_threads(
            lambda run: self._nearest(vectors[run], topn, excluded[run]),
            len(vectors),
            resolve_threads(threads),
        )

    def analogy(self, a: Key, b: Key, c: Key, topn: int = 10) -> Ranking:
        """Complete "`a` is to `b` as `c` is to ...", by the words nearest to b - a + c.

        Parameters
        ----------
        a, b, c : str
        topn : int

        Returns
        -------
        list of (str, float)
        """
        return self.most_similar([b, c], [a], topn)

    def _weighted_terms(self, positive: Terms, negative: Terms) -> tuple[list[Any], list[float]]:
        if isinstance(positive, str) and negative is None:
            return [positive], [1.0]
        if isinstance(negative, numbers.Integral):
            raise TypeError(
                "the second argument is "
                + keyword("negative")
                + "; pass "
                + keyword("topn", negative)
                + " by name, or an id to subtract in a list"
            )
        pairs = [
            term if self._is_weighted(term) else (term, sign)
            for given, sign in ((positive, 1.0), (negative, -1.0))
            for term in self._listed(given)
        ]
        if not pairs:
            raise ValueError("there is nothing to look for; give at least one word or vector")
        weights = [float(weight) for _, weight in pairs]
        if not all(map(math.isfinite, weights)):
            raise ValueError(f"the weights must be finite, got {brief(weights)}")
        return [term for term, _ in pairs], weights

    def _listed(self, given: Any) -> list[Any]:
        """Return one term, or several, as a list. D whole numbers are ids, or else a vector."""
        if given is None:
            return []
        if isinstance(given, str) or not isinstance(given, Iterable) or _is_array_of_floats(given):
            return [given]
        listed = token_list(given, "a query") if hasattr(given, "to_pylist") else list(given)
        if set(map(type, listed)) == {str}:
            return listed
        are_keys = all(map(is_number, listed)) and (
            self._has_ids or len(listed) != self.vector_size
        )
        is_vector = _are_real(listed) and not are_keys
        is_one_pair = self._is_weighted(listed) and not is_number(listed[1])
        return [listed] if listed and (is_vector or is_one_pair) else listed

    def _is_weighted(self, term: Any) -> bool:
        is_pair = isinstance(term, (tuple, list)) and len(term) == 2 and _are_real(term[1:])
        if is_pair and is_number(term[0]) and self._has_ids:
            return True
        return is_pair and not (
            _are_real(term) and (self.vector_size == 2 or not is_number(term[0]))
        )

    def _span(self, start: int, end: int | None, restrict_vocab: int | None) -> slice:
        if restrict_vocab not in (None, 0):  # as in gensim
            return self._first(restrict_vocab)
        start = check_integer("clip_start", start, least=0)
        return slice(start, len(self) if end is None else check_integer("clip_end", end))

    def _as_queries(self, terms: list[Any]) -> tuple[Floats, list[list[int]]]:
        """Return a vector for each term, and the place to leave out if it is a word."""
        vectors = np.empty((len(terms), self.vector_size))
        excluded: list[list[int]] = []
        for row, term in enumerate(terms):
            if isinstance(term, str) or is_number(term):
                excluded.append([place := self._asked(term)])
                vectors[row] = self._space.points_at(place)
            elif np.ndim(term) == 1 and all(map(is_number, term)) and self._has_ids:
                raise TypeError(
                    f"a query must be one id or a vector of floats, got {brief(term)}; for a "
                    "basket, pass its row of document_vectors"
                )
            elif np.shape(term) == vectors.shape[1:]:
                excluded.append([])
                vectors[row] = check_finite("a query", term)
            else:
                raise TypeError(
                    f"a query must be a word or a vector of {self.vector_size} numbers, got "
                    + brief(term)
                )
        if self.geometry == "poincare":
            check_inside("the queries", vectors)
        return vectors, excluded

    def _nearest(self, queries: Floats, topn: int, excluded: list[list[int]]) -> list[Ranking]:
        found = self._space.nearest(queries, check_integer("topn", topn, least=0), excluded)
        return [
            list(zip(self._keys_at(places), scores.tolist(), strict=True))
            for places, scores in found
        ]

    def _ranked(self, scores: Floats, start: int, topn: int | None, excluded: list[int]) -> Any:
        """Rank the words from `start` on, or for None return their scores."""
        if topn is None:
            return scores
        topn = check_integer("topn", topn, least=0)
        best = largest(scores, topn + len(excluded))
        keys, found = self.index_to_key, zip(best.tolist(), scores[best].tolist(), strict=True)
        return [(keys[start + n], score) for n, score in found if start + n not in excluded][:topn]

    def _keys_at(self, places: Ints) -> list[Any]:
        keys = self.index_to_key
        return [keys[place] for place in places.tolist()]


def _is_array_of_floats(given: Any) -> bool:
    return isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind == "f"


def _are_real(values: Iterable[Any]) -> bool:
    return all(isinstance(value, numbers.Real) for value in values)
