"""The PMI from one triangle, and the threaded products of its SVD."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import bnglove
from bnglove._utils.arrays import padded_zeros
from bnglove.methods import svd
from bnglove.methods.svd import positive_pmi
from tests.methods.helpers import topical_documents


@pytest.mark.parametrize("shift", [1, 1.5])
def test_the_pmi_from_one_triangle_is_that_of_the_whole_matrix(shift):
    documents = [*topical_documents(30), ["echo"] * 3, ["alone"]]
    counts = bnglove.count(documents, window=2, min_count=1)
    before = counts.matrix.toarray()
    expected = np.maximum(bnglove.methods.pmi(counts, positive=False, shift=shift).toarray(), 0)
    assert expected.diagonal().any()
    assert np.array_equal(bnglove.methods.pmi(counts, shift=shift).toarray(), expected)

    single = positive_pmi(counts.matrix, np.float32, shift)
    assert single.dtype == np.float32
    assert single.toarray() == pytest.approx(expected, abs=1e-5)
    assert np.array_equal(counts.matrix.toarray(), before)


def test_the_products_are_right_and_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(svd, "_FEWEST_CELLS_A_THREAD", 10)
    matrix = sparse.random_array((30, 20), density=0.2, format="csr", random_state=0)
    block = padded_zeros(20, 56, "float64")
    block[:, :56] = np.random.default_rng(0).random((20, 56))
    with ThreadPoolExecutor(3) as pool:
        one, three = (svd.ThreadedProduct(matrix, pool, threads) for threads in (1, 3))
        assert three.times_columns(block) == pytest.approx(matrix @ block)
        assert np.array_equal(three.times_columns(block), one.times_columns(block))
        assert np.array_equal(three.times_vector(block[:, 0]), matrix @ block[:, 0])
