"""Intervals from documents, where new corpora can be drawn at will."""

import itertools

import numpy as np
import pytest

import bnglove
from tests.helpers import names, topic_documents

pytestmark = pytest.mark.slow

WORDS = names(300)


def fitted_to(documents, **options):
    return bnglove.fit(bnglove.count(documents, vocabulary=WORDS, **options))


@pytest.fixture(scope="module")
def fits():
    return [fitted_to(topic_documents(800, seed)) for seed in range(1, 9)]


def cosine(vectors):
    return vectors[0] @ vectors[1] / np.linalg.norm(vectors, axis=1).prod()


def coverage(estimates):
    """Of (fits, 3, cases): how often two fits differ by less than their combined interval."""
    values, lows, highs = np.swapaxes(estimates, 0, 1)
    reaches, (first, second) = (highs - lows) / 2, np.triu_indices(len(values), 1)
    return np.mean(abs(values[first] - values[second]) <= np.hypot(reaches[first], reaches[second]))


def cosine_estimates(fit, first, second):
    source = fit._source()
    values = (source.directions[first] * source.directions[second]).sum(axis=1)
    return values, *source.cosine_intervals(first, second, 0.9)


def test_the_moves_are_those_of_leaving_out_each_fold():
    counts = bnglove.count(topic_documents(300, seed=0, n_words=60, length=60), min_count=1)
    fit = bnglove.fit(counts)
    folds = [
        (upper + upper.T).toarray()
        for upper in counts._documents.map_folds(lambda fold: fold, counts._index, 1)
    ]
    margins, vectors = sum(folds).sum(axis=1), fit.embedding.vectors
    centred = vectors - np.average(vectors, axis=0, weights=margins)
    partners = centred * fit.dimension_weights[fit.live_dims]
    inverse = np.linalg.inv(np.cov(partners.T, aweights=margins, ddof=0))
    prior_pairs = inverse.diagonal() / np.square(vectors).mean()

    def linear(pairs):
        totals = pairs.sum(axis=1, keepdims=True)
        own_mean = np.average(partners, axis=0, weights=totals[:, 0])
        return pairs @ (partners - own_mean) @ inverse / (totals + prior_pairs)

    whole = linear(sum(folds))
    lengths = np.linalg.norm(centred, axis=1) / np.linalg.norm(whole, axis=1)
    assert np.median((whole * centred).sum(1) * lengths / np.square(centred).sum(1)) > 0.97
    expected = np.stack([whole - linear(sum(folds) - fold) for fold in folds], axis=1)
    expected = (expected - expected.mean(axis=1, keepdims=True)) * lengths[:, None, None]
    found = fit._noise.of_documents.moves_of(np.arange(len(vectors)))
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.9
    assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(expected), rel=0.2)


@pytest.mark.parametrize("fifth", range(5))
def test_cosines_are_covered_in_each_fifth_of_the_words(fits, fifth):
    first = np.repeat(np.arange(60), 5)
    second = (first + np.tile(np.arange(1, 6) * 7, 60)) % 60
    pairs = 60 * fifth + first, 60 * fifth + second
    assert 0.85 < coverage([cosine_estimates(fit, *pairs) for fit in fits]) < 0.94


def test_neighbours_that_one_corpus_chose_are_covered_in_another(fits):
    is_covered, is_plain_covered, excesses = [], [], []
    for fit, other in itertools.pairwise(fits):
        found = [(w, each) for w, near in fit.neighbours(WORDS).items() for each in near]
        pairs = np.array([(WORDS.index(w), WORDS.index(each.word)) for w, each in found]).T
        listed, again = (
            np.array([each[1:4] for _, each in found]).T,
            cosine_estimates(other, *pairs),
        )
        is_covered.append(coverage([listed, again]))
        is_plain_covered.append(coverage([cosine_estimates(fit, *pairs), again]))
        excesses.append(np.mean([listed[0], cosine_estimates(fit, *pairs)[0]] - again[0], axis=1))
    assert np.mean(is_plain_covered) < np.mean(is_covered)
    assert 0.86 < np.mean(is_covered) < 0.96
    corrected, plain = np.mean(excesses, axis=0)
    assert abs(corrected) < plain / 2


def test_the_draws_of_the_parameters_have_the_noise_of_the_intervals(fits):
    fit, pair = fits[0], ["w7", "w50"]
    vectors = fit.draws("word_embedding", 1000)[:, :, fit.live_dims]
    expected = fit.word_draws(WORDS, 1000)[:, [7, 50]].std(axis=0)
    np.testing.assert_allclose(vectors[:, [7, 50]].std(axis=0), expected, rtol=0.12)
    weights = fit.draws("dimension", 4000)
    ends = np.quantile(weights, [0.05, 0.95], axis=0)
    np.testing.assert_allclose(ends, fit.dimension_weight_intervals(), rtol=1e-6)

    intercepts = fit.draws("word_intercept", 1000)
    logs = (
        intercepts[:, [7, 50]].sum(axis=1)
        + vectors[:, [7, 50]].prod(axis=1) @ (fit.dimension_weights[fit.live_dims])
    )
    width = np.ptp(np.log(fit.predicted_count_interval(*pair)))
    assert np.ptp(np.quantile(logs, [0.05, 0.95])) == pytest.approx(width, rel=0.2)


def test_statistics_of_many_words_are_covered(fits):
    rng = np.random.default_rng(0)
    drawn = [rng.choice(WORDS, (4, 5), replace=False).tolist() for _ in range(40)]

    def ends(results):
        return np.column_stack([(each.value, each.low, each.high) for each in results])

    assert 0.83 < coverage([ends(fit.weat(*sets) for sets in drawn) for fit in fits]) < 0.96
    on_axes = [ends(fit.axis(*sets[:2]).score_words(sets[2]) for sets in drawn) for fit in fits]
    assert 0.85 < coverage(on_axes) < 0.95


