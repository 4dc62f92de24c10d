"""The interface of `fit`, and awkward input."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info

import bnglove
from tests.helpers import names, two_topics

both_algorithms = pytest.mark.parametrize("algorithm", ["deterministic", "advi"])
any_notes = pytest.mark.filterwarnings("ignore::bnglove.FitWarning")


def assert_finite(fit):
    for values in (fit.mean, fit.sd, fit.elbo, fit.embedding.vectors, fit.dimension_weights):
        assert np.isfinite(values).all()
    assert np.isfinite(fit.cluster_probabilities).all()
    assert (fit.sd > 0).all()


@both_algorithms
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 0], [0, 0]], "all counts are zero"),
        ([[0, -1], [0, 0]], "negative"),
        ([[0, np.nan], [0, 0]], "finite"),
        ([[0, 1], [2, 0]], "neither triangular nor symmetric"),
        ([[0, 0.5], [0, 0]], "weights='flat'"),
    ],
)
def test_bad_counts_are_refused_before_any_work(algorithm, matrix, message):
    with pytest.raises(ValueError, match=message):
        bnglove.fit(bnglove.Counts(matrix, ["a", "b"]), algorithm=algorithm, callback=pytest.fail)


@any_notes
@both_algorithms
@pytest.mark.parametrize("cell", [(0, 1), (0, 0)])
def test_three_words_one_huge_count_and_500_dimensions(algorithm, cell):
    matrix = np.zeros((3, 3))
    matrix[cell] = 1e9
    counts = bnglove.Counts(matrix, names(3))
    try:
        fit = bnglove.fit(counts, max_dims=500, algorithm=algorithm, max_iter=1000)
    except bnglove.DivergenceError:
        assert algorithm == "advi"
    else:
        assert_finite(fit)


@any_notes
@pytest.mark.parametrize(
    "matrix",
    [
        [[5]],
        [[0, 1], [0, 0]],
        [[2, 9, 0], [0, 3, 0], [0, 0, 0]],  # the last word never co-occurs
        np.eye(40) * 50,
        np.full((30, 30), 7),
        np.kron(np.eye(3), np.full((10, 10), 10**6)),
    ],
)
def test_tiny_and_degenerate_counts_on_more_threads_than_cells(matrix):
    counts = bnglove.Counts(matrix, names(len(matrix)))
    fit = bnglove.fit(counts, threads=64)
    assert_finite(fit)
    assert fit.converged
    assert np.isfinite([fit.dispersion, *fit.predicted_count_interval("w0", "w0")]).all()


@any_notes
def test_random_small_problems_never_give_nan():
    rng = np.random.default_rng(0)
    for _ in range(25):
        n = rng.integers(2, 25)
        scale = 10 ** rng.uniform(-1.5, 7)
        matrix = np.triu(rng.poisson(scale * rng.lognormal(0, rng.uniform(0, 3), (n, n))))
        matrix *= rng.random((n, n)) < rng.uniform(0.1, 1)
        matrix[0, 1] += 1
        assert_finite(bnglove.fit(bnglove.Counts(matrix, names(n)), max_iter=300))


@any_notes
@pytest.mark.parametrize("options", [{}, {"algorithm": "advi", "eta": 0.1, "max_iter": 30}])
def test_same_bytes_on_any_threads(options):
    counts = bnglove.simulate(700, dims=4, clusters=3).counts
    fits = [bnglove.fit(counts, seed=3, threads=n, **options) for n in (1, 2, 7)]
    assert len({(fit.mean.tobytes(), fit.sd.tobytes(), fit.elbo) for fit in fits}) == 1


@pytest.mark.usefixtures("threaded_blas")
def test_two_fits_at_once_leave_blas_as_it_was(planted, fitted):
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(2) as pool:
        for fit in pool.map(bnglove.fit, [planted.counts] * 3):
            np.testing.assert_array_equal(fit.mean, fitted.mean)
    assert [library["num_threads"] for library in threadpool_info()] == before


@both_algorithms
@pytest.mark.parametrize("max_iter", [1, 9])
def test_the_iteration_limit_warns_and_returns_the_fit_so_far(planted, algorithm, max_iter):
    with pytest.warns(bnglove.FitWarning, match=f"max_iter={max_iter} "):
        fit = bnglove.fit(planted.counts, algorithm=algorithm, max_iter=max_iter)
    assert not fit.converged
    assert "max_iter" in fit.notes[0]
    assert fit.trace[-1].iteration == max_iter
    assert_finite(fit)


def test_too_little_precision_is_not_called_convergence():
    counts = bnglove.simulate(60, dims=2, clusters=2, mean_count=1e8).counts
    with pytest.warns(bnglove.FitWarning, match="stalled.*float64"):
        assert not bnglove.fit(counts, dtype="float32").converged
    assert (
        bnglove.fit(bnglove.simulate(60, 2, 2, mean_count=1e6).counts).settings["dtype"]
        == "float64"
    )


@both_algorithms
def test_a_size_beyond_memory_is_refused(algorithm):
    counts = bnglove.Counts(sparse.eye_array(200_000), names(200_000))
    with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB.*lower max_dims"):
        bnglove.fit(counts, max_dims=100_000, algorithm=algorithm)


def test_callback_sees_every_round_and_can_stop(planted, fitted):
    seen = []
    whole = bnglove.fit(planted.counts, callback=seen.append)
    assert tuple(seen) == whole.trace
    assert (seen[-1].dims, seen[-1].clusters) == (whole.model.dims, whole.model.clusters)

    # Each round describes the fit that stopping there returns, whose ELBO is measured afresh.
    for n_rounds in (2, len(seen) // 2, len(seen) - 1):
        last = seen[n_rounds - 1]
        stopped = bnglove.fit(planted.counts, callback=lambda r, n=last.iteration: r.iteration >= n)
        assert not stopped.converged
        assert (stopped.model.dims, stopped.model.clusters) == (last.dims, last.clusters)
        assert stopped.elbo == pytest.approx(last.elbo, abs=5 + 4 * stopped.elbo_error)
    assert seen[1].elbo < seen[-1].elbo - 100


@pytest.mark.parametrize(
    ("option", "limit"), [("max_dims", 2), ("max_clusters", 3), ("max_clusters", 1)]
)
def test_a_limit_that_binds_is_named(planted, option, limit):
    with pytest.warns(bnglove.FitWarning, match=f"Raise {option}"):
        fit = bnglove.fit(planted.counts, **{option: limit})
    assert (fit.n_dims if option == "max_dims" else fit.n_clusters) == limit
    assert len(fit.notes) == 2  # the other says that the counts have no documents


def test_limits_that_do_not_bind_are_silent(planted):
    fit = bnglove.fit(planted.counts, max_dims=6, max_clusters=5)
    assert (fit.n_dims, fit.n_clusters, fit.converged) == (4, 5, True)
    assert ["without their documents" in note for note in fit.notes] == [True]


def test_warm_start_on_the_same_counts_is_quick(planted, fitted):
    again = bnglove.fit(planted.counts, init=fitted)
    assert again.trace[-1].iteration < fitted.trace[-1].iteration / 2
    assert again.trace[-1].elbo == pytest.approx(fitted.trace[-1].elbo, abs=10)


def test_warm_start_with_more_text_and_new_words(planted, fitted):
    rng = np.random.default_rng(0)
    some = rng.permutation(200)[:150]
    symmetric = planted.counts.matrix.toarray()
    symmetric += np.triu(symmetric, 1).T
    thinned = rng.binomial(np.triu(symmetric[np.ix_(some, some)]), 0.3)
    earlier = bnglove.fit(bnglove.Counts(thinned, [f"w{n}" for n in some]))

    warm = bnglove.fit(planted.counts, init=earlier)
    assert warm.words == planted.counts.words
    assert (warm.n_dims, warm.n_clusters) == (4, 5)
    assert warm.trace[-1].elbo == pytest.approx(fitted.trace[-1].elbo, abs=20)
    assert warm.trace[0].elbo > fitted.trace[0].elbo

    by_advi = bnglove.fit(planted.counts, init=earlier, algorithm="advi", eta=0.01, tol_rel_obj=0.1)
    assert by_advi.elbo == pytest.approx(fitted.elbo, rel=0.02)


@any_notes
def test_warm_starts_across_algorithms_and_limits(planted, fitted):
    rough = bnglove.fit(planted.counts, algorithm="advi", eta=0.1, max_iter=200)
    assert bnglove.fit(planted.counts, init=rough).elbo == pytest.approx(fitted.elbo, abs=30)
    smaller = bnglove.fit(planted.counts, init=fitted, max_dims=2, max_clusters=2)
    assert (smaller.model.dims, smaller.model.clusters) == (2, 2)
    assert bnglove.fit(planted.counts, init=smaller).n_dims == 4
    with pytest.raises(ValueError, match="ADVI keeps the 4 dimensions"):
        bnglove.fit(planted.counts, init=fitted, algorithm="advi", max_dims=9)


def test_a_fit_pickles(fitted):
    interval = fitted.similarity_interval("w0", "w1")
    assert pickle.loads(pickle.dumps(fitted)).similarity_interval("w0", "w1") == interval


def test_warnings_point_at_the_caller(planted):
    with pytest.warns(bnglove.FitWarning) as caught:
        bnglove.fit(planted.counts, max_iter=1)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"algorithm": "nuts"}, ValueError, "'advi', got 'nuts'"),
        ({"max_dims": 0}, ValueError, "max_dims must be at least 1"),
        ({"max_clusters": 2.5}, TypeError, "max_clusters"),
        ({"dims": 5}, TypeError, "did you mean 'max_dims'"),
        ({"eta": 0.1}, TypeError, "setting of algorithm='advi'"),
        ({"tol": 0}, ValueError, "tol must be above 0"),
        ({"seed": None}, TypeError, "seed"),
        ({"init": np.zeros(3)}, TypeError, "earlier Fit"),
        ({"callback": "print"}, TypeError, "callback"),
        ({"dtype": int}, ValueError, "dtype"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        bnglove.fit(two_topics(), **options)


def test_a_cluster_limit_is_named_when_no_single_split_would_pay():
    counts = bnglove.simulate(80, 4, 4, mean_count=200, separation=40).counts
    with pytest.warns(bnglove.FitWarning, match="Raise max_clusters"):
        bnglove.fit(counts, max_clusters=1)


@any_notes
@pytest.mark.parametrize("settings", [{}, {"eta": 0.1}])
def test_advi_stays_near_an_optimum_with_one_cluster(settings):
    counts = bnglove.simulate(20, 3, 1, mean_count=20).counts
    best = bnglove.fit(counts)
    for seed in range(3):
        fit = bnglove.fit(counts, algorithm="advi", init=best, seed=seed, **settings)
        assert fit.elbo == pytest.approx(best.elbo, rel=0.1)
    with pytest.raises(ValueError, match="init_radius would be ignored"):
        bnglove.fit(counts, algorithm="advi", init=best, init_radius=1)


@any_notes
def test_a_rough_advi_fit_still_predicts():
    counts = bnglove.simulate(50, 3, 1, mean_count=20).counts
    fit = bnglove.fit(counts, algorithm="advi", eta=0.1, max_iter=300)
    assert np.isfinite([fit.log_likelihood(counts), fit.predicted_count("w0", "w0")]).all()


@pytest.mark.parametrize("options", [{}, {"algorithm": "advi", "eta": 0.1, "max_dims": 2}])
def test_ctrl_c_carries_the_fit_so_far(planted, options, tmp_path):
    rounds = []

    def press_in_the_second_round(state):
        rounds.append(state)
        if len(rounds) == 2:
            raise KeyboardInterrupt

    with pytest.raises(bnglove.FitInterrupted) as caught:
        bnglove.fit(planted.counts, callback=press_in_the_second_round, **options)
    caught.value.fit.save(tmp_path / "so-far")
    so_far = bnglove.load(tmp_path / "so-far")

    stopped = bnglove.fit(planted.counts, callback=lambda r: r.elbo == rounds[1].elbo, **options)
    assert so_far.mean.tolist() == stopped.mean.tolist()
    assert (so_far.converged, so_far.elbo) == (False, rounds[1].elbo)
    assert "interrupted" in so_far.notes[0]


def test_an_interrupted_fit_names_its_priors(planted):
    def press(state):
        raise KeyboardInterrupt

    with pytest.raises(bnglove.FitInterrupted) as caught:
        bnglove.fit(planted.counts, callback=press, subwords=True, hyperparameters={"centre_sd": 2})
    settings = caught.value.fit.settings
    assert (settings["subwords"], settings["hyperparameters"]) == (True, {"centre_sd": 2})
