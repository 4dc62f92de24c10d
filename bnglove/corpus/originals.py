"""A corpus's documents as they were written, and where each token stands in them."""

import functools
import itertools
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove.corpus import prose
from bnglove.corpus.languages import lowered
from bnglove.corpus.phrases import JOINER
from bnglove.corpus.token_ids import documents_of, numbered
from bnglove.corpus.tokenizer import Tokenizer

Quotation: TypeAlias = tuple[str, str, str]  # before a use, the use, and after it
Span: TypeAlias = tuple[int, int]

_MOST_AT_AN_EDGE = 200  # characters between a document's end and its outermost token
_OPENING = r"(?r)\w{1,8}['’]|[\p{Ps}\p{Pi}\p{Sc}\"'¿¡_]{0,4}"
_CLOSING = r"(?:['’]\w{1,8})?(?:[^\s\w\p{Ps}]|_){0,8}"
_MOST_LOCATED = 256  # documents whose tokens' places are remembered
_SHORTEST_EXCERPTED = 300  # tokens of a document. A shorter one is as quickly tokenised whole
_EXCERPTS_A_DOCUMENT = 10  # which cost about as much as tokenising it whole

_ONE_AT_A_TIME = threading.Lock()  # a report's threads share the text and the segmenters


class Reading:
    """The documents of one call of `read_corpus` or `read_texts`.

    `texts` holds them, or is a function that reads their files again, in pieces.
    """

    def __init__(
        self, texts: Sequence[str | bytes] | Callable[[], Iterable[str]], tokenizer: Tokenizer
    ) -> None:
        self._texts = texts
        self.tokenizer = None if callable(tokenizer._kind) else tokenizer  # which may not pickle

    def documents(self, numbers: set[int], holds_all: bool) -> dict[int, str]:
        """Return some documents. With `holds_all`, the files are not read another time."""
        texts = self._texts
        if callable(texts):
            read = _documents_in(texts())
            if not holds_all:
                firsts = enumerate(itertools.islice(read, max(numbers) + 1))
                return {n: text.decode() for n, text in firsts if n in numbers}
            self._texts = texts = list(read)
        found = {n: texts[n] for n in numbers if n < len(texts)}
        return {n: text if isinstance(text, str) else text.decode() for n, text in found.items()}


def _documents_in(pieces: Iterable[str]) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    for piece in pieces:
        *finished, rest = prose.as_utf8(piece).split(b"\n")
        for ending in finished:
            yield b"".join([*unfinished, ending])
            unfinished = []
        unfinished.append(rest)


class Originals(NamedTuple):
    """Which reading each document comes from, if any, and its number there."""

    readings: tuple[Reading | None, ...] = (None,)
    places: Ints | None = None  # a row of both for each document. None if they are one reading's

    def taken(self, numbers: Ints, n_documents: int) -> "Originals":
        """Return those of a subset."""
        return (
            self._replace(places=self._rows(n_documents)[numbers]) if any(self.readings) else self
        )

    def followed_by(self, other: "Originals", lengths: tuple[int, int]) -> "Originals":
        """Return those of two corpora, end to end."""
        later = other._rows(lengths[1]) + np.array([len(self.readings), 0])
        return Originals(self.readings + other.readings, np.r_[self._rows(lengths[0]), later])

    def _rows(self, n_documents: int) -> Ints:
        return np.outer(np.arange(n_documents), [0, 1]) if self.places is None else self.places


