"""The import layers, the public surface, and the docs."""

import ast
import re
import shlex

import pytest

from benchmarks.__main__ import TABLES
from bnglove.cli import main
from tests import surface
from tests.helpers import ROOT

MAY_IMPORT = {
    "support": {"_native"},
    "corpus": {"support"},
    "counting": {"support", "corpus"},
    "model": {"support", "corpus", "counting"},
    "embedding": {"support"},
    "inference": {"support", "corpus", "counting", "model", "embedding"},
    "methods": {"support", "corpus", "counting", "embedding"},
    "report": {"support", "embedding", "inference"},
}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES_WITH_CODE = [page for page in PAGES if "```python" in page.read_text(encoding="utf-8")]


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_follow_the_layers(layer):
    modules = set()
    for file in (ROOT / "bnglove" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                modules.add(node.module)
            elif isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
    layers = {f"{name}.".split(".")[1] for name in modules if name.startswith("bnglove")}
    assert layers - {layer} <= MAY_IMPORT[layer]


def test_every_benchmark_has_its_place_in_the_docs():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert sorted(re.findall(r"^<!-- (?!end)([\w-]+) -->\n[^<]", text, re.MULTILINE)) == sorted(
        TABLES
    )


def test_what_was_promised_still_holds():
    assert set(surface.promised()) - set(surface.promises()) == set()


def test_what_is_public_is_promised_and_in_the_reference():
    remedy = "run python -m tests.surface"
    assert set(surface.promises()) - set(surface.promised()) == set(), remedy
    assert surface.REFERENCE.read_text(encoding="utf-8") == surface.reference(), remedy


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
