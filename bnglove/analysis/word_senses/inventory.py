"""`SenseInventory`: the senses that were found, apart from the text that they came from."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_finite
from bnglove._utils.messages import brief
from bnglove._utils.threads import serial_blas
from bnglove._utils.words import WordIndex, as_word, token_list
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.analysis.word_senses.mixture import FEW_USES, REASONS, Mixture
from bnglove.analysis.word_senses.space import Space
from bnglove.corpus.documents import Corpus, token_stream
from bnglove.corpus.entries import Vocabulary, named_entries
from bnglove.corpus.tokenizer import Tokenizer, tokenizer_like
from bnglove.embedding.geometry import unit_vectors
from bnglove.embedding.vectors import Embedding, embedding_around
from bnglove.io.archive import Record, write_archive
from bnglove.io.reading import AnyPath

KIND = "SenseInventory"

# What is added to a word's unit vector. These were chosen on half of the pairs of SCWS.
_OF_THE_SENSE, _OF_THE_CONTEXT = 2.0, 0.8


class InContext(NamedTuple):
    """One use of a word.

    Attributes
    ----------
    sense : int
        The likeliest.
    probabilities : ndarray
        Of each sense.
    vector : ndarray
        The word's, moved toward those senses and the words around it. It has unit length, and can
        be compared with those of the senses.
    """

    sense: int
    probabilities: Floats
    vector: Floats


class SenseInventory:
    """The senses of some words, with no text. `Senses.save` writes it, and `load` returns it.

    Attributes
    ----------
    words : list of str
    n_senses : ndarray
        Of each word.
    settings : dict
    """

    def __init__(
        self,
        words: list[str],
        mixtures: Sequence[Mixture],
        context_words: list[str],
        space: Space,
        settings: dict[str, Any],
        tokenizer: Tokenizer | None = None,
    ) -> None:
        self._given_tokenizer, read_by = tokenizer, tokenizer or settings
        self._index, self._mixtures = Vocabulary(WordIndex(words), read_by), mixtures
        self._context_words, self._space = Vocabulary(WordIndex(context_words), read_by), space
        self.words, self.settings = self._index.words, settings
        self.n_senses: Ints = np.array([len(each.shares) for each in mixtures], np.int64)

    @cached_property
    def embedding(self) -> Embedding:
        """A unit vector for each sense, under a name such as ``"bank#0"``."""
        parts = [self._own(each.direction) + _OF_THE_SENSE * each.means for each in self._mixtures]
        vectors = self._as_vectors(np.concatenate(parts))
        sizes = zip(self.words, self.n_senses.tolist(), strict=True)
        return embedding_around(vectors, [f"{w}#{k}" for w, n in sizes for k in range(n)], {})

    def in_context(self, word: str, text: str | Iterable[str]) -> InContext:
        """Say which sense a word has in a new text.

        Parameters
        ----------
        word : str
            One of `words`. If those were not named, it may also be a rarer word that has a vector,
            and it then has one sense.
        text : str or list of str
            A text, which is tokenised as the corpus was, or its tokens. The word's first use in it
            is taken.

        Returns
        -------
        InContext
        """
        if not isinstance(word := as_word(word), str):
            raise TypeError(f"word must be a string, got {brief(word)}")
        word, mixture = self._found(word)
        ids, use = self._use_in(self._tokens_of(text), word)
        with serial_blas():
            context = self._space.contexts(ids, use, mixture.direction)[1]
            (probabilities,) = mixture.probabilities(context)
            meant = _OF_THE_SENSE * probabilities @ mixture.means
        vector = self._own(mixture.direction) + meant + _OF_THE_CONTEXT * context[0]
        return InContext(int(probabilities.argmax()), probabilities, self._as_vectors(vector))

    def save(self, path: AnyPath) -> None:
        """Save the senses and the words' vectors, for `bnglove.load`.

        Parameters
        ----------
        path : path
        """
        directions, means, shares, reasons = zip(*self._mixtures, strict=True)
        content = {
            "words": self.words,
            "context_words": self._context_words.words,
            "settings": self.settings,
            "space": self._space._asdict(),
            "n_senses": self.n_senses,
            "reasons": np.array(reasons, np.int64),
            "directions": np.array(directions),
            "means": np.concatenate(means),
            "shares": np.concatenate(shares),
        }
        write_archive(path, KIND, content)

    def _found(self, typed: str) -> tuple[str, Mixture]:
        if typed in self._index.positions or self.settings["words"] is not None:
            return self.words[row := self._index.find(typed)], self._mixtures[row]
        word = self._context_words.spelling(typed)
        if (row := self._index.positions.get(word, -1)) >= 0:
            return word, self._mixtures[row]
        direction = self._space.directions[self._context_words.find(typed)]
        return word, Mixture(direction, self._own(direction)[None], np.ones(1), FEW_USES)

    def _as_vectors(self, points: Floats) -> Floats:
        """Undo the stretching, which parts a word's senses but blurs which words are alike."""
        scales = np.concatenate([self._space.scales, np.ones(self._space.sides.shape[2])])
        return unit_vectors(points * scales).astype(np.float32)

    def _own(self, direction: Floats) -> Floats:
        """Return a word's direction as a full context, which has no grammar."""
        return np.concatenate([direction, np.zeros(self._space.sides.shape[2], np.float32)])

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return self._given_tokenizer or tokenizer_like(self.settings)

    def _tokens_of(self, text: str | Iterable[str]) -> list[str]:
        if not isinstance(text, str):
            return token_list(text, "text")
        kind = self.settings["corpus"].get("tokenizer", "")
        if self._given_tokenizer is None and kind.startswith("callable "):
            raise ValueError("the corpus was split by your own function, so give the text's tokens")
        return self._tokenizer(text)

    def _use_in(self, tokens: list[str], word: str) -> tuple[Ints, Uses]:
        """Return the tokens as the space numbers them, and the word's first use among them."""
        members = named_entries("words", self.settings["words"] or []).get(word, ())
        text = Concordance.of(
            token_stream(Corpus([tokens or [" "]])), np.zeros(1, int), self._tokenizer
        )
        if not len((uses := text.find(word, members)).places):
            raise ValueError(f"{brief(word)} is not among the text's tokens, {brief(tokens)}")
        rows = self._context_words.places_of(text.index.words)
        rows[uses.own[uses.own >= 0]] = -1
        rows = np.append(np.where(rows < 0, len(self._space.weights), rows), -1)
        return rows[text.ids].astype(np.int32), uses.chosen(np.zeros(1, int))._replace(
            own=text.find("").own
        )

    def __repr__(self) -> str:
        return f"<SenseInventory: {len(self.words):,} words, {self.n_senses.sum():,} senses>"


