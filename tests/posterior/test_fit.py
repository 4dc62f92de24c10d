import numpy as np
import pytest
from scipy.stats import poisson

import bnglove
from tests.helpers import names


def part_of(counts, places, keep=1.0):
    matrix = counts.matrix.toarray()[np.ix_(places, places)]
    thinned = np.random.default_rng(0).binomial(matrix, keep)
    return bnglove.Counts(thinned, [counts.words[n] for n in places])


def test_order_and_signs(fitted):
    assert (np.diff(fitted.dimension_weights) < 0).all()
    assert (np.diff(np.bincount(fitted.cluster_labels)) <= 0).all()
    assert ((fitted.embedding.vectors**3).sum(axis=0) > 0).all()
    np.testing.assert_allclose(fitted.cluster_probabilities.sum(axis=1), 1)


def test_typical_and_extreme_words(fitted):
    named = fitted.model.constrain(fitted.mean)
    beta = named["word_embedding"]
    typical = [int(word[1:]) for word in fitted.cluster_words(1, topn=1000)]
    assert sorted(typical) == np.flatnonzero(fitted.cluster_labels == 1).tolist()
    distances = np.linalg.norm(beta[typical] - named["group_word_embedding"][1], axis=1)
    assert distances[:5].max() < distances[-5:].min()

    order = [f"w{n}" for n in np.argsort(beta[:, 2])]
    assert fitted.dimension_words(2, topn=3) == (order[:3], order[:-4:-1])


@pytest.mark.parametrize("scaling", ["raw", "inner", "weighted"])
def test_similarity_intervals(fitted, scaling):
    def interval(*pair, **options):
        return fitted.similarity_interval(*pair, scaling=scaling, **options)

    low, high = interval("w0", "w1")
    assert -1 <= low < fitted.to_embedding(scaling).similarity("w0", "w1") < high <= 1
    assert interval("w1", "w0") == (low, high)
    assert interval("w0", "w0") == (1, 1)
    assert np.ptp(interval("w0", "w1", prob=0.5)) < high - low
    assert np.ptp(interval("w0", "w1", dispersion=9)) > high - low


def test_dispersion_scales_the_variance(fitted):
    far = fitted.embedding.most_similar("w0", topn=100)[-1][0]
    plain, wide = (
        np.ptp(fitted.similarity_interval("w0", far, scaling="inner", dispersion=dispersion))
        for dispersion in (1, 4)
    )
    assert wide == pytest.approx(2 * plain)


def test_neighbour_probabilities_equal_those_of_plain_draws(fitted):
    found = fitted.neighbours("w0", topn=5, scaling="inner", dispersion=1)
    expected = fitted.to_embedding("inner").most_similar("w0", topn=5)
    assert [each.word for each in found] == [word for word, _ in expected]
    assert all(
        0 < plain - each.similarity < 1e-3 for each, (_, plain) in zip(found, expected, strict=True)
    )
    assert fitted.neighbours(["w0"], topn=5, scaling="inner", dispersion=1) == {"w0": found}

    beta = fitted.draws("word_embedding", 3000, calibrated=False)
    inner = (beta - beta.mean(axis=(0, 1))) * np.sqrt(fitted.dimension_weights)
    inner /= np.linalg.norm(inner, axis=2, keepdims=True)
    tops = np.argsort(-np.einsum("nd,nvd->nv", inner[:, 0], inner), axis=1)[:, 1:6]
    chances = [(tops == int(neighbour.word[1:])).any(axis=1).mean() for neighbour in found]
    np.testing.assert_allclose([neighbour.probability for neighbour in found], chances, atol=0.1)
    assert min(chances) < 0.9
    assert {neighbour.probability for neighbour in fitted.neighbours("w0", topn=500)} == {1}


@pytest.mark.parametrize("dims", [2, 3])
def test_the_chance_of_being_among_the_nearest_in_few_dimensions(dims):
    fit = bnglove.fit(bnglove.simulate(100, dims=dims, mean_count=20).counts)
    draws = fit.word_draws(fit.words, 400, scaling="inner")
    draws /= np.linalg.norm(draws, axis=2, keepdims=True)
    stated, drawn = [], []
    for place, found in enumerate(fit.neighbours(fit.words, topn=3, scaling="inner").values()):
        tops = np.argsort(-np.einsum("nd,nvd->nv", draws[:, place], draws), axis=1)[:, 1:4]
        stated += [each.probability for each in found]
        drawn += [(tops == fit.words.index(each.word)).any(axis=1).mean() for each in found]
    assert np.abs(np.subtract(stated, drawn)).mean() < 0.1


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")
def test_the_neighbours_in_a_tight_cluster_stay_near():
    rng = np.random.default_rng(0)
    baskets = [[f"w{3 * item + n % 3}" for item in rng.permutation(10)[:4]] for n in range(600)]
    found = bnglove.fit(baskets, window="document", max_dims=4, max_clusters=3).neighbours("w0")
    assert all(int(each.word[1:]) % 3 == 0 and each.low > 0.95 for each in found[:9])
    assert found[9].high < 0


