import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnglove
from bnglove._utils.frames import data_frame
from tests.analysis.senses import TARGETS, changed, corpus_of
from tests.cli.helpers import run, run_json

READ = "speeches.csv", "--column", "text", "--lowercase"
PARTIES = 'Left, "old"', "=Right\x1b"


@pytest.fixture(autouse=True)
def speeches(folder):
    is_late = np.arange(160) >= 80
    texts = [" ".join(tokens).upper() for tokens in corpus_of(changed(is_late), 0)]
    columns = {
        "party": np.array(PARTIES)[is_late.astype(int)],
        "date": pd.date_range("2020-01-01", periods=160),
        "speaker": np.arange(160) // 2,
        "age": np.arange(160) % 7,
    }
    pd.DataFrame({"text": texts} | columns).to_csv("speeches.csv", index=False)
    tokenizer = bnglove.Tokenizer(lowercase=True)
    return bnglove.read_corpus(
        "speeches.csv", column="text", metadata=list(columns), tokenizer=tokenizer
    )


def test_differences_are_those_of_python(speeches):
    options = "--by", "party", "--independent", "speaker", "--adjust-for", "age", "--fdr", 0.01
    found = run_json("differences", *READ, *options, "-o", "a.csv", "--report", "a.html")
    expected = bnglove.differences(
        speeches, "party", independent="speaker", adjust_for="age", fdr=0.01
    )
    assert found["discoveries"] == expected.discoveries
    assert found["method"] == expected.method
    pd.testing.assert_frame_equal(data_frame(found["words"]), expected.table())
    pd.testing.assert_frame_equal(
        pd.read_csv("a.csv"), pd.read_csv(io.StringIO(expected.table().to_csv(index=False)))
    )
    assert "speeches.csv: differences by party" in Path("a.html").read_text(encoding="utf-8")


def test_a_gap_over_named_periods(speeches):
    asked = "--over", "date", "--by", "age", "--periods", "2020-03-21", "--words", "w0,w9"
    asked += "--group", "a<2", "--group", "b=2|3", "--group", "c>3"
    found = run_json("trends", *READ, *asked, "--plot", "a.svg", "--report", "a.html")
    speeches.metadata["age"] = np.array(list("aabbccc"))[speeches.metadata["age"]]
    options = {"by": "age", "periods": ["2020-03-21"], "words": ["w0", "w9"]}
    expected = bnglove.trends(speeches, "date", **options)
    assert [row["p_value"] for row in found["words"]] == expected.table()["p_value"].tolist()
    pd.testing.assert_frame_equal(data_frame(found["contrasts"]), expected.contrasts.table())
    assert "<svg" in Path("a.svg").read_text(encoding="utf-8")
    assert "trends over date by age" in Path("a.html").read_text(encoding="utf-8")
    assert "pairs" in run("trends", *READ, *asked).stdout


def test_values_are_merged_into_groups(speeches):
    groups = "--group", "early<30", "--group", "late>=50", "--group", "late=45|46"
    asked = "--by", "speaker", *groups, "--where", "age>0", "--explain", "w0"
    found = run_json("differences", *READ, *asked)

    speakers = speeches.metadata["speaker"]
    names = np.select([speakers < 30, (speakers >= 50) | np.isin(speakers, [45, 46])], [1, 2])
    is_kept = (names > 0) & (speeches.metadata["age"] > 0)
    labels = np.array(["", "early", "late"])[names[is_kept]]
    chosen = speeches.subset(is_kept)
    chosen.metadata["speaker"] = labels
    expected = bnglove.differences(chosen, labels)
    pd.testing.assert_frame_equal(data_frame(found["words"]), expected.table())
    assert "chosen by age>0 and speaker<30 (early) or speaker>=50 (late)" in found["method"]
    assert f"from a subset of {is_kept.sum()} of 160 documents" in expected.method
    assert "split into words without punctuation and put in lower case" in expected.method
    passage = found["explanations"][0]["passages"]["late"][0]
    assert list(speeches)[passage["document"]][passage["position"]] == "w0"


