"""The places where a word is used, as they were written."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils import html
from bnglove._utils.arrays import Ints
from bnglove._utils.frames import data_frame
from bnglove._utils.messages import brief, printable_lines
from bnglove._utils.words import UnknownWordError, WordIndex
from bnglove.corpus.entries import Run, Vocabulary, spans_of
from bnglove.corpus.metadata import Metadata, check_lengths
from bnglove.corpus.originals import Quoter
from bnglove.corpus.phrases import JOINER
from bnglove.corpus.token_ids import END_OF_DOCUMENT, Batch
from bnglove.corpus.tokenizer import Tokenizer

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
        The token, or the tokens of a phrase with underscores between them.
    metadata : dict
        The document's values.
    quotation : tuple of str
        The text before the word, the word and the text after it, with their case and punctuation.
        It shows the tokens if the corpus was given as tokens.
    """

    document: int
    position: int
    before: list[str]
    word: str
    after: list[str]
    metadata: dict[str, Any]
    quotation: tuple[str, str, str]

    @property
    def text(self) -> str:
        """The whole quotation."""
        return "".join(self.quotation)

    def __str__(self) -> str:
        return "{}[{}]{}".format(*self.quotation)


@dataclass(frozen=True, repr=False)
class Passages(Sequence[Passage]):
    """A sequence of `Passage`, in the order of the corpus.

    Attributes
    ----------
    n_uses : int
        How often the word occurs in the whole corpus.
    matched : list of str
        The tokens and phrases that it stood for, the most frequent first.
    settings : dict
        The arguments of `Corpus.passages`.
    """

    _passages: list[Passage]
    n_uses: int
    matched: list[str]
    settings: dict[str, Any]

    def table(self) -> Any:
        """Return a pandas DataFrame with a row for each passage, and its metadata."""
        return data_frame(_columns_of(self))

    def __len__(self) -> int:
        return len(self._passages)

    def __getitem__(self, index: Any) -> Any:
        return self._passages[index]

    def __repr__(self) -> str:
        lines = [f"<Passages: {len(self):,} of {self.n_uses:,} uses of {self.settings['word']!r}>"]
        for passage in self[:_SHOWN]:
            values = "".join(f", {value}" for value in passage.metadata.values())
            lines.append(f"document {passage.document}{values}: {passage}")
        return printable_lines(lines + ["..."] * (len(self) > _SHOWN))

    def _repr_html_(self) -> str:
        title = f"Passages: {len(self):,} of {self.n_uses:,} uses of {self.settings['word']!r}"
        return html.page(html.table(title, _columns_of(self[: html.MOST_ROWS]), len(self)))


def _columns_of(passages: Sequence[Passage]) -> dict[str, list[Any]]:
    own: dict[str, list[Any]] = {
        "document": [each.document for each in passages],
        "position": [each.position for each in passages],
        "before": [each.quotation[0].rstrip() for each in passages],
        "word": [each.quotation[1] for each in passages],
        "after": [each.quotation[2].lstrip() for each in passages],
    }
    return own | {
        f"metadata_{name}" if name in own else name: [each.metadata[name] for each in passages]
        for name in (passages[0].metadata if passages else ())
    }


class Use(NamedTuple):
    """A document's number and ids, and the first and the last place of a use among those."""

    document: int
    ids: Ints
    first: int
    last: int


def passages_at(
    uses: Sequence[Use], words: list[str], window: int, metadata: Metadata, quoter: Quoter
) -> list[Passage]:
    """Return a passage for each use, with `window` tokens on each side."""

    def tokens(ids: Ints) -> list[str]:
        return list(map(words.__getitem__, ids.tolist()))

    documents = {use.document: use.ids for use in uses}
    spans = [(use.document, use.first, use.last) for use in uses]
    quotations = quoter.quotations(spans, documents, words, window)
    found = []
    for (document, ids, first, last), quotation in zip(uses, quotations, strict=True):
        before, after = (
            tokens(ids[max(first - window, 0) : first]),
            tokens(ids[last + 1 :][:window]),
        )
        word = JOINER.join(tokens(ids[first : last + 1]))
        quotation = quotation or (" ".join([*before, ""]), word, " ".join(["", *after]))
        values = {name: plain(column[document]) for name, column in metadata.items()}
        found.append(Passage(document, first, before, word, after, values, quotation))
    return found


