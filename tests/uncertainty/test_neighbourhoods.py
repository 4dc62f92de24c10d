import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr

from bnglove.uncertainty.neighbourhoods import _chances_of_leading


@pytest.mark.parametrize("typical_sd", [1e-5, 1e-3, 0.05, 3])
@pytest.mark.parametrize("topn", [1, 10, 59])
def test_the_chances_of_leading_are_those_at_scipys_root(typical_sd, topn):
    rng = np.random.default_rng(topn)
    centres, sds = rng.uniform(-1, 1, 60).round(1), typical_sd * rng.lognormal(size=60)  # with ties
    level = brentq(lambda at: ndtr((centres - at) / sds).sum() - topn, -1e3, 1e3, xtol=1e-15)
    expected = ndtr((centres - level) / sds)
    assert _chances_of_leading(centres, sds, topn) == pytest.approx(expected, abs=1e-6)
