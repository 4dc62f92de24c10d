"""Fit half of a corpus's documents, and test on the other half."""

from unittest.mock import patch

import numpy as np
from scipy.stats import poisson

import bnglove
from benchmarks.data import livedoor_counts, livedoor_file
from benchmarks.measure import print_table
from benchmarks.studies.calibration import CORPORA
from bnglove.vi import search
from bnglove.vi.lbfgs import LbfgsRule
from bnglove.vi.stochastic.rule import StochasticRule


def halves(corpus, **options):
    in_first = np.random.default_rng(0).permutation(len(corpus)) % 2 == 0
    train = bnglove.count(corpus.subset(in_first), **options)
    return train, bnglove.count(corpus.subset(~in_first), vocabulary=train.words)


def held_out_dimension():
    cases = {
        "livedoor": lambda: halves(
            bnglove.read_corpus(livedoor_file(), tokenizer="whitespace"),
            vocabulary=livedoor_counts().words,
        ),
        "State of the Union": lambda: halves(CORPORA["State of the Union"]()),
    }

    def row(name):
        train, test = cases[name]()
        saturated = poisson.logpmf(test.matrix.data, test.matrix.data).sum()
        chosen = bnglove.fit(train)
        dims = len(chosen.live_dims)
        fits = [chosen, bnglove.fit(train, max_dims=round(0.8 * dims))]
        fits += [_held_at(train, round(factor * dims)) for factor in (1.2, 1.5, 2)]
        deviances = np.array([2 * (saturated - fit.log_likelihood(test)) for fit in fits])
        above = deviances / deviances.min() - 1
        cells = (f"{len(fit.live_dims)}: {each:.2%}" for fit, each in zip(fits, above, strict=True))
        return name, *cells

    print_table(
        "Live dimensions, and the held-out deviance above the best",
        ["Corpus", "Chosen", "0.8×", "1.2×", "1.5×", "2×"],
        map(row, cases),
    )


def _held_at(counts, dims):
    """Fit with the optimiser's moves on dimensions turned off, which no option does."""

    def unchanged(self, state, dropped):
        return state

    with (
        patch.object(LbfgsRule, "starting_dims", lambda self, n_known=0: dims),
        patch.object(StochasticRule, "starting_dims", lambda self, n_known=0: 10 * dims),
        patch.object(search, "_n_safe", lambda state: state.dims),
        patch.object(search.Search, "_without", unchanged),
    ):
        return bnglove.fit(counts, max_dims=dims)
