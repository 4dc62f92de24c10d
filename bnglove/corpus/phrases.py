"""`Phrases`: the result of `find_phrases`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bnglove._utils import html
from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.extras import require
from bnglove._utils.references import citations
from bnglove.corpus.joining import JOINER

_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Phrases:
    """Pairs of words that occur side by side far more often than chance, the strongest first.

    Iterating and indexing give each as its token, such as ``"social_security"``. Pass the whole,
    or any list of such tokens, to `Corpus.with_phrases`.

    Attributes
    ----------
    pairs : list of (str, str)
    scores : ndarray of float
    counts : ndarray of int
        How often the second word follows the first.
    settings : dict
        The options of `find_phrases`.
    """

    pairs: list[tuple[str, str]]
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

    def _columns(self) -> dict[str, Any]:
        return {"phrase": list(self), "count": self.counts, "score": self.scores}

    @cached_property
    def _tokens(self) -> Sequence[str]:
        return list(map(JOINER.join, self.pairs))

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tokens)

    def __getitem__(self, index: Any) -> Any:
        return self._tokens[index]

    def __contains__(self, phrase: object) -> bool:
        if isinstance(phrase, str):
            return JOINER.join(phrase.split()) in self._tokens
        return phrase in self.pairs

    def __repr__(self) -> str:
        first = ", ".join(map(repr, self[:_SHOWN])) + ", ..." * (len(self) > _SHOWN)
        return f"<Phrases: {len(self):,} found{': ' * bool(first)}{first}>"

    def _repr_html_(self) -> str:
        return html.page(html.table(f"Phrases: {len(self):,} found", self._columns()))
