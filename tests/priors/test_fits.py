"""`fit` with `subwords` and `prior`."""

import functools
import pickle
import warnings

import numpy as np
import pytest

import bnglove
from benchmarks.studies.calibration import agree
from bnglove.embedding.geometry import unit_vectors
from tests.helpers import ROOT, check_axis_against_draws
from tests.priors.families import language, shuffled

LANGUAGE = language()
SPARSE = 1  # the mean count, at which a word's own counts say little
OPTIONS = {
    "none": {},
    "subwords": {"subwords": True},
    "prior": {"prior": LANGUAGE.prior()},
    "both": {"subwords": True, "prior": LANGUAGE.prior()},
}


@functools.cache
def fit_with(name, likelihood="exact"):
    return bnglove.fit(LANGUAGE.counts(SPARSE), likelihood=likelihood, **OPTIONS[name])


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
@pytest.mark.parametrize("name", ["subwords", "prior", "both"])
def test_a_good_prior_finds_truer_vectors_and_predicts_new_counts(name, likelihood):
    plain, fit = fit_with("none", likelihood), fit_with(name, likelihood)
    assert fit.converged
    assert fit.n_dims == 5
    assert 1 - LANGUAGE.recovery(fit.embedding) < 0.7 * (1 - LANGUAGE.recovery(plain.embedding))
    new = LANGUAGE.counts(SPARSE, seed=1)
    assert fit.log_likelihood(new) > plain.log_likelihood(new) + 50
    assert fit.prior_trust.keys() == OPTIONS[name].keys()
    assert sum(fit.prior_trust.values()) > 0.5
    assert plain.prior_trust == {}


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
def test_useless_priors_do_no_harm(likelihood):
    counts, plain = LANGUAGE.counts(SPARSE), fit_with("none", likelihood)
    with pytest.warns(bnglove.FitWarning, match="prior= predicts next to nothing"):
        fit = bnglove.fit(counts, likelihood=likelihood, prior=shuffled(LANGUAGE.prior(width=500)))
    assert fit.embedding.vectors.shape == (300, 5)
    assert fit.unlike_prior() == []
    assert LANGUAGE.recovery(fit.embedding) > LANGUAGE.recovery(plain.embedding) - 0.01

    misspelled = bnglove.Counts(counts.matrix, np.random.default_rng(0).permutation(counts.words))
    fit = bnglove.fit(misspelled, likelihood=likelihood, subwords=True)
    assert fit.prior_trust["subwords"] < 0.02
    vectors = bnglove.Embedding(fit.embedding.vectors, counts.words)
    assert LANGUAGE.recovery(vectors) > LANGUAGE.recovery(plain.embedding) - 0.01


