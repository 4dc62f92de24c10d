"""The gradient against CmdStan, JAX and the machine's matrix product."""

import functools
import os
import statistics
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

import bnglove
from benchmarks.data import MissingError, generated_counts, livedoor_counts, typical_theta
from benchmarks.measure import (
    THREAD_COUNTS,
    in_new_process,
    median_seconds,
    peak_megabytes,
    print_table,
)
from benchmarks.peers import jax_density, stan
from bnglove._utils.native import native

DTYPES = ("float64", "float32")
LARGE = 10_000, 12_000_000  # words, and pairs of tokens


def our_seconds(counts, dims, dtype, threads, repeats):
    model = bnglove.Model(counts, dims, 20, dtype=dtype, threads=threads)
    theta = typical_theta(model)
    return median_seconds(lambda: model.log_density_gradient(theta), repeats)


@functools.cache
def reference_stan_seconds(threads):
    model = bnglove.Model(livedoor_counts(), threads=threads)
    return stan.gradient_seconds(stan.Published, model, n_steps=12)


def _compare(title, peer_seconds):
    def rows():
        for threads in THREAD_COUNTS:
            for dtype in DTYPES:
                theirs = peer_seconds(threads, dtype)
                ours = our_seconds(livedoor_counts(), 20, dtype, threads, 300)
                times = f"{1e3 * ours:.2f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}×"
                yield threads, dtype, *times

    header = ["Threads", "Our dtype", "Ours, ms", "Theirs, ms", "Ratio"]
    print_table(f"Gradient on livedoor, D = K = 20, against {title}", header, rows())


def against_stan():
    _compare("CmdStan, a term a pair", lambda threads, _: reference_stan_seconds(threads))


def against_vectorised_stan():
    @functools.cache
    def best(threads):
        model = bnglove.Model(livedoor_counts(), threads=threads)
        kinds = stan.Vectorised, stan.VectorisedThreaded
        return min(stan.gradient_seconds(kind, model, n_steps=100) for kind in kinds)

    _compare("the faster of two vectorised Stan programs", lambda threads, _: best(threads))


def against_jax():
    def theirs(threads, dtype):
        arguments = livedoor_counts(), 20, 20, dtype
        return in_new_process(threads, jax_density.gradient_seconds, *arguments)

    _compare("jitted JAX in the same dtype", theirs)


def _gradient_megabytes(counts, dtype):
    our_seconds(counts, 100, dtype, None, 1)
    return peak_megabytes()


def gigaflops(dtype, threads):
    """Ours and GEMM's. They alternate, so that both see the same machine."""
    counts, side = generated_counts(*LARGE), 3000
    square = np.ones((side, side), dtype)
    ours, gemm = [], []
    for _ in range(3):
        ours.append(3 * 100 * LARGE[0] ** 2 / our_seconds(counts, 100, dtype, threads, 3))
        with threadpool_limits(threads):
            gemm.append(2 * side**3 / median_seconds(lambda: square @ square, 1))
    return statistics.median(ours) / 1e9, statistics.median(gemm) / 1e9


def against_avx2_gemm():
    if "avx2" not in native.simd_variants():
        raise MissingError("this CPU has no AVX2")

    def row(dtype):
        with mock.patch.dict(os.environ, BNGLOVE_SIMD="avx2", OPENBLAS_CORETYPE="Haswell"):
            ours, gemm = in_new_process(1, gigaflops, dtype, 1)
        return dtype, f"{ours:.0f}", f"{gemm:.0f}", f"{ours / gemm:.0%}"

    header = ["dtype", "Ours, GFLOP/s", "GEMM", "Share"]
    print_table("The same on one thread, with both sides held to AVX2", header, map(row, DTYPES))


def against_gemm():
    counts = generated_counts(*LARGE)

    def rows():
        for dtype in DTYPES:
            rates = {threads: gigaflops(dtype, threads) for threads in THREAD_COUNTS}
            memory = f"{in_new_process(max(THREAD_COUNTS), _gradient_megabytes, counts, dtype):.0f}"
            for threads, (ours, gemm) in rates.items():
                gains = f"{ours / rates[1][0]:.2f} / {gemm / rates[1][1]:.2f}"
                yield (
                    dtype,
                    threads,
                    f"{ours:.0f}",
                    f"{gemm:.0f}",
                    f"{ours / gemm:.0%}",
                    gains,
                    memory,
                )

    print_table(
        f"Gradient at V = 10,000, D = 100, {counts.matrix.nnz:,} cells, as 6·D flops a pair",
        [
            "dtype",
            "Threads",
            "Ours, GFLOP/s",
            "GEMM",
            "Share",
            "Gain, ours / GEMM",
            "Whole process, MB",
        ],
        rows(),
    )
