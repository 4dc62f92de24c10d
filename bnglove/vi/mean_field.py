"""The mean-field Gaussian over θ: from the optimiser's variables, to summaries and draws."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import check_choice, check_integer, check_seed
from bnglove._utils.memory import check_memory
from bnglove._utils.threads import for_chunks, map_chunks, row_products, sum_chunks
from bnglove.model.layout import BREAKS, POSITIVE, Layout, join_breaks, log_stick
from bnglove.vi.gaussian import Gaussian, expected_log_sigmoid, log_expected_sigmoid
from bnglove.vi.mixture.factors import Clusters
from bnglove.vi.mixture.prior import RegressionMixture, mixture_of
from bnglove.vi.state import Solution
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters, best_known, signal_to_noise

SCALINGS = {"raw": 0.0, "inner": 0.5, "weighted": 1.0}  # the power of ω on β
DEFAULT_SCALING = "raw"
_DERIVED = ("dimension", "group", "weighted_word_embedding", "G")
_LARGEST_LOGIT = 30  # Stan refuses a start that rounds to a bound


def gaussian_of(solution: Solution) -> tuple[Layout, Gaussian]:
    """Return q over θ: dimensions by falling weight, each with a positive skew."""
    mixture = mixture_of(solution.prior)
    assert mixture is not None, "θ has no place for another prior's parameters"
    words, mixture = solution.words, mixture.ordered_by_members()
    clusters, dimension_stick = mixture.clusters, solution.dimension_stick()
    order, root_weights, signs = _axes_of(solution)

    centre_sds = np.repeat(np.sqrt(clusters.centre_variances), words.dims)
    parts = {
        "dimension_alpha": dimension_stick.concentration,
        "dimension_breaks": dimension_stick.breaks,
        "group_alpha": mixture.stick.concentration,
        "group_breaks": mixture.stick.breaks,
        "group_sigma": Gaussian(clusters.log_sigmas, np.sqrt(clusters.log_sigma_variances)),
        "group_word_embedding": Gaussian(clusters.centres[:, order] * signs, centre_sds),
        "word_intercept": Gaussian(words.intercepts, np.sqrt(words.intercept_variances)),
    }
    layout = Layout(len(words.means), words.dims, mixture.n_clusters, mixture.hyperparameters)
    q = Gaussian(np.empty(layout.size), np.empty(layout.size))
    means, sds = layout.split(q.mean), layout.split(q.sd)
    for name, part in parts.items():
        means[name].flat[:], sds[name].flat[:] = part

    def fill_vectors(at: slice) -> None:
        means["word_embedding"][at] = words.means[at, order] / root_weights * signs
        sds["word_embedding"][at] = np.sqrt(words.variances[at, order]) / root_weights

    for_chunks(fill_vectors, layout.n_words, mixture.threads)
    if solution.sampling_error is not None and words.means.dtype == np.float32:
        for values in q:  # the sampled steps know no more digits, and a saved file is then half
            np.positive(values, out=values, dtype=np.float32)
    return layout, q


def prior_offsets_of(solution: Solution) -> Floats:
    """Return what any regression adds to each word's prior mean, as `gaussian_of` gives β."""
    if not isinstance(solution.prior, RegressionMixture):
        return np.zeros(solution.words.means.shape, np.float32)
    order, root_weights, signs = _axes_of(solution)
    return (solution.prior.offsets[:, order] / root_weights * signs).astype(np.float32, order="C")


def _axes_of(solution: Solution) -> tuple[Ints, Floats, Ints]:
    """Return the order of θ's dimensions, and their √ω and signs."""
    order = np.argsort(-solution.prior.weights, kind="stable")
    root_weights = np.sqrt(solution.prior.weights[order])
    means = solution.words.means
    centre = means.mean(axis=0, dtype=np.float64).astype(means.dtype)

    def cubes(at: slice) -> Floats:
        centred = means[at] - centre
        return (centred * centred * centred).sum(axis=0)

    skews = sum_chunks(cubes, len(means), 1)[order]
    return order, root_weights, np.where(skews < 0, -1, 1)


