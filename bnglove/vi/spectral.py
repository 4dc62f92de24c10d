"""The top eigenvectors of a large symmetric matrix, by block Krylov iteration in float32."""

from collections.abc import Callable

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.threads import for_chunks, interruptible, sum_chunks

_NOISE = 1e-3  # relative to a block; it supplies new directions when the matrix has no more
_LEAST_EIGENVALUE = 1e-7  # of a block's Gram matrix, relative to the largest: float32's rounding


def top_eigenpairs(
    multiply: Callable[[Floats], Floats],
    start_sds: Floats,
    excluded: Floats,
    n_wanted: int,
    krylov_size: tuple[int, int],
    rng: np.random.Generator,
    threads: int,
) -> tuple[Floats, Floats]:
    """Return the largest eigenvalues, and their vectors. Any past the matrix's size are zero.

    The first block is noise, with `start_sds` by row. The vectors are orthogonal to the unit
    columns of `excluded`. `krylov_size` is the number of blocks, and the spare columns of each.
    """
    (size, n_excluded), (n_blocks, n_spare) = excluded.shape, krylov_size

    def crossed(first: Floats, second: Floats) -> Floats:
        return sum_chunks(lambda at: first[at].T @ second[at], size, threads)

    def times(tall: Floats, small: Floats) -> Floats:
        single, out = small.astype(np.float32), np.empty((size, small.shape[1]), np.float32)
        for_chunks(lambda at: np.matmul(tall[at], single, out=out[at]), size, threads)
        return out

    def add_noise(tall: Floats, sds: Floats) -> None:
        seed = rng.integers(2**63)

        def add(at: slice) -> None:
            noise = np.random.default_rng([seed, at.start]).standard_normal(tall[at].shape, "f4")
            tall[at] += sds[at, None] * noise

        for_chunks(add, size, threads)

    width = n_wanted + n_spare
    n_columns = min(n_excluded + n_blocks * width, size)
    basis, projected = np.zeros((size, n_columns), np.float32), np.zeros((n_columns, n_columns))
    basis[:, :n_excluded] = excluded
    block: Floats = np.zeros((size, min(width, size)), np.float32)
    add_noise(block, start_sds)

    for start in range(n_excluded, n_columns, width):
        end = min(start + width, n_columns)
        block = block[:, : end - start]
        add_noise(block, np.full(size, _NOISE * block[:, 0].std() or 1, np.float32))
        for _ in range(2):  # once leaves too much rounding
            block -= times(basis[:, :start], crossed(basis[:, :start], block))
            values, axes = np.linalg.eigh(crossed(block, block))
            block = times(block, axes / np.sqrt(np.maximum(values, _LEAST_EIGENVALUE * values[-1])))
        basis[:, start:end] = block
        block = multiply(block).astype(np.float32, copy=False)
        projected[:end, start:end] = crossed(basis[:, :end], block)

    values, axes = interruptible(lambda: np.linalg.eigh(projected[n_excluded:, n_excluded:], "U"))
    missing = 0, max(0, n_wanted - len(values))
    axes = np.pad(axes[:, ::-1][:, :n_wanted], [(0, 0), missing])
    return np.pad(values[::-1][:n_wanted], missing), times(basis[:, n_excluded:], axes)