class Quoter:
    """Finds runs of a corpus's tokens in the text that they came from."""

    def __init__(self, originals: Originals, holds_all: bool) -> None:
        self._originals, self._holds_all = originals, holds_all
        self._located: dict[int, tuple[str, Ints] | None] = {}
        self._n_asked: Counter[int] = Counter()
        self._has_warned = False

    def quotations(
        self,
        uses: Sequence[tuple[int, int, int]],
        ids_of: dict[int, Ints],
        words: list[str],
        window: int,
    ) -> list[Quotation | None]:
        """Quote each (document, first token, last token), or give None if its text is not known."""
        with _ONE_AT_A_TIME:
            texts = self._texts({use[0] for use in uses} - self._located.keys())
            if len(self._located) > _MOST_LOCATED:
                self._located = {n: self._located[n] for n, *_ in uses if n in self._located}
            self._n_asked.update(use[0] for use in uses)
            found = []
            for document, first, last in uses:
                located = self._located.get(document)
                if document in texts and document not in self._located:
                    near = slice(max(first - window, 0), last + window + 1)
                    located = self._locate(
                        document, *texts[document], ids_of[document], words, near
                    )
                found.append(located and _quotation(*located, first, last, window))
        return found

    def sample(self, documents: set[int]) -> list[str]:
        """Return those of the documents whose text is known, and keep no more of it than before."""
        quiet = Quoter(self._originals, holds_all=False)
        quiet._has_warned = True
        return [text for text, _ in quiet._texts(documents).values()]

    def _locate(
        self,
        document: int,
        text: str,
        tokenizer: Tokenizer | None,
        ids: Ints,
        words: list[str],
        near: slice,
    ) -> tuple[str, Ints] | None:
        """Find the `near` tokens at least."""
        is_seldom = self._n_asked[document] <= _EXCERPTS_A_DOCUMENT
        is_excerpted = is_seldom and len(ids) >= _SHORTEST_EXCERPTED
        if is_excerpted and tokenizer and _stands_once(ids, near):
            wanted = list(map(words.__getitem__, ids[near].tolist()))
            if (found := _located_in_excerpt(text, tokenizer, wanted)) is not None:
                spans = np.zeros((len(ids), 2), np.int64)
                spans[near] = found[1]
                return found[0], spans
        del self._n_asked[document]
        tokens = list(map(words.__getitem__, ids.tolist()))
        self._located[document] = found = _located(text, tokenizer, tokens)
        if found is None and tokenizer is not None:
            self._warn("has changed")
        return found

    def _texts(self, documents: set[int]) -> dict[int, tuple[str, Tokenizer | None]]:
        readings, places = self._originals
        wanted: dict[Reading | None, dict[int, int]] = {}
        for document in documents:
            owner, number = (0, document) if places is None else places[document].tolist()
            wanted.setdefault(readings[owner], {})[document] = number

        texts: dict[int, tuple[str, Tokenizer | None]] = {}
        for reading, numbers in wanted.items():
            if reading is None:
                continue
            try:
                found = reading.documents(set(numbers.values()), self._holds_all)
            except (OSError, ValueError) as error:
                self._warn(f"cannot be read again ({error})")
            else:
                texts |= {d: (found.get(n, ""), reading.tokenizer) for d, n in numbers.items()}
        return texts

    def _warn(self, cause: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"Passages show tokens, since the corpus's text {cause}.", stacklevel=1)


def _quotation(text: str, spans: Ints, first: int, last: int, window: int) -> Quotation:
    """Take `window` tokens on each side, with the punctuation that clings to the outermost."""
    start, end = int(spans[first, 0]), int(spans[last, 1])
    left, right = int(spans[max(first - window, 0), 0]), int(spans[last:][: window + 1, 1].max())
    if first < window and left <= _MOST_AT_AN_EDGE:
        left = 0
    if last + window >= len(spans) and len(text) - right <= _MOST_AT_AN_EDGE:
        right = len(text)
    left = prose.compiled(_OPENING).match(text, 0, left).start()
    right = prose.compiled(_CLOSING).match(text, right).end()
    parts = text[left:start], text[start:end], text[end:right]
    before, use, after = (prose.compiled(r"[\s\p{Cc}]+").sub(" ", part) for part in parts)
    return before.lstrip(), use, after.rstrip()


def _located(text: str, tokenizer: Tokenizer | None, tokens: list[str]) -> tuple[str, Ints] | None:
    """Return the text as it is seen, and each token's span, or None if they are not its tokens."""
    text = prose.as_utf8(text).decode()
    normalised: Callable[[str], str]
    if tokenizer is None:  # the user's function is not kept, so its tokens are looked for
        normalised = functools.partial(lowered, code=None)
        searched, words = normalised(text), JOINER.join(tokens).split(JOINER)
        spans = _found_in_turn(list(map(normalised, words)), searched, are_whole=True)
    else:
        normalised = tokenizer._normalised if tokenizer._edition == 1 else tokenizer._prepared
        text = tokenizer._visible(text)
        searched = normalised(text)
        words, spans = _tokenised(searched, tokenizer)
    if spans is None or JOINER.join(words) != JOINER.join(tokens):
        return None
    if searched != text:
        text, spans = _traced_back(spans, searched, text, normalised)
    firsts, lasts = _grouped(words, tokens)
    return text, np.column_stack([spans[firsts, 0], spans[lasts, 1]])


def _stands_once(ids: Ints, near: slice) -> bool:
    """Return whether this run of a document's tokens stands nowhere else in it."""
    whole, run = ids.tobytes(), ids[near].tobytes()
    return whole.find(run) == whole.rfind(run)


