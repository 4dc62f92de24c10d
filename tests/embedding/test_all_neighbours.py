"""Every word's neighbours at once."""

import numpy as np
import pytest

from bnglove.embedding.all_neighbours import all_neighbours


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("n_words", "topn"), [(1, 0), (2, 1), (11, 10), (1000, 10), (2060, 25)])
def test_they_are_those_of_a_whole_sort(n_words, topn, threads):
    # Eighths multiply exactly, and give many ties.
    vectors = np.random.default_rng(0).integers(-3, 4, (n_words, 5)).astype(np.float32) / 8
    products = vectors @ vectors.T
    np.fill_diagonal(products, -np.inf)
    expected = np.argsort(-products, kind="stable")[:, :topn]

    places, cosines = all_neighbours(vectors, topn, threads, lambda *_: None)
    np.testing.assert_array_equal(places, expected)
    np.testing.assert_array_equal(cosines, np.take_along_axis(products, expected, 1))
