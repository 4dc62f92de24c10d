"""The tables whose cells keep their types: JSON, Parquet, Excel's xlsx and data frames."""

import datetime
import io
import itertools
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeAlias

import numpy as np

from bnglove._utils.extras import LazyModule, require
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import brief
from bnglove.io.reading import LONGEST_LINE, LineReader, content_suffix
from bnglove.io.tables.rows import (
    HEAD_ROWS,
    OBJECT,
    Block,
    Cells,
    Origin,
    Table,
    cells_of,
    fields_of,
    find_column,
    no_such_column,
    pa,
    pc,
)

parquet = LazyModule("pyarrow.parquet", "parquet")

Blocks: TypeAlias = Iterator[Block]

FRAME = Origin("the table", "row")

_BLOCK_BYTES, _BLOCK_ROWS = 2**22, 2**17
_BATCH_BYTES = 2**27  # of Parquet, before its repeated strings are written out
_BULKY_TYPE = re.compile(r"binary|list<.*(?:float|double)")  # images and vectors
_MOST_FIELDS = 1000  # objects that bring ever new keys are no table. Half may be nested
_DEEPEST_FIELD = 4
_BYTES_A_SHARED_BYTE = 10  # in memory, for a workbook's table of strings, which is read whole
_LAST_ROW_OF_A_SHEET = 2**20  # Excel's own limit
_CALCULATION = re.compile(r"[A-Za-z]\$?\d|[A-Za-z]\(|^=[-+*/^().\d ]+$")  # unlike "=) great"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, OSError)
_DAY = datetime.timedelta(1)


def json_table(reader: LineReader, wanted: Sequence[str]) -> Table:
    """Open JSON Lines, or one JSON list. A field within an object has a name like user.id."""
    names = list({name.strip().casefold(): name for name in wanted}.values())
    places = {name.strip().casefold(): n for n, name in enumerate(names)}
    others: dict[str, int] = {}
    absent = dict(enumerate(names))

    def place_of(key: str) -> int | None:
        if (place := places.get(key.strip().casefold())) is not None:
            absent.pop(place, None)
        elif key not in others and len(names) < _MOST_FIELDS / (1 + ("." in key)):
            others[key] = len(names)
            names.append(key)
        return others.get(key, place)

    def blocks() -> Iterator[Block]:
        for lines, records in _json_records(reader):
            keys = {key: place_of(key) for key in dict.fromkeys(itertools.chain(*records))}
            for name in wanted:
                if fields_of(name, keys) and all(record.get(name) is None for record in records):
                    raise no_such_column(name, list(keys), reader.name)
            columns = [cells_of([""] * len(lines))] * max(len(names), 1)
            for key, place in keys.items():
                if place is not None:
                    cells = cells_of([record.get(key) for record in records])
                    columns[place] = pc.if_else(pc.equal(cells, ""), columns[place], cells)
            yield Block.of_columns(np.array(lines), columns)
        for name in absent.values() if others or len(absent) < len(places) else ():
            raise no_such_column(name, [each for each in names if each != name], reader.name)

    return Table.of(Origin(reader.name), blocks(), names)


def _json_records(reader: LineReader) -> Iterator[tuple[list[int], list[dict[str, Any]]]]:
    name, is_first = reader.name, True
    while text := reader.read(_BLOCK_BYTES):
        if is_first and re.match(r"\s*(?:\[\s*[\[\]{]|[\[{] *\n)", text):
            if len(text := text + reader.read(LONGEST_LINE)) > LONGEST_LINE:
                raise ValueError(
                    f"{name} is one JSON list of over {LONGEST_LINE:,} characters; save it as JSON "
                    "Lines, with one object on each line"
                )
            whole = _parsed(text, f"{name} is neither one JSON list nor JSON Lines")
            values = dict(enumerate(whole if isinstance(whole, list) else [whole], 1))
        else:
            lines = enumerate(text.split("\n"), reader.line - text.count("\n"))
            values = {n: _parsed(line, f"{name}, line {n}") for n, line in lines if line.strip()}
        for n in (n for n, value in values.items() if not isinstance(value, list | dict)):
            raise ValueError(f"{name}, line {n}: expected a whole {{...}}, got {brief(values[n])}")
        records = list(values.values())
        only = records[0] if is_first and len(records) == 1 and isinstance(records[0], dict) else {}
        columns = list | dict if content_suffix(name) == ".json" else dict
        if only and all(isinstance(each, columns) for each in only.values()):
            raise ValueError(
                f"{name} holds one object of whole columns; save an object for each row, as pandas "
                "does with orient='records'"
            )
        if records:
            is_first = False
            yield list(values), list(map(_flattened, records))


