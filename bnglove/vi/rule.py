"""What the search asks of a step rule."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove.io.archive import Record
from bnglove.model.hyperparameters import Hyperparameters
from bnglove.vi.likelihood import Likelihood
from bnglove.vi.mixture.prior import Mixture
from bnglove.vi.state import Memory, Solution, State
from bnglove.vi.words import WordParameters, WordPrior

DEFAULT_TOL = 5e-3  # nats a round, for each word parameter
STEPS_A_ROUND = 16  # at most, before the search may make a move


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The settings of the search that suit a step rule. None stands for no limit."""

    is_exact: bool  # whether two states' ELBOs can be compared, and dimensions added cheaply
    first_dims: int  # the fewest that a search starts with
    first_clusters: int | None
    krylov_size: tuple[int, int]  # the blocks, and the spare columns of each, for eigenvectors
    start_scale: float  # times the spectral vectors
    longest_start: float  # the length of any word's first vector
    rough_tol_factor: float  # times the tolerance: enough to tell which dimensions are live
    fine_tol_factor: float  # times the tolerance: the end
    cluster_revisions: int | None  # the fine rounds that may merge and split clusters
    words_for_clustering: int | None  # the sample on which those moves are tried


class Move(NamedTuple):
    """New words and their prior. `basis`, (old D, new D), maps the old dimensions to the new."""

    words: WordParameters
    prior: WordPrior
    basis: Floats | None = None


class Progress(NamedTuple):
    """A state within a round, and the steps since the last one."""

    state: State[Any]
    n_steps: int
    ends_round: bool


class StepRule(ABC, Generic[Memory]):
    """Raises the ELBO of a model whose size is fixed.

    If `movable` marks some words, only their vectors and all the intercepts move.
    """

    schedule: ClassVar[Schedule]
    # What a typical pair adds to its count. Heavier pairs make longer vectors and a noisier ELBO.
    pair_weight = 1.0

    def __init__(
        self,
        likelihood: Likelihood,
        tol: float,
        rng: np.random.Generator,
        hyperparameters: Hyperparameters,
        movable: Numbers | None = None,
    ) -> None:
        self.hyperparameters = hyperparameters
        self.likelihood, self.tol, self.rng, self.movable = likelihood, tol, rng, movable

    def state_with_one_cluster(self, words: WordParameters) -> State[Memory]:
        """Return a first state."""
        prior = Mixture.single(words, self.likelihood.threads, self.hyperparameters)
        return self.state_at(Move(words, prior))

    def tolerance(self, state: State[Memory]) -> float:
        """Return the rise of the ELBO in a round that is too small to matter."""
        n_words = self.likelihood.n_words
        n_vectors = n_words if self.movable is None else int(self.movable.sum())
        return self.tol * (n_words + n_vectors * state.dims)

    @abstractmethod
    def prepare(self, words: WordParameters) -> WordParameters:
        """Make guessed words fit to start from."""

    @abstractmethod
    def state_at(self, move: Move, before: State[Memory] | None = None) -> State[Memory]:
        """Return a first state, or the one that a move makes of `before`."""

    def starting_dims(self, n_known: int = 0) -> int:
        """Return how many dimensions to start with, if `n_known` are already in use."""
        return max(self.schedule.first_dims, n_known)

    def coarse_start(self, dims: int) -> State[Memory] | None:
        """Return a first state that is better than the spectral one, if the rule has a way."""
        return None

    @abstractmethod
    def round(self, state: State[Memory], most_steps: int) -> Iterator[Progress]:
        """Step the words and refit the prior."""

    @abstractmethod
    def is_plateau(self, before: State[Memory], after: State[Memory], tol_factor: float) -> bool:
        """Return whether a round raised the ELBO by less than `tol_factor` tolerances."""

    @abstractmethod
    def unused_dimensions(self, state: State[Memory], is_plateau: bool) -> Ints:
        """Return the dimensions that seem to lower the ELBO, the most useless first."""

    @abstractmethod
    def larger_state(self, state: State[Memory], max_dims: int) -> State[Memory] | None:
        """Propose a state with more live dimensions, if there is a sign of any."""

    def last_round(self, state: State[Memory]) -> Iterator[Progress]:
        """Take any steps that are due after the last plateau."""
        return iter(())

    def has_stalled(self, state: State[Memory]) -> bool:
        """Return whether the last plateau is due to rounding, and is no optimum."""
        return False

    @abstractmethod
    def solution(self, state: State[Memory], is_hurried: bool = False) -> Solution:
        """Return the result. If `is_hurried`, take no more sums over pairs."""

    def saved_memory(self, state: State[Memory]) -> dict[str, Any]:
        """Return what a checkpoint must hold of a state, besides the words and the prior."""
        return {}

    def restored(self, move: Move, record: Record) -> State[Memory]:
        """Undo `saved_memory`."""
        return self.state_at(move)
