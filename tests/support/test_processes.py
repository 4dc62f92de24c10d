"""Fork, threads, other runtimes, Ctrl-C and read-only installs."""

import importlib.util
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bnglove
from tests.helpers import cells, names, run_python


def test_work_before_and_after_a_fork():
    printed = run_python("""
        import os, numpy as np, bnglove
        from tests.helpers import random_counts

        model = bnglove.Model(random_counts(900), threads=3)
        def work():
            counts = bnglove.count([["a", "b"] * 99999], threads=2)
            return counts["a", "b"], model.log_density(np.zeros(model.size))

        expected = work()
        if os.fork() == 0:
            os._exit(0 if work() == expected else 1)
        print(os.wait()[1], work() == expected)
    """)
    assert printed == "0 True"


def test_work_after_torch_and_scikit_learn_have_started_their_threads():
    if importlib.util.find_spec("torch") is None and not os.environ.get("BNGLOVE_REQUIRE_ALL"):
        pytest.skip("install torch")
    printed = run_python("""
        import torch, sklearn.cluster
        points = torch.rand(500, 500) @ torch.rand(500, 8)
        sklearn.cluster.KMeans(2).fit(points.numpy())

        import bnglove
        counts = bnglove.count([["a", "b"] * 50, ["c", "d"] * 50] * 99, threads=2)
        print(counts["a", "b"], bnglove.fit(bnglove.simulate(300, dims=3).counts, threads=2).n_dims)
    """)
    assert printed == f"{99 * (99 + 97 + 95)} 3"


def test_counting_on_two_python_threads_at_once():
    documents = np.random.default_rng(0).choice(names(50), (200, 300)).tolist()
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: cells(bnglove.count(documents)), range(4)))
    assert results == [cells(bnglove.count(documents))] * 4


def test_ctrl_c_stops_a_gradient_that_would_take_hours():
    printed = run_python("""
        import signal, numpy as np, scipy.sparse, bnglove
        from tests.helpers import names

        n = 1_000_000
        counts = bnglove.Counts(scipy.sparse.eye_array(n), names(n))
        model = bnglove.Model(counts, dims=8, clusters=1, threads=2)
        theta = np.zeros(model.size)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(2)
        try:
            model.log_density_gradient(theta)
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert printed == "stopped"


def test_counting_with_nowhere_to_cache():
    # numba is told to look only for notebook cells, so it finds no folder for a file's cache.
    environment = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    printed = run_python(
        """
        import bnglove
        from bnglove.counting.row_kernels import fill_rows
        print(bnglove.count([["a", "b"]], min_count=1)["a", "b"], fill_rows.stats.cache_path)
        """,
        env=environment,
    )
    assert printed == "1 None"


def test_import_loads_nothing_heavy():
    printed = run_python("""
        import sys, bnglove.cli
        print(sorted({"numba", "cmdstanpy", "tqdm", "pandas", "plotly"} & set(sys.modules)))
    """)
    assert printed == "[]"
