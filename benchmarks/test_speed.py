"""Our own timings on generated data, to compare commits: `pytest -o addopts= benchmarks`."""

import numpy as np
import pytest

import bnglove
from benchmarks.data import generated_counts, typical_theta
from benchmarks.measure import THREAD_COUNTS
from bnglove._utils.native import native

on_each_thread_count = pytest.mark.parametrize("threads", THREAD_COUNTS)


@pytest.fixture(scope="module")
def text_file(tmp_path_factory):
    words = np.random.default_rng(0).zipf(1.15, (2000, 2000)) % 100_000
    path = tmp_path_factory.mktemp("text") / "zipf.txt"
    np.savetxt(path, words, fmt="w%d")
    return path


@on_each_thread_count
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("n_words", "dims"), [(1686, 20), (10_000, 100)])
def test_gradient(benchmark, n_words, dims, dtype, threads):
    counts = generated_counts(n_words, 4_700_000)
    model = bnglove.Model(counts, dims, dtype=dtype, threads=threads)
    value, _ = benchmark(model.log_density_gradient, typical_theta(model))
    assert np.isfinite(value)


@pytest.mark.parametrize("simd", native.simd_variants())
def test_gradient_by_variant(benchmark, monkeypatch, simd):
    monkeypatch.setenv("BNGLOVE_SIMD", simd)
    model = bnglove.Model(generated_counts(1686, 4_700_000), threads=1)
    value, _ = benchmark(model.log_density_gradient, typical_theta(model))
    assert np.isfinite(value)


@on_each_thread_count
def test_read(benchmark, text_file, threads):
    assert benchmark(bnglove.read_corpus, text_file, threads=threads).n_tokens == 4_000_000


@on_each_thread_count
@pytest.mark.parametrize("options", [{}, {"weights": "harmonic"}, {"binary": True}], ids=str)
def test_count(benchmark, text_file, options, threads):
    corpus = bnglove.read_corpus(text_file, tokenizer="whitespace")
    expected = bnglove.count(corpus, **options).matrix.nnz  # compiles
    assert benchmark(bnglove.count, corpus, threads=threads, **options).matrix.nnz == expected
