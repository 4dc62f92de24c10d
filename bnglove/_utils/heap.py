"""Giving freed memory back to the system."""

from bnglove._utils.native import native

_WORTH_RELEASING = 2**24  # bytes


def release_free_memory(array_bytes: int) -> None:
    """Before work on arrays of this size, have the C library give back what it holds in reserve.

    glibc keeps freed blocks of up to 32 MB, which can add a fifth to the peak of a large fit.
    """
    if array_bytes >= _WORTH_RELEASING:
        native.trim_heap()
