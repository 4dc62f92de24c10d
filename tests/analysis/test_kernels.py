"""Each kernel against plain Python."""

import itertools

import numpy as np
import pytest
from scipy.stats import false_discovery_control
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import bnglove
from bnglove.analysis import context_kernels, contexts, inference
from bnglove.analysis.concordance import Concordance
from bnglove.analysis.kernels import fit_ramps, subtract_products
from bnglove.corpus.documents import token_stream
from bnglove.embedding.geometry import unit_vectors
from tests.analysis.senses import TARGETS, corpus_of


def random_text(seed):
    rng = np.random.default_rng(seed)
    documents = [[f"w{n}" for n in rng.zipf(1.5, size) % 30] for size in rng.integers(1, 90, 40)]
    order = rng.permutation(40)[:35]
    text = Concordance.of(token_stream(documents), order, bnglove.Tokenizer())
    return text, [documents[number] for number in order]


def plain_context(tokens, start, length, skipped, vectors, is_ring):
    total = np.zeros(48)
    beside = np.zeros(16)
    for distance in range(1, 11):
        for place in (start - distance, start + length - 1 + distance):
            word = tokens[place % len(tokens)]
            if (is_ring or 0 <= place < len(tokens)) and word not in skipped and word in vectors:
                bag, before, after = np.split(vectors[word], [48, 64])
                total += bag / (np.sqrt(distance) if distance > 2 else 1)
                if distance == 1:
                    beside += before if place < start else after
    return np.r_[total / np.linalg.norm(total), beside] if total.any() else None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("typed", ["w1", "w7", "w1 w2", "w1 w1", "w1|w3|w2 w4"])
@pytest.mark.parametrize("is_ring", [False, True])
def test_document_means(seed, typed, is_ring):
    (text, documents), members = random_text(seed), typed.split("|")
    table = (
        np.random.default_rng(seed).normal(size=(7, context_kernels.TABLE_WIDTH)).astype(np.float32)
    )
    table[-1] = 0
    vectors, units = dict(zip(text.index.words, table[:-1], strict=False)), np.arange(35) // 3

    found = {}
    for number, tokens in enumerate(documents):
        spans = sorted(
            (n, len(phrase))
            for phrase in map(str.split, members)
            for n in range(len(tokens))
            if tokens[n : n + len(phrase)] == phrase
        )
        for start, length in spans:
            is_overlapping = any(other < start < other + n for other, n in spans)
            each = plain_context(tokens, start, length, members, vectors, is_ring)
            if each is not None and not is_overlapping:
                found.setdefault(number, []).append(each)
    worths = 1 / (1 + np.arange(35) % 2)
    counts = np.array(list(map(len, found.values()))) * worths[list(found)]
    weights = counts / np.sqrt(np.bincount(units[list(found)], counts))[units[list(found)]]

    uses = text.find(typed, members)
    got = context_kernels.document_means(
        text.ids,
        text.documents_of(uses.places),
        units,
        worths,
        text.lengths * is_ring,
        *uses[1:],
        table,
    )
    assert got[0].tolist() == list(found)
    assert got[1] == pytest.approx(weights / weights.sum())
    assert got[2] == pytest.approx(np.array([np.mean(c, axis=0) for c in found.values()]), abs=1e-6)


def test_removing_the_rescaling():
    rng = np.random.default_rng(0)
    means, weights = rng.normal(1, size=(9, 64)).astype(np.float32), rng.dirichlet(np.ones(9))
    centre, is_bag = weights @ means, np.arange(64) < 48
    axes = unit_vectors(np.array([centre * is_bag, centre * ~is_bag]))
    expected = means - (means - centre) @ axes.T @ axes
    context_kernels.remove_rescaling(weights, means)
    assert means == pytest.approx(expected, abs=1e-5)


def test_the_index_holds_every_use():
    text, documents = random_text(0)
    assert (np.diff(text.frequencies) <= 0).all()
    assert text.lengths.tolist() == list(map(len, documents))
    for word in text.index.words:
        expected = [n for n, tokens in enumerate(documents) for token in tokens if token == word]
        places = text.find(word).places
        assert text.documents_of(places).tolist() == expected
        assert {text.index.words[number] for number in text.ids[places]} == {word}


