"""Where the sampled optimiser starts."""

import numpy as np

from bnglove.inference.expected_rates import TRUSTED_VARIANCE
from bnglove.inference.posterior import Posterior
from bnglove.inference.sampled.cloud import Cloud, by_chunks, summed
from bnglove.inference.sampled.sweep import Problem
from bnglove.support.arrays import Floats, Ints
from bnglove.support.threads import interruptible

KRYLOV_BLOCKS = 6
_SPARE_COLUMNS = 12
_CAUTION = 0.3  # a start that overshoots costs far more sweeps than one that falls short
_LONGEST_START = 1.0
_BOLD_DIMS = 8
_LEAST_PRIOR_VARIANCE = 0.01


def first_cloud(problem: Problem, dims: int, rng: np.random.Generator) -> Cloud:
    """Start from short vectors along the top eigenvectors of a PMI-like matrix."""
    means = _spectral_means(problem, dims, rng)
    return _at_rest(problem, means, _guessed_variances(problem, means))


def bold_cloud(problem: Problem, most_dims: int, rng: np.random.Generator) -> Cloud:
    """Start from long vectors in a few dimensions.

    With only a few partners for each word, as in a sparse graph, zero vectors are a local optimum
    into which short ones fall.
    """
    means = _spectral_means(problem, min(most_dims, _BOLD_DIMS), rng)
    means *= _LONGEST_START / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-20)
    return _at_rest(problem, means, _guessed_variances(problem, means))


def warm_cloud(
    problem: Problem,
    earlier: Posterior,
    places: Ints,
    dims: Ints,
    n_more: int,
    rng: np.random.Generator,
) -> Cloud:
    """Start from some dimensions of an earlier fit, and a few more. New words are at the centre."""
    is_new = places < 0
    words = earlier.words.columns(dims).rows(places)
    words.means[is_new] = np.average(earlier.words.means[:, dims], axis=0)
    means = words.means.astype(problem.dtype)
    if n_more:
        further = _spectral_means(problem, len(dims) + n_more, rng)[:, len(dims) :]
        means = np.hstack([means, _CAUTION * further])
    variances = _guessed_variances(problem, means)
    variances[~is_new, : len(dims)] = words.variances[~is_new]
    return _at_rest(problem, means, variances)


def _at_rest(problem: Problem, means: Floats, variances: Floats) -> Cloud:
    """Add the intercepts of words whose partners all sit at the centre."""
    margins, centre = problem.margins + 0.1, problem.chances @ means
    offsets = np.log(margins / np.sqrt(margins.sum())) - means @ centre + 0.5 * centre @ centre
    return Cloud.at_rest(means, variances, offsets.astype(problem.dtype))


def _guessed_variances(problem: Problem, means: Floats) -> Floats:
    squares = problem.chances @ np.square(means - problem.chances @ means)
    priors = np.maximum(squares, _LEAST_PRIOR_VARIANCE)
    information = np.outer(problem.margins.astype(problem.dtype), squares)
    return np.minimum(1 / (information + 1 / priors), TRUSTED_VARIANCE)


def _spectral_means(problem: Problem, dims: int, rng: np.random.Generator) -> Floats:
    """Factorise the matrix of `spectral.pmi_vectors` by block Krylov iteration, in float32."""
    n_words, threads = problem.n_words, problem.threads
    totals = problem.summary.totals + 0.5
    product = problem.engine.log_ratio_product(totals / np.sqrt(totals.sum()))
    roots = (totals[:, None] ** 0.25).astype(np.float32)

    def crossed(first: Floats, second: Floats) -> Floats:
        return summed(lambda at: (first[at].T @ second[at],), n_words, threads)[0]

    def times(tall: Floats, small: Floats) -> Floats:
        single = small.astype(np.float32)
        out = np.empty((n_words, small.shape[1]), np.float32)
        list(by_chunks(lambda at: np.matmul(tall[at], single, out=out[at]), n_words, threads))
        return out

    def add_noise(tall: Floats, sds: Floats) -> None:
        seed = rng.integers(2**63)

        def work(at: slice) -> None:
            own = np.random.default_rng([seed, at.start])
            tall[at] += sds[at] * own.standard_normal(tall[at].shape, np.float32)

        list(by_chunks(work, n_words, threads))

    # The first column of the basis is the constant, which the intercepts take.
    width = min(dims + _SPARE_COLUMNS, n_words - 1)
    basis = np.zeros((n_words, 1 + min(KRYLOV_BLOCKS * width, n_words - 1)), np.float32)
    basis[:, :1] = roots / np.linalg.norm(roots)
    projected = np.zeros((basis.shape[1],) * 2)
    block: Floats = np.zeros((n_words, width), np.float32)
    add_noise(block, np.square(roots))

    for start in range(1, basis.shape[1], max(width, 1)):
        end = min(start + width, basis.shape[1])
        block = block[:, : end - start]
        # The noise supplies new directions when the matrix has no more.
        add_noise(block, np.full_like(roots, 1e-3 * block[:, 0].std() or 1))
        for _ in range(2):
            block -= times(basis[:, :start], crossed(basis[:, :start], block))
            values, axes = np.linalg.eigh(crossed(block, block))
            block = times(block, axes / np.sqrt(np.maximum(values, 1e-7 * values[-1])))
        basis[:, start:end] = block
        block = roots * product(roots * block)
        projected[:end, start:end] = crossed(basis[:, :end], block)

    values, axes = interruptible(lambda: np.linalg.eigh(projected[1:, 1:], "U"))
    scaled = np.zeros((len(values), dims))
    scaled[:, : len(values)] = (axes * np.sqrt(np.abs(values)))[:, ::-1][:, :dims]
    means = _CAUTION * times(basis[:, 1:], scaled) / roots
    means /= np.maximum(1, np.linalg.norm(means, axis=1, keepdims=True) / _LONGEST_START)
    return (means - problem.chances @ means).astype(problem.dtype)
