"""Counts as packed rows."""

import pickle
import threading

import numpy as np
import pytest
from scipy import sparse

import bnglove
from bnglove.backends import open_backend
from bnglove.counting.access import counts_content, read_saved_counts
from bnglove.counting.counter import counted
from bnglove.counting.packed import packed_cells, packed_counts
from bnglove.counting.packed_rows import PackedRows
from bnglove.io.archive import open_archive, write_archive
from bnglove.model.pairs import PairKernel
from tests.helpers import random_counts, zipf_documents


def wide_triangle(n_words=20_000):
    """Gaps and counts on both sides of what a code holds, and rows with no cell."""
    rng = np.random.default_rng(0)
    ends = np.sort((n_words * rng.random((2, 30_000)) ** 4).astype(int), axis=0)
    ends = np.c_[ends, [[7, 7, 7, 7], [10_000, 14_095, 18_191, n_words - 1]]]
    values = rng.choice([1, 2, 14, 15, 16, 2**35], ends.shape[1])
    return sparse.csr_array((values, tuple(ends)), shape=(n_words, n_words))


def whole(upper):
    above = sparse.triu(upper, 1)
    return sparse.csr_array(above + above.T)


def assert_equal(found, expected):
    assert found.shape == expected.shape
    assert (found != expected).nnz == 0


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_hold_both_triangles(threads, monkeypatch):
    monkeypatch.setattr("bnglove.counting.packed_rows._CELLS_AT_A_TIME", 5000)
    upper = wide_triangle()
    rows = PackedRows.of_triangle(upper, threads)
    assert_equal(rows.unpacked(0, rows.n_rows), whole(upper))
    assert_equal(rows.unpacked(5, 900), whole(upper)[5:900])


def test_blocks_give_the_same_selection_as_the_whole():
    upper = wide_triangle()
    words, rows = np.r_[0:50, 60:20_000:3], sparse.csr_array(upper + sparse.triu(upper, 1).T)
    blocks = [PackedRows.of_whole_rows(rows[a:b], a) for a, b in ((0, 50), (50, 55), (55, 20_000))]
    for chosen in (
        PackedRows.of_triangle(upper, 2).among(words, 2),
        PackedRows.joined([block.among(words, 1) for block in blocks]),
    ):
        assert_equal(chosen.unpacked(0, len(words)), whole(upper)[words][:, words])


