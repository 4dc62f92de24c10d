"""`read_corpus` and `read_texts`."""

import dataclasses
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import closing
from typing import Any, Literal

from bnglove.corpus.columns import as_text
from bnglove.corpus.documents import Corpus, joined, respelled
from bnglove.corpus.files import Selection, find_files, list_paths, open_files
from bnglove.corpus.layout import FileLayout, as_document, whole_documents
from bnglove.corpus.scanning import cut_at_whitespace, scan
from bnglove.corpus.tokenizer import Splitter, Tokenizer
from bnglove.corpus.unsegmented import unsegmented_warning
from bnglove.corpus.workers import tokenised_batches
from bnglove.support.checks import brief
from bnglove.support.progress import Advance, progress_bar
from bnglove.support.reading import AnyPath
from bnglove.support.threads import resolve_threads

_RECORDED_PATHS = 20


def read_corpus(
    paths: AnyPath | Iterable[AnyPath],
    *,
    tokenizer: Splitter | None = None,
    encoding: str = "utf-8",
    unit: Literal["line", "file"] = "line",
    column: str | None = None,
    format: Literal["text", "csv", "tsv", "jsonl", "parquet"] | None = None,
    skip_lines: int | Literal["header"] = 0,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    threads: int | None = None,
    progress: bool | None = None,
) -> Corpus:
    """Read and tokenise documents from files.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, folders, patterns such as ``"news/**/*.txt"``, tar or zip archives, or ``"-"`` for
        standard input. Files that end in .gz, .bz2 or .xz are decompressed.
    tokenizer : str, Tokenizer or callable, optional
        A kind of `Tokenizer`, one with options, or any function from a text to its tokens. By
        default, text is split at whitespace. A slow function is copied to worker processes if it
        can be pickled and `threads` is above 1.
    encoding : str
        Any encoding that Python knows, such as ``"cp932"`` or ``"utf-16"``.
    unit : {"line", "file"}
        What a document is in plain text.
    column : str, optional
        The column of a table that holds the documents.
    format : {"text", "csv", "tsv", "jsonl", "parquet"}, optional
        By default, what each file's ending says.
    skip_lines : int or "header"
        Lines to pass over at the top of each file. ``"header"`` means up to the first empty line,
        as in mail.
    include, exclude : str or iterable of str
        Patterns such as ``"*.txt"``, for the names of files or their folders. A file is read if
        it matches one of `include`, if any are given, and none of `exclude`.
    threads : int, optional
        All available cores by default.
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.

    Returns
    -------
    Corpus

    Warns
    -----
    UserWarning
        If Japanese or Chinese text was split only at its spaces or punctuation.
    """
    layout = FileLayout(
        unit=unit, column=column, format=format, skip_lines=skip_lines, encoding=encoding
    )
    selection = Selection.of(include, exclude)
    listed = list_paths(paths)
    files = find_files(listed, selection)
    settings = {
        "paths": listed[:_RECORDED_PATHS] + ["..."] * (len(listed) > _RECORDED_PATHS),
        "include": list(selection.include),
        "exclude": list(selection.exclude),
        **dataclasses.asdict(layout),
    }
    with closing(open_files(files, selection)) as opened:
        pieces = (piece for file in opened for piece in layout.pieces(file))
        return _tokenise(pieces, tokenizer, settings, threads, progress)


def read_texts(
    texts: Iterable[str | None],
    *,
    tokenizer: Splitter | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Corpus:
    """Tokenise documents that are in memory, or that a generator yields.

    Parameters
    ----------
    texts : iterable of str
        Such as a pandas Series. A missing value is an empty document, so rows keep their places.
    tokenizer, threads, progress
        As in `read_corpus`.

    Returns
    -------
    Corpus
    """
    numbered = enumerate(check_texts(texts))
    pieces = (as_document(as_text(text, f"text {n}")) for n, text in numbered)
    return _tokenise(pieces, tokenizer, {}, threads, progress)


def check_texts(texts: Iterable[Any]) -> Iterable[Any]:
    """Return `texts` unless iterating would give something other than its documents."""
    if isinstance(texts, str | bytes | os.PathLike) or not isinstance(texts, Iterable):
        raise TypeError(
            f"texts must be a list of strings, got {brief(texts)}; to read a file, use "
            "bnglove.read_corpus(path)"
        )
    if isinstance(texts, Mapping | Set) or getattr(texts, "ndim", 1) != 1:
        raise TypeError(
            f"texts must be a sequence of strings, got a {type(texts).__name__}; pass one column "
            "of a table, or a list of the values"
        )
    return texts


def _tokenise(
    pieces: Iterator[str],
    given: Splitter | None,
    settings: dict[str, Any],
    threads: int | None,
    progress: bool | None,
) -> Corpus:
    n_threads = resolve_threads(threads)
    if isinstance(given, Tokenizer):
        tokenizer = given
    else:
        tokenizer = Tokenizer("whitespace" if given is None else given)

    with progress_bar("reading", None, "characters", progress) as advance:
        pieces = _encodable(pieces, advance)
        if tokenizer._kind == "whitespace":
            stream = scan(map(tokenizer._normalised, cut_at_whitespace(pieces)), n_threads)
        else:
            batches = tokenised_batches(whole_documents(pieces), tokenizer, n_threads)
            with closing(batches):
                stream = joined(batches)

    if tokenizer._lowercase or tokenizer._stop_words or callable(tokenizer._kind):
        stream = respelled(stream, tokenizer._finished)
    if tokenizer._kind in ("whitespace", "words") and (warning := unsegmented_warning(stream)):
        warnings.warn(warning, stacklevel=3)
    return Corpus._from_stream(stream, settings | tokenizer._settings())


def _encodable(pieces: Iterator[str], advance: Advance) -> Iterator[str]:
    """Show progress, and mark halves of emoji that were cut in two, which UTF-8 cannot hold."""
    for piece in pieces:
        advance(len(piece), "")
        try:
            piece.isascii() or piece.encode()
        except UnicodeEncodeError:
            piece = re.sub("[\ud800-\udfff]", "\ufffd", piece)
        yield piece