def test_predicted_counts_and_log_likelihood(planted, fitted):
    held_out = part_of(planted.counts, np.arange(0, 60, 5), keep=0.5)
    words = held_out.words
    rates = np.triu([[fitted.predicted_count(a, b) for b in words] for a in words])
    observed = held_out.matrix.toarray()
    low, high = fitted.predicted_count_interval("w0", "w5")
    assert low < rates[0, 1] < high

    matched = observed.sum() / rates.sum()
    assert matched == pytest.approx(0.5, rel=0.1)
    with_strangers = bnglove.Counts([[9, 9], [0, 9]], ["stranger", "other"]) + held_out
    for exposure, scale in [(None, matched), (2, 2)]:
        expected = poisson.logpmf(observed, scale * rates).sum()
        for counts in (held_out, with_strangers):
            assert fitted.log_likelihood(counts, exposure=exposure) == pytest.approx(expected)


@pytest.mark.parametrize("keep", [1.0, 0.2])
def test_placing_new_words(planted, fitted, keep):
    earlier = bnglove.fit(part_of(planted.counts, np.arange(170)))
    placed = earlier.place(part_of(planted.counts, np.arange(199, 19, -1), keep))

    assert placed.words == names(170) + names(200)[:169:-1]
    assert placed.converged
    np.testing.assert_array_equal(placed.embedding.vectors[:170], earlier.embedding.vectors)
    np.testing.assert_array_equal(placed.cluster_labels[:170], earlier.cluster_labels)
    assert placed.similarity_interval("w0", "w1") == earlier.similarity_interval("w0", "w1")

    ratio = placed.predicted_count("w0", "w1") / earlier.predicted_count("w0", "w1")
    assert ratio == pytest.approx(keep, rel=0.1)  # these two are not in the new counts

    errors = [
        placed.embedding.similarity(new, old) - fitted.embedding.similarity(new, old)
        for new in placed.words[170:]
        for old in names(20)
    ]
    assert np.abs(errors).mean() < 0.06
    true_labels = planted.cluster_labels[[int(word[1:]) for word in placed.words]]
    assert len(set(zip(placed.cluster_labels, true_labels, strict=True))) == 5


def test_bad_queries(fitted):
    strangers = bnglove.Counts([[1]], ["x"])
    for call, error, message in [
        (lambda: fitted.similarity_interval("w0", "nope"), KeyError, "'nope'"),
        (lambda: fitted.similarity_interval("w0", "w1", prob=90), ValueError, "below 1, got 90"),
        (lambda: fitted.neighbours("w0", scaling="unit"), ValueError, "'raw'"),
        (lambda: fitted.neighbours("w0", dispersion=0), ValueError, "dispersion"),
        (lambda: fitted.cluster_words(5), ValueError, "at most 4"),
        (lambda: fitted.dimension_words(-1), ValueError, "at least 0"),
        (lambda: fitted.draws("omega"), ValueError, "'dimension'"),
        (lambda: fitted.draws("theta", 10**12), ValueError, "lower n"),
        (lambda: fitted.log_likelihood(strangers), ValueError, "share no word"),
        (lambda: fitted.place(strangers), ValueError, "share no word"),
        (lambda: bnglove.fit(strangers, init=fitted), ValueError, "share no word"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_placing_keeps_what_is_known_of_the_counts():
    documents = [["a", "b", "c"] * 9, ["d", "e", "f"] * 9] * 20
    placed = bnglove.fit(bnglove.count(documents)).place(bnglove.count([["a", "new"] * 7]))
    assert placed.model.counts.settings["window"] == 5
    assert placed.model.counts.frequencies.tolist() == [7, 0, 0, 0, 0, 0, 7]


def test_known_words_that_new_counts_lack_are_unobserved():
    counts = bnglove.simulate(200, dims=4, clusters=4, mean_count=20).counts
    old = bnglove.fit(part_of(counts, np.arange(190)))
    lacking = part_of(counts, np.r_[0:190:2, 190:200])
    placed = old.place(lacking)
    assert placed.words == counts.words
    np.testing.assert_array_equal(placed.embedding.vectors[:190], old.embedding.vectors)

    # The absent words' rates with the new words are predicted, where zeros would have sunk them.
    pairs = [(a, b) for a in counts.words[1:190:2] for b in counts.words[190:]]
    predicted = np.array([placed.predicted_count(*pair) for pair in pairs])
    observed = np.array([counts[pair] for pair in pairs])
    assert predicted.sum() == pytest.approx(observed.sum(), rel=0.03)
    assert np.mean((predicted - observed) ** 2 / predicted) < 1.3
    assert placed.elbo > old.place(counts).elbo  # it has fewer cells, none of them surprising
