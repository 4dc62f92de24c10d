"""`read_corpus` and `read_texts`."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import closing
from typing import Any, Literal

from bnglove._utils.checks import check_flag
from bnglove._utils.messages import brief, keyword
from bnglove._utils.threads import resolve_threads
from bnglove.corpus.documents import Corpus
from bnglove.corpus.files import Selection, find_files, list_paths
from bnglove.corpus.layout import LIST_STARTS, FileLayout, as_document, as_text, without_list_marks
from bnglove.corpus.metadata import MetadataOptions, Recorder, given_metadata
from bnglove.corpus.originals import Originals, Reading
from bnglove.corpus.scanning import tokenise
from bnglove.corpus.source import Source
from bnglove.corpus.token_ids import Batch, TokenStream, collected
from bnglove.corpus.tokenizer import Splitter, Tokenizer, is_verbatim
from bnglove.corpus.unsegmented import unsegmented_warning
from bnglove.io.reading import AnyPath

_RECORDED_PATHS = 20
MOST_BYTES_AT_ONCE = 250_000_000


def read_corpus(
    paths: AnyPath | Iterable[AnyPath],
    *,
    language: str | None = None,
    tokenizer: Splitter | None = None,
    encoding: str = "utf-8",
    unit: Literal["line", "file"] = "line",
    column: str | None = None,
    metadata: str | Iterable[str] | None = None,
    name_pattern: str | None = None,
    dayfirst: bool | Literal["year"] | None = None,
    decimal: Literal[".", ","] | None = None,
    format: Literal["text", "csv", "tsv", "jsonl", "parquet", "xlsx"] | None = None,
    sheet: str | None = None,
    skip_lines: int | Literal["header"] = 0,
    header_rows: int | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    lazy: bool | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Corpus:
    """Read and tokenise documents from files.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, folders, patterns such as ``"news/**/*.txt"``, tar or zip archives, or ``"-"`` for
        standard input. Files that end in .gz, .bz2 or .xz are decompressed.
    language : str, optional
        Such as ``"german"`` or ``"de"``. Words get their base forms, and the language's stop words
        are dropped. For other options, give the language to a `Tokenizer` instead.
    tokenizer : str, Tokenizer or callable, optional
        A kind of `Tokenizer`, one with options, or any function from a text to its tokens. By
        default, text is read as words in lower case. ``"whitespace"`` is for text that is already
        tokenised. A slow function is copied to worker processes if it can be pickled and
        `threads` is above 1.
    encoding : str
        Any encoding that Python knows, such as ``"cp932"`` or ``"utf-16"``.
    unit : {"line", "file"}
        What a document is in plain text.
    column : str, optional
        The column of a table that holds the documents. By default, the only one that holds prose.
    metadata : str or iterable of str, optional
        Columns to check at once, and to show with passages. `Corpus.metadata` has all the other
        columns in any case, and ``"file"`` and ``"folder"``.
    name_pattern : str, optional
        Takes metadata from the end of each file's path, as ``"{party}/{year}-{speaker}.txt"``
        does. A star stands for any part of a name.
    dayfirst : bool or "year", optional
        Whether 01/02/2021 is in February, or "year" if 21/03/15 is in 2021. It is needed only if
        no date in the column shows the order.
    decimal : {".", ","}, optional
        The mark before the decimals. It is needed only if no number in the column shows it.
    format : {"text", "csv", "tsv", "jsonl", "parquet", "xlsx"}, optional
        By default, what each file's ending says.
    sheet : str, optional
        The name of a workbook's sheet. It is needed only if several hold such a table.
    skip_lines : int or "header"
        Lines to pass over at the top of each file. ``"header"`` means up to the first empty line,
        as in mail.
    header_rows : int, optional
        How many rows a table's header has, of which the first holds the names. It is needed only
        if the second row could be units or questions as well as a document.
    include, exclude : str or iterable of str
        Patterns such as ``"*.txt"``, for the names of files or their folders. A file is read if
        it matches one of `include`, if any are given, and none of `exclude`.
    lazy : bool, optional
        Leave the text in its files until it is used, so that `count` can stream it, or Dask's
        workers read it. By default, if the files hold over 250 MB.
    threads : int, optional
        All available cores by default.
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.

    Returns
    -------
    Corpus

    Raises
    ------
    ValueError
        If text in a script without spaces, such as Japanese, would be read as words.
    """
    layout = FileLayout(
        unit=unit,
        column=column,
        format=format,
        skip_lines=skip_lines,
        encoding=encoding,
        sheet=sheet,
        header_rows=header_rows,
    )
    recording = MetadataOptions.checked(metadata, name_pattern, decimal, dayfirst)
    selection = Selection.of(include, exclude)
    listed = list_paths(paths)
    files = find_files(listed, selection)
    chosen = as_tokenizer(tokenizer, language)
    settings = {
        "paths": listed[:_RECORDED_PATHS] + ["..."] * (len(listed) > _RECORDED_PATHS),
        "include": list(selection.include),
        "exclude": list(selection.exclude),
        **layout.settings(),
        **recording.settings(),
    }
    resolve_threads(threads)
    if progress is not None:
        check_flag("progress", progress)

    source = Source(files, selection, layout, chosen, threads, progress, metadata=recording)
    if lazy is None:
        lazy = source.is_repeatable and source.n_bytes > MOST_BYTES_AT_ONCE
    settings |= chosen._settings()
    files_again = source.anchored()
    if callable(chosen._kind):  # which may not pickle
        files_again = dataclasses.replace(files_again, tokenizer=Tokenizer("whitespace"))
    originals = _originals(files_again.texts, chosen) if source.is_repeatable else Originals()
    if check_flag("lazy", lazy):
        source = source.anchored()
        return Corpus._of(source, settings, source.read_metadata, originals)

    recorder = Recorder(recording)
    piped: list[str] | None = None
    if not source.is_repeatable and not is_verbatim(chosen):
        piped = []
        originals = _originals(functools.partial(iter, piped), chosen)
    stream = _in_memory(source.batches(threads, progress, recorder, piped), chosen)
    return Corpus._of(stream, settings, recorder.finish().expanded, originals)


def read_texts(
    texts: Iterable[str | None],
    *,
    language: str | None = None,
    tokenizer: Splitter | None = None,
    metadata: Any = None,
    dayfirst: bool | Literal["year"] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Corpus:
    """Tokenise documents that are in memory, or that a generator yields.

    Parameters
    ----------
    texts : iterable of str
        Such as a pandas Series. A missing value is an empty document, so rows keep their places.
    metadata : pandas.DataFrame or dict of sequences, optional
        One value for each text, by position.
    language, tokenizer, dayfirst, threads, progress
        As in `read_corpus`.

    Returns
    -------
    Corpus
    """
    columns = given_metadata(metadata, dayfirst, texts)
    chosen = as_tokenizer(tokenizer, language)
    return tokenised_texts(texts, chosen, threads, progress)._described_by(columns)


def tokenised_texts(
    texts: Iterable[str | None],
    chosen: Tokenizer,
    threads: int | None,
    progress: bool | None,
    refuses_unsegmented: bool = True,
) -> Corpus:
    """Return a corpus of these texts, with no metadata."""
    kept: list[str] = []  # the caller's own strings, and no copies
    reads_lists, keeps = not callable(chosen._kind), not is_verbatim(chosen)

    def pieces(given: Iterable[Any]) -> Iterator[str]:  # a call for each would slow short texts
        for n, text in enumerate(given):
            if not isinstance(text, str):
                text = as_text(text, f"text {n}")
            if reads_lists and text.startswith(LIST_STARTS):
                text = without_list_marks(text)
            if keeps:
                kept.append(text)
            yield as_document(text) if "\n" in text else text + "\n"

    documents = pieces(check_texts(texts))
    batches = tokenise(documents, chosen, resolve_threads(threads), progress, refuses_unsegmented)
    return Corpus._of(
        _in_memory(batches, chosen), chosen._settings(), dict, _originals(kept, chosen)
    )


def check_texts(texts: Iterable[Any]) -> Iterable[Any]:
    """Return `texts` unless iterating would give something other than its documents."""
    is_frame = hasattr(type(texts), "columns")
    if isinstance(texts, str | bytes | os.PathLike) or not (
        is_frame or isinstance(texts, Iterable)
    ):
        raise TypeError(
            f"texts must be a list of strings, got {brief(texts)}; to read a file, use "
            "bnglove.read_corpus(path)"
        )
    if is_frame or isinstance(texts, Mapping | Set) or getattr(texts, "ndim", 1) != 1:
        raise TypeError(
            f"texts must be a sequence of strings, got a {type(texts).__name__}; pass one column "
            "of a table, or a list of the values"
        )
    return texts


def as_tokenizer(given: Splitter | None, language: str | None) -> Tokenizer:
    """Return the tokenizer that the two options of reading ask for."""
    if not isinstance(given, Tokenizer):
        return Tokenizer(given, language=language)
    if language is not None:
        raise ValueError("give " + keyword("language") + " to the Tokenizer, and not beside it")
    return given


def _originals(texts: Sequence[str] | Callable[[], Iterable[str]], chosen: Tokenizer) -> Originals:
    return Originals() if is_verbatim(chosen) else Originals((Reading(texts, chosen),))


def _in_memory(batches: Generator[Batch, None, None], tokenizer: Tokenizer) -> TokenStream:
    with closing(batches):
        stream = collected(batches)
    if warning := unsegmented_warning(stream, tokenizer):
        warnings.warn(warning, stacklevel=1)
    return stream
