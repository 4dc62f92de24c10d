"""From a billion tokens in files to their fit, in one process."""

import itertools
import string
import tempfile
import warnings
from pathlib import Path

import numpy as np

import bnglove
from benchmarks.measure import THREAD_COUNTS, in_new_process, peak_megabytes, print_table, timed
from bnglove._utils.threads import ordered_map

THREADS = max(THREAD_COUNTS)
N_WORDS, N_TOPICS = 400_000, 64  # a word's topic is its rank modulo the number of topics
KNEE = 30_000  # as in real text, chances fall as 1 / rank and then as 1 / rank²
FUNCTION_WORDS, ON_TOPIC = 320, 0.6  # any other token is moved to its line's topic this often
MILLIONS_A_FILE, TOKENS_A_LINE = 100, 1000
SPELLINGS = ["".join(each) for each in itertools.product(string.ascii_lowercase, repeat=4)]


def _write_topical(path, seed):
    words = np.array([word + " " for word in SPELLINGS[:N_WORDS]], "S5")
    head, tail = np.log(KNEE), 1 - KNEE / (N_WORDS + 1)
    rng, shape = np.random.default_rng(seed), (10**6 // TOKENS_A_LINE, TOKENS_A_LINE)
    with path.open("wb") as stream:
        for _ in range(MILLIONS_A_FILE):
            levels = rng.random(shape) * (head + tail)
            ranks = np.where(levels < head, np.exp(levels), KNEE / (1 + head - levels))
            ranks = np.minimum(ranks.astype(np.int32), N_WORDS) - 1
            topical = ranks - ranks % N_TOPICS + rng.integers(N_TOPICS, size=(len(ranks), 1))
            is_moved = (ranks >= FUNCTION_WORDS) & (rng.random(shape, np.float32) < ON_TOPIC)
            text = words[np.where(is_moved, topical, ranks)].view(np.uint8)
            text[:, -1] = ord("\n")
            stream.write(text.data)
    return path


def _fitted(paths):
    warnings.simplefilter("ignore", bnglove.FitWarning)
    counts, counting = timed(
        lambda: bnglove.count(bnglove.read_corpus(paths, tokenizer="whitespace"))
    )
    size = f"{len(counts.words):,} words, {counts._sizes()[0]:,} non-zero cells"
    first_row = "Reading and counting", f"{counting:.0f}", f"{peak_megabytes():,.0f}", size
    fit, fitting = timed(bnglove.fit, counts, max_dims=100)
    embedding, megabytes = fit.embedding, peak_megabytes()

    topics = {word: rank % N_TOPICS for rank, word in enumerate(SPELLINGS)}
    sample = fit.words[FUNCTION_WORDS :: len(fit.words) // 1000]
    nearest = [found[0][0] for found in embedding.most_similar_batch(sample, topn=1)]
    is_right = [topics[a] == topics[b] for a, b in zip(sample, nearest, strict=True)]
    result = (
        f"{fit.n_dims} dimensions in {fit.trace[-1].iteration} sweeps; {np.mean(is_right):.1%} of "
        "words have a nearest neighbour of their own topic"
    )
    return first_row, ("Fitting, `max_dims=100`", f"{fitting:.0f}", f"{megabytes:,.0f}", result)


def from_files(n_files=10):
    with tempfile.TemporaryDirectory() as folder:
        written = ordered_map(
            lambda seed: _write_topical(Path(folder, f"{seed}.txt"), seed), range(n_files), THREADS
        )
        print_table(
            f"{n_files * MILLIONS_A_FILE * 10**6:,} tokens of {N_TOPICS} topics, {THREADS} threads",
            ["Stage", "Seconds", "Peak MB so far", "Result"],
            in_new_process(THREADS, _fitted, list(written)),
        )
