import re

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree

import bnglove
from bnglove import report
from bnglove.posterior.contrasts import GroupScores, ScoreTable
from bnglove.report import projection
from bnglove.report.figures import _values_at, sample_pairs
from bnglove.report.plots import write_plot
from bnglove.report.subject import Subject
from tests.helpers import two_topics
from tests.report.browser import texts, until


def test_dimension_weights_have_the_fits_intervals(fitted):
    (bars,) = report.plot_dimension_weights(fitted, prob=0.5).data
    ends = bars.y - bars.error_y.arrayminus, bars.y + bars.error_y.array
    np.testing.assert_allclose(ends, fitted.dimension_weight_intervals(prob=0.5))


def test_the_elbo_is_the_trace(fitted):
    assert report.plot_elbo(fitted).data[0].y == tuple(state.elbo for state in fitted.trace)


def test_counts_that_follow_the_model_lie_on_the_diagonal(fitted):
    means = report.plot_counts(fitted).data[2]
    assert np.median(abs(means.y - means.x)) < 0.02

    for first, second, predicted, observed in list(zip(*sample_pairs(fitted, 0, 2), strict=True))[
        :50
    ]:
        pair = fitted.words[first], fitted.words[second]
        assert observed == fitted.model.counts[pair]
        assert predicted == pytest.approx(fitted.predicted_count(*pair))


def test_placed_words_land_in_their_clusters_and_g_among_them(fitted, monkeypatch):
    monkeypatch.setattr(projection, "MOST_LANDMARKS", 120)
    subject = Subject.of(fitted)
    positions, _, mass = projection.project(subject, 0, 2, False)
    nearest_anchors = KDTree(positions[:120]).query(positions[120:])[1]
    assert np.mean(subject.clusters[nearest_anchors] == subject.clusters[120:]) > 0.9

    columns, rows = ((positions / projection.EXTENT + 1) / 2 * len(mass)).astype(int).T
    assert np.mean(mass[rows, columns] < 0.9) > 0.85
    assert np.mean(mass < 0.9) < 0.3


def test_contours_enclose_their_share():
    draws = np.random.default_rng(0).normal([0.3, -0.2], 0.2, (20_000, 2))
    mass = projection.enclosed_mass(draws)
    cells = ((draws / projection.EXTENT + 1) / 2 * len(mass)).astype(int).clip(0, len(mass) - 1)
    for fraction in (0.3, 0.6, 0.9):
        assert np.mean(mass[cells[:, 1], cells[:, 0]] < fraction) == pytest.approx(
            fraction, abs=0.03
        )


def test_the_map_for_notebooks_escapes_words_and_repeats():
    words = [f"<b>${n}" for n in range(16)]
    fit = bnglove.fit(bnglove.Counts(two_topics().matrix, words))
    _, dots, labels = report.plot_word_map(fit).data
    assert set(dots.text) == {f"&#60;b&#62;&#36;{n}" for n in range(16)} >= set(labels.text)
    assert len(set(dots.marker.color)) == 2
    assert dots.x.tolist() == report.plot_word_map(fit).data[1].x.tolist()


def test_wrong_arguments_are_named(fitted, tmp_path):
    with pytest.raises(TypeError, match="needs a Fit"):
        report.plot_elbo(fitted.embedding)
    with pytest.raises(TypeError, match="a Fit or an Embedding"):
        report.write_report(fitted.model.counts, tmp_path / "a.html")
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        report.write_report(fitted, tmp_path / "absent" / "a.html")


@pytest.mark.parametrize("n_words", [1, 8, 37])
def test_bisection_finds_every_cell(n_words):
    dense = np.random.default_rng(0).poisson(0.7, (n_words, n_words))
    dense[0], dense[1::5] = 3, 0
    rows, columns = np.indices(dense.shape).reshape(2, -1)
    np.testing.assert_array_equal(_values_at(sparse.csr_array(dense), rows, columns), dense.ravel())


def test_packed_counts_are_looked_up_without_their_matrix(planted):
    counts = bnglove.Counts(planted.counts.matrix, planted.counts.words)
    fit = bnglove.fit(counts, likelihood="sampled", max_dims=12)
    first, second, _, observed = sample_pairs(fit, 0, 1)
    assert "_matrix" not in vars(fit.model.counts)
    np.testing.assert_array_equal(observed, planted.counts.matrix.toarray()[first, second])


def test_the_figure_of_groups_states_their_contrast(tmp_path):
    ends, gap = np.array([1.0, 0.0]), np.array([[1.0], [0.5], [1.5]])
    tests = {"q_value": np.array([1e-5])}
    contrasts = ScoreTable(["F minus M"], *gap, {"label": ("contrast",)}, tests)
    scores = GroupScores(["F", "M"], ends, ends - 1, ends + 1, {}, contrasts=contrasts)
    write_plot(scores, tmp_path / "a.svg")
    assert "F minus M: 1.000 (0.500 to 1.500), q" in (tmp_path / "a.svg").read_text("utf-8")


@pytest.mark.slow
def test_a_plot_has_no_way_to_the_network(chromium, tmp_path):
    ends = np.array([0.0, 1.0])
    scores = bnglove.Scores(["cat", "dog"], ends, ends - 1, ends + 1, {"label": "word"})
    write_plot(scores, tmp_path / "ours.html")
    bnglove.report.plot_scores(scores).write_html(tmp_path / "plotlys.html")
    for name in ("plotlys.html", "ours.html"):
        chromium.get((tmp_path / name).as_uri())
        until(chromium, lambda: texts(chromium, ".ytick") == ["dog", "cat"])
        buttons = "return [...document.querySelectorAll('.modebar-btn')].map(e => e.dataset.title)"
        assert not re.search("(?i)share|cloud|studio", str(chromium.execute_script(buttons)))
    assert texts(chromium, "a[href], .modebar-btn") == []
    assert texts(chromium, "head meta[content^=\"default-src 'none'\"]") == [""]
