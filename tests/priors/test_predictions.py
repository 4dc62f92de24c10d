"""The two regressions against plain Python."""

import numpy as np
import pytest
from scipy.optimize import minimize

import bnglove
from bnglove.priors import pretrained, spelling
from tests.priors.families import language


def plain_ngrams(word):
    """Return each n-gram with its position."""
    marked, found = f"\x02{spelling.letters_of(word)}\x03", {}
    for size in range(1, 8):
        for start in range(len(marked) - size + 1):
            is_last = start + size == len(marked)
            if size > 2 or (size == 2 and is_last) or ord(marked[start]) >= 0x3400:
                position = 1 if start == 0 else 2 if is_last else 0
                found[marked[start : start + size]] = size / len(marked), position
    return found


WORDS = [
    "banana",
    "Bananas",
    "a",
    "",
    "naïve",
    "naive",
    "東京",
    "東京都",
    "영화는",
    "영화가",
    "x" * 99,
]


def test_ngrams_are_those_of_plain_slicing():
    found, hashes = spelling.ngrams_of(WORDS), []
    for number, word in enumerate(WORDS):
        own, expected = found.chosen(found.words == number), sorted(plain_ngrams(word).values())
        pairs = sorted(zip(own.coverages.tolist(), own.positions.tolist(), strict=True))
        assert np.array(pairs) == pytest.approx(np.array(expected))
        hashes.append(set(own.hashes.tolist()))
    for first, one in zip(WORDS, hashes, strict=True):
        for second, other in zip(WORDS, hashes, strict=True):
            assert len(one & other) == len(plain_ngrams(first).keys() & plain_ngrams(second).keys())


def test_korean_syllables_come_apart():
    assert len(spelling.letters_of("봤다")) == 5
    assert plain_ngrams("가다").keys() & plain_ngrams("간다").keys() >= {
        "\x02" + spelling.letters_of("가")
    }


def test_spelling_predicts_from_the_other_words_alone():
    words, rng = [*language(8).words, "unrelated"], np.random.default_rng(0)
    n_known = len(words) - 4
    weights, vectors = rng.random(n_known), language(8).vectors[:n_known].astype(np.float32)
    of_words = list(map(plain_ngrams, words))

    design = {}
    for row, own in enumerate(of_words):
        for ngram, (coverage, position) in own.items():
            others = [n for n in range(n_known) if n != row and ngram in of_words[n]]
            if others:
                shares = np.array([of_words[n][ngram][0] ** 2 * weights[n] for n in others])
                by_coverage = np.digitize(np.float32(coverage), [0.3, 0.45, 0.6])
                kind = by_coverage, np.digitize(len(others), [2, 4, 12, 50]), position
                column = design.setdefault(kind, np.zeros((len(words), vectors.shape[1])))
                column[row] += shares @ vectors[others] / (shares.sum() + 0.1)
    design = np.array(list(design.values()))
    known = design[:, :n_known].reshape(len(design), -1)
    variance = float(np.square(vectors).mean())
    thresholds = 3 * np.sqrt(variance) * np.linalg.norm(known, axis=1)

    def loss(a):
        return (
            np.square(a @ known - vectors.ravel()).sum() + 30 * variance * a @ a
        ) / 2 + thresholds @ a

    best = minimize(loss, np.zeros(len(known)), bounds=[(0, None)] * len(known), tol=1e-14).x
    expected = np.tensordot(best, design, 1)

    regression, index = (
        kind(words[:n_known], weights)
        for kind in (spelling.SpellingRegression, spelling.NgramIndex)
    )
    unseen = index.predict(words[n_known:], vectors, regression.coefficients_for_unseen(vectors))
    found = np.vstack([regression.predict(vectors), unseen])
    assert found == pytest.approx(expected, abs=1e-4)
    assert np.corrcoef(found[:n_known].ravel(), vectors.ravel())[0, 1] > 0.8


@pytest.mark.parametrize("width", [6, 70])
def test_ridge_regression_leaves_each_word_out(width):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(45, width)).astype(np.float32)
    features[3] = 0
    vectors = (features[:40, :3] + rng.normal(0, 0.5, (40, 3))).astype(np.float32)
    regression = pretrained.RidgeRegression(features[:40])
    unseen = features[40:] @ regression.coefficients_for_unseen(vectors)
    found = np.vstack([regression.predict(vectors), unseen])

    (ridge,) = regression._leverages
    for row in range(45):
        others = np.arange(40) != row
        x, y = features[:40][others].astype(float), vectors[others]
        expected = features[row] @ np.linalg.solve(x.T @ x + ridge * np.eye(width), x.T @ y)
        assert found[row] == pytest.approx(expected, abs=2e-3)


def test_a_wide_prior_keeps_its_cosines():
    prior = language().prior(width=400, noise=0.05)
    features = pretrained.Pretrained.of(prior, prior.words).features_of(prior.words)
    assert features.shape == (300, 256)
    assert language().recovery(bnglove.Embedding(features, prior.words)) > 0.98


def test_a_prior_is_matched_in_any_case():
    index = bnglove.Embedding(np.eye(4), ["Paris", "PARIS", "us", "US"])._index
    assert pretrained.places_in(index, ["paris", "US", "Us", "rome"]).tolist() == [0, 3, 2, -1]
