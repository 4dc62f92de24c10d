"""The words as the sampled optimiser holds them, and work on them in chunks that stay in cache."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from bnglove.support.arrays import Floats
from bnglove.support.threads import ordered_map

_WORDS_A_CHUNK = 1024

Result = TypeVar("Result")


class Cloud(NamedTuple):
    """A Gaussian for each word. Sweeps change the arrays in place."""

    means: Floats  # m: (V, D)
    variances: Floats  # s: (V, D)
    offsets: Floats  # h = b + t / 2: (V,)
    velocities: Floats  # the last step of m
    paces: Floats  # a word's own factor on the rate: (V,)
    rises: Floats  # the slope along the last step, before it was taken: (V,)

    @classmethod
    def at_rest(cls, means: Floats, variances: Floats, offsets: Floats) -> "Cloud":
        """Return words that have taken no step."""
        still = np.zeros(means.shape, means.dtype)
        return cls(means, variances, offsets, still, np.ones_like(offsets), np.zeros_like(offsets))


def by_chunks(work: Callable[[slice], Result], n_words: int, threads: int) -> Iterator[Result]:
    """Yield `work` of each chunk of words. The chunks do not depend on the threads."""

    def quietly(start: int) -> Result:
        with np.errstate(all="ignore"):  # the setting is a thread's own
            return work(slice(start, start + _WORDS_A_CHUNK))

    return ordered_map(quietly, range(0, n_words, _WORDS_A_CHUNK), threads)


def summed(work: Callable[[slice], tuple[Floats, ...]], n_words: int, threads: int) -> list[Floats]:
    """Add up each of the arrays that `work` returns, in float64 and in order."""
    totals: list[Floats] = []
    for parts in by_chunks(work, n_words, threads):
        totals = totals or [np.zeros(np.shape(part)) for part in parts]
        for total, part in zip(totals, parts, strict=True):
            total += part
    return totals


def dots(first: Floats, second: Floats) -> Floats:
    """Return the products of matching rows."""
    return np.einsum("id,id->i", first, second)
