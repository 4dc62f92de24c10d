"""The import layers, and the code in the docs."""

import ast
import re

import pytest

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
PAGES_WITH_CODE = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```python" in page.read_text(encoding="utf-8")
]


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


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda page: page.name)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(compile("\n".join(blocks), str(page), "exec"), names)
    assert "bnglove" in names
