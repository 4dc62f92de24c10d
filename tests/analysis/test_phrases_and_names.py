import numpy as np
import pytest

import bnglove
from bnglove.analysis.names import Names
from tests.analysis.senses import changed, corpus_of

IS_WHIG = np.arange(160) % 2 == 1


@pytest.fixture(scope="module")
def corpus():
    """All use w10 and w11, and Whigs often say "w10 of w11". They also alone name Earl Grey."""
    texts = [" ".join(tokens) for tokens in corpus_of(changed(IS_WHIG, 5, 0.3, 0.9), 0, 40)]
    for number in np.flatnonzero(IS_WHIG):
        for old, new in (("t1_", "w10 of w11"), ("t2_", "the Earl Grey")):
            texts[number] = texts[number].replace(f" {old}", f" {new} {old}", 2)
    return bnglove.read_texts(text + " the" * 100 for text in texts)


def test_the_words_of_a_phrase_stand_together(corpus):
    result = bnglove.differences(corpus, IS_WHIG, independent="document")
    table = result.table().head(len(result.discoveries))
    first, second = table[table["phrase"].notna()].itertuples()
    assert first.phrase == second.phrase == "w10 of w11"
    assert (second.Index, second.goes_with) == (first.Index + 1, first.word)


def test_key_words_share_a_phrase_and_are_marked_as_names(corpus):
    table = bnglove.keyness(corpus, IS_WHIG, independent="document").table().set_index("word")
    assert table.loc[["earl", "grey"], "phrase"].tolist() == ["earl grey"] * 2
    assert set(table.index[table["is_name"] == True]) == {"earl", "grey"}  # noqa: E712
    assert set(bnglove.keyness(list(corpus), IS_WHIG).is_name) == {None}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'However, I saw New York and a new bush. "Listen," said Bush to 銀行 in Paris.',
            {"paris": True, "york": True, "new": False, "bush": False, "i": False}
            | {"however": None, "listen": None, "銀行": None, "absent": None, "york_paris": True},
        ),
        (
            "Die Migration und der Klimaschutz sind für Merz und die SPD große Fragen, "
            "wie die Merz-Regierung sagt.",
            {"merz": True, "spd": True, "migration": False, "fragen": False, "sind": False},
        ),
        ("Paris Sees A Rise In Crime", {"crime": None}),
        ("all in lower case, as paris", {"paris": None}),
    ],
)
def test_names(text, expected):
    names = Names.of([text] * 3)
    assert {word: names.judge(word) for word in expected} == expected