def test_packed_counts_have_the_same_matrix_and_sums():
    upper = wide_triangle()
    plain = bnglove.Counts(upper, map(str, range(20_000)))
    packed = packed_counts(plain, 2)
    for row, column in [(2, 2), (5, 7), *np.transpose(upper.nonzero())[::997]]:
        assert packed[str(column), str(row)] == upper[row, column]
    assert repr(packed) == repr(plain)
    for found, expected in zip(PairKernel(packed).summary, PairKernel(plain).summary, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert open_backend(packed, 1).checksum() == open_backend(plain, 1).checksum()
    assert_equal(packed._whole_rows(np.array([9, 2])), whole(upper)[[9, 2]])
    assert "_matrix" not in vars(packed)

    for counts in (pickle.loads(pickle.dumps(packed)), packed):
        assert counts.matrix.dtype == np.int64
        for name in ("indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(counts.matrix, name), getattr(plain.matrix, name))


@pytest.mark.parametrize(
    "options",
    [
        {"subsample": 0.01, "keep_gaps": True},
        {"window": 3, "weights": [40, 0, 2], "binary": True},
        {"window": "document"},
    ],
)
def test_rows_packed_as_they_are_counted_are_those_of_the_matrix(options, monkeypatch):
    monkeypatch.setattr("bnglove.counting.options._CELLS_A_TASK", (10, 10))
    documents = zipf_documents(1, n_documents=8000, n_words=9000, longest=20)
    expected = packed_cells(packed_counts(bnglove.count(documents, min_count=1, **options), 1))
    found = packed_cells(counted(documents, 0, min_count=1, threads=3, **options))
    assert (found.stored.codes % 16 == 0).any()  # a skip
    np.testing.assert_equal(vars(found), vars(expected))


@pytest.mark.parametrize("options", [{"ordered": True}, {"weights": "harmonic"}, {"memory": 1e6}])
def test_counts_that_cannot_be_packed_as_they_are_counted_keep_their_matrix(options):
    documents = zipf_documents(1, n_documents=8000, longest=20)
    found = counted(documents, 0, **options)
    assert packed_cells(found) is None
    assert_equal(found.matrix, bnglove.count(documents, **options).matrix)


def test_a_file_holds_one_triangle_and_gives_both(tmp_path):
    upper = wide_triangle()
    packed = packed_counts(bnglove.Counts(upper, map(str, range(20_000))), 1)
    write_archive(tmp_path / "saved", "Counts", counts_content(packed, False, 2))
    with open_archive(tmp_path / "saved", False) as (_, record):
        loaded = read_saved_counts(record)
    cells = packed_cells(loaded)
    assert_equal(cells.stored.unpacked(0, 20_000), sparse.triu(upper, 1))
    assert_equal(loaded.matrix, upper)
    assert repr(loaded) == repr(packed)
    np.testing.assert_equal(PairKernel(loaded).summary, PairKernel(packed).summary)
    np.testing.assert_equal(cells.whole_rows(2), packed_cells(packed).stored)
    np.testing.assert_equal(cells.content(1), packed_cells(packed).content(1))


@pytest.mark.parametrize(("of_count", "of_save"), [(1, None), (3, 1)])
def test_saving_the_folds_keeps_to_the_threads(of_count, of_save, tmp_path, monkeypatch):
    counts = bnglove.count(zipf_documents(1), threads=of_count)
    counts._documents.fingerprints  # noqa: B018 (the units are found on the threads of count)
    monkeypatch.setattr(threading.Thread, "start", None)
    counts.save(tmp_path / "saved", threads=of_save)
    assert bnglove.load(tmp_path / "saved")._documents is not None


def test_a_sampled_fit_and_a_look_at_the_matrix_change_no_counts():
    counts = random_counts(60)
    counts = bnglove.Counts(counts.matrix, counts.words)
    before = dict(vars(counts))
    with pytest.warns(bnglove.FitWarning):
        fitted = bnglove.fit(counts, likelihood="sampled", max_iter=1).model.counts
    assert_equal(fitted.matrix, counts.matrix)
    assert "_matrix" not in vars(fitted)
    assert vars(counts).keys() == before.keys()
    assert all(vars(counts)[name] is value for name, value in before.items())


@pytest.mark.parametrize("field", ["starts", "codes"])
def test_rows_that_leave_their_arrays_are_refused(field):
    rows = PackedRows.of_triangle(random_counts(60).matrix, 1)
    with pytest.raises(ValueError, match="packed row"):
        rows._replace(**{field: getattr(rows, field) + 1024}).unpacked(0, 60)


def test_a_count_that_float64_would_round_is_refused_and_kept():
    counts = bnglove.Counts(np.array([[0, 2**53 + 1], [0, 0]]), ["a", "b"])
    with pytest.raises(ValueError, match=r"9,?007"):
        bnglove.fit(counts, likelihood="sampled")
    assert counts.matrix[0, 1] == 2**53 + 1


def test_a_matrix_that_the_user_made_narrow_is_packed():
    upper = random_counts(30).matrix
    assert_equal(PackedRows.of_triangle(upper.astype(np.int32), 1).unpacked(0, 30), whole(upper))


def test_the_sums_are_the_same_bits_packed_or_not():
    plain = bnglove.simulate(200, 4, 5, mean_count=300, seed=1).counts
    packed = packed_counts(plain, 1)
    assert PairKernel(packed).summary[2:] == PairKernel(plain).summary[2:]
