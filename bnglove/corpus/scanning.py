"""Splitting at whitespace, by the parallel scanner in C++."""

import re
from collections.abc import Iterable, Iterator

from bnglove._utils.messages import keyword
from bnglove._utils.native import native
from bnglove._utils.threads import ordered_map
from bnglove.corpus import layout
from bnglove.corpus.token_ids import Batch

_USUAL_LONGEST_TOKEN = 1000


def scan(pieces: Iterable[str], threads: int) -> Iterator[Batch]:
    """Yield the ids of text that comes in pieces, none of which ends inside a token."""

    def merged() -> Iterator[tuple[list[str], native.ScannedText]]:
        table, n_known = native.WordTable(), 0
        for piece in ordered_map(native.scan_text, map(as_utf8, pieces), threads, ahead_a_thread=2):
            table.absorb(piece)
            new_words = table.words_from(n_known)
            n_known += len(new_words)
            yield new_words, piece

    def renumbered(each: tuple[list[str], native.ScannedText]) -> Batch:
        return Batch(each[0], each[1].merged_ids())

    yield from ordered_map(renumbered, merged(), threads, ahead_a_thread=1)


def as_utf8(text: str) -> bytes:
    """Mark halves of emoji that were cut in two, which UTF-8 cannot hold."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()


def cut_at_whitespace(pieces: Iterable[str]) -> Iterator[str]:
    """Join short pieces, and move each one's unfinished token to the start of the next."""
    longest = layout.PIECE_LENGTH
    unfinished = ""
    for batch in batches(pieces, longest // 4):
        text = "".join([unfinished, *batch])
        unfinished = _last_token(text)
        if len(unfinished) > longest:
            raise layout.TooLongError(
                f"the text runs for over {longest:,} characters without whitespace, from "
                f"{unfinished[:20]!r}; give a " + keyword("tokenizer") + " that can split it"
            )
        yield text[: len(text) - len(unfinished)]


def _last_token(text: str) -> str:
    if text[-1].isspace():
        return ""
    ending = text[-_USUAL_LONGEST_TOKEN:].rsplit(None, 1)  # splitting copies what is left of it
    return (ending if len(ending) == 2 else text.rsplit(None, 1))[-1]


def batches(texts: Iterable[str], length: int) -> Iterator[list[str]]:
    """Group texts into lists of at least `length` characters, except for the last."""
    batch: list[str] = []
    n_characters = 0
    for text in texts:
        batch.append(text)
        n_characters += len(text) + 1
        if n_characters >= length:
            yield batch
            batch, n_characters = [], 0
    if batch:
        yield batch
