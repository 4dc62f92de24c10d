"""`fit --method` and `compare`."""

from pathlib import Path

import pytest

import bnglove
from bnglove.fitting import suited_counting
from bnglove.methods.registry import CLASSIC_METHODS
from tests.cli.helpers import AS_TOKENS, run, run_json

PAIRS = "Cat\tdog\t9\nbank\tloan\t8\npet\tcash\t1\nfur\tdebt\t2\nfur\tpet\t7\nCat\tabsent\t5\n"


@pytest.mark.parametrize("name", CLASSIC_METHODS)
def test_every_method_is_fitted_queried_and_exported(name):
    summary = run_json("fit", "text.txt", "-o", "out", "--method", name, "--dims", 3)
    assert (summary["n_words"], summary["n_dims"]) == (13, 3)
    for command in ("info out", "similar out dog", "export out -o out.vec"):
        assert run(*command.split()).exit_code == 0


def test_options_reach_the_method(documents):
    options = [
        "--window",
        "2",
        "--max-words",
        "9",
        "--dims",
        "4",
        "--epochs",
        "2",
        "--seed",
        "3",
        "--threads",
        "1",
        *AS_TOKENS,
    ]
    shared = {"dims": 4, "epochs": 2, "seed": 3, "threads": 1}
    run_json("fit", "text.txt", "-o", "a", "--method", "cbow", "--loss", "hierarchical", *options)
    run_json("fit", "text.txt", "-o", "b", "--method", "glove", "--weights", "harmonic", *options)
    cbow = bnglove.methods.word2vec(
        documents, architecture="cbow", loss="hierarchical", window=2, max_words=9, **shared
    )
    counts = bnglove.count(documents, window=2, max_words=9, weights="harmonic")
    for path, expected in (("a", cbow), ("b", bnglove.methods.glove(counts, **shared))):
        assert bnglove.load(path).vectors.tobytes() == expected.vectors.tobytes()


def test_subsampling_can_be_turned_off_and_absent_words_are_named(write):
    options = ["--method", "word2vec", "--subsample", "0", "--vocabulary"]
    result = run("fit", "text.txt", "-o", "out", *options, write("dog\nyeti\npet\n", "words.txt"))
    assert "never occur, such as 'yeti'" in result.stderr
    assert bnglove.load("out").settings["counts"]["subsample"] is None


def test_a_report_is_written():
    run_json("fit", "my.counts", "-o", "out", "--method", "ppmi_svd", "--report", "out.html")
    assert "dog" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("my.counts --method word2vec", "word2vec needs text, and my.counts holds counts"),
        ("text.txt --dims 5", "--dims does not apply to bayesian"),
        ("text.txt --method glove --max-dims 5", "--max-dims does not apply to glove"),
        ("text.txt --method lsa --window 2", "--window does not apply to lsa"),
        ("text.txt --method lsa --init my.fit", "--init does not apply to lsa"),
        ("text.txt --method glove --learning-rate 1e9", "with --learning-rate"),
        ("bad.txt --method cbow --window document", "cbow needs a window in tokens"),
        ("bad.txt --method cbow --window 2000", "window must be at most"),
        ("text.txt --method fasttext", "is not one of"),
        ("bad.txt --method swivel --epochs 0", "epochs must be at least 1"),
        ("bad.txt --method cbow --negative 0", "negative must be at least 1"),
    ],
)
def test_mistakes_are_named_before_the_text_is_read(arguments, message, write):
    write(b"\xff", "bad.txt")
    result = run("fit", "-o", "out", *arguments.split())
    assert result.exit_code
    assert message in result.stderr
    assert not Path("out").exists()


def test_compare_counts_once_and_scores_as_evaluate_does(write, monkeypatch, fit):
    calls, count = [], suited_counting.counted
    monkeypatch.setattr(
        suited_counting, "counted", lambda *a, **k: calls.append(a) or count(*a, **k)
    )
    pairs, analogies = write(PAIRS, "pairs.tsv"), write("Cat dog bank loan\n", "questions.txt")
    sets = "--pairs", pairs, "--analogies", analogies, *AS_TOKENS
    result = run_json("compare", "text.txt", "--methods", "all", "--dims", 3, "--topics", 2, *sets)

    assert len(calls) == 1
    assert set(result["seconds"]) == {"reading", "counting"}
    bayesian, *others = result["methods"]
    assert [(each["method"], each["n_dims"]) for each in others] == [
        (name, 3) for name in CLASSIC_METHODS
    ]
    assert (bayesian["method"], bayesian["n_dims"]) == ("bayesian", fit.n_dims)
    score = bayesian["scores"][0]
    assert score == run_json("evaluate", "my.fit", pairs)[0]
    assert score["low"] <= score["score"] <= score["high"]


def test_compare_prints_a_table_and_outlives_one_failure(write):
    options = ["--methods", "glove", "--methods", "ppmi-svd", "--learning-rate", "1e9", "--pairs"]
    result = run("compare", "my.counts", *options, write(PAIRS, "pairs.tsv"))
    assert result.exit_code == 1
    assert "glove failed: glove diverged" in result.stderr
    rows = [line.split() for line in result.stdout.splitlines()[:4]]
    assert [row[0] for row in rows] == ["method", "bayesian", "ppmi_svd", "coverage"]
    assert (rows[0][-1], rows[3][1:]) == ("pairs.tsv", ["5", "of", "6"])


def test_compare_checks_its_files_first(write):
    result = run("compare", write(b"\xff", "bad.txt"), "--pairs", "absent.tsv")
    assert "absent.tsv" in result.stderr
