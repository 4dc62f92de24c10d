"""Designs with groups and times together, pairs of groups, and periods."""

import datetime

import numpy as np
import pytest

import bnglove
from bnglove.analysis.periods import named_starts, names_of, round_starts
from bnglove.analysis.question import Question

YEARS = np.arange(1843, 1921)
DAYS = np.arange("2017-11-21", "2026-03-05", 3, "M8[D]")


@pytest.mark.parametrize(
    ("times", "periods", "first", "last", "n_periods"),
    [
        (YEARS, "decade", "1843–1849", "1920", 9),
        (YEARS, 20, "1843–1859", "1920", 5),
        (YEARS * 1.0, [1900, 1870], "1843–1869", "1900–1920", 3),
        (YEARS / 100, [19], "18.43 to 19", "19 to 19.2", 2),
        (DAYS, "year", "2017", "2026", 10),
        (DAYS, "quarter", "2017-11 to 2017-12", "2026-01 to 2026-03", 34),
        (DAYS, 4, "2017–2019", "2024–2026", 3),
        (DAYS, [2022], "2017–2021", "2022–2026", 2),
        (DAYS, ["2022-02-24"], "2017-11-21 to 2022-02-23", "2022-02-24 to 2026-03-03", 2),
        (DAYS.astype("M8[us]"), "year", "2017", "2026", 10),
    ],
)
def test_periods_are_named_by_their_ends(times, periods, first, last, n_periods):
    names = names_of(times, named_starts(times, periods))
    assert (names[0], names[-1], len(names)) == (first, last, n_periods)


def test_default_periods_are_round_and_as_many_as_the_units_fill():
    assert round_starts(YEARS, 20).tolist() == [1860, 1880, 1900]  # 1920 alone joins the last
    assert names_of(DAYS, round_starts(DAYS, 1000))[:2] == ["2017–2018", "2019"]
    assert len(round_starts(np.array([0.1] * 99 + [0.2]), 100)) == 1


@pytest.mark.parametrize(
    ("periods", "message"),
    [
        ("week", "takes 'month'"),
        ("month", "needs dates"),
        ([1800], "no document.*1900 to 2019"),
        ([], "only one"),
        (["spring"], "must list numbers"),
        (5000, "makes 1 period"),
        (-1, "above 0"),
    ],
)
def test_bad_periods_are_refused(corpus, periods, message):
    with pytest.raises(ValueError, match=message):
        Question.of(corpus, over="year", periods=periods)


def test_a_break_is_tested_with_the_units_of_the_fine_times(corpus):
    days = np.datetime64("2020-01-01") + np.arange(240)
    result = bnglove.trends(corpus, days, periods=[datetime.date(2020, 4, 30)])
    assert list(result.per_million) == ["2020-01-01 to 2020-04-29", "2020-04-30 to 2020-08-27"]
    assert len(result.discoveries) >= 5
    assert "over 2 periods" in result.method


def test_each_default_period_holds_several_of_the_times_that_are_the_units(corpus):
    years = 1970 + 3 * (np.arange(240) % 16)
    design = Question.of(corpus, over=years, independent=np.arange(240) // 2).design
    assert design.n_units == 16
    assert np.bincount(design.periods.of_levels).min() >= 4


def test_groups_that_do_not_overlap_in_time_are_refused(corpus):
    with pytest.raises(ValueError, match=r"overlap in time: 'Tory' runs from 1900 to 1959 and"):
        Question.of(corpus, by="party", over="year")


def left_by_covariates(design, column):
    matrix = design.covariates.matrix().toarray()
    return column - matrix @ np.linalg.lstsq(matrix, column)[0]


def test_an_interaction_is_blind_to_each_main_effect(corpus):
    design = Question.of(corpus, by="town", over="year", independent="speaker").design
    assert design.is_interaction
    assert design.group_labels == ["Bath", "Hull", "York"]
    contrasts = left_by_covariates(design, design.coding[design.cells])
    time, is_hull = design.times[design.levels], design.groups == 1
    assert contrasts.shape == (240, 3 * 2)
    assert np.abs(contrasts.T @ np.column_stack([time, is_hull])).max() < 1e-6
    assert np.abs(contrasts.T @ (time * is_hull)).max() > 1


@pytest.mark.parametrize("over", [None, "year"])
def test_a_pair_gives_the_other_groups_no_weight(corpus, over):
    design = Question.of(corpus, by="town", over=over, independent="speaker").design
    assert design.pairs == [(0, 1), (0, 2), (1, 2)]
    contrasts = design.coding_of(np.array([[0.5], [0], [-0.5]]))[design.cells]
    assert (contrasts.any(axis=1) == (design.groups != 1)).all()