def test_groups_of_documents_are_covered(fits):
    def by_group(fit, seed):
        axis = fit.axis(WORDS[:5], WORDS[5:10])
        scores = axis.score_documents(topic_documents(400, 100 + seed), by=np.arange(400) % 20)
        return scores.value, scores.low, scores.high

    assert 0.85 < coverage([by_group(fit, seed) for seed, fit in enumerate(fits)]) < 0.96


def test_every_interval_comes_from_the_same_draws(fits):
    fit = fits[0]
    for pair in (["w0", "w1"], ["w7", "w250"]):
        estimate, ends = fit.interval(cosine, pair), fit.similarity_interval(*pair)
        assert estimate.value == pytest.approx(fit.embedding.similarity(*pair))
        closed_form = np.ravel(cosine_estimates(fit, *([WORDS.index(word)] for word in pair))[1:])
        for other in ((estimate.low, estimate.high), closed_form):
            assert other == pytest.approx(ends, abs=0.07 * np.ptp(ends))

    draws = fit.word_draws(["w0", "w1", "w0"], 4000)
    np.testing.assert_array_equal(draws[:, 0], draws[:, 2])
    np.testing.assert_allclose(draws[:, 1].mean(axis=0), fit.embedding["w1"], atol=0.02)
    spread = np.ptp(np.quantile([cosine(each[:2]) for each in draws], [0.05, 0.95]))
    assert spread == pytest.approx(np.ptp(fit.similarity_interval("w0", "w1")), rel=0.1)


def test_a_word_that_fills_three_documents_is_less_certain_than_one_that_is_spread():
    documents, rng = topic_documents(800, seed=1), np.random.default_rng(0)
    for word, numbers in (("name", [0, 1, 2] * 50), ("verb", range(150))):
        for number in numbers:
            documents[number].insert(rng.integers(120), word)
    fit = bnglove.fit(bnglove.count(documents))
    name, verb = (fit.word_dispersion[fit.words.index(word)] for word in ("name", "verb"))
    assert name > 5 * verb
    assert fit.dispersion == np.median(fit.word_dispersion)


def test_the_sentences_of_one_article_go_together():
    def sentences_fit(seed, **options):
        articles = np.array(topic_documents(100, seed, length=1000, burst=300))
        return fitted_to(articles.reshape(-1, 20).tolist(), **options)

    first, second = np.arange(100), np.arange(1, 101)
    naive, right = (
        coverage(
            [cosine_estimates(sentences_fit(seed, **options), first, second) for seed in range(4)]
        )
        for options in ({"independent": "document"}, {"independent": np.arange(5000) // 50})
    )
    assert naive < 0.75 < 0.82 < right < 0.96


def test_copies_are_not_evidence(tmp_path):
    originals = np.random.default_rng(0).choice(WORDS[:200], (500, 15)).tolist()
    bnglove.count(originals * 20).save(tmp_path / "counts")
    for counts in (bnglove.count(originals * 20), bnglove.load(tmp_path / "counts")):
        with pytest.warns(bnglove.FitWarning) as caught:
            fit = bnglove.fit(counts)
        assert "9,500 of the 10,000 documents are copies" in str([w.message for w in caught])
        assert fit.n_dims == 0
    with pytest.warns(bnglove.FitWarning, match="Raise max_dims"):
        assert bnglove.fit(counts, keep_copies=True, max_dims=5).n_dims == 5


def test_copies_that_are_kept_do_not_narrow_the_intervals(fits):
    counts = bnglove.count(topic_documents(800, seed=1) * 5, vocabulary=WORDS)
    with pytest.warns(bnglove.FitWarning, match="Raise max_dims"):
        fit = bnglove.fit(counts, keep_copies=True, max_dims=fits[0].n_dims)
    pairs = np.arange(299), np.arange(1, 300)
    kept, once = (
        np.median(np.diff(cosine_estimates(f, *pairs)[1:], axis=0)) for f in (fit, fits[0])
    )
    assert 0.8 * once < kept < 1.25 * once  # as evidence, five copies would give 0.45
    assert "3,200 of the 4,000 documents" in fit.notes[-1]


def test_one_long_document_is_cut_into_runs():
    book = [word for document in topic_documents(800, seed=1) for word in document]
    fit = fitted_to([book, *[["w1", "w2"]] * 10])  # with a few headings
    assert "only 1 different document" in fit.notes[-1]
    assert np.ptp(fit.word_dispersion) > 1


def test_words_that_are_placed_from_little_or_from_bare_counts_have_noise(fits):
    few = bnglove.count([["w1", "new", "w2"], ["new", "w1"], ["w2", "new"]], min_count=1)
    for counts in (few, bnglove.Counts(few.matrix, few.words)):
        placed = fits[0].place(counts)
        assert 0.1 < np.ptp(placed.similarity_interval("new", "w9")) <= 2
        assert placed.draws("word_intercept", 100)[:, -1].std() > 0.1


def test_placed_words_have_their_own_noise_and_old_ones_keep_theirs(fits, tmp_path):
    documents = [
        ["new" if word == "w20" else word for word in each] for each in topic_documents(400, 9)
    ]
    fits[0].place(bnglove.count(documents)).save(tmp_path / "placed")
    placed = bnglove.load(tmp_path / "placed")
    assert placed.similarity_interval("w0", "w1") == fits[0].similarity_interval("w0", "w1")
    widths = [np.ptp(placed.similarity_interval(word, "w1")) for word in ("new", "w20")]
    assert 0.7 < widths[0] / widths[1] < 3
