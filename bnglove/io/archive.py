"""The container of saved files: an uncompressed ZIP of JSON and .npy. See docs/file-format.md."""

import io
import json
import math
import mmap
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Numbers
from bnglove._utils.checks import TooLargeError
from bnglove._utils.messages import brief
from bnglove._utils.references import name_and_version
from bnglove.io.reading import COMPRESSIONS, AnyPath, check_path
from bnglove.io.spool import in_blocks
from bnglove.io.writing import check_writable, is_stream, replacing

FORMAT_VERSION = 4
REPORT_START = b"<!doctype html>\n<!-- A bnglove report -->"

_MANIFEST = "bnglove.json"  # always the first member, so that a file cut short is still known
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # the signature; the lengths of the name and the extra
_ZIP64_EXTRA_BYTES = 20
_PADDING_FIELD = 0xD935
_ALIGNMENT = 64
_NPY_HEADER_BYTES = 4096
_CHECKED_AT_A_TIME = 2**24
_DAMAGE = (
    *(zipfile.BadZipFile, struct.error, tokenize.TokenError, SyntaxError),
    *(ValueError, TypeError, KeyError, OverflowError, RecursionError, NotImplementedError),
)

Value = TypeVar("Value")


def check_archive_path(path: AnyPath) -> None:
    """Raise now what saving to `path` would raise later."""
    if check_path(path).suffix.lower() in COMPRESSIONS:
        raise ValueError(f"bnglove's own files are not compressed, so {path} needs another ending")
    if is_stream(check_path(path)):
        raise ValueError(f"cannot save to {path}, a pipe or a device; give the name of a file")
    check_writable(path)


def write_archive(path: AnyPath, kind: str, content: dict[str, Any]) -> None:
    """Save nested dicts. Each array becomes a member, and the rest goes in the manifest."""
    check_archive_path(path)
    with replacing(path) as stream:
        _write(stream, kind, content)


def archive_bytes(kind: str, content: dict[str, Any]) -> bytes:
    """Return what `write_archive` would write."""
    stream = io.BytesIO()
    _write(stream, kind, content)
    return stream.getvalue()


def _write(stream: IO[bytes], kind: str, content: dict[str, Any]) -> None:
    arrays: dict[str, Numbers] = {}
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": name_and_version(),
        "kind": kind,
        "content": _set_arrays_aside(content, "", arrays),
    }
    text = json.dumps(manifest, allow_nan=False, default=_plain_number)

    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text)
        for name, array in arrays.items():
            with archive.open(_aligned(name, stream.tell()), "w", force_zip64=True) as member:
                little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
                header = np.lib.format.header_data_from_array_1_0(little_endian)
                np.lib.format.write_array_header_1_0(member, header)
                for block in in_blocks(little_endian.reshape(-1)):
                    member.write(block.view(np.uint8).data)


def _set_arrays_aside(content: dict[str, Any], prefix: str, arrays: dict[str, Numbers]) -> Any:
    rest = {}
    for key, value in content.items():
        if isinstance(value, np.ndarray):
            rest[key] = f"{prefix}{key}.npy"  # so that a lost member is missed
            arrays[rest[key]] = value
        elif isinstance(value, dict) and key != "settings":  # those come back as plain JSON
            rest[key] = _set_arrays_aside(value, f"{prefix}{key}/", arrays)
        else:
            rest[key] = value
    return rest


def _plain_number(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"settings must be numbers, strings, lists and dicts, got {brief(value)}")


def _aligned(name: str, position: int) -> zipfile.ZipInfo:
    """Return a member's header, padded so that its data can be mapped."""
    unpadded = position + _LOCAL_HEADER.size + len(name) + 4 + _ZIP64_EXTRA_BYTES
    padding = -unpadded % _ALIGNMENT
    member = zipfile.ZipInfo(name)
    member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    return member


def is_archive(path: AnyPath) -> bool:
    """Whether `path` is a file that starts as ours do."""
    file = check_path(path)
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return _starts_as_ours(stream)


def is_our_output(path: AnyPath) -> bool:
    """Whether `path` is a saved file or a report, which a run may leave among its own texts."""
    if not check_path(path).is_file():
        return False
    with check_path(path).open("rb") as stream:
        return stream.peek(len(REPORT_START)).startswith(REPORT_START) or _starts_as_ours(stream)


def _starts_as_ours(stream: IO[bytes]) -> bool:
    start = stream.read(_LOCAL_HEADER.size + len(_MANIFEST))
    return start.startswith(b"PK\3\4") and start.endswith(_MANIFEST.encode())


