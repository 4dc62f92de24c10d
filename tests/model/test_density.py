import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import bnglove
from tests.helpers import central_differences, names, random_counts, recorded
from tests.model import oracle

SHAPES = [(1, 1, 1), (2, 1, 3), (3, 4, 1), (6, 3, 2), (97, 9, 5), (200, 20, 20), (3, 70, 33)]


def random_theta(model, seed=0):
    return np.random.default_rng(seed).normal(scale=0.6, size=model.size)


def recorded_model(data):
    cells = np.array([data["word_1"], data["word_2"]]) - 1
    matrix = sparse.coo_array((data["count"], tuple(cells)))
    counts = bnglove.Counts(matrix, names(data["word_type"]))
    return bnglove.Model(counts, dims=data["dimension_type"], clusters=data["group_type"])


@pytest.mark.parametrize("jacobian", [True, False])
@pytest.mark.parametrize("case", recorded("stan_log_density.json"))
def test_equals_recorded_stan(simd, case, jacobian):
    expected = case["jacobian" if jacobian else "no_jacobian"]
    model = recorded_model(case["data"])
    value, gradient = model.log_density_gradient(case["theta"], jacobian=jacobian)
    assert value == pytest.approx(expected["log_density"], rel=1e-10)
    np.testing.assert_allclose(gradient, expected["gradient"], rtol=1e-8)


@pytest.mark.parametrize("case", recorded("stan_log_density.json"))
def test_stan_data_equals_the_recorded(case):
    data = recorded_model(case["data"]).stan_data()
    assert {name: np.asarray(data[name]).tolist() for name in case["data"]} == case["data"]


@pytest.mark.parametrize("jacobian", [True, False])
@pytest.mark.parametrize(("n_words", "dims", "clusters"), SHAPES)
def test_value_equals_the_oracle(simd, n_words, dims, clusters, jacobian):
    model = bnglove.Model(random_counts(n_words), dims, clusters)
    theta = random_theta(model)
    value = model.log_density(theta, jacobian=jacobian)
    expected = oracle.log_density(model.counts, dims, clusters, theta, jacobian)
    assert value == pytest.approx(expected, rel=1e-12)
    assert value == model.log_density_gradient(theta, jacobian=jacobian)[0]


@pytest.mark.parametrize("jacobian", [True, False])
@pytest.mark.parametrize(("n_words", "dims", "clusters"), SHAPES[:5])
def test_gradient_equals_finite_differences(simd, n_words, dims, clusters, jacobian):
    model = bnglove.Model(random_counts(n_words), dims, clusters)
    theta = random_theta(model)
    expected = central_differences(lambda x: model.log_density(x, jacobian=jacobian), theta)
    gradient = model.log_density_gradient(theta, jacobian=jacobian)[1]
    np.testing.assert_allclose(gradient, expected, rtol=1e-6, atol=2e-6)


