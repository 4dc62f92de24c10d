import csv
import json
import struct

import cmdstanpy
import numpy as np
import pandas as pd
import pytest

import bnglove
from bnglove import Counts
from tests.helpers import AWKWARD_WORDS, UNSPACED_WORDS, cells, random_counts

TEXT = [["a", "b", "a", "a", "c"], ["c", "b"]]
EXPECTED = {("a", "b"): 3, ("b", "c"): 1, ("c", "c"): 2}


def count(documents=TEXT, **options):
    return bnglove.count(documents, window=2, min_count=1, **options)


def test_frequencies_and_settings():
    counts = count(vocabulary=["c", "a", "z"])
    assert counts.frequencies.tolist() == [2, 3, 0]
    assert counts.settings.items() >= {"window": 2, "vocabulary": "given"}.items()
    counts = count(vocabulary=["c", "a", "z", "b"])
    total = counts + count()
    assert dict(zip(total.words, total.frequencies, strict=True)) == {
        "c": 4,
        "a": 6,
        "z": 0,
        "b": 4,
    }
    assert total.settings["window"] == 2
    assert "vocabulary" not in total.settings
    assert (counts + Counts([[1]], ["a"])).frequencies is None


class TestTables:
    @pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz"])
    @pytest.mark.parametrize("ordered", [False, True])
    def test_there_and_back(self, tmp_path, name, ordered):
        counts = count([(UNSPACED_WORDS if "tsv" in name else AWKWARD_WORDS) * 2], ordered=ordered)
        counts.save_table(tmp_path / name)
        for table in (tmp_path / name, counts.to_table()):
            again = Counts.from_table(table, ordered=ordered, words=counts.words)
            assert (again.words, cells(again)) == (counts.words, cells(counts))
            assert again.matrix.dtype == np.int64

    def test_tsv_refuses_a_word_with_a_tab(self, tmp_path):
        with pytest.raises(ValueError, match="write CSV"):
            count([["a\tb", "c"]]).save_table(tmp_path / "a.tsv")
        assert not list(tmp_path.iterdir())

    def test_no_cell_is_a_formula(self, tmp_path):
        count([AWKWARD_WORDS]).save_table(tmp_path / "a.csv")
        frame = pd.read_csv(tmp_path / "a.csv", keep_default_na=False)
        found = {*frame["word_1"], *frame["word_2"]}
        assert {"'=1+1", "'@sum", "'-1", "nan", "my name"} <= found
        assert not any(word.startswith(tuple("=+-@")) for word in found)

    @pytest.mark.parametrize(
        "content",
        [
            "a b 3\nb c 1\nc c 2\n",
            "b\ta\t1\r\nb\ta\t2\r\nb\tc\t1\r\nc\tc\t2",
            "a,b,3\nb,a,3\nb,c,1\nc,b,1\nc,c,2\n",
            "\ufeffPairs of May\n\nw1;w2;n\na;b;3,0\n;;\nb;c;1,0\nc;c;2,0\n",
            ',x,y,n\n0,"a","b",3.0\n1,b,c,1\n2,c,c,2\n',
            "a , b , 3\nb ,c,1 \nc,c,2\n",
            "# made by hand\na   b   3\n\nb   c   1\nc   c   2\n",
        ],
    )
    def test_tables_as_people_save_them(self, write, content):
        assert cells(Counts.from_table(write(content))) == EXPECTED

    def test_a_large_count_is_exact(self, write):
        assert Counts.from_table(write(f"a b {2**53 + 1}"))["a", "b"] == 2**53 + 1

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            ("a b 3\nb a 2\n", "ordered=True"),
            ("a b 3\na b -1\n", r"\('a', 'b'\) has -1"),
            ("a;b;1,234\n", "line 1.*two ways; pass decimal="),
            ("a;b;1.234\n", "line 1.*in two ways"),
            ("a,b,3\nb,c\n", "line 2"),
            ("x,y,n\na,b,\nb,c,1\n", "line 2"),
            ("a,b,3\nc,,3\n", "line 2: a word is missing"),
            ("a,b,3\nb,c,many\n", "line 2"),
            ("just some text\n", "no row of two words"),
            ("1\ta\tn\tb\tn\tsome text\t3\n", "not clear which two"),
        ],
    )
    def test_faults_are_named(self, write, content, message):
        with pytest.raises(ValueError, match=message):
            Counts.from_table(write(content))

    def test_words_that_pandas_lost_or_that_are_not_listed(self):
        with pytest.raises(ValueError, match="keep_default_na"):
            Counts.from_table(pd.DataFrame([("a", np.nan, 1)]))
        with pytest.raises(ValueError, match="the table has 'b'"):
            Counts.from_table([("a", "b", 1)], words=["a"])


