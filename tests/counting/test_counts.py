import pickle

import numpy as np
import pytest
from scipy import sparse

from bnglove import Counts

UPPER = np.array([[1, 2, 0], [0, 0, 3], [0, 0, 4]])
SYMMETRIC = UPPER + np.triu(UPPER, 1).T
WORDS = ["a", "b", "c"]


@pytest.mark.parametrize("matrix", [UPPER, UPPER.T, SYMMETRIC])
@pytest.mark.parametrize(
    "form", [np.ndarray.tolist, np.float16, sparse.csr_matrix, sparse.csc_array, sparse.dok_array]
)
def test_every_form_gives_the_upper_triangle(matrix, form):
    counts = Counts(form(matrix), WORDS)
    assert counts.matrix.format == "csr"
    np.testing.assert_array_equal(counts.matrix.toarray(), UPPER)
    assert counts["c", "b"] == counts["b", "c"] == 3


def test_the_matrix_is_copied():
    given = sparse.csr_array(UPPER)
    counts = Counts(given, WORDS)
    given.data[:] = 9
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(counts)).matrix.toarray(), UPPER)


def test_repeated_cells_add_without_overflow():
    values = np.array([200, 200, 0], dtype=np.uint8)
    counts = Counts(sparse.coo_array((values, ([0, 0, 1], [1, 1, 0])), (2, 2)), ["a", "b"])
    assert counts["a", "b"] == 400
    assert counts.matrix.nnz == 1


def test_ordered_counts_fold():
    counts = Counts([[1, 2], [5, 0]], ["a", "b"], ordered=True)
    assert (counts["a", "b"], counts["b", "a"]) == (2, 5)
    assert counts.unordered().matrix.toarray().tolist() == [[1, 7], [0, 0]]
    with pytest.raises(ValueError, match="unordered"):
        counts + counts.unordered()


def test_addition_puts_new_words_last():
    total = Counts(UPPER, WORDS) + Counts([[0, 5, 1], [0, 0, 1], [0, 0, 0]], ["d", "c", "b"])
    assert total.words == ["a", "b", "c", "d"]
    assert total.matrix.toarray().tolist() == [[1, 2, 0, 0], [0, 0, 4, 1], [0, 0, 4, 5], [0] * 4]


@pytest.mark.parametrize(
    ("matrix", "words", "error", "message"),
    [
        ([[0, 1], [2, 0]], "ab", ValueError, r"\('a', 'b'\) is 1 and .* is 2.*ordered=True"),
        ([[0, -1], [0, 0]], "ab", ValueError, r"\('a', 'b'\) has -1"),
        ([[0, 0], [0, np.nan]], "ab", ValueError, r"\('b', 'b'\) has nan"),
        ([[0, np.inf], [0, 0]], "ab", ValueError, "finite"),
        (np.array([[2**63]], dtype=np.uint64), "a", ValueError, "finite and not negative"),
        (UPPER, "ab", ValueError, r"shape \(3, 3\), and 2 words"),
        (UPPER, "aba", ValueError, "'a' 2 times"),
        (UPPER, [1.5, 2, 3], TypeError, "strings"),
        ([1, 2], "ab", TypeError, "two-dimensional"),
        ([["x"]], "a", TypeError, "real numbers"),
        (np.zeros((0, 0)), "", ValueError, "at least one word"),
    ],
)
def test_bad_input(matrix, words, error, message):
    with pytest.raises(error, match=message):
        Counts(matrix, list(words))


@pytest.mark.parametrize("part", ["indices", "indptr", "row"])
def test_a_corrupt_sparse_matrix_is_refused(part):
    matrix = sparse.coo_array(UPPER) if part == "row" else sparse.csr_array(UPPER)
    getattr(matrix, part)[1] = 10**9
    with pytest.raises(ValueError, match=r"ind(ex|ices|ptr)"):
        Counts(matrix, WORDS)


def test_unknown_word():
    with pytest.raises(KeyError, match=r"'cats' .* did you mean 'cat'"):
        Counts([[1]], ["cat"])["cats", "cat"]


def test_words_can_be_asked_for_but_not_changed():
    counts = pickle.loads(pickle.dumps(Counts(UPPER, WORDS)))
    assert "a" in counts
    assert "z" not in counts
    with pytest.raises(TypeError, match="in place"):
        counts.words.sort(reverse=True)


def test_rounding_is_not_asymmetry_and_overflow_is_refused():
    assert Counts([[0, 0.1 + 0.2], [0.3, 0]], ["a", "b"]).matrix.nnz == 1
    huge = Counts([[2**62]], ["a"])
    with pytest.raises(ValueError, match="not negative"):
        huge + huge
