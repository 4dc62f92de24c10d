import numpy as np
import openTSNE
import pytest
from openTSNE.affinity import PerplexityBasedNN
from scipy import sparse
from scipy.spatial.distance import cdist

from bnglove.report import tsne


def clustered(n_points):
    rng = np.random.default_rng(0)
    centres = 2 * rng.normal(size=(8, 10))
    return (centres[np.arange(n_points) % 8] + rng.normal(size=(n_points, 10))).astype("f4")


def divergence(positions, affinities):
    w = 1 / (1 + cdist(positions, positions, "sqeuclidean"))
    rows, columns = affinities.nonzero()
    q = w[rows, columns] / (w.sum() - len(w))
    return affinities.data @ np.log(affinities.data / q)


def finite_differences(loss, points):
    shifts = 1e-6 * np.eye(points.size).reshape(-1, *points.shape)
    slopes = [(loss(points + shift) - loss(points - shift)) / 2e-6 for shift in shifts]
    return np.reshape(slopes, points.shape)


def test_the_largest_scores_are_those_of_a_sort():
    scores = np.random.default_rng(0).normal(size=(20, 50)).astype("f4")
    np.testing.assert_array_equal(tsne.largest_in_rows(scores, 7), np.argsort(-scores)[:, :7])


def test_the_affinities_are_those_of_opentsne():
    points = clustered(1200)
    theirs = PerplexityBasedNN(points.astype(float), 30, method="exact").P
    assert abs(tsne.joint_affinities(points, 2) - theirs).sum() < 1e-3


def test_the_gradient_is_a_quarter_of_the_slope_of_the_divergence():
    affinities = tsne.joint_affinities(clustered(37), 1)
    positions = np.random.default_rng(0).normal(size=(37, 2))
    expected = finite_differences(lambda moved: divergence(moved, affinities), positions) / 4
    found = tsne.exact_gradient(positions.T.astype("f4", order="C"), affinities)
    np.testing.assert_allclose(found.T, expected, atol=1e-6)


def test_the_placing_gradient_is_near_half_of_the_slope():
    rng = np.random.default_rng(0)
    landmarks, points = rng.normal(0, 5, (300, 2)), rng.normal(0, 4, (40, 2))
    neighbours, strengths = rng.integers(300, size=(40, 6)), rng.dirichlet(np.ones(6), 40)

    def loss(moved):
        w = 1 / (1 + cdist(moved, landmarks, "sqeuclidean"))
        q = np.take_along_axis(w, neighbours, 1) / w.sum(axis=1, keepdims=True)
        return -(strengths * np.log(q)).sum() / 2

    still, moving = (each.T.astype("f4", order="C") for each in (landmarks, points))
    given = moving, still.take(neighbours, 1), strengths.astype("f4")
    found = tsne.placing_gradient(*given, *tsne.repulsion_field(still, 2))
    expected = finite_differences(loss, points)
    assert np.abs(found.T - expected).mean() < 0.02 * np.abs(expected).mean()


def test_the_layout_is_as_good_as_opentsnes_and_the_same_on_any_threads():
    points, start = clustered(300), 1e-4 * np.random.default_rng(0).normal(size=(300, 2))
    ours, again = (tsne.lay_out(points, start.T, n, lambda *_: None).T for n in (1, 3))
    np.testing.assert_array_equal(ours, again)

    theirs = openTSNE.TSNE(initialization=start, neighbors="exact", random_state=0).fit(points)
    affinities = sparse.csr_array(theirs.affinities.P)
    assert divergence(ours, affinities) == pytest.approx(divergence(theirs, affinities), rel=0.08)
