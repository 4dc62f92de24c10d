"""A table that is read with no options: its text is found, and the rest is metadata."""

import io
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import bnglove
from bnglove.corpus import layout
from bnglove.corpus.documents import named_metadata

POSTS = ["just missed the bus again, lol", "so happy with this @you http://t.co/1", "no way"]
TOKENS = list(map(bnglove.Tokenizer(), POSTS))
FRAME = pd.DataFrame(
    {
        "id": ["a-1", "a-2", "a-3"],
        "created": [f"Wed Oct 10 20:19:2{n} +0000 2018" for n in range(3)],
        "name": ["Ursula von der Leyen", "Martin Luther King Jr.", "Jan van den Berg"],
        "title": ["The Mill on the Floss", "A Tale of Two Cities", "Far from the Madding Crowd"],
        "post": POSTS,
        "link": [f"https://example.org/a/long/path/of/words/{n}" for n in range(3)],
        "likes": [3, 0, 12],
    }
)
SAVERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "b.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";"),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "a.parquet": pd.DataFrame.to_parquet,
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}
UNTIDY = "day,n,x,x,,old,text,\n" + "".join(
    f"01/02/2021,{n},a,b,c,3/15/21,one two,d\n" for n in (1, 2, "many")
)


def values(corpus):
    columns = corpus._checked_metadata()
    return {name: columns[name].tolist() for name in columns if name not in ("file", "folder")}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", SAVERS)
def test_every_format(tmp_path, name, lazy):
    SAVERS[name](FRAME, tmp_path / name)
    corpus = bnglove.read_corpus(tmp_path / name, lazy=lazy)
    assert list(corpus) == TOKENS
    times = pd.date_range("2018-10-10 20:19:20", periods=3, freq="s").to_pydatetime().tolist()
    assert values(corpus) == FRAME.drop(columns="post").to_dict("list") | {"created": times}


@pytest.mark.parametrize(
    "content",
    [
        "post\n{}\n{}\n",
        'post\n"{}"\n"{}"\n',
        ",post\n0,{}\n1,{}\n",
        "Posts of May\n\nid,post\n1,{}\n2,{}\n",
        "Posts, May\n\nid,post\n1,{}\n2,{}\n",
        "Posts, May\nid;by;post\n1;a;{}\n2;b;{}\n",
        "Source,web,\nYear,2020,\n,,\nid,by,post\n1,a,{}\n2,b,{}\n",
        "id,post\n\n1,{}\n\n2,{}\n",
        "by,post\n\nme,{}\n\nyou,{}\n",
        "2019,2020,post\n1,2,{}\n3,4,{}\n",
        "age,What did you like most about the film?\n31,{}\n40,{}\n",
        '"by"\t"post"\n"1"\t"me"\t"{}"\n"2"\t"you"\t"{}"\n',
    ],
)
def test_the_header_is_found(write, content):
    texts = "it was good fun", "we did not like it at all"
    corpus = bnglove.read_corpus(write(content.format(*texts), "a.csv"))
    assert list(corpus) == [text.split() for text in texts]


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"headline": "why the rates will rise", "story": "a word " * 40}, "story"),
        ({"id": "x", "text": "ok"}, "text"),
        ({"見出し": "今日 の 天気", "本文": "今日 は とても 良い 天気 です ね " * 3}, "本文"),
        ({"user": '{"bio": "all of the things that i like"}', "said": "it was good fun"}, "said"),
    ],
)
def test_what_is_not_prose(tmp_path, columns, text):
    pd.DataFrame([columns] * 2).to_csv(tmp_path / "a.csv")
    assert list(bnglove.read_corpus(tmp_path / "a.csv")) == [columns[text].split()] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("en,de\nit was good fun,es war sehr gut\n", r"prose \('en', 'de'\); set column="),
        ("text,note\nok,a long note on this one\n", r"prose \('text', 'note'\)"),
        (f"abstract,paper\n{'a b ' * 30},{'c d ' * 900}\n", "several columns of prose"),
        ("id,title\n1,The Mill on the Floss\n", "no column of prose; set column=.*'title'"),
        ("1,good fun\n2,we did not like it\n", "line 1 holds 'good fun'.*no header"),
        ("me,we did not like it\nyou,it was good fun\n", "no header"),
        ("we did not like it\nit was good fun\n", "no header"),
        (
            "id,post\n1,it was good, or not, i think\n2,it was not, so, so\n",
            "line 2: the row has 4",
        ),
    ],
)
def test_no_guess_is_made(write, content, message):
    with pytest.raises(ValueError, match=message):
        bnglove.read_corpus(write(content, "a.csv"))


def test_a_table_is_not_read_as_one_document(write):
    with pytest.raises(ValueError, match="unit='file' cannot apply"):
        bnglove.read_corpus(write(UNTIDY, "a.csv"), unit="file")


@pytest.mark.parametrize("lazy", [False, True])
def test_faults_wait_until_a_column_is_named(write, lazy):
    whole = bnglove.read_corpus(write(UNTIDY, "a.csv"), lazy=lazy)
    assert values(whole.subset([2])) == {
        "day": ["01/02/2021"],
        "n": ["many"],
        "x": ["a"],
        "x column 4": ["b"],
        "column 5": ["c"],
        "old": [np.datetime64("2021-03-15").item()],
        "column 8": ["d"],
    }
    for corpus in (whole, pickle.loads(pickle.dumps(whole)), whole.subset([0]), whole + whole):
        with pytest.raises(ValueError, match=r"a\.csv, line 2, column 'day'.*dayfirst=True"):
            corpus._column("Day", "over")
        with pytest.raises(ValueError, match="several columns named 'x'"):
            bnglove.count(corpus, independent="x")
        with pytest.warns(UserWarning, match="line 4, column 'n' has 'many' among numbers"):
            corpus._column("n", "by")
        with pytest.warns(UserWarning, match="year of two digits"):
            corpus._column("old", "over")
        with pytest.raises(ValueError, match=r"by='dya' is not among.*did you mean 'day'"):
            corpus._column("dya", "by")

    whole.metadata["day"] = [1, 2, 3]
    assert whole._column("day", "over").tolist() == [1, 2, 3]


