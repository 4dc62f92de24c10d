"""The API reference, the messages, and the docs. import-linter checks the layers."""

import ast
import importlib
import inspect
import re
import shlex

import pytest

import bnglove
from benchmarks.registry import STUDIES
from bnglove.cli import main
from tests import api_reference
from tests.helpers import ROOT
from tests.layers import private_uses

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES_WITH_CODE = [page for page in PAGES if "```python" in page.read_text(encoding="utf-8")]


def test_messages_name_their_options_as_data():
    """Otherwise the command line would show an option in Python's spelling."""
    flags = {each.name for command in main.commands.values() for each in command.params}
    flags -= {"format", "file"}  # CmdStan's arguments
    as_text = re.compile(
        rf" (?:{'|'.join(flags)})=| (?:{'|'.join(f for f in flags if '_' in f)})\b"
    )
    found = []
    for file in (ROOT / "bnglove").rglob("*.py"):
        for statement in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(statement, ast.Raise):
                texts = (getattr(node, "value", None) for node in ast.walk(statement))
                found += [text for text in texts if isinstance(text, str) and as_text.search(text)]
    assert found == []


def test_no_folder_uses_the_private_members_of_another(tmp_path):
    assert private_uses(ROOT / "bnglove") == []
    for folder, source in {"a": "class A:\n    _x = 1", "b": "from a import A\nA._x"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "code.py").write_text(source)
    assert len(private_uses(tmp_path)) == 1


def test_methods_stay_functions_when_their_modules_are_imported():
    for name in bnglove.methods.__all__:
        importlib.import_module(getattr(bnglove.methods, name).__module__)
        assert inspect.isfunction(getattr(bnglove.methods, name))


def test_a_study_writes_each_table_of_the_docs():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    marks = re.findall(r"^<!-- (?!end)([\w.-]+) -->\n[^<]", text, re.MULTILINE)
    assert len(marks) == len(set(marks))
    named = re.findall(r"study `([\w.-]+)`", text)
    assert {*marks, *named} <= {study.name for study in STUDIES}


def test_the_reference_follows_the_code():
    written = api_reference.REFERENCE.read_text(encoding="utf-8")
    assert written == api_reference.reference(), "run python -m tests.api_reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\(([\w./-]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall("^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_in_the_docs_parse(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    command = rf"^(?:\$ )?bnglove ((?:{'|'.join(main.commands)}) .*)"
    for line in re.findall(command, text, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        assert main.commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda page: page.name)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(compile("\n".join(blocks), str(page), "exec"), names)
    assert "bnglove" in names
