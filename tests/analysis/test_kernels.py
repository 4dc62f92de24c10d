"""Each kernel against plain Python."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import false_discovery_control
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import bnglove
from bnglove.analysis import context_kernels, contexts, inference
from bnglove.analysis.concordance import Concordance
from bnglove.analysis.embedding_regression import Study
from bnglove.analysis.kernels import fit_ramps, sums_by_cell
from bnglove.analysis.question import Question
from bnglove.analysis.vector_options import Vectors
from bnglove.corpus.documents import token_stream
from bnglove.embedding.geometry import unit_vectors
from bnglove.posterior.contrasts import adjusted_for_many
from tests.analysis.senses import TARGETS, corpus_of, true_vectors


def random_text(seed):
    rng = np.random.default_rng(seed)
    documents = [[f"w{n}" for n in rng.zipf(1.1, size) % 150] for size in rng.integers(1, 400, 40)]
    order = rng.permutation(40)[:35]
    text = Concordance.of(token_stream(documents), order, bnglove.Tokenizer())
    return text, [documents[number] for number in order]


def plain_window(tokens, start, length, skipped, known, is_ring):
    """Return the known words nearby, by their signed distance."""
    window = {}
    for distance in range(1, 11):
        for side, place in ((-1, start - distance), (1, start + length - 1 + distance)):
            word = tokens[place % len(tokens)]
            if (is_ring or 0 <= place < len(tokens)) and word not in skipped and word in known:
                window[side * distance] = word
    return window


def plain_context(window, vectors):
    bag = sum(vectors[w][:48] / (np.sqrt(abs(d)) if abs(d) > 2 else 1) for d, w in window.items())
    beside = np.zeros(32)
    for distance, part in ((-1, slice(48, 80)), (1, slice(80, 112))):
        beside += vectors[window[distance]][part] if distance in window else 0
    return np.r_[bag / np.linalg.norm(bag), beside]


def plain_views(windows, rows, weights, sources, vectors, shares):
    """`rows` has each use's row among the documents, which have `weights` and `sources`."""
    contexts = np.array([plain_context(each, vectors) for each in windows])
    averaging = np.eye(len(weights))[rows].T / np.bincount(rows)[:, None]
    of_uses = weights @ averaging

    directions = unit_vectors(contexts * np.r_[np.ones(48), np.full(32, 2)])
    mean = of_uses @ directions
    usual, other = (np.exp(-3 * np.square(directions - m).sum(axis=1)) for m in (mean, 0))
    chances = other / (usual + other)

    collocates = []
    for word, share in shares.items():
        seen = np.array([list(each.values()).count(word) for each in windows])
        rate, n_sources = of_uses @ seen, len(set(sources[rows[seen > 0]]))
        gain = (min(1, 1e-4 / share) / (rate + 0.02)) ** 0.25
        if n_sources >= 3 and rate > 2 * 20 * share:
            collocates.append((gain**2 * rate * (1 - 1 / n_sources), averaging @ seen * gain))
    collocates = [column for _, column in sorted(collocates, key=lambda each: -each[0])[:80]]
    second = (chances / (of_uses @ chances))[:, None] * directions
    return averaging @ contexts, averaging @ second, np.reshape(collocates, (-1, len(weights))).T


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("typed", ["w1", "w7", "w1 w2", "w1 w1", "w1|w3|w2 w4"])
@pytest.mark.parametrize("is_ring", [False, True])
def test_the_views_of_the_documents(seed, typed, is_ring):
    (text, documents), members, rng = random_text(seed), typed.split("|"), np.random.default_rng(0)
    table = rng.normal(size=(121, context_kernels.TABLE_WIDTH)).astype(np.float32) / 10
    table[-1] = 0
    vectors, sources = dict(zip(text.index.words, table[:-1], strict=False)), np.arange(35) // 3
    shares = dict(zip(vectors, 10 ** rng.uniform(-6, -2.5, 120), strict=True))

    windows, of_uses = [], []
    for number, tokens in enumerate(documents):
        spans = sorted(
            (n, len(phrase))
            for phrase in map(str.split, members)
            for n in range(len(tokens))
            if tokens[n : n + len(phrase)] == phrase
        )
        for start, length in spans:
            is_overlapping = any(other < start < other + n for other, n in spans)
            window = plain_window(tokens, start, length, members, vectors, is_ring)
            if window and not is_overlapping:
                windows.append(window)
                of_uses.append(number)
    used, rows, counts = np.unique(of_uses, return_inverse=True, return_counts=True)
    worths = 1 / (1 + np.arange(35) % 2)
    totals = np.bincount(sources[used], counts * worths[used])[sources[used]]
    weights = counts * worths[used] * np.minimum(1, totals**-0.75)
    weights /= weights.sum()
    expected = plain_views(windows, rows, weights, sources[used], vectors, shares)

    study = Study(text, SimpleNamespace(sources=sources, worths=worths), table, {}, 0.9, 1)
    vars(study).update(rings=text.lengths * is_ring, are_lengths_unequal=False)
    vars(study).update(_shares=np.array(list(shares.values())), most_tested_uses=len(text.ids))
    got = study.rows(text.find(typed, members))
    assert got.documents.tolist() == used.tolist()
    assert got.weights == pytest.approx(weights)
    assert got.views[:, :2] == pytest.approx(np.stack(expected[:2], axis=1), abs=1e-5)
    collocates = got.views[:, 2]  # in any order
    assert collocates @ collocates.T == pytest.approx(expected[2] @ expected[2].T, 1e-4, 1e-6)


