"""How much memory this process may use."""

from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def memory_limit() -> tuple[int, str]:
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
