"""`differences` and `trends` with no option but the labels, on rows that are not independent."""

import warnings
from functools import partial

import numpy as np

import bnglove
from benchmarks.measure import THREAD_COUNTS, median_seconds, print_table
from benchmarks.studies import sources

N_RUNS = 10


def _dealt(rows, rng, is_time):
    """Give each source a random group, or a random one of as many times."""
    numbers = np.unique(rows.corpus.metadata[rows.source], return_inverse=True)[1]
    places = rng.permutation(numbers.max() + 1)
    return (places if is_time else places % 2)[numbers]


def _result(rows, labels, question, form, rng, **options):
    corpus, order = rows.corpus.subset(slice(None)), np.arange(len(labels))
    if form != "present":
        del corpus.metadata[rows.source]
    if form == "shuffled":
        corpus.metadata.clear()
        order = rng.permutation(order)
    return question(corpus.subset(order), labels[order], **options)


FORMS = "present", "absent", "shuffled"
