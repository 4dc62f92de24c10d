"""WEAT with random words, and resumed fits, on corpora that had no part in them."""

import itertools
import json
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

import bnglove
from benchmarks.data import data_folder
from benchmarks.measure import print_table
from benchmarks.studies import sources
from bnglove.posterior import weat

CORPORA = {"Novels": "en/eltec_novels_sample.tsv.xz", "Bundestag": "de/bundestag_sample.tsv.xz"}
N_TESTS, N_OTHER_TESTS, N_PAIRS = 2000, 300, 200
_RESUMED_DOCUMENTS, _RESUMED_WORDS = 1000, 500  # folds matter most for the commonest words
_SET_SIZE, _COMMON_WORDS, _ROUNDS_BEFORE_THE_STOP = 8, 5000, 3


@cache
def _corpus(name):
    return sources.table(CORPORA[name], "").corpus


def _rejections(fit, draw, n_tests=N_OTHER_TESTS):
    with mock.patch.object(weat, "_DRAWS", 10):  # of the intervals, which take most of the time
        results = [fit.weat(*draw()) for _ in range(n_tests)]
    shares = np.mean([(r.caliskan_p_value < 0.05, r.p_value < 0.05) for r in results], axis=0)
    return "{:.1%}, {:.1%}".format(*shares)


def _associations(fit):
    """A theme is a common word's nearest words. A real attribute is the next nearest ones."""
    rng, common = np.random.default_rng(0), fit.words[:_COMMON_WORDS]
    vectors = bnglove.Embedding(fit.embedding[common], common)

    def themes():
        while True:
            near = (vectors.most_similar(w, topn=2 * _SET_SIZE) for w in rng.choice(common, 2))
            x, y = ([word for word, _ in each] for each in near)
            if not set(x) & set(y):
                return [x[:_SET_SIZE], y[:_SET_SIZE], x[_SET_SIZE:], y[_SET_SIZE:]]

    def with_random_words():
        x, y, *_ = themes()
        others = sorted(set(common) - {*x, *y})
        return [x, y, *rng.choice(others, (2, _SET_SIZE), replace=False)]

    return (
        _rejections(fit, with_random_words, N_TESTS),
        _rejections(fit, lambda: with_random_words()[::-1]),
        _rejections(fit, themes),
        _published(fit),
    )


def _published(fit):
    tests = json.loads((data_folder() / "data/eval/weat_caliskan2017.json").read_text())
    all_sets = ([test[name]["words"] for name in "XYAB"] for test in tests)
    known = (
        [[w for w in each if w.lower() in fit.embedding] for each in sets] for sets in all_sets
    )
    results = [fit.weat(*sets) for sets in known if min(map(len, sets)) >= 4]
    found = np.sum([(r.caliskan_p_value < 0.05, r.p_value < 0.05) for r in results], axis=0)
    return f"{found[0]}, {found[1]} of {len(results)}" if results else "Too few words"


def _resumed(source):
    whole = bnglove.fit(source)
    pairs = np.random.default_rng(0).choice(whole.words[:_RESUMED_WORDS], (N_PAIRS, 2))
    rounds = itertools.count(1)

    def widths(fit):
        return np.ptp([fit.similarity_interval(a, b) for a, b in pairs if a != b], axis=1)

    def interrupt(_):
        if next(rounds) == _ROUNDS_BEFORE_THE_STOP:
            raise KeyboardInterrupt

    def again(fit):
        with tempfile.TemporaryDirectory() as folder:
            fit.save(Path(folder) / "fit", folds=True)
            saved = bnglove.load(Path(folder) / "fit")
        return bnglove.fit(saved.model.counts, init=saved)

    try:
        stopped = bnglove.fit(source, callback=interrupt)
    except bnglove.FitInterrupted as interruption:
        stopped = interruption.fit
    counts = whole.model.counts
    fits = again(stopped), again(whole), bnglove.fit(bnglove.Counts(counts.matrix, counts.words))
    usual = widths(whole)
    return [f"{np.median(widths(fit) / usual):.2f}" for fit in fits]


def checks():
    associations, resumed = [], []
    for name in CORPORA:
        for kind, counted in (("default", lambda corpus: corpus), ("plain", bnglove.count)):
            associations.append((name, kind, *_associations(bnglove.fit(counted(_corpus(name))))))
            some = _corpus(name).subset(slice(_RESUMED_DOCUMENTS))
            resumed.append((name, kind, *_resumed(counted(some))))

    print_table(
        "WEATs with p < 0.05: by Caliskan's p-value, and by the default one",
        [
            *("Corpus", "Counts", "Themes, random attributes", "Random targets, themes"),
            *("Themes, their own neighbours", "The published tests"),
        ],
        associations,
    )
    print_table(
        "The median width of an interval, relative to that of a fit that was never stopped",
        ["Corpus", "Counts", "Resumed after Ctrl-C", "Resumed when finished", "With no folds"],
        resumed,
    )
