"""The joint log density and its gradient."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import (
    check_choice,
    check_finite,
    check_flag,
    check_integer,
    check_seed,
    check_strings,
)
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import keyword, option
from bnglove._utils.native import native
from bnglove._utils.threads import resolve_threads
from bnglove.counting.access import matrix_of
from bnglove.counting.counts import Counts
from bnglove.model import arviz, autodiff
from bnglove.model.hyperparameters import (
    CONCENTRATIONS,
    PUBLISHED,
    Hyperparameters,
    as_stan_data,
    check_hyperparameters,
)
from bnglove.model.layout import Layout, initial_point, log_stick
from bnglove.model.pairs import PairKernel, check_dtype, checked_blocks, value_and_gradients
from bnglove.model.simulation import draw_counts

LARGEST_TRUNCATION = 1_000_000
_LARGEST_STAN_INTEGER = 2**31 - 1


class Model:
    """The model's log density over the unconstrained vector θ, for any optimiser or sampler.

    θ has the order, transforms and Jacobians of the Stan program, and the density keeps every
    constant. Results are the same bits on any number of threads, and several Python threads
    may call one model concurrently.

    Parameters
    ----------
    counts : Counts
        Whole numbers, unordered.
    dims, clusters : int
        The truncations D and K.
    hyperparameters : Hyperparameters or dict, optional
        The constants in the priors. By default, the published ones.
    dtype : {"float64", "float32"}
        The precision of the sum over pairs; float32 is about twice as fast. θ, the priors
        and the results are always float64.
    threads : int, optional
        All available cores by default.
    """

    def __init__(
        self,
        counts: Counts,
        dims: int = 20,
        clusters: int = 20,
        *,
        hyperparameters: Hyperparameters | Mapping[str, Any] | None = None,
        dtype: DTypeLike = "float64",
        threads: int | None = None,
    ) -> None:
        dims = check_integer("dims", dims, most=LARGEST_TRUNCATION)
        clusters = check_integer("clusters", clusters, most=LARGEST_TRUNCATION)
        options = check_dtype(dtype), threads, check_hyperparameters(hyperparameters)
        self._prepare(PairKernel(counts), dims, clusters, *options)

    @classmethod
    def _on_kernel(
        cls,
        kernel: PairKernel,
        dims: int,
        clusters: int,
        dtype: str,
        threads: int | None,
        hyperparameters: Hyperparameters = PUBLISHED,
    ) -> "Model":
        model = cls.__new__(cls)
        model._prepare(kernel, dims, clusters, dtype, threads, hyperparameters)
        return model

    def _prepare(
        self,
        kernel: PairKernel,
        dims: int,
        clusters: int,
        dtype: str,
        threads: int | None,
        hyperparameters: Hyperparameters,
    ) -> None:
        self._kernel = kernel
        self._layout = Layout(len(kernel.counts.words), dims, clusters, hyperparameters)
        self._dtype = dtype
        self._threads = resolve_threads(threads)
        check_memory(
            density_bytes(self._layout, self._threads),
            f"a model of {self._layout.n_words:,} words, {dims:,} dimensions and "
            f"{clusters:,} clusters",
            ("lower dims or clusters, or count with a lower " + option("max_words")),
        )

    @cached_property
    def _density(self) -> native.Density:
        return self._density_over(self._kernel.compiled(self.dtype))

    def _density_over(self, pairs: native.Pairs) -> native.Density:
        return native.Density(pairs, self.dims, self.clusters, as_stan_data(self.hyperparameters))

    @property
    def counts(self) -> Counts:
        """The data."""
        return self._kernel.counts

    @property
    def size(self) -> int:
        """The length of θ."""
        return self._layout.size

    @property
    def dims(self) -> int:
        """D, the truncation of the dimensions."""
        return self._layout.dims

    @property
    def clusters(self) -> int:
        """K, the truncation of the clusters."""
        return self._layout.clusters

    @property
    def hyperparameters(self) -> Hyperparameters:
        """The constants in the priors."""
        return self._layout.hyperparameters

    @property
    def dtype(self) -> str:
        """The precision of the sum over pairs."""
        return self._dtype

    @property
    def threads(self) -> int:
        """The most threads that one call uses."""
        return self._threads

    def log_density(self, theta: ArrayLike, *, jacobian: bool = True) -> float:
        """Return the joint log density at θ.

        Parameters
        ----------
        theta : array_like, shape (size,)
        jacobian : bool
            Whether to add the log Jacobian of the transforms, as sampling needs.

        Returns
        -------
        float
            Minus infinity where a rate overflows `dtype`.
        """
        arguments = checked_theta(self, theta), check_flag("jacobian", jacobian), self._threads
        value = self._density.value(*arguments)
        return value - self._kernel.log_factorials if math.isfinite(value) else -math.inf

    def log_density_gradient(
        self, theta: ArrayLike, *, jacobian: bool = True
    ) -> tuple[float, Floats]:
        """Return the joint log density at θ, and its gradient.

        Parameters
        ----------
        theta : array_like, shape (size,)
        jacobian : bool
            Whether to add the log Jacobian of the transforms, as sampling needs.

        Returns
        -------
        value : float
            Minus infinity where a rate overflows `dtype`. The gradient is then all NaN.
        gradient : ndarray, shape (size,)
        """
        arguments = checked_theta(self, theta), check_flag("jacobian", jacobian), self._threads
        value, gradient = self._density.value_and_gradient(*arguments)
        if not math.isfinite(value):
            return -math.inf, np.full(self.size, np.nan)
        return value - self._kernel.log_factorials, gradient

    def constrain(self, theta: ArrayLike) -> dict[str, Floats]:
        """Return the parameters at θ on their own scales, under their names in Stan.

        Parameters
        ----------
        theta : array_like, shape (..., size)
            One θ, or draws of it. The leading axes are kept.

        Returns
        -------
        dict of str to ndarray
            The eight parameters, then ``dimension`` (ω), ``group`` (π) and
            ``weighted_word_embedding`` (ω ⊙ β).
        """
        parts = self._layout.split(checked_theta(self, theta, may_be_batch=True).astype(np.float64))
        named = {name: self._layout.constrain(name, values) for name, values in parts.items()}
        named["dimension"] = np.exp(log_stick(parts["dimension_breaks"]))
        named["group"] = np.exp(log_stick(parts["group_breaks"]))
        named["weighted_word_embedding"] = (
            named["dimension"][..., None, :] * named["word_embedding"]
        )
        return named

    def initial_point(self, seed: int = 0) -> Floats:
        """Return a θ from which an optimiser or a sampler can start, as it cannot from zero.

        The intercepts match the words' totals, the vectors come from a correspondence analysis of
        the counts, the weights are equal, and the centres lie far apart. The seed adds noise.

        Parameters
        ----------
        seed : int

        Returns
        -------
        ndarray, shape (size,)
        """
        rng = np.random.default_rng(check_seed(seed))
        return initial_point(self._layout, matrix_of(self.counts), rng)

    def log_likelihood_gradient(
        self,
        word_intercept: ArrayLike,
        word_embedding: ArrayLike,
        dimension: ArrayLike | None = None,
    ) -> tuple[float, dict[str, Floats]]:
        """Return the log likelihood alone and its gradient, so that you can add your own prior.

        Parameters
        ----------
        word_intercept : array_like, shape (V,)
        word_embedding : array_like, shape (V, D)
            Of any width, whatever `dims` is.
        dimension : array_like, shape (D,), optional
            The weights ω, which need not sum to 1. By default they are all 1.

        Returns
        -------
        value : float
            With every constant. Minus infinity where a rate overflows, with a gradient of NaN.
        gradient : dict of str to ndarray
            In each of the three, under its name.
        """
        blocks = checked_blocks(self._layout.n_words, word_intercept, word_embedding, dimension)
        return value_and_gradients(self._kernel, blocks, self._dtype, self._threads)

    def to_torch(self, function: str = "log_likelihood") -> Callable[..., Any]:
        """Return the log likelihood or the log density as a function for PyTorch to differentiate.

        Our kernel gives the value and the first derivatives, on the CPU. There are no second ones.

        Parameters
        ----------
        function : {"log_likelihood", "log_density"}
            The first takes the arguments of `log_likelihood_gradient`, and the second takes θ.

        Returns
        -------
        callable
        """
        return self._differentiable(function, autodiff.for_torch)

    def to_jax(self, function: str = "log_likelihood") -> Callable[..., Any]:
        """Return the same for JAX, where it works under ``jit``, ``grad`` and ``vmap``.

        Enable ``jax_enable_x64``, or a large value is rounded too coarsely for a sampler.

        Parameters
        ----------
        function : {"log_likelihood", "log_density"}

        Returns
        -------
        callable
        """
        return self._differentiable(function, autodiff.for_jax)

    def to_arviz(
        self, draws: Any, *, var_names: Iterable[str] | None = None, log_likelihood: bool = False
    ) -> Any:
        """Return a sampler's draws for ArviZ, with the coordinates ``word``, ``d`` and ``k``.

        Parameters
        ----------
        draws : array_like, trace or cmdstanpy.CmdStanMCMC
            Draws of θ, of shape (chains, draws, size) or (draws, size); or an ArviZ trace that
            holds them, as nutpie's does; or the result of `StanModel.sample`. These two keep their
            ``sample_stats``.
        var_names : iterable of str, optional
            Names that `constrain` gives. By default all but ``"weighted_word_embedding"``.
        log_likelihood : bool
            Add the log likelihood of each pair, which ``arviz.loo`` needs. There are V (V + 1) / 2
            pairs, and pairs times draws may be at most 250 million.

        Returns
        -------
        arviz.InferenceData, or xarray.DataTree from ArviZ 1.0 on
        """
        check_flag("log_likelihood", log_likelihood)
        named, groups = arviz.read_trace(draws, self.size, self.constrain)
        for name in CONCENTRATIONS:  # Stan reports the unused number in a fixed one's place
            if isinstance(fixed := getattr(self.hyperparameters, name), float):
                named[name] = np.full_like(named[name], fixed)
        default = [name for name in named if name != "weighted_word_embedding"]
        names = default if var_names is None else check_strings("var_names", var_names)
        variables = {
            name: (
                ("chain", "draw", *arviz.AXES[check_choice("var_names", name, named)]),
                named[name],
            )
            for name in names
        }
        groups = {"posterior": arviz.dataset(variables, self.counts.words), **groups}
        if log_likelihood:
            groups |= arviz.pointwise_groups(self.counts, named)
        return arviz.container(groups)

    def simulate(self, theta: ArrayLike, *, seed: int = 0) -> Counts:
        """Draw new counts of the same words from the likelihood at θ.

        Parameters
        ----------
        theta : array_like, shape (size,)
        seed : int

        Returns
        -------
        Counts
        """
        rng = np.random.default_rng(check_seed(seed))
        named = self.constrain(checked_theta(self, theta))
        inner = np.sqrt(named["dimension"]) * named["word_embedding"]
        return draw_counts(named["word_intercept"], inner, self.counts.words, rng)

    def stan_data(self) -> dict[str, Any]:
        """Return the data of the Stan program, which lists all V (V + 1) / 2 pairs.

        Returns
        -------
        dict
            As cmdstanpy's ``data=`` and ``write_stan_json`` take it. The published program ignores
            the hyperparameters in it, so run ``StanModel(model).program`` if you have set any.
        """
        n_words = self._layout.n_words
        n_pairs = n_words * (n_words + 1) // 2
        cells = matrix_of(self.counts).tocoo()
        if max(n_pairs, cells.data.max()) > _LARGEST_STAN_INTEGER:
            raise ValueError(
                f"Stan's integers end at {_LARGEST_STAN_INTEGER:,}, and these counts have "
                f"{n_pairs:,} pairs and a cell of {cells.data.max():,.0f}; use fewer words or "
                "less text"
            )
        check_memory(
            42 * n_pairs,
            f"listing {n_pairs:,} pairs",
            ("count with a lower " + option("max_words")),
        )

        first, second = np.triu_indices(n_words)
        rows = cells.row.astype(np.int64)
        listed = np.zeros(n_pairs, dtype=np.int64)
        listed[rows * n_words - rows * (rows + 1) // 2 + cells.col] = cells.data
        return {
            "dimension_type": self.dims,
            "group_type": self.clusters,
            "word_type": n_words,
            "N": n_pairs,
            "word_1": first + 1,
            "word_2": second + 1,
            "count": listed,
            **as_stan_data(self.hyperparameters),
        }

    def _differentiable(
        self, function: str, wrap: Callable[[autodiff.WithGradients], Callable[..., Any]]
    ) -> Callable[..., Any]:
        def of_theta(theta: Floats) -> tuple[float, list[Floats]]:
            value, gradient = self.log_density_gradient(theta)
            return value, [gradient]

        def of_blocks(*blocks: Floats) -> tuple[float, list[Floats]]:
            value, gradients = self.log_likelihood_gradient(*blocks)
            return value, list(gradients.values())[: len(blocks)]

        if check_choice("function", function, ("log_likelihood", "log_density")) == "log_density":
            return wrap(of_theta)
        wrapped = wrap(of_blocks)

        def log_likelihood(word_intercept: Any, word_embedding: Any, dimension: Any = None) -> Any:
            weights = [] if dimension is None else [dimension]
            return wrapped(word_intercept, word_embedding, *weights)

        return log_likelihood

    def __reduce__(self) -> tuple[Any, ...]:
        options = self.dtype, self.threads, self.hyperparameters
        return Model._on_kernel, (self._kernel, self.dims, self.clusters, *options)

    def __repr__(self) -> str:
        return (
            f"<Model: {self._layout.n_words:,} words, "
            + keyword("dims", self.dims)
            + f", clusters={self.clusters}, {self.dtype}, {self._kernel.simd}>"
        )


def layout_of(model: Model) -> Layout:
    """Return the order and the transforms of a model's θ."""
    return model._layout


