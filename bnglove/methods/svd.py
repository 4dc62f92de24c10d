"""Vectors from SciPy's truncated SVD, with the products shared among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from bnglove.counting.matrices import cut_rows
from bnglove.methods.run import Run
from bnglove.support.arrays import Csr, Floats
from bnglove.support.blas import serial_blas
from bnglove.support.progress import progress_bar

_MOST_DENSE = 500  # rows or columns
_FEWEST_CELLS_A_THREAD = 2**17
_TOLERANCE = 1e-5
_ROUNDING = 1e-3  # of the largest singular value, in a Gram matrix in float32


def singular_vectors(matrix: Csr, power: float, run: Run, is_symmetric: bool = False) -> Floats:
    """Return U Σ^power, with zeros past the matrix's rank. Each column's extreme is positive."""
    run.check_memory(sum(matrix.shape), 24, 16 * matrix.nnz)
    vectors = np.zeros((matrix.shape[0], run.dims), np.float32)
    if matrix.nnz == 0:
        return vectors

    scale = np.abs(matrix.data).max()
    scaled = sparse.csr_array(matrix.astype(np.float32) / np.float32(scale))
    with serial_blas():
        values, left = _leading(scaled, is_symmetric, run)
    order = np.argsort(-values, kind="stable")[: run.dims]
    order = order[values[order] > _ROUNDING * values.max()]
    values, left = values[order], left[:, order]

    signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(len(values))])
    vectors[:, : len(values)] = left * (signs * (scale * values) ** power)
    vectors[np.diff(matrix.indptr) == 0] = 0  # or their rounding would have a direction
    return vectors


def _leading(matrix: Csr, is_symmetric: bool, run: Run) -> tuple[Floats, Floats]:
    """Return singular values, and their left vectors, in any order."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    is_tall, size = matrix.shape[0] > matrix.shape[1], min(matrix.shape)
    transposed = matrix if is_symmetric else sparse.csr_array(matrix.T)
    first, second = (matrix, transposed) if is_tall else (transposed, matrix)

    if size <= max(_MOST_DENSE, 2 * run.dims):
        squares, axes = np.linalg.eigh((second.astype(np.float64) @ first).toarray())
    else:
        with (
            ThreadPoolExecutor(run.threads) as pool,
            progress_bar(run.settings["method"], None, "products", run.progress) as advance,
        ):
            steps = [_product(part, pool, run.threads) for part in [first, second][is_symmetric:]]

            def multiply(vector: Floats) -> Floats:
                for step in steps:
                    vector = step(vector)
                advance(len(steps), "")
                return vector

            operator = LinearOperator((size, size), multiply, dtype=np.float32)
            start = run.rng.standard_normal(size, np.float32)
            found, axes = eigsh(operator, run.dims, v0=start, tol=_TOLERANCE)
        squares = np.square(found) if is_symmetric else found

    kept = np.argsort(-squares, kind="stable")[: run.dims]
    values, axes = np.sqrt(np.maximum(squares[kept], 1e-30)), axes[:, kept].astype(np.float32)
    return values, (matrix @ axes) / values if is_tall else axes


def _product(matrix: Csr, pool: ThreadPoolExecutor, threads: int) -> Callable[[Floats], Floats]:
    """One thread sums each row, so the bits are the same on any number."""
    n_blocks = min(threads, 1 + matrix.nnz // _FEWEST_CELLS_A_THREAD)
    if n_blocks == 1:
        return matrix.__matmul__
    blocks = [
        matrix[first:end] for first, end in cut_rows(matrix.indptr.astype(np.int64), n_blocks)
    ]
    return lambda vector: np.concatenate(list(pool.map(lambda block: block @ vector, blocks)))
