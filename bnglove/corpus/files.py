"""From paths, folders, patterns and archives to open files."""

import errno
import functools
import glob
import os
import sys
import tarfile
import zipfile
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from bnglove._utils.checks import check_strings
from bnglove._utils.messages import brief, keyword
from bnglove.io.archive import is_our_output
from bnglove.io.reading import (
    COMPRESSIONS,
    AnyPath,
    check_path,
    content_suffix,
    naming_damage,
    unpacked,
)

STANDARD_INPUT = "-"

_TAR_SUFFIXES = (".tar", ".tgz", ".tbz2", ".txz")
_SYSTEM_LITTER = (
    "__MACOSX",
    "Thumbs.db",
    "desktop.ini",
    "_SUCCESS",
    "_metadata",
    "_common_metadata",
)
_LITTER_STARTS = (".", "~$", "_started_", "_committed_")  # the last two are Spark's
_IN_MEMORY = "for texts in memory use bnglove.read_texts, and for token lists bnglove.Corpus"


class OpenFile(NamedTuple):
    """Decompressed bytes, and the name that messages give them."""

    name: str
    stream: IO[bytes]


@dataclass(frozen=True)
class Selection:
    """Which of the files in a folder or an archive are read."""

    include: tuple[str, ...]
    exclude: tuple[str, ...]

    @classmethod
    def of(cls, include: str | Iterable[str], exclude: str | Iterable[str]) -> "Selection":
        """Check the options, each one pattern or several."""
        return cls(check_strings("include", include), check_strings("exclude", exclude))

    def takes(self, inner: PurePath) -> bool:
        """Whether to read the file at this path inside a folder or an archive."""
        if any(map(_is_hidden, inner.parts)) or _matches(inner, self.exclude):
            return False
        return not self.include or _matches(inner, self.include)


def _is_hidden(name: str) -> bool:
    return (name.startswith(_LITTER_STARTS) and name != "..") or name in _SYSTEM_LITTER


def _matches(inner: PurePath, patterns: tuple[str, ...]) -> bool:
    """Whether a pattern fits a run of the path's parts: a name, a folder, or both."""
    for pattern in patterns:
        wanted = PurePath(pattern).parts
        for start in range(len(inner.parts) - len(wanted) + 1):
            if all(map(fnmatchcase, inner.parts[start:], wanted)):
                return True
    return False


def list_paths(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    """Return `paths` as a list of strings."""
    if hasattr(paths, "read"):
        raise TypeError(f"paths must be file names, got the open file {brief(paths)}; {_IN_MEMORY}")
    if hasattr(type(paths), "columns"):
        raise TypeError(f"paths must be file names, got a data frame; {_IN_MEMORY}")
    is_one = isinstance(paths, str | bytes | os.PathLike) or not isinstance(paths, Iterable)
    given: list[object] = [paths] if is_one else list(paths)  # type: ignore[arg-type]
    if not given:
        raise ValueError("paths is empty; give at least one file")

    listed = []
    for path in given:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"paths must be file names, got {brief(path)}; {_IN_MEMORY}")
        listed.append(os.fspath(path))
    return listed


def find_files(paths: list[str], selection: Selection) -> list[str]:
    """Expand folders and patterns, so that a missing file is reported before any is read."""
    files = []
    for path in paths:
        if path == STANDARD_INPUT:
            files.append(path)
            continue
        for found in expand_pattern(path):
            if found.is_dir():
                files += _files_under(found, selection)
            elif _is_bundle(found) or not _is_left_out(found, selection):
                files.append(str(found))

    # A file that two of the paths reach is read once.
    distinct = list({os.path.realpath(file): file for file in files}.values())
    texts = [file for file in distinct if file == STANDARD_INPUT or not is_our_output(file)]
    if distinct and not texts:
        raise ValueError(f"{distinct[0]} is not text: bnglove saved it")
    return texts


def _is_left_out(named: Path, selection: Selection) -> bool:
    """Whether the patterns drop a file that was named, as the shell's own * names them."""
    if named.is_relative_to(Path.cwd()):  # the folders above this one are nobody's choice
        named = named.relative_to(Path.cwd())
    is_included = not selection.include or _matches(named, selection.include)
    return not is_included or _matches(named, selection.exclude)


def expand_pattern(path: str) -> list[Path]:
    """Return the file or folder of this name, or else all that match it."""
    named = check_path(path)
    if os.path.exists(named):  # noqa: PTH110 (Path's own raises on a name that is too long)
        return [named]
    if matches := glob.glob(str(named), recursive=True):  # noqa: PTH207 (it may be absolute)
        return sorted(map(Path, matches), key=lambda found: found.parts)  # by case, on Windows too
    hint = f"; {_IN_MEMORY}" if len(path.split()) > 3 or not path.isprintable() else ""
    raise FileNotFoundError(errno.ENOENT, f"no file or folder matches {brief(path)}{hint}")


def _files_under(folder: Path, selection: Selection) -> list[str]:
    def refuse(error: OSError) -> None:
        raise error

    files, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(parent))  # links may run in a circle
        folders[:] = [
            name
            for name in sorted(folders)
            if not _is_hidden(name) and os.path.realpath(Path(parent, name)) not in visited
        ]
        for file in (Path(parent, name) for name in sorted(names)):
            chosen = Selection((), selection.exclude) if _is_bundle(file) else selection
            if file.is_file() and chosen.takes(file.relative_to(folder)):
                files.append(str(file))
    return files


def _is_bundle(file: AnyPath) -> bool:
    return content_suffix(file) in (".zip", *_TAR_SUFFIXES)


def is_packed(file: str) -> bool:
    """Whether the name is that of an archive or a compressed file."""
    return _is_bundle(file) or PurePath(file).suffix.lower() in COMPRESSIONS


def open_files(
    files: list[str], selection: Selection, may_be_none: bool
) -> Generator[OpenFile, None, None]:
    """Open each file, and each member of an archive, in turn."""
    n_opened = 0
    for file in files:
        for name, stream in _members(file, selection):
            with unpacked(stream, name) as content:
                n_opened += 1
                yield OpenFile(name, content)
    if n_opened == 0 and not may_be_none:
        patterns = [keyword(name, list(given)) for name, given in vars(selection).items() if given]
        raise ValueError(
            "no file is left to read by " + functools.reduce(lambda a, b: a + " and " + b, patterns)
            if patterns
            else "there is no file to read: the folder or archive is empty"
        )


def _members(file: str, selection: Selection) -> Iterator[OpenFile]:
    suffix = content_suffix(file)
    if file == STANDARD_INPUT:
        yield OpenFile("standard input", sys.stdin.buffer)
    elif suffix == ".zip":
        yield from _zip_members(file, selection)
    elif suffix in _TAR_SUFFIXES:
        with naming_damage(file), tarfile.open(file) as archive:
            for member in archive:
                if member.isfile() and selection.takes(PurePath(member.name)):
                    stream = archive.extractfile(member)
                    assert stream is not None
                    yield OpenFile(f"{file}/{member.name}", stream)
    else:
        with Path(file).open("rb") as stream:
            yield OpenFile(file, stream)


def _zip_members(file: str, selection: Selection) -> Iterator[OpenFile]:
    with naming_damage(file), zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.is_dir() or not selection.takes(PurePath(member.filename)):
                continue
            try:
                stream = archive.open(member)
            except RuntimeError as error:  # a password, or a rare method of compression
                raise ValueError(f"cannot read {file}; unpack it first ({error})") from None
            with stream:
                yield OpenFile(f"{file}/{member.filename}", stream)
