"""Which groups differ, whether a gap moved, and which discoveries are worth reading."""

import numpy as np
import pytest
from scipy.special import ndtri

import bnglove
from bnglove.analysis import inference
from bnglove.analysis.answer import ranked_columns
from bnglove.analysis.effect_sizes import shrunk_distances
from tests.analysis.senses import N_TARGETS, SENSES, TARGETS, changed, corpus_of, true_vectors

GROUPS = np.array(list("ABCD"))[np.arange(320) % 4]


def ask(question, corpus, *labels, **options):
    options = {"words": TARGETS, "fit": true_vectors(), "independent": "document"} | options
    return question(corpus, *labels, **options)


def test_the_pairs_that_differ_are_named():
    shares = changed(GROUPS == "C")
    shares[:, 1] = np.where(np.isin(GROUPS, ["A", "B"]), 0.1, 0.9)
    corpus = corpus_of(shares, 0, 40)
    found = ask(bnglove.differences, corpus, GROUPS)
    pairs = found.table().set_index("word")["pairs"]
    assert (pairs["w0"], pairs["w1"], pairs["w9"]) == ("C vs A, B, D", "A vs C, D; B vs C, D", "")
    assert ranked_columns(found, 2)["pairs"] == pairs.tolist()[:2]

    is_kept = np.isin(GROUPS, ["A", "C"])
    alone = ask(bnglove.differences, corpus.subset(is_kept), GROUPS[is_kept])
    for row, word in enumerate(TARGETS[:5]):
        expected = alone.distance[row], alone.low[row], alone.high[row]
        assert found.contrasts[word, "A vs C"] == pytest.approx(expected, rel=0.1)

    table = found.contrasts.table()
    is_null = ~table["contrast"].str.contains("C") & (table["word"] != "w1")
    assert 0.015 < np.mean(table["p_value"][is_null] < 0.05) < 0.09


def test_two_groups_have_one_contrast_and_a_trend_has_none(result, trend):
    row = result.words.index("w0")
    assert result.contrasts["w0", "Tory vs Whig"][0] == pytest.approx(result.distance[row], 1e-4)
    assert "pairs" not in result.table()
    assert len(trend.contrasts) == 0


@pytest.mark.parametrize("n_groups", [2, 3])
def test_only_a_gap_that_moves_is_found(n_groups):
    years, groups = np.arange(480) // 6, np.array(list("ABC"))[np.arange(480) % n_groups]
    shares = changed((years >= 50) & (groups == "B"))
    shares[:, 5:15] += 0.8 * (years >= 30)[:, None]
    shares[:, 15:25] += 0.8 * (groups == "A")[:, None]
    found = ask(bnglove.trends, corpus_of(shares, 0, 40), years, by=groups)
    assert set(found.discoveries) == set(TARGETS[:5])
    assert (
        np.mean([p.low <= 50 <= p.high < p.low + 20 for p in found.turning_points.values()]) > 0.7
    )
    assert found.per_million["B", "late"] == pytest.approx(1e6 / 21 / 60, rel=0.4)

    table = found.table()
    assert "per_million_B_late" in table
    assert n_groups == 2 or table["pairs"][0] == "B vs A, C"
    assert "products of the group with" in found.method
    assert found.explain("w0").turning_point == found.turning_points["w0"]


def test_the_distance_of_a_gap_is_that_between_the_changes():
    years, groups = np.arange(2400) // 24, np.arange(2400) % 2
    is_second = (years >= 50) & (groups == 1)
    corpus = corpus_of(changed(is_second, 30, 0.3, 0.6), 0, 30)
    gap, plain = (
        ask(bnglove.trends, corpus, years, by=groups),
        ask(bnglove.differences, corpus, is_second),
    )
    assert gap.distance[:30].mean() == pytest.approx(plain.distance[:30].mean(), rel=0.15)


