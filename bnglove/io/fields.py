"""Words as the fields of text files: what a format cannot hold, or a spreadsheet would run."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from bnglove._utils.messages import brief
from bnglove.io.reading import AnyPath, check_path, content_suffix
from bnglove.io.writing import replacing_packed

# A spreadsheet runs a cell that starts like this. Words that already have apostrophes in front
# get one more too, so that reading can undo it.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r\n]")
_BREAKS_A_FIELD = re.compile(r"[ \t\n\r\v\f\0\ud800-\udfff]|^$")
_BREAKS_TSV = re.compile(r"[\t\n\r]")


def check_unspaced(words: Iterable[str], file_format: str) -> None:
    """Refuse words that a format with spaces between its fields cannot hold."""
    for word in filter(_BREAKS_A_FIELD.search, words):
        raise ValueError(
            f"{file_format} cannot hold the word {brief(word)}, because spaces end its fields; "
            "rename the word, or use bnglove's own format"
        )


def as_cell(word: str) -> str:
    """Put an apostrophe before a word that a spreadsheet would run as a formula."""
    return "'" + word if _FORMULA.match(word) else word


def from_cell(cell: str) -> str:
    """Undo `as_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def check_table_path(path: AnyPath) -> str:
    """Return the delimiter that a table of this name gets."""
    suffix = content_suffix(check_path(path))
    if suffix in (".json", ".jsonl", ".parquet", ".xls", ".xlsx"):
        raise ValueError(f"tables are written as CSV or TSV, so {path} needs another ending")
    return "\t" if suffix in (".tsv", ".tab") else ","


def write_table(path: AnyPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV, or TSV by the name's ending, with the byte-order mark that Excel needs."""
    delimiter = check_table_path(path)
    write_cells(path, header, ([table_cell(cell, delimiter) for cell in row] for row in rows))


def write_cells(path: AnyPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Do as `write_table`, given rows whose strings have been through `table_cell`."""
    delimiter = check_table_path(path)
    with replacing_packed(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        try:
            text.write("\ufeff")
            csv.writer(text, delimiter=delimiter).writerow(
                table_cell(name, delimiter) for name in header
            )
            csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        finally:
            text.detach()


def table_cell(value: object, delimiter: str) -> object:
    """Return a value as it is safe to write."""
    if not isinstance(value, str):
        return value
    if delimiter == "\t" and _BREAKS_TSV.search(value):
        raise ValueError(f"TSV cannot hold {brief(value)}; write CSV instead")
    return as_cell(value)