def test_a_word_with_a_use_of_its_own_leaves_the_prior():
    vectors, odd = LANGUAGE.prior().vectors.copy(), [3, 77, 150]
    vectors[odd] *= -1
    prior = bnglove.Embedding(vectors[:-20], LANGUAGE.words[:-20])  # and it lacks some words
    fit = bnglove.fit(LANGUAGE.counts(5), prior=prior)
    assert {word for word, _ in fit.unlike_prior(3)} == {LANGUAGE.words[n] for n in odd}

    found, true = unit_vectors(fit.embedding.vectors), unit_vectors(LANGUAGE.vectors)
    for word in (*odd, -1, -2):
        assert np.corrcoef(found @ found[word], true @ true[word])[0, 1] > 0.8


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
def test_threads_and_checkpoints_change_no_bit(likelihood, tmp_path, monkeypatch):
    monkeypatch.setattr("bnglove.vi.checkpoint._WORK_BETWEEN_SAVES", 0)
    monkeypatch.setattr("bnglove._utils.threads._ROWS_A_CHUNK", 64)
    run = functools.partial(bnglove.fit, LANGUAGE.counts(SPARSE), likelihood=likelihood)
    whole, path = run(threads=1, **OPTIONS["both"]), tmp_path / "checkpoint"
    stop = whole.trace[len(whole.trace) * 2 // 3].iteration
    run(checkpoint=path, callback=lambda each: each.iteration >= stop, **OPTIONS["both"])
    with pytest.raises(ValueError, match="for a fit with other subwords, prior"):
        run(checkpoint=path)
    resumed = run(threads=3, checkpoint=path, **OPTIONS["both"])
    assert resumed.embedding.vectors.tobytes() == whole.embedding.vectors.tobytes()


@pytest.mark.parametrize("name", ["subwords", "both"])
def test_a_saved_fit_keeps_its_priors(name, tmp_path):
    fit = bnglove.fit(LANGUAGE.counts(1, n_words=280), **OPTIONS[name])
    fit.save(tmp_path / "my.fit")
    a, b, unseen = *fit.words[:2], LANGUAGE.words[280:]
    for copy in (bnglove.load(tmp_path / "my.fit", mmap=True), pickle.loads(pickle.dumps(fit))):
        assert (copy.embedding.vectors == fit.embedding.vectors).all()
        assert (copy.cluster_probabilities == fit.cluster_probabilities).all()
        assert (copy.prior_trust, copy.settings) == (fit.prior_trust, fit.settings)
        assert copy.similarity_interval(a, b) == fit.similarity_interval(a, b)
        assert (copy.infer_vectors(unseen).vectors == fit.infer_vectors(unseen).vectors).all()


def test_files_of_version_3_open(tmp_path):
    saved = ROOT / "tests" / "saved"
    fit, small = bnglove.load(saved / "version-3.fit"), language(12)
    assert fit.prior_trust.keys() == {"prior", "subwords"}
    assert len(fit.words) == 55
    assert fit.embedding.vectors.shape[1] == fit.n_dims + 8
    assert small.recovery(fit.embedding) > 0.8
    assert small.recovery(fit.infer_vectors(small.words)) > 0.8

    (tmp_path / "copy").write_bytes((saved / "version-3.checkpoint").read_bytes())
    counts = fit.model.counts
    resumed = bnglove.fit(counts, subwords=True, checkpoint=tmp_path / "copy")
    assert resumed.converged
    assert small.recovery(resumed.embedding) > 0.8


def test_placing_words_keeps_the_old_vectors():
    fit = bnglove.fit(LANGUAGE.counts(1, n_words=280), **OPTIONS["both"])
    placed = fit.place(LANGUAGE.counts(1))
    assert placed.embedding[fit.words] == pytest.approx(fit.embedding.vectors, abs=1e-6)
    assert LANGUAGE.recovery(placed.embedding) > 0.9
    low, high = placed.similarity_interval(*LANGUAGE.words[-2:])
    assert low < placed.embedding.similarity(*LANGUAGE.words[-2:]) < high


def test_init_passes_on_its_priors(tmp_path):
    bnglove.fit(LANGUAGE.counts(1, n_words=280), **OPTIONS["both"]).save(tmp_path / "fit")
    refit = functools.partial(bnglove.fit, LANGUAGE.counts(1), init=bnglove.load(tmp_path / "fit"))
    kept, repeated = refit(), refit(**OPTIONS["both"])
    assert kept.settings == repeated.settings
    assert kept.prior_trust == pytest.approx(repeated.prior_trust, abs=0.02)
    assert list(refit(prior=False).prior_trust) == ["subwords"]
    assert list(refit(subwords=False).prior_trust) == ["prior"]
    with pytest.raises(ValueError, match="has prior, which ADVI cannot take"):
        refit(algorithm="advi")


@functools.cache
def fit_of_text(name, seed, n_documents=2500):
    return bnglove.fit(bnglove.count(LANGUAGE.documents(n_documents, seed)), **OPTIONS[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["subwords", "prior"])
@pytest.mark.parametrize("n_documents", [2500, 25_000])
def test_intervals_reconcile_corpora_that_share_a_prior(name, n_documents):
    fits = fit_of_text(name, 0), fit_of_text(name, 1, n_documents)
    words = sorted(set(fits[0].words) & set(fits[1].words))
    pairs = np.random.default_rng(0).permuted(np.tile(words, (150, 1)), axis=1)[:, :2].tolist()
    estimates = [
        np.transpose([(f.embedding.similarity(*p), *f.similarity_interval(*p)) for p in pairs])
        for f in fits
    ]
    assert 0.82 <= agree(*estimates).mean() <= 0.99


@pytest.mark.parametrize("scaling", ["raw", "inner"])
def test_the_quick_intervals_are_near_those_of_draws(scaling):
    fit = fit_of_text("both", 0)
    low, high = fit._source(scaling).cosine_intervals(np.arange(40), np.arange(40, 80), 0.9)
    pairs = zip(fit.words[:40], fit.words[40:80], strict=True)
    drawn = np.ptp([fit.similarity_interval(*pair, scaling=scaling) for pair in pairs], axis=1)
    assert np.median((high - low) / drawn) == pytest.approx(1, abs=0.15)


def test_the_closed_form_of_an_axis_agrees_with_draws(monkeypatch):
    fit = fit_of_text("both", 0)
    documents = np.random.default_rng(0).choice(fit.words, (20, 30)).tolist()
    check_axis_against_draws(fit, fit.words[:3], fit.words[3:6], documents, monkeypatch)


@pytest.mark.parametrize("scaling", ["raw", "weighted"])
def test_every_statistic_is_of_the_same_vectors(scaling):
    fit = fit_of_text("both", 0)
    vectors, words = fit.to_embedding(scaling), fit.words
    draws = fit.word_draws(words[:3], scaling=scaling)
    assert draws.mean(axis=0) == pytest.approx(vectors[words[:3]], abs=0.1)
    nearest = {each.word for each in fit.neighbours(words[0], scaling=scaling)}
    assert nearest <= {word for word, _ in vectors.most_similar(words[0], topn=50)}
    scores = fit.axis(words[:3], words[3:6], scaling=scaling).score_words()
    assert (scores.low <= scores.value).all()
    assert (scores.value <= scores.high).all()


def test_the_report_shows_a_fit_with_priors(tmp_path):
    fit = fit_of_text("both", 0)
    bnglove.report.write_report(fit, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"prior": bnglove.Embedding([[1.0]], ["猫"])},
            ValueError,
            "shares no word with the corpus",
        ),
        (
            {"prior": bnglove.Embedding([[0.0]], LANGUAGE.words[:1])},
            ValueError,
            "only zero vectors",
        ),
        ({"prior": "all-MiniLM-L6-v2"}, TypeError, "Embedding.from_pretrained"),
        ({"subwords": "yes"}, TypeError, "subwords"),
        ({"subwords": True, "algorithm": "advi"}, ValueError, "subwords= is for the default"),
    ],
)
def test_bad_priors_are_named(options, error, message):
    with pytest.raises(error, match=message):
        bnglove.fit(LANGUAGE.counts(1), **options)


