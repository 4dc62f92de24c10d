"""The mean-field Gaussian over the model's θ, to and from the optimiser's own variables."""

from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import for_chunks, row_products, sum_chunks
from bnglove.model.layout import Layout, join_breaks
from bnglove.vi.gaussian import Gaussian, expected_log_sigmoid, log_expected_sigmoid
from bnglove.vi.mixture.clusters import Clusters
from bnglove.vi.mixture.prior import RegressionMixture, mixture_of
from bnglove.vi.state import Solution
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters, best_known, signal_to_noise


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


class MeanField:
    """The Gaussian `q`, read as words and clusters. Arrays follow the order of θ.

    The first `n_reference_words` fix the origin and the live dimensions. Any later words were
    placed among them, and must not move them.
    """

    def __init__(self, layout: Layout, q: Gaussian, n_reference_words: int | None = None) -> None:
        self.layout, self.q = layout, q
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


def _expected_stick(mean: Floats, sd: Floats) -> Floats:
    """Return the expected weights, given independent normal logits of the breaks."""
    return np.exp(join_breaks(log_expected_sigmoid(mean, sd), log_expected_sigmoid(-mean, sd)))