def test_removing_the_rescaling():
    rng = np.random.default_rng(0)
    views, weights = rng.normal(1, size=(9, 3, 80)).astype(np.float32), rng.dirichlet(np.ones(9))
    expected = views.copy()
    for view, seam in enumerate([48, 48, 80]):
        centre, is_first = weights @ views[:, view], np.arange(80) < seam
        axes = unit_vectors(np.array([centre * is_first, centre * ~is_first]))
        expected[:, view] -= (views[:, view] - centre) @ axes.T @ axes
    context_kernels.remove_rescaling(weights, views)
    assert views == pytest.approx(expected, abs=1e-5)


def test_the_index_holds_every_use():
    text, documents = random_text(0)
    assert (np.diff(text.frequencies) <= 0).all()
    assert text.lengths.tolist() == list(map(len, documents))
    for word in text.index.words:
        expected = [n for n, tokens in enumerate(documents) for token in tokens if token == word]
        places = text.find(word).places
        assert text.documents_of(places).tolist() == expected
        assert {text.index.words[number] for number in text.ids[places]} == {word}


def test_sums_by_cell_are_a_product_of_matrices():
    rng = np.random.default_rng(0)
    counts = sparse.csr_array(rng.poisson(0.3, (7, 50)).astype(float))
    weights, cells = rng.random(50), rng.integers(4, size=50)
    found = sums_by_cell((counts.indptr, counts.indices, counts.data), weights, cells, 5)
    assert found == pytest.approx(counts @ (weights[:, None] * np.eye(5)[cells]))


def test_discriminants_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(40, 12, 6)) + rng.normal(size=(40, 1, 6)) * [3, 2, 1, 0, 0, 0]
    samples = samples @ np.linalg.qr(rng.normal(size=(6, 6)))[0] * np.linspace(1, 2, 6)
    peer = LinearDiscriminantAnalysis(solver="eigen")
    expected = peer.fit(samples.reshape(-1, 6), np.arange(40).repeat(12)).scalings_[:, :3]
    cosines = unit_vectors(contexts._discriminants(samples, 3).T) @ unit_vectors(expected.T).T
    assert np.abs(cosines.diagonal()) == pytest.approx(1, abs=1e-3)


