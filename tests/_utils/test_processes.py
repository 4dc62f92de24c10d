"""Fork, threads, other runtimes, Ctrl-C and read-only installs."""

import importlib.util
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bnglove
from bnglove._utils.processes import holding
from tests.helpers import cells, names, needs_unix, run_python


@needs_unix
def test_work_before_and_after_a_fork():
    printed = run_python("""
        import os, numpy as np, bnglove
        from tests.helpers import random_counts

        model = bnglove.Model(random_counts(900), threads=3)
        def work():
            counts = bnglove.count([["a", "b"] * 99999], threads=2)
            fit = bnglove.fit(bnglove.simulate(40, dims=2, mean_count=30).counts, threads=2)
            ball = bnglove.methods.poincare(counts, threads=2).evaluate_edges(counts, threads=2)
            return counts["a", "b"], model.log_density(np.zeros(model.size)), fit.elbo, ball

        expected = work()
        if os.fork() == 0:
            os._exit(0 if work() == expected else 1)
        print(os.wait()[1], work() == expected)
    """)
    assert printed == "0 True"


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("setup", "work"),
    [
        (
            "n = 1_000_000; model = bnglove.Model(Counts(eye_array(n), names(n)), 8, 1, threads=2)",
            "model.log_density_gradient(np.zeros(model.size))",
        ),
        *(
            (
                "bnglove.count([['a'] * 9], window=10**6)",
                f"bnglove.count([['a'] * 10**6], window=10**6, threads={threads})",
            )
            for threads in (1, 2)
        ),
        (
            "edges = bnglove.read_edges([('a', 'b'), ('c', 'd')])",
            "bnglove.methods.poincare(edges, dims=10_000, negative=1000, epochs=10**6)",
        ),
        (
            "from bnglove._utils.threads import interruptible; import time",
            "interruptible(lambda: time.sleep(10**4))",
        ),
    ],
    ids=["gradient", "one row", "one row in a thread", "poincare", "a library's call"],
)
def test_ctrl_c_stops_work_that_would_take_hours(setup, work):
    printed = run_python(f"""
        import signal, threading, numpy as np, bnglove
        from scipy.sparse import eye_array
        from bnglove import Counts
        from tests.helpers import names

        {setup}
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        try:
            {work}
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert printed == "stopped"


def test_fits_on_several_python_threads_at_once(planted, fitted):
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda _: bnglove.fit(planted.counts, threads=2), range(3)))
    assert {fit.mean.tobytes() for fit in fits} == {fitted.mean.tobytes()}


class Growing:
    def __init__(self):
        self.parts = []

    def grow(self):
        self.parts.append(np.ones(25_000_000))
        time.sleep(0.6)  # loky looks at a worker's memory once a second
        return len(self.parts)


def test_a_worker_keeps_what_it_holds_however_it_grows():
    with holding(Growing, in_worker=True) as call:
        assert [call("grow") for _ in range(3)] == [1, 2, 3]


@pytest.mark.slow
def test_counting_with_nowhere_to_cache():
    # numba is told to look only for notebook cells, so it finds no folder for a file's cache.
    environment = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    printed = run_python(
        """
        import bnglove
        from bnglove.counting.rows import fill_rows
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
