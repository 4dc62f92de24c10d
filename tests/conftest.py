import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import bnglove
from bnglove._utils.native import native
from bnglove.model.stan import require_cmdstanpy
from tests.helpers import optional_module, real_gensim


def as_if_blas_started_with(n_threads):
    """No other thread can change a limit of threadpoolctl while the one that set it lives."""
    with ThreadPoolExecutor(1) as short_lived:
        return short_lived.submit(threadpool_limits, n_threads, "blas").result()


def pytest_configure():
    """Under xdist, hold BLAS to one thread. Its idle ones would spin on other workers' cores."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
        as_if_blas_started_with(1)


@pytest.fixture(params=native.simd_variants())
def simd(request, monkeypatch):
    """Run the test once for each SIMD variant that this CPU has."""
    monkeypatch.setenv("BNGLOVE_SIMD", request.param)
    return request.param


@pytest.fixture(scope="session")
def cmdstan():
    try:
        return require_cmdstanpy()
    except ImportError as error:
        if os.environ.get("BNGLOVE_REQUIRE_ALL"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def gensim():
    return real_gensim()


@pytest.fixture(scope="session")
def torch():
    torch = optional_module("torch", "install bnglove[gpu] to test devices")
    torch.set_num_threads(1)  # OpenMP's threads spin, and crawl when other tests hold the cores
    return torch


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("BNGLOVE_DATA"):
        pytest.skip("set BNGLOVE_DATA to the folder of corpora that docs/data.md describes")
    return Path(os.environ["BNGLOVE_DATA"])


@pytest.fixture
def write(tmp_path):
    def write(content, name="text.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def planted():
    return bnglove.simulate(200, dims=4, clusters=5, mean_count=30, seed=1)


@pytest.fixture(scope="session")
def fitted(planted):
    return bnglove.fit(planted.counts)


@pytest.fixture
def threaded_blas():
    with as_if_blas_started_with(2):
        yield
