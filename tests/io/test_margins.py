"""Titles, delimiters and totals, which every reader of tables treats alike."""

import datetime

import pandas as pd
import pytest

import bnglove
from bnglove import Counts, Embedding, read_edges
from bnglove.io.tables.word_lists import read_analogies, read_word_list
from tests.corpus.test_metadata import column
from tests.helpers import cells

TEXTS = ["it was good, or not, i think", "we did not like it at all"]


@pytest.mark.parametrize(
    "content",
    [
        "post\n{}\n{}\n",
        "text\n{}\n{}\n",
        "Posts of May\n\ntext\n{}\n{}\n",
        "# Exported: 2024-05-06\npost\n{}\n{}\n",
        "Text\n\nid;text\n1;{}\n2;{}\n",
        "Source;web\nYear;2020\n\nid;text\n1;{}\n2;{}\n",
        "Posts, May\ntags|post\na,b|{}\nc,d|{}\n",
    ],
)
def test_titles_and_commas_that_are_no_delimiters(write, content):
    path = write(content.format(*TEXTS), "a.csv")
    for name in (None, "text" if "text" in content else "post"):
        assert list(bnglove.read_corpus(path, column=name)) == list(map(bnglove.Tokenizer(), TEXTS))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Posts of May\n\npost\n{}\n{}\n", "line 1 or line 3 could be the header.*column="),
        ("Source;web\nYear;2020\n\nid;post\n1;{}\n2;{}\n", "line 1 or line 4 could be the header"),
        ("Posts\nid;post\n1;{0}\n2;{1}\n3;{0}\n4;{1}\nSource: web\n", "line 7: the row has 1"),
    ],
)
def test_a_doubtful_header_and_a_footer_are_refused(write, content, message):
    with pytest.raises(ValueError, match=message):
        bnglove.read_corpus(write(content.format(*TEXTS), "a.csv"))


@pytest.mark.parametrize(
    "top", ["My words\n\nword,n", "Source,web\nYear,2020\n,\nword,n", "My words\nWort,Anzahl"]
)
def test_titles_above_a_list(write, top):
    assert read_word_list(write(f"{top}\nthe,9\nof,3\n", "a.csv")) == ["the", "of"]
    assert read_word_list(write("My words\n\nword\nthe\nterm\n", "a.csv")) == ["the", "term"]


def test_analogies_go_by_their_names(write):
    path = write("My questions\nword4,word3,word2,word1\nd,c,b,a\n")
    assert list(read_analogies(path, "utf-8")) == [("", [*"abcd"])]


def test_totals_of_pairs(write):
    for read in (Counts.from_table, read_edges):
        with pytest.warns(UserWarning, match="line 3 is a row of totals"):
            assert cells(read(write("w1,w2,n\ntotal,sum,3\nTotal,,3\n"))) == {("sum", "total"): 3}
    assert read_edges(write("child,parent\npart,total\ntotal,\n")).words == ["part", "total"]


@pytest.mark.parametrize(
    "form", ["the {}\nof {}\nTotal {}\n", ",word,n\n0,the,{}\n1,of,{}\n2,total,{}\n"]
)
def test_total_is_a_word_unless_it_has_the_sum(write, form):
    with pytest.warns(UserWarning, match="is a row of totals"):
        assert read_word_list(write(form.format(9, 3, 12))) == ["the", "of"]
    assert read_word_list(write(form.format(9, 3, 2)))[2].lower() == "total"
    assert read_word_list(write("the\nof\ntotal\n")) == ["the", "of", "total"]


def test_total_is_a_vector_unless_it_is_the_sum(write):
    rows = "cat 0.1 -1.5\ndog 0.2 0.5\ntotal 0.3 "
    with pytest.warns(UserWarning, match="is a row of totals"):
        assert Embedding.load_word2vec_format(write(rows + "-1")).words == ["cat", "dog"]
    assert Embedding.load_word2vec_format(write(rows + "-0.9")).words[2] == "total"


def test_several_columns_that_could_be_the_judgement(write):
    path = write("word1,word2,sd,avg\na,b,1,9\n")
    with pytest.raises(ValueError, match=r"any of the columns 'sd', 'avg'.*columns="):
        Embedding([[1], [1]], ["a", "b"]).evaluate_word_pairs(path)


def test_points_between_thousands_in_any_file(write, tmp_path):
    frame = pd.DataFrame({"w1": "a", "w2": ["b", "c"], "n": ["1.200", "35"]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    for path in (tmp_path / "a.xlsx", write(frame.to_csv(sep="\t"))):
        with pytest.raises(ValueError, match=r"'1\.200' could be read in two ways"):
            Counts.from_table(path)
        assert [Counts.from_table(path, decimal=mark)["a", "b"] for mark in ",."] == [1200, 1.2]
    assert Counts.from_table(write("a b 1.200\na c 3.000\n"))["a", "b"] == 1.2


def test_a_year_of_two_digits_is_not_far_ahead(write):
    year = datetime.date.today().year + 5
    with pytest.warns(UserWarning, match=f"was read as {year - 100}-01-21"):
        assert column(write, [f"21-Jan-{year % 100:02}"])[0].item().year == year - 100


@pytest.mark.parametrize(("usual", "odd"), [("1", "1.0"), ("Café", "Cafe\u0301")])
def test_two_spellings_of_a_node(write, usual, odd):
    with pytest.warns(UserWarning, match="taken for one node"):
        edges = read_edges(write(f"from,to\n{usual},a\na,{odd}\n"), directed=True)
    assert (edges.words, edges["a", usual]) == ([usual, "a"], 1)
