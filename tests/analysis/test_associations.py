"""Associations, on targets whose shares of two topics are known.

Target w0 has topic 0 as its first sense and topic 1 as its second, so it moves along the axis.
"""

import numpy as np
import pytest
from scipy.stats import ttest_ind

import bnglove
from bnglove.posterior.clustered import Estimates
from tests.analysis.senses import N_TARGETS, TARGETS, corpus_of, true_vectors

N = 240
SPEAKERS, YEARS = np.arange(N) % 60, 1900 + np.arange(N) // 3
SEXES = np.array(["F", "M"])[SPEAKERS % 2]
POLES = {"positive": "t1_*", "negative": {"first": ["t0_*"]}}
HOW = POLES | {"independent": SPEAKERS, "fit": true_vectors()}


def corpus_with(share_of_w0, seed=0, others=0.5):
    shares = np.broadcast_to(others, (N, N_TARGETS)).copy()
    shares[:, 0] = share_of_w0
    return corpus_of(shares, seed, n_passages=60)


@pytest.fixture(scope="module")
def corpus():
    return corpus_with(np.where(SEXES == "F", 0.9, 0.2))


@pytest.fixture(scope="module")
def result(corpus):
    return bnglove.associations(corpus, TARGETS[:12], by=SEXES, **HOW)


def test_it_says_which_way_a_word_leans_in_each_group(result):
    assert result.discoveries == ["w0"]
    (female, low, _), (male, _, high) = (result.scores["w0", sex] for sex in "FM")
    assert high < 0 < low
    assert result.contrasts["w0", "F minus M"][0] == pytest.approx(female - male, rel=0.01)
    assert result.scores.table().columns.tolist() == ["word", "group", "value", "low", "high"]
    assert result.scores.labels[2] == ("w1", "F")  # in the order in which they were asked for
    assert result.settings["positive"][0].startswith("t1_")
    assert len(result.plot().axes) == 1
    assert "F minus M" in repr(result.explain("w0"))


def test_the_default_needs_no_fit_and_gives_the_same_bits_on_any_threads(corpus):
    one, many = (
        bnglove.associations(corpus, TARGETS, by=SEXES, **POLES, threads=n) for n in (1, 3)
    )
    assert one.discoveries[0] == "w0"
    assert one.table().equals(many.table())


def test_single_years_get_scores_and_rates_though_each_is_one_unit():
    years = 1900 + np.arange(N) // 15
    corpus = bnglove.Corpus(
        [*tokens, *(f"event{year}_{(row + n) % 40}" for n in range(10))]
        for row, (year, tokens) in enumerate(zip(years, corpus_with(0.5), strict=True))
    )
    how = POLES | {"over": years, "periods": "year", "fit": true_vectors()}
    found = bnglove.associations(corpus, TARGETS, **how)
    assert found.units.startswith("16 periods")
    value, low, high = (getattr(found.scores, n).reshape(-1, 16) for n in ("value", "low", "high"))
    steady = value.mean(axis=1, keepdims=True)
    assert 0.86 < np.mean((low < steady) & (steady < high)) < 0.96
    rates = [found.explain(word, passages=0).rates for word in TARGETS[:20]]
    assert np.mean([(r.low < r.value.mean()) & (r.value.mean() < r.high) for r in rates]) > 0.85


def test_a_trend_is_the_change_from_the_first_time_to_the_last():
    corpus = corpus_with(np.linspace(0, 1, N))
    found = bnglove.associations(corpus, TARGETS[:12], over=YEARS, periods=20, **HOW)
    assert (found.discoveries, found.contrast[0]) == (["w0"], "trend")
    first, last = (found.scores["w0", period][0] for period in ("1900–1919", "1960–1979"))
    assert found.contrasts["w0", "trend"][0] == pytest.approx(last - first, rel=0.1)
    assert len(found.plot().axes) == 12


