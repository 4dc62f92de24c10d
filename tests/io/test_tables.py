"""Splitting files into cells, and the formats that keep types."""

import csv
import io
import json
import multiprocessing
import random
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bnglove
from bnglove.io.tables import delimited, formats, table
from tests.helpers import cells, needs_unix

EDGES = {"from": ["a", "b"], "to": ["b", "c"], "weight": [2.0, 0.5]}


def documents(path, **options):
    corpus = bnglove.read_corpus(path, tokenizer="whitespace", **options)
    return list(map(" ".join, corpus))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(table, "_HEAD_CHARACTERS", 40)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 40)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("is_even", [False, True])
def test_cells_and_lines_are_those_of_the_csv_module(delimiter, quoting, is_even):
    rng = random.Random(0)
    pieces = ["a", "猫", '"', ",", ";", "\t", "\n", "x y"]
    rows = [
        ["z" + "".join(rng.choices(pieces, k=rng.randrange(4))) + "z" for _ in range(width)]
        for width in (3 if is_even else rng.randint(1, 5) for _ in range(150))
    ]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(rows)
    request = table.Request(len, [delimiter], format="csv")
    found = list(table.read_table(io.BytesIO(text.getvalue().encode()), "a", request).rows())
    assert [row.cells for row in found] == rows
    lines = [1 + n + "".join(map("".join, rows[:n])).count("\n") for n in range(len(rows))]
    assert [row.line for row in found] == lines


@pytest.mark.usefixtures("small_blocks")
def test_quoted_lines_between_tabs_across_blocks(tmp_path):
    texts = [f"one {n}\ntwo\n\nthree" if n % 3 else f'a "b" {n}' for n in range(40)]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "a.tsv", sep="\t")
    assert documents(tmp_path / "a.tsv") == [" ".join(text.split()) for text in texts]


def test_spaces_around_quotes_and_a_stray_quote_far_down(write):
    assert documents(write('n, text\n1, "a, b" \n2, 5" disk\n', "a.csv")) == ["a, b", '5" disk']
    with pytest.raises(ValueError, match="line 4002: a quote is left open"):
        documents(write("n,text\n" + '1,"a\nb"\n' * 2000 + '2,"c" d\n', "a.csv"))


@pytest.mark.parametrize(
    "below",
    [
        'Start Date,Progress,Tell us why\n"{""ImportId"":""a""}","{""ImportId"":""b""}",x\n',
        '"{""ImportId"":""a""}","{""ImportId"":""b""}",x\n',
        ",,Open-Ended Response\n",
    ],
)
def test_the_header_rows_of_surveys(write, below):
    answers = "2021-03-15,100,it was good fun\n2021-03-16,50,we did not like it\n"
    corpus = bnglove.read_corpus(write("StartDate,Progress,Q1\n" + below + answers, "a.csv"))
    assert (len(corpus), corpus.metadata["Progress"].tolist()) == (2, [100, 50])


def test_a_second_row_of_units_or_questions(write):
    rows = "1,31,it was good fun\n2,40,we did not like it\n"
    for units in (",(years),\n", "-,years,[text]\n", ",-,\n"):
        path = write("id,age,post\n" + units + rows, "a.csv")
        with pytest.warns(UserWarning, match="line 2 has .*part of the header.*header_rows=1"):
            assert bnglove.read_corpus(path).metadata["age"].tolist() == [31, 40]
        assert len(documents(path, header_rows=1)) == 3
    path = write("id,age,post\nNumber,Your age,Tell us why\n" + rows, "a.csv")
    with pytest.raises(ValueError, match=r"line 2 has 'Number', 'Your age'.*header_rows=2"):
        documents(path)
    assert documents(path, header_rows=2) == ["it was good fun", "we did not like it"]
    assert len(documents(write("id,age,post\n0,unknown,so so\n" + rows, "a.csv"))) == 3


def test_names_of_groups_above_the_header(write):
    path = write("Who,,Says\nid,age,post\n1,31,it was good fun\n", "a.csv")
    assert documents(path) == documents(path, column="post") == ["it was good fun"]


