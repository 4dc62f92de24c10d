"""Columns as labels and as times."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pytest

import bnglove
from bnglove.corpus.units.columns import NO_KEY, UnitColumns, values_of
from tests.corpus.test_metadata import MARCH_15, column
from tests.helpers import run_python


def corpus_of(**metadata):
    return bnglove.Corpus([["a"]] * len(next(iter(metadata.values()))), metadata=metadata)


def saved(tmp_path, name, **columns):
    frame = pd.DataFrame(columns | {"text": "a"})
    save = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    save[name](tmp_path / f"a.{name}", index=False)
    return bnglove.read_corpus(tmp_path / f"a.{name}")


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("Dem", "dem "),
        ("Café", "Cafe\u0301"),
        ("Ann Lee", "Ann\u200b Lee"),
        ("Ann Lee", "\u200eAnn\xa0 Lee"),
        ("Dem", "Ｄｅｍ"),
        ("Straße", "STRASSE"),
    ],
)
def test_spellings_of_one_label_are_merged_and_said(usual, odd):
    labels = [odd, usual, usual, "other"]
    corpus = corpus_of(party=labels)
    for given in ("party", labels, pd.Series(labels)):
        with pytest.warns(UserWarning, match=f"For by.*, read .* as '{usual}'"):
            assert values_of(corpus, given, "by").tolist() == [usual] * 3 + ["other"]
    assert len(set(UnitColumns.candidates(corpus).keys["party"])) == 2


def test_labels_that_are_one_number_stay_apart(write, tmp_path):
    with pytest.warns(UserWarning, match="line 3.*'3.10' besides '3.1'.*decimal="):
        versions = column(write, ["3.1", "3.10", "3.9"])
    assert versions.tolist() == ["3.1", "3.10", "3.9"]
    assert column(write, ["3.1", "3.10"], decimal=".").tolist() == [3.1, 3.1]
    assert column(write, ["3", "3.0", "2.50"]).tolist() == [3, 3, 2.5]
    for scale in ("", ".00"):
        ids = [decimal.Decimal(f"123456789012345678{n}{scale}") for n in (1, 2)]
        assert len(set(saved(tmp_path, "parquet", id=ids).metadata["id"])) == 2
        assert len(set(corpus_of(id=ids).metadata["id"])) == 2
    assert len(set(column(write, ["12345678901234561", "12345678901234562", "0.5"]))) == 3
    assert len(set(corpus_of(id=[2**60, 2**60 + 1, None]).metadata["id"])) == 3


def test_missing_labels(write):
    path = write('"speaker","text"\n"Ann","a"\nNA,"b"\n"NA","c"\n', "a.csv")
    assert bnglove.read_corpus(path).metadata["speaker"].tolist() == ["Ann", "", "NA"]
    path = write('"country","text"\nNO,"a, b"\nNA,c\n', "a.csv")
    assert bnglove.read_corpus(path).metadata["country"].tolist() == ["NO", "NA"]
    with pytest.warns(UserWarning, match="read 'NA' as no value"):
        assert values_of(None, ["Ann", "NA"], "by").tolist() == ["Ann", ""]
    assert values_of(None, ["NO", "NA"], "by").tolist() == ["NO", "NA"]


@pytest.mark.parametrize("wrap", [list, pd.Series, lambda v: pd.Series(v).convert_dtypes()])
@pytest.mark.parametrize("gap", [pd.NA, None, np.nan, pd.NaT])
@pytest.mark.parametrize("label", ["Ann", 7])
def test_gaps_in_units(wrap, gap, label):
    with pytest.warns(UserWarning, match="1 documents have no value"):
        (keys,) = UnitColumns.named(corpus_of(n=[1, 2, 3]), wrap([label, gap, label])).keys.values()
    assert keys[0] == keys[2] != keys[1] == NO_KEY


def test_an_object_is_no_label(tmp_path):
    users = [{"name": "Ann", "followers": n} for n in range(3)]
    for written in (json.dumps, repr):
        with pytest.raises(ValueError, match="independent='user' holds objects"):
            bnglove.count(
                saved(tmp_path, "csv", user=list(map(written, users))), independent="user"
            )
    with pytest.raises(ValueError, match="holds objects"):
        values_of(None, users, "by")


@pytest.mark.parametrize("freq", ["Y", "Q", "M", "W", "D"])
def test_periods_are_times(tmp_path, freq):
    periods = pd.period_range("2021-01-01", periods=3, freq=freq)
    for corpus in (corpus_of(t=periods), saved(tmp_path, "parquet", t=periods)):
        np.testing.assert_array_equal(values_of(corpus, "t", "over"), periods.start_time)
    for corpus in (corpus_of(t=list(periods)), saved(tmp_path, "csv", t=periods)):
        expected = [2021, 2022, 2023] if freq == "Y" else periods.start_time
        np.testing.assert_array_equal(values_of(corpus, "t", "over"), expected)


def test_periods_in_parquet_before_pandas_is_imported(tmp_path):
    saved(tmp_path, "parquet", t=pd.period_range("2021-01", periods=2, freq="M"))
    code = f"import bnglove; print(bnglove.read_corpus({str(tmp_path)!r}).metadata['t'][1])"
    assert run_python(code).strip() == "2021-02-01"


def test_durations_and_years_as_strings_are_times(tmp_path):
    waits = pd.to_timedelta([0.5, 2, 30], "D")
    for name in ("csv", "xlsx", "parquet"):
        assert values_of(saved(tmp_path, name, t=waits), "t", "over").tolist() == [0.5, 2, 30]
    for given in (waits, pd.Series(waits), list(waits.to_pytimedelta())):
        np.testing.assert_array_equal(values_of(corpus_of(t=given), "t", "over"), waits)
    assert values_of(corpus_of(t=["1990", "1991"]), "t", "over").tolist() == [1990, 1991]


def test_a_year_of_two_digits_may_come_first(write):
    cells = ["21/03/15", "21/04/02"]
    for given in (None, False):
        with pytest.raises(ValueError, match=r"'21/03/15'.*pass dayfirst=True or dayfirst='year'"):
            column(write, cells, dayfirst=given)
    for given, date in (("year", MARCH_15), (True, datetime.date(2015, 3, 21))):
        with pytest.warns(UserWarning, match="year of two digits"):
            assert column(write, cells, dayfirst=given)[0] == date
    with pytest.warns(UserWarning, match="read as 1999-03-15"):
        column(write, ["99/03/15"])


@pytest.mark.parametrize("other", ["1615766400000", "1615766400000000", "44270", "20210315"])
@pytest.mark.parametrize("name", ["created_at", "createdAt", "time"])
def test_times_in_two_units_are_refused(write, other, name):
    with pytest.raises(ValueError, match=f"line 2.* has 1615766400 and .*line 4.* has {other},"):
        column(write, ["1615766400", "1615766401", other], name)


@pytest.mark.parametrize("wrap", [int, str])
def test_two_units_in_any_column_of_times(wrap):
    with pytest.raises(ValueError, match="count time in different units"):
        values_of(corpus_of(t=[wrap(1615766400), wrap(1615766400000)]), "t", "over")


@pytest.mark.parametrize("zeros", [0, 3, 6, 9])
def test_times_in_any_one_unit(write, zeros):
    assert column(write, ["1615766400" + "0" * zeros, ""], "date").tolist() == [MARCH_15, None]


def test_a_list_of_numbers_that_is_named_as_dates():
    assert corpus_of(date=[20210315]).metadata["date"].tolist() == [MARCH_15]


def test_times_of_day_in_many_forms(write):
    cells = ["2021-03-15T14:30:05.25Z", "2021-03-15 14:30:05+09:00", "2021-03-15 14:30:05 UTC"]
    others = ["2021-03-15 02:30:05 PM", "Mon Mar 15 14:30:05 +0000 2021", "15.03.2021 14:30:05"]
    for each in (cells, cells + others[:1], others):
        assert set(column(write, each).astype(str)) == {"2021-03-15T14:30:05"}
