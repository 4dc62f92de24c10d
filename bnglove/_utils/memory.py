"""How much memory this process may use, and giving freed memory back to the system."""

from collections.abc import Iterator
from pathlib import Path

from bnglove._utils.checks import TooLargeError
from bnglove._utils.native import native

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


_WORTH_RELEASING = 2**24  # bytes


def check_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Refuse `work` before it allocates more than this machine, or this container, has."""
    total, holder = _memory_limit()
    if n_bytes > total:
        raise TooLargeError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB, and {holder} has "
            f"{total / 1e9:,.1f} GB; " + remedy
        )


def _memory_limit() -> tuple[int, str]:
    """Return the bytes, and whether they are the machine's or a container's."""
    import psutil

    limits = ((limit, "this container") for limit in _control_group_limits())
    return min([(psutil.virtual_memory().total, "this machine"), *limits], key=lambda pair: pair[0])


def _control_group_limits() -> Iterator[int]:
    """Yield the limit of each Linux control group, of either version, that this process is in."""
    for line in _text_of(_MEMBERSHIPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        inner = Path(group.lstrip("/"))
        for folder in (inner, *inner.parents):
            if (text := _text_of(_GROUPS / controllers / folder / name).strip()).isdecimal():
                yield int(text)


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape")
    except OSError:
        return ""


def release_free_memory(array_bytes: int) -> None:
    """Before work on arrays of this size, have the C library give back what it holds in reserve.

    glibc keeps freed blocks of up to 32 MB, which can add a fifth to the peak of a large fit.
    """
    if array_bytes >= _WORTH_RELEASING:
        native.trim_heap()
