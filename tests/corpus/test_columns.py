import gzip
import json

import numpy as np
import pandas as pd
import pytest

import bnglove

TEXTS = ["good, very good", 'a "fine" film', "two\nlines", "", "nan", "猫 が 好き"]
TOKENS = [text.split() for text in TEXTS]
FRAME = pd.DataFrame({"id": range(6), "review": TEXTS, "stars": 3})


def read(path, column="review", **options):
    return list(bnglove.read_corpus(path, column=column, **options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp932", "utf-16"])
@pytest.mark.parametrize("sep", [",", ";", "|"])
def test_csv_as_pandas_writes_it(tmp_path, sep, encoding):
    FRAME.to_csv(tmp_path / "a.csv", sep=sep, encoding=encoding, lineterminator="\r\n")
    assert read(tmp_path / "a.csv", encoding=encoding.removesuffix("-sig")) == TOKENS


def test_json_lines_and_parquet_as_pandas_writes_them(tmp_path):
    FRAME.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    FRAME.to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.jsonl.gz") == read(tmp_path / "a.parquet") == TOKENS


def test_quotes_are_plain_text_between_tabs(write):
    path = write(gzip.compress(b'id\treview\n1\t"so good\n2\tbad" film\n'), "a.tsv.gz")
    assert read(path) == [['"so', "good"], ['bad"', "film"]]


def test_a_quoted_line_break_between_tabs_needs_the_format(tmp_path):
    FRAME.to_csv(tmp_path / "a.tsv", sep="\t")
    with pytest.raises(ValueError, match=r"line 4.*format='csv'"):
        read(tmp_path / "a.tsv")
    assert read(tmp_path / "a.tsv", format="csv") == TOKENS


@pytest.mark.parametrize(
    "content",
    [
        "Reviews of May\n\nid,review\n1,a b\n2,c\n",
        "id, Review \n1, a b\n\n,\n2, c",
        "id,review,,\n1,a b,,\n2,c,,\n",
        "id,review\n1,a b\n\ufeffid,review\n2,c\n",
        "review\na b\nc\n",
    ],
)
def test_untidy_tables(write, content):
    assert read(write(content, "a.csv")) == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", "id,review\n1,a\n", None, r"set column=.*'review'"),
        ("a.csv", "id,review\n1,a\n", "reveiw", "did you mean 'review'"),
        ("a.csv", "review,review\na,b\n", "review", "2 columns named"),
        ("a.csv", "id,review\n1,good, very\n", "review", "line 2: the row has 3"),
        ("a.csv", 'id,review\n1,"good\n2,bad\n', "review", "line 2: a quote is left open"),
        ("a.jsonl", '{"text": "a"}\n', "review", "no column 'review'; it has 'text'"),
        ("a.jsonl", '{"review": "a"}\n{"review": \n', "review", "line 2"),
        ("a.jsonl", '{"review": ["a"]}\n', "review", "not text"),
        ("a.parquet", "id,review\n", "review", "not Parquet"),
    ],
)
def test_faults_are_named(write, name, content, column, message):
    with pytest.raises(ValueError, match=message):
        read(write(content, name), column)


def test_missing_fields_keep_their_rows(write):
    rows = [{"review": "a"}, {"review": None}, {}, {"review": 10}]
    assert read(write("\n".join(map(json.dumps, rows)), "a.jsonl")) == [["a"], [], [], ["10"]]


@pytest.mark.parametrize("wrap", [list, iter, pd.Series, lambda t: pd.Series(t, dtype="string")])
def test_texts_in_memory(wrap):
    assert list(bnglove.read_texts(wrap([*TEXTS, None, np.nan]))) == [*TOKENS, [], []]


@pytest.mark.parametrize(
    ("texts", "message"),
    [("a b", "read_corpus"), (FRAME, "one column"), ([["a"]], "Corpus"), ([b"a"], "decode")],
)
def test_what_is_not_texts(texts, message):
    with pytest.raises(TypeError, match=message):
        bnglove.read_texts(texts)


def test_a_cell_of_data_is_not_taken_for_a_name(write):
    table = write("type,body\nimage,a cat\ntext,a dog\ntext,a fox\n", "a.csv")
    with pytest.raises(ValueError, match="no column 'text'; it has 'type', 'body'"):
        bnglove.read_corpus(table, column="text")
