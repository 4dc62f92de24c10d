"""Opening users' files, with errors that name the file and the remedy."""

import bz2
import gzip
import io
import itertools
import lzma
import math
import os
import tarfile
import warnings
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO, Any, TypeAlias

from bnglove._utils.memory import check_memory
from bnglove._utils.messages import brief, keyword
from bnglove._utils.native import native

AnyPath: TypeAlias = str | os.PathLike[str]

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
LONGEST_LINE = 100_000_000  # characters, in files that are read by lines
MOST_EMPTY_LINES = 2_000_000  # in a row. A tiny compressed file can hold billions

_BYTES_AT_A_TIME = 2**24
_DAMAGE = (EOFError, OSError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile)
_OTHER_ENCODING = (
    "set "
    + keyword("encoding")
    + " to the one it was saved in, such as 'cp932', 'latin-1' or 'utf-16'"
)


def check_path(path: object) -> Path:
    """Return `path` as a Path, with ~ expanded."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected the name of a file, got {brief(path)}")
    if not os.fspath(path):
        raise ValueError("the name of the file is empty")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on "~$lock")


def check_encoding(encoding: str) -> str:
    """Return `encoding` if Python can decode text with it."""
    try:
        "a".encode(encoding)
    except (LookupError, TypeError):
        raise ValueError(
            keyword("encoding", encoding)
            + " is not a text encoding that Python knows; try one such as 'utf-8', 'cp932' "
            "or 'latin-1'"
        ) from None
    return encoding


def content_suffix(name: AnyPath) -> str:
    """Return the ending that says what a file holds: ".csv" for "Reviews.CSV.gz"."""
    path = PurePath(os.fspath(name).lower())
    return PurePath(path.stem).suffix if path.suffix in COMPRESSIONS else path.suffix


@contextmanager
def naming_damage(name: AnyPath) -> Iterator[None]:
    """Turn the errors of decompression into one that names the file."""
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "errno", None) is not None:
            raise
        raise ValueError(
            f"{name} is damaged, cut short, or not what its ending says: {error}"
        ) from None


@contextmanager
def unpacked(stream: IO[bytes], name: AnyPath) -> Iterator[IO[bytes]]:
    """Decompress `stream` if the ending of its name says so."""
    decompress = COMPRESSIONS.get(PurePath(name).suffix.lower())
    with naming_damage(name):
        if decompress is None:
            yield stream
        else:
            with decompress(stream) as content:
                yield content


@contextmanager
def open_bytes(path: AnyPath) -> Iterator[IO[bytes]]:
    """Open a file, which may be compressed."""
    with check_path(path).open("rb") as stream, unpacked(stream, path) as content:
        yield content


def read_whole(path: AnyPath, bytes_a_byte: int, most_bytes: float = math.inf) -> bytearray:
    """Return a file's content, stopping as soon as what is made of it could not fit in memory."""
    content = bytearray()
    with open_bytes(path) as stream:
        while block := stream.read(_BYTES_AT_A_TIME):
            content += block
            if len(content) > most_bytes:
                raise ValueError(
                    f"{path} holds over {most_bytes:,} bytes, the limit for its format"
                )
            check_memory(bytes_a_byte * len(content), f"reading {path}", "use fewer words")
    return content


@contextmanager
def decoded(stream: IO[bytes], name: AnyPath, encoding: str) -> Iterator[IO[str]]:
    """Read `stream` as text in which every line ends with LF, and leave it open."""
    text = io.TextIOWrapper(stream, check_encoding(encoding))
    try:
        with _naming_the_encoding(name, encoding):
            yield text
    finally:
        if not stream.closed:
            text.detach()


@contextmanager
def _naming_the_encoding(name: AnyPath, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        reason = getattr(error, "reason", error)
        raise ValueError(f"{name} is not {encoding} text ({reason}); " + _OTHER_ENCODING) from None


def check_plain(text: str, name: AnyPath) -> str:
    """Return `text` unless it is binary data, or UTF-16 read as something else."""
    if "\0" in text:
        raise ValueError(
            f"{name} holds NUL characters, so it is not plain text; give a compressed file its "
            "ending, such as .gz, or " + _OTHER_ENCODING
        )
    return text


def too_many_empty_lines(name: AnyPath) -> ValueError:
    """Return the error for a file that passes `MOST_EMPTY_LINES`."""
    return ValueError(f"{name} has a run of over {MOST_EMPTY_LINES:,} empty lines; remove them")


class LineReader:
    """Reads text in whole lines, which all end with LF. `line` is the number of the next."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str) -> None:
        self.name, self.line = name, 1
        self._text = io.TextIOWrapper(stream, check_encoding(encoding))
        self._n_empty = 0

    def read(self, n_characters: int) -> str:
        """Return at least so many, less any byte-order marks. Joined files have several."""
        with _naming_the_encoding(self.name, self._text.encoding):
            text = self._text.read(n_characters) + (last := self._text.readline(LONGEST_LINE + 1))
        if len(last) > LONGEST_LINE:
            raise ValueError(f"{self.name} has a line of over {LONGEST_LINE:,} characters")
        text += "\n" * (text[-1:] not in "\n")
        text = check_plain(text, self.name).replace("\n\ufeff", "\n").removeprefix("\ufeff")
        self.line += native.count_line_feeds(text)
        self._n_empty = count_empty_lines(self._n_empty, text, self.name)
        return text

    def __del__(self) -> None:
        with suppress(AttributeError, ValueError):
            self._text.detach()  # the stream is the caller's to close


def count_empty_lines(n_before: int, text: str, name: AnyPath) -> int:
    """Return the length of a run of empty lines that `text` continues, or else 0."""
    if (n_empty := n_before + text.count("\n") if text.isspace() else 0) > MOST_EMPTY_LINES:
        raise too_many_empty_lines(name)
    return n_empty


def skip_lines(read_line: Callable[[], str], n_lines: int | str, name: str) -> None:
    """Pass over so many lines, or for "header" up to the first empty one."""
    lines = iter(read_line, "")
    if not isinstance(n_lines, str):
        deque(itertools.islice(lines, n_lines), maxlen=0)
    elif all(map(str.strip, lines)):
        warnings.warn(f"{name} has no empty line, so all of it is a header.", stacklevel=1)
