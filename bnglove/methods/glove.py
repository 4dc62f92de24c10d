"""GloVe (Pennington, Socher and Manning 2014) and RAND-WALK (Arora et al. 2016).

Both are weighted least squares on the non-zero cells, by lock-free AdaGrad.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.checks import check_between, check_choice, check_positive
from bnglove._utils.native import native, simd_variant
from bnglove._utils.threads import ordered_map
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.graphs.adjacency import sources_of
from bnglove.methods.run import AdagradTable, Training, checked_upper, fill_at_random, have_pairs

_NUMBERS_A_TASK = 2**23  # cells times their width


class Cells(NamedTuple):
    """Some cells of the upper triangle, in random order."""

    rows: Ints
    columns: Ints
    targets: Floats  # log X
    weights: Floats


def shuffled_cells(upper: Csr, x_max: float, alpha: float, run: Training) -> list[Cells]:
    """Deal out the cells, for one visit from each side. So a diagonal one has half its weight."""
    # Scaling all the weights changes no optimum, and tiny ones would leave AdaGrad standing.
    x_max = min(x_max, max(upper.data.max(), 2 * upper.diagonal().max()))
    rows = sources_of(upper)
    n_parts = 1 + upper.nnz * (run.dims + 16) // _NUMBERS_A_TASK

    def deal(task: tuple[int, int]) -> Cells:
        part, seed = task
        places = np.random.default_rng(seed).permutation(np.arange(part, upper.nnz, n_parts))
        places = places[upper.data[places] > 0]
        own_rows, columns = rows[places], upper.indices[places].astype(np.int32)
        ends = 1.0 + (own_rows == columns)
        counts = upper.data[places] * ends
        weights = np.minimum(counts / x_max, 1) ** alpha / ends
        return Cells(own_rows, columns, np.log(counts).astype("f4"), weights.astype("f4"))

    seeds = run.rng.integers(2**63, size=n_parts).tolist()
    return list(ordered_map(deal, enumerate(seeds), run.threads))


def train_cells(
    parts: list[Cells],
    left: AdagradTable,
    right: AdagradTable,
    constant: Floats | None,
    run: Training,
) -> None:
    """Run the epochs, and record each one's mean loss. With a `constant`, the tables are tied."""
    simd = simd_variant()

    def tasks_of(epoch: int) -> Iterator[list[Cells]]:
        mirrored = [part._replace(rows=part.columns, columns=part.rows) for part in parts]
        both = parts + mirrored
        yield [both[n] for n in run.rng.permutation(len(both))]

    def work(cells: Cells) -> float:
        own = None if constant is None else constant.copy()  # a shared one would be fought over
        loss = native.train_cells(left.rows, right.rows, left.width, *cells, run.rate, own, simd)
        if constant is not None and own is not None:
            constant[:] = own
        return loss

    # This is the loss of zero vectors, with a margin.
    start = 0 if constant is None else constant[0]
    most = sum(float(part.weights @ (1 + np.square(part.targets - start))) for part in parts)
    losses = run.train(tasks_of, 2 * len(parts), work, [left.values, right.values])
    run.check_sound(losses[-1] <= most)
    n_cells = sum(2 * len(part.rows) - int(np.sum(part.rows == part.columns)) for part in parts)
    run.settings["losses"] = [loss / n_cells for loss in losses]


def glove(
    counts: Counts,
    *,
    dims: int = 100,
    epochs: int = 15,
    learning_rate: float = 0.15,
    x_max: float = 10,
    alpha: float = 0.75,
    vectors: Literal["sum", "word", "joined"] = "sum",
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Minimise Σ f(X_ij) (u_i·v_j + b_i + c_j - log X_ij)² over the non-zero cells, by AdaGrad.

    A seed repeats the result on one thread. On several, steps are lock-free, and runs differ.

    Parameters
    ----------
    counts : Counts
        The paper counts with ``weights="harmonic"``.
    dims, epochs : int
    learning_rate : float
    x_max, alpha : float
        f(x) = min(1, x / x_max)^alpha. The paper has x_max=100, for billions of tokens. If no
        count reaches x_max, the largest takes its place.
    vectors : {"sum", "word", "joined"}
        u + v, u alone, or u and then v, which is twice as long.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
        ``settings["losses"]`` has each epoch's mean of half the weighted square.

    Raises
    ------
    DivergenceError
    """
    options = {
        "x_max": check_positive("x_max", x_max),
        "alpha": check_between("alpha", alpha, 0, 1),
        "vectors": check_choice("vectors", vectors, ("sum", "word", "joined")),
    }
    common = "glove", dims, seed, threads, progress
    run = Training(*common, epochs=epochs, learning_rate=learning_rate, **options)
    upper = checked_upper(counts)
    run.check_memory(len(counts.words), 32, 20 * upper.nnz)

    # The biases are features: (u, b, 1) and (v, 1, c).
    words, contexts = tables = [AdagradTable(len(counts.words), run.dims + 2) for _ in range(2)]
    for table, constant in zip(tables, (run.dims + 1, run.dims), strict=True):
        fill_at_random(table.values, 0.5 / run.dims, run.rng)
        table.freeze(constant, 1)
    cells = shuffled_cells(upper, x_max, alpha, run)
    train_cells(cells, words, contexts, None, run)

    u, v = (table.values[:, : run.dims] for table in tables)
    chosen = u if vectors == "word" else u + v if vectors == "sum" else np.hstack([u, v])
    return run.embedding(chosen, counts.words, counts.settings, have_pairs(upper))


def rand_walk(
    counts: Counts,
    *,
    dims: int = 100,
    epochs: int = 15,
    learning_rate: float = 0.1,
    x_max: float = 10,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Minimise Σ min(X_ij, x_max) (log X_ij - |v_i + v_j|² - C)² over the non-zero cells.

    A seed repeats the result on one thread. On several, steps are lock-free, and runs differ.

    Parameters
    ----------
    counts : Counts
    dims, epochs : int
    learning_rate : float
        Of AdaGrad.
    x_max : float
        As in `glove`.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
        The model's vectors are √(2 dims) times these. ``settings["losses"]`` has each epoch's mean
        of half the weighted square, over x_max, and ``settings["level"]`` is C.

    Raises
    ------
    DivergenceError
    """
    common = "rand_walk", dims, seed, threads, progress
    check_positive("x_max", x_max)
    run = Training(*common, epochs=epochs, learning_rate=learning_rate, x_max=x_max)
    upper = checked_upper(counts)
    run.check_memory(len(counts.words), 16, 20 * upper.nnz)

    table = AdagradTable(len(counts.words), run.dims)
    fill_at_random(table.values, 0.5 / run.dims**0.5, run.rng)
    cells = shuffled_cells(upper, x_max, 1, run)
    lowest = min(part.targets.min(initial=np.inf) for part in cells)
    constant = np.array([lowest - 1, 1], np.float32)  # squares can only add to it
    train_cells(cells, table, table, constant, run)
    run.settings["level"] = float(constant[0])
    return run.embedding(table.values, counts.words, counts.settings, have_pairs(upper))
