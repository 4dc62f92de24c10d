"""`count` and `fit`."""

import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import bnglove
from tests.cli.helpers import AS_TOKENS, run, run_json
from tests.helpers import ROOT, cells, needs_unix


def test_text_and_its_saved_counts_give_the_librarys_fit(fit):
    assert run_json("count", "text.txt", *AS_TOKENS, "-o", "a")["n_words"] == 13
    run_json("fit", "a", "-o", "folded.fit", "--folds")
    for source in (["text.txt", *AS_TOKENS], ["a"], ["folded.fit"]):
        summary = run_json("fit", *source, "-o", "b")
        assert (summary["elbo"], summary["converged"]) == (fit.elbo, True)
        assert bnglove.load("b").mean.tolist() == fit.mean.tolist()


def test_options_reach_the_library(write):
    write("id,本文\n1,The 猫 saw a DOG. The dog ran!\n2,ＤＯＧ cat\n".encode("cp932"), "a.csv")
    write("\ufeff# mine\r\nthe\r\n\r\n a \r\n", "stop")
    options = (
        "--column 本文 --encoding cp932 --tokenizer words --lowercase --nfkc --stop-words stop "
        "--window document --min-count 1 --binary --ordered"
    )
    run_json("count", "a.csv", "-o", "a", *options.split())
    documents = [["猫", "saw", "dog", "dog", "ran"], ["dog", "cat"]]
    expected = bnglove.count(documents, window="document", min_count=1, binary=True, ordered=True)
    assert cells(bnglove.load("a")) == cells(expected)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", ["cat"]),
        ("--tokenizer words", ["cat"]),
        ("--no-lowercase", ["Cat", "cat"]),
        ("--tokenizer whitespace", ["Cat,", "cat"]),
        ("--tokenizer whitespace --lowercase", ["cat", "cat,"]),
    ],
)
def test_text_is_read_as_words_in_lower_case(flags, words):
    run_json("count", "-", "-o", "a", "--min-count", 1, *flags.split(), input="Cat, cat")
    assert bnglove.load("a").words == words


def test_text_without_spaces_is_refused_with_its_flag():
    result = run("fit", "-", "-o", "a", input="今日はとても良い天気ですね。")
    assert result.exit_code == 1
    assert result.stderr.endswith("pass --language ja\n")


def test_standard_input_and_a_vocabulary(write):
    run_json("count", "-", "-o", "a", "--vocabulary", write("b\na\n", "words"), input="a c b")
    assert bnglove.load("a").matrix.toarray().tolist() == [[0, 1], [0, 0]]


def test_saved_counts_add_up_unless_they_dropped_words(write):
    write("a b a c a b a b a b rare\n", "more.txt")
    for name in ("text", "more"):
        run_json("count", f"{name}.txt", "-o", f"{name}.few")
        run_json("count", f"{name}.txt", "-o", f"{name}.all", "--min-count", "1")
    for command in ("count", "fit"):
        refused = run(command, "*.few", "-o", "a")
        assert "--min-count 1 or with the same --vocabulary" in refused.stderr
        assert not Path("a").exists()
    run_json("count", "*.all", "-o", "a")
    run_json("count", "text.txt", "more.txt", "-o", "b", "--min-count", "1")
    assert cells(bnglove.load("a")) == cells(bnglove.load("b"))


def test_counts_made_in_other_ways_add_up_with_a_warning():
    for window in "12":
        run_json("count", "text.txt", "-o", f"{window}.all", "--window", window, "--min-count", "1")
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        assert "differ in --window" in run("count", "*.all", "-o", "a").stderr


def test_a_vocabulary_is_spelled_as_the_text_is(write):
    words = write("DOG\ncat\nzebra\n", "words")
    result = run("count", "text.txt", "-o", "a", "--lowercase", "--vocabulary", words)
    assert "1 listed word(s) never occur, such as 'zebra'" in result.stderr
    assert bnglove.load("a")["dog", "cat"] > 0


def test_a_checkpoint_is_resumed_and_then_removed(fit):
    bnglove.fit(fit.model.counts, checkpoint="saved", callback=lambda state: state.iteration > 9)
    assert (
        "with other seed"
        in run(*["fit", "my.counts", "-o", "out", "--checkpoint", "saved", "--seed", "1"]).stderr
    )
    assert "would replace" in run(*["fit", "my.counts", "-o", "out", "--checkpoint", "out"]).stderr

    run_json("fit", "text.txt", *AS_TOKENS, "-o", "out", "--checkpoint", "saved", "--memory", "1MB")
    assert bnglove.load("out").mean.tobytes() == fit.mean.tobytes()
    assert not Path("saved").exists()


def test_a_second_run_does_not_read_what_the_first_wrote(fit):
    for _ in range(2):
        assert run_json("fit", ".", *AS_TOKENS, "-o", "a", "--report", "a.html")["elbo"] == fit.elbo


