"""The files of word2vec, GloVe (word2vec's text with no header) and TensorBoard's projector."""

import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_strings
from bnglove._utils.messages import brief, keyword, message_of
from bnglove._utils.words import as_word, is_number
from bnglove.embedding.geometry import check_has_dimensions
from bnglove.io.fields import check_unspaced
from bnglove.io.reading import (
    LONGEST_LINE,
    MOST_EMPTY_LINES,
    AnyPath,
    check_path,
    check_plain,
    content_suffix,
    open_bytes,
    too_many_empty_lines,
)
from bnglove.io.tables.margins import are_sums, is_called_total, say_left_out
from bnglove.io.writing import replacing, replacing_packed

MOST_DIMS = 1_000_000
LONGEST_WORD = 2**23  # bytes, in a binary file

UNICODE_ERRORS = ("strict", "ignore", "replace", "backslashreplace")

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_FLOAT = np.dtype("<f4")
_HEADER = re.compile(r"\s*([0-9]{1,18})[ \t]+([0-9]{1,18})\s*")
_NUMBERS_AT_A_TIME = 2**19
_BYTES_AT_A_TIME = 2**20
_GAPS = re.compile(r"[ \t]+")
_TEXT_AND_A_SPACE = re.compile(rb"[^\0- ]{0,60} ")
_PLAUSIBLE = 1e-15, 1e15  # the size of a number in a vector, unless it is zero
_UNDECODED = re.compile("[\udc80-\udcff]")
_NUMBERS_AS_TEXT = re.compile(rb"-?\d+\.\d+[-+\d.eE ]{12}")

# R quotes each word, and may put the row's number before it.
_QUOTED = re.compile(r'(?:"[0-9]+"[ \t])?"(.*)"', re.DOTALL)
_ESCAPED_QUOTE = re.compile(r'[\\"]"')
_FEWEST_NUMBERED_COLUMNS = 4  # fewer, as in "cat 0 1 2", may well be a vector

