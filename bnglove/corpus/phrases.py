"""Phrases: those that `find_phrases` gives, and joining their words, as in social_security."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from bnglove._utils import html
from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.frames import data_frame
from bnglove._utils.messages import brief
from bnglove._utils.references import citations
from bnglove._utils.words import Numbering
from bnglove.corpus.token_ids import END_OF_DOCUMENT, Batch, documents_of, numbered

Phrase: TypeAlias = tuple[str, ...]

JOINER = "_"

_IDS_A_STEP = 2**22  # so that Ctrl-C is heard, and the buffers stay small

_SHOWN = 5


class PhraseJoiner:
    """One pass over the tokens. At each place from the left, the longest phrase is taken."""

    def __init__(self, phrases: Iterable[Sequence[str]]) -> None:
        self.phrases: list[Phrase] = list(dict.fromkeys(map(tuple, phrases)))

    def __reduce__(self) -> tuple[type, tuple[list[Phrase]]]:
        return PhraseJoiner, (self.phrases,)

    def joined(
        self, batches: Iterable[Batch], keys: Callable[[list[str]], list[str]] = list
    ) -> Iterator[Batch]:
        """Yield the ids with the phrases joined, numbered anew. Words are compared by `keys`."""
        from bnglove.corpus.id_kernels import first_appearances, join_phrases  # they load numba

        n_phrases, (symbol_of, trie, longest) = len(self.phrases), self._index
        words: list[str] = []
        symbols, held = np.empty(0, np.int32), np.empty(0, np.int32)
        # By the kernel's codes. The last entry of `numbers` is for END_OF_DOCUMENT.
        is_known, numbers = np.zeros(n_phrases, bool), np.full(n_phrases + 1, -1, np.int32)
        numbering = Numbering()

        for new_words, ids in batches:
            words += new_words
            found = map(symbol_of.get, keys(new_words), itertools.repeat(-1))
            symbols = np.r_[symbols, np.fromiter(found, np.int32, len(new_words))]
            is_known = np.r_[is_known, np.zeros(len(new_words), bool)]
            numbers = np.r_[numbers, np.full(len(new_words), END_OF_DOCUMENT, np.int32)]

            for start in range(0, len(ids), _IDS_A_STEP):
                held = np.concatenate([held, ids[start : start + _IDS_A_STEP]])
                # A phrase may run on into the next batch.
                n_starts = len(held) - (0 if held[-1] == END_OF_DOCUMENT else longest - 1)
                codes, n_used = join_phrases(held, n_starts, symbols, trie, n_phrases)
                held = held[n_used:]

                new_codes = first_appearances(codes, is_known)
                numbers[new_codes] = [
                    numbering[words[code - n_phrases] if code >= n_phrases else self._name(code)]
                    for code in new_codes.tolist()
                ]
                yield Batch(numbering.new_words(), numbers[codes])

    def _name(self, number: int) -> str:
        return JOINER.join(self.phrases[number])

    @cached_property
    def _index(self) -> tuple[dict[str, int], tuple[Ints, Ints, Ints, Ints], int]:
        """Return the words' symbols, the trie that `join_phrases` takes, and the longest length."""
        words = dict.fromkeys(itertools.chain.from_iterable(self.phrases))
        symbol_of = {word: symbol for symbol, word in enumerate(words)}
        child_of: dict[tuple[int, int], int] = {}
        ends = []
        for first, *rest in self.phrases:
            node = symbol_of[first]
            for word in rest:
                node = child_of.setdefault((node, symbol_of[word]), len(words) + len(child_of))
            ends.append(node)

        n_nodes = len(words) + len(child_of)
        parents, labels = np.array(list(child_of), np.int32).reshape(-1, 2).T
        order = np.lexsort((labels, parents))
        offsets = np.searchsorted(parents[order], np.arange(n_nodes + 1)).astype(np.int32)
        phrase_of = np.full(n_nodes, -1, np.int32)
        phrase_of[ends] = np.arange(len(ends))
        trie = offsets, labels[order], (len(words) + order).astype(np.int32), phrase_of
        return symbol_of, trie, max(map(len, self.phrases), default=1)


@dataclass(frozen=True, eq=False, repr=False)
class Phrases:
    """Pairs of words that occur side by side far more often than chance, the strongest first.

    Iterating and indexing give each as its token, such as ``"social_security"``. Pass the whole,
    or any list of such tokens, to `Corpus.with_phrases`. As in gensim, ``phrases[tokens]`` joins
    the phrases in one list of tokens, and ``phrases[documents]`` in each of many.

    Attributes
    ----------
    pairs : list of tuple of str
        Each phrase's two words, with any connector words between them.
    scores : ndarray of float
    counts : ndarray of int
        How often each occurs.
    settings : dict
        The options of `find_phrases`.
    """

    pairs: list[Phrase]
    scores: Floats
    counts: Ints
    settings: dict[str, Any]

    @property
    def references(self) -> list[str]:
        """The paper behind the score."""
        return citations("npmi" if self.settings["scoring"] == "npmi" else "word2vec")

    def table(self) -> Any:
        """Return a pandas DataFrame of phrase, count and score."""
        return data_frame(self._columns())

    def export_phrases(self) -> dict[str, float]:
        """Return each phrase's score by its token, as gensim does."""
        return dict(zip(self, self.scores.tolist(), strict=True))

    def freeze(self) -> "Phrases":
        """Return these same phrases, which never change. Scripts for gensim call this."""
        return self

    def _columns(self) -> dict[str, Any]:
        return {"phrase": list(self), "count": self.counts, "score": self.scores}

    @cached_property
    def _tokens(self) -> Sequence[str]:
        return list(map(JOINER.join, self.pairs))

    @cached_property
    def _joiner(self) -> PhraseJoiner:
        return PhraseJoiner(self.pairs)

    def _joined(self, documents: Iterable[Iterable[str]]) -> list[list[str]]:
        return list(documents_of(self._joiner.joined(numbered(documents))))

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tokens)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            raise TypeError(f"expected a list of tokens, got {brief(index)}; split it first")
        if not isinstance(index, Iterable):
            return self._tokens[index]
        rest = iter(index)
        first = list(itertools.islice(rest, 1))
        if all(isinstance(each, str) for each in first):
            return self._joined([[*first, *rest]])[0]
        return self._joined(itertools.chain(first, rest))

    def __contains__(self, phrase: object) -> bool:
        if isinstance(phrase, str):
            return JOINER.join(phrase.split()) in self._tokens
        return phrase in self.pairs

    def __repr__(self) -> str:
        first = ", ".join(map(repr, self[:_SHOWN])) + ", ..." * (len(self) > _SHOWN)
        return f"<Phrases: {len(self):,} found{': ' * bool(first)}{first}>"

    def _repr_html_(self) -> str:
        return html.page(html.table(f"Phrases: {len(self):,} found", self._columns()))