def test_a_prior_cannot_hold_nan_or_repeat_a_word():
    with pytest.raises(ValueError, match=r"(?i)nan|finite"):
        bnglove.Embedding([[np.nan]], ["a"])
    with pytest.raises(ValueError, match="'a' 2 times"):
        bnglove.Embedding([[1], [2]], ["a", "a"])


def test_a_prior_with_few_of_the_words_is_noted():
    few = bnglove.Embedding(LANGUAGE.prior().vectors[:5], LANGUAGE.words[:5])
    with pytest.warns(bnglove.FitWarning, match="has only 5 of the 300 words"):
        assert bnglove.fit(LANGUAGE.counts(1), prior=few).embedding.vectors.shape == (300, 5)
    with pytest.raises(ValueError, match="no pretrained vectors"):
        fit_with("subwords").unlike_prior()


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
@pytest.mark.parametrize("n_words", [1, 2, 30, 300])
def test_counts_with_no_structure_get_no_dimension_from_a_prior(n_words, likelihood, tmp_path):
    matrix = np.triu(np.random.default_rng(0).poisson(5, (n_words, n_words)))
    counts = bnglove.Counts(matrix, LANGUAGE.words[:n_words])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bnglove.FitWarning)
        plain = bnglove.fit(counts, likelihood=likelihood)
        fit = bnglove.fit(counts, likelihood=likelihood, **OPTIONS["both"])
    fit.save(tmp_path / "my.fit")
    assert bnglove.load(tmp_path / "my.fit").embedding.vectors.shape[1] <= plain.n_dims


@pytest.mark.parametrize("name", ["subwords", "prior"])
def test_differences_with_priors_keep_their_level_and_find_a_change(name):
    documents, (word, other) = list(LANGUAGE.documents(3000)), LANGUAGE.words[:2]
    frequent = bnglove.count(documents).words
    word, other = (
        frequent[0],
        max(frequent[1:9], key=lambda w: -LANGUAGE.prior().similarity(frequent[0], w)),
    )
    groups = np.arange(3000) % 2
    assert not bnglove.differences(documents, groups, **OPTIONS[name]).discoveries
    documents[1::2] = [[word if each == other else each for each in d] for d in documents[1::2]]
    result = bnglove.differences(documents, groups, **OPTIONS[name])
    assert result.discoveries[0] == word
    assert 0.02 < np.mean(result.p_value < 0.05) < 0.09
    assert (result.distance != bnglove.differences(documents, groups).distance).any()
    assert "informed by" in result.method


def test_differences_say_that_a_prior_was_ignored():
    with pytest.warns(UserWarning, match="predicts next to nothing"):
        bnglove.differences(
            LANGUAGE.documents(1000), np.arange(1000) % 2, prior=shuffled(LANGUAGE.prior())
        )
