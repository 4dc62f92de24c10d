import numpy as np
import pytest
from scipy import sparse

import bnglove
from examples import livedoor

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def counts(data_folder):
    return livedoor.count_as_published(livedoor.tokenised_articles(data_folder))


def test_the_example_gets_the_counts_of_the_original(counts, data_folder):
    assert len(counts.words) == 1686
    reference = data_folder / "reference"
    if not reference.exists():
        pytest.skip("the original pipeline's counts are not in BNGLOVE_DATA")

    words = (reference / "livedoor_words.txt").read_text(encoding="utf-8").split()
    original = bnglove.Counts(sparse.load_npz(reference / "livedoor_counts.npz"), words)
    assert set(counts.words) == set(words)
    # MeCab in R and in Python differ on two tokens of 1,473,057.
    ours_in_their_order = bnglove.Counts(np.zeros((1686, 1686)), words)._added(counts).matrix
    assert abs(ours_in_their_order - original.matrix).sum() <= 20


def test_the_default_fit_reaches_the_optimum_and_the_published_neighbours(counts):
    with pytest.warns(bnglove.FitWarning, match="Raise max_"):
        fit = bnglove.fit(counts, max_dims=20, max_clusters=20)
    assert fit.converged
    assert fit.elbo >= -2_691_000
    for word, *partners in livedoor.PUBLISHED_GROUPS:
        nearest = [other for other, _ in fit.embedding.most_similar(word, topn=50)]
        assert set(partners) <= set(nearest)
