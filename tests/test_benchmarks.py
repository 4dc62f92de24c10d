"""The command `python -m benchmarks`. No test here depends on a time."""

import json
import sys

import pytest

from benchmarks import __main__ as command
from benchmarks import page, quick, topical_text
from benchmarks.registry import STUDIES, Study
from bnglove import Embedding
from tests.helpers import optional_module


@pytest.fixture
def small(monkeypatch, tmp_path):
    """A quick run on a little data and with no CmdStan, which would take minutes to compile."""
    sizes = quick.Sizes(tokens=100_000, gradient_words=60, fit_words=40)
    monkeypatch.setattr(quick.run, "__defaults__", (sizes,))
    monkeypatch.setattr(command, "SCRATCH", tmp_path)
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "nowhere"))
    monkeypatch.delenv("BNGLOVE_DATA", raising=False)

    def ratios():
        command.main(["--json", str(tmp_path / "results.json")])
        return json.loads((tmp_path / "results.json").read_bytes())["studies"]["quick"]["ratios"]

    return ratios


@pytest.mark.slow
def test_the_quick_run_meets_each_peer_that_is_installed(small, gensim, tmp_path, capsys):
    jax = optional_module("jax", "install bnglove[jax]")
    had_x64 = jax.config.jax_enable_x64
    rows = small()
    assert jax.config.jax_enable_x64 == had_x64
    for row in rows:
        assert (row["ratio"] is None) == row["peer"].startswith("Stan")
        if row["ratio"]:
            assert row["ratio"] == row["theirs"]["seconds"] / row["ours"]["seconds"]
    (table,) = page.tables_in(capsys.readouterr().out)
    assert [cells[:2] for cells in table["rows"]] == [[row["task"], row["peer"]] for row in rows]
    assert "Gradient, float32 / JAX" in (tmp_path / "speed.svg").read_text(encoding="utf-8")


def test_an_absent_peer_gets_one_line(small, monkeypatch, tmp_path, capsys):
    for module in ("gensim", "sklearn", "jax", "matplotlib"):
        monkeypatch.setitem(sys.modules, module, None)
    assert {row["peer"] for row in small() if row["ratio"]} == {"SciPy"}
    said = capsys.readouterr().err
    for package in ("gensim", "scikit-learn", "jax", "cmdstanpy", "matplotlib"):
        assert said.count(f"pip install {package}") == 1
    assert not (tmp_path / "speed.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["recovery", "optimum"], "optimum needs data/ja: set BNGLOVE_DATA"),
        (["--write"], "CmdStan"),
    ],
)
def test_nothing_runs_if_a_study_cannot(small, capsys, arguments, reason):
    with pytest.raises(SystemExit, match=reason):
        command.main(arguments)
    assert capsys.readouterr().out == ""


def test_a_study_fails_if_its_folder_lacks_the_corpus(monkeypatch, tmp_path):
    for name in ("graphs", "en"):
        (tmp_path / "data" / name).mkdir(parents=True)
    monkeypatch.setenv("BNGLOVE_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match=r"wordnet failed: .*wordnet_noun_closure"):
        command.main(["wordnet"])


def test_every_study_is_listed_and_has_its_function(capsys):
    command.main(["--list"])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines[: len(STUDIES)]] == [it.name for it in STUDIES]
    assert len({study.name for study in STUDIES}) == len(STUDIES)
    assert all(callable(command.function_of(study)) for study in STUDIES)


def test_writing_replaces_only_the_table_of_that_study(monkeypatch, write):
    other = "<!-- b -->\nkept\n<!-- end -->\n"
    file = write(f"Before\n<!-- a -->\nold\n<!-- end -->\n{other}", "page.md")
    monkeypatch.setattr(page, "DOCS", file.parent)
    assert page.write_table(Study("a", "", "", ""), "\nnew \\1\n")
    assert not page.write_table(Study("c", "", "", ""), "lost")
    table = f"new \\1\n\n<sub>`a`: {page.machine()}.</sub>\n"
    assert file.read_text() == f"Before\n<!-- a -->\n{table}<!-- end -->\n{other}"


@pytest.mark.parametrize(("gap", "share"), [(topical_text.N_TOPICS, 1), (1, 0)])
def test_the_quality_of_vectors_is_the_share_with_their_own_topic(gap, share):
    ranks = [1000, 1000 + gap, 2010, 2010 + gap]
    words = [topical_text.SPELLINGS[rank] for rank in ranks]
    embedding = Embedding([[1, 0], [1, 0.1], [0, 1], [0.1, 1]], words)
    assert topical_text.share_with_own_topic(embedding) == share
