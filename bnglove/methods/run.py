"""What the methods share: common options, checked counts, tables, the epochs and the result."""

import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Numbers, padded, padded_zeros
from bnglove._utils.checks import (
    DivergenceError,
    check_flag,
    check_integer,
    check_positive,
    check_seed,
)
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import keyword, option
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import ordered_map, resolve_threads
from bnglove.counting.access import checked_matrix
from bnglove.counting.counts import Counts, check_symmetric_counts
from bnglove.embedding import Embedding
from bnglove.embedding.vectors import embedding_around

MOST_DIMS = 10_000
MOST_NOISE = 1000  # words or nodes for each true one
NOISE_POWER = 0.75

_LAST_FRACTION = 0.004  # of a falling rate
_LARGEST_ENTRY = 1e3  # log counts and logits are sums of their products

Task = TypeVar("Task")
Function = TypeVar("Function", bound=Callable[..., Any])

_FROZEN = 1e30  # squared gradients so large that no step moves the feature


def variant_of(method: Callable[..., Any], fixed: str) -> Callable[[Function], Function]:
    """Give a function that passes its options to `method` that signature, less the `fixed` one."""

    def with_signature(variant: Function) -> Function:
        signature = inspect.signature(method)
        kept = [each for each in signature.parameters.values() if each.name != fixed]
        vars(variant)["__signature__"] = signature.replace(parameters=kept)
        return variant

    return with_signature


class Run:
    """One call of a method. `options` are its own, which it has checked."""

    def __init__(
        self,
        method: str,
        dims: int,
        seed: int,
        threads: int | None,
        progress: bool | None,
        **options: Any,
    ) -> None:
        self.dims = check_integer("dims", dims, most=MOST_DIMS)
        self.rng = np.random.default_rng(check_seed(seed))
        self.threads = resolve_threads(threads)
        self.progress = None if progress is None else check_flag("progress", progress)
        self.settings = {"method": method, "dims": self.dims, "seed": int(seed), **options}

    def check_memory(self, n_words: int, bytes_a_number: int, other_bytes: int = 0) -> None:
        """Refuse a size that this machine cannot hold."""
        check_memory(
            n_words * (self.dims + 16) * bytes_a_number + other_bytes,
            f"{self.settings['method']} on {n_words:,} words with {self.dims:,} dimensions",
            ("lower dims, or use a lower " + option("max_words")),
        )

    def embedding(
        self, vectors: Floats, words: list[str], counted: dict[str, Any], is_seen: Numbers
    ) -> Embedding:
        """Return the result, given the settings of its input. Words with no data get zeros."""
        vectors = np.array(vectors, np.float32, order="C")
        vectors[~is_seen] = 0
        return embedding_around(vectors, words, self.settings | {"counts": dict(counted)})


class Training(Run):
    """A run by stochastic gradient steps."""

    def __init__(self, *common: Any, epochs: int, learning_rate: float, **options: Any) -> None:
        self.epochs = check_integer("epochs", epochs, most=1_000_000)
        self.rate = check_positive("learning_rate", learning_rate)
        super().__init__(*common, **options, epochs=self.epochs, learning_rate=self.rate)

    def falling_rate(self, fraction_done: float) -> float:
        """Return a rate that falls in a straight line to nearly zero."""
        return self.rate * (1 - (1 - _LAST_FRACTION) * fraction_done)

    def train(
        self,
        tasks_of: Callable[[int], Iterable[Iterable[Task]]],
        n_tasks: int,
        work: Callable[[Task], float],
        tables: Iterable[Floats],
        n_rounds: int | None = None,
    ) -> list[float]:
        """Run the rounds, by default one an epoch. Return the sum of what `work` gave in each.

        A round has `n_tasks` tasks, in groups. A group's run at the same time.
        """
        tables, losses, n_rounds = list(tables), [], n_rounds or self.epochs
        label = self.settings["method"]
        with progress_bar(label, n_rounds * n_tasks, "steps", self.progress) as advance:
            for number in range(n_rounds):
                losses.append(0.0)
                for group in tasks_of(number):
                    for loss in ordered_map(work, group, self.threads):
                        losses[-1] += loss
                        self.check_sound(math.isfinite(loss))
                        advance(1, f"epoch {number * self.epochs // n_rounds + 1} of {self.epochs}")
                extremes = [extreme for table in tables for extreme in (table.min(), table.max())]
                self.check_sound(bool(np.abs(extremes).max() < _LARGEST_ENTRY))
        return losses

    def check_sound(self, is_sound: bool) -> None:
        """Raise unless training is on course."""
        if not is_sound:
            raise DivergenceError(
                f"{self.settings['method']} diverged with "
                + keyword("learning_rate", self.rate)
                + "; try a lower learning rate"
            )


def fill_at_random(vectors: Floats, spread: float, rng: np.random.Generator) -> None:
    """Draw each entry uniformly within `spread` of zero."""
    vectors[:] = (rng.random(vectors.shape, np.float32) - 0.5) * (2 * spread)


class AdagradTable:
    """Padded float32 rows, as csrc/simd/training.h takes them.

    Each is `values` and then `squares`, the sums of their squared gradients.
    """

    def __init__(self, n_words: int, width: int, first_square: float = 1.0) -> None:
        self.width = width
        self.rows = padded_zeros(n_words, 2 * padded(width), "float32")
        self.rows[:, padded(width) :] = first_square
        self.values, self.squares = self.rows[:, :width], self.rows[:, padded(width) :]

    def freeze(self, feature: int, values: Numbers | float) -> None:
        """Make one feature a constant."""
        self.values[:, feature], self.squares[:, feature] = values, _FROZEN


def checked_upper(counts: Counts) -> Csr:
    """Return the upper triangle of counts that a method can use."""
    return checked_matrix(check_symmetric_counts(counts))


def symmetric_counts(counts: Counts) -> Csr:
    """Return X in float64, with twice the diagonal that `Counts` keeps."""
    upper = checked_upper(counts).astype(np.float64, copy=False)
    return sparse.csr_array(upper + upper.T)


def have_pairs(upper: Csr) -> Numbers:
    """Return which words have any count."""
    ones = np.ones(upper.shape[0])
    return upper @ ones + ones @ upper > 0