PROJECTOR_FILES = "projector_config.pbtxt", "metadata.tsv", "vectors.tsv"
_PROJECTOR_CONFIG = """embeddings {
  tensor_name: "bnglove"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""
# The projector has no quoting, and skips a blank line, which would shift every later label.
_BREAKS_A_CELL = re.compile(r"[\t\n\r\ud800-\udfff]|^[\s\ufeff]*$")


class Decoding(NamedTuple):
    """How the bytes of words become text. By default, a fault is refused in a text file."""

    encoding: str
    errors: str | None


def write_vectors(
    path: AnyPath, vectors: Floats, words: list[str], binary: bool, has_header: bool, is_exact: bool
) -> None:
    """Write in single precision, which is what most readers keep, or as exact text."""
    check_has_dimensions(vectors)
    check_unspaced(words, "the word2vec format")
    if vectors.size and np.abs(vectors).max() > np.finfo(_FLOAT).max:
        raise ValueError("the vectors overflow the format's single precision; scale them down")

    row_format = "%s" + (" %r" if is_exact else " %.9g") * vectors.shape[1] + "\n"
    with replacing_packed(path) as stream:
        if has_header:
            stream.write(b"%d %d\n" % vectors.shape)
        for word, vector in zip(words, vectors, strict=True):
            numbers = vector if is_exact else vector.astype(_FLOAT)
            if binary:
                stream.write(b"%b %b\n" % (word.encode(), numbers.tobytes()))
            else:
                stream.write((row_format % (word, *numbers.tolist())).encode())


def read_vectors(
    path: AnyPath,
    binary: bool,
    no_header: bool | None,
    limit: int | None,
    decoding: Decoding,
    dtype: str,
) -> tuple[Floats, list[str]]:
    """Read a file. Memory grows with what it holds, never with what its header claims."""
    with _open_vectors(path) as stream:
        if binary:
            vectors, words = _read_binary(stream, path, limit, decoding)
        else:
            with closing(_text_rows(stream, path, decoding)) as rows:
                vectors, words = _read_text(rows, path, no_header, limit, dtype)

    is_finite = np.isfinite(vectors).all(axis=1)
    if not is_finite.all():
        raise ValueError(f"{path}: the vector of {brief(words[is_finite.argmin()])} is not finite")

    first_places: dict[str, int] = {}
    repeats = [word for n, word in enumerate(words) if first_places.setdefault(word, n) != n]
    if repeats:
        warnings.warn(
            f"{path} repeats {len(repeats):,} word(s), such as {brief(repeats[0])}. The first "
            "vector of each is kept.",
            stacklevel=3,
        )
        vectors = vectors[list(first_places.values())]
    return vectors, list(first_places)


@contextmanager
def _open_vectors(path: AnyPath) -> Iterator[IO[bytes]]:
    """Open a file, which may be compressed, or be the one file in a zip archive."""
    with ExitStack() as stack:
        stream = stack.enter_context(open_bytes(path))
        if content_suffix(path) == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(stream))
            names = [n for n in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", n)]
            if len(names) != 1:
                raise ValueError(f"{path} holds {brief(names)}; unpack the one that you want")
            stream = stack.enter_context(archive.open(names[0]))
        if stream.peek(4).startswith(_FASTTEXT_MAGIC):  # type: ignore[attr-defined]
            raise ValueError(
                f"{path} is a fastText model, not a list of vectors; read the .vec file that "
                "fastText writes beside it, or give Embedding.from_gensim what "
                "gensim.models.fasttext.load_facebook_vectors makes of it"
            )
        yield stream


def _check_dims(dims: int, path: AnyPath) -> int:
    if not 1 <= dims <= MOST_DIMS:
        raise ValueError(f"{path} has vectors of {dims:,} numbers; the limit is 1 to {MOST_DIMS:,}")
    return dims


def _check_length(n_read: int, n_claimed: int | None, limit: int | None, path: AnyPath) -> None:
    if n_claimed is not None and n_read != n_claimed and n_read != limit:
        cause = "it is cut short" if n_read < n_claimed else "correct the first line"
        raise ValueError(f"{path} says it has {n_claimed:,} words, and has {n_read:,}; {cause}")


def _read_text(
    rows: Iterator[tuple[int, str]],
    path: AnyPath,
    no_header: bool | None,
    limit: int | None,
    dtype: str,
) -> tuple[Floats, list[str]]:
    first = next(rows, None)
    if first is None:
        raise ValueError(f"{path} is empty")

    header = None if no_header else _HEADER.fullmatch(first[1])
    if header is None and no_header is False:
        raise ValueError(
            f"{path} does not start with its numbers of words and dimensions; pass "
            + keyword("no_header", True)
        )
    if header is None:
        start = [first, *itertools.islice(rows, 1)]
        if len(start) == 2 and _names_columns(first[1], start[1][1]):
            del start[0]
        n_claimed, dims = None, _n_numbers(start[0][1])
        rows = itertools.chain(start, rows)
    else:
        n_claimed, dims = int(header[1]), int(header[2])
    if header is None and dims == 0:
        raise ValueError(
            f"{path}, line {first[0]}: expected a word and its numbers with spaces between, got "
            f"{brief(first[1])}"
        )

    words: list[str] = []
    blocks = [np.empty((0, _check_dims(dims, path)), dtype)]
    rows = itertools.islice(rows, limit)
    while batch := list(itertools.islice(rows, 1 + _NUMBERS_AT_A_TIME // dims)):
        batch_words, numbers = zip(*(_split_row(*row, dims, path) for row in batch), strict=True)
        words += batch_words
        blocks.append(_parse_numbers(numbers, [line for line, _ in batch], path, dtype))
    if n_claimed == len(words) - 1 and words[-1] == "<unk>":  # GloVe adds it uncounted
        n_claimed = len(words)
    _check_length(len(words), n_claimed, limit, path)
    vectors, words = np.concatenate(blocks), _unquoted(words)
    if words and is_called_total(words[-1]) and are_sums(vectors).all():
        say_left_out(f"{path}, the last line,")
        return vectors[:-1], words[:-1]
    return vectors, words


def _unquoted(words: list[str]) -> list[str]:
    """R quotes every word, and pandas those with a space. Other quotes are part of their word."""
    are_all = all(map(_QUOTED.fullmatch, words))
    matches = (_QUOTED.fullmatch(word) if are_all or " " in word else None for word in words)
    return [
        _ESCAPED_QUOTE.sub('"', match[1]) if match else word
        for word, match in zip(words, matches, strict=True)
    ]


def _names_columns(row: str, following: str) -> bool:
    """Return whether a first row is the names that R or pandas writes above a table."""
    names, dims = _GAPS.split(row.strip()), _n_numbers(following)
    if dims == 0 or len(names) - dims not in (0, 1) or len(set(names)) < len(names):
        return False
    is_numbered = dims >= _FEWEST_NUMBERED_COLUMNS and names[-dims:] == [*map(str, range(dims))]
    return "." in following if is_numbered else not any(map(_is_number, names))


def _text_rows(
    stream: IO[bytes], path: AnyPath, decoding: Decoding
) -> Generator[tuple[int, str], None, None]:
    """Yield the lines that are not empty. As in gensim, a word may hold a carriage return."""
    encoding, errors = decoding
    start = stream.peek(_BYTES_AT_A_TIME)  # type: ignore[attr-defined]
    ending = "\r" if b"\n" not in start and re.search(rb"\d ?\0?\r", start) else "\n"
    is_strict = errors in (None, "strict")
    text = io.TextIOWrapper(stream, encoding, "surrogateescape" if is_strict else errors, ending)
    if_binary = "; for a binary file, pass " + keyword("binary", True)

    last_filled = 0
    try:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE + 1), ""), 1):
            if len(check_plain(line, path)) > LONGEST_LINE:
                raise ValueError(f"{path} has a line of over {LONGEST_LINE:,} characters")
            if is_strict and not line.isascii() and _UNDECODED.search(line):
                raise ValueError(
                    f"{path}, line {number}: {brief(line.split(' ')[0])} is not {encoding} text. "
                    "If word2vec cut the word inside a character, pass "
                    + keyword("unicode_errors", "replace")
                    + "; if the whole file is in another encoding, set "
                    + keyword("encoding")
                )
            if row := line.removeprefix("\ufeff" * (number == 1)).rstrip(" \t\r\n"):
                last_filled = number
                yield number, row
            elif number - last_filled > MOST_EMPTY_LINES:
                raise too_many_empty_lines(path)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text ({error}); set " + keyword("encoding")
        ) from None
    except ValueError as error:
        raise ValueError(message_of(error) + if_binary) from None
    finally:
        text.close()


def _n_numbers(row: str) -> int:
    """Return how many numbers end a row, after its first field."""
    return len(list(itertools.takewhile(_is_number, reversed(_GAPS.split(row)[1:]))))


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _split_row(line: int, row: str, dims: int, path: AnyPath) -> tuple[str, str]:
    """Return the word, and its numbers with single spaces between them."""
    word_alone, _, numbers = row.partition(" ")
    is_plain = numbers.count(" ") == dims - 1 and "  " not in row and "\t" not in numbers
    ends_in_a_number = "\t" in word_alone and _is_number(word_alone.rpartition("\t")[2])
    if is_plain and (word_alone or line > 1) and numbers and not ends_in_a_number:
        return word_alone, numbers  # as gensim splits it, so the word may hold a tab or be empty

    row = _GAPS.sub(" ", row.lstrip(" \t"))
    n_fields = row.count(" ")
    # Some published files have words with spaces in them, such as ". . .".
    *word, numbers = row.split(" ", max(1, n_fields - dims + 1))
    if n_fields < dims or (len(word) > 1 and _is_number(word[-1])):
        raise ValueError(
            f"{path}, line {line}: expected a word and {dims} numbers, got {n_fields} field(s) "
            f"after the first, in {brief(row)}"
        )
    return " ".join(word), numbers


def _parse_numbers(rows: tuple[str, ...], lines: list[int], path: AnyPath, dtype: str) -> Floats:
    try:
        return np.loadtxt(rows, dtype, comments=None, delimiter=" ", ndmin=2)
    except ValueError:
        if len(rows) == 1:
            raise ValueError(
                f"{path}, line {lines[0]}: expected plain numbers with a decimal point, got "
                f"{brief(rows[0])}"
            ) from None
    halves = slice(len(rows) // 2), slice(len(rows) // 2, None)
    return np.concatenate([_parse_numbers(rows[half], lines[half], path, dtype) for half in halves])


def _read_binary(
    stream: IO[bytes], path: AnyPath, limit: int | None, decoding: Decoding
) -> tuple[Floats, list[str]]:
    header = _HEADER.fullmatch(stream.readline(100).decode("latin-1"))
    if header is None:
        raise ValueError(
            f"{path} is not in word2vec's binary format, which starts with the numbers of words "
            "and dimensions"
        )
    dims = _check_dims(int(header[2]), path)

    words: list[str] = []
    numbers = bytearray()
    for word, vector in itertools.islice(_binary_rows(stream, dims, path), limit):
        if not words and _NUMBERS_AS_TEXT.match(vector):
            raise ValueError(f"{path} holds its numbers as text; pass " + keyword("binary", False))
        words.append(_decoded_word(word, decoding, path, len(words) + 1))
        numbers += vector
    _check_length(len(words), int(header[1]), limit, path)
    return np.frombuffer(numbers, _FLOAT).reshape(-1, dims), words


def _decoded_word(word: bytes, decoding: Decoding, path: AnyPath, entry: int) -> str:
    encoding, errors = decoding
    try:
        return word.decode(encoding, errors or "strict")
    except UnicodeError:
        if errors is not None:
            raise ValueError(
                f"{path}, entry {entry:,}: {brief(word)} is not {encoding} text; set "
                + keyword("encoding")
                + " or "
                + keyword("unicode_errors")
            ) from None
    # word2vec cuts long words at a byte limit, even inside a character.
    warnings.warn(
        f"{path} has words that are not {encoding}; their bytes are kept as \\x escapes. If many "
        "are, set " + keyword("encoding") + ".",
        stacklevel=5,
    )
    return word.decode(encoding, "backslashreplace")


def _is_shifted(vector: bytes) -> bool:
    """Return whether bytes that start like the rest of a word make wild numbers."""
    rest_of_word = vector.partition(b" ")[0].decode(errors="replace")
    sizes = np.abs(np.frombuffer(vector, _FLOAT))
    with np.errstate(invalid="ignore"):
        is_plausible = (sizes == 0) | ((sizes > _PLAUSIBLE[0]) & (sizes < _PLAUSIBLE[1]))
    return "\ufffd" not in rest_of_word and not is_plausible.all()


def _binary_rows(stream: IO[bytes], dims: int, path: AnyPath) -> Iterator[tuple[bytes, bytes]]:
    """Yield each word and its vector. A line break may come before a word."""
    width = dims * _FLOAT.itemsize
    pending, entry = b"", 0
    while more := stream.read(_BYTES_AT_A_TIME):
        pending += more
        start = 0
        while 0 <= (space := pending.find(b" ", start)) < len(pending) - width:
            word, vector = (
                pending[start:space].lstrip(b"\n"),
                pending[space + 1 : space + 1 + width],
            )
            entry += 1
            # A space ends a word, so one that holds a space would shift everything after it.
            is_shifted = _TEXT_AND_A_SPACE.match(vector) and _is_shifted(vector)
            is_a_space = not word and vector.startswith(b" ")
            if is_a_space or (is_shifted and not _NUMBERS_AS_TEXT.match(vector)):
                raise ValueError(
                    f"{path}, entry {entry:,}: the word at {brief(pending[start : space + 9])} may "
                    "hold a space, which the binary format cannot; save the vectors without it"
                )
            yield word, vector
            start = space + 1 + width
        pending = pending[start:]
        if len(pending) > LONGEST_WORD + width:
            raise ValueError(f"{path} has a word of over {LONGEST_WORD:,} bytes, so it is damaged")
    if pending.strip():
        raise ValueError(
            f"{path} ends inside a vector, so it is cut short; for a text file, pass "
            + keyword("binary", False)
        )


def write_projector(
    folder: AnyPath, vectors: Floats, words: list[Any], metadata: Mapping[str, Any]
) -> None:
    """Write the vectors, their labels, and the file that points TensorBoard to them."""
    check_has_dimensions(vectors)
    columns = [["word", *map(str, words)]]
    for name in check_strings("the names in metadata", metadata):
        columns.append([name, *map(str, _in_order(metadata[name], words, f"metadata[{name!r}]"))])
    for column in columns:
        for cell in filter(_BREAKS_A_CELL.search, column):
            raise ValueError(f"the projector's files cannot hold {brief(cell)}; rename it")
    rows = list(zip(*columns, strict=True))[
        0 if len(columns) > 1 else 1 :
    ]  # one column has no header

    target = check_path(folder)
    target.mkdir(exist_ok=True)
    with ExitStack() as stack:
        config, labels, numbers = (
            stack.enter_context(replacing(target / name)) for name in PROJECTOR_FILES
        )
        np.savetxt(numbers, vectors, fmt="%.9g", delimiter="\t")
        labels.write("".join("\t".join(row) + "\n" for row in rows).encode())
        config.write(_PROJECTOR_CONFIG.encode())


def _in_order(values: Any, words: list[Any], name: str) -> Any:
    """Return a value for each word. A dict or a Series that has words for keys is looked up."""
    keys = [key for key, _ in values.items()] if hasattr(values, "items") else []
    has_ids = any(map(is_number, words))
    if has_ids and keys == list(range(len(words))) != words and not isinstance(values, Mapping):
        raise ValueError(
            f"the index of {name} may be ids or positions; pass its .to_dict() for the first, or "
            "its .tolist() for the second"
        )
    if any(isinstance(key, str) or has_ids for key in keys):
        values = {as_word(key): value for key, value in values.items()}
        for word in words:
            if str(word) not in values:
                raise ValueError(f"{name} has no value for {brief(word)}")
        return [values[str(word)] for word in words]
    if len(values) != len(words):
        raise ValueError(f"{name} has {len(values):,} values, for {len(words):,} words")
    return values.values() if isinstance(values, Mapping) else values
