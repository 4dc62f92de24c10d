import numpy as np
import pytest

import bnglove
from bnglove.posterior.fit import source_of


@pytest.mark.parametrize(
    ("n_words", "dims", "dispersion"),
    [(200, 1, 1), (200, 2, 1), (200, 8, 1), (200, 8, 3), (800, 8, 3)],
)
def test_intervals_in_closed_form_are_those_from_draws(n_words, dims, dispersion):
    """Of 800 words, most are outside the sample whose covariances are worked out."""
    fit = bnglove.fit(bnglove.simulate(n_words, dims=dims, mean_count=8, zipf=1.0).counts)
    first = np.arange(0, n_words, n_words // 40)
    second = [fit.words.index(fit.embedding.most_similar(f"w{n}")[n % 9][0]) for n in first]
    drawn = [
        fit.similarity_interval(f"w{a}", f"w{b}", dispersion=dispersion)
        for a, b in zip(first, second, strict=True)
    ]
    ends = source_of(fit, "raw", dispersion).cosine_intervals(first, second, 0.9)
    assert np.quantile(abs(np.transpose(ends) - drawn), 0.95) < 0.015
