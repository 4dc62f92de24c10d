"""`Embedding`: words, their vectors, and what can be done with them."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_choice, check_finite, check_flag, check_integer
from bnglove._utils.extras import require
from bnglove._utils.messages import brief, keyword
from bnglove._utils.references import citations, papers_of_vectors
from bnglove._utils.threads import resolve_threads, serial_blas
from bnglove._utils.words import WordIndex
from bnglove.counting import Counts
from bnglove.embedding import evaluation, hub, vector_files
from bnglove.embedding.alignment import alignment_of
from bnglove.embedding.documents import mean_vectors
from bnglove.embedding.evaluation import EdgeScore, Score, Spellings, score_edges
from bnglove.embedding.gensim_queries import KeyedQueries
from bnglove.embedding.geometry import GEOMETRIES, Ball, check_has_dimensions, recentre
from bnglove.embedding.queries import Key, check_flat
from bnglove.graphs.adjacency import check_edges
from bnglove.io.archive import Record, write_archive
from bnglove.io.reading import AnyPath, check_encoding
from bnglove.io.tables.pairs import JUDGEMENTS, PairOptions, read_pairs


class Embedding(KeyedQueries):
    """One vector for each word.

    ``embedding["cat"]`` is a word's vector, and ``embedding[["cat", "dog"]]`` has a row for each.
    ``in``, ``len`` and iteration are over the words. An unknown word raises a KeyError that
    offers close spellings. Words may be integer ids, which are then asked for and answered as
    integers. Among a text's words, a whole number stands for a position, as in gensim.

    Parameters
    ----------
    vectors : array_like, shape (V, D)
        Copied. float32 stays float32, and anything else becomes float64.
    words : iterable of str or of int, length V
    geometry : {"cosine", "euclidean", "poincare"}
        What makes two words similar: their cosine, or a short distance, which in the Poincaré
        ball is hyperbolic. With a distance, the similarity is minus the distance.

    Attributes
    ----------
    settings : dict
        What made the vectors, if bnglove did. It is saved with them.
    """

    _KIND = "Embedding"  # in a saved file

    def __init__(
        self, vectors: ArrayLike, words: Iterable[Key], *, geometry: str = "cosine"
    ) -> None:
        self._adopt(np.array(check_finite("vectors", vectors), order="C"), words, {}, geometry)

    @classmethod
    def _around(
        cls,
        vectors: Floats,
        words: Iterable[str],
        settings: dict[str, Any],
        geometry: str = "cosine",
    ) -> "Embedding":
        """Wrap finite vectors without copying them."""
        embedding = cls.__new__(cls)
        embedding._adopt(vectors, words, settings, geometry)
        return embedding

    def depth(self, word: str) -> float:
        """Return a node's distance from the centre of the Poincaré ball. General nodes are near."""
        return self._ball("depth").depth(self._index.find(word))

    def is_a_score(self, a: str, b: str) -> float:
        """Score "`a` is a kind of `b`" in the Poincaré ball. The higher, the likelier.

        Parameters
        ----------
        a, b : str

        Returns
        -------
        float
            Minus the detour of going from the centre to `a` by way of `b`: depth(a) - depth(b) -
            distance(a, b). It is 0 at best, and takes the centre for the root. Nickel and Kiela's
            formula is not used, since it rises with the distance whenever `b` is the shallower.
        """
        self._ball("is_a_score")
        return self.depth(a) - self.depth(b) - self.distance(a, b)

    def recentred(self, word: str) -> "Embedding":
        """Return a copy of a Poincaré embedding with `word` at the centre and the same distances.

        They hold to about 1e-16 exp(depth), where the depth is that in the copy.

        Parameters
        ----------
        word : str

        Returns
        -------
        Embedding
        """
        points = self._ball("recentred").points_at(slice(None))
        moved = recentre(points, points[self._index.find(word)])
        return Embedding._around(moved, self.words, self.settings | {"centre": word}, "poincare")

    def align_to(
        self,
        other: "Embedding",
        *,
        weights: ArrayLike | None = None,
        scale: bool = False,
        shift: bool = False,
    ) -> "Embedding":
        """Return these vectors, turned so that the shared words lie nearest to those of `other`.

        This is Procrustes analysis. The result has the columns of `other`. A turn alone keeps every
        similarity, unless `other` is narrower, when the directions that it lacks are lost.

        Parameters
        ----------
        other : Embedding
        weights : array_like, shape (V,), optional
            How much each of these words counts, such as its frequency. By default, all alike.
        scale, shift : bool
            Whether the vectors may also be stretched by one factor, and moved by one vector. Allow
            both to keep a model working that was trained on `other`. A shift changes cosines.

        Returns
        -------
        Embedding
            It holds the words' vectors alone, and so none of a `TopicEmbedding`'s topics.
        """
        if not isinstance(other, Embedding):
            raise TypeError(
                f"other must be an Embedding, such as fit.embedding, got {brief(other)}"
            )
        if check_flag("scale", scale) | check_flag("shift", shift):
            check_flat(self, "a stretch or a shift")
        places = other._index.places_of(self.words)
        alignment = alignment_of(self.vectors, other.vectors, places, weights, scale, shift)
        with serial_blas():
            vectors = alignment(self.vectors)
        return Embedding._around(vectors, self.words, dict(self.settings), self.geometry)

    def document_vectors(self, documents: Iterable[Iterable[Key]]) -> Floats:
        """Return the mean vector of each document's tokens. Unknown tokens are passed over.

        Parameters
        ----------
        documents : Corpus or iterable of iterable of str or of int

        Returns
        -------
        ndarray, shape (documents, D)
            Zero for a document with no known token.
        """
        check_flat(self, "a mean of vectors")
        return mean_vectors(self, documents)

    def evaluate_word_pairs(
        self,
        pairs: AnyPath | Iterable[tuple[str, str, float]],
        *,
        restrict_vocab: int | None = None,
        case_insensitive: bool = True,
        columns: Sequence[str] | Sequence[int] | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8",
    ) -> Score:
        """Correlate the similarities of pairs with people's judgements of them.

        Parameters
        ----------
        pairs : path, pandas.DataFrame or iterable of (str, str, float)
            A file is any table that bnglove reads, or text with spaces between its cells.
        restrict_vocab : int, optional
            Use only this many words, from the first.
        case_insensitive : bool
            If true, the first of the words that differ only in case stands for all.
        columns : list of str or of int, optional
            The two words and the judgement, by name or numbered from 0. By default they go by
            usual names, or else the judgement is the first number after the words.
        sheet, decimal, encoding
            As in `read_corpus`.

        Returns
        -------
        Score
            Spearman's correlation over the pairs of known words, and their fraction of all.
        """
        used = self.words[self._first(restrict_vocab)]
        spellings = Spellings(used, check_flag("case_insensitive", case_insensitive))
        options = PairOptions.checked(JUDGEMENTS, columns, sheet, decimal, encoding)
        return evaluation.score_pairs(self._space, spellings, read_pairs(pairs, "pairs", options))

    def evaluate_word_analogies(
        self,
        analogies: AnyPath | Iterable[Sequence[str]],
        *,
        restrict_vocab: int | None = None,
        case_insensitive: bool = True,
        encoding: str = "utf-8",
        threads: int | None = None,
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
        threads : int, optional
            By default, all the cores.

        Returns
        -------
        Score
            The accuracy over the questions of known words, and their fraction of all.
        """
        check_flat(self, "an analogy")
        used = self._first(restrict_vocab)
        spellings = Spellings(self.words[used], check_flag("case_insensitive", case_insensitive))
        space = self._space if restrict_vocab is None else type(self._space)(self.vectors[used])
        return evaluation.score_analogies(
            space, spellings, analogies, encoding, resolve_threads(threads)
        )

    def evaluate_edges(
        self,
        edges: Counts,
        *,
        known: Counts | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> EdgeScore:
        """Rank each node's neighbours among its non-neighbours, by similarity.

        Parameters
        ----------
        edges : Counts
            The fitted edges, to score reconstruction, or held-out ones. A directed edge is ranked
            from its source, and an undirected one from both ends. Weights are ignored.
        known : Counts, optional
            With held-out `edges`, the fitted ones, so that they do not count as non-neighbours.
        threads, progress
            As in `bnglove.fit`.

        Returns
        -------
        EdgeScore
        """
        fitted = self.settings.get("counts", {})
        if (
            fitted.get("graph")
            and fitted.get("ordered")
            and not check_edges("edges", edges).ordered
        ):
            warnings.warn(
                (
                    "The vectors were fitted to directed edges, and these are not. To score "
                    "them alike, read them with " + keyword("directed", True) + "."
                ),
                stacklevel=2,
            )
        return score_edges(self._space.ordering(), self._index, edges, known, threads, progress)

    def vectors_for_all(self, keys: Iterable[Key]) -> "Embedding":
        """Return an embedding of those of these words that are known, in their order.

        Parameters
        ----------
        keys : iterable of str

        Returns
        -------
        Embedding
        """
        places = list(dict.fromkeys(self._known_places(keys, "keys")))
        words = [self.words[place] for place in places]
        return Embedding._around(self.vectors[places], words, dict(self.settings), self.geometry)

    @property
    def wv(self) -> "Embedding":
        """The embedding itself, so that a script may go on writing gensim's ``model.wv``."""
        return self

    @property
    def references(self) -> list[str]:
        """The papers behind the method that made these vectors, if bnglove made them."""
        return citations(*papers_of_vectors(self.settings))

    def save(self, path: AnyPath) -> None:
        """Save in bnglove's own format, for `load`. An old file is replaced whole or not at all.

        Parameters
        ----------
        path : path
        """
        write_archive(path, self._KIND, self._content())

    def _content(self) -> dict[str, Any]:
        return {
            "words": self.words,
            "settings": self.settings,
            "vectors": self.vectors,
            "geometry": self.geometry,
        }

    def save_word2vec_format(
        self, path: AnyPath, *, binary: bool = False, write_header: bool = True
    ) -> None:
        """Write the vectors in single precision. A word with a space in it is refused.

        The format keeps no geometry. Points of the Poincaré ball go only into text, with all their
        digits.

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
        is_exact = self.geometry == "poincare"
        if is_exact and binary:
            raise ValueError(
                "the binary format's single precision cannot tell apart points near the rim of the "
                "Poincaré ball; write text, or use save"
            )
        vector_files.write_vectors(path, self.vectors, self.words, binary, write_header, is_exact)

    @classmethod
    def load_word2vec_format(
        cls,
        path: AnyPath,
        *,
        binary: bool = False,
        no_header: bool | None = None,
        limit: int | None = None,
        geometry: str = "cosine",
        encoding: str = "utf-8",
        unicode_errors: str | None = None,
    ) -> "Embedding":
        """Read the vectors of word2vec, GloVe or fastText (.vec), in single precision.

        It also reads a matrix that R's ``write.table`` wrote.

        Parameters
        ----------
        path : path
            Decompressed if it ends in .gz, .bz2, .xz or .zip.
        binary : bool
        no_header : bool, optional
            By default, a first line of two whole numbers is the header.
        limit : int, optional
            Read only this many words.
        geometry : str
            As in `Embedding`. Text for the Poincaré ball is read in double precision.
        encoding : str
        unicode_errors : {"strict", "ignore", "replace", "backslashreplace"}, optional
            What to do with bytes that do not decode, as where word2vec cut a long word inside a
            character. By default a text file is refused, and a binary one gets escapes.

        Returns
        -------
        Embedding
        """
        if no_header is not None and check_flag("no_header", no_header) and binary:
            raise ValueError("the binary format cannot be read without its header")
        most = None if limit is None else check_integer("limit", limit)
        dtype = "f8" if check_choice("geometry", geometry, GEOMETRIES) == "poincare" else "f4"
        if unicode_errors is not None:
            check_choice("unicode_errors", unicode_errors, vector_files.UNICODE_ERRORS)
        decoding = vector_files.Decoding(check_encoding(encoding), unicode_errors)
        vectors, words = vector_files.read_vectors(
            path, check_flag("binary", binary), no_header, most, decoding, dtype
        )
        return Embedding._around(vectors, words, {}, geometry)

    def to_gensim(self) -> Any:
        """Return a copy as gensim's ``KeyedVectors``, or its ``PoincareKeyedVectors``.

        gensim ranks Euclidean vectors by their cosine, so those get a warning. Its Poincaré
        similarity is 1 / (1 + d) where ours is −d, which gives the same order.
        """
        if self.geometry == "euclidean":
            warnings.warn(
                "gensim ranks by cosine, so its neighbours will differ from those of this "
                "Euclidean embedding.",
                stacklevel=2,
            )
        if self._has_ids and not self._has_integer_keys:
            warnings.warn(
                f"These ids are text, so ask gensim for {brief(self.words[0])} with its quotes. It "
                "takes a number for a position, and would answer for another item.",
                stacklevel=2,
            )
        check_has_dimensions(self.vectors)
        dims = self.vectors.shape[1]
        if self.geometry == "poincare":
            module = require("gensim.models.poincare", "gensim")
            keyed = module.PoincareKeyedVectors(dims, 0, dtype=np.float64)
        else:
            keyed = require("gensim.models", "gensim").KeyedVectors(dims)
        keyed.add_vectors(list(self.index_to_key), self.vectors.astype(keyed.vectors.dtype))
        return keyed

    @classmethod
    def from_gensim(cls, keyed_vectors: Any) -> "Embedding":
        """Copy gensim's ``KeyedVectors``, or those of a model such as ``PoincareModel``.

        Parameters
        ----------
        keyed_vectors : gensim.models.KeyedVectors
            Integer keys stay integers. Slots that have no key yet are left out.

        Returns
        -------
        Embedding
        """
        keyed = getattr(keyed_vectors, "wv", getattr(keyed_vectors, "kv", keyed_vectors))
        if not hasattr(keyed, "index_to_key"):
            raise TypeError(f"expected gensim's KeyedVectors, got {brief(keyed_vectors)}")
        geometry = "poincare" if hasattr(keyed, "difference_in_hierarchy") else "cosine"
        filled = [n for n, key in enumerate(keyed.index_to_key) if key is not None]
        keys = [keyed.index_to_key[n] for n in filled]
        return Embedding(keyed.vectors[filled], keys, geometry=geometry)

    @classmethod
    def from_pretrained(
        cls,
        model: AnyPath,
        words: Iterable[str],
        *,
        prompt: str | None = None,
        revision: str | None = None,
        progress: bool | None = None,
    ) -> "Embedding":
        """Give each word the vector that a Hugging Face model gives it as a sentence of its own.

        This needs ``pip install "bnglove[pretrained]"``. Code that comes with a model is never run.

        Parameters
        ----------
        model : str or path
            A folder, or a name such as ``"sentence-transformers/all-MiniLM-L6-v2"``, which is
            downloaded unless Hugging Face's cache has it.
        words : iterable of str
        prompt : str, optional
            What the model wants before each text, such as ``"query: "`` for E5.
        revision : str, optional
            A commit, a branch or a tag. ``settings["revision"]`` has the commit that was used.
        progress : bool, optional
            Whether to draw a bar on standard error. By default, only on a terminal.

        Returns
        -------
        Embedding
        """
        name, listed = hub.model_name(model), WordIndex(words).words
        return encoded(hub.loaded(name, prompt, revision), listed, progress)

    def save_projector(self, folder: AnyPath, *, metadata: Mapping[str, Any] | None = None) -> None:
        """Write the files of TensorBoard's projector, for ``tensorboard --logdir FOLDER``.

        Parameters
        ----------
        folder : path
        metadata : dict or pandas.DataFrame, optional
            Further columns, each in the order of the words or indexed by them, such as
            ``fit.word_table()``.
        """
        check_flat(self, "the projector's distance")
        if metadata is not None and not hasattr(metadata, "keys"):
            raise TypeError(f"metadata must be a dict of columns, got {brief(metadata)}")
        vector_files.write_projector(
            folder, self.vectors, self.index_to_key, {} if metadata is None else metadata
        )

    def _ball(self, operation: str) -> Ball:
        if not isinstance(self._space, Ball):
            raise ValueError(
                f"{operation} needs points of the Poincaré ball, as from bnglove.methods.poincare, "
                f"and this embedding's geometry is {self.geometry}"
            )
        return self._space

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._around, (self.vectors, list(self.words), self.settings, self.geometry)

    def __repr__(self) -> str:
        geometry = "" if self.geometry == "cosine" else f", {self.geometry}"
        return f"<Embedding: {len(self):,} words, {self.vectors.shape[1]} dimensions{geometry}>"


def embedding_around(
    vectors: Floats, words: Iterable[str], settings: dict[str, Any], geometry: str = "cosine"
) -> Embedding:
    """Wrap finite vectors without copying them. They become read-only."""
    return Embedding._around(vectors, words, settings, geometry)


def encoded(encoder: hub.Encoder, words: Iterable[str], progress: bool | None) -> Embedding:
    """Return the vectors that a pretrained model gives these words."""
    if not (listed := WordIndex(words).words):
        raise ValueError("words is empty; give at least one")
    embedding = Embedding(encoder.vectors(listed, progress), listed)
    embedding.settings = {"method": "pretrained", **encoder.settings}
    return embedding


def read_embedding(record: Record) -> Embedding:
    """Return the embedding of a saved file."""
    words = record.value("words", list)
    vectors = check_finite("vectors", record.array("vectors", "f4 f8", (len(words), None)))
    geometry = record.value("geometry", str) if "geometry" in record else "cosine"
    return embedding_around(vectors, words, record.value("settings", dict), geometry)


def embedding_content(embedding: Embedding) -> dict[str, Any]:
    """Return what a saved file holds."""
    return embedding._content()