def test_discriminants_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(40, 12, 6)) + rng.normal(size=(40, 1, 6)) * [3, 2, 1, 0, 0, 0]
    samples = samples @ np.linalg.qr(rng.normal(size=(6, 6)))[0] * np.linspace(1, 2, 6)
    peer = LinearDiscriminantAnalysis(solver="eigen")
    expected = peer.fit(samples.reshape(-1, 6), np.arange(40).repeat(12)).scalings_[:, :3]
    cosines = unit_vectors(contexts._discriminants(samples, 3).T) @ unit_vectors(expected.T).T
    assert np.abs(cosines.diagonal()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("adjust_for", [None, ["speaker"]])
@pytest.mark.parametrize(
    ("question", "column"), [(bnglove.differences, "town"), (bnglove.trends, "year")]
)
def test_scores_are_those_of_weighted_least_squares(corpus, question, column, adjust_for):
    noise = np.random.default_rng(0).random(len(corpus))
    covariates = adjust_for and {"noise": noise, "kind": np.where(noise % 0.1 < 0.05, "a", "b")}
    study = question(
        corpus, column, words="w0", independent="speaker", adjust_for=covariates
    )._study
    design, uses = study.design, study.text.find("w0")
    documents, weights, means = study.document_means(uses)

    matrix = design.covariates.matrix().toarray()[documents]
    inverse = np.linalg.pinv((matrix.T * weights) @ matrix, 1e-10)
    remover = np.eye(len(documents)) - matrix @ inverse @ (matrix.T * weights)
    contrasts, residuals = remover @ design.coding[design.levels[documents]], remover @ means
    units, blocks, n_blocks, *_ = design.blockings[-1]  # the periods, which cross the speakers
    expected = np.zeros((n_blocks + 1, contrasts.shape[1], means.shape[1]))
    for unit in np.unique(units[documents]):
        rows = units[documents] == unit
        weighted = contrasts[rows].T * weights[rows]
        moments = weighted @ matrix[rows]
        leverage = np.trace(moments @ inverse @ moments.T) / np.trace(weighted @ contrasts[rows])
        block = blocks[documents[rows][0]]
        expected[block] += weighted @ residuals[rows] / np.sqrt(1 - min(leverage, 0.9))
        expected[-1] += weighted @ residuals[rows]

    got = study.regressions([uses])[-1]
    assert got.scores[0] == pytest.approx(expected, abs=1e-6)
    information = (contrasts.T * weights) @ contrasts
    assert got.information[0, -1, :, :-1] == pytest.approx(information, abs=1e-6)

    groups = design.levels[documents]
    if design.is_trend:
        groups = groups > np.abs(np.cumsum(np.bincount(groups, weights)) - 0.5).argmin()
    weights = weights * (1 - np.bincount(groups, weights)[groups.astype(int)])
    pairs = np.outer(weights, weights) * np.not_equal.outer(*[blocks[documents]] * 2)
    assert got.square_norms[0] == pytest.approx(np.average(means @ means.T, weights=pairs), 1e-5)


@pytest.mark.parametrize(("left", "right"), [((3, 5), (1, 1)), ((3, 1), (1, 4)), ((3, 4), (3, 1))])
def test_subtracting_products(left, right):
    rng = np.random.default_rng(0)
    out, left, right = (
        rng.random((3, 5, 2, 48)),
        rng.random((*left, 2, 3)),
        rng.random((*right, 2, 48)),
    )
    expected, products = out.copy(), left[..., :2] @ right
    expected[:, : products.shape[1]] -= products
    subtract_products(out, left, right)
    assert out == pytest.approx(expected)


def test_the_pooled_noise_gives_the_usual_sd_when_all_units_are_alike():
    corpus = corpus_of(np.full((240, 1), 0.4), 0, 40)
    study = bnglove.differences(corpus, np.arange(240) % 2, words="w0")._study
    (found,) = study.regressions(list(map(study.text.find, TARGETS)))
    pooled = np.square(inference._gram(found.noise[..., :-1])).sum(axis=(1, 2))
    pooled *= np.subtract(*inference._squares(found.information[..., :-1]))
    flipped = np.square(inference._gram(found.scores[:, :-1])).sum(axis=(1, 2))
    assert np.sqrt(pooled / flipped).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("n_documents", [150, 1500])  # with more, a block outgrows its roots
def test_many_groups_give_the_same_results_by_the_roots(n_documents, monkeypatch):
    corpus = corpus_of(np.random.default_rng(0).random((n_documents, 1)), 0, 40)
    options = {"adjust_for": {"x": np.sin(np.arange(n_documents))}, "words": TARGETS[:5]}

    def numbers(threads):
        found = bnglove.differences(corpus, np.arange(n_documents) % 15, threads=threads, **options)
        return np.array([found.p_value, found.distance, found.low, found.high])

    by_roots = numbers(1)
    assert by_roots.shape == (4, 5)
    np.testing.assert_array_equal(numbers(3), by_roots)
    monkeypatch.setattr("bnglove.analysis.word_regressions._MANY_CONTRASTS", 99)
    np.testing.assert_allclose(by_roots, numbers(1), rtol=1e-3, atol=1e-6)


def test_ramps():
    rng = np.random.default_rng(0)
    times, shares, values = np.sort(rng.random(12)), rng.dirichlet(np.ones(12)), rng.normal(size=12)
    values -= shares @ values
    starts, ends, slopes, explained = fit_ramps(times, shares, shares * values)
    assert list(zip(starts, ends, strict=True)) == list(itertools.combinations(range(12), 2))
    for start, end, slope, variance in zip(starts, ends, slopes, explained, strict=True):
        ramp = np.interp(times, times[[start, end]], [0, 1])
        line = np.polyfit(ramp, values, 1, w=np.sqrt(shares))
        assert (slope, variance) == pytest.approx((line[0], shares @ np.polyval(line, ramp) ** 2))


def test_p_values_are_near_those_of_flipping_signs():
    rng = np.random.default_rng(0)
    scores = (rng.normal(size=(64, 20)) * 0.8 ** np.arange(20)).astype(np.float32)
    gram, signs = inference._gram(scores[None]), rng.choice([-1.0, 1.0], (200_000, 64))
    flipped = np.square(signs @ scores).sum(axis=1) - np.square(scores).sum()
    tails = np.array([0.2, 0.05, 0.01, 0.001])
    got = inference._p_values(np.quantile(flipped, 1 - tails), np.repeat(gram, 4, axis=0))
    assert got == pytest.approx(tails, rel=0.25)


def test_q_values_are_scipys():
    p_values = np.round(np.random.default_rng(0).random(200) ** 3, 3)
    assert inference.q_values(p_values) == pytest.approx(false_discovery_control(p_values))
