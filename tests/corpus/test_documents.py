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
        ([["a"], None], "document 1 must be a list of tokens"),
        ([{"a", "b"}], "document 0 must be a list of tokens"),
        ([["a", 3]], "strings, got 3"),
        ([[["a"], ["b"]]], "document 0 must hold strings"),
    ],
)
def test_what_is_not_token_lists(documents, message):
    with pytest.raises(TypeError, match=message):
        bnglove.count(documents)


def test_docstrings_are_parsed_and_not_run(tmp_path):
    source = tmp_path / "module.py"
    source.write_text(
        '"""top"""\nraise SystemExit\nif x:\n    pass\nelse:\n    class A:\n        "class"\n'
        '        async def f(self):\n            "method"\n            "not a docstring"\n'
    )
    assert sorted(docstrings_of(source)) == ["class", "method", "top"]
    source.write_text("print 'python 2'")
    assert list(docstrings_of(source)) == []
