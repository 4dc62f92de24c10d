"""Text files with one document a line."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from bnglove.corpus.documents import Corpus, TokenStream
from bnglove.support.checks import brief
from bnglove.support.native import native
from bnglove.support.progress import Advance, progress_bar
from bnglove.support.threads import ordered_map, resolve_threads

AnyPath: TypeAlias = str | os.PathLike[str]

# Characters read at a time. A token of this length is the longest that is always accepted.
PIECE_LENGTH = 2_000_000


def read_corpus(
    paths: AnyPath | Iterable[AnyPath],
    *,
    tokenizer: Callable[[str], Iterable[str]] | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: bool | None = None,
) -> Corpus:
    """Read text files that hold one document a line.

    Lines end with LF, CRLF or CR, or with their file. A byte-order mark is dropped.

    Parameters
    ----------
    paths : path or iterable of paths
    tokenizer : callable, optional
        Turns a line, without its ending, into tokens. By default lines are split at
        whitespace, as `str.split` does, by a parallel scanner in C++.
    encoding : str
        Any encoding that Python knows, such as ``"cp932"`` or ``"utf-16"``.
    threads : int, optional
        All available cores by default.
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.

    Returns
    -------
    Corpus
    """
    files = _check_paths(paths)
    n_threads = resolve_threads(threads)
    _check_encoding(encoding)
    if tokenizer is not None and not callable(tokenizer):
        raise TypeError(
            f"tokenizer must be a function from a line to its tokens, got {brief(tokenizer)}"
        )

    with progress_bar("reading", None, "characters", progress) as advance:
        pieces = (piece for file in files for piece in _read_pieces(file, encoding, advance))
        if tokenizer is not None:
            return Corpus(map(tokenizer, _lines(pieces)))
        return Corpus._from_stream(_scan(_cut_at_whitespace(pieces), n_threads))


def _check_paths(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    is_one = isinstance(paths, str | bytes | os.PathLike) or not isinstance(paths, Iterable)
    if hasattr(paths, "read"):
        raise TypeError(f"paths must be file names, got the open file {brief(paths)}")
    given: list[object] = [paths] if is_one else list(paths)  # type: ignore[arg-type]
    if not given:
        raise ValueError("paths is empty; give at least one file")

    files = []
    for path in given:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(
                f"paths must be file names, got {brief(path)}; for documents in memory, "
                "use bnglove.Corpus(token_lists)"
            )
        file = Path(path)
        file.stat()  # a missing file is reported before any other is read
        if file.is_dir():
            raise ValueError(f"{file} is a folder; give the text files in it")
        files.append(file)
    return files


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, TypeError):
        raise ValueError(
            f"encoding={brief(encoding)} is not a text encoding that Python knows; "
            "try one such as 'utf-8', 'cp932' or 'latin-1'"
        ) from None


def _read_pieces(file: Path, encoding: str, advance: Advance) -> Iterator[str]:
    """Yield the text of `file` in pieces, with LF at the end of every line."""
    remedy = "set encoding= to the one it was saved in, such as 'cp932', 'latin-1' or 'utf-16'"
    last = "\n"
    try:
        with file.open(encoding=encoding) as stream:
            piece = stream.read(PIECE_LENGTH).removeprefix("\ufeff")
            while piece:
                if "\0" in piece:
                    raise ValueError(
                        f"{file} holds NUL characters, so it is not plain {encoding} text; "
                        f"unpack it if it is an archive, or {remedy}"
                    )
                advance(len(piece), file.name)
                yield piece
                last = piece[-1]
                piece = stream.read(PIECE_LENGTH)
    except UnicodeError as error:
        reason = getattr(error, "reason", error)
        raise ValueError(f"{file} is not {encoding} text ({reason}); {remedy}") from None
    if last != "\n":
        yield "\n"


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    unfinished: list[str] = []
    for piece in pieces:
        *finished, rest = piece.split("\n")
        for ending in finished:
            yield "".join([*unfinished, ending])
            unfinished.clear()
        unfinished.append(rest)


def _cut_at_whitespace(pieces: Iterable[str]) -> Iterator[str]:
    """Move each piece's unfinished token to the start of the next."""
    unfinished = ""
    for piece in pieces:
        text = unfinished + piece
        unfinished = "" if text[-1].isspace() else text.rsplit(None, 1)[-1]
        if len(unfinished) > PIECE_LENGTH:
            raise ValueError(
                f"the text runs for over {PIECE_LENGTH:,} characters without whitespace, from "
                f"{unfinished[:20]!r}; give a tokenizer= that can split it"
            )
        yield text[: len(text) - len(unfinished)]


def _scan(pieces: Iterable[str], threads: int) -> TokenStream:
    table = native.WordTable()
    ids = [table.absorb(piece) for piece in ordered_map(native.scan_text, pieces, threads)]
    return TokenStream(table.words(), np.concatenate([np.empty(0, np.int32), *ids]))
