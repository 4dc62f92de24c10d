"""A corpus as the methods from text see it: chosen words, and runs of their tokens."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.threads import ordered_map
from bnglove.corpus.documents import with_settings
from bnglove.counting.counter import checked_options, settings_of
from bnglove.counting.streaming import Survey, surveyed
from bnglove.embedding import Embedding
from bnglove.methods.run import Run

_IDS_A_RUN = 2**17  # sorted in cache


class SurveyedText:
    """Its tokens are numbered by `words`, with V + 1 at the end of each document."""

    def __init__(self, survey: Survey, settings: dict[str, Any]) -> None:
        self._ids, self.plan, self._places = survey
        self.settings = settings
        self.words = self.plan.index.words
        self.n_ids = len(self._ids)
        self._sieve = self.plan.sieve(self._places)

    def tokens(self, start: int, end: int, epoch: int = 0) -> Ints:
        """Return what is left of some of the ids. Each epoch subsamples them anew."""
        return self._sieve.select(self._ids[start:end], epoch * self.n_ids + start)[0]

    def all_tokens(self) -> Iterator[Ints]:
        """Yield every token of the chosen words, in runs, with no subsampling."""
        sieve = self.plan.sieve(self._places, is_thinned=False)
        for start in range(0, self.n_ids, _IDS_A_RUN):
            yield sieve.select(self._ids[start : start + _IDS_A_RUN], start)[0]

    def embedding(self, vectors: Floats, run: Run) -> Embedding:
        """Return the result of a run on this text."""
        return run.embedding(vectors, self.words, self.settings, self.plan.frequencies > 0)


@contextmanager
def open_text(corpus: Iterable[Iterable[str]], run: Run, **counting: Any) -> Iterator[SurveyedText]:
    """Read a corpus once, given options of `count`."""
    counting["seed"] = run.settings["seed"]
    corpus, read = with_settings(corpus)
    with surveyed(corpus, checked_options(**counting), run.threads, run.progress) as survey:
        if not survey.plan.frequencies.any():
            raise ValueError("no word of the vocabulary is in the corpus; tokenise both alike")
        yield SurveyedText(survey, settings_of(read, **counting))


def counts_by_document(runs: Iterable[Ints], n_words: int, threads: int) -> Csr:
    """Return each word's count in each document that has any, given runs of tokens."""
    n_documents, parts = 0, []

    def count_run(tokens: Ints) -> tuple[Ints, Ints, Ints, int]:
        is_word = tokens < n_words
        keys = (np.cumsum(~is_word) << 32 | tokens)[is_word]
        keys, counts = np.unique(keys, return_counts=True)
        return keys & 0xFFFFFFFF, keys >> 32, counts, int(np.count_nonzero(~is_word))

    for words, documents, counts, n_ended in ordered_map(count_run, runs, threads):
        parts.append((words, documents + n_documents, counts))
        n_documents += n_ended

    words, documents, counts = map(np.concatenate, zip(*parts, strict=True))
    columns = np.cumsum(np.diff(documents, prepend=documents[0]) > 0)
    cells = counts.astype(np.float64), (words.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array(cells, shape=(n_words, columns[-1] + 1))


def inverse_document_frequencies(by_document: Csr) -> Floats:
    """Return 1 + log((1 + documents) / (1 + documents with the word))."""
    return 1 + np.log((1 + by_document.shape[1]) / (1 + np.diff(by_document.indptr)))
