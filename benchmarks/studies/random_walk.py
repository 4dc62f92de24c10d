"""Whether the RAND-WALK estimator recovers the vectors behind text from its own process."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

import bnglove
from benchmarks.measure import print_table

TOKENS_A_WALK = 100
DRIFT = 0.02  # the length of a step on the unit sphere


def planted_text(n_words, dims, n_tokens, seed=0):
    """Return vectors v, and the counts of words that come with a chance ∝ exp(z·v) as z drifts."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(n_words, dims)) * rng.uniform(0.6, 1.2, (n_words, 1))
    contexts = rng.normal(size=(n_tokens // TOKENS_A_WALK, dims))
    tokens = []
    for _ in range(TOKENS_A_WALK):
        contexts /= np.linalg.norm(contexts, axis=1, keepdims=True)
        cumulative = np.exp(contexts @ vectors.T).cumsum(axis=1)
        draws = rng.random((len(contexts), 1)) * cumulative[:, -1:]
        tokens.append((cumulative < draws).sum(axis=1))
        contexts += rng.normal(size=contexts.shape) * DRIFT / np.sqrt(dims)

    words = np.arange(n_words).astype(str)
    documents = words[np.transpose(tokens)].tolist()
    return vectors, bnglove.count(documents, vocabulary=words.tolist(), window=10)


def recovery():
    def row(n_words, dims, n_tokens):
        planted, counts = planted_text(n_words, dims, n_tokens)
        found = bnglove.methods.rand_walk(counts, dims=dims).vectors * np.sqrt(2 * dims)
        turned = found @ orthogonal_procrustes(found, planted)[0]
        lengths = np.linalg.norm(turned, axis=1) * np.linalg.norm(planted, axis=1)
        cosines = (turned * planted).sum(axis=1) / lengths
        error = np.linalg.norm(turned - planted) / np.linalg.norm(planted)
        return n_words, dims, f"{n_tokens:,}", f"{cosines.mean():.3f}", f"{error:.2f}"

    header = ["Words", "Dimensions", "Tokens", "Mean cosine with the truth", "Relative error"]
    rows = (row(*sizes) for sizes in [(300, 10, 10**6), (500, 30, 4 * 10**6)])
    print_table("RAND-WALK on its own process, after the best rotation", header, rows)