def _located_in_excerpt(
    text: str, tokenizer: Tokenizer, tokens: list[str]
) -> tuple[str, Ints] | None:
    """Do as `_located` for a run of a document's tokens, or return None if there is any doubt.

    Their longest is looked for in the text, and only an excerpt around it is tokenised.
    """
    if tokenizer._is_segmenter or tokenizer._edition == 1:
        return None
    text = tokenizer._visible(text if text.isascii() else prose.as_utf8(text).decode())
    cased, anchor = tokenizer._cased(text), max(filter(str.isalnum, tokens), key=len, default=" ")
    lengths = (len(piece) + len(anchor) for piece in cased.split(anchor)[:-1])
    places = [end - len(anchor) for end in itertools.accumulate(lengths)]
    if not places or len(cased) != len(text) or tokenizer._prepared(text) != text:
        return None

    sought = JOINER.join(["", *tokens, ""])
    before, after = sought.find(anchor), len(sought) - sought.find(anchor)
    for widening in (1.25, 4):  # for punctuation, and then for stop words too
        ends = [(max(n - int(widening * before), 0), n + int(widening * after)) for n in places]
        start, end = max(ends, key=lambda at: sum(map(cased[slice(*at)].__contains__, tokens)))
        start, end = text.rfind(" ", 0, start) + 1, text.find(" ", end)
        words, spans = _tokenised(text[start : None if end < 0 else end], tokenizer)
        joined = JOINER.join(["", *words, ""])
        offsets = list(itertools.accumulate((len(word) + 1 for word in words), initial=0))
        if spans is not None and joined.rfind(sought) == (offset := joined.find(sought)) in offsets:
            first = offsets.index(offset)
            firsts, lasts = _grouped(words[first:], tokens)
            return text, start + np.array([spans[first + firsts, 0], spans[first + lasts, 1]]).T
    return None


def _tokenised(searched: str, tokenizer: Tokenizer) -> tuple[list[str], Ints | None]:
    """Return the tokens of a normalised text, with no phrase joined, and their spans."""
    written: list[str | Span]
    if tokenizer._is_segmenter:
        (pairs,) = tokenizer._segmented([searched], None)
        written, parts = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    else:
        parts, _ = tokenizer._parts_of(next(tokenizer._split([searched], None)))
        written = list(parts)
    unlinked = prose.without_links(searched) if tokenizer._reads_as_seen else searched
    if (spans := _found_in_turn(written, unlinked, are_whole=False)) is None:
        return [], None

    spans, parts = spans[list(map(bool, parts))], list(filter(None, parts))
    words = tokenizer._finished(parts)
    is_kept = np.fromiter(map(bool, words), bool, len(words))
    if (of_stop_phrases := tokenizer._stops[2]) is not None:
        keys = tokenizer._keys(parts)
        firsts, lasts = _grouped(keys, next(documents_of(of_stop_phrases.joined(numbered([keys])))))
        is_kept &= np.repeat(firsts == lasts, lasts - firsts + 1)
    return list(itertools.compress(words, is_kept)), spans[is_kept]


def _found_in_turn(parts: Sequence[str | Span], text: str, are_whole: bool) -> Ints | None:
    """Return the span of each part, after the one before. A span is taken as it is given."""
    spans: list[int] = []
    end = 0
    for part in parts:
        if isinstance(part, str):
            start = text.find(part, end)
            while are_whole and start >= 0 and _is_inside_a_word(text, start, start + len(part)):
                start = text.find(part, start + 1)
            if start < 0:
                return None
            end = start + len(part)
        else:
            start, end = part
        spans += start, end
    return np.array(spans, np.int64).reshape(-1, 2)


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    pairs = (text[max(at - 1, 0) : at + 1] for at in (start, end))
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in pairs)


def _grouped(parts: list[str], groups: list[str]) -> tuple[Ints, Ints]:
    """Return the first and the last part of each group, which is some parts with JOINER between."""
    lengths = [np.fromiter(map(len, each), int, len(each)) + 1 for each in (parts, groups)]
    lasts = np.searchsorted(lengths[0].cumsum(), lengths[1].cumsum())
    return np.r_[0, lasts + 1][:-1], lasts


def _traced_back(
    spans: Ints, searched: str, text: str, normalised: Callable[[str], str]
) -> tuple[str, Ints]:
    """Move spans from a normalised text to the text itself, character by character."""
    characters = prose.compiled(r"\X").findall(text)
    lengths = {character: len(normalised(character)) for character in set(characters)}
    after = np.cumsum([0, *map(lengths.__getitem__, characters)])
    if after[-1] != len(searched):  # neighbouring characters were combined
        return searched, spans
    starts = np.searchsorted(after, spans[:, 0], "right") - 1
    places = np.column_stack([starts, np.searchsorted(after, spans[:, 1])])
    return text, np.cumsum([0, *map(len, characters)])[places]
