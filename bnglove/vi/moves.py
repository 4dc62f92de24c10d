"""Changes between rounds of steps: the axes, the dimensions and the clusters."""

from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import for_chunks, sum_chunks
from bnglove.vi.likelihood import Likelihood
from bnglove.vi.mixture.prior import Mixture
from bnglove.vi.mixture.split_merge import revise_clusters, seed_clusters
from bnglove.vi.rule import Move, StepRule
from bnglove.vi.state import State

_WORDS_A_SEED = 3  # at least, or k-means++ makes clusters of single words
_UPDATES_AFTER_A_SAMPLE = 3  # on all the words, before clusters from a sample are judged
_MOST_WORDS_A_SAMPLED = 1.5  # past it, a sample merges clusters that all the words keep apart


def onto_principal_axes(likelihood: Likelihood, state: State[Any]) -> Move:
    """Centre and rotate the vectors, weighted as partners. The rates hardly change."""
    old, by_chunks = state.words, (likelihood.n_words, likelihood.threads)
    probabilities = likelihood.partner_probabilities.astype(old.means.dtype)
    centre = probabilities @ old.means

    def scatter(at: slice) -> Floats:
        centred = old.means[at] - centre
        return (probabilities[at] * centred.T) @ centred

    axes = np.linalg.eigh(sum_chunks(scatter, *by_chunks))[1][:, ::-1].astype(centre.dtype)
    words = old._replace(
        means=np.empty_like(old.means),
        variances=np.empty_like(old.variances),
        intercepts=old.intercepts + old.means @ centre - 0.5 * centre @ centre,
    )

    def rotate(at: slice) -> None:
        words.means[at] = (old.means[at] - centre) @ axes
        words.variances[at] = old.variances[at] @ np.square(axes)

    for_chunks(rotate, *by_chunks)
    return Move(words, state.prior.follow(words), axes)


def without_dimensions(likelihood: Likelihood, state: State[Any], dropped: Ints) -> Move:
    """Remove dimensions. The intercepts take over what those gave to all of a word's pairs."""
    lost = state.words.columns(dropped)
    squares = lost.squares()
    centre, mean_squares = likelihood.partner_mean(lost.means), likelihood.partner_mean(squares)
    # log E_j exp(u_i·u_j) to second order, with the part that all pairs share split in two.
    shared = (lost.means - centre / 2) @ centre + 0.5 * (squares - mean_squares / 2) @ mean_squares

    kept = np.delete(np.arange(state.dims), dropped)
    words = state.words.columns(kept)._replace(intercepts=state.words.intercepts + shared)
    return Move(words, state.prior.follow(words), np.eye(state.dims)[:, kept])


def better_clusters(rule: StepRule[Any], mixture: Mixture, limit: int, seeds: bool) -> Mixture:
    """Merge and split up to `limit` clusters, or with `seeds` start that many afresh.

    Returns `mixture` or its equal if that does not raise the ELBO. With a sample of the words, the
    result takes the place of `mixture`, whose arrays it may overwrite.
    """
    sample = _clustering_sample(rule.likelihood.kernel.margins, rule.schedule.words_for_clustering)
    proposed = mixture
    if sample is not None:
        if not seeds and _MOST_WORDS_A_SAMPLED * len(sample) < len(mixture.words.means):
            return mixture
        words = mixture.words.rows(sample)
        responsibilities = mixture.responsibilities[:, sample]
        proposed = mixture.fitted_to(words, mixture.weights, responsibilities)

    if seeds:
        limit = min(limit, len(proposed.words.means) // _WORDS_A_SEED)
        if limit <= mixture.n_clusters:
            return mixture
        proposed = seed_clusters(proposed, limit, rule.rng)
    proposed = revise_clusters(proposed, limit, rule.rng)

    for _ in range(0 if sample is None else _UPDATES_AFTER_A_SAMPLE):
        words = mixture.words
        mixture, proposed = mixture.refit_in_place(words), proposed.refit_in_place(words)
        if seeds and proposed.bound > mixture.bound:
            break
    return proposed if proposed.bound > mixture.bound else mixture


def _clustering_sample(margins: Floats, size: int | None) -> Ints | None:
    """Return the most frequent words for one half, and others evenly spaced for the other."""
    if size is None:
        return None
    frequent, others = np.split(np.argsort(-margins, kind="stable"), [size // 2])
    return np.r_[frequent, others[:: 1 + 2 * len(others) // size]]
