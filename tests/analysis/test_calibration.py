"""Every p-value and interval, where the truth is known."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import bnglove
from bnglove.analysis.adjusted_means import Grouping, Usage
from bnglove.analysis.telling import Sightings, context_leads, neighbour_leads
from tests.analysis.senses import N_TARGETS, TARGETS, changed, corpus_of, true_vectors

pytestmark = pytest.mark.slow

N = 240
HALVES = np.arange(N) % 2


def target_results(question, corpus, labels, **options):
    return question(corpus, labels, words=TARGETS, fit=true_vectors(), threads=1, **options)


def share_significant(run, n_runs=10):
    return np.mean(np.concatenate([run(seed).p_value for seed in range(n_runs)]) < 0.05)


def is_near_five_percent(share):
    return 0.02 < share < 0.075  # 600 tests have a standard error of 0.009


@pytest.mark.parametrize(
    ("question", "labels"),
    [
        (bnglove.differences, HALVES),
        (bnglove.differences, np.arange(N) % 5 == 0),
        (bnglove.differences, np.arange(N) % 6),
        (bnglove.trends, np.arange(N)),
        (bnglove.trends, np.arange(N) % 24),
        (partial(bnglove.trends, independent="document"), np.arange(N) % 3),
    ],
)
def test_p_values_without_a_difference(question, labels):
    def run(seed):
        return target_results(question, corpus_of(np.full((N, 1), 0.4), seed, 40), labels)

    assert is_near_five_percent(share_significant(run))


def test_a_small_group_that_lacks_a_rare_sense_by_chance():
    def run(seed):
        corpus = corpus_of(np.full((N, 1), 0.1), seed, 40)
        return target_results(bnglove.differences, corpus, np.arange(N) % 10 == 0)

    assert share_significant(run) < 0.06


def test_habits_of_speakers_need_independent():
    speakers = np.arange(N) // 8

    def run(seed, **options):
        habits = expit(2 * np.random.default_rng(seed).normal(size=(N // 8, N_TARGETS)))
        corpus = corpus_of(habits[speakers], seed, 40)
        return target_results(bnglove.differences, corpus, speakers % 2, **options)

    assert share_significant(run, 2) > 0.15
    assert is_near_five_percent(share_significant(lambda seed: run(seed, independent=speakers)))


@pytest.mark.filterwarnings("ignore:not tested")  # a rare word may have too few units
@pytest.mark.parametrize("kind", ["number", "category", "mostly zero"])
def test_a_confounder_needs_adjust_for(kind):
    def run(seed, is_adjusted=True):
        rng = np.random.default_rng(seed)
        age = rng.random(N) if kind == "number" else rng.integers(3, size=N) / 2
        given = age if kind == "number" else age.astype(str)
        if kind == "mostly zero":
            age = 1.0 * (rng.random(N) < 0.15)
            given = age * rng.integers(1, 1000, N)
        corpus = corpus_of(0.1 + 0.8 * age[:, None], seed, 40)
        covariates = {"age": given} if is_adjusted else None
        groups = rng.random(N) < 0.1 + 0.8 * age
        return target_results(bnglove.differences, corpus, groups, adjust_for=covariates)

    assert share_significant(lambda seed: run(seed, False), 2) > 0.3
    assert is_near_five_percent(share_significant(run))


def test_frequency_alone_is_no_difference():
    rates = np.where(np.equal.outer(HALVES, np.arange(N_TARGETS) % 2), 3, 1)

    def run(seed):
        corpus = corpus_of(np.full((N, 1), 0.4), seed, 40, rates)
        return target_results(bnglove.differences, corpus, HALVES)

    assert is_near_five_percent(share_significant(run))
    ratios = run(0).per_million[0] / run(0).per_million[1]
    assert np.median(ratios[::2]) == pytest.approx(3, rel=0.1)


def shifted(n_documents, seed, after, question=bnglove.differences):
    """Every target changes in the later half of the documents."""
    is_late = np.arange(n_documents) >= n_documents // 2
    corpus = corpus_of(changed(is_late, N_TARGETS, 0.2, after), seed, 30)
    labels = is_late if question is bnglove.differences else np.arange(n_documents)
    return target_results(question, corpus, labels)


@pytest.mark.parametrize("question", [bnglove.differences, bnglove.trends])
@pytest.mark.parametrize("after", [0.4, 0.8])
def test_intervals_cover_the_distance_and_noise_does_not_inflate_it(question, after):
    truth = shifted(20 * N, 99, after, question).distance.mean()
    results = [shifted(N, seed, after, question) for seed in range(6)]
    assert 0.85 < np.mean([(r.low <= truth) & (truth <= r.high) for r in results]) < 0.96
    assert np.mean([r.distance for r in results]) == pytest.approx(truth, rel=0.12)


def test_the_distance_is_a_cosine_distance():
    shares = np.array([[0.8, 0.2], [0.2, 0.8]])  # of two topics, whose centred cosine is -1/9
    products = shares @ [[1, -1 / 9], [-1 / 9, 1]] @ shares.T
    expected = 1 - products[0, 1] / products[0, 0]
    assert shifted(5 * N, 0, 0.8).distance.mean() == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize(
    ("sizes", "share_of_pairs"),
    [([1000, 100], 1), ([400, 400, 400], 2 / 3), ([500, 500, 100], 2 / 7)],
)
def test_pairs_of_groups_count_by_their_shares(sizes, share_of_pairs):
    """Only the last group differs."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    corpus = corpus_of(changed(groups == groups[-1], N_TARGETS, 0.2, 0.8), 0, 30)
    expected = share_of_pairs * shifted(5 * N, 0, 0.8).distance.mean()
    found = target_results(bnglove.differences, corpus, groups)
    assert found.distance.mean() == pytest.approx(expected, rel=0.1)