def test_a_mix_of_topics_does_not_hold_within_topics():
    """Each document has one topic. All but five targets take their sense from it where they can."""
    rng, groups = np.random.default_rng(0), np.arange(1200) % 2
    topics = 2 * rng.integers(5, size=1200) + (rng.random(1200) < 0.1 + 0.8 * groups)
    is_first, is_second = (topics[:, None] == SENSES.T[:, None]).astype(float)
    shares, rates = is_second.copy(), is_first + is_second
    shares[:, :5], rates[:, :5] = changed(groups)[:, :5], 0.15
    found = ask(bnglove.differences, corpus_of(shares, 0, 20, rates), groups)

    table = found.table()
    assert len(found.discoveries) > 25
    assert set(TARGETS[:5]) <= (held := set(table["word"][table["within_topics"].eq(True)]))
    assert len(held) < 8
    assert found.within_topics.count(None) == N_TARGETS - len(found.discoveries)


def test_shrinking_removes_the_luck_of_the_leaders():
    rng = np.random.default_rng(0)
    truths, errors = rng.exponential(0.05, 3000), rng.choice([0.01, 0.15], 3000)
    estimates, reach = rng.normal(truths, errors), ndtri(0.95) * errors
    tests = inference.Tests(np.zeros(3000), estimates, estimates - reach, estimates + reach)
    shrunk = shrunk_distances(tests, np.ones(3000, bool), 0.9)
    lucky, leaders = np.argsort(-estimates)[:50], np.argsort(-shrunk)[:50]
    assert truths[leaders].mean() > 1.5 * truths[lucky].mean()
    assert shrunk[leaders].mean() == pytest.approx(truths[leaders].mean(), rel=0.05)
    assert shrunk[lucky].mean() == pytest.approx(truths[lucky].mean(), abs=0.04)  # 3 errors
    assert estimates[lucky].mean() > 3 * truths[lucky].mean()


def test_a_change_of_one_collocate_is_found_where_vectors_are_blind():
    rng, is_late = np.random.default_rng(0), np.arange(200) >= 100
    documents = list(map(list, corpus_of(np.full((200, 1), 0.4), 0, 60)))
    for tokens, late in zip(documents, is_late, strict=True):
        for place in np.flatnonzero(np.isin(tokens, ["w0", "w1"])):
            is_new = late == (tokens[place] == "w0")
            tokens[place + rng.integers(3, 10)] = "new" if is_new else "old"
    found = ask(bnglove.differences, documents, is_late)
    assert set(found.discoveries) == {"w0", "w1"}
    assert found.distance[:2].max() < 0.05


def test_a_gap_in_the_length_of_the_documents_is_none_in_use():
    years, groups = np.arange(12_000) // 120, np.arange(12_000) % 2
    passages = corpus_of(np.full((12_000, 1), 0.4), 0, 1)
    is_short = (years >= 50) == groups  # so the two halves of time are alike
    documents = [each[8:13] if cut else each for each, cut in zip(passages, is_short, strict=True)]
    found = ask(bnglove.trends, documents, years, by=groups)
    assert found.discoveries == []
    assert "went on from the other" in found.method


def test_documents_of_one_word_leave_nothing_to_test():
    documents = [[f"w{n % 12}"] for n in range(600)]
    with pytest.raises(ValueError, match="uses have no contexts"):
        bnglove.differences(documents, np.arange(600) // 12 % 2, independent="document")


def test_topics_that_are_the_groups_tell_nothing():
    groups = np.arange(200) % 2
    rates = np.where(np.equal.outer(groups, SENSES[:, 0] // 5), 10, 1)
    found = ask(bnglove.differences, corpus_of(changed(groups), 0, 120, rates), groups)
    assert found.discoveries
    assert set(found.within_topics) == {None}
    assert "k-means" not in found.method


def test_a_text_of_a_few_words_gets_vectors():
    rng, kinds = np.random.default_rng(0), np.array([list("abcdefgh"), list("ijklmnop")])
    documents = [
        [word for kind in rng.integers(2, size=40) for word in rng.choice(kinds[kind], 5)]
        for _ in range(200)
    ]
    study = bnglove.differences(documents, np.arange(200) % 2)._study
    vectors = study.table[[study.text.index.words.index(word) for word in "abi"], :48]
    assert vectors[0] @ vectors[1] > 0 > vectors[0] @ vectors[2]
