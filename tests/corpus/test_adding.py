import numpy as np
import pytest

import bnglove
from tests.helpers import as_text, assert_same_counts, zipf_documents

DOCUMENTS = zipf_documents(0, n_documents=60, n_words=300, longest=60)


@pytest.mark.parametrize("options", [{}, {"subsample": 0.01, "min_docfreq": 4}, {"max_words": 30}])
def test_added_corpora_count_as_all_the_text_does(options, write):
    lazy = bnglove.read_corpus(write(as_text(DOCUMENTS[40:])), lazy=True)
    both = bnglove.Corpus(DOCUMENTS[:40]) + lazy
    assert list(both) == DOCUMENTS
    assert_same_counts(bnglove.count(both, **options), bnglove.count(DOCUMENTS, **options))


def test_the_metadata_and_the_tokenizer_that_both_have_are_kept():
    first = bnglove.read_texts(["A b"], tokenizer="words", metadata={"year": [1990], "who": ["x"]})
    second = bnglove.read_texts(["c", "d"], tokenizer="words", metadata={"year": [1.5, 2]})
    with pytest.warns(UserWarning, match="Only one corpus has the metadata .'who'"):
        both = first + second
    np.testing.assert_array_equal(both.metadata["year"], [1990, 1.5, 2])
    assert bnglove.Tokenizer.from_settings(both)("A, b") == ["a", "b"]

    with pytest.raises(ValueError, match="'year' holds float64 in one corpus"):
        second + bnglove.read_texts(["e"], tokenizer="words", metadata={"year": ["late"]})


def test_texts_that_were_tokenised_differently_are_refused():
    first = bnglove.read_texts(["A b"], metadata={"year": [2]})
    cased = bnglove.Tokenizer(lowercase=False)
    second = bnglove.read_texts(["A c"], tokenizer=cased, metadata={"year": [3]})
    with pytest.raises(ValueError, match="different 'lowercase'"):
        first + second
    with pytest.raises(ValueError, match="different 'lowercase'"):
        bnglove.count(first, min_count=1) + bnglove.count(second, min_count=1)

    both = first + bnglove.Corpus(iter(second), metadata=second.metadata)
    assert list(both) == [["a", "b"], ["A", "c"]]
    assert "tokenizer" not in both.settings
    with pytest.warns(UserWarning, match="different editions"):
        bnglove.read_texts(["a"]) + bnglove.read_texts(
            ["b"], tokenizer=bnglove.Tokenizer(edition=1)
        )
