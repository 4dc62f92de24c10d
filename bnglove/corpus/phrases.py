"""`Phrases`: the result of `find_phrases`."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bnglove._utils import html
from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.extras import require
from bnglove._utils.messages import brief
from bnglove._utils.references import citations
from bnglove.corpus.joining import JOINER, Phrase, PhraseJoiner
from bnglove.corpus.token_ids import documents_of, numbered

_SHOWN = 5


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
        return require("pandas", "pandas").DataFrame(self._columns())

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
