"""Vectors from SciPy's truncated SVD, with the products shared among threads."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, padded_zeros
from bnglove._utils.blas import serial_blas
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import in_order, interruptible
from bnglove.counting.matrices import cut_rows
from bnglove.methods.run import Run

_MOST_DENSE = 500  # rows or columns
_FEWEST_CELLS_A_THREAD = 2**17
_TOLERANCE = 1e-5

# Of the largest singular value: smaller ones are lost to rounding in a Gram matrix.
_ROUNDING = {"float32": 3e-3, "float64": 1e-6}


def singular_vectors(matrix: Csr, power: float, run: Run, is_symmetric: bool = False) -> Floats:
    """Return U Σ^power, with zeros past the matrix's rank. Each column's extreme is positive."""
    run.check_memory(sum(matrix.shape), 24, 16 * matrix.nnz)
    vectors = np.zeros((matrix.shape[0], run.dims), np.float32)
    if matrix.nnz == 0:
        return vectors

    scale = np.abs(matrix.data).max()
    is_small = min(matrix.shape) <= max(_MOST_DENSE, 2 * run.dims)
    for dtype in ["float64"] if is_small else _ROUNDING:
        scaled = sparse.csr_array(matrix.astype(dtype) * np.dtype(dtype).type(1 / scale))
        with serial_blas():
            values, left = _leading(scaled, is_symmetric, is_small, run)
        is_real = values > _ROUNDING[dtype] * values.max()
        if is_real.all():
            break
    values, left = values[is_real], left[:, is_real]

    signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(len(values))])
    vectors[:, : len(values)] = left * (signs * (scale * values) ** power)
    return vectors


def _leading(matrix: Csr, is_symmetric: bool, is_small: bool, run: Run) -> tuple[Floats, Floats]:
    """Return the largest singular values in order, and their left vectors."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    is_tall, size = matrix.shape[0] > matrix.shape[1], min(matrix.shape)
    transposed = matrix if is_symmetric else sparse.csr_array(matrix.T)
    first, second = (matrix, transposed) if is_tall else (transposed, matrix)

    if is_small:
        squares, axes = interruptible(lambda: np.linalg.eigh((second @ first).toarray()))
    else:
        with (
            ThreadPoolExecutor(run.threads) as pool,
            progress_bar(run.settings["method"], None, "products", run.progress) as advance,
        ):
            factors = [first, second][is_symmetric:]
            steps = [ThreadedProduct(factor, pool, run.threads) for factor in factors]

            def multiply(vector: Floats) -> Floats:
                for step in steps:
                    vector = step.times_vector(vector)
                advance(len(steps), "")
                return vector

            operator = LinearOperator((size, size), multiply, dtype=matrix.dtype)
            seeded: dict[str, Any] = {"v0": run.rng.standard_normal(size).astype(matrix.dtype)}
            if "rng" in inspect.signature(eigsh).parameters:  # newer SciPy restarts at random
                seeded["rng"] = run.rng
            found, axes = eigsh(operator, run.dims, tol=_TOLERANCE, **seeded)
        squares = np.square(found) if is_symmetric else found

    kept = np.argsort(-squares, kind="stable")[: run.dims]
    values, axes = np.sqrt(np.maximum(squares[kept], 1e-30)), axes[:, kept]
    return values, (matrix @ axes) / values if is_tall else axes


class ThreadedProduct:
    """Multiplies a matrix by a vector or by columns, sharing its rows among a pool's threads.

    One thread sums each row, so the bits are the same on any number.
    """

    def __init__(self, matrix: Csr, pool: ThreadPoolExecutor, threads: int) -> None:
        n_spans = min(threads, 1 + matrix.nnz // _FEWEST_CELLS_A_THREAD)
        spans = cut_rows(matrix.indptr.astype(np.int64), n_spans)
        self._matrix, self._pool, self._spans = matrix, pool, [slice(*span) for span in spans]

    @cached_property
    def _parts(self) -> list[Csr]:
        return [self._matrix[rows] for rows in self._spans]

    def times_vector(self, vector: Floats) -> Floats:
        """Return the product with one vector."""
        if len(self._spans) == 1:
            return self._matrix @ vector
        return np.concatenate(list(self._pool.map(lambda part: part @ vector, self._parts)))

    def times_columns(self, block: Floats) -> Floats:
        """Return the product with the columns of an array from `padded_zeros`, as another."""
        from bnglove.methods.product_kernel import sparse_product  # it loads numba

        matrix = self._matrix
        out = padded_zeros(matrix.shape[0], block.shape[1], block.dtype.name)

        def fill(rows: slice) -> None:
            starts = matrix.indptr[rows.start :]
            sparse_product(starts, matrix.indices, matrix.data, block, out[rows])

        list(in_order(self._pool, fill, self._spans, len(self._spans)))
        return out