def kernel_of(model: Model) -> PairKernel:
    """Return a model's counts with their margins and their compiled kernel."""
    return model._kernel


def model_on(kernel: PairKernel, layout: Layout, dtype: str, threads: int) -> Model:
    """Return a model with the truncations and priors of `layout`, on any kernel's words."""
    options = dtype, threads, layout.hyperparameters
    return Model._on_kernel(kernel, layout.dims, layout.clusters, *options)


def log_density_without_pairs(model: Model) -> Callable[[Floats], float]:
    """Return the terms of the priors and of the diagonal, without Σ log X!."""
    kernel, words = model._kernel, np.arange(model._layout.n_words + 1)
    diagonal = native.TiledCounts(words, words[:-1], kernel.diagonal)
    density = model._density_over(native.Pairs(diagonal, kernel.simd))
    return lambda theta: density.value(theta, True, model.threads)


def checked_theta(model: Model, theta: ArrayLike, may_be_batch: bool = False) -> Floats:
    """Return a user's θ, or with `may_be_batch` draws of it, if finite and of the model's size."""
    values = check_finite("theta", theta)
    if (values.shape[-1:] if may_be_batch else values.shape) != (model.size,):
        raise ValueError(
            f"theta has shape {values.shape}, and this model needs shape ({model.size},), "
            "which is model.size"
        )
    return values


def density_bytes(layout: Layout, threads: int) -> int:
    """Estimate the memory of one gradient: the kernel's buffers, θ and the result."""
    n_panels = layout.n_words // 96 + 1
    by_word = 7 * 96 * n_panels * layout.dims
    by_cluster = (n_panels + 3) * layout.clusters * layout.dims
    by_thread = min(threads, n_panels**2) * (960 * layout.dims + 192 * layout.clusters)
    return 8 * (by_word + by_cluster + by_thread)
