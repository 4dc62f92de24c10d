"""Keyness, on bursty counts whose true rates are known."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control

import bnglove
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.posterior.contrasts import adjusted_for_many

N_WORDS, N_SPEAKERS, N_SPEECHES = 300, 90, 360
WORDS = [f"w{n}" for n in range(N_WORDS)]
SPEAKERS = np.arange(N_SPEECHES) % N_SPEAKERS
PARTIES = np.array(["Gold", "Green", "Red"])[SPEAKERS % 3]
YEARS = 1900 + np.arange(N_SPEECHES) // 9
NAMED = {"independent": SPEAKERS}


def corpus_of(factors=1.0, sizes=1.0, seed=0):
    """Each speaker has favourite words. `factors` multiplies the rates of (speech, word)."""
    rng = np.random.default_rng(seed)
    habits = rng.gamma(2, 1 / 2, (N_SPEAKERS, N_WORDS))[SPEAKERS]
    rates = np.geomspace(3, 0.15, N_WORDS) * habits * factors * np.reshape(sizes, (-1, 1))
    speeches = (rng.permutation(np.repeat(np.arange(N_WORDS), row)) for row in rng.poisson(rates))
    ids = np.concatenate([[*speech, END_OF_DOCUMENT] for speech in speeches]).astype(np.int32)
    return bnglove.Corpus._of(TokenStream(WORDS, ids), {}, dict)


def planted(is_changed, factors):
    """Multiply the rates of some words, by their numbers, in some speeches."""
    table = np.ones((N_SPEECHES, N_WORDS))
    for word, factor in factors.items():
        table[is_changed, word] = factor
    return table


@pytest.fixture(scope="module")
def parties():
    factors = planted(PARTIES == "Green", {100: 4, 101: 0.2}) * planted(PARTIES != "Red", {102: 0})
    return bnglove.keyness(corpus_of(factors), PARTIES, **NAMED)


def test_it_finds_who_stands_out_and_from_whom(parties):
    table = parties.table().set_index("word")
    assert parties.discoveries[0] == "w102"
    assert set(parties.discoveries) == {"w100", "w101", "w102"}
    assert table.loc[["w100", "w101", "w102"], "group"].tolist() == ["Green", "Green", "Red"]
    assert table.loc["w100", "differs_from"] == "Gold, Red"
    assert table.loc["w101", "low"] < 0.2 < table.loc["w101", "high"]
    assert parties.contrasts["w100", "Gold / Green"][2] < 0.5
    assert list(parties.contrasts.table())[:3] == ["word", "contrast", "value"]


def test_a_word_that_only_one_group_uses_has_a_bound_and_an_explanation(parties):
    row = parties.table().iloc[0]
    assert (row["ratio"], row["high"], row["per_million_Gold"]) == (np.inf, np.inf, 0)
    assert 10 < row["low"] < np.inf
    assert np.isnan(parties.contrasts["w102", "Gold / Green"][0])
    assert "Red: ∞ times" in repr(parties)
    assert parties.explain("w102").per_million["Red"] == pytest.approx(row["per_million_Red"])
    axes = parties.plot().axes[-1]
    assert axes.collections[0].get_segments()[0][:, 0].tolist() == [row["low"], axes.get_xlim()[1]]
    assert parties.plot().axes


def test_the_ratio_is_that_of_the_rates_and_adjusted_it_is_mantel_and_haenszels():
    is_green, stratum = PARTIES == "Green", (SPEAKERS % 3 + SPEAKERS % 4 > 2).astype(int)
    corpus = corpus_of(planted(stratum == 1, {0: 6}))
    uses, lengths = np.array([[speech.count("w0"), len(speech)] for speech in corpus]).T

    def estimate(strata):
        (a, b), (m, n) = (
            [np.bincount(strata[side], each[side]) for side in (is_green, ~is_green)]
            for each in (uses, lengths)
        )
        return np.sum(a * n / (m + n)) / np.sum(b * m / (m + n))

    for strata in (0 * stratum, stratum):
        adjusted = {"stratum": strata.astype(str).astype(object) + "x"} if strata.any() else None
        result = bnglove.keyness(corpus, is_green, words="w0", adjust_for=adjusted, **NAMED)
        assert 1 / result.contrasts["w0", "False / True"][0] == pytest.approx(estimate(strata))


@pytest.mark.parametrize(
    ("is_first", "sizes"),
    [(SPEAKERS % 2, 1), (SPEAKERS % 8 == 0, 1), (SPEAKERS % 2, 0.1 + SPEAKERS % 2)],
    ids=["even", "a small group", "short speeches"],
)
def test_habits_of_speakers_are_not_key_and_intervals_cover(is_first, sizes):
    results = [bnglove.keyness(corpus_of(1, sizes, n), is_first, **NAMED) for n in range(3)]
    p_values, lows = (np.hstack([getattr(r, name) for r in results]) for name in ("p_value", "low"))
    assert 0.015 < np.mean(p_values < 0.05) < 0.07
    assert p_values.min() > 1e-5
    assert 0.86 < np.mean(lows <= 1) < 0.95


def test_a_word_that_fills_one_speech_is_not_key():
    factors = planted(np.arange(N_SPEECHES) == 7, {299: 500})
    result = bnglove.keyness(corpus_of(factors), PARTIES, words=["w299"], **NAMED)
    assert max(rates[0] for rates in result.per_million.values()) > 1000
    assert result.p_value[0] > 0.05


def test_over_time_it_names_the_run_of_periods():
    factors = planted((YEARS >= 1910) & (YEARS < 1930), {50: 5}) * planted(YEARS < 1930, {60: 5})
    result = bnglove.keyness(corpus_of(factors), over=YEARS, periods="decade", **NAMED)
    found = result.table().set_index("word").loc[result.discoveries]
    assert found["period"].to_dict() == {"w50": "1910–1929", "w60": "1900–1929"}
    assert result.contrasts["w50", "1910–1919 / 1900–1909"][1] > 2
    assert [axes.get_title()[:3] for axes in result.plot().axes] == result.discoveries


def test_with_groups_and_times_it_asks_whether_the_gap_grew():
    is_green, is_late = PARTIES == "Green", YEARS >= 1920
    factors = planted(is_green, {10: 5}) * planted(is_late, {11: 5})
    corpus = corpus_of(factors * planted(is_green & is_late, {12: 6}))
    result = bnglove.keyness(corpus, is_green, over=YEARS, **NAMED)
    assert result.discoveries == ["w12"]
    row = result.table().iloc[0]
    assert row["group"]
    assert row["low"] < 6 < row["high"]
    assert row["growth"] == result.growth[result.words.index("w12")]
    assert "ratio" not in {*row.index, *vars(result)}
    assert len(result.plot().axes) == 1


def test_concepts_are_pooled_and_absent_words_are_named():
    corpus = corpus_of(planted(PARTIES == "Red", dict.fromkeys(range(290, 300), 3)))
    with pytest.warns(UserWarning, match="never occur: 'nobody'"):
        result = bnglove.keyness(corpus, PARTIES, words=[{"rare": ["w29*"]}, "nobody"], **NAMED)
    assert (result.discoveries, result.untested) == (["rare"], ["nobody"])
    assert len(result.matched["rare"]) == 11
    assert 0 < result.explain("w5").p_value <= 1
    with pytest.raises(ValueError, match="none of the words occurs: 'w10x'; did you mean"):
        bnglove.keyness(corpus, PARTIES, words="w10x", **NAMED)


def test_any_number_of_threads_gives_the_same_bits():
    one, many = (bnglove.keyness(corpus_of(), PARTIES, threads=n, **NAMED) for n in (1, 3))
    assert one.table().equals(many.table())


def test_the_method_cites_what_it_names(parties):
    for author in ("Dunning", "Rao", "Simes", "Benjamini"):
        assert author in parties.method
        assert any(each.startswith(author) for each in parties.references)


def test_a_question_needs_something_to_compare_and_enough_units():
    with pytest.raises(TypeError, match="say what to compare"):
        bnglove.keyness(corpus_of())
    with pytest.raises(ValueError, match="needs at least 4 independent units"):
        bnglove.keyness(corpus_of(), SPEAKERS < 3, **NAMED)


def test_each_rows_adjustment_is_scipys_and_passes_over_nan():
    p_values = np.random.default_rng(0).uniform(size=(5, 7)) ** 3
    adjusted = adjusted_for_many(np.insert(p_values, 2, np.nan, axis=1))
    assert np.isnan(adjusted[:, 2]).all()
    assert np.delete(adjusted, 2, axis=1) == pytest.approx(
        false_discovery_control(p_values, axis=1)
    )