def test_few_units_do_not_inflate_the_distance():
    is_late, units = np.arange(5 * N) >= 5 * N // 2, np.arange(5 * N) // 150
    corpus = corpus_of(changed(is_late, N_TARGETS, 0, 1), 0, 30)
    many, few = (
        target_results(bnglove.differences, corpus, is_late, independent=each)
        for each in (None, units)
    )
    assert few.distance.mean() == pytest.approx(many.distance.mean(), rel=0.02)


@pytest.mark.parametrize("kind", ["neighbours", "contexts"])
def test_intervals_of_explanations(kind, monkeypatch):
    """Every candidate is listed, so that none is chosen for its luck."""

    def leads(result, uses):
        usage, explainer = Usage.of(result._study, uses), result._explainer
        grouping, is_function = Grouping(usage, usage.levels), explainer.is_function
        if kind == "neighbours":
            return neighbour_leads(grouping, explainer.directions, is_function)
        return context_leads(grouping, Sightings.of(result._study.text, uses, is_function))

    def scores(result):
        return {uses.word: next(leads(result, uses))[0] for uses in result._uses[:20]}

    with monkeypatch.context() as patch:
        patch.setattr("bnglove.analysis.explanation_builder._USES_A_DIRECTION", 10**6)
        truths, is_covered = scores(shifted(20 * N, 99, 0.8)), []
    for seed in range(4):
        for word, found in scores(shifted(N, seed, 0.8)).items():
            truth = truths[word]
            leading = set(truth.labels[:10]) & set(found)
            is_covered += [found[n][1] <= truth[n][0] <= found[n][2] for n in leading]
    assert len(is_covered) > 500
    assert 0.84 < np.mean(is_covered) < 0.97


def test_the_path_of_a_word_that_stays_is_flat():
    result = target_results(bnglove.trends, corpus_of(np.full((N, 1), 0.4), 0, 40), np.arange(N))
    paths = [result.explain(word, 1, passages=0).path for word in TARGETS]
    is_covered = np.concatenate([(path.low <= 0) & (path.high >= 0) for path in paths])
    assert 0.85 < is_covered.mean() < 0.95


@pytest.mark.parametrize(
    ("width", "before", "after"), [(1, 0.1, 0.8), (100, 0.1, 0.8), (10, 0, 1), (30, 0, 1)]
)
def test_intervals_cover_the_turning_point(width, before, after):
    is_covered, lengths = [], []
    for seed in range(3):
        turns = np.random.default_rng(seed).integers(80, 160, N_TARGETS)
        progress = np.clip((np.arange(N)[:, None] - turns + 0.5) / width + 0.5, 0, 1)
        corpus = corpus_of(before + (after - before) * progress, seed, 40)
        result = target_results(bnglove.trends, corpus, range(N))
        points = [result.turning_points[word] for word in TARGETS]
        is_covered += [p.low <= turn <= p.high for p, turn in zip(points, turns, strict=True)]
        lengths += [point.high - point.low for point in points]
    assert np.mean(is_covered) > 0.88
    assert np.median(lengths) < N / 4
