"""Writing files so that a failure or a kill leaves the old one whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bnglove.io.reading import COMPRESSIONS, AnyPath, check_path

_OPEN_FILES = Path("/proc/self/fd")
_IN_USE = (
    "Windows refuses that while a program such as Excel has the file open, or while it is loaded "
    "with mmap; close it, or give another name"
)


def check_writable(path: AnyPath) -> None:
    """Raise now what writing to `path` would raise later."""
    target = check_path(path)
    if not is_stream(target):
        _new_draft(target).unlink()


@contextmanager
def replacing(path: AnyPath) -> Iterator[IO[bytes]]:
    """Write a draft beside `path`, which takes its place once it is complete."""
    target = check_path(path)
    if is_stream(target):
        with target.open("wb") as stream:
            yield stream
        return

    draft = _new_draft(target)
    try:
        with _named_when_whole(draft) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        _rename(draft, target)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(error.errno, f"cannot write {target}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def _rename(draft: Path, target: Path) -> None:
    try:
        draft.replace(target.resolve())
    except PermissionError as error:
        reason = _IN_USE if os.name == "nt" else error.strerror
        raise PermissionError(f"cannot replace {target}: {reason}") from None


@contextmanager
def _named_when_whole(draft: Path) -> Iterator[IO[bytes]]:
    """Write a file with no name where the system has those, so that a kill leaves nothing."""
    descriptor = None
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # not every file system has them
            descriptor = os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    if descriptor is None:
        with draft.open("wb") as stream:
            yield stream
        return

    with os.fdopen(descriptor, "wb") as stream:
        draft.unlink()
        yield stream
        # src_dir_fd selects linkat, which follows the link to the open file.
        os.link(_OPEN_FILES / str(descriptor), draft, src_dir_fd=descriptor)


@contextmanager
def replacing_packed(path: AnyPath) -> Iterator[IO[bytes]]:
    """Write as `replacing` does, compressed if the name's ending says so."""
    compress = COMPRESSIONS.get(check_path(path).suffix.lower())
    with replacing(path) as stream:
        if compress is None:
            yield stream
        else:
            with compress(stream, "wb") as packed:
                yield packed


def is_stream(target: Path) -> bool:
    """Whether this is a pipe or a device, which must not be replaced."""
    return target.exists() and not (target.is_file() or target.is_dir())


def _new_draft(target: Path) -> Path:
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {target}: it is a folder; give the name of a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {target}: it is read-only")
    if os.name == "nt" and target.exists():
        try:
            target.open("r+b").close()
        except PermissionError:
            raise PermissionError(f"cannot write {target}: {_IN_USE}") from None
    draft = target.resolve().with_name(f".bnglove-{secrets.token_hex(8)}.draft")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        reason = error.strerror if draft.parent.is_dir() else "its folder does not exist"
        raise type(error)(f"cannot write {target}: {reason}") from None
    return draft
