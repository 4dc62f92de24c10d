"""Tables of counts and of judgements: the choice of columns, and the numbers in them."""

import pandas as pd
import pytest

from bnglove import Counts, Embedding, read_edges
from tests.helpers import cells

EXPECTED = {("a", "b"): 3, ("b", "c"): 1}
FRAME = pd.DataFrame({"year": [1990, 1991], "count": [3, 1], "word1": [*"ab"], "word2": [*"bc"]})
VECTORS = Embedding([[1, 0], [1, 0.1], [1, 1], [0, 1]], list("abcd"))


@pytest.mark.parametrize(
    "content",
    [
        "word1,word2,year,count\na,b,1990,3\nb,c,1991,1\n",
        "word1,word2,year,times\na,b,1990,3\nb,c,1991,1\n",
        "n\titem1\titem2\n3\ta\tb\n1\tb\tc\n",
        "id1,id2,word1,word2,freq,pmi\n1,2,a,b,3,0.5\n2,3,b,c,1,0.1\n",
        '"item1" "item2" "n"\n"1" "a" "b" 3\n"2" "b" "c" 1\n',
        "word,context,count,f1,f2\na,b,3,10,12\nb,c,1,12,20\n",
        "word,context,count,pos1,pos2\na,b,3,N,V\nb,c,1,V,N\n",
        "      3 a b\n      1 b c\n",
        "a b\t3\nb c\t1\n",
        ",0,1,2\n0,a,b,3\n1,b,c,1\n",
        "Words,,Values\nword1,word2,count\na,b,3\nb,c,1\n",
        "sep=;\nw1;w2;n\na;b;3\nb;c;1\n",
        "w1,w2,n\na,b,3\nw1,w2,n\nb,c,1\n",
    ],
)
def test_counts_as_programs_write_them(write, content):
    assert cells(Counts.from_table(write(content))) == EXPECTED


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.xlsx", pd.DataFrame.to_excel),
        ("a.parquet", pd.DataFrame.to_parquet),
        ("a.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("a.csv.gz", pd.DataFrame.to_csv),
    ],
)
def test_every_format_gives_what_the_frame_does(tmp_path, name, save):
    save(FRAME, tmp_path / name)
    for table in (FRAME, tmp_path / name):
        assert cells(Counts.from_table(table)) == cells(read_edges(table)) == EXPECTED
        assert Counts.from_table(table, columns=["word1", "word2", "year"])["a", "b"] == 1990


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y,spring,autumn\na,b,1,2\n", "any of the columns 'spring', 'autumn'.*columns="),
        ("a,b,1990,3\n", "any of the columns 2, 3"),
        ("word1,word2,year\na,b,1990\n", "none of the columns 'word1', 'word2', 'year'"),
        ("a,b,NA\nb,c,2\n", r"line 1: .*'NA'"),
        ("a,b,\nc,d,2\n", "line 1"),
        ("a,b,NA\nc,d,2\n", r"line 1: .*'NA'"),
        ("a,b,3\nb,c,1,5\nc,d,2\n", "line 2"),
    ],
)
def test_counts_that_are_not_settled_are_refused(write, content, message):
    with pytest.raises(ValueError, match=message):
        Counts.from_table(write(content))


@pytest.mark.parametrize(
    ("first", "second", "decimal", "expected"),
    [
        ("1,234", "0,5", None, 1.234),
        ("1,234", "0.5", None, 1234),
        ("1,234", "1,000,000", None, 1234),
        ("1.234", "0,5", None, 1234),
        ("1.234", "7", ".", 1.234),
        ("1.234", "7", ",", 1234),
        ("1.234,5", "7", None, 1234.5),
        ("1\xa0234", "7", None, 1234),
        ("1'234.5", "7", None, 1234.5),
        ("１２．５", "7", None, 12.5),
        ("1,23,456", "7", None, 123456),
    ],
)
def test_a_column_shows_its_decimal_mark(write, first, second, decimal, expected):
    counts = Counts.from_table(write(f"a;b;{first}\nb;c;{second}\n"), decimal=decimal)
    assert counts["a", "b"] == expected


@pytest.mark.parametrize(
    "content",
    [
        "word1,word2,id,score\na,b,1,9\na,c,2,5\na,d,3,1\n",
        "word1,word2,label\na,b,9\na,c,5\na,d,1\n",
        "score,word1,word2\n9,a,b\n5,a,c\n1,a,d\n",
        "Word 1\tWord 2\tHuman (mean)\t1\t2\na\tb\t9\t1\t1\na\tc\t5\t2\t2\na\td\t1\t3\t3\n",
        "id,first,second,mean_rating\n1,a,b,9\n2,a,c,5\n3,a,d,1\n",
    ],
)
def test_judgements_go_by_their_names(write, content):
    assert VECTORS.evaluate_word_pairs(write(content)).score == pytest.approx(1)


def test_the_first_of_several_judgements_is_said(write):
    path = write("a b 9 1\na c 5 2\na d 1 3\n")
    with pytest.warns(UserWarning, match="from column 2, and not from 3"):
        assert VECTORS.evaluate_word_pairs(path).score == pytest.approx(1)
    assert VECTORS.evaluate_word_pairs(path, columns=[0, 1, 3]).score == pytest.approx(-1)