def plain_evidence(study, uses, number):
    """Return a word's grams and numbers under one blocking, but for the noise and the midpoint."""
    design, comparison, (documents, weights, views) = (
        study.design,
        study.comparison,
        study.rows(uses),
    )
    matrix = design.covariates.matrix().toarray()[documents]
    inverse = np.linalg.pinv((matrix.T * weights) @ matrix, 1e-10)
    remover = np.eye(len(documents)) - matrix @ inverse @ (matrix.T * weights)
    contrasts, views = (
        remover @ design.coding[design.cells[documents]],
        remover @ views.swapaxes(0, 1),
    )
    values, axes = np.linalg.eigh((contrasts.T * weights) @ contrasts)
    basis = contrasts @ axes / np.sqrt(values)
    tested, signal = basis, comparison.codes[design.groups[documents]]
    if design.is_trend:
        median = np.abs(np.cumsum(np.bincount(design.levels[documents], weights)) - 0.5).argmin()
        tested, signal = contrasts, signal * (design.levels[documents] > median)[:, None]

    units, blocks, n_blocks, _ = design.all_blockings[number]
    scaled = weights.copy()
    for unit in np.unique(units[documents]):
        rows = units[documents] == unit
        weighted = contrasts[rows].T * weights[rows]
        moments = weighted @ matrix[rows]
        leverage = np.trace(moments @ inverse @ moments.T) / np.trace(weighted @ contrasts[rows])
        scaled[rows] /= np.sqrt(1 - min(leverage, 0.9))
    used = list(dict.fromkeys(blocks[documents]))
    merging = np.eye(len(used) + 1)[[[*used, b].index(b) for b in range(n_blocks)]]

    def scores(table, influences=None):
        by_block = np.einsum(
            "db,dj,dk->bjk", merging[blocks[documents]], tested, (table.T * scaled).T
        )
        if influences is not None:
            by_block -= np.tensordot(merging.T, (tested.T * weights) @ contrasts @ influences, 1)
        return ((tested.T * weights) @ table).ravel(), by_block.reshape(len(by_block), -1)

    influences = [None] * 3
    for view, shift in enumerate(comparison.shift):
        fitted = contrasts @ shift
        share = np.clip(
            (weights @ (fitted * views[view])).sum() / (weights @ fitted**2).sum(), 0, 1
        )
        views[view] -= share * fitted
        influences[view] = share * comparison.influences[number, view, :n_blocks]
    found = list(map(scores, views, influences))
    errors = scores(views[0] - basis @ (basis.T * weights) @ views[0], influences[0])[1]
    grams = [z @ z.T * (1 - np.eye(len(z))) for z in (found[1][1], found[2][1], errors)]
    numbers = [np.square(each).sum() for each in scores(remover @ signal)]
    numbers.append(4 * np.square(errors @ unit_vectors(found[0][0][None])[0]).sum())
    return np.array(grams), numbers + [total @ total - np.square(z).sum() for total, z in found]


def evidence_of(study, uses):
    evidence = [inference.Evidence.blank(1, 65) for _ in study.design.all_blockings]
    study.comparison.write_evidence(study.rows(uses), 0, evidence)
    return evidence


@pytest.mark.parametrize("is_adjusted", [False, True])
@pytest.mark.parametrize(
    "compared", [{"by": "town"}, {"over": "year"}, {"by": "town", "over": "year"}]
)
def test_the_evidence_is_that_of_weighted_least_squares(corpus, compared, is_adjusted):
    noise = np.random.default_rng(0).random(len(corpus))
    covariates = {"noise": noise, "kind": np.where(noise % 0.1 < 0.05, "a", "b")}
    question = Question.of(
        corpus, **compared, independent="speaker", adjust_for=covariates if is_adjusted else None
    )
    study = Vectors(true_vectors(), False, None).study(question)
    for word in ("w0", "w9", "t3_1"):
        uses = study.text.find(word)
        for number, ((grams,), (numbers,)) in enumerate(evidence_of(study, uses)):
            expected, expected_numbers = plain_evidence(study, uses, number)
            size = expected.shape[1]
            for gram, own in zip(grams[[0, 1, 4], :size, :size], expected, strict=True):
                assert gram == pytest.approx(own, abs=1e-3 * np.abs(own).max())
            assert numbers[[0, 1, 2, 6, 7, 8]] == pytest.approx(expected_numbers, 2e-3, 1e-7)