def _parsed(text: str, fault: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{fault}: expected whole JSON ({error})") from None


def _flattened(record: Any, depth: int = 1) -> dict[str, Any]:
    if isinstance(record, list):
        return {str(n): cell for n, cell in enumerate(record)}
    if depth == _DEEPEST_FIELD or dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": v for inner, v in _flattened(value, depth + 1).items()}
        else:
            flat[key] = value
    return flat


def parquet_table(stream: IO[bytes], name: str, wanted: Sequence[str] | None) -> Table:
    """Open a Parquet file. A corpus leaves out the bulky columns that are not `wanted`."""
    with _naming_damage(f"{name} is damaged, or is not Parquet", pa.ArrowException):
        file = parquet.ParquetFile(stream := _seekable(stream))
        fields = _flat(file.schema_arrow.empty_table()).schema
    if any(b"pandas.period" in (field.metadata or {}).values() for field in fields):
        pa.array(require("pandas", "pandas").array([], "period[D]"))  # tells Arrow of the type
    named = {find_column(column, fields.names, name) for column in wanted or ()}
    kept = [
        field
        for n, field in enumerate(fields)
        if n in named
        or not (field.name.startswith("__index_level_") or _BULKY_TYPE.search(str(field.type)))
    ]
    names = [field.name for field in kept]
    strings = [field.name for field in kept if field.type in _string_types()]

    def batches() -> Iterator[Any]:
        for n in range(file.num_row_groups):
            group = file.metadata.row_group(n)
            bytes_a_row = group.total_byte_size // max(group.num_rows, 1) + 1
            if bytes_a_row > 4 * LONGEST_LINE:
                raise ValueError(f"{name} has a row of over {LONGEST_LINE:,} characters, the limit")
            # A string that many rows share is stored once, so it is left so until a block is cut.
            shared = strings if group.total_byte_size <= 2 * _BATCH_BYTES else None
            with _naming_damage(f"{name} is damaged", pa.ArrowException):
                reading = parquet.ParquetFile(
                    stream, metadata=file.metadata, read_dictionary=shared
                )
                n_rows = min(_BATCH_BYTES // bytes_a_row + 1, _BLOCK_ROWS)
                for batch in reading.iter_batches(n_rows, [n], names, use_threads=False):
                    flat = _flat(pa.Table.from_batches([batch]))
                    yield [flat[column].combine_chunks() for column in names]

    return Table.of(Origin(name, "row"), _arrow_blocks(batches()), names)


def _flat(table: Any) -> Any:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _arrow_blocks(batches: Iterator[list[Any]]) -> Iterator[Block]:
    """Cut batches of columns into blocks of about equal numbers of bytes."""
    line = 1
    for columns in filter(None, batches):
        sizes = np.zeros(len(columns[0]), np.int64) + sum(map(_n_bytes, columns))
        cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // _BLOCK_BYTES, prepend=-1))
        for start, stop in itertools.pairwise([*cuts, len(sizes)]):
            cells = [arrow_cells(column[start:stop]) for column in columns]
            yield Block.of_columns(line + np.arange(start, stop), cells)
        line += len(sizes)


def _string_types() -> tuple[Any, Any]:
    return pa.string(), pa.large_string()


def _n_bytes(column: Any) -> Any:
    if pa.types.is_dictionary(column.type) and len(column.dictionary):
        sizes = np.broadcast_to(_n_bytes(column.dictionary), len(column.dictionary))
        return sizes[np.asarray(column.indices.fill_null(0))]
    if column.type in _string_types():
        return np.asarray(pc.binary_length(column).fill_null(0), np.int64) + 1
    return column.nbytes // max(len(column), 1) + 1


def arrow_cells(column: Any) -> Cells:
    """Return an Arrow array of any type as cells. A period is its start, and a duration in days."""
    if getattr(column.type, "extension_name", None) == "pandas.period":
        column = pa.array(require("pandas", "pandas").Series(column.to_pandas()).dt.start_time)
    if pa.types.is_duration(column.type):
        column = pa.array(np.asarray(column) / np.timedelta64(1, "D"), from_pandas=True)
    with suppress(pa.ArrowInvalid):  # a gap makes pandas store whole numbers as floats
        column = column.cast(pa.int64()) if pa.types.is_floating(column.type) else column
    with suppress(pa.ArrowException):
        return column.cast(pa.string()).fill_null("")
    return cells_of(column.to_pylist())


def native_frame(source: object) -> Any:
    """Return any library's data frame or column as narwhals has it, or else None."""
    if isinstance(source, str | list | tuple | dict | np.ndarray) or source is None:
        return None
    import narwhals.stable.v1 as nw

    frame: Any = nw.from_native(source, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame | nw.Series) else None


def arrow_array(values: Any) -> Any:
    """Return a column of any library, or Python's values, as one Arrow array."""
    series = native_frame(values)
    values = values if series is not None or hasattr(values, "__len__") else list(values)
    try:
        array = pa.array(values, from_pandas=True) if series is None else series.to_arrow()
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):  # of several types
        return cells_of(list(values))
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def frame_table(frame: Any) -> Table:
    """Open what `native_frame` returned."""
    columns = [arrow_array(frame.get_column(name)) for name in frame.columns]
    names = list(map(str, frame.columns))
    return Table.of(FRAME, _arrow_blocks(iter([columns])), names)


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def sheets_of(stream: IO[bytes], name: str) -> dict[str, Blocks]:
    """Open the visible sheets of a workbook, by their titles."""
    import openpyxl

    fault = f"{name} is damaged, locked by a password, or not an xlsx workbook"
    has_formulas, is_calculated = _survey(stream := _seekable(stream), name, fault)
    with _naming_damage(fault, ValueError, RuntimeError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we do not read
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(stream, read_only=True) if has_formulas else None

    def rows_of(title: str) -> Iterator[list[Any]]:
        sheets = [each[title] for each in (book, formulas) if each is not None]
        for each in sheets:
            each.reset_dimensions()  # some programs write a wrong size
        with _naming_damage(fault, ValueError, RuntimeError):
            for row in zip(*(each.iter_rows() for each in sheets), strict=True):
                yield [
                    _sheet_value(*cell, is_calculated) for cell in zip(row[0], row[-1], strict=True)
                ]

    def blocks_of(title: str) -> Iterator[Block]:
        rows = enumerate(itertools.islice(rows_of(title), _LAST_ROW_OF_A_SHEET), 1)
        filled = ((line, row) for line, row in rows if any(cell != "" for cell in row))
        while batch := dict(itertools.islice(filled, HEAD_ROWS)):
            widths = np.array(list(map(len, batch.values())))
            cells = cells_of(list(itertools.chain(*batch.values())))
            yield Block.of_rows(np.array(list(batch)), widths, cells)

    return {s.title: blocks_of(s.title) for s in book.worksheets if s.sheet_state == "visible"}


def _survey(stream: IO[bytes], name: str, fault: str) -> tuple[bool, bool]:
    """Check a workbook's size. Return whether it has formulas, and whether they were worked out."""
    has_formulas, is_calculated, n_shared = False, True, 0
    with _naming_damage(fault, RuntimeError), zipfile.ZipFile(stream) as archive:
        for part in (each for each in archive.infolist() if each.filename.endswith(".xml")):
            n_shared += part.file_size * ("/worksheets/" not in part.filename)
            content, tail, n_untagged = archive.open(part), b"", 0
            while piece := content.read(_BLOCK_BYTES):
                has_formulas |= bool(re.search(rb"</(?:\w+:)?f>", tail + piece))
                is_calculated &= b'fullCalcOnLoad="1"' not in piece
                tail, n_untagged = piece[-9:], 0 if b"<" in piece else n_untagged + len(piece)
                if n_untagged > LONGEST_LINE:
                    raise ValueError(f"{name} has a cell of over {LONGEST_LINE:,} bytes, the limit")
    check_memory(_BYTES_A_SHARED_BYTE * n_shared, f"reading {name}", "save it as CSV")
    return has_formulas, is_calculated


def _sheet_value(saved: Any, written: Any, is_calculated: bool) -> Any:
    """Return a cell's saved value. Programs save none for a formula, or a zero in its place."""
    value = saved.value
    is_unsaved = (value is None and saved.data_type == "n") or (value == 0 and not is_calculated)
    if written.data_type == "f" and is_unsaved:
        value = str(getattr(written.value, "text", written.value))
        return OBJECT + value if _CALCULATION.search(value) else value
    if isinstance(value, datetime.timedelta):
        return value / _DAY
    if isinstance(value, str) and "_x" in value:
        from openpyxl.utils.escape import unescape

        value = unescape(value)
    return value.strip() if isinstance(value, str) else "" if value is None else value


@contextmanager
def _naming_damage(fault: str, *others: type[Exception]) -> Iterator[None]:
    try:
        yield
    except _DAMAGE + others as error:
        raise ValueError(f"{fault}: {error}") from None
