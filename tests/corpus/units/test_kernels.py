"""Each kernel and each measure against plain Python."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from bnglove._utils.native import native
from bnglove.corpus.documents import token_stream
from bnglove.corpus.units import kernels
from bnglove.corpus.units.communities import Bags
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.louvain import louvain
from bnglove.corpus.units.resemblance import RarePairs
from tests.corpus.units.sources import rows_of, tokens_of


def random_documents(seed, n_words=60):
    rng = np.random.default_rng(seed)
    return [rng.integers(n_words, size=size).tolist() for size in rng.integers(0, 150, 30)]


def stream_of(documents):
    return np.array([word for each in documents for word in (*each, -1)], np.int32)


def bags_of(documents):
    lengths = np.array(list(map(len, documents)))
    return Bags.of(token_stream(documents), lengths, *[np.arange(len(documents))] * 2)


@pytest.mark.parametrize("seed", range(3))
def test_sketches(seed):
    documents, rng, base = random_documents(seed), np.random.default_rng(seed), 0x9E3779B97F4A7C15
    codes = (rng.integers(2**32, size=60) << 8 | rng.integers(1, 40, 60)) * (np.arange(60) % 7 > 0)

    expected = np.full((31, 16), native.EMPTY_BIN, np.uint32)
    for row, document in enumerate(documents):
        kept = [int(codes[word]) for word in document if codes[word]]
        for end in range(1, len(kept) + 1):
            runs = (kept[start:end] for start in reversed(range(end)))
            if run := next((each for each in runs if sum(c & 255 for c in each) >= 90), None):
                value = sum(code * base**n for n, code in enumerate(reversed(run))) % 2**64
                value = (value ^ value >> 29) * base % 2**64
                cell = row, value >> 60
                expected[cell] = min(expected[cell], (value >> 28) % 2**32)

    found = native.sketch_documents(stream_of(documents), codes, 90)
    np.testing.assert_array_equal(found, expected)


def test_a_copy_must_resemble_the_original_itself():
    sketches = np.array([np.r_[np.full(16 - n, 0), np.full(n, 1)] for n in (0, 6, 12, 14)], "u4")
    sketches = np.r_[sketches, np.where(np.arange(16) < [[2], [3]], 7, native.EMPTY_BIN)]
    earlier, later = np.array([[0, 1, 2, 4], [1, 2, 3, 5]])
    found = native.choose_originals(sketches.astype("u4"), earlier, later, 0.5, 3, True)
    assert found.tolist() == [0, 0, 2, 2, 4, 5]


@pytest.mark.parametrize("seed", range(3))
def test_cohesion_and_frequencies(seed):
    ids, is_rare = stream_of(random_documents(seed, 400)), np.arange(400) % 3 > 0
    documents, reach, lag = np.cumsum(ids < 0), 100, 500
    expected, n_far = np.zeros(32), 0
    for place in np.flatnonzero((ids >= 0) & is_rare[ids]):
        before = np.flatnonzero(ids[:place] == ids[place])
        if not len(before) or documents[before[-1]] != documents[place]:
            n_far += any(place - lag - reach <= each <= place - lag for each in before)
            if len(before) and place - before[-1] <= reach:
                expected[documents[before[-1]] + 1 : documents[place] + 1] += 1

    steps, found = native.cohesion(ids, is_rare, reach, lag)
    assert found == n_far > 0
    assert np.cumsum(steps).tolist() == expected.tolist()
    frequencies = native.histogram(ids, 400)
    assert frequencies.tolist() == np.bincount(ids[ids >= 0], minlength=400).tolist()
    with pytest.raises(ValueError, match="out of range"):
        native.histogram(ids, ids.max())


@pytest.mark.parametrize("threads", [1, 3])
def test_links_are_the_nearest_by_tfidf(threads):
    documents = [row[: 60 + n % 40] for n, row in enumerate(rows_of(np.arange(200) // 5, 0, 100))]
    counts = list(map(Counter, documents))
    holders = Counter(word for each in counts for word in each)
    rare = [word for word, n in holders.items() if 1 < n <= 10]
    table = np.array(
        [
            [(1 + np.log(c[w])) * np.log(200 / holders[w]) if w in c else 0 for w in rare]
            for c in counts
        ]
    )
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    cosines = table @ table.T - np.eye(200)
    nearest = np.where(cosines >= np.sort(cosines, axis=1)[:, -8, None], cosines, 0)
    assert bags_of(documents).links(threads).toarray() == pytest.approx(
        nearest + nearest.T, abs=1e-5
    )


def test_bags_of_several_documents():
    documents, texts = rows_of(np.arange(30)), np.arange(20) % 7
    stream = token_stream(documents)
    bags = Bags.of(stream, np.full(30, 40), np.arange(10, 30), texts)
    for text, (start, end) in enumerate(itertools.pairwise(bags.offsets)):
        words = [stream.words[word] for word in bags.words[start:end]]
        expected = Counter(itertools.chain(*documents[10 + text :: 7]))
        assert dict(zip(words, bags.counts[start:end], strict=True)) == expected
        assert bags.lengths[text] == expected.total()


@pytest.mark.parametrize("resolution", [0.5, 1, 4])
def test_louvain_is_as_good_as_that_of_networkx(resolution):
    graph = nx.planted_partition_graph(20, 15, 0.4, 0.02, seed=0)
    found = louvain(sparse.csr_array(nx.to_scipy_sparse_array(graph, dtype="f4")), resolution)
    ours, theirs = (
        nx.community.modularity(graph, each, resolution=resolution)
        for each in (
            [np.flatnonzero(found == n).tolist() for n in range(found.max() + 1)],
            nx.community.louvain_communities(graph, resolution=resolution, seed=0),
        )
    )
    assert ours > theirs - 0.01


@pytest.mark.parametrize("limit", [np.inf, 1200])
def test_reassigning_follows_the_predictive_probability(limit):
    bags, rng = bags_of(rows_of(np.arange(120) % 6, length=90)), np.random.default_rng(0)
    held = np.split(bags.words, bags.offsets[1:-1])
    rows, prior = np.arange(10, 110), (bags.n_holders / 5).astype(np.float32)
    clusters = rng.integers(-1, 5, 100)

    expected = clusters.copy()
    for place, row in [*enumerate(rows)] * 2:
        own, expected[place], scores = expected[place], -1, []
        for cluster in range(5):
            words = np.concatenate([held[each] for each in rows[expected == cluster]])
            shares = (np.bincount(words, minlength=len(prior)) + prior) / (len(words) + prior.sum())
            is_open = cluster == own or len(words) < limit
            scores.append(np.log(shares[held[row]]).sum() if is_open else -np.inf)
        expected[place] = np.argmax(scores) if max(scores) > -np.inf else own

    kernels.reassign(bags.offsets, bags.words, rows, prior, np.full(5, float(limit)), 2, clusters)
    assert clusters.tolist() == expected.tolist()


@pytest.mark.parametrize("are_times", [False, True])
def test_agreement_is_zero_by_chance_with_the_stated_error(are_times):
    rng, sets = np.random.default_rng(0), np.repeat(np.arange(150), 1 + np.arange(150) % 5)
    levels = rng.choice(4, len(sets), p=[0.5, 0.3, 0.1, 0.1])
    pairs = [p for p in itertools.combinations(range(len(sets)), 2) if sets[p[0]] == sets[p[1]]]
    first, second = np.transpose(pairs)
    labels = Labels(levels, are_times)
    listed = labels.of_pairs(first, second, 1 / (np.bincount(sets)[sets[first]] - 1))
    assert labels.within(sets) == pytest.approx(listed)
    assert labels.of_pairs(*[np.arange(len(sets))] * 2).value == pytest.approx(1)

    values = [Labels(rng.permutation(levels), are_times).within(sets).value for _ in range(400)]
    assert np.mean(values) == pytest.approx(0, abs=listed.error / 4)
    assert np.std(values) == pytest.approx(listed.error, rel=0.12)


def test_the_odds_of_a_random_column_cover_one():
    sources, rng = np.arange(1500) // 10, np.random.default_rng(0)
    pairs = RarePairs.of(tokens_of(rows_of(sources)), np.arange(1500), sources % 2)
    assert (sources[pairs.first] % 2 == sources[pairs.second] % 2).all()
    assert pairs.resemblance(sources).odds_ratios()[0] > 10
    ends = np.array(
        [pairs.resemblance(rng.integers(9, size=1500)).odds_ratios() for _ in range(60)]
    )
    assert np.mean((ends[:, 0] < 1) & (ends[:, 1] > 1)) > 0.8