def test_the_midpoint_leaves_out_each_block_with_itself(result):
    study = result._study
    documents, weights, means = study.document_means(uses := study.text.find("w0"))
    groups, blocks = study.design.groups[documents], study.design.blockings[0].blocks[documents]
    weights = weights * (1 - np.bincount(groups, weights)[groups])
    pairs = np.outer(weights, weights) * np.not_equal.outer(blocks, blocks)
    expected = np.average(means @ means.T, weights=pairs)
    assert evidence_of(study, uses)[0].numbers[0, 3] == pytest.approx(expected, 1e-5)


def test_the_shift_is_that_of_all_the_references_together(trend):
    study, rows = trend._study, []
    for uses in study.references:
        documents, weights, views = study.rows(uses)
        table = np.c_[study.design.coding[study.design.levels[documents]], views[:, 0], views[:, 1]]
        rows.append((table - weights @ table) * np.sqrt(weights * len(uses.places) ** 0.5)[:, None])
    expected = np.linalg.lstsq(np.vstack(rows)[:, :3], np.vstack(rows)[:, 3:], None)[0]
    assert np.hstack(study.comparison.shift) == pytest.approx(expected, abs=1e-5)
    assert study.comparison.influences.sum(axis=2) == pytest.approx(0, abs=1e-5)


def test_the_pooled_noise_gives_the_usual_sd_when_all_units_are_alike():
    corpus = corpus_of(np.full((240, 1), 0.4), 0, 40)
    study = bnglove.differences(corpus, np.arange(240) % 2, words="w0")._study
    grams = np.vstack([evidence_of(study, study.text.find(word))[0].grams for word in TARGETS])
    sds = np.sqrt(inference._variances(grams))
    assert (sds[:, 2:4] / sds[:, :2]).mean(axis=0) == pytest.approx(1, abs=0.1)


def test_the_side_vectors_are_the_svd_of_the_pmi_of_adjacent_words():
    ids = np.r_[np.random.default_rng(0).zipf(1.3, 5000) % 101 - 1]
    shares, counts = np.bincount(ids[ids >= 0])[:90] / len(ids), np.zeros((101, 101))
    np.add.at(counts, (ids[:-1], ids[1:]), 1)
    counts = counts[:90, :90]
    ratios = counts * counts.sum() / np.outer(counts.sum(axis=1), counts.sum(axis=0))
    left, values, right = np.linalg.svd(np.log(np.maximum(ratios, 1)))
    for got, side in zip(contexts._side_vectors(ids, shares, 0, 1), (left, right.T), strict=True):
        expected = contexts._directions((side * np.sqrt(values))[:, :32], shares, 32)
        assert got @ got.T == pytest.approx(expected @ expected.T, abs=0.01)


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
    gram = scores @ scores.T * (1 - np.eye(64, dtype=np.float32))[None]
    signs = rng.choice([-1.0, 1.0], (200_000, 64))
    flipped = np.square(signs @ scores).sum(axis=1) - np.square(scores).sum()
    tails = np.array([0.2, 0.05, 0.01, 0.001])
    got = inference._p_values(np.quantile(flipped, 1 - tails), np.repeat(gram, 4, axis=0))
    assert got == pytest.approx(tails, rel=0.25)


def test_q_values_are_scipys():
    p_values = np.round(np.random.default_rng(0).random(200) ** 3, 3)
    assert adjusted_for_many(p_values) == pytest.approx(false_discovery_control(p_values))