def test_float32_is_close(simd):
    double, single = (bnglove.Model(random_counts(300), dtype=t) for t in ("float64", np.float32))
    theta = random_theta(double)
    value, gradient = single.log_density_gradient(theta)
    expected_value, expected_gradient = double.log_density_gradient(theta)
    assert value != expected_value
    assert value == pytest.approx(expected_value, rel=1e-6)
    np.testing.assert_allclose(gradient, expected_gradient, rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_same_bits_on_any_threads(simd, dtype):
    counts = random_counts(1100)
    models = [bnglove.Model(counts, dtype=dtype, threads=n) for n in (1, 2, 7, 64)]
    theta = random_theta(models[0])
    results = [model.log_density_gradient(theta) for model in models * 3]
    assert len({(value, gradient.tobytes()) for value, gradient in results}) == 1


def test_python_threads_share_a_model():
    model = bnglove.Model(random_counts(700), threads=2)
    thetas = [random_theta(model, seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.log_density_gradient, thetas))
    for theta, (_, gradient) in zip(thetas, results, strict=True):
        np.testing.assert_array_equal(gradient, model.log_density_gradient(theta)[1])


@pytest.mark.parametrize("logit", [2, 40, -40, 800])
def test_sticks_survive_extreme_breaks(simd, logit):
    model = bnglove.Model(random_counts(5))
    theta = random_theta(model)
    theta[1:20] = theta[21:40] = logit
    value, gradient = model.log_density_gradient(theta)
    assert np.isfinite([value, *gradient]).all()


def test_a_collapsed_cluster_leaves_the_rest_finite(simd):
    model = bnglove.Model(random_counts(5), dims=2, clusters=2)
    theta = random_theta(model)
    theta[4] = -400  # log σ of the first cluster
    assert np.isfinite(model.log_density_gradient(theta)[1]).all()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("size", [400, 1e200])
def test_overflow_is_minus_infinity_and_leaves_no_trace(simd, dtype, size):
    model = bnglove.Model(random_counts(120), dtype=dtype)
    theta = random_theta(model)
    before = model.log_density_gradient(theta)[1]
    value, gradient = model.log_density_gradient(np.full(model.size, size))
    assert value == model.log_density(np.full(model.size, size)) == -np.inf
    assert np.isnan(gradient).all()
    np.testing.assert_array_equal(model.log_density_gradient(theta)[1], before)


def test_theta_in_any_layout_and_after_pickling():
    model = bnglove.Model(random_counts(5), dims=2, clusters=2)
    theta = np.arange(model.size) % 2
    expected = model.log_density(theta.astype(float))
    for form in (theta.tolist(), theta.astype(np.float32), np.repeat(theta, 2).astype(">f8")[::2]):
        assert model.log_density(form) == expected
    assert pickle.loads(pickle.dumps(model)).log_density(theta) == expected


def test_constrain():
    model = bnglove.Model(random_counts(2), dims=3, clusters=1)
    named = model.constrain(np.r_[np.zeros(model.size - 6), np.arange(6)])
    assert named["dimension_alpha"] == 1
    np.testing.assert_allclose(named["dimension"], [0.5, 0.25, 0.25])
    np.testing.assert_allclose(named["weighted_word_embedding"], [[0, 0.25, 0.5], [1.5, 1, 1.25]])
    assert named["group"].tolist() == [1]


@pytest.mark.parametrize(
    ("theta", "error", "message"),
    [
        (np.zeros(3), ValueError, r"shape \(3,\).*needs shape \(8,\)"),
        (np.zeros((8, 1)), ValueError, "needs shape"),
        ([0, 0, np.nan, 0, 0, 0, 0, 0], ValueError, r"theta\[2\] is nan"),
        (None, TypeError, "real numbers"),
        (np.zeros(8, complex), TypeError, "real numbers"),
    ],
)
def test_bad_theta(theta, error, message):
    model = bnglove.Model(random_counts(2), dims=1, clusters=1)
    for method in (model.log_density, model.log_density_gradient, model.constrain):
        with pytest.raises(error, match=message):
            method(theta)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"dims": 0}, ValueError, "dims must be at least 1, got 0"),
        ({"dims": 2**40}, ValueError, "dims must be at most"),
        ({"clusters": 2.5}, TypeError, "clusters must be a whole number"),
        ({"dims": 10**6, "clusters": 10**6}, ValueError, "GB.*lower dims"),
        ({"dtype": "float16"}, ValueError, "got 'float16'"),
        ({"threads": -1}, ValueError, "threads"),
        ({"counts": np.eye(2)}, TypeError, "expected Counts"),
        ({"counts": bnglove.Counts([[0]], ["a"])}, ValueError, "all counts are zero"),
        ({"counts": bnglove.Counts([[0.5]], ["a"])}, ValueError, "0.5.*weights='flat'"),
        ({"counts": bnglove.Counts([[1e300]], ["a"])}, ValueError, r"2\*\*53"),
        ({"counts": bnglove.Counts([[1]], ["a"], ordered=True)}, ValueError, r"unordered\(\)"),
    ],
)
def test_bad_models(options, error, message):
    with pytest.raises(error, match=message):
        bnglove.Model(**{"counts": random_counts(3), **options})


def test_unknown_simd_variant(monkeypatch):
    monkeypatch.setenv("BNGLOVE_SIMD", "mmx")
    with pytest.raises(ValueError, match=r"BNGLOVE_SIMD must be one of .*'baseline', got 'mmx'"):
        bnglove.Model(random_counts(3))


def test_stan_data_refuses_what_stan_cannot_hold():
    with pytest.raises(ValueError, match="Stan's integers"):
        bnglove.Model(bnglove.Counts([[2**31]], ["a"])).stan_data()
