"""The commands that take a saved file."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import bnglove
from bnglove.cli import main
from bnglove.model.stan import GENERAL_PROGRAM, compile_program
from tests.cli.helpers import run, run_json
from tests.helpers import cells


def test_similar(fit):
    rows = run_json("similar", "my.fit", "dog", "猫", "-n", "3", "--prob", "0.5")
    expected = fit.neighbours("猫", 3, prob=0.5)
    assert rows[3:] == [{"query": "猫", **each._asdict()} for each in expected]

    rows = run_json("similar", "my.vectors", "--analogy", "dog", "bank", "pet")
    found = [(row["word"], row["similarity"]) for row in rows]
    assert found == fit.embedding.analogy("dog", "bank", "pet")


def test_a_word_cannot_command_the_terminal():
    printed = run("similar", "my.fit", "bank", color=True).stdout
    assert "\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_json_survives_an_ascii_terminal():
    assert run_json("similar", "my.vectors", "猫")[0]["query"] == "猫"
    result = CliRunner(charset="ascii").invoke(main, ["similar", "my.vectors", "猫", "--json"])
    assert json.loads(result.stdout_bytes)[0]["query"] == "猫"


def test_info(fit):
    described = run_json("info", "my.fit")
    assert described["dimension_weights"] == fit.dimension_weights.tolist()
    assert described["clusters"][0]["typical_words"] == fit.cluster_words(0, 8)
    assert described["settings"]["counts"]["window"] == 5
    assert run_json("info", "my.counts")["n_pairs"] == fit.model.counts.matrix.nnz
    assert run("info", "my.vectors").stdout.split()[:6] == [
        *("file", "my.vectors", "kind", "Embedding", "words", "13")
    ]


def test_evaluate(write, fit):
    pairs = write("cat,dog,9\ncat,bank,1\nloan,debt,8\nfur,zebra,5\n", "pairs.csv")
    analogies = write(": none known\nw x y z\n", "analogies")
    scored, unscored = run_json("evaluate", "my.fit", pairs, "--analogies", analogies)
    assert scored["score"] == fit.embedding.evaluate_word_pairs(pairs).score
    assert run_json("evaluate", "my.fit", "--pairs", pairs) == [scored]
    assert (scored["coverage"], unscored["score"]) == (0.75, None)
    assert "25% (1 of 4)" in run("evaluate", "my.fit", pairs, "--case-sensitive").stdout


@pytest.mark.parametrize("name", ["a.txt", "a.bin.gz"])
def test_exported_vectors_open_in_gensim_and_in_our_commands(gensim, fit, name):
    run_json("export", "my.fit", "-o", name, "--scaling", "inner")
    theirs = gensim.models.KeyedVectors.load_word2vec_format(name, binary="bin" in name)
    np.testing.assert_array_equal(theirs.vectors, fit.to_embedding("inner").vectors.astype("f4"))
    assert run_json("info", name)["n_dims"] == run_json("info", "my.fit")["n_columns"] == fit.n_dims
    assert run_json("report", name, "-o", "a.html")["n_words"] == 13


def test_a_fit_to_a_vec_file_writes_what_gensim_reads(gensim, fit):
    fit.model.counts.save("plain.counts")
    for name in ("direct.vec", "direct.fit"):
        run_json("fit", "plain.counts", "-o", name)
    theirs = gensim.models.KeyedVectors.load_word2vec_format("direct.vec")
    np.testing.assert_allclose(theirs.vectors, bnglove.load("direct.fit").embedding.vectors, 1e-6)


def test_a_fit_whose_words_a_vec_file_cannot_hold_is_kept(fit):
    words = ["new york", *fit.words[1:]]
    bnglove.Counts(fit.model.counts.matrix, words).save("spaced.counts")
    assert "is in bnglove's own format" in run("fit", "spaced.counts", "-o", "a.vec").stderr
    assert bnglove.load("a.vec").words == words


def test_other_forms_of_vectors(fit):
    for form in ("glove", "projector", "embedding"):
        run_json("export", "my.fit", "-o", form, "--format", form)
    assert Path("glove").read_bytes().split()[0].decode() == fit.words[0]
    assert Path("projector/metadata.tsv").read_bytes().startswith(b"word\tcluster\n")
    assert bnglove.load("embedding").vectors.tolist() == fit.embedding.vectors.tolist()


@pytest.mark.parametrize("form", ["words", "clusters", "dimensions"])
def test_tables_hold_no_formula(fit, form):
    run_json("export", "my.fit", "-o", "a.csv", "--format", form)
    header, *rows = csv.reader(Path("a.csv").read_text(encoding="utf-8-sig").splitlines())
    table = getattr(fit, f"{form[:-1]}_table")().reset_index()
    assert (header, len(rows)) == (list(table.columns), len(table))
    found = [cell for row in rows for cell in row if "=1+1" in cell]
    assert found
    assert not any(cell.startswith("=") for cell in found)


@pytest.mark.parametrize("form", ["table", "stan-data", "glove-counts"])
def test_counts_go_out_and_come_back(write, fit, form):
    run_json("export", "my.fit", "-o", "out", "--format", form)
    words = ["--vocabulary", write("\n".join(fit.words), "words")] * (form == "stan-data")
    run_json("count", "out", "--format", form, "-o", "back", *words)
    assert cells(bnglove.load("back")) == cells(fit.model.counts)


def test_cmdstan_takes_the_exported_data_and_start(cmdstan, fit):
    for form in ("stan-data", "stan-inits"):
        run_json("export", "my.fit", "-o", f"{form}.json", "--format", form)
    program = cmdstan.CmdStanModel(exe_file=compile_program(GENERAL_PROGRAM))
    row = program.log_prob("stan-inits.json", "stan-data.json", sig_figs=18).to_numpy()[0]
    np.testing.assert_allclose(row[1:], fit.model.log_density_gradient(fit.mean)[1], atol=1e-6)
