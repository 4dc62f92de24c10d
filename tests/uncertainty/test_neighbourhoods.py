import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import foldnorm

from bnglove.uncertainty.neighbourhoods import _chances_of_leading


@pytest.mark.parametrize("typical_sd", [1e-5, 1e-3, 0.05, 3])
@pytest.mark.parametrize("topn", [1, 10, 59])
def test_the_chances_of_leading_are_those_at_scipys_root(typical_sd, topn):
    rng = np.random.default_rng(topn)
    centres = rng.uniform(-0.9, 0.9, 60).round(1)  # with ties
    turns = typical_sd * rng.lognormal(size=60)
    angles = np.hypot(np.arccos(centres), turns * centres.clip(0))

    def within(level):
        return foldnorm.cdf(level, angles / turns, scale=turns)

    expected = within(brentq(lambda level: within(level).sum() - topn, 0, 1e3, xtol=1e-15))
    found = _chances_of_leading(centres, turns * np.sqrt(1 - centres**2), topn)
    assert found == pytest.approx(expected, abs=1e-6)
