"""Whether the default fit is right. benchmarks/studies does the same at length."""

import itertools

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import bnglove
from benchmarks.fitting import monte_carlo_elbo
from bnglove.embedding.geometry import unit_vectors

pytestmark = pytest.mark.slow


def test_elbo_is_that_of_the_gaussian(fitted):
    elbo, error = monte_carlo_elbo(fitted, 2000)
    assert fitted.elbo == pytest.approx(elbo, abs=4 * np.hypot(error, fitted.elbo_error))
    assert fitted.trace[-1].elbo == pytest.approx(elbo, abs=5)


def test_elbo_by_stans_density(cmdstan):
    fit = bnglove.fit(bnglove.simulate(20, dims=2, clusters=2, mean_count=30).counts)
    stan = bnglove.StanModel(fit.model)
    values = [
        stan.log_density_gradient(theta)[0] for theta in fit.draws("theta", 100, calibrated=False)
    ]
    entropy = np.log(fit.sd * np.sqrt(2 * np.pi * np.e)).sum()
    assert np.mean(values) + entropy == pytest.approx(fit.elbo, abs=0.4 * np.std(values))


def test_the_gaussian_is_an_optimum_of_the_true_elbo(fitted):
    """There, E[gradient] = 0 and E[gradient · offset] = -1 for every parameter."""
    offsets = fitted.draws("theta", 1500, calibrated=False) - fitted.mean
    offsets = np.vstack([offsets, -offsets])
    gradients = np.array([fitted.model.log_density_gradient(fitted.mean + x)[1] for x in offsets])
    assert np.sqrt(np.mean(np.square(gradients.mean(axis=0) * fitted.sd))) < 0.1
    for name, values in fitted.model._layout.split((gradients * offsets).mean(axis=0)).items():
        assert np.mean(values) == pytest.approx(-1, abs=0.4 if name == "dimension_breaks" else 0.15)


@pytest.mark.parametrize(
    ("dims", "clusters", "options"),
    [
        (1, 2, {"mean_count": 20}),
        (2, 2, {"mean_count": 50}),
        (2, 1, {"mean_count": 20}),
        (2, 10, {"mean_count": 8, "zipf": 1}),
        (6, 12, {"mean_count": 20}),
        (30, 1, {"mean_count": 30}),  # more than the search starts with
        (8, 30, {"mean_count": 50}),  # likewise
    ],
)
def test_finds_what_was_planted(dims, clusters, options):
    truth = bnglove.simulate(500, dims, clusters, **options)
    fit = bnglove.fit(truth.counts)
    assert (fit.n_dims, fit.model.dims, fit.converged) == (dims, dims, True)
    assert adjusted_rand_score(truth.cluster_labels, fit.cluster_labels) >= 0.95


@pytest.mark.parametrize("zipf", [0, 1])
def test_no_structure_is_said_plainly(zipf):
    with pytest.warns(bnglove.FitWarning, match="No dimension is live"):
        fit = bnglove.fit(bnglove.simulate(300, dims=0, clusters=1, zipf=zipf).counts)
    assert (fit.n_dims, fit.n_clusters, fit.converged) == (0, 1, True)
    assert fit.embedding.vectors.shape == (300, 0)
    with pytest.raises(ValueError, match="no structure"):
        fit.similarity_interval("w0", "w1")


def test_intervals_of_cosines_cover_the_truth():
    hits = {"raw": [], "inner": []}
    for seed in range(8):
        truth = bnglove.simulate(300, dims=3, clusters=1, mean_count=5, contrast=0.6, seed=seed)
        fit = bnglove.fit(truth.counts)
        for scaling, power in [("raw", 0), ("inner", 0.5)]:
            directions = unit_vectors(truth.vectors * truth.dimension_weights**power)
            for a, prob in zip(range(0, 200, 2), itertools.cycle([0.9, 0.5])):
                pair = f"w{a}", f"w{a + 1}"
                low, high = fit.similarity_interval(*pair, prob=prob, scaling=scaling)
                hits[scaling].append(low <= directions[a] @ directions[a + 1] <= high)
    for scaling in hits:
        at_90, at_50 = np.reshape(hits[scaling], (-1, 2)).mean(axis=0)
        assert at_90 == pytest.approx(0.9, abs=0.05)
        assert at_50 == pytest.approx(0.5, abs=0.08)


def test_intervals_of_the_dimension_weights_are_neither_narrow_nor_wide():
    """Errors in units of each interval's own standard deviation must have a spread of 1."""
    scores = []
    for seed in range(40):
        truth = bnglove.simulate(150, dims=3, clusters=1, mean_count=10, contrast=0.6, seed=seed)
        low, high = bnglove.fit(truth.counts).dimension_weight_intervals(prob=0.9)
        scores.append((truth.dimension_weights - (low + high) / 2) / ((high - low) / 2 / 1.645))
    assert 0.83 <= np.mean(np.abs(scores) < 1.645) <= 0.97
    assert np.sqrt(np.mean(np.square(scores))) == pytest.approx(1, abs=0.2)


def test_dispersion_is_estimated(fitted):
    assert fitted.dispersion == pytest.approx(1, abs=0.1)
    counts = bnglove.simulate(300, dims=3, clusters=4, mean_count=10).counts
    tripled = bnglove.Counts(3 * counts.matrix, counts.words)  # every pair comes in a burst of 3
    with pytest.warns(bnglove.FitWarning):
        assert bnglove.fit(tripled, max_dims=3).dispersion == pytest.approx(3, rel=0.15)


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")
def test_dispersion_follows_the_documents():
    """Each pair is a document, or comes three times in one, with gaps between."""
    truth = bnglove.simulate(150, dims=3, clusters=4, mean_count=5, contrast=0.6).counts
    cells = truth.matrix.tocoo()
    pairs = np.repeat(np.column_stack([cells.row, cells.col]), cells.data, axis=0)
    for burst in (1, 3):
        documents = ([f"w{a}", f"w{b}", "gap"] * burst for a, b in pairs)
        counts = bnglove.count(documents, vocabulary=truth.words, window=1, keep_gaps=True)
        assert bnglove.fit(counts, max_dims=3).dispersion == pytest.approx(burst, rel=0.25)


def test_weak_dimensions_are_kept_and_noise_is_not():
    """The ELBO alone would drop a dimension in three of these."""
    truths = [bnglove.simulate(700, dims=12, clusters=4, seed=seed) for seed in (0, 3, 4, 5)]
    assert [bnglove.fit(truth.counts).n_dims for truth in truths] == [12] * 4
