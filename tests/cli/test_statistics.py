from pathlib import Path

import pandas as pd
import pytest

import bnglove
from bnglove.cli.files import fit_of
from tests.cli.helpers import run, run_json
from tests.helpers import topic_documents

READ = ("speeches.csv",)
POLES = "--positive", "w0,w1", "--negative", "w2,w3"


@pytest.fixture
def speeches(folder):
    texts = [" ".join(each).upper() for each in topic_documents(200, 0, n_words=60, n_topics=4)]
    frame = pd.DataFrame({"text": texts, "year": [2000, 2001] * 100, "speaker": [*range(40)] * 5})
    frame.to_csv("speeches.csv")
    run_json("fit", *READ, "--subsample", 0, "--independent", "speaker", "-o", "a.fit")
    return bnglove.load("a.fit")


def test_saved_counts_give_the_intervals_that_the_text_does(speeches):
    for year in (2000, 2001):
        where = "--where", f"year={year}", "--independent", "speaker"
        run_json("count", *READ, *where, "-o", f"{year}.counts")
    assert run_json("fit", "2000.counts", "2001.counts", "-o", "b.fit")["notes"] == [
        "The intervals take as independent units 20 values of 'speaker', as specified."
    ]
    other = bnglove.load("b.fit")
    expected = speeches.similarity_interval("w0", "w1")
    assert other.similarity_interval("w0", "w1") == pytest.approx(expected, abs=0.02)


@pytest.mark.filterwarnings("always::UserWarning")
def test_weat(speeches, write):
    write("w6\nw7\nrose\n", "b.txt")
    arguments = "weat", "a.fit", "-x", "w0,w1", "-y", "w2, w3", "-a", "w4,w5", "-b", "@b.txt"
    found = run_json(*arguments, "--plot", "a.html", "-o", "a.csv")
    expected = speeches.weat(["w0", "w1"], ["w2", "w3"], ["w4", "w5"], ["w6", "w7"])
    assert (found["value"], found["low"], found["missing"]) == (
        expected.value,
        expected.low,
        ["rose"],
    )
    assert pd.read_csv("a.csv")["set"].tolist() == [*"XXYY"]
    assert "Effect size" in Path("a.html").read_text(encoding="utf-8")
    assert "'rose' from B" in run(*arguments).stderr
    assert run_json(*arguments, "--threads", 3) == found


def test_axis_and_expand(speeches):
    assert len(run("axis", "a.fit", *POLES, "-n", 3).stdout.splitlines()) == 7
    found = run_json("axis", "a.fit", *READ, *POLES, "--by", "year", "--independent", "speaker")
    assert [(row["year"], row["coverage"]) for row in found["scores"]] == [(2000, 1), (2001, 1)]
    assert "need an INPUT" in run("axis", "a.fit", *POLES, "--by", "year").stderr
    rows = run_json("expand", "a.fit", "w0", "w1", "-n", 4)["scores"]
    assert [row["word"] for row in rows] == speeches.expand(["w0", "w1"], 4).labels
    assert run_json("expand", "a.fit", "w0", "w1", "-n", 4, "--threads", 3)["scores"] == rows
    assert fit_of(speeches, "a.fit", 3).model.threads == 3


@pytest.mark.filterwarnings("always::UserWarning")
def test_copies(speeches):
    pd.concat([pd.read_csv("speeches.csv")] * 3).to_csv("speeches.csv")
    result = run("fit", *READ, "-o", "b.fit")
    for said in (result.stderr, result.stdout):
        assert "400 of the 600 documents" in said
        assert "use --drop-copies. To fit them all, pass --keep-copies." in said
    assert run_json("fit", *READ, "--drop-copies", "-o", "b.fit")["notes"] == []