class _Members:
    """The members of an open file. No size is trusted beyond the size of the file itself."""

    def __init__(self, stream: io.BufferedIOBase, is_mapped: bool) -> None:
        self._stream = stream
        self._size = stream.seek(0, io.SEEK_END)
        try:
            with zipfile.ZipFile(stream) as archive:
                self._listed = {member.filename: member for member in archive.infolist()}
        except zipfile.BadZipFile:
            raise ValueError("its index, at the end, is missing or broken") from None
        self._map = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if is_mapped else None

    def read(self, name: str) -> Numbers:
        """Return a member's bytes, having checked their checksum."""
        if name not in self._listed:
            raise ValueError(f"{name} is missing")
        member = self._listed[name]
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{name} is compressed, which the format does not allow")
        if not 0 <= member.header_offset < self._size:
            raise ValueError(f"{name} lies outside the file")
        self._stream.seek(member.header_offset)
        _, *lengths = _LOCAL_HEADER.unpack(self._stream.read(_LOCAL_HEADER.size))
        start = self._stream.tell() + sum(lengths)
        if start + member.file_size > self._size:
            raise ValueError(f"{name} claims {member.file_size:,} bytes, more than the file holds")

        if self._map is None:
            self._stream.seek(start)
            data = np.empty(member.file_size, np.uint8)
            self._stream.readinto(data.data)
        else:
            data = np.frombuffer(self._map, np.uint8, member.file_size, start)
        checksum = 0
        for at in range(0, len(data), _CHECKED_AT_A_TIME):
            checksum = zlib.crc32(data[at : at + _CHECKED_AT_A_TIME].data, checksum)
        if checksum != member.CRC:
            raise ValueError(f"{name} fails its checksum")
        return data


class Record:
    """One dict of a saved file. Each entry is checked as it is taken."""

    def __init__(self, values: dict[str, Any], members: _Members, prefix: str = "") -> None:
        self._values = values
        self._members = members
        self._prefix = prefix

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def value(self, key: str, kind: type[Value]) -> Value:
        """Return an entry of the manifest, which must be of type `kind`."""
        value = self._values.get(key)
        if type(value) is not kind:
            raise ValueError(f"{self._prefix}{key} is {brief(value)}, not a {kind.__name__}")
        return value

    def part(self, key: str) -> "Record":
        """Return a nested dict."""
        return Record(self.value(key, dict), self._members, f"{self._prefix}{key}/")

    def with_entries(self, **entries: Any) -> "Record":
        """Return the record with these values too. An array among them is taken on trust."""
        return Record(self._values | entries, self._members, self._prefix)

    def array(self, key: str, dtypes: str, shape: tuple[int | None, ...]) -> Numbers:
        """Return an array with one of `dtypes`, such as "i4 i8". None stands for any length."""
        if isinstance(given := self._values.get(key), np.ndarray):
            return given
        name = f"{self._prefix}{key}.npy"
        data = self._members.read(name)
        header = io.BytesIO(data[:_NPY_HEADER_BYTES].tobytes())
        np.lib.format.read_magic(header)
        found, is_fortran, dtype = np.lib.format.read_array_header_1_0(header)
        data = data[header.tell() :]

        if dtype.str not in [np.dtype(f"<{code}").str for code in dtypes.split()] or is_fortran:
            raise ValueError(f"{name} must be in C order and of type {dtypes}, not {dtype}")
        if len(found) != len(shape) or any(
            wanted not in (None, length) for wanted, length in zip(shape, found, strict=True)
        ):
            raise ValueError(f"{name} has shape {found}, where {shape} is expected")
        if min(found) < 0 or math.prod(found) * dtype.itemsize != len(data):
            raise ValueError(f"{name} claims shape {found}, and holds {len(data):,} bytes")
        return np.require(data.view(dtype).reshape(found), requirements="A")


def matrix_content(matrix: Csr) -> dict[str, Any]:
    """Return what a saved file holds of a matrix."""
    return {"values": matrix.data, "columns": matrix.indices, "offsets": matrix.indptr}


def read_matrix(record: Record, shape: tuple[int, int], dtypes: str = "i8 f8") -> Csr:
    """Undo `matrix_content`, checking every index."""
    values = record.array("values", dtypes, (None,))
    columns = record.array("columns", "i4 i8", values.shape)
    offsets = record.array("offsets", "i4 i8", (shape[0] + 1,))
    if offsets[0] != 0 or offsets[-1] != len(values) or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("the offsets of the rows do not rise from 0 to the number of cells")
    if len(columns) and not 0 <= columns.min() <= columns.max() < shape[1]:
        raise ValueError("a column lies outside the matrix")
    arrays: Any = values, columns, offsets
    return sparse.csr_array(arrays, shape=shape)


@contextmanager
def open_archive(path: AnyPath, is_mapped: bool) -> Iterator[tuple[str, Record]]:
    """Yield a file's kind and content. An error in what is built from them names the file."""
    with check_path(path).open("rb") as stream:
        if not _starts_as_ours(stream):
            raise ValueError(f"{path} is not a file that bnglove saved")
        with read_archive(stream, str(path), is_mapped) as found:
            yield found


@contextmanager
def read_archive(
    stream: io.BufferedIOBase, name: str, is_mapped: bool = False
) -> Iterator[tuple[str, Record]]:
    """Yield the kind and the content of an archive that errors call `name`."""
    with _naming_faults(name):
        members = _Members(stream, is_mapped)
        manifest = Record(dict(json.loads(members.read(_MANIFEST).tobytes())), members)
        found = manifest.value("format_version", int)
    if found > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {brief(found)}, and this bnglove reads up to "
            f"{FORMAT_VERSION}; upgrade bnglove"
        )
    with _naming_faults(name):
        yield manifest.value("kind", str), Record(manifest.value("content", dict), members)


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except TooLargeError as error:
        raise ValueError(f"cannot load {name}: {error}") from None
    except _DAMAGE as error:
        raise ValueError(f"cannot load {name}, which is damaged or cut short: {error}") from None
