"""The fit with the sampled likelihood, against the exact one and the truth."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import bnglove
from benchmarks.fitting import monte_carlo_elbo
from bnglove.embedding.geometry import unit_vectors
from bnglove.vi import choice, init
from bnglove.vi.gaussian import Gaussian, estimate_elbo
from tests.helpers import names, two_topics


def sampled(counts, **options):
    return bnglove.fit(counts, likelihood="sampled", **options)


@pytest.fixture(scope="module")
def truth():
    """Most pairs are zero, and most tiles see a third of the columns."""
    return bnglove.simulate(1500, dims=4, clusters=8, mean_count=0.3, zipf=0.5)


@pytest.fixture(scope="module")
def fit(truth):
    return sampled(truth.counts, max_dims=20)


def test_it_agrees_with_the_exact_fit(fit, truth):
    exact = bnglove.fit(truth.counts, max_dims=20)
    assert (exact.settings["likelihood"], fit.settings["likelihood"]) == ("exact", "sampled")
    assert (fit.n_dims, fit.model.dims, fit.converged) == (exact.n_dims, 4, True)
    assert adjusted_rand_score(exact.cluster_labels, fit.cluster_labels) > 0.95
    assert fit.elbo == pytest.approx(exact.elbo, abs=0.1 * fit.model.size)

    first, second = (unit_vectors(each.to_embedding("inner").vectors) for each in (fit, exact))
    assert np.abs(first @ first.T - second @ second.T).mean() < 0.03
    widths = [
        [
            np.ptp(each.similarity_interval(a, b))
            for a, b in zip(names(1500)[::50], names(1500)[7::50], strict=True)
        ]
        for each in (fit, exact)
    ]
    assert np.median(np.divide(*widths)) == pytest.approx(1, abs=0.1)


def test_the_elbo_is_that_of_the_gaussian_within_its_error(fit):
    elbo, error = monte_carlo_elbo(fit, 100)
    assert 0 < fit.elbo_error < 200
    assert fit.elbo == pytest.approx(elbo, abs=4 * np.hypot(error, fit.elbo_error))


def test_the_true_gradient_vanishes_there(fit):
    offsets = fit.draws("theta", 40, calibrated=False) - fit.mean
    offsets = np.vstack([offsets, -offsets])
    gradients = np.array([fit.model.log_density_gradient(fit.mean + x)[1] for x in offsets])
    in_sds = fit.model._layout.split(gradients.mean(axis=0) * fit.sd)
    curvatures = fit.model._layout.split((gradients * offsets).mean(axis=0))
    for name in ("word_intercept", "word_embedding"):
        assert np.sqrt(np.mean(np.square(in_sds[name]))) < 0.35
        assert curvatures[name].mean() == pytest.approx(-1, abs=0.15)


@pytest.mark.parametrize(
    ("dims", "clusters", "options"),
    [
        (1, 2, {"mean_count": 20}),
        (2, 10, {"mean_count": 8, "zipf": 1}),
        (6, 12, {"mean_count": 20}),
        (30, 1, {"mean_count": 30}),
    ],
)
def test_finds_what_was_planted(dims, clusters, options):
    truth = bnglove.simulate(500, dims, clusters, **options)
    fit = sampled(truth.counts)
    assert (fit.n_dims, fit.converged) == (dims, True)
    assert adjusted_rand_score(truth.cluster_labels, fit.cluster_labels) >= 0.95


@pytest.mark.parametrize("zipf", [0, 1])
def test_no_structure_is_said_plainly(zipf):
    with pytest.warns(bnglove.FitWarning, match="No dimension is live"):
        fit = sampled(bnglove.simulate(600, dims=0, clusters=1, zipf=zipf).counts)
    assert (fit.n_dims, fit.n_clusters) == (0, 1)


def test_same_bytes_on_any_threads(fit, truth):
    for threads in (1, 7):
        other = sampled(truth.counts, max_dims=20, threads=threads)
        assert other.mean.tobytes() + other.sd.tobytes() == fit.mean.tobytes() + fit.sd.tobytes()
        assert other.elbo == fit.elbo
    assert sampled(truth.counts, max_dims=20, seed=1).elbo != fit.elbo


def test_it_is_chosen_by_the_number_of_words(monkeypatch):
    monkeypatch.setattr(choice, "MOST_EXACT_WORDS", 16)
    monkeypatch.setattr(choice, "FEW_PARTNERS", 3)
    chosen = [bnglove.fit(two_topics(n)).settings["likelihood"] for n in (16, 17)]
    assert chosen == ["exact", "sampled"]
    assert bnglove.fit(two_topics(17), likelihood="exact").settings["likelihood"] == "exact"
    monkeypatch.setattr(choice, "FEW_PARTNERS", 50)
    assert bnglove.fit(two_topics(17)).settings["likelihood"] == "exact"


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")
@pytest.mark.parametrize(
    "matrix",
    [
        [[5]],
        [[0, 1], [0, 0]],
        np.diag([3, 4, 5]),
        [[2, 9, 0], [0, 1, 0], [0, 0, 0]],
    ],
    ids=["one word", "one pair", "diagonal", "isolated"],
)
def test_degenerate_counts_give_a_finite_fit(matrix):
    fit = sampled(bnglove.Counts(matrix, names(len(matrix))), max_dims=500, threads=7)
    assert np.isfinite([*fit.mean, *fit.sd, fit.elbo]).all()


def test_one_enormous_count_gives_the_exact_fit():
    counts = bnglove.Counts([[0, 10**9, 1], [0, 0, 0], [0, 0, 2]], names(3))
    with pytest.warns(bnglove.FitWarning) as caught:
        fit, exact = sampled(counts, max_dims=500), bnglove.fit(counts, max_dims=500)
    assert "the exact likelihood was used" in str([str(each.message) for each in caught])
    assert fit.settings["likelihood"] == "exact"
    assert fit.elbo == pytest.approx(exact.elbo, rel=1e-6)
    assert np.isfinite(fit.embedding.vectors).all()


def test_a_word_that_mostly_meets_itself_does_not_mislead_the_steps():
    counts = bnglove.simulate(600, dims=8, clusters=4, mean_count=10, zipf=1).counts
    matrix = counts.matrix.tolil()
    matrix[0, 0] += 20 * counts.matrix.sum()
    counts = bnglove.Counts(matrix, counts.words)
    fit, exact = sampled(counts, max_dims=20), bnglove.fit(counts, max_dims=20)
    assert fit.converged
    assert fit.elbo > exact.elbo - 0.01 * abs(exact.elbo)


def test_limits_are_named(truth):
    with pytest.warns(bnglove.FitWarning, match="max_dims|max_clusters") as caught:
        sampled(truth.counts, max_dims=3, max_clusters=2)
    assert len(caught) == 2
    with pytest.warns(bnglove.FitWarning, match="max_iter=3"):
        assert not sampled(truth.counts, max_dims=8, max_iter=3).converged


def test_a_callback_or_ctrl_c_stops_it_and_init_goes_on(fit, truth):
    def interrupt(state):
        if state.iteration == 9:
            raise KeyboardInterrupt

    assert len(sampled(truth.counts, max_dims=8, callback=lambda _: True).trace) == 1
    with pytest.raises(bnglove.FitInterrupted) as caught:
        sampled(truth.counts, max_dims=20, callback=interrupt)
    finished = sampled(truth.counts, max_dims=20, init=caught.value.fit)
    assert finished.n_dims == fit.n_dims
    assert finished.elbo == pytest.approx(fit.elbo, abs=0.1 * fit.model.size)


def test_sparse_counts_are_exact_only_in_few_dimensions():
    chain = bnglove.Counts(sparse.eye_array(20_000, k=1), names(20_000))
    assert [choice.suited_likelihood(chain, dims) for dims in (6, 80)] == ["exact", "sampled"]


def test_new_words_are_placed_where_a_whole_fit_puts_them(fit, truth):
    old = np.flatnonzero(np.arange(1500) % 10)
    part = bnglove.Counts(truth.counts.matrix[old][:, old], [fit.words[n] for n in old])
    earlier = sampled(part, max_dims=20)
    placed = earlier.place(truth.counts)
    np.testing.assert_allclose(
        placed.embedding.vectors[:1350], earlier.embedding.vectors, atol=1e-5
    )

    for later in (placed, sampled(truth.counts, max_dims=20, init=earlier)):
        pairs = [(f"w{n}", f"w{n + 1}") for n in range(0, 1500, 10)]
        first, second = (each.to_embedding("inner") for each in (later, fit))
        gaps = [first.similarity(*pair) - second.similarity(*pair) for pair in pairs]
        assert np.abs(gaps).mean() < 0.05


def test_it_is_saved_and_loaded(fit, tmp_path):
    fit.save(tmp_path / "saved")
    loaded = bnglove.load(tmp_path / "saved")
    assert (loaded.settings, loaded.elbo_error) == (fit.settings, fit.elbo_error)
    assert loaded.neighbours("w3") == fit.neighbours("w3")


def test_a_tolerance_below_the_noise_still_ends(fit, truth):
    tight = sampled(truth.counts, max_dims=20, tol=1e-7)
    assert tight.converged
    assert monte_carlo_elbo(tight, 20)[0] > monte_carlo_elbo(fit, 20)[0] - 100


def test_the_last_passes_never_undo_the_sweeps():
    counts = bnglove.count([[f"w{i}-{j}" for j in range(3)] for i in range(400)] * 50)
    fit = sampled(counts, max_dims=20)
    assert fit.elbo > fit.trace[-1].elbo - 0.05 * abs(fit.elbo)


def test_words_with_one_partner_are_not_taken_for_independent():
    counts = bnglove.count([[f"a{n}", f"b{n}"] for n in range(600)] * 50)
    embedding = sampled(counts, max_dims=30).embedding
    assert np.median([embedding.similarity(f"a{n}", f"b{n}") for n in range(600)]) > 0.9


def test_a_warm_start_can_grow_to_the_limit():
    counts = bnglove.simulate(300, dims=16, clusters=6, mean_count=20).counts
    with pytest.warns(bnglove.FitWarning, match="Raise max_dims"):
        small = sampled(counts, max_dims=3)
    assert sampled(counts, max_dims=30, init=small).n_dims >= 15


def test_a_start_that_is_too_small_grows():
    counts = bnglove.simulate(400, dims=40, clusters=1, mean_count=60).counts
    fit = sampled(counts)
    assert fit.trace[0].dims == 24
    assert 38 <= fit.n_dims <= 40


def test_a_sparse_graph_is_sent_to_other_methods():
    pairs = np.random.default_rng(0).integers(100, size=(3000, 2))
    edges = (pairs + 100 * (np.arange(3000) % 10)[:, None]).tolist() + [(n, n) for n in range(1000)]
    with pytest.warns(bnglove.FitWarning, match=r"7\.\d edges for each node.*poincare or the line"):
        bnglove.fit(bnglove.read_edges(edges))


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_start_from_the_frequent_words_ends_where_a_spectral_one_does(is_shuffled, monkeypatch):
    counts = bnglove.simulate(2000, dims=4, clusters=5, mean_count=2, zipf=1, seed=1).counts
    if is_shuffled:
        order = np.random.default_rng(0).permutation(2000)
        whole = (counts.matrix + sparse.triu(counts.matrix, 1).T).tocsr()
        counts = bnglove.Counts(whole[order][:, order], [counts.words[n] for n in order])
    options = {"likelihood": "sampled", "max_dims": 8}
    spectral = bnglove.fit(counts, **options)

    monkeypatch.setattr(init, "_FEWEST_FREQUENT", 400)
    monkeypatch.setattr(init, "_FREQUENT", (0.88, 2))
    coarse = bnglove.fit(counts, threads=2, **options)
    assert coarse.trace[0].elbo > spectral.trace[2].elbo
    assert (coarse.n_dims, coarse.converged) == (spectral.n_dims, True)
    found, expected = (  # with the exact density, since their own estimates are too noisy
        estimate_elbo(fit.model, Gaussian(fit.mean, fit.sd), np.random.default_rng(0))[0]
        for fit in (coarse, spectral)
    )
    assert found > expected - 0.03 * coarse.model.size
    np.testing.assert_array_equal(bnglove.fit(counts, threads=1, **options).mean, coarse.mean)

    monkeypatch.setattr("bnglove.vi.stochastic.rule._MOST_BRISK_CELLS", 0)
    hurried = bnglove.fit(counts, **options)
    assert (hurried.n_dims, hurried.converged) == (spectral.n_dims, True)
    q, rng = Gaussian(hurried.mean, hurried.sd), np.random.default_rng(0)
    assert estimate_elbo(hurried.model, q, rng)[0] > expected - 0.06 * hurried.model.size
