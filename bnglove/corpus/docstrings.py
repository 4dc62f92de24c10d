"""A corpus that every Python has: the docstrings of its standard library."""

import os
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

_SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "idle_test"}
_WORD = re.compile(r"\\.|([a-z]+)")  # but not the letter of an escape

# Comments and short strings are matched only to pass over any quotes in them.
_COMMENT_OR_STRING = re.compile(
    r"""\#.*|("{3}|'{3})((?s:.*?))\1|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
)
_BEFORE_A_DOCSTRING = re.compile(r"(?:\A|:\s*\n|\A\s*\n)\s*r?\Z")


def standard_library_docstrings() -> Iterator[list[str]]:
    """Yield the lower-case words of each docstring. The files are read, never imported."""
    for folder, subfolders, names in os.walk(sysconfig.get_path("stdlib")):
        subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
        for name in sorted(names):
            if name.endswith(".py"):
                source = Path(folder, name).read_text(encoding="utf-8", errors="replace")
                for docstring in docstrings_of(source):
                    yield list(filter(None, _WORD.findall(docstring.lower())))


def docstrings_of(source: str) -> Iterator[str]:
    """Yield the triple-quoted strings that open a file or a block. Parsing is far slower."""
    end = 0
    for match in _COMMENT_OR_STRING.finditer(source):
        if match[2] and _BEFORE_A_DOCSTRING.search(source[end : match.start()][-200:]):
            yield match[2]
        end = match.end()
