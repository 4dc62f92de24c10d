import pytest

import bnglove


@pytest.fixture(scope="session")
def planted():
    return bnglove.simulate(200, dims=4, clusters=5, mean_count=30, seed=1)


@pytest.fixture(scope="session")
def fitted(planted):
    return bnglove.fit(planted.counts)
