"""Latent semantic analysis."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from bnglove._utils.checks import check_between, check_choice
from bnglove.embedding import Embedding
from bnglove.methods.run import Run
from bnglove.methods.svd import singular_vectors


def lsa(
    corpus: Iterable[Iterable[str]],
    *,
    dims: int = 100,
    weighting: Literal["tfidf", "raw"] = "tfidf",
    power: float = 0.5,
    min_count: int = 5,
    min_docfreq: int = 1,
    max_words: int | None = None,
    vocabulary: Iterable[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Return U Σ^power from the truncated SVD of the word-by-document matrix.

    Parameters
    ----------
    corpus : Corpus or iterable of iterable of str
    dims : int
        Any beyond the matrix's rank, which is at most the number of documents, are zero.
    weighting : {"tfidf", "raw"}
        TF-IDF is scikit-learn's: smoothed, with each document scaled to length 1. Documents with
        none of the words are left out.
    power : float
        Of the singular values, from 0 to 1.
    min_count, min_docfreq, max_words, vocabulary
        As in `bnglove.count`.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
    """
    from bnglove.methods.token_runs import (  # it loads numba
        counts_by_document,
        inverse_document_frequencies,
        open_text,
    )

    check_choice("weighting", weighting, ("tfidf", "raw"))
    check_between("power", power, 0, 1)
    run = Run("lsa", dims, seed, threads, progress, weighting=weighting, power=power)
    choice = {"min_count": min_count, "min_docfreq": min_docfreq, "max_words": max_words}
    with open_text(corpus, run, **choice, vocabulary=vocabulary) as text:
        matrix = counts_by_document(text.all_tokens(), len(text.words), run.threads)

    if weighting == "tfidf":
        matrix.data *= np.repeat(inverse_document_frequencies(matrix), np.diff(matrix.indptr))
        matrix.data /= np.sqrt(np.bincount(matrix.indices, np.square(matrix.data)))[matrix.indices]
    return text.embedding(singular_vectors(matrix, power, run), run)
