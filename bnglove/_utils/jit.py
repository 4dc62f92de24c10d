"""How we compile with numba. Import this on first use: numba is slow to load.

Its cache sees changes only to a kernel's own file, so a kernel uses nothing from another.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """A cache in which any fault is a miss. Its files are pickles, which can raise anything."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()  # an empty index, which the new entry can join
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            with suppress(OSError):  # the index is written first, and may now name older code
                Path(self._cache_file._index_path).unlink()


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` to run without the GIL, and cache it if any folder is writable."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # numba found no place for its cache
        compiled._cache = _Cache(function)
    return compiled


def vectorised_kernel(function: Function) -> Function:
    """Compile a `kernel` whose sums may go in any order, and whose divisions are not checked."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


def subroutine(function: Function) -> Function:
    """Mark a function that only kernels call. It compiles sooner, with no entry from Python."""
    return register_jitable(no_cfunc_wrapper=True)(function)