def test_one_command_to_a_report():
    result = run("fit", "text.txt", "-o", "a", "--report", "a.html", "--progress")
    assert "<dd>13</dd>" in Path("a.html").read_text(encoding="utf-8")
    assert "fitting" in result.stderr
    assert "fitting" not in result.stdout


@pytest.mark.filterwarnings("default::bnglove.FitWarning")
def test_a_warning_names_the_flag_and_a_fit_can_go_on(fit):
    result = run("fit", "my.counts", "-o", "a", "--max-iter", "1")
    assert result.stderr.startswith("Warning: The fit did not converge in --max-iter 1 steps")
    assert "--init" in result.stderr
    assert run_json("fit", "a", "--init", "a", "-o", "a")["converged"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.txt -o a", "no file or folder matches 'absent.txt'"),
        ("fit absent.txt -o absent/a", f"cannot write absent{os.sep}a"),
        ("fit absent.txt -o a --report absent/a.html", f"cannot write absent{os.sep}a.html"),
        ("fit absent.txt -o a.gz", "not compressed"),
        ("fit absent.txt -o a --max-dims 0", "--max-dims must be at least 1"),
        ("fit absent.txt -o a --max-words 0", "--max-words must be at least 1"),
        ("fit text.txt -o ./text.txt", "would replace text.txt"),
        ("count . -o text.txt", "would replace text.txt"),
        ("fit *.txt -o a --report text.txt", "would replace text.txt"),
        ("fit text.txt -o -", "give the name of a file"),
        ("fit text.txt -o a --exclude text*", "by --exclude ['text*']"),
        ("export my.fit -o a.json --format words", "CSV or TSV"),
        ("fit text.txt -o a --report a", "would replace a"),
        ("fit text.txt", "Missing option '-o'"),
        ("fit text.txt -o a --windw 3", "--window"),
        ("fit text.txt -o a --window wide", "neither a whole number nor 'document'"),
        ("fit text.txt -o a --min-count 999", "lower --min-count"),
        ("fit text.txt -o a --encoding ascii", "set --encoding to"),
        ("fit text.txt -o a --stop-words text.txt", "line 1: put one word on each line"),
        ("fit text.txt -o a --algorithm advi --tol 1", "--tol does not apply"),
        ("fit text.txt -o a --init my.counts", "holds counts"),
        ("fit my.counts -o a --window 3", "--window cannot apply"),
        ("fit my.counts text.txt -o a", "count those first"),
        ("fit my.vectors -o a", "this needs counts"),
        ("similar my.fit dgo", "did you mean 'dog'"),
        ("similar my.counts dog", "run bnglove fit"),
        ("similar my.vectors dog --prob 0.5", "holds only vectors"),
        ("similar my.fit dog --analogy", "takes three words"),
        ("info absent", "absent: No such file"),
        ("report text.txt -o a.html", "text needs bnglove fit first"),
        ("report my.fit -o my.fit", "would replace"),
        ("export my.fit -o a.csv", "give --format"),
        ("evaluate my.fit", "Give a file of pairs"),
        ("fti", "No such command"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(tmp_path, command, message):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = run(*command.split())
    assert result.exit_code in (1, 2)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert result.stdout == ""
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_missing_extra_is_found_before_the_fit(monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    result = run("fit", "text.txt", "-o", "a", "--report", "a.html")
    assert 'pip install "bnglove[report]"' in result.stderr
    assert not Path("a").exists()


@needs_unix
@pytest.mark.parametrize(("output", "kept"), [("new", "new"), ("my.fit", "my.fit.interrupted")])
def test_ctrl_c_keeps_the_fit_so_far_and_replaces_nothing(output, kept):
    bnglove.simulate(1500, dims=20, mean_count=5).counts.save("large")
    old = Path("my.fit").read_bytes()
    command = [sys.executable, "-m", "bnglove", "fit", "large", "-o", output, "--progress"]
    with subprocess.Popen(
        [*command, "--tol", "1e-15", "--dtype", "float64"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may ignore it
    ) as process:
        seen = b""
        while b"ELBO" not in seen and (more := process.stderr.read1()):
            seen += more
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1].decode()

    assert process.returncode == 130
    assert f"The fit so far is in {kept}." in said
    assert not bnglove.load(kept).converged
    assert Path("my.fit").read_bytes() == old


def test_init_passes_on_how_its_text_was_read_and_fitted():
    options = "--no-lowercase", "--window", "2", "--subwords"
    run_json("fit", "text.txt", *options, "-o", "first")
    run_json("fit", "text.txt", "--init", "first", "-o", "second", "--folds")
    run_json("fit", "second", "--init", "second", "-o", "third")
    first, *later = map(bnglove.load, ("first", "second", "third"))
    for fit in later:
        assert fit.model.counts.settings == first.model.counts.settings
        assert fit.settings == first.settings
        assert fit.dispersion == pytest.approx(first.dispersion, rel=0.05)
    assert "give the text" in run("fit", "first", "--init", "first", "-o", "x").stderr
