"""Metadata, passages and phrases on the command line."""

import pytest

import bnglove
from bnglove.cli import main
from bnglove.cli.documents import TextReader
from tests.cli.helpers import run, run_json

SPEECHES = """\
party,date,score,text
Whig,04/03/1841,1.5,the new york tax
Free Soil,21/01/1946,,a tax on new york
Whig,27/02/1946,3,no tax
"""
READ = "speeches.csv", "--column", "text"


@pytest.fixture(autouse=True)
def speeches(folder, write):
    write(SPEECHES, "speeches.csv")


@pytest.mark.parametrize(
    ("conditions", "n_uses"),
    [
        (["party=Whig"], 2),
        (["party != 'Free Soil'", "date>1841"], 1),
        (["party=Whig|Free Soil"], 3),
        (["date=1946"], 2),
        (["date<=1946-01"], 2),
        (["date>=February 27, 1946"], 1),
        (["date=February 1946"], 1),
        (["date=1946年"], 2),
        (["score<2"], 1),
        (["score="], 1),
        (["file!="], 3),
        (["file=speeches.csv"], 3),
    ],
)
def test_where(conditions, n_uses):
    flags = [f"--where={each}" for each in conditions]
    assert run_json("passages", *READ, *flags, "tax")["n_uses"] == n_uses
    run_json("count", *READ, *flags, "--min-count", 1, "-o", "out")
    counts = bnglove.load("out")
    assert counts.frequencies[counts.words.index("tax")] == n_uses


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("year", "put it in quotes"),
        ("year=1", "no column 'year'"),
        ("party=Wig", "did you mean 'Whig'"),
        ("party>3", "needs numbers or dates"),
        ("date>soon", "must be a date"),
        ("date>1/2/1900", "pass --dayfirst or --monthfirst"),
        ("score>9", "no document meets"),
    ],
)
def test_faulty_conditions(condition, message):
    result = run("count", *READ, "--where", condition, "-o", "out")
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr


def test_passages():
    arguments = "passages", *READ, "new york", "--metadata", "date", "--window", 1
    assert run(*arguments).stdout.splitlines() == [
        "document  date        passage",
        "0         1841-03-04  the [new york] tax",
        "1         1946-01-21  on [new york]",
        "2 of 2 uses.",
    ]
    assert run_json(*arguments)["passages"][1]["metadata"]["date"] == "1946-01-21"
    assert run_json(*arguments, "--where", "date>1900")["passages"][0]["document"] == 1
    assert run_json("passages", "-", "b", input="a b\n")["passages"][0]["before"] == ["a"]


def test_phrases_are_found_saved_and_used_again(write):
    write("".join(f"a{n} New York b{n}\n" for n in range(200)), "many.txt")
    write("\n".join(f"x{n} y{n} z{n} w{n} v{n}" for n in range(900)), "more.txt")
    texts = "many.txt", "more.txt", "--lowercase"
    found = run_json("phrases", *texts, "-o", "phrases.csv")
    assert [(row["phrase"], row["count"]) for row in found["phrases"]] == [("new_york", 200)]
    for flags in (["--phrases", "phrases.csv"], ["--find-phrases"]):
        run_json("count", *texts, *flags, "-o", "joined")
        assert bnglove.load("joined").words[0] == "new_york"
    again = run_json("passages", *READ, "tax", "--tokenize-like", "joined")
    assert again["passages"][0]["before"] == ["the", "new_york"]


def test_columns_of_counts_and_judgements(write):
    write("a,b,x,y\nCat,dog,1,2\nCat,bank,3,1\n", "pairs.csv")
    counting = "count", "pairs.csv", "--format", "table", "-o", "out"
    assert "with --pair-columns" in run(*counting).stderr
    run_json(*counting, "--pair-columns", "a,b,y")
    assert bnglove.load("out")["Cat", "dog"] == 2
    (score,) = run_json("evaluate", "my.fit", "pairs.csv", "--pair-columns", "0,1,3")
    assert score["score"] == pytest.approx(1)


def test_marks_that_a_terminal_obeys_are_escaped():
    words = ["a", "b\u202e", "c\x9b"]
    bnglove.Embedding([[1, 0], [1, 1], [0, 1]], words).save("odd")
    for flags in ([], ["--json"]):
        shown = run("similar", "odd", "a", *flags).stdout
        assert "\\u202e" in shown
        assert not {"\u202e", "\x9b"} & set(shown)


def test_a_table_needs_no_flags_and_shows_only_the_named_columns(write):
    rows = "Whig,me@secret.org,01/02/2021,We must extend it\n"
    write("party,email,day,said\n" + rows * 3, "a.csv")
    for flags in ([], ["--json"]):
        result = run("passages", "a.csv", "extend", "--metadata", "party", *flags)
        assert (result.exit_code, result.stderr) == (0, "")
        assert "Whig" in result.stdout
        assert "secret" not in result.stdout
    assert "pass --dayfirst or" in run("passages", "a.csv", "it", "--where", "day>2020").stderr


def test_independent_is_repeatable_and_document_is_no_column(write):
    arguments = ["a.csv", "-o", "a", "--independent", "by", "--independent", "document"]
    typed = main.commands["count"].make_context("count", arguments).params["independent"]
    assert typed == ["by", "document"]
    corpus = TextReader({"independent": typed}).read([str(write("by,text\nme,a\n", "a.csv"))])
    assert corpus.settings["metadata"] == ["by"]


@pytest.mark.filterwarnings("ignore:.*year of two digits")
def test_a_refusal_names_the_flag_that_settles_it(write):
    write("date,n,text\nDay,Number,Your view\n21/03/15,1,a tax\n22/04/16,2,no tax\n", "a.csv")
    command = "passages", "a.csv", "tax", "--where", "date>=2022"
    assert "--header-rows 2" in run(*command).stderr
    assert "--dayfirst or --yearfirst" in run(*command, "--header-rows", 2).stderr
    printed = run(*command, "--header-rows", 2, "--yearfirst").stdout
    assert "no" in printed
    assert "2022-04-16" in printed
    assert "2021" not in printed


def test_a_condition_matches_every_spelling_of_a_label(write):
    write("party,text\nDem,a tax\ndem ,b tax\nRep,c tax\n", "a.csv")
    assert len(TextReader({"where": ["party=DEM"]}).read(["a.csv"])) == 2


def test_a_language_and_a_concept():
    def found(*arguments):
        return run_json("passages", "-", *arguments, input="Wir danken den Bürgern.\n")

    (passage,) = found("Bürger", "--language", "german")["passages"]
    assert passage["quotation"] == ["Wir danken den ", "Bürgern", "."]
    assert passage["before"] == ["danken"]
    as_written = "--language", "de", "--keep-stop-words", "--no-base-forms"
    assert found("people=wir|Bürger*", *as_written)["matched"] == ["wir", "bürgern"]