def test_periods_of_two_documents_warn_that_they_have_no_scores(corpus):
    found = bnglove.associations(corpus, "w0", over=np.arange(N) // 2, periods="year", **HOW)
    with pytest.warns(UserWarning, match="no period has a score.*periods= to longer"):
        assert np.isnan(found.scores.value).all()
    assert "Each point is a whole period" in found.plot().get_supxlabel()


def test_named_breaks_find_a_change_that_went_back():
    corpus = corpus_with((YEARS >= 1925) & (YEARS < 1955))
    found = bnglove.associations(corpus, "w0", over=YEARS, periods=[1925, 1955], **HOW)
    table = found.contrasts.table().set_index("contrast")
    assert (table["q_value"] < 0.05).tolist() == [True, False, True]
    assert table.loc["1925–1954 minus 1900–1924", "low"] > 0


def test_with_groups_and_times_only_a_growing_gap_counts():
    is_female, time = SEXES == "F", np.linspace(0, 1, N)
    shares = np.full((N, N_TARGETS), 0.5)
    shares[:, 10], shares[:, 20] = is_female, time  # these two also have topic 0 as a sense
    corpus = corpus_with(np.where(is_female, time, 0), others=shares)
    found = bnglove.associations(corpus, ["w0", "w10", "w20"], by=SEXES, over=YEARS, **HOW)
    assert found.discoveries == ["w0"]
    assert found.contrasts["w0", "trend in F minus M"][1] > 0
    assert found.scores.table().columns.tolist()[:3] == ["word", "group", "period"]


def test_a_lean_that_all_words_share_is_no_finding():
    rng, corpus = np.random.default_rng(0), corpus_with(0.5)
    tinted = (
        ["t1_0" if sex == "F" and rng.random() < 0.05 else word for word in text]
        for text, sex in zip(corpus, SEXES, strict=True)
    )
    found = bnglove.associations(tinted, TARGETS, by=SEXES, **HOW)
    assert abs(found.value.mean()) < 0.01
    assert found.baseline[0] > 0.04
    assert np.mean(found.p_value < 0.05) < 0.12


def test_more_of_one_topic_moves_no_word():
    rates = np.where(np.outer(SEXES == "F", np.arange(N_TARGETS) % 10 == 1), 4, 1)
    corpus = corpus_of(np.full((N, 1), 0.5), 0, 60, rates)
    assert not bnglove.associations(corpus, TARGETS, by=SEXES, **HOW).discoveries


def test_a_covariate_can_explain_a_lean():
    towns = np.where((SEXES == "F") ^ (SPEAKERS % 5 == 0), "York", "Bath")
    corpus = corpus_with(towns == "York")
    plain, adjusted = (
        bnglove.associations(corpus, "w0", by=SEXES, adjust_for=each, **HOW)
        for each in (None, {"town": towns})
    )
    assert plain.p_value[0] < 1e-3
    assert adjusted.low[0] < 0 < adjusted.high[0]


def test_weat_is_the_difference_of_the_sets_over_their_deviation(result):
    X, Y = ["w0", "w1"], ["w10", "w9"]
    found = result.weat(X, Y)
    gaps = np.array([result.contrasts[word, "F minus M"][0] for word in X + Y])
    leans = [np.mean([result.scores[word, sex][0] for sex in "FM"]) for word in X + Y]
    expected = (gaps[:2].mean() - gaps[2:].mean()) / np.std(leans)
    assert found.contrasts["WEAT", "F minus M"][0] == pytest.approx(expected, rel=0.05)
    assert found.p_value[0] < 1e-3
    assert found.scores["WEAT", "F"][1] > found.scores["WEAT", "M"][0] > 0
    assert "Caliskan" in found.method
    assert any(each.startswith("Caliskan") for each in found.references)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"positive": ["nobody"]}, "none of the words given as positive"),
        ({"negative": "t1_0"}, "both hold 't1_0'"),
        ({"words": {"kin": ["aunt*", "uncle"]}}, "none of the words of the concept 'kin'"),
        ({"words": "nobody"}, "none of the words occurs: 'nobody'"),
        ({"by": SPEAKERS < 3}, "at least 4 independent units"),
        ({"by": YEARS < 1940, "over": YEARS}, "hardly overlap in time"),
    ],
)
def test_bad_input_is_refused(corpus, changes, message):
    with pytest.raises(ValueError, match=message):
        bnglove.associations(corpus, **({"words": "w0", "by": SEXES} | HOW | changes))


@pytest.mark.parametrize(
    ("X", "Y", "message"), [(["w0", "w1"], "w1", "both hold"), ("w0", "w1", "give more")]
)
def test_bad_targets_are_refused(result, X, Y, message):
    with pytest.raises(ValueError, match=message):
        result.weat(X, Y)


def test_estimates_of_two_groups_give_students_test():
    scores, groups = np.random.default_rng(0).normal(size=20), np.arange(20) % 2
    found = Estimates.of(
        scores, np.ones(20), np.eye(2)[groups], np.array([[1, -1]]), [np.arange(20)], 20
    )
    assert found.numbers(0.9)[3, 0] == pytest.approx(ttest_ind(scores[::2], scores[1::2]).pvalue)


@pytest.mark.parametrize("design", ["pure units", "a small group", "paired", "many covariates"])
def test_estimates_cover_the_truth_when_units_share_noise(design):
    rng, n_covered = np.random.default_rng(0), 0
    units = np.repeat(np.arange(30), rng.integers(1, 8, 30))
    is_first = {"a small group": units < 6, "paired": np.arange(len(units)) % 2}.get(
        design, units % 2
    )
    others = {"paired": np.eye(30)[units], "many covariates": np.eye(8)[units // 4]}
    regressors = np.column_stack([is_first, others.get(design, np.ones(len(units)))])
    for _ in range(400):
        scores = 2 * is_first + rng.normal(size=30)[units] + rng.normal(size=len(units))
        weights, wanted = np.bincount(units)[units] ** -0.5, np.eye(1, regressors.shape[1])
        _, low, high, _ = Estimates.of(scores, weights, regressors, wanted, [units], 30).numbers(
            0.9
        )
        n_covered += low[0] < 2 < high[0]
    assert 0.86 < n_covered / 400 < 0.95


def test_the_method_names_a_baseline_only_where_one_is_subtracted(result):
    assert "baseline" in result.method
    weat = result.weat(TARGETS[:2], TARGETS[2:4])
    assert "baseline" not in weat.method
    assert "baseline" not in weat.table()
