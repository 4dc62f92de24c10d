"""A corpus that every Python has: the docstrings of its standard library."""

import ast
import os
import re
import sysconfig
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path

_SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "idle_test"}
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_WORD = re.compile(r"[a-z]+")


def standard_library_docstrings() -> Iterator[list[str]]:
    """Yield the lower-case words of each docstring. The files are parsed, never imported."""
    for folder, subfolders, names in os.walk(sysconfig.get_path("stdlib")):
        subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
        for name in sorted(names):
            if name.endswith(".py"):
                for docstring in docstrings_of(Path(folder, name)):
                    yield _WORD.findall(docstring.lower())


def docstrings_of(file: Path) -> Iterator[str]:
    """Yield the docstrings of a source file, or nothing if it does not parse."""
    try:
        with tokenize.open(file) as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old escape sequences
            pending: list[ast.AST] = [ast.parse(source.read())]
    except (SyntaxError, ValueError, OSError):
        return

    while pending:
        node = pending.pop()
        if isinstance(node, _DOCUMENTED) and (docstring := ast.get_docstring(node, clean=False)):
            yield docstring
        # Expressions hold no definitions, and are most of the tree.
        for field in ("body", "handlers", "orelse", "finalbody", "cases"):
            pending += getattr(node, field, [])
