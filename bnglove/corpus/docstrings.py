"""A corpus that every Python has: the docstrings of its standard library."""

import os
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

_SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "idle_test"}
_WORD = re.compile(r"\\.|([a-z]+)")  # but not the letter of an escape

_FIELDS = {
    "networks": (
        "asyncio email ftplib html http imaplib ipaddress mailbox mimetypes netrc poplib selectors "
        "smtplib socket socketserver ssl urllib uuid webbrowser wsgiref xml xmlrpc"
    ),
    "tools": (
        "abc argparse ast bdb cmd code codeop compileall contextlib copy dataclasses difflib dis "
        "doctest enum functools importlib inspect linecache logging modulefinder optparse pdb "
        "pkgutil pprint profile pstats py_compile pyclbr pydoc runpy site symtable timeit tokenize "
        "trace traceback tracemalloc types typing unittest venv warnings weakref zipapp zipimport"
    ),
}

# Comments and short strings are matched only to pass over any quotes in them.
_COMMENT_OR_STRING = re.compile(
    r"""\#.*|("{3}|'{3})((?s:.*?))\1|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
)
_BEFORE_A_DOCSTRING = re.compile(r"(?:\A|:\s*\n|\A\s*\n)\s*r?\Z")


def standard_library_docstrings() -> Iterator[list[str]]:
    """Yield the lower-case words of each docstring."""
    for _, docstring in _with_modules():
        yield _words_of(docstring)


def docstrings_by_field() -> Iterator[tuple[str, str, str]]:
    """Yield the field, the module and the words of each docstring that is in one of the fields."""
    fields = {package: field for field, names in _FIELDS.items() for package in names.split()}
    for module, docstring in _with_modules():
        if (field := fields.get(module.partition(".")[0])) and (words := _words_of(docstring)):
            yield field, module, " ".join(words)


def _with_modules() -> Iterator[tuple[str, str]]:
    """Yield each docstring after its module. The files are read, never imported."""
    root = sysconfig.get_path("stdlib")
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
        for file in (Path(folder, name) for name in sorted(names) if name.endswith(".py")):
            module = ".".join(file.relative_to(root).with_suffix("").parts)
            for docstring in docstrings_of(file.read_text(encoding="utf-8", errors="replace")):
                yield module, docstring


def _words_of(docstring: str) -> list[str]:
    return list(filter(None, _WORD.findall(docstring.lower())))


def docstrings_of(source: str) -> Iterator[str]:
    """Yield the triple-quoted strings that open a file or a block. Parsing is far slower."""
    end = 0
    for match in _COMMENT_OR_STRING.finditer(source):
        if match[2] and _BEFORE_A_DOCSTRING.search(source[end : match.start()][-200:]):
            yield match[2]
        end = match.end()
