"""The options of `count` that give the best vectors for a corpus of some size.

A small corpus needs every pair it has, so its window is wide. One document's burst of a pair is one
piece of evidence, so a pair counts once a document. Near pairs weigh more, and since all weights
are 1 or more, weak dimensions are shrunk where plain counts would drop them.

The settings were chosen on Wikipedia AA. docs/small-corpora.md has the measurements.
"""

import math
from contextlib import closing
from typing import Any

import numpy as np

from bnglove.corpus.copies import fingerprints_of_batches
from bnglove.corpus.documents import Corpus, content_of
from bnglove.corpus.source import Source
from bnglove.corpus.token_ids import END_OF_DOCUMENT, Batch

_TINY = 30_000  # tokens; a wide window would find little in fewer but its own overlaps
_LARGE = 6_000_000  # tokens; from here on the plain window does as well, in much less time

_WINDOWS = {300_000: 20, 1_000_000: 12, 3_000_000: 10, _LARGE: 8}  # by tokens, and between them
_PLAIN_SUBSAMPLE, _SUBSAMPLE = 1e-3, 3e-4  # without and with weights
_NEAREST_WEIGHT = 4  # a pair at distance d weighs this over √d, rounded
# With fewer documents, most frequent pairs would be in all of them, and so look alike.
_FEWEST_DOCUMENTS = 20
# Weights also keep some dimensions of noise. A vocabulary smaller than that of about 100,000 tokens
# of English has too few real weak dimensions to make up for those.
_FEWEST_WORDS = 10_000


def suited_counting(corpus: Corpus) -> dict[str, Any]:
    """Return the options. Of a lazy corpus, only the start is read."""
    if (batches := _batches_if_small(corpus)) is None:
        return {"subsample": _PLAIN_SUBSAMPLE}
    prints = fingerprints_of_batches(batches)
    if (n_tokens := prints.lengths.sum()) < _TINY:
        return {"subsample": _PLAIN_SUBSAMPLE}
    size = math.log(n_tokens)
    window = round(np.interp(size, np.log(list(_WINDOWS)), list(_WINDOWS.values())))
    options: dict[str, Any] = {"window": window, "subsample": _PLAIN_SUBSAMPLE}
    if prints.effective_number() < _FEWEST_DOCUMENTS:
        return options
    if _n_distinct_words(batches) < _FEWEST_WORDS:
        return options | {"binary": True}
    weights = [max(1, round(_NEAREST_WEIGHT / d**0.5)) for d in range(1, window + 1)]
    return options | {"binary": True, "weights": weights, "subsample": _SUBSAMPLE}


def _n_distinct_words(batches: list[Batch]) -> int:
    ids = np.concatenate([batch.ids for batch in batches])
    return int(np.count_nonzero(np.bincount(ids[ids != END_OF_DOCUMENT])))


def _batches_if_small(corpus: Corpus) -> list[Batch] | None:
    if isinstance(source := content_of(corpus), Source) and not source.is_repeatable:
        return None  # a pipe can be read only once
    batches, n_ids = [], 0
    with closing(corpus._batches(progress=False)) as reading:
        for batch in reading:
            batches.append(batch)
            if (n_ids := n_ids + len(batch.ids)) > _LARGE:
                return None
    return batches
