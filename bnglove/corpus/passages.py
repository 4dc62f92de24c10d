"""The places where a word is used, with the tokens around them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils import html
from bnglove._utils.arrays import Ints
from bnglove._utils.extras import require
from bnglove._utils.words import UnknownWordError
from bnglove.corpus.metadata import Metadata
from bnglove.corpus.token_ids import END_OF_DOCUMENT, Batch

_SHOWN = 20


class Passage(NamedTuple):
    """One use of a word. ``str`` gives it as a line, with the word in brackets.

    Attributes
    ----------
    document : int
        The document's number, from 0.
    position : int
        The word's place among that document's tokens, from 0.
    before, after : list of str
        The tokens on either side, within the document.
    word : str
    metadata : dict
        The document's values.
    """

    document: int
    position: int
    before: list[str]
    word: str
    after: list[str]
    metadata: dict[str, Any]

    @property
    def text(self) -> str:
        """The tokens, with spaces between them."""
        return " ".join([*self.before, self.word, *self.after])

    def __str__(self) -> str:
        return " ".join([*self.before, f"[{self.word}]", *self.after])


@dataclass(frozen=True, repr=False)
class Passages(Sequence[Passage]):
    """A sequence of `Passage`, in the order of the corpus.

    Attributes
    ----------
    n_uses : int
        How often the word occurs in the whole corpus.
    settings : dict
        The arguments of `Corpus.passages`.
    """

    _passages: list[Passage]
    n_uses: int
    settings: dict[str, Any]

    def table(self) -> Any:
        """Return a pandas DataFrame with a row for each passage, and its metadata."""
        return require("pandas", "pandas").DataFrame(_columns_of(self))

    def __len__(self) -> int:
        return len(self._passages)

    def __getitem__(self, index: Any) -> Any:
        return self._passages[index]

    def __repr__(self) -> str:
        lines = [f"<Passages: {len(self):,} of {self.n_uses:,} uses of {self.settings['word']!r}>"]
        for passage in self[:_SHOWN]:
            values = "".join(f", {value}" for value in passage.metadata.values())
            lines.append(f"document {passage.document}{values}: {passage}")
        return "\n".join(lines + ["..."] * (len(self) > _SHOWN))

    def _repr_html_(self) -> str:
        title = f"Passages: {len(self):,} of {self.n_uses:,} uses of {self.settings['word']!r}"
        return html.page(html.table(title, _columns_of(self[: html.MOST_ROWS]), len(self)))


def _columns_of(passages: Sequence[Passage]) -> dict[str, list[Any]]:
    own: dict[str, list[Any]] = {
        "document": [each.document for each in passages],
        "position": [each.position for each in passages],
        "before": [" ".join(each.before) for each in passages],
        "word": [each.word for each in passages],
        "after": [" ".join(each.after) for each in passages],
    }
    return own | {
        f"metadata_{name}" if name in own else name: [each.metadata[name] for each in passages]
        for name in (passages[0].metadata if passages else ())
    }


def count_uses(batches: Iterable[Batch], word: str) -> tuple[int, int]:
    """Return the numbers of a word's uses and of all documents. An unused word is a KeyError."""
    words: list[str] = []
    n_uses = n_documents = 0
    for ids, places in _uses(batches, word, words):
        n_uses += len(places)
        n_documents += int(np.count_nonzero(ids == END_OF_DOCUMENT))
    if not n_uses:
        raise UnknownWordError(word, words)
    return n_uses, n_documents


def chosen_uses(
    batches: Iterable[Batch], word: str, ranks: Ints, window: int, metadata: Metadata
) -> Iterator[Passage]:
    """Yield the uses of a word that have these rising ranks among all its uses."""
    words: list[str] = []
    n_uses = n_documents = 0
    for ids, places in _uses(batches, word, words):
        ends = np.flatnonzero(ids == END_OF_DOCUMENT)
        for at in places[ranks[(ranks >= n_uses) & (ranks < n_uses + len(places))] - n_uses]:
            number = int(np.searchsorted(ends, at))
            start = int(ends[number - 1]) + 1 if number else 0
            sides = ids[max(start, at - window) : at], ids[at + 1 : ends[number]][:window]
            before, after = ([words[n] for n in side.tolist()] for side in sides)
            document = n_documents + number
            values = {name: plain(column[document]) for name, column in metadata.items()}
            yield Passage(document, int(at - start), before, word, after, values)
        n_uses, n_documents = n_uses + len(places), n_documents + len(ends)


def plain(value: Any) -> Any:
    """Return Python's own value for one of NumPy's."""
    return value.item() if isinstance(value, np.generic) else value


def _uses(batches: Iterable[Batch], word: str, words: list[str]) -> Iterator[tuple[Ints, Ints]]:
    """Yield runs of whole documents with the word's places in them, and fill in `words`."""
    number = END_OF_DOCUMENT - 1  # no id, until the word appears
    unfinished: list[Ints] = []
    for new_words, ids in batches:
        if word in new_words:
            number = len(words) + new_words.index(word)
        words += new_words
        if len(ends := np.flatnonzero(ids == END_OF_DOCUMENT)):
            whole, ids = ids[: ends[-1] + 1], ids[ends[-1] + 1 :]
            whole = np.concatenate([*unfinished, whole]) if unfinished else whole
            yield whole, np.flatnonzero(whole == number)
            unfinished = []
        unfinished += [ids] * bool(len(ids))
