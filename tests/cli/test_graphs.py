import re
from pathlib import Path

import pytest

import bnglove
from tests.cli.helpers import run, run_json


@pytest.fixture(autouse=True)
def tree(folder, write):
    write("".join(f"n{n},n{(n - 1) // 3}\n" for n in range(1, 40)), "tree.csv")


def test_from_a_taxonomy_to_its_disc():
    reading = "--format", "edges", "--closure"
    fitted = run_json(
        "fit", "tree.csv", *reading, "--method", "poincare", "-o", "ball", "--report", "a.html"
    )
    assert (fitted["geometry"], fitted["n_dims"]) == ("poincare", 10)
    assert "<dt>nodes</dt>" in Path("a.html").read_text(encoding="utf-8")

    rank, precision = run_json("evaluate", "ball", "--edges", "tree.csv", "--closure")
    assert (rank["measure"], rank["n_scored"]) == ("mean_rank", 102)
    assert rank["score"] < 1.5 and precision["score"] > 0.9  # noqa: PT018

    ball, (nearest,) = bnglove.load("ball"), run_json("similar", "ball", "n13", "-n", 1)
    assert nearest["distance"] == ball.distance("n13", nearest["word"])
    assert nearest["depth"] == ball.depth(nearest["word"])
    assert "--geometry poincare" in run("export", "ball", "-o", "ball.txt").stderr
    assert run_json("similar", "ball.txt", "n13", "-n", 1, "--geometry", "poincare") == [nearest]
    assert run("report", "ball", "-o", "b.html", "--edges", "tree.csv").exit_code == 0


def test_held_out_links_by_hand_and_in_compare():
    run_json("count", "tree.csv", "--format", "edges", "--closure", "-o", "all")
    parts = run_json("split", "all", "-o", "train", "--test", "test", "--held-out", 0.2)
    assert [part["n_edges"] for part in parts] == [82, 20]
    run_json("fit", "train", "--method", "line", "--order", "first", "--threads", 1, "-o", "line")
    rank, _ = run_json("evaluate", "line", "--edges", "test", "--known", "train")

    table = run_json("compare", "all", "--held-out", 0.2, "--order", "first", "--threads", 1)
    by_name = {row["method"]: row["edges"] for row in table["methods"]}
    assert list(by_name) == ["bayesian", "poincare", "euclidean", "line"]
    assert by_name["line"][0] == rank | {"set": "held out"}
    assert "MAP" in run("compare", "all", "--methods", "line", "--epochs", 1).stdout


def test_compare_has_hyperbolic_word_vectors(write):
    write("dog pet 9\ndog loan 1\ncash debt 8\n", "pairs.txt")
    write("dog pet cash debt\n", "analogies.txt")
    sets = "--pairs", "pairs.txt", "--analogies", "analogies.txt"
    table = run_json(
        "compare", "text.txt", "--methods", "poincare,cbow", "--loss", "hierarchical", *sets
    )
    pairs, analogies = table["methods"][1]["scores"]
    assert pairs["score"] >= 0.5
    assert (analogies["score"], analogies["n_total"]) == (None, 1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("count text.txt -o out --directed", "--directed applies only with --format edges"),
        ("count tree.csv -o out --format edges --window 2", "--window cannot apply"),
        ("count text.txt -o out --format edges", "text.txt, line 1: .* with --edge-columns"),
        ("fit tree.csv -o out --format edges --method line --radius 2", "--radius does not apply"),
        ("fit my.counts -o out --method poincare --loss negative", "--loss does not apply"),
        ("fit absent -o out --method poincare --radius 2", "only to --loss logistic"),
        ("evaluate my.vectors --edges my.fit", "needs edges"),
        ("evaluate my.vectors --edges my.counts --reverse", "--reverse cannot apply"),
        ("count tree.csv -o out --format edges --edge-columns a,b --delimiter comma", "named 'a'"),
        ("count text.txt -o out --no-header", "--no-header applies only"),
        ("count tree.csv -o out --format edges --comments n", "pass --comments ''"),
        ("fit my.counts -o my.counts --method line", "would replace"),
        ("compare text.txt --held-out 0.1", "only to a graph"),
        ("split tree.csv -o same --test same", "would replace"),
        ("report my.vectors -o out.html --edges tree.csv", "another graph's"),
    ],
)
def test_mistakes(command, message):
    result = run(*command.split())
    assert result.exit_code == 1
    assert re.search(message, result.stderr), result.stderr


def test_an_edge_that_two_unweighted_files_share_has_weight_one(write):
    files = write("a\tb\t3\nb\tc\t2\n", "one.tsv"), write("a\tb\t5\n", "two.tsv")
    run_json("count", *files, "--format", "edges", "--unweighted", "-o", "edges")
    edges = bnglove.load("edges")
    assert (edges["a", "b"], edges["b", "c"], edges.settings["graph"]) == (1, 1, True)
