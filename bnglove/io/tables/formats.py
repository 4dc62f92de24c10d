"""The formats whose cells keep their types: JSON, Parquet and Excel's xlsx.

For JSON and Parquet, row 0 is a header. `wanted` is given for a corpus. JSON's header then starts
with those names and grows as other fields appear, and Parquet's leaves out other bulky columns.
"""

import io
import itertools
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from bnglove._utils.extras import require
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import brief
from bnglove.io.reading import LONGEST_LINE, content_suffix
from bnglove.io.tables.delimited import Lines
from bnglove.io.tables.rows import HEAD_ROWS, Row, find_column, is_blank, place_of

_PARQUET_ROWS_A_BATCH = 4096
_BULKY_TYPE = re.compile(r"binary|list<.*(?:float|double)")  # images and vectors
_MOST_FIELDS = 1000  # objects that bring ever new keys are no table
_BYTES_A_SHARED_BYTE = 10  # in memory, for a workbook's table of strings, which is read whole
_LAST_ROW_OF_A_SHEET = 2**20  # Excel's own limit
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, OSError)


def json_rows(lines: Lines, name: str, wanted: Sequence[str] | None) -> Iterator[Row]:
    """Yield the objects of JSON Lines, or of one JSON list. A field that is absent is None."""
    records = _json_records(lines, name)
    head = list(itertools.islice(records, HEAD_ROWS if wanted is None else 2))
    whole = list | dict if content_suffix(name) == ".json" else dict
    if len(head) == 1 and head[0][1] and all(isinstance(v, whole) for v in head[0][1].values()):
        raise ValueError(
            f"{name} holds one object of whole columns; save an object for each row, as pandas "
            "does with orient='records'"
        )
    seen = dict.fromkeys(key for _, record in head for key in record)
    columns = list(seen if wanted is None else wanted)
    n_named = len(columns)
    yield Row(0, columns)

    keys: list[str] = []
    places: list[int | None] = [None] * len(columns)
    for line, record in itertools.chain(head, records):
        if list(record) != keys:
            keys = list(record)
            places = [find_column(column, keys, name) for column in columns[:n_named]]
            if wanted is not None:
                others = {key: n for n, key in enumerate(keys) if n not in places}
                known = set(columns)
                columns += [key for key in others if key not in known][: _MOST_FIELDS - len(known)]
                places += map(others.get, columns[n_named:])
            seen |= dict.fromkeys(keys)
        yield Row(line, [None if place is None else record[keys[place]] for place in places])

    for column in columns[:n_named] if seen else ():
        if column.strip().casefold() not in {key.strip().casefold() for key in seen}:
            place_of(column, list(seen), name)  # raises, unless the column is optional


def _json_records(lines: Lines, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    filled = ((number, line) for number, line in lines if line.strip())
    for number, line in filled:
        if line.lstrip().startswith("[") and not _is_flat_list(_parsed(line)):
            yield from _records_of_list(line, filled, name)
        else:
            yield number, _as_record(_parsed(line), line, f"{name}, line {number}")


def _records_of_list(first: str, later: Lines, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    text = io.StringIO()
    for line in itertools.chain([first], (line for _, line in later)):
        if text.tell() + text.write(line) > LONGEST_LINE:
            raise ValueError(
                f"{name} is one JSON list of over {LONGEST_LINE:,} characters; save it as JSON "
                "Lines, with one object on each line"
            )
    if isinstance(items := _parsed(text.getvalue()), Exception):
        raise ValueError(f"{name} is neither one JSON list nor JSON Lines: {items}")
    for number, item in enumerate(items, 1):
        yield number, _as_record(item, item, f"{name}, item {number}")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        return error


def _is_flat_list(value: object) -> bool:
    is_filled = isinstance(value, list) and bool(value)
    return is_filled and not isinstance(value[0], list | dict)  # type: ignore[index]


def _as_record(value: Any, shown: object, place: str) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(n): cell for n, cell in enumerate(value)}
    if not isinstance(value, dict):
        raise ValueError(
            f"{place}: JSON Lines has one whole {{...}} on each line, got "
            f"{brief(str(shown).strip())}"
        )
    return value


def parquet_rows(stream: IO[bytes], name: str, wanted: Sequence[str] | None) -> Iterator[Row]:
    """Yield the rows of a Parquet file, reading a batch at a time."""
    pyarrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    try:
        file = parquet.ParquetFile(_seekable(stream))
        schema = file.schema_arrow
        named = {place_of(column, schema.names, name) for column in wanted or ()}
        names = [
            field.name
            for place, field in enumerate(schema)
            if place in named
            or not (field.name.startswith("__index_level_") or _is_bulky(field, wanted))
        ]
        yield Row(0, names)

        lines = itertools.count(1)
        for batch in file.iter_batches(_PARQUET_ROWS_A_BATCH, columns=names, use_threads=False):
            for cells in zip(*map(_python_values, batch.columns), strict=True):
                yield Row(next(lines), list(cells))
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{name} is damaged, or is not Parquet: {error}") from None


def _is_bulky(field: Any, wanted: Sequence[str] | None) -> bool:
    return wanted is not None and bool(_BULKY_TYPE.search(str(field.type)))


def _python_values(column: Any) -> list[Any]:
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):  # a time that Python's own types cannot hold
        return column.cast("string").to_pylist()


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def workbook_sheets(stream: IO[bytes], name: str) -> dict[str, Iterator[Row]]:
    """Return the rows of each visible sheet. A formula gives the value that was saved with it."""
    import openpyxl

    stream = _seekable(stream)
    with _naming_a_bad_workbook(name), zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
    n_bytes = sum(part.file_size for part in parts if "/worksheets/" not in part.filename)
    check_memory(_BYTES_A_SHARED_BYTE * n_bytes, f"reading {name}", "save it as CSV")

    with _naming_a_bad_workbook(name), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we do not read
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    return {sheet.title: _sheet_rows(sheet, name) for sheet in visible}


def _sheet_rows(sheet: Any, name: str) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write a wrong size
    with _naming_a_bad_workbook(name):
        rows = itertools.islice(sheet.iter_rows(values_only=True), _LAST_ROW_OF_A_SHEET)
        for line, cells in enumerate(rows, 1):
            if not all(map(is_blank, cells)):
                yield Row(line, [unescape(c) if isinstance(c, str) else c for c in cells])


@contextmanager
def _naming_a_bad_workbook(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, ValueError, RuntimeError) as error:
        raise ValueError(
            f"{name} is damaged, locked by a password, or not an xlsx workbook: {error}"
        ) from None