def test_fields_within_objects(tmp_path):
    tweets = [
        {"text": "a b", "user": {"screen_name": f"u{n % 2}", "bio": "i like all of it", "n": n}}
        for n in range(3)
    ] + [{"text": "c", "user": None}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, tweets)))
    pq.write_table(pa.Table.from_pylist(tweets), tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        for corpus in (bnglove.read_corpus(path, metadata=m) for m in (None, "user.screen_name")):
            assert corpus.metadata["user.screen_name"].tolist() == ["u0", "u1", "u0", ""]
            with pytest.raises(ValueError, match=r"'user' is an object; name one of 'user\."):
                bnglove.count(corpus, independent="user")
        with pytest.raises(ValueError, match="'user' is an object"):
            bnglove.read_corpus(path, metadata="user")
        assert documents(path, column="user.screen_name") == ["u0", "u1", "u0", ""]


def test_a_dot_in_a_name_is_no_object(write):
    path = write('{"text": "a b", "text.length": 2}', "a.jsonl")
    assert documents(path, column="text") == ["a b"]


def test_json_with_no_fields(write):
    for options in ({}, {"adjacency": True}):
        with pytest.raises(ValueError, match=r"has no edges|is missing|expected two"):
            bnglove.read_edges(write("{}", "a.json"), **options)


def test_half_an_emoji_in_json(write):
    assert list(bnglove.read_corpus(write('{"text": "cut \\ud83d"}', "a.jsonl"))) == [["cut"]]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_with_no_saved_value(tmp_path, engine):
    path, texts = tmp_path / "a.xlsx", ["=) great phone", "fine"]
    pd.DataFrame({"text": texts, "n": "=LEN(A2)"}).to_excel(path, index=False, engine=engine)
    assert documents(path) == texts
    pd.DataFrame({"text": ["a", "=A2&A2"]}).to_excel(path, index=False, engine=engine)
    with pytest.raises(ValueError, match=r"row 3: 'text' holds '=A2&A2'.*save it"):
        documents(path)


def test_a_formula_gives_its_saved_value(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as writer:
        pd.DataFrame({"text": ["a"]}).to_excel(writer, index=False)
        writer.sheets["Sheet1"].write_formula("A3", "=A2&A2", value="aa")
    assert documents(tmp_path / "a.xlsx") == ["a", "aa"]


def test_a_huge_cell_in_a_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "LONGEST_LINE", 10**6)
    book = openpyxl.Workbook()
    book.active["A1"] = "HUGE"
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"HUGE", b"a" * 10**7))
    with pytest.raises(ValueError, match="has a cell of over 1,000,000 bytes"):
        documents(tmp_path / "a.xlsx")


def test_a_folder_of_partitions(tmp_path):
    frame = pd.DataFrame(
        {"text": [*"abc"], "party": ["D", "R/I", None], "year": [1990, 1991, 1992]}
    )
    frame.to_parquet(tmp_path / "all", partition_cols=["party", "year"])
    (tmp_path / "all" / "_SUCCESS").write_text("")
    for options in ({}, {"metadata": "Party"}, {"lazy": True}):
        corpus = bnglove.read_corpus(tmp_path / "all", **options)
        assert list(corpus) == [["a"], ["b"], ["c"]]
        assert corpus._column("party", "by").tolist() == ["D", "R/I", ""]
        assert corpus.metadata["year"].tolist() == [1990, 1991, 1992]
    pd.DataFrame(EDGES).to_parquet(tmp_path / "edges", partition_cols=["from"])
    assert cells(bnglove.read_edges(tmp_path / "edges")) == {("a", "b"): 2, ("b", "c"): 0.5}


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_parquet_is_read_in_blocks_of_bytes(tmp_path, use_dictionary):
    text = pa.table({"text": ["a" * 10**5] * 200})
    pq.write_table(text, tmp_path / "a.parquet", use_dictionary=use_dictionary)
    with (tmp_path / "a.parquet").open("rb") as stream:
        blocks = list(formats.parquet_table(stream, "a", None).blocks)
    assert sum(len(block.lines) for block in blocks) == 200
    assert max(block.cells.nbytes for block in blocks) < 5 * 10**6


@pytest.mark.parametrize("name", ["[a]*.csv", "it's; drop.csv", "s3:a.parquet", "a?.parquet"])
@needs_unix
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    save = pd.DataFrame.to_csv if name.endswith("csv") else pd.DataFrame.to_parquet
    for file, text in ((name, "right"), ("aa" + name[name.rindex(".") :], "wrong")):
        with (tmp_path / file).open("wb") as stream:
            save(pd.DataFrame({"x'); --": [text]}), stream)
    assert documents(name, column="x'); --") == ["right"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames_of_any_library(frame):
    for read in (bnglove.read_edges, bnglove.Counts.from_table):
        assert cells(read(frame(EDGES))) == {("a", "b"): 2, ("b", "c"): 0.5}
    given = frame({"party": ["D", None], "n": [1, None], "year": [1990, 1991]})
    metadata = bnglove.Corpus([["a"], ["b"]], metadata=given).metadata
    assert metadata["party"].tolist() == ["D", ""]
    assert (str(metadata["n"].tolist()), metadata["year"].tolist()) == ("[1.0, nan]", [1990, 1991])
    for read in (bnglove.Corpus, bnglove.read_texts):
        with pytest.raises(TypeError, match="one column"):
            read(given)


@pytest.mark.parametrize(
    "column", [pd.Series, pl.Series, pa.array, lambda v: pa.chunked_array([v])]
)
def test_columns_of_any_library(column):
    given = {"party": column(["D", None]), "year": column([1990, 1991])}
    corpus = bnglove.read_texts(column(["a b", None]), metadata=given)
    assert list(corpus) == [["a", "b"], []]
    assert [corpus.metadata[name].tolist() for name in given] == [["D", ""], [1990, 1991]]
    assert list(bnglove.Corpus(column([["a", "b"], ["c"]]))) == [["a", "b"], ["c"]]


def _n_nodes(path):
    return len(bnglove.read_edges(path).words)


@needs_unix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_reading_after_a_fork(write):
    path = write("a,b\nb,c\n")
    assert _n_nodes(path) == 3
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_n_nodes, [path]).get(60) == 3
