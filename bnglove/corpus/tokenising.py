"""From pieces of text to batches of token ids."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

from bnglove._utils.progress import Advance, progress_bar
from bnglove.corpus.layout import whole_documents
from bnglove.corpus.scanning import as_utf8, cut_at_whitespace, scan
from bnglove.corpus.token_ids import Batch, joined, respelled
from bnglove.corpus.tokenizer import Tokenizer
from bnglove.corpus.unsegmented import refusing_unsegmented
from bnglove.corpus.workers import tokenised_batches


def tokenise(
    pieces: Iterator[str],
    tokenizer: Tokenizer,
    threads: int,
    progress: bool | None,
    refuses_unsegmented: bool = True,
) -> Generator[Batch, None, None]:
    """Yield the ids of text in which LF ends each document."""
    with progress_bar("reading", None, "characters", progress) as advance, ExitStack() as stack:
        pieces = _shown(pieces, advance)
        if tokenizer._kind == "whitespace":
            batches = scan(map(tokenizer._normalised, cut_at_whitespace(pieces)), threads)
        elif tokenizer._kind == "words":  # no word spans whitespace, so the scanner goes first
            batches = scan(cut_at_whitespace(pieces), threads)
        else:
            pieces = (piece if piece.isascii() else as_utf8(piece).decode() for piece in pieces)
            streams = tokenised_batches(whole_documents(pieces), tokenizer, threads)
            batches = joined(stack.enter_context(closing(streams)))

        if tokenizer._kind != "whitespace" or tokenizer._lowercase or tokenizer._stop_words:
            batches = respelled(batches, tokenizer._tokens_in)
        if tokenizer._kind == "words" and refuses_unsegmented:
            batches = refusing_unsegmented(batches)
        yield from tokenizer._with_phrases_joined(batches)


def _shown(pieces: Iterator[str], advance: Advance) -> Iterator[str]:
    for piece in pieces:
        advance(len(piece), "")
        yield piece
