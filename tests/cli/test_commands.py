import re
import shlex

import pytest

import bnglove
from tests.cli.helpers import run


def test_demo(tmp_path):
    result = run("demo", "--max-words", "150", "file")
    assert result.exit_code == 0
    stages = re.findall(r"^(\w+) +[\d.]+ s", result.stdout, re.MULTILINE)
    assert stages == ["read", "count", "fit", "report"]
    assert re.search(r"Dimension weights\n  0\.\d{3}", result.stdout)
    assert re.search(r"\n  file +.*\b(directory|files|path|filename)\b", result.stdout)
    assert "<dd>150</dd>" in (tmp_path / "bnglove-demo.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_demo_of_differences_prints_a_command_that_repeats_it(tmp_path):
    result = run("demo", "--differences")
    assert result.exit_code == 0
    assert re.search(r"^tools\n  Telling contexts: error \(", result.stdout, re.MULTILINE)
    assert (tmp_path / "bnglove-demo.html").exists()
    command = re.search(r"^  bnglove (.*) --report", result.stdout, re.MULTILINE)[1]
    assert run(*shlex.split(command)).stdout in result.stdout
    assert run("demo", "--differences").stdout == result.stdout  # over its own table
    assert "would be ignored" in run("demo", "--differences", "--max-words", "9").stderr


def test_the_demo_does_not_replace_a_table_that_is_not_its_own(tmp_path):
    (tmp_path / "reviews.csv").write_text("rating,text\n5,good\n", encoding="utf-8")
    result = run("demo", "--differences", "-o", "reviews.html")
    assert result.exit_code == 1
    assert "would replace reviews.csv" in result.stderr
    assert "good" in (tmp_path / "reviews.csv").read_text(encoding="utf-8")


def test_check_stan(cmdstan):
    result = run("check-stan", "--shapes", "1")
    assert result.exit_code == 0
    assert len(result.stdout.splitlines()) == 12
    assert "All rows agree" in result.stdout


def test_check_stan_fails_on_a_wrong_gradient(cmdstan, monkeypatch):
    correct = bnglove.Model.log_density_gradient

    def slightly_wrong(*arguments, **options):
        value, gradient = correct(*arguments, **options)
        return value, gradient * (1 + 1e-6)

    monkeypatch.setattr(bnglove.Model, "log_density_gradient", slightly_wrong)
    result = run("check-stan", "--shapes", "0")
    assert result.exit_code == 1
    assert "8 rows differ" in result.stderr


def test_a_missing_cmdstan_is_one_line(monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "nowhere"))
    result = run("check-stan")
    assert result.exit_code == 1
    assert len(result.stderr.splitlines()) == 1
    assert "conda-forge" in result.stderr
