"""Unnamed columns are typed when first used, to the values that naming them would give."""

import copy
import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import bnglove
from bnglove.corpus.cells import Column
from bnglove.corpus.units.columns import UnitColumns

N_ROWS = 1200  # several batches
START = datetime.datetime(2020, 1, 1)
CELLS = {
    "id": lambda n: n,
    "long_id": lambda n: 10**18 + n,
    "huge_id": lambda n: 10**19 + n,
    "code": lambda n: f"0{n}",
    "created": lambda n: 1_600_000_000 + n,
    "day": lambda n: (START + datetime.timedelta(n)).date(),
    "time": lambda n: START + datetime.timedelta(seconds=n),
    "same_second": lambda n: f"2020-01-01T10:00:{n // 40:02}.{n:04}-05:00",
    "gap": lambda n: None if n == N_ROWS - 1 else n,
    "url": lambda n: f"https://example.org/{n}",
    "one_repeat": lambda n: f"u{n}" if n else f"u{N_ROWS - 1} ",
    "user": lambda n: f"u{n % 7}",
}
SAVERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.parquet": lambda frame, path: frame.astype({"huge_id": "uint64"}).to_parquet(path),
    "a.jsonl": lambda frame, path: path.write_text(
        "\n".join(json.dumps(row, default=str) for row in frame.to_dict("records"))
    ),
}
SMALL = "text,n,url,by\na,1,x/1,me\nb,2,x/2,me\nc,3,x/3,you\n"


@pytest.fixture
def typed(monkeypatch):
    """The names of the columns that have been typed."""
    names, plain_values = [], Column.values
    monkeypatch.setattr(
        Column,
        "values",
        lambda self, *a, **k: names.append(self._name) or plain_values(self, *a, **k),
    )
    return names


@pytest.mark.parametrize("name", SAVERS)
def test_values_and_candidates_are_those_of_named_columns(tmp_path, name):
    columns = {key: list(map(cell, range(N_ROWS))) for key, cell in CELLS.items()}
    SAVERS[name](pd.DataFrame(columns | {"text": "a"}, dtype=object), tmp_path / name)
    named = bnglove.read_corpus(tmp_path / name, metadata=list(CELLS))
    unnamed = bnglove.read_corpus(tmp_path / name)

    keys = UnitColumns.candidates(unnamed).keys
    assert list(keys) == ["same_second", "user"]
    np.testing.assert_equal(keys, UnitColumns.candidates(named).keys)
    for key in CELLS:
        np.testing.assert_array_equal(unnamed.metadata[key], named.metadata[key], strict=True)


@pytest.mark.parametrize(("usual", "odd"), [("2020-01-01", "2020-02-30"), ("7", "2020-01-01")])
def test_a_fault_in_a_later_batch_has_its_line(write, usual, odd):
    corpus = bnglove.read_corpus(write("text,x\n" + f"a,{usual}\n" * 64 + f"a,{odd}\n", "a.csv"))
    with pytest.warns(UserWarning, match=f"line 66, column 'x' has '{odd}' among"):
        assert corpus._column("x", "by").tolist() == [usual] * 64 + [odd]


def test_only_the_columns_that_are_needed_are_typed(write, typed):
    corpus = bnglove.read_corpus(write(SMALL, "a.csv"))
    part = corpus.subset([2, 1, 0]).with_phrases(["x y"]).subset([0, 1])
    assert list(corpus.metadata) == ["n", "url", "by", "file", "folder"]
    assert part._has_column("URL")
    assert list(part.passages("c")[0].metadata) == ["file", "folder"]
    assert typed == []
    assert (part.metadata["n"].tolist(), typed) == ([3, 2], ["n"])
    assert (list(UnitColumns.candidates(corpus).keys), typed) == (["by"], ["n", "by"])
    assert "url" in UnitColumns.candidates(corpus.subset([0, 0, 2])).keys


@pytest.mark.parametrize(
    "last",
    [
        lambda columns: columns.get("by"),
        lambda columns: columns.pop("by"),
        lambda columns: columns.pop("absent", columns["by"]),
        lambda columns: columns.popitem()[1],
        lambda columns: columns.setdefault("by", None),
        lambda columns: list(columns.values())[-1],
        lambda columns: list(columns.items())[-1][1],
        lambda columns: dict(columns)["by"],
        lambda columns: {**columns}["by"],
        lambda columns: columns.copy()["by"],
        lambda columns: (columns | {})["by"],
        lambda columns: ({} | columns)["by"],
        lambda columns: copy.copy(columns)["by"],
        lambda columns: copy.deepcopy(columns)["by"],
        lambda columns: pickle.loads(pickle.dumps(columns))["by"],
        lambda columns: pd.DataFrame(columns)["by"],
    ],
)
def test_every_use_of_the_dict_gives_arrays(write, last):
    columns = bnglove.read_corpus(write(SMALL, "a.csv")).metadata
    del columns["file"], columns["folder"]
    assert last(columns).tolist() == ["me", "me", "you"]


def test_the_dict_prints_and_compares_as_its_arrays(write):
    corpus = bnglove.read_corpus(write(SMALL, "a.csv"))
    assert corpus._checked_metadata() == dict(corpus._checked_metadata())
    assert "'n': array([1, 2, 3])" in repr(corpus.metadata)


def test_a_change_reaches_only_later_subsets(write):
    corpus = bnglove.read_corpus(write(SMALL, "a.csv"))
    earlier = corpus.subset([0])
    corpus.metadata["n"][0] = 9
    assert [each.metadata["n"][0] for each in (earlier, corpus.subset([0]))] == [1, 9]


def test_a_pickled_subset_has_only_its_own_cells(write):
    saved = pickle.dumps(bnglove.read_corpus(write(SMALL, "a.csv")).subset([0]))
    assert b"x/1" in saved
    assert b"x/2" not in saved


def test_deeply_nested_json(write):
    nested = "[" * 600 + "]" * 600
    corpus = bnglove.read_corpus(write(f'{{"text": "a", "x": {nested}}}', "a.jsonl"), column="text")
    assert corpus.metadata["x"][0].startswith("[" * 100 + "…")


def test_candidates_among_a_users_own_values():
    corpus = bnglove.Corpus([["a"]] * 3)
    corpus.metadata["gaps"] = np.array(["a", "a", pd.NA], object)
    corpus.metadata["arrays"] = np.array([np.ones(2), np.ones(2), np.ones(3)], object)
    corpus.metadata["constant"] = np.array(["a"] * 3, object)
    assert list(UnitColumns.candidates(corpus).keys) == ["gaps"]
