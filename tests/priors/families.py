"""A language whose words come in families, with known vectors."""

import functools
from typing import NamedTuple

import numpy as np

import bnglove
from bnglove.embedding.geometry import unit_vectors

ENDINGS = "", "s", "ing", "ed", "er"
DIMS = 5


class Language(NamedTuple):
    words: list[str]
    vectors: np.ndarray
    offsets: np.ndarray

    def counts(self, mean_count, seed=0, n_words=None):
        logs = self.offsets[:, None] + self.offsets + self.vectors @ self.vectors.T
        rates = np.exp(logs[:n_words, :n_words])
        drawn = np.random.default_rng(seed).poisson(rates * mean_count / rates.mean())
        return bnglove.Counts(np.triu(drawn), self.words[:n_words])

    def documents(self, n_documents, seed=0, length=12):
        """Each has a topic of its own, as in the random walk of Arora and others."""
        rng = np.random.default_rng(seed)
        logs = self.offsets + 1.5 * rng.normal(size=(n_documents, DIMS)) @ self.vectors.T
        bounds = np.cumsum(np.exp(logs), axis=1)
        draws = rng.random((n_documents, length)) * bounds[:, -1:]
        ids = map(np.searchsorted, bounds, draws)
        return bnglove.Corpus([self.words[n] for n in each] for each in ids)

    def prior(self, width=30, noise=0.3):
        rng = np.random.default_rng(1)
        features = self.vectors @ rng.normal(size=(DIMS, width))
        return bnglove.Embedding(features + noise * rng.normal(size=features.shape), self.words)

    def recovery(self, embedding):
        """The correlation of an embedding's cosines with the true ones."""
        true = unit_vectors(self.vectors[[self.words.index(word) for word in embedding.words]])
        found, above = unit_vectors(embedding.vectors), np.triu_indices(len(true), 1)
        return np.corrcoef((true @ true.T)[above], (found @ found.T)[above])[0, 1]


@functools.cache
def language(n_families=60):
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(n_families)]
    words = [stem + ending for ending in ENDINGS for stem in stems]
    vectors = np.tile(rng.normal(0, 0.4, (n_families, DIMS)), (len(ENDINGS), 1))
    vectors += rng.normal(0, 0.12, vectors.shape)
    return Language(words, vectors - vectors.mean(axis=0), rng.normal(0, 0.7, len(words)))


def shuffled(embedding):
    return bnglove.Embedding(
        np.random.default_rng(0).permutation(embedding.vectors), embedding.words
    )
