"""`Embedding`: words, their vectors, and what can be done with them."""

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bnglove.embedding import evaluation, word2vec_files
from bnglove.embedding.documents import mean_vectors
from bnglove.embedding.evaluation import Score, Spellings
from bnglove.embedding.projector import write_projector
from bnglove.embedding.search import check_has_dimensions, nearest, unit_vectors
from bnglove.support.archive import Record, write_archive
from bnglove.support.arrays import Floats
from bnglove.support.checks import brief, check_finite, check_flag, check_integer
from bnglove.support.extras import require
from bnglove.support.reading import AnyPath
from bnglove.support.words import WordIndex

Term: TypeAlias = str | ArrayLike  # a word or a vector


class Embedding:
    """One vector for each word.

    ``embedding["cat"]`` is a word's vector, and ``embedding[["cat", "dog"]]`` has a row for each.
    ``in``, ``len`` and iteration are over the words. An unknown word raises a KeyError that
    offers close spellings.

    Parameters
    ----------
    vectors : array_like, shape (V, D)
        Copied. float32 stays float32, and anything else becomes float64.
    words : iterable of str, length V

    Attributes
    ----------
    settings : dict
        What made the vectors, if bnglove did. It is saved with them.
    """

    _KIND = "Embedding"  # in a saved file

    def __init__(self, vectors: ArrayLike, words: Iterable[str]) -> None:
        self._adopt(np.array(check_finite("vectors", vectors), order="C"), words, {})

    def _adopt(self, vectors: Floats, words: Iterable[str], settings: dict[str, Any]) -> None:
        self._index = WordIndex(words)
        self._vectors = vectors
        self._vectors.flags.writeable = False  # the unit vectors are cached
        self.settings = settings
        if vectors.ndim != 2 or len(vectors) != len(self.words):
            raise ValueError(
                f"vectors has shape {vectors.shape}, and {len(self.words)} words need "
                f"shape ({len(self.words)}, dimensions)"
            )

    @classmethod
    def _around(
        cls, vectors: Floats, words: Iterable[str], settings: dict[str, Any]
    ) -> "Embedding":
        """Wrap finite vectors without copying them."""
        embedding = cls.__new__(cls)
        embedding._adopt(vectors, words, settings)
        return embedding

    @property
    def words(self) -> list[str]:
        """The words, in the order of the vectors."""
        return self._index.words

    @property
    def vectors(self) -> Floats:
        """The vectors, one a row; read-only."""
        return self._vectors

    def similarity(self, a: str, b: str) -> float:
        """Return the cosine of two words' vectors, or 0 if either is zero."""
        first, second = unit_vectors(self.vectors[[self._index.find(a), self._index.find(b)]])
        return float(np.clip(first @ second, -1, 1))

    def most_similar(
        self,
        positive: Term | Iterable[Term] | None = None,
        negative: Term | Iterable[Term] | None = None,
        topn: int = 10,
    ) -> list[tuple[str, float]]:
        """Return the nearest words by cosine, other than those given.

        Parameters
        ----------
        positive, negative : str, vector, or list of those
            The query adds up the first and subtracts the second. As in gensim, words count as
            unit vectors, and vectors as they are.
        topn : int

        Returns
        -------
        list of (str, float)
            At most `topn` words with their cosines, nearest first. Ties keep the words' order.
        """
        if isinstance(negative, numbers.Integral):
            raise TypeError(f"the second argument is negative=; pass topn={negative} by name")
        added, subtracted = (_terms(given) for given in (positive, negative))
        if not added and not subtracted:
            raise ValueError("there is nothing to look for; give at least one word or vector")

        vectors, excluded = self._as_queries(added + subtracted)
        signs = np.repeat([1.0, -1.0], [len(added), len(subtracted)])
        places = [place for of_term in excluded for place in of_term]
        return self._nearest((signs @ vectors)[None], topn, [places])[0]

    def most_similar_batch(
        self, queries: Iterable[Term], topn: int = 10
    ) -> list[list[tuple[str, float]]]:
        """Return `most_similar` for each of many words or vectors, several times faster.

        Parameters
        ----------
        queries : iterable of str or of vectors
        topn : int

        Returns
        -------
        list of list of (str, float)
        """
        if isinstance(queries, str) or not isinstance(queries, Iterable):
            raise TypeError(f"queries must be a list of words or vectors, got {brief(queries)}")
        vectors, excluded = self._as_queries(list(queries))
        return self._nearest(vectors, topn, excluded)

    def analogy(self, a: str, b: str, c: str, topn: int = 10) -> list[tuple[str, float]]:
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

    def document_vectors(self, documents: Iterable[Iterable[str]]) -> Floats:
        """Return the mean vector of each document's tokens. Unknown tokens are passed over.

        Parameters
        ----------
        documents : Corpus or iterable of iterable of str

        Returns
        -------
        ndarray, shape (documents, D)
            Zero for a document with no known token.
        """
        return mean_vectors(self.vectors, self._index, documents)

    def evaluate_word_pairs(
        self,
        pairs: AnyPath | Iterable[tuple[str, str, float]],
        *,
        case_insensitive: bool = True,
        encoding: str = "utf-8",
    ) -> Score:
        """Correlate the cosines of pairs with people's judgements of them.

        Parameters
        ----------
        pairs : path, pandas.DataFrame or iterable of (str, str, float)
            In a file, the judgement is the first number after the two words.
        case_insensitive : bool
            If true, the first of the words that differ only in case stands for all.
        encoding : str

        Returns
        -------
        Score
            Spearman's correlation over the pairs of known words, and their share of all.
        """
        spellings = Spellings(self.words, check_flag("case_insensitive", case_insensitive))
        return evaluation.score_pairs(self._directions, spellings, pairs, encoding)

    def evaluate_word_analogies(
        self,
        analogies: AnyPath | Iterable[Sequence[str]],
        *,
        restrict_vocab: int | None = None,
        case_insensitive: bool = True,
        encoding: str = "utf-8",
    ) -> Score:
        """Count how often `analogy` puts the expected word first.

        Parameters
        ----------
        analogies : path or iterable of four words
            A file has four words a line, and may start sections with lines like ``: capitals``.
        restrict_vocab : int, optional
            Use only this many words, from the first.
        case_insensitive, encoding
            As in `evaluate_word_pairs`.

        Returns
        -------
        Score
            The accuracy over the questions of known words, and their share of all.
        """
        if restrict_vocab is not None:
            check_integer("restrict_vocab", restrict_vocab)
        used = slice(restrict_vocab)
        spellings = Spellings(self.words[used], check_flag("case_insensitive", case_insensitive))
        return evaluation.score_analogies(self._directions[used], spellings, analogies, encoding)

    def save(self, path: AnyPath) -> None:
        """Save in bnglove's own format, for `load`. An old file is replaced whole or not at all.

        Parameters
        ----------
        path : path
        """
        write_archive(path, self._KIND, self._content())

    def _content(self) -> dict[str, Any]:
        return {"words": self.words, "settings": self.settings, "vectors": self.vectors}

    @classmethod
    def _from_record(cls, record: Record) -> "Embedding":
        words = record.value("words", list)
        vectors = check_finite("vectors", record.array("vectors", "f4 f8", (len(words), None)))
        return cls._around(vectors, words, record.value("settings", dict))

    def save_word2vec_format(
        self, path: AnyPath, *, binary: bool = False, write_header: bool = True
    ) -> None:
        """Write the vectors in single precision. A word with a space in it is refused.

        Parameters
        ----------
        path : path
            Compressed if it ends in .gz, .bz2 or .xz.
        binary : bool
        write_header : bool
            Without the header, text is in GloVe's format.
        """
        if check_flag("binary", binary) > check_flag("write_header", write_header):
            raise ValueError("the binary format cannot be read without its header")
        word2vec_files.write_vectors(path, self.vectors, self.words, binary, write_header)

    @classmethod
    def load_word2vec_format(
        cls,
        path: AnyPath,
        *,
        binary: bool = False,
        no_header: bool | None = None,
        limit: int | None = None,
        encoding: str = "utf-8",
    ) -> "Embedding":
        """Read the vectors of word2vec, GloVe or fastText (.vec), in single precision.

        Parameters
        ----------
        path : path
            Decompressed if it ends in .gz, .bz2 or .xz.
        binary : bool
        no_header : bool, optional
            By default, a first line of two whole numbers is the header.
        limit : int, optional
            Read only this many words.
        encoding : str

        Returns
        -------
        Embedding
        """
        if no_header is not None and check_flag("no_header", no_header) and binary:
            raise ValueError("the binary format cannot be read without its header")
        most = None if limit is None else check_integer("limit", limit)
        vectors, words = word2vec_files.read_vectors(
            path, check_flag("binary", binary), no_header, most, encoding
        )
        return Embedding._around(vectors, words, {})

    def to_gensim(self) -> Any:
        """Return a copy as gensim's ``KeyedVectors``, in single precision."""
        check_has_dimensions(self.vectors)
        keyed = require("gensim.models", "gensim").KeyedVectors(self.vectors.shape[1])
        keyed.add_vectors(list(self.words), self.vectors.astype(np.float32))
        return keyed

    @classmethod
    def from_gensim(cls, keyed_vectors: Any) -> "Embedding":
        """Copy gensim's ``KeyedVectors``, or those of a model such as ``Word2Vec``.

        Parameters
        ----------
        keyed_vectors : gensim.models.KeyedVectors

        Returns
        -------
        Embedding
        """
        keyed = getattr(keyed_vectors, "wv", keyed_vectors)
        if not hasattr(keyed, "index_to_key"):
            raise TypeError(f"expected gensim's KeyedVectors, got {brief(keyed_vectors)}")
        return Embedding(keyed.vectors, keyed.index_to_key)

    def save_projector(self, folder: AnyPath, *, metadata: Mapping[str, Any] | None = None) -> None:
        """Write the files of TensorBoard's projector, for ``tensorboard --logdir FOLDER``.

        Parameters
        ----------
        folder : path
        metadata : dict or pandas.DataFrame, optional
            Further columns, each in the order of the words or indexed by them, such as
            ``fit.word_table()``.
        """
        if metadata is not None and not hasattr(metadata, "keys"):
            raise TypeError(f"metadata must be a dict of columns, got {brief(metadata)}")
        write_projector(folder, self.vectors, self.words, {} if metadata is None else metadata)

    @cached_property
    def _directions(self) -> Floats:
        return unit_vectors(self.vectors)

    def _as_queries(self, terms: list[Term]) -> tuple[Floats, list[list[int]]]:
        """Return a vector for each term, and the place to leave out if it is a word."""
        vectors = np.empty((len(terms), self.vectors.shape[1]))
        excluded: list[list[int]] = []
        for row, term in zip(vectors, terms, strict=True):
            if isinstance(term, str):
                excluded.append([self._index.find(term)])
                row[:] = self._directions[excluded[-1][0]]
            elif np.shape(term) == row.shape:
                excluded.append([])
                row[:] = check_finite("a query", term)
            else:
                raise TypeError(
                    f"a query must be a word or a vector of {len(row)} numbers, got {brief(term)}"
                )
        return vectors, excluded

    def _nearest(
        self, queries: Floats, topn: int, excluded: list[list[int]]
    ) -> list[list[tuple[str, float]]]:
        found = nearest(
            self._directions, unit_vectors(queries), check_integer("topn", topn), excluded
        )
        return [
            list(zip(map(self.words.__getitem__, places.tolist()), cosines.tolist(), strict=True))
            for places, cosines in found
        ]

    def __getitem__(self, words: str | Iterable[str]) -> Floats:
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.vectors[self._index.find(words)]
        return self.vectors[list(map(self._index.find, words))]

    def __contains__(self, word: object) -> bool:
        return word in self._index.positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._around, (self.vectors, list(self.words), self.settings)

    def __repr__(self) -> str:
        return f"<Embedding: {len(self):,} words, {self.vectors.shape[1]} dimensions>"


def _terms(given: Any) -> list[Term]:
    """Return one word or vector, or several, as a list."""
    if given is None:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    listed = list(given)
    is_one_vector = bool(listed) and all(isinstance(term, numbers.Real) for term in listed)
    return [listed] if is_one_vector else listed
