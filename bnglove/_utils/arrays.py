"""Short names for array types, and aligned arrays."""

import inspect
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Numbers: TypeAlias = NDArray[Any]
Csr: TypeAlias = "sparse.csr_array[Any, tuple[int, int]]"

ROW_PADDING = 16  # kRowPadding, in csrc/simd/kernels.h


def padded(width: int) -> int:
    """Return the length of a row that holds `width` numbers in whole SIMD vectors."""
    return -(-width // ROW_PADDING) * ROW_PADDING


def padded_zeros(n_rows: int, width: int, dtype: str) -> Numbers:
    """Return padded rows that start on a cache line, so that each spans as few as it can."""
    n_bytes = n_rows * padded(width) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + n_bytes].view(dtype).reshape(n_rows, padded(width))


def seeded_start(rng: np.random.Generator, size: int, dtype: Any = np.float64) -> dict[str, Any]:
    """Return the options that make SciPy's `eigsh` repeat itself. Newer ones restart at random."""
    from scipy.sparse.linalg import eigsh  # which is slow to load

    start = {"v0": rng.standard_normal(size).astype(dtype)}
    return start | ({"rng": rng} if "rng" in inspect.signature(eigsh).parameters else {})