def test_an_explained_word_gets_a_page_and_nothing_found_is_explained():
    asked = "differences", *READ, "--by", "age", "--where", "speaker<9", "--min-count", 5
    asked += "--group", "young<3", "--group", "old>=3", "--report", "a.html", "--pages", 0
    printed = run(*asked).stdout
    assert "worth only 18 of equal size" in printed
    assert "Used by too few units on some side" in printed
    assert "pages for 0 words" in Path("a.html").read_text(encoding="utf-8")
    word = run_json(*asked)["words"][-1]["word"]
    run(*asked, "--explain", word.upper())
    assert "pages for 1 words" in Path("a.html").read_text(encoding="utf-8")


def test_the_printed_table():
    printed = run("differences", *READ, "--by", "party", "-n", 3, "--explain", "W0").stdout
    lines = printed.splitlines()
    assert lines[0].split()[:5] == ["word", "shrunk", "distance", "q", "within"]
    assert {line.split()[0] for line in lines[1:4]} < set(TARGETS[:5])
    assert "of 120 words at a false discovery rate of 5%" in lines[5]
    assert "Telling contexts: t0_" in printed
    assert "\x1b" not in printed


def test_trends_over_dates(speeches, write):
    write("w0\nw30\n", "words.txt")
    asked = "trends", *READ, "--over", "date", "--words", "@words.txt"
    found = run_json(*asked, "--where", "speaker>=10", "--explain", "w0", "-o", "a.tsv")
    first, second = found["words"]
    assert "chosen by speaker>=10" in found["method"]
    assert first["turning_low"] <= "2020-03-21" <= first["turning_high"]
    assert (second["word"], second["turning_point"]) == ("w30", None)
    passage = found["explanations"][0]["passages"]["after"][0]
    assert list(speeches)[passage["document"]][passage["position"]] == "w0"
    assert pd.read_csv("a.tsv", sep="\t")["turning_point"][0] == first["turning_point"]
    assert "(2020-03-" in run(*asked).stdout


@pytest.mark.filterwarnings("always::UserWarning")
def test_explaining_changes_no_q_value_and_loses_no_table():
    asked = "differences", *READ, "--by", "party", "--words", "w0"
    assert run_json(*asked, "--explain", "w9")["words"] == run_json(*asked)["words"]
    result = run(*asked, "--explain", "w0x")
    assert "'w0x' is not in the vocabulary" in result.stderr
    assert "1 of 1 words" in result.stdout


def test_a_fit_gives_its_tokenizer():
    run_json("fit", *READ, "--method", "ppmi_svd", "--dims", 10, "-o", "a.vectors")
    found = run_json("differences", *READ[:3], "--by", "party", "--fit", "a.vectors")
    assert set(found["discoveries"][:5]) == set(TARGETS[:5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--by", "parti"], "party"),
        (["--by", "age", "--group", "old>3"], "once for each of the groups"),
        (["--by", "age", "--group", "old>3", "--group", "young"], "--group 'young' must be a name"),
        (["--by", "age", "--group", "old>3", "--group", "young<5"], "age 4 is in both"),
        (["--by", "age", "--group", "old>9", "--group", "young<5"], "no document's age meets"),
        (["--by", "party", "--adjust-for", "date"], "in --adjust-for determines the group"),
        (["--by", "party", "--where", "speaker<43"], "needs at least 4"),
        (["--by", "party", "-o", "speeches.csv"], "would replace"),
        (["--by", "party", "-o", "a.html", "--report", "a.html"], "would replace"),
        (["--by", "party", "-o", "a.xlsx"], "CSV or TSV"),
        (["--by", "party", "my.fit"], "keeps no text"),
    ],
)
def test_mistakes(arguments, message):
    result = run("differences", *READ, "--independent", "speaker", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