class TestStanData:
    def test_there_and_back(self, tmp_path):
        counts = random_counts(12)
        data = bnglove.Model(counts).stan_data()
        cmdstanpy.write_stan_json(str(tmp_path / "data.json"), data)
        for given in (data, tmp_path / "data.json"):
            assert cells(Counts.from_stan_data(given, counts.words)) == cells(counts)
        assert Counts.from_stan_data(data).words[:2] == ["1", "2"]

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"word_1": [0]}, "from 1 to 2"),
            ({"word_type": 10**12}, "word_type must be at most"),
            ({"word_type": "2"}, "must be a whole number"),
            ({"N": 7}, "one length"),
            ({"count": [-1]}, "not negative"),
        ],
    )
    def test_faults_are_named(self, write, change, message):
        data = {"word_type": 2, "N": 1, "word_1": [1], "word_2": [2], "count": [3]}
        with pytest.raises(ValueError, match=message):
            Counts.from_stan_data(write(json.dumps(data | change)))


class TestGloveFiles:
    @staticmethod
    def as_cooccur_counts(words, is_symmetric):
        """GloVe's rule: each token adds (earlier, itself), and if symmetric the reverse too."""
        table = {}
        for document in TEXT:
            ids = [words.index(word) + 1 for word in document]
            for end, later in enumerate(ids):
                for start in range(max(end - 2, 0), end):
                    for pair in [(ids[start], later), (later, ids[start])][: 1 + is_symmetric]:
                        table[pair] = table.get(pair, 0) + 1 / (end - start)
        return b"".join(struct.pack("<iid", *pair, table[pair]) for pair in sorted(table))

    @pytest.mark.parametrize("ordered", [False, True])
    def test_both_ways(self, tmp_path, ordered):
        counts = count(weights="harmonic", ordered=ordered)
        files = tmp_path / "cooccurrence.bin", tmp_path / "vocab.txt"
        counts.save_glove_counts(*files)
        assert files[0].read_bytes() == self.as_cooccur_counts(counts.words, not ordered)
        assert files[1].read_text(encoding="utf-8") == "a 3\nb 2\nc 2\n"

        again = Counts.load_glove_counts(*files, ordered=ordered)
        assert cells(again) == cells(counts)
        assert again.frequencies.tolist() == [3, 2, 2]

    def test_faults_are_named(self, write):
        vocabulary = write("a 3\nb 2\nc 2\n", "vocab.txt")
        records = self.as_cooccur_counts(list("abc"), True)
        for content, message in [
            (records[:-3], "cut short"),
            (struct.pack("<iid", 4, 1, 1), "word number 4"),
            (self.as_cooccur_counts(list("abc"), False), "ordered=True"),
        ]:
            with pytest.raises(ValueError, match=message):
                Counts.load_glove_counts(write(content), vocabulary)
        with pytest.raises(ValueError, match="line 2"):
            Counts.load_glove_counts(write(records), write("a 3\nb\n", "vocab.txt"))

    def test_a_word_with_a_space_is_refused_before_writing(self, tmp_path):
        with pytest.raises(ValueError, match="'my name'"):
            count([["my name", "a"]]).save_glove_counts(tmp_path / "a.bin", tmp_path / "a.txt")
        assert not list(tmp_path.iterdir())


def test_a_table_holds_a_very_long_word(tmp_path):
    counts = Counts([[0, 1], [0, 0]], ["a" * 140_000, "b"])
    counts.save_table(tmp_path / "table.csv")
    limit = csv.field_size_limit(131_072)  # its default
    try:
        assert Counts.from_table(tmp_path / "table.csv").words == counts.words
    finally:
        csv.field_size_limit(limit)
