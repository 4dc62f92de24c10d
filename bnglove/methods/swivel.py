"""Swivel (Shazeer, Doherty, Evans and Waterson 2016)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.native import native, simd_variant
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.methods.run import AdagradTable, Training, fill_at_random, symmetric_counts

_FEWEST_STEPS = 1000  # for each word, with the default epochs
_NUMBERS_A_TASK = 2**26  # pairs times their width
_FIRST_SQUARE = 0.1


class Shards(NamedTuple):
    """Words dealt out by frequency, so that every block is a like sample of the pairs."""

    places: Ints  # of each word in the tables, where a shard's words lie together
    edges: Ints  # of the shards there
    cells: Csr  # a row for each block, and a column for each place in a block

    @classmethod
    def of(cls, matrix: Csr, totals: Floats) -> "Shards":
        """Cut the symmetric counts into blocks."""
        n_shards = -(-len(totals) // native.SHARD)
        ranks = np.argsort(np.argsort(-totals, kind="stable"))
        inner, shards = (part.astype(np.int32) for part in np.divmod(ranks, n_shards))
        edges = np.r_[0, np.cumsum(np.bincount(shards))]

        sizes = np.diff(matrix.indptr)
        blocks = np.repeat(shards * n_shards, sizes) + shards[matrix.indices]
        spots = np.repeat(inner * native.SHARD, sizes) + inner[matrix.indices]
        cells = matrix.data.astype(np.float32), (blocks, spots)
        shape = n_shards**2, native.SHARD**2
        return cls(edges[shards] + inner, edges, sparse.csr_array(cells, shape=shape))

    def blocks(self, rows: Ints, columns: Ints) -> Ints:
        """Return the spans of the blocks of these shards, as the kernel takes them."""
        edges, numbers = self.edges, rows * (len(self.edges) - 1) + columns
        cells = self.cells.indptr[numbers], self.cells.indptr[numbers + 1]
        return np.column_stack(
            [edges[rows], edges[rows + 1], edges[columns], edges[columns + 1], *cells]
        )


def swivel(
    counts: Counts,
    *,
    dims: int = 100,
    epochs: int | None = None,
    learning_rate: float = 0.1,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Fit u_i·v_j to the PMI of every pair by AdaGrad, and return u + v.

    A pair with a count X costs (0.1 + 0.25 √X) (u_i·v_j - PMI)² / 2. Any other costs
    log(1 + exp(u_i·v_j - PMI)), with the PMI of a count of 1. An epoch takes time in V² D. A seed
    gives the same bytes on any number of threads.

    Parameters
    ----------
    counts : Counts
    dims : int
    epochs : int, optional
        A word takes a step for each 192 words in an epoch. By default, enough for 1,000 steps.
    learning_rate : float
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
        ``settings["losses"]`` has each epoch's mean cost of the pairs with a count.

    Raises
    ------
    DivergenceError
    """
    common = "swivel", dims, seed, threads, progress
    run = Training(*common, epochs=1 if epochs is None else epochs, learning_rate=learning_rate)
    matrix = symmetric_counts(counts)
    totals = matrix @ np.ones(matrix.shape[1])
    n_shards = -(-len(totals) // native.SHARD)
    run.check_memory(len(totals), 32, 40 * matrix.nnz + 8 * n_shards**2)
    if epochs is None:
        run.epochs = run.settings["epochs"] = -(-_FEWEST_STEPS // n_shards)
    shards = Shards.of(matrix, totals)
    most_loss = _loss_of_zeros(matrix, totals)
    del matrix

    # With features (u, o, 1) and (v, 1, o), a product is u_i·v_j less the PMI of a count of 1.
    offsets = np.empty(len(totals))
    offsets[shards.places] = np.log(np.maximum(totals / np.sqrt(totals.sum()), 1e-30))
    tables = [AdagradTable(len(totals), run.dims + 2, _FIRST_SQUARE) for _ in range(2)]
    for side, table in enumerate(tables):
        fill_at_random(table.values, 0.5 / run.dims**0.5, run.rng)
        table.freeze(run.dims + side, offsets)
        table.freeze(run.dims + 1 - side, 1)

    losses = _train(shards, tables[0], tables[1], run)
    run.check_sound(losses[-1] <= most_loss)
    run.settings["losses"] = [float(np.float32(loss / shards.cells.nnz)) for loss in losses]
    vectors = (tables[0].values + tables[1].values)[shards.places, : run.dims]
    return run.embedding(vectors, counts.words, counts.settings, totals > 0)


def _loss_of_zeros(matrix: Csr, totals: Floats) -> float:
    """Return twice what the pairs with a count cost with zero vectors, and a margin."""
    expected = np.repeat(totals / totals.sum(), np.diff(matrix.indptr)) * totals[matrix.indices]
    return float((0.1 + 0.25 * np.sqrt(matrix.data)) @ (0.5 + np.log(matrix.data / expected) ** 2))


def _train(
    shards: Shards, words: AdagradTable, contexts: AdagradTable, run: Training
) -> list[float]:
    n_shards, simd = len(shards.edges) - 1, simd_variant()
    n_tasks = min(
        n_shards, max(run.threads, n_shards * native.SHARD**2 * words.width // _NUMBERS_A_TASK)
    )
    spots, counts = shards.cells.indices.astype(np.int32, copy=False), shards.cells.data

    def tasks_of(epoch: int) -> Iterator[list[Ints]]:
        """Yield groups of blocks that share no rows and no columns."""
        rows, columns = np.arange(n_shards), run.rng.permutation(n_shards)
        for shift in run.rng.permutation(n_shards):
            yield np.array_split(shards.blocks(rows, np.roll(columns, shift)), n_tasks)

    def work(blocks: Ints) -> float:
        tables = words.rows, contexts.rows, words.width
        return native.train_swivel(*tables, blocks, spots, counts, run.rate, simd)

    return run.train(tasks_of, n_shards * n_tasks, work, [words.values, contexts.values])