class Posterior:
    """The Gaussian `q`, read as words and clusters. Arrays follow the order of θ.

    The first `n_reference_words` fix the origin and the live dimensions. Any later words were
    placed among them, and must not move them. `prior_offsets` are what spelling or pretrained
    vectors added to each word's prior mean.
    """

    def __init__(
        self,
        layout: Layout,
        q: Gaussian,
        n_reference_words: int | None = None,
        prior_offsets: Floats | None = None,
    ) -> None:
        self.layout, self.q, self._prior_offsets = layout, q, prior_offsets
        self.n_reference_words = n_reference_words or layout.n_words
        self.mean, self.sd = layout.split(q.mean), layout.split(q.sd)

    @cached_property
    def dimension_weights(self) -> Floats:
        """E[ω]."""
        return _expected_stick(self.mean["dimension_breaks"], self.sd["dimension_breaks"])

    @cached_property
    def cluster_weights(self) -> Floats:
        """E[π]."""
        return _expected_stick(self.mean["group_breaks"], self.sd["group_breaks"])

    @cached_property
    def log_cluster_weights(self) -> Floats:
        """E[log π]."""
        mean, sd = self.mean["group_breaks"], self.sd["group_breaks"]
        return join_breaks(expected_log_sigmoid(mean, sd), expected_log_sigmoid(-mean, sd))

    @cached_property
    def live_dims(self) -> Ints:
        """The dimensions in which the words' means vary more than each is uncertain."""
        means, sds = (p["word_embedding"][: self.n_reference_words] for p in (self.mean, self.sd))
        chosen = best_known(row_products(sds, sds))
        return np.flatnonzero(signal_to_noise(means[chosen], np.square(sds[chosen])) > 1)

    @cached_property
    def words(self) -> WordParameters:
        """The words in terms of u = √E[ω] ⊙ β, over all dimensions."""
        weights = self.dimension_weights
        return WordParameters(
            self.mean["word_embedding"] * np.sqrt(weights),
            # ADVI can leave variances past 1/2, where a word's rate with itself is infinite.
            np.clip(np.square(self.sd["word_embedding"]) * weights, 1e-300, LARGEST_VARIANCE),
            self.mean["word_intercept"],
            np.square(self.sd["word_intercept"]),
        )

    @cached_property
    def clusters(self) -> Clusters:
        """The factors of μ and σ."""
        return Clusters(
            self.mean["group_word_embedding"],
            np.square(self.sd["group_word_embedding"]).mean(axis=1),
            self.mean["group_sigma"],
            np.square(self.sd["group_sigma"]),
        )

    def with_words(self, words: WordParameters, places: Ints) -> Gaussian:
        """Return q over the θ of other words. One with a place among ours keeps our vector."""
        is_known = (places >= 0)[:, None]
        root_weights = np.sqrt(self.dimension_weights)
        joined = []
        for ours, vectors, intercepts in (
            (self.mean, words.means, words.intercepts),
            (self.sd, np.sqrt(words.variances), np.sqrt(words.intercept_variances)),
        ):
            vectors = np.where(is_known, ours["word_embedding"][places], vectors / root_weights)
            parts = {**ours, "word_intercept": intercepts, "word_embedding": vectors}
            joined.append(self.layout.join(parts))
        return Gaussian(*joined)

    @cached_property
    def clustered_means(self) -> Floats:
        """The means of β as the clusters see them, shape (V, D)."""
        means, offsets = self.mean["word_embedding"], self._prior_offsets
        return means if offsets is None else means - offsets[: len(means)]

    @cached_property
    def cluster_probabilities(self) -> Floats:
        """The clusters' responsibilities, shape (V, K)."""
        return self._probabilities_of(slice(None))

    @cached_property
    def cluster_labels(self) -> Ints:
        """Each word's likeliest cluster."""
        return self._by_word(lambda probabilities: probabilities.argmax(axis=1))

    @cached_property
    def prior_precisions(self) -> Floats:
        """Each word's E[1 / σ²] under its responsibilities."""
        return self._by_word(lambda probabilities: probabilities @ self.clusters.precisions)

    @cached_property
    def typicality(self) -> Floats:
        """Each word's expected log density in its likeliest cluster."""
        means, sds = self.clustered_means, self.sd["word_embedding"]
        constant, linear, quadratic = (p[self.cluster_labels] for p in self.clusters.coefficients())
        squares = row_products(means, means) + row_products(sds, sds)
        return constant + row_products(linear, means) - quadratic * squares

    def scaled(self, scaling: str) -> Gaussian:
        """Return the means and sds of the words' vectors over the live dimensions, (V, n_dims)."""
        sd = self.sd["word_embedding"][:, self.live_dims]
        return Gaussian(self.scaled_means(scaling), sd * self.scales(scaling))

    def scaled_means(self, scaling: str) -> Floats:
        """Return those means alone."""
        mean = self.mean["word_embedding"].take(self.live_dims, axis=1)
        if scaling != "weighted":
            mean -= mean[: self.n_reference_words].mean(axis=0)
        mean *= self.scales(scaling)
        return mean

    def scales(self, scaling: str) -> Floats:
        """Return the factors that turn β's live dimensions into that scaling."""
        return self.dimension_weights[self.live_dims] ** SCALINGS[scaling]

    def draws(self, name: str, n: int, seed: int) -> Floats:
        """Return `n` draws of θ, a parameter or a derived quantity, all joint for one seed."""
        if name == "theta":
            parts = [self.unconstrained(part, n, seed) for part in self.layout.shapes]
            return np.concatenate([part.reshape(n, -1) for part in parts], axis=1)
        if name in ("dimension", "group"):
            return np.exp(log_stick(self.unconstrained(f"{name}_breaks", n, seed)))
        if name == "weighted_word_embedding":
            return self.draws("dimension", n, seed)[:, None] * self.draws("word_embedding", n, seed)
        if name == "G":
            return self._new_words(n, seed)
        return self.layout.constrain(name, self.unconstrained(name, n, seed))

    def checked_draws(self, name: str, n: int, seed: int) -> Floats:
        """Return `draws` for a user, refusing a wrong name or more than the memory holds."""
        shapes = self.layout.shapes
        check_choice("name", name, ("theta", *shapes, *_DERIVED))
        if name in ("theta", "weighted_word_embedding"):
            size = self.layout.size
        else:
            size = math.prod(shapes.get(name, shapes["group_word_embedding"]))
        check_memory(16 * check_integer("n", n) * size, f"{n:,} draws of {name}", "lower n")
        return self.draws(name, int(n), check_seed(seed))

    def stan_inits(self) -> dict[str, Floats]:
        """Return the constrained parameters at the mean."""
        inits = {}
        for name, values in self.mean.items():
            bound = _LARGEST_LOGIT if name in POSITIVE + BREAKS else np.inf
            inits[name] = self.layout.constrain(name, np.clip(values, -bound, bound))
        return inits

    def of_first_words(self, intercepts: Floats) -> "Posterior":
        """Keep only the first words, with these means and sds of their intercepts, (2, words)."""
        n_words = intercepts.shape[1]
        layout = replace(self.layout, n_words=n_words)
        parts = (
            {**part, "word_intercept": own, "word_embedding": part["word_embedding"][:n_words]}
            for part, own in zip((self.mean, self.sd), intercepts, strict=True)
        )
        return Posterior(layout, Gaussian(*map(layout.join, parts)), None, self._prior_offsets)

    def _probabilities_of(self, rows: slice) -> Floats:
        vectors = self.clustered_means[rows], np.square(self.sd["word_embedding"][rows])
        unit_weights = np.ones(self.layout.dims)  # the vectors are β already
        return self.clusters.responsibilities(self.log_cluster_weights, *vectors, unit_weights, 1).T

    def _by_word(self, summarise: Callable[[Floats], Numbers]) -> Numbers:
        """Summarise the responsibilities without holding all V × K of them."""
        parts = map_chunks(lambda at: summarise(self._probabilities_of(at)), self.layout.n_words, 1)
        return np.concatenate([*parts])

    def unconstrained(self, name: str, n: int, seed: int) -> Floats:
        """Draw one part of θ. Each has a stream of its own, so it does not need the others."""
        rng = np.random.default_rng([seed, list(self.layout.shapes).index(name)])
        values = rng.standard_normal((n, *self.layout.shapes[name]))
        values *= self.sd[name]
        values += self.mean[name]
        return values

    def _new_words(self, n: int, seed: int) -> Floats:
        rng = np.random.default_rng([seed, len(self.layout.shapes)])
        log_weights = log_stick(self.unconstrained("group_breaks", n, seed))
        chosen = np.arange(n), (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
        centres = self.draws("group_word_embedding", n, seed)[chosen]
        sigmas = self.draws("group_sigma", n, seed)[chosen]
        vectors = centres + sigmas[:, None] * rng.standard_normal(centres.shape)
        return self.draws("dimension", n, seed) * vectors


def _expected_stick(mean: Floats, sd: Floats) -> Floats:
    """Return the expected weights, given independent normal logits of the breaks."""
    return np.exp(join_breaks(log_expected_sigmoid(mean, sd), log_expected_sigmoid(-mean, sd)))
