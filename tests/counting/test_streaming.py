"""Counting within a budget of memory."""

import itertools
import os
import re
import tempfile
import tracemalloc

import numpy as np
import pytest

import bnglove
from bnglove.counting import options as budgets
from bnglove.counting import rows, streaming
from tests.helpers import (
    KILLED,
    as_text,
    assert_same_counts,
    needs_unix,
    run_python,
    zipf_documents,
)

OPTIONS = [
    {"window": window, "keep_gaps": gaps, "ordered": ordered, "subsample": subsample}
    for window, gaps, ordered, subsample in itertools.product(
        [1, 4, 150], [False, True], [False, True], [None, 1e-3]
    )
]


@pytest.fixture
def count_in_tiny_chunks(monkeypatch):
    """Chunks of 50 ids, and 100 cells in memory."""

    def count(documents, **options):
        with monkeypatch.context() as patch:
            patch.setattr(budgets, "_BUDGET_A_TOKEN", 20_000)
            patch.setattr(budgets, "_BUDGET_A_CELL", 10_000)
            patch.setattr(streaming, "_IDS_A_LOOK", 7)
            patch.setattr(budgets, "_CELLS_A_TASK", (300, 300))
            return bnglove.count(documents, memory="1MB", **options)

    return count


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_chunks_that_cut_documents_give_the_same_counts(options, count_in_tiny_chunks):
    for seed, thresholds in enumerate([{}, {"min_docfreq": 6}, {"vocabulary": ["w9", "x", "w30"]}]):
        documents = zipf_documents(seed, n_documents=12, longest=300)
        expected = bnglove.count(documents, **options, **thresholds)
        assert_same_counts(count_in_tiny_chunks(documents, **options, **thresholds), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"binary": True},
        {"binary": True, "window": 3, "weights": [4, 2, 1]},
        {"window": "document"},
        {"window": "document", "binary": True, "ordered": True},
        {"weights": "harmonic"},
        {"window": 2, "weights": [3, 1]},
    ],
    ids=str,
)
def test_chunks_of_whole_documents_give_the_same_counts(options, count_in_tiny_chunks):
    corpus = bnglove.Corpus(zipf_documents(0, n_documents=100))
    assert_same_counts(count_in_tiny_chunks(corpus, **options), bnglove.count(corpus, **options))


def test_the_folds_of_a_document_of_many_chunks_are_the_same():
    documents = [*zipf_documents(0), zipf_documents(3, 1, 500, 10**6)[0], *zipf_documents(1)]
    assert len(documents[30]) > 200_000
    for options in ({}, {"subsample": 1e-3}):
        expected = bnglove.count(documents, **options)
        assert_same_counts(bnglove.count(documents, memory="1MB", **options), expected)


def test_a_document_that_must_be_whole_and_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"needs all of it at once; raise memory="):
        bnglove.count([["a", "b"] * 20_000], binary=True, memory="1MB")


@pytest.mark.parametrize("is_wide", [False, True])
def test_a_result_on_disk_is_saved_added_and_fitted(
    is_wide, count_in_tiny_chunks, tmp_path, monkeypatch
):
    documents = [[f"{word}{n % 2}" for word in doc] for n, doc in enumerate(zipf_documents(0, 300))]
    expected = bnglove.count(documents)
    if is_wide:
        monkeypatch.setattr(rows, "_MOST_NARROW_CELLS", 10)
    counts = count_in_tiny_chunks(documents)
    assert not counts.matrix.data.flags.writeable
    assert not counts.matrix.indices.flags.writeable
    assert counts.matrix.indices.itemsize == (8 if is_wide else 4)

    counts.save(tmp_path / "saved")
    assert_same_counts(bnglove.load(tmp_path / "saved"), expected)
    assert ((counts + counts).matrix != 2 * expected.matrix).nnz == 0
    assert bnglove.fit(counts).elbo == bnglove.fit(expected).elbo


def test_memory_stays_within_the_budget(write):
    ids = np.random.default_rng(0).integers(5000, size=(400, 1000))
    path = write(as_text(ids.astype(str).tolist()) * 20)

    def peak(memory, threads=1):
        corpus = bnglove.read_corpus(path, lazy=True)
        tracemalloc.start()
        try:
            bnglove.count(corpus, memory=memory, threads=threads)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    bnglove.count(zipf_documents(0, 3000), memory="1MB")  # compiles
    assert peak("40MB") < 40e6 < peak("4GB") / 3
    assert peak("40MB", threads=2) < 40e6


@pytest.mark.parametrize("memory", ["lots", "4", 4, 0, True, None, "4 GBs"])
def test_a_budget_that_makes_no_sense_is_refused(memory):
    with pytest.raises((TypeError, ValueError), match="memory must be"):
        bnglove.count([["a"]], memory=memory)


@needs_unix
def test_a_full_disk_is_named_and_nothing_is_left(tmp_path):
    printed = run_python(
        """
        import os, resource, bnglove
        from tests.helpers import zipf_documents
        documents = zipf_documents(0, 3000, 3000)
        counts = bnglove.count(documents, memory="1MB", min_count=1)
        path = os.environ["TMPDIR"] + "/saved"
        bnglove.count([["a"] * 9]).save(path)

        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        for work in (lambda: bnglove.count(documents, memory="1MB"), lambda: counts.save(path)):
            try:
                work()
            except OSError as error:
                print(error)
        """,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    counting, saving = printed.splitlines()
    assert f"temporary folder {tmp_path}" in counting
    assert "TMPDIR" in counting
    assert f"cannot write {tmp_path / 'saved'}" in saving
    assert [file.name for file in tmp_path.iterdir()] == ["saved"]
    assert bnglove.load(tmp_path / "saved").words == ["a"]


def test_a_kill_leaves_no_temporary_file(tmp_path):
    printed = run_python(
        """
        import glob, os, bnglove
        def documents():
            yield from [["a", "b"] * 1000] * 300
            folder = os.environ["TMPDIR"]  # Windows lists a temporary file while it is open
            files = glob.glob(f"{folder}/*" if os.name == "nt" else "/proc/self/fd/*")
            print(any(folder in os.path.realpath(file) for file in files), flush=True)
            os.kill(os.getpid(), 9)
        bnglove.count(documents(), memory="1MB")
        """,
        status=KILLED,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert printed == "True"
    assert not list(tmp_path.iterdir())


def test_a_temporary_folder_that_is_passed_over_is_named(monkeypatch, tmp_path):
    tempfile.gettempdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with pytest.warns(
        UserWarning, match=f"TMPDIR names .*missing.* goes to {re.escape(tempfile.gettempdir())}"
    ):
        bnglove.count([list(map(str, range(300)))] * 1000, memory="1MB")
