"""The commands `keyness` and `associations`, and the options that all questions share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnglove
from bnglove.io.tables.rows import listed
from tests.analysis.senses import N_TARGETS, changed, corpus_of, true_vectors
from tests.cli.helpers import AS_TOKENS, run, run_json

READ = "texts.csv", "--column", "text", *AS_TOKENS, "--independent", "speaker"
AXIS = "--positive", "t1_*", "--negative", "t0_0,t0_1", "--fit", "true.vec"


@pytest.fixture(autouse=True)
def texts(folder):
    speakers, rates = np.arange(180) % 45, np.ones((180, N_TARGETS))
    rates[speakers % 3 == 0, 7] = 8
    corpus = corpus_of(changed(speakers % 3 == 0), 0, 40, rates)
    columns = {
        "party": np.array(["=Gold", "Green", "Red"])[speakers % 3],
        "date": pd.date_range("2020-01-01", periods=180, freq="6D"),
        "speaker": speakers,
    }
    pd.DataFrame({"text": list(map(" ".join, corpus))} | columns).to_csv("texts.csv", index=False)
    true_vectors().save("true.vec")
    return bnglove.read_corpus("texts.csv", column="text", tokenizer="whitespace")


def test_keyness_is_that_of_python_and_writes_its_files(texts):
    files = "-o", "a.csv", "--contrasts", "c.csv", "--plot", "a.pdf", "--report", "a.html"
    found = run_json("keyness", *READ, "--by", "party", *files)
    expected = bnglove.keyness(texts, "party", independent="speaker")
    assert found["discoveries"] == expected.discoveries
    assert found["discoveries"][0] == "w7"
    assert pd.read_csv("a.csv")["ratio"].tolist() == pytest.approx(expected.table()["ratio"])
    assert len(pd.read_csv("c.csv")) == len(found["contrasts"]) == 3 * len(expected.discoveries)
    assert ",=Gold" not in Path("c.csv").read_text(encoding="utf-8")  # a spreadsheet would run it
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert "texts.csv: keyness by party" in Path("a.html").read_text(encoding="utf-8")


def test_keyness_prints_who_differs_from_whom():
    first = run("keyness", *READ, "--by", "party").stdout.splitlines()[1]
    assert first.split()[:2] == ["w7", "=Gold"]
    assert "Green, Red" in first


def test_a_ratios_growth_is_not_printed_as_the_ratio():
    printed = run("keyness", *READ, "--by", "party", "--over", "date", "--words", "w7").stdout
    assert "growth of ratio" in printed.splitlines()[0]


def test_only_words_between_zero_and_the_baseline_are_said_to_lag():
    table = pd.read_csv("texts.csv")
    is_gold = table["party"] == "=Gold"
    table.loc[is_gold, "text"] = table["text"].str.replace(r"\bt[2-9]_1\b", "t1_0", regex=True)
    table.to_csv("texts.csv", index=False)
    words = ",".join(f"w{n}" for n in range(30))
    asked = "associations", *READ, *AXIS, "--by", "party", "--words", words
    rows = run_json(*asked)["words"]
    lagging = [row["word"] for row in rows if -1 < row["value"] / row["baseline"] < 0]
    assert 0 < len(lagging) < len(rows)
    assert f"(p = 1): {listed(lagging)}." in run(*asked).stdout


@pytest.mark.parametrize(
    ("typed", "first"),
    [("year", "2020"), ("2", "2020–2021"), ("2021,", "2020"), ("2020-07-01", "2020-01 to 2020-06")],
)
def test_periods_are_typed_as_a_name_a_width_or_breaks(typed, first):
    found = run_json("keyness", *READ, "--over", "date", "--periods", typed, "--words", "w7")
    assert f"per_million_{first}" in found["words"][0]


def test_associations_give_scores_contrasts_and_a_figure():
    asked = *READ, *AXIS, "--by", "party", "--words", "w0,pair=w20|w30"
    found = run_json("associations", *asked, "--scores", "s.csv", "--plot", "a.svg")
    assert found["discoveries"] == ["w0"]
    assert set(found["matched"]["pair"]) == {"w20", "w30"}
    assert [row["q_value"] < 0.05 for row in found["contrasts"][:3]] == [True, True, False]
    assert pd.read_csv("s.csv")["value"].tolist() == pytest.approx(
        [row["value"] for row in found["scores"]]
    )
    assert "<svg" in Path("a.svg").read_text(encoding="utf-8")
    lines = run("associations", *asked, "--over", "date", "--report", "a.html").stdout.splitlines()
    assert lines[1].split()[:2] == ["w0", "=Gold"]


def test_many_periods_get_a_row_each_and_words_may_be_repeated():
    words = "--words", "w0", "--words", "w1", "--explain", "w0", "--explain", "w1"
    asked = "associations", *READ, *AXIS, *words, "--over", "date", "--periods", "month"
    lines = run(*asked).stdout.splitlines()
    assert lines[0].split() == ["period", "w0", "w1"]
    assert sum(line.startswith("202") for line in lines) > 12
    assert [line[:3] for line in lines if "does its lean" in line] == ["w0:", "w1:"]


def test_weat_takes_the_place_of_words():
    found = run_json("associations", *READ, *AXIS, "--by", "party", "-x", "w0,w1", "-y", "w20,w30")
    assert found["discoveries"] == ["WEAT"]
    assert len(found["scores"]) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["keyness"], "--by or --over"),
        (
            ["keyness", "--by", "party", "--periods", "year"],
            "--periods divides the times, so set --over",
        ),
        (["keyness", "--by", "party", "--plot", "a.docx"], "a.docx"),
        (["associations", *AXIS, "--by", "party", "-x", "w0"], "-x and -y go together"),
    ],
)
def test_mistakes_end_in_one_line(arguments, message):
    result = run(*arguments, *READ)
    assert result.exit_code
    assert message in result.stderr


def test_senses_are_those_of_python_and_write_their_files(texts):
    asking = *READ, "--fit", "true.vec", "--words", "w0,w9"
    files = "-o", "a.csv", "--shares", "s.csv", "--save", "my.senses", "--report", "a.html"
    found = run_json("senses", *asking, "--by", "party", "--explain", "w0", *files)
    options = {"by": "party", "independent": "speaker", "fit": true_vectors()}
    expected = bnglove.senses(texts, ["w0", "w9"], **options)
    assert found["discoveries"] == expected.discoveries == ["w0"]
    assert pd.read_csv("s.csv")["value"].tolist() == pytest.approx(expected.shares.value)
    assert len(found["explanations"][0]["passages"]) == pd.read_csv("a.csv")["n_senses"][0] == 2
    assert bnglove.load("my.senses").words == ["w0", "w9"]
    assert "share of sense" in run("senses", *asking, "--over", "date").stdout
    alone = run("senses", *asking, "--explain", "w0", "--plot", "a.png").stdout
    assert "words have several senses" in alone
    assert "Sense 1: " in alone
    assert "iscover" not in alone
