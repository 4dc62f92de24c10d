import pandas as pd
import pytest

from bnglove.io.tables.word_lists import read_analogies, read_word_list

WORDS = ["the", "1,000", "猫"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeff# mine\nthe \r\n\r\n1,000\r\n猫\r\nthe"),
        ("vocab.txt", "the 90\n1,000 7\n猫 5\n"),
        ("a.csv", 'word\nthe\n"1,000"\n猫\n'),
        ("a.csv", ',0\n0,the\n1,"1,000"\n2,猫\n'),
        ("a.csv", '"","x"\n"1","the"\n"2","1,000"\n"3","猫"\n'),
        ("a.csv", "lexicon;word\nmine;the\nmine;1,000\nmine;猫\n"),
        ("a.csv", "the;;\n1,000;;\n猫;;\n"),
        ("a.csv", 'My list,\n,\nword,n\nthe,3\n"1,000",2\n猫,1\n'),
        ("a.tsv", "Wort\tAnzahl\nthe\t9\n1,000\t3\n猫\t1\n"),
    ],
)
def test_lists_as_people_keep_them(write, name, content):
    assert read_word_list(write(content, name)) == WORDS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "the,\nof,\nl'été"),
        ("a.txt", "the,\r\nof,\r\nl'été,\r\n"),
        ("a.csv", "the,\nof,\nl'été\n"),
        ("a.csv", "word,\nthe,\nof,\nl'été,\n"),
        ("a.csv", '"the","of","l\'été"\n'),
        ("a.txt", "the, of,\nl'été\n"),
        ("a.txt", "# mine\nthe; of; l'été"),
        ("a.txt", "the、of、l'été"),
        (
            "a.txt",
            " | An English list, by me\n\nthe   | article\n |\nof l'été | two forms\n | us\n",
        ),
        ("a.txt", "the  # article\nof\nl'été\n"),
        ("a.txt", '"the"\n"of"\n"l\'été"\n'),
        ("a.py", "STOP = {\n 'the', 'of',\n 'l\\'été',\n}\n"),
        ("a.R", 'stop <- c("the", "of", "l\'été")'),
        ("a.json", '["the", "of", "l\'\\u00e9t\\u00e9"]'),
        ("a.json", '{"en": ["the", "of", "l\'été"]}'),
        ("a.txt", '"x"\n"1" "the"\n"2" "of"\n"3" "l\'été"\n'),
        ("a.yml", "---\narticle:\n  # English\n  - [the, of]\nnoun:\n  - l'été\n"),
    ],
)
def test_lists_that_are_not_one_to_a_line(write, name, content):
    assert read_word_list(write(content, name)) == ["the", "of", "l'été"]


def test_two_columns_of_text_are_not_taken_for_one_list(write):
    with pytest.raises(ValueError, match="one word on each line"):
        read_word_list(write("the,article\nof,preposition\n"))
    assert read_word_list(write("the 9\n| 8\n, 7\n")) == ["the", "|", ","]
    assert read_word_list(write("kin = aunt* | uncle*\n"), True) == ["kin = aunt* | uncle*"]


def test_several_lists_in_one_file_are_refused(write):
    with pytest.raises(ValueError, match="one object of whole columns"):
        read_word_list(write('{"en": ["the", "of"], "de": ["der"]}', "a.json"))


def test_a_workbook(tmp_path):
    pd.DataFrame({"Stop word": WORDS}).to_excel(tmp_path / "a.xlsx")
    assert read_word_list(tmp_path / "a.xlsx") == WORDS


def test_plain_text_has_no_header_and_keeps_its_signs(write):
    words = ["word", ",", '"', "#", "//x", ";", "'s"]
    assert read_word_list(write("\n".join(words))) == words


def test_nothing_is_lost_to_a_guess(write):
    assert read_word_list(write('x\n"\nof\n', "a.csv")) == ["x", '"', "of"]
    assert read_word_list(write('phrase,n\n"will,_I",9\n', "a.csv")) == ["will,_I"]
    dictionary = write("云计算\n创新办 3 i\n台中 2\n스타워즈\tNNP\t0.5\n")
    assert read_word_list(dictionary, may_have_tags=True) == [
        "云计算",
        "创新办",
        "台中",
        "스타워즈",
    ]
    with pytest.raises(ValueError, match="one word on each line"):
        read_word_list(write("windows 10\nwindows 11\n"))


def test_phrases_may_have_spaces(write):
    assert read_word_list(write("new york\nroute 66\n"), may_have_spaces=True)[1] == "route 66"
    with pytest.raises(ValueError, match="line 1: put one word on each line"):
        read_word_list(write("new york\nlos angeles\n"))
    assert read_word_list(write("the\nof\nin sum\n")) == ["the", "of", "in sum"]
    assert read_word_list(write("phrase\nin sum\n", "a.csv")) == ["in sum"]


@pytest.mark.parametrize(
    "content",
    [
        ": pets\na b c d\n",
        ": pets\na\u3000b\xa0c d\n",
        ": pets,,,\r\na,b,c,d\r\n",
        '": pets"\n"a";"b";"c";"d"\n',
        "word1\tword2\tword3\tword4\n: pets\na\tb\tc\td\n",
    ],
)
def test_analogies(write, content):
    assert list(read_analogies(write(content), "utf-8")) == [("pets", [*"abcd"])]
