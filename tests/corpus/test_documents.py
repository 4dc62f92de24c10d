import argparse
import ast
import pickle
from pathlib import Path

import numpy as np
import pytest

import bnglove
from bnglove.corpus.docstrings import docstrings_of
from tests.helpers import cells


def test_a_generator_is_read_once():
    documents = (iter(text.split()) for text in ["a b", "b a"])
    assert cells(bnglove.count(documents, min_count=2)) == {("a", "b"): 2}


def test_any_string_is_a_token():
    documents = [["my name", "", "\n", "\ud800"], [], ["nan"]]
    assert list(pickle.loads(pickle.dumps(bnglove.Corpus(documents)))) == documents


def test_numpy_strings_become_plain():
    counts = bnglove.count(np.array([["a", "b"]]), min_count=1)
    assert [type(word) for word in counts.words] == [str, str]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (["a b", "c d"], "document 0 is the string 'a b'.*split"),
        ([["a"], b"c d"], "document 1 is the string"),
        ("corpus.txt", "read_corpus"),
        (Path("corpus.txt"), "read_corpus"),
        (None, "token lists"),
        ([["a"], 7], "document 1 must be a list of tokens"),
        ([{"a": 2}], "document 0 must be a list of tokens"),
        ([["a", 3.5]], "strings or whole numbers, got 3.5"),
        ([[["a"], ["b"]]], "document 0 must hold strings"),
    ],
)
def test_what_is_not_token_lists(documents, message):
    with pytest.raises(TypeError, match=message):
        bnglove.count(documents)


def test_docstrings_are_those_that_the_parser_finds():
    source = Path(argparse.__file__).read_text(encoding="utf-8")
    kinds = ast.Module, ast.ClassDef, ast.FunctionDef
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds))
    expected = filter(None, (ast.get_docstring(node, clean=False) for node in nodes))
    assert sorted(map(len, map(str.split, docstrings_of(source)))) == sorted(
        map(len, map(str.split, expected))
    )
    assert list(docstrings_of('x = """data"""  # """\nclass A:\n    r"""doc"""')) == ["doc"]