def spread_passages(
    batches: Callable[[], Iterable[Batch]],
    members: Sequence[str],
    tokenizer: Tokenizer,
    metadata: Metadata,
    quoter: Quoter,
    settings: dict[str, Any],
) -> Passages:
    """Return evenly spaced uses of some words, phrases or patterns, as `settings` ask."""
    words = [word for batch in batches() for word in batch.new_words]
    vocabulary = Vocabulary(WordIndex(words), tokenizer)
    of_members = {member: vocabulary.runs_like(member) for member in members}
    runs = [run for each in of_members.values() for run in each]

    counts: Counter[str] = Counter()
    n_documents = 0
    for ids, ends, firsts, lasts in _uses(batches(), runs):
        counts.update(counted_forms(ids, firsts, lasts, words))
        n_documents += len(ends)
    check_lengths(metadata, n_documents)  # a lazy corpus's files may have changed
    if not (n_uses := counts.total()):
        raise UnknownWordError(members[0], words, vocabulary.why_missing(members[0], False))
    if absent := [member for member, each in of_members.items() if not each]:
        warnings.warn(f"These never occur: {', '.join(map(brief, absent))}.", stacklevel=3)

    n_shown = min(n_uses, settings["topn"] or n_uses)
    ranks = (2 * np.arange(n_shown) + 1) * n_uses // (2 * n_shown)
    chosen, n_documents = [], 0
    for ids, ends, firsts, lasts in _uses(batches(), runs):
        documents = {}  # copied once each, so that a lazy corpus's batches are not kept
        for rank in ranks[(ranks >= 0) & (ranks < len(firsts))]:
            number = int(np.searchsorted(ends, firsts[rank]))
            start = int(ends[number - 1]) + 1 if number else 0
            if number not in documents:
                documents[number] = ids[start : ends[number]].copy()
            first, last = int(firsts[rank]) - start, int(lasts[rank]) - start
            chosen.append(Use(n_documents + number, documents[number], first, last))
        ranks, n_documents = ranks - len(firsts), n_documents + len(ends)

    matched = [form for form, _ in counts.most_common()]
    if settings["word"] in members and "*" not in settings["word"]:
        settings = settings | {"word": matched[0]}
    found = passages_at(chosen, words, settings["window"], metadata, quoter)
    return Passages(found, n_uses, matched, settings)


def counted_forms(ids: Ints, firsts: Ints, lasts: Ints, words: list[str]) -> Counter[str]:
    """Count the tokens and phrases at these spans."""
    counts: Counter[str] = Counter()
    for extra in np.unique(lasts - firsts):
        runs = ids[firsts[lasts - firsts == extra, None] + np.arange(extra + 1)]
        forms, times = np.unique(runs if extra else runs[:, 0], axis=0, return_counts=True)
        for form, n in zip(forms.reshape(len(forms), -1).tolist(), times.tolist(), strict=True):
            counts[JOINER.join(map(words.__getitem__, form))] += n
    return counts


def plain(value: Any) -> Any:
    """Return Python's own value for one of NumPy's."""
    return value.item() if isinstance(value, np.generic) else value


def _uses(batches: Iterable[Batch], runs: list[Run]) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Yield ids of whole documents, those documents' ends, and the spans of the runs in them."""
    unfinished: list[Ints] = []
    for _, ids in batches:
        if len(ends := np.flatnonzero(ids == END_OF_DOCUMENT)):
            whole, ids = ids[: ends[-1] + 1], ids[ends[-1] + 1 :]
            whole = np.concatenate([*unfinished, whole]) if unfinished else whole
            yield whole, ends + len(whole) - 1 - ends[-1], *spans_of(runs, whole)
            unfinished = []
        unfinished += [ids] * bool(len(ids))
