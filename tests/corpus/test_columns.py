import csv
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
    return list(bnglove.read_corpus(path, column=column, tokenizer="whitespace", **options))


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


@pytest.mark.parametrize("options", [{}, {"format": "csv"}])
def test_a_quoted_line_break_or_tab_between_tabs(tmp_path, options):
    FRAME.replace("nan", "a\tb").to_csv(tmp_path / "a.tsv", sep="\t")
    assert read(tmp_path / "a.tsv", **options) == [*TOKENS[:4], ["a", "b"], TOKENS[5]]


def test_workbooks(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Collected in May"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="May", startrow=2)
        FRAME[:1].to_excel(book, sheet_name="June")
    with pytest.raises(ValueError, match=r"each of the sheets 'May', 'June'.*sheet="):
        read(tmp_path / "a.xlsx")
    with pytest.warns(UserWarning, match="'Notes' was read, and not 'May', 'June'.*sheet="):
        assert read(tmp_path / "a.xlsx", "about") == [["Collected", "in", "May"]]
    assert read(tmp_path / "a.xlsx", sheet="May") == TOKENS
    assert read(tmp_path / "a.xlsx", sheet="june") == TOKENS[:1]
    with pytest.raises(ValueError, match="no sheet 'July'; it has 'Notes', 'May', 'June'"):
        read(tmp_path / "a.xlsx", sheet="July")


def test_one_json_list(tmp_path):
    FRAME.to_json(tmp_path / "a.json", orient="records", indent=2)
    assert read(tmp_path / "a.json") == TOKENS
    FRAME.to_json(tmp_path / "a.json")
    with pytest.raises(ValueError, match="orient='records'"):
        read(tmp_path / "a.json")


@pytest.mark.parametrize(
    "written", [repr, json.dumps, lambda t: str(np.array(t)), lambda t: f"c({json.dumps(t)[1:-1]})"]
)
def test_lists_written_as_text(tmp_path, written):
    lists = [["red", "fox"], ["don't", "猫", '"']]
    pd.DataFrame({"review": list(map(written, lists))}).to_csv(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv") == lists
    assert list(bnglove.read_texts(map(written, lists), tokenizer="whitespace")) == lists


def test_real_lists_and_what_only_looks_like_one(tmp_path):
    frame = pd.DataFrame({"review": [["red", "fox"], []]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    assert read(tmp_path / "a.parquet") == read(tmp_path / "a.jsonl") == [["red", "fox"], []]
    corpus = bnglove.read_texts(["[deleted]", "['a'] b"], tokenizer="whitespace")
    assert list(corpus) == [["[deleted]"], ["['a']", "b"]]
    assert list(bnglove.read_texts(['["a b"]'], tokenizer=json.loads)) == [["a b"]]
    with pytest.warns(UserWarning, match="lists written as text.*tokenizer='words'"):
        bnglove.read_texts(["[red, fox, runs]"] * 3, tokenizer="whitespace")  # as spaCy prints


def test_the_csv_module_is_left_alone(write):
    limit = csv.field_size_limit()
    assert read(write(f'review\n"{"a" * (limit + 1)}"\n', "a.csv")) == [["a" * (limit + 1)]]
    assert csv.field_size_limit() == limit < 10**6


@pytest.mark.parametrize(
    "content",
    [
        "Reviews of May\n\nid,review\n1,a b\n2,c\n",
        "id, Review \n1, a b\n\n,\n2, c",
        "id,review,,\n1,a b,,\n2,c,,\n",
        "id,review\n1,a b\n\ufeffid,review\n2,c\n",
        "review\na b\nc\n",
        "sep=;\nid;review\n1;a b\n2;c\n",
        "Reviews, May\n\nid,review\n1,a b\n2,c\n",
        '"stars"\t"review"\n"1"\t5\t"a b"\n"2"\t1\t"c"\n',
    ],
)
def test_untidy_tables(write, content):
    assert read(write(content, "a.csv")) == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", "id,word\n1,a\n", None, r"set column=.*'word'"),
        ("a.csv", "id,review\n1,a\n", "reveiw", "did you mean 'review'"),
        ("a.csv", "review,review\na,b\n", "review", "2 columns named"),
        ("a.csv", "id,review\n1,good, very\n", "review", "line 2: the row has 3"),
        ("a.csv", 'id,review\n1,"good\n2,bad\n', "review", "line 2: a quote is left open"),
        ("a.jsonl", '{"text": "a"}\n', "review", "no column 'review'; it has 'text'"),
        ("a.jsonl", '{"review": "a"}\n{"review": \n', "review", "line 2"),
        ("a.jsonl", '{"review": [1, 2]}\n', "review", "not text"),
        ("a.xlsx", "id,review\n", "review", "not an xlsx workbook"),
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
    corpus = bnglove.read_texts(wrap([*TEXTS, None, np.nan]), tokenizer="whitespace")
    assert list(corpus) == [*TOKENS, [], []]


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