def test_files_with_different_columns(write, tmp_path):
    write("Party,year,text\nWhig,1841,a\n", "a.csv")
    write("text,party,votes\nb,Tory,3\nc,Whig,\n", "b.csv")
    corpus = bnglove.read_corpus(tmp_path)
    assert corpus._column("party", "by").tolist() == ["Whig", "Tory", "Whig"]
    np.testing.assert_array_equal(corpus.metadata["year"], [1841, np.nan, np.nan])
    np.testing.assert_array_equal(corpus.metadata["votes"], [np.nan, 3, np.nan])
    with pytest.raises(ValueError, match=r"b\.csv has no column 'year'"):
        corpus._column("year", "over")

    write("d\ne\n", "a.txt")
    corpus = bnglove.read_corpus(tmp_path)
    assert corpus.metadata["Party"].tolist() == ["Whig", "", "", "Tory", "Whig"]
    with pytest.raises(ValueError, match=r"a\.txt has no column 'Party'"):
        corpus._column("party", "by")


def test_fields_of_json_may_be_nested_or_come_late(write):
    records = [{"text": "a", "user": {"id": 1}, "huge": 10**400}] * 1500
    records.append({"reply": "x", "text": "b", "huge": 0.5})
    corpus = bnglove.read_corpus(write("\n".join(map(json.dumps, records)), "a.jsonl"))
    assert corpus._column("reply", "by").tolist() == [""] * 1500 + ["x"]
    assert np.array_equal(corpus.metadata["user.id"][[0, -1]], [1, np.nan], equal_nan=True)
    assert corpus.metadata["huge"][-1] == "0.5"


def test_images_and_vectors_in_parquet_are_not_read(tmp_path):
    columns = {"text": ["a"], "image": [{"bytes": b"1"}], "vector": [[0.5]], "tags": [["x"]]}
    columns["far"] = pa.array([3 * 10**11], pa.timestamp("s"))  # after the year 9999
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert list(values(bnglove.read_corpus(tmp_path / "a.parquet"))) == ["tags", "far"]
    named = bnglove.read_corpus(tmp_path / "a.parquet", metadata="vector")
    assert named.metadata["vector"].tolist() == ["[0.5]"]


def test_added_corpora_whose_columns_clash(write):
    old = bnglove.read_corpus(write("year,by,n,text\n1990,me,1,a\n", "a.csv"))
    new = bnglove.read_corpus(write("year,n,text\nlate,2,b\n", "b.csv"))
    both = old + new
    assert values(both) == {"year": ["1990", "late"], "by": ["me", ""], "n": [1, 2]}
    with pytest.raises(ValueError, match="'year' holds int64 in one corpus"):
        both._column("year", "over")
    with pytest.raises(ValueError, match="only one of the corpora"):
        both._column("by", "by")


def test_long_cells_are_shortened_and_stay_distinct(write):
    cells = ["x" * 5000 + ending for ending in "aba"]
    path = write("text,raw\n" + "".join(f"a,{cell}\n" for cell in cells), "a.csv")
    first, second, third = bnglove.read_corpus(path).metadata["raw"]
    assert first == third != second
    assert len(first) < 200
    assert bnglove.read_corpus(path, metadata="raw").metadata["raw"].tolist() == cells


def test_only_named_columns_are_shown_and_none_is_saved(write, tmp_path):
    path = write("party,email,text\n" + "Whig,me@secret.org,a b\n" * 9, "a.csv")
    corpus = bnglove.read_corpus(path, metadata="party")
    corpus.metadata["mine"] = np.arange(9)
    for each in (corpus, corpus.subset([1]), corpus + corpus, corpus.with_phrases(["x y"])):
        assert set(each.passages("a")[0].metadata) == {"party", "mine", "file", "folder"}
    assert named_metadata(corpus, ["Email"])["Email"][0] == "me@secret.org"
    assert b"secret" not in pickle.dumps(bnglove.count(corpus, independent="email"))


def test_counting_a_lazy_corpus_records_its_metadata(write, monkeypatch):
    opened, read_table = [], layout.read_table
    monkeypatch.setattr(layout, "read_table", lambda *a: opened.append(a) or read_table(*a))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"n,text\n1,a b\n")))
    pipe = bnglove.read_corpus("-", format="csv", lazy=True)
    assert values(pipe) == {}
    for corpus in (pipe, bnglove.read_corpus(write("n,text\n1,a b\n", "a.csv"), lazy=True)):
        bnglove.count(corpus, min_count=1)
        assert values(corpus) == {"n": [1]}
    assert len(opened) == 2


@pytest.mark.parametrize(
    ("name", "n_documents", "columns"),
    [
        ("en/eltec_novels_sample", 3570, "novel author gender year"),
        ("de/bundestag_sample", 9557, "date speaker party"),
        ("en/sotu", 237, "id year date president party delivery"),
        ("en/ungd_sample", 3083, "id year session country continent"),
        ("ko/nsmc_sample", 48447, "review_id movie_id rating"),
    ],
)
def test_real_corpora(data_folder, name, n_documents, columns):
    corpus = bnglove.read_corpus(data_folder / "data" / f"{name}.tsv.xz")
    assert (len(corpus), list(values(corpus))) == (n_documents, columns.split())
