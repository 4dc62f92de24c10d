"""From pieces of text to token ids: by the scanner in C++, or by a slow tokenizer on all cores."""

import functools
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from bnglove._utils.messages import keyword
from bnglove._utils.native import native
from bnglove._utils.processes import may_start_processes, worker_processes
from bnglove._utils.progress import Advance, progress_bar
from bnglove._utils.threads import in_order, ordered_map, resolve_threads
from bnglove.corpus import layout, prose
from bnglove.corpus.layout import whole_documents
from bnglove.corpus.prose import as_utf8
from bnglove.corpus.token_ids import Batch, TokenStream, collected, joined, numbered
from bnglove.corpus.tokenizer import Tokenizer
from bnglove.corpus.unsegmented import refusing_unsegmented

_BATCH_LENGTH = 50_000  # characters
_KOREAN_BATCH_LENGTH = 5_000  # for each thread
_SECONDS_BEFORE_WORKERS = 0.5  # starting them takes about as long


def tokenise(
    pieces: Iterator[str],
    tokenizer: Tokenizer,
    threads: int,
    progress: bool | None,
    refuses_unsegmented: bool = True,
) -> Generator[Batch, None, None]:
    """Yield the ids of text in which LF ends each document."""
    with progress_bar("reading", None, "characters", progress) as advance, ExitStack() as stack:
        if tokenizer._reads_as_seen:
            pieces = map(
                prose.visible, _recut(pieces, prose.last_break, tokenizer._kind == "words")
            )
        elif tokenizer._kind in ("words", "whitespace"):
            pieces = _recut(pieces, _after_last_space, True)

        if tokenizer._kind in ("words", "whitespace"):
            scanner = prose.scanned if tokenizer._reads_as_seen else native.scan_text
            batches = _scan(map(tokenizer._prepared, _shown(pieces, advance)), scanner, threads)
        else:
            pieces = (piece if piece.isascii() else as_utf8(piece).decode() for piece in pieces)
            streams = tokenised_batches(
                _shown(whole_documents(pieces), advance), tokenizer, threads
            )
            batches = joined(stack.enter_context(closing(streams)))

        batches = tokenizer._respelled(batches)
        if tokenizer._kind == "words" and refuses_unsegmented:
            batches = refusing_unsegmented(batches)
        yield from tokenizer._with_phrases_joined(batches)


def with_lines_joined(pieces: Iterator[str]) -> Iterator[str]:
    """Mend the words that are hyphenated across the lines of a file, whose lines are documents."""
    for piece in _recut(pieces, prose.last_break, False):
        yield prose.joined_at_line_ends(piece, "\n")


def noted(texts: Iterable[str], kept: list[str]) -> Iterator[str]:
    """Pass texts on, and add each to `kept`."""
    for text in texts:
        kept.append(text)
        yield text


def _shown(pieces: Iterator[str], advance: Advance) -> Iterator[str]:
    for piece in pieces:
        advance(len(piece), "")
        yield piece


def _scan(
    pieces: Iterable[str], scanner: Callable[[bytes], native.ScannedText], threads: int
) -> Iterator[Batch]:
    """Yield the ids of text that comes in pieces, none of which ends inside a token."""

    def merged() -> Iterator[tuple[list[str], native.ScannedText]]:
        table, n_known = native.WordTable(), 0
        for piece in ordered_map(scanner, map(as_utf8, pieces), threads, ahead_a_thread=2):
            table.absorb(piece)
            new_words = table.words_from(n_known)
            n_known += len(new_words)
            yield new_words, piece

    def renumbered(each: tuple[list[str], native.ScannedText]) -> Batch:
        return Batch(each[0], each[1].merged_ids())

    yield from ordered_map(renumbered, merged(), threads, ahead_a_thread=1)


def _recut(
    pieces: Iterable[str], last_break: Callable[[str, int], int], needs_whitespace: bool
) -> Iterator[str]:
    """Join short pieces, and move what follows each one's last break to the start of the next."""
    longest = layout.PIECE_LENGTH
    unfinished = ""
    for batch in batches(pieces, longest // 4):
        text = "".join([unfinished, *batch])
        cut = last_break(text, longest)
        if len(text) - cut > longest and needs_whitespace:
            raise layout.TooLongError(
                f"the text runs for over {longest:,} characters without whitespace, from "
                f"{text[cut : cut + 20]!r}; give a " + keyword("tokenizer") + " that can split it"
            )
        cut = cut if len(text) - cut <= longest else len(text)
        unfinished = text[cut:]
        yield text[:cut]
    if unfinished:
        yield unfinished


def _after_last_space(text: str, most_left: int) -> int:
    space = prose.compiled(r"(?r)[\s\x1c-\x1f]").search(text)  # as for str.split
    return space.end() if space else 0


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


def tokenised_batches(
    texts: Iterable[str], tokenizer: Tokenizer, threads: int
) -> Generator[TokenStream, None, None]:
    """Yield batches of documents in order, each with a numbering of its own."""
    has_own_threads = tokenizer._kind == "korean"  # a model for each process would take gigabytes
    pending = batches(texts, _KOREAN_BATCH_LENGTH * threads if has_own_threads else _BATCH_LENGTH)
    may_spread = threads > 1 and not has_own_threads

    start = time.perf_counter()
    for batch in pending:
        yield collected(numbered(tokenizer._split(batch, threads)))
        if may_spread and time.perf_counter() - start > _SECONDS_BEFORE_WORKERS:
            may_spread = False
            if (pickled := _for_workers(tokenizer)) is not None:
                yield from _in_processes(pending, pickled, threads)


def _for_workers(tokenizer: Tokenizer) -> bytes | None:
    """Pickle the tokenizer, or return None if it has to stay in this process."""
    import cloudpickle

    if not may_start_processes():
        return None
    try:
        return cloudpickle.dumps(tokenizer)
    except Exception:  # a user's function may hold anything, such as a lock or a C handle
        return None


def _in_processes(
    pending: Iterator[list[str]], pickled: bytes, n_workers: int
) -> Iterator[TokenStream]:
    n_workers = min(n_workers, max(2, resolve_threads(None)))  # each is an interpreter
    with worker_processes(n_workers) as pool:
        yield from in_order(pool, functools.partial(_tokenise, pickled), pending, 4 * n_workers)


@functools.lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(pickled)


def _tokenise(pickled: bytes, batch: list[str]) -> TokenStream:
    return collected(numbered(_unpickled(pickled)._split(batch, 1)))
