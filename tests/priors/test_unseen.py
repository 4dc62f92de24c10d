"""`Fit.infer_vectors`."""

import functools
import pickle

import numpy as np
import pytest
from scipy import sparse

import bnglove
from bnglove.embedding.geometry import unit_vectors
from bnglove.priors import unseen
from tests.helpers import central_differences
from tests.priors.families import language, shuffled

LANGUAGE = language()
KNOWN, UNSEEN = LANGUAGE.words[:240], LANGUAGE.words[240:]


@functools.cache
def fit_with(has_prior=False):
    counts = bnglove.count(LANGUAGE.documents(6000), vocabulary=KNOWN)
    return bnglove.fit(counts, prior=LANGUAGE.prior() if has_prior else None)


def recovery(fit, vectors):
    """The correlation of the unseen words' cosines with the known ones, and the true cosines."""
    true = unit_vectors(LANGUAGE.vectors)
    found = unit_vectors(vectors) @ unit_vectors(fit.embedding.vectors).T
    return np.corrcoef(found.ravel(), (true[240:] @ true[:240].T).ravel())[0, 1]


def disguised(corpus):
    """Give the unseen words names that say nothing."""
    names = {word: chr(0x4E00 + n) for n, word in enumerate(UNSEEN)}
    return list(names.values()), [[names.get(word, word) for word in each] for each in corpus]


def test_the_gradient_is_that_of_the_value():
    rng = np.random.default_rng(0)
    start = unseen.Unseen(rng.normal(size=(3, 4)), rng.random((3, 4)), rng.normal(size=(4, 4)))
    partners = sparse.csr_array(rng.poisson(0.5, (3, 20)) * 0.7)
    problem = start, 1 + rng.random(3), partners, rng.normal(size=(20, 4)), rng.normal(size=20)
    steps = rng.normal(size=12)
    expected = central_differences(lambda at: unseen.negative_log_posterior(at, *problem)[0], steps)
    assert unseen.negative_log_posterior(steps, *problem)[1] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("has_prior", [False, True])
def test_spelling_and_the_prior_place_a_word_with_no_text(has_prior):
    inferred = fit_with(has_prior).infer_vectors(UNSEEN)
    assert isinstance(inferred, bnglove.Embedding)
    assert not inferred.uses.any()
    assert recovery(fit_with(has_prior), inferred.vectors) > 0.8


def test_more_contexts_give_truer_vectors_and_narrower_intervals():
    fit, scores, widths = fit_with(), [], []
    for n_documents in (100, 3000):
        names, documents = disguised(LANGUAGE.documents(n_documents, seed=1))
        inferred = fit.infer_vectors(
            names, [*documents, [*names, KNOWN[0]], *([n, "x", KNOWN[0]] for n in names)]
        )
        scores.append(recovery(fit, inferred.vectors))
        widths.append(np.mean([np.ptp(inferred.similarity_interval(n, KNOWN[1])) for n in names]))
    assert 0.3 < scores[0] < 0.8 < scores[1]
    assert widths[1] < 0.7 * widths[0]
    assert inferred.uses[0] == sum(each.count(names[0]) for each in documents) + 2


def test_uses_that_share_a_document_are_less_evidence():
    uses = [[*5 * KNOWN[n : n + 1], "猫", *5 * KNOWN[n + 1 : n + 2]] for n in 25 * [0, 2, 4, 6]]
    apart, together = (
        fit_with().infer_vectors("猫", iter(text))
        for text in (uses, [[word for use in uses for word in use]])
    )
    assert together["猫"] == pytest.approx(apart["猫"])
    spreads = [each._draw("猫", 100).var(axis=0).sum() for each in (apart, together)]
    assert 4 < spreads[1] / spreads[0] < 1 + 99 * unseen._WITHIN_A_DOCUMENT
    corpus = bnglove.Corpus([["a", "b", "a", "a"], ["x"], ["b", "a", "b"], []])
    assert unseen._pairs_in_documents(corpus, ["b", "c", "a"], 1).tolist() == [2, 0, 6]


@pytest.mark.slow
@pytest.mark.parametrize("n_documents", [0, 200])
@pytest.mark.parametrize("has_prior", [False, True])
def test_intervals_hold_what_much_more_text_gives(n_documents, has_prior):
    fit, rng = fit_with(has_prior), np.random.default_rng(0)
    inferred = fit.infer_vectors(
        UNSEEN, LANGUAGE.documents(n_documents, 1) if n_documents else None
    )
    settled, is_covered = fit.infer_vectors(UNSEEN, LANGUAGE.documents(20_000, seed=2)), []
    widths = []
    for word, other in zip(UNSEEN * 3, rng.choice(KNOWN, 180).tolist(), strict=True):
        low, high = inferred.similarity_interval(word, other)
        widths.append(high - low)
        is_covered.append(
            low < unit_vectors(settled[word]) @ unit_vectors(fit.embedding[other]) < high
        )
    assert np.mean(is_covered) > 0.85
    assert np.mean(widths) < 1.5  # of the 2 that any cosine lies within


def test_known_words_keep_their_vectors_and_unknown_ones_are_named():
    fit = fit_with()
    with pytest.warns(UserWarning, match="nothing is known of '猫'"):
        inferred = fit.infer_vectors([KNOWN[0], UNSEEN[0], "猫", UNSEEN[0]])
    assert inferred.words == [KNOWN[0], UNSEEN[0], "猫"]
    assert (inferred[KNOWN[0]] == fit.embedding[KNOWN[0]]).all()
    assert inferred.neighbours(KNOWN[0]) == fit.neighbours(KNOWN[0])
    assert np.ptp(inferred.similarity_interval("猫", KNOWN[0])) > 1.2
    assert fit.infer_vectors(KNOWN[0], [KNOWN]).words == KNOWN[:1]

    nearest = inferred.neighbours(UNSEEN[0], 5)
    assert sum(each.word.startswith(UNSEEN[0][:5]) for each in nearest) >= 2
    assert all(each.low < each.similarity <= each.high for each in nearest)
    assert type(pickle.loads(pickle.dumps(inferred))) is bnglove.Embedding
    with pytest.raises(KeyError, match="not in the vocabulary"):
        inferred.neighbours("never asked for")
    with pytest.raises(ValueError, match="words is empty"):
        fit.infer_vectors([])


def test_pretrained_vectors_may_come_later():
    prior, (names, _) = LANGUAGE.prior(), disguised([])
    later = bnglove.Embedding(prior.vectors, KNOWN + names)
    for fit in (fit_with(False), fit_with(True)):
        assert recovery(fit, fit.infer_vectors(names, prior=later).vectors) > 0.85
    with pytest.raises(ValueError, match="has 7 dimensions, and the prior of the fit had 30"):
        fit_with(True).infer_vectors(names, prior=LANGUAGE.prior(width=7))
    with pytest.raises(ValueError, match="different vectors for the words that they share"):
        fit_with(True).infer_vectors(names, prior=shuffled(prior))


def test_spelling_serves_in_full_for_a_word_that_the_prior_lacks():
    prior = bnglove.Embedding(LANGUAGE.prior()[KNOWN], KNOWN)
    fit = bnglove.fit(fit_with().model.counts, subwords=True, prior=prior)
    assert recovery(fit, fit.infer_vectors(UNSEEN).vectors) > 0.8