def read_inventory(record: Record) -> SenseInventory:
    """Return the inventory of a saved file."""

    def numbers(part: Record, name: str, dtype: str, *shape: int | None) -> Floats:
        return check_finite(name, part.array(name, dtype, shape))

    words, known = record.value("words", list), record.value("context_words", list)
    part = record.part("space")
    dims = (table := numbers(part, "directions", "f4", len(known), None)).shape[1]
    space = Space(
        table,
        numbers(part, "weights", "f4", len(known)),
        numbers(part, "sides", "f4", None, 2, None),
        numbers(part, "scales", "f4", dims),
    )
    if len(space.sides) > len(known):
        raise ValueError("there are more sides than context words")
    sizes, reasons = (record.array(name, "i8", (len(words),)) for name in ("n_senses", "reasons"))
    shares = numbers(record, "shares", "f8", int(sizes.sum()))
    if not (
        len(words) and sizes.min() > 0 < shares.min() and set(reasons) <= set(range(len(REASONS)))
    ):
        raise ValueError("a word's senses are impossible")
    width = space.dims + space.sides.shape[2]
    means, ends = numbers(record, "means", "f4", len(shares), width), np.cumsum(sizes)[:-1]
    directions = numbers(record, "directions", "f4", len(words), space.dims)
    mixtures = map(Mixture, directions, np.split(means, ends), np.split(shares, ends), reasons)
    record.part("settings").value("corpus", dict)
    return SenseInventory(words, list(mixtures), known, space, record.value("settings", dict))
