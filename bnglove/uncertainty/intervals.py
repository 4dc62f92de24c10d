"""From a source of draws and a user's words to intervals."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_integer, check_positive, check_seed
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import brief
from bnglove._utils.threads import serial_blas
from bnglove._utils.words import WordIndex, check_words
from bnglove.embedding.geometry import answers_on_threads
from bnglove.uncertainty.bootstrap import DocumentSource
from bnglove.uncertainty.draws import Source, central
from bnglove.uncertainty.results import Estimate, Neighbour


def word_draws(
    source: Source, index: WordIndex, words: str | Iterable[str], n: int, seed: int
) -> Floats:
    """Draw some words' vectors together, with noise of the full size."""
    distinct, order = _distinct(index, words)
    n_bytes = 24 * check_integer("n", n) * len(order) * source.means.shape[1]
    check_memory(n_bytes, f"{n:,} draws of {len(order):,} words", "lower n")
    with serial_blas():
        draws = source.vector_draws(distinct, int(n), np.random.default_rng(check_seed(seed)))
    return draws[:, order]


def estimate(
    source: Source,
    index: WordIndex,
    function: Callable[[Floats], float],
    words: str | Iterable[str],
    n: int,
    settings: dict[str, Any],
    papers: tuple[str, ...],
) -> Estimate:
    """Give a user's function of some words' vectors the interval that `settings` ask for."""
    if not callable(function):
        raise TypeError(f"function must take the vectors and give a number, got {brief(function)}")
    check_positive("prob", settings["prob"], below=1)
    distinct, order = _distinct(index, words)

    def statistic(draws: Floats) -> Floats:
        values = np.array([function(vectors[order]) for vectors in draws])
        if values.size != len(draws) or values.dtype.kind not in "biuf":
            raise TypeError(f"function must return one number, got {brief(values[0])}")
        if not np.isfinite(values).all():
            raise ValueError("function returned NaN or infinity for some draws of the vectors")
        return values.ravel().astype(np.float64)

    rng = np.random.default_rng(check_seed(settings["seed"]))
    with serial_blas():
        value, draws = source.statistic_draws(statistic, distinct, check_integer("n", n, 2), rng)
    settings = {"words": [index.words[n] for n in distinct[order]], **settings}
    return Estimate(
        float(value), *ends_of(draws, settings["prob"]), draws, settings, _papers=papers
    )


def cosine_interval(source: Source, first: int, second: int, prob: float) -> tuple[float, float]:
    """Use the closed form for the documents' noise. That of the other sources is only near."""
    if first == second or not isinstance(source, DocumentSource):
        return ends_of(source.cosine_draws(first, second), prob)
    one, other = np.sort([[first], [second]], axis=0)
    low, high = source.cosine_intervals(one, other, check_positive("prob", prob, below=1))
    return low.item(), high.item()


def neighbours(
    source: Source,
    index: WordIndex,
    keys: list[Any],
    words: Iterable[str],
    topn: int,
    prob: float,
    threads: int,
) -> list[list[Neighbour]]:
    """Return each word's nearest, as `keys` names them, with their intervals and their chances."""
    places = np.array(list(map(index.find, words)), np.int64)
    queries = source.directions[places], source.blurs[places].tolist(), places[:, None].tolist()
    return neighbours_of_queries(source, keys, *queries, topn, prob, threads)


def neighbours_of_queries(
    source: Source,
    words: list[str],
    queries: Floats,
    blurs: list[float],
    excluded: list[list[int]],
    topn: int,
    prob: float,
    threads: int = 1,
) -> list[list[Neighbour]]:
    """Do the same for any unit vectors, given their blurs and the words that each leaves out."""
    settings = check_integer("topn", topn), check_positive("prob", prob, below=1)
    with serial_blas():
        search = source.neighbourhoods.search
        found = answers_on_threads(
            lambda run: search(queries[run], blurs[run], excluded[run], *settings),
            len(queries),
            threads,
        )
    rows = (
        zip(*(each.tolist() for each in (*near, chances)), strict=True) for near, chances in found
    )
    return [[Neighbour(words[place], *numbers) for place, *numbers in each] for each in rows]


def ends_of(draws: Floats, prob: float) -> tuple[float, float]:
    """Return the central interval of the draws of one number."""
    check_positive("prob", prob, below=1)
    low, high = central(draws, prob).tolist()
    return low, high


def _distinct(index: WordIndex, words: str | Iterable[str]) -> tuple[Ints, Ints]:
    """Return the places of the distinct words, and where each listed word is among them."""
    if not (listed := check_words("words", words)):
        raise ValueError("words is empty; give at least one")
    return np.unique(list(map(index.find, listed)), return_inverse=True)
