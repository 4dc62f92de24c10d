"""Dimensions that noise alone makes are not counted, and alone they leave no vectors."""

import numpy as np
import pytest

import bnglove
from bnglove.uncertainty.replication import _between_frequent_words, _predicts_held_out
from tests.helpers import names, topic_documents

WEIGHTED = {"weights": [6, 4, 3, 3], "window": 4, "binary": True}  # far noisier than Poisson


def random_documents(n_tokens, length, n_words=300):
    chances = 1 / (np.arange(n_words) + 10)
    shape = n_tokens // length, length
    return (
        np.random.default_rng(0).choice(names(n_words), shape, p=chances / chances.sum()).tolist()
    )


@pytest.mark.parametrize("length", [2, 40])
@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
def test_random_text_has_no_dimension(length, likelihood):
    counts = bnglove.count(random_documents(12_000, length), **WEIGHTED)
    options = {"likelihood": likelihood, "max_dims": 6}
    with pytest.warns(bnglove.FitWarning, match="Raise max_dims"):
        assert bnglove.fit(bnglove.Counts(counts.matrix, counts.words), **options).n_dims == 6
    with pytest.warns(bnglove.FitWarning, match="No dimension is live"):
        fit = bnglove.fit(counts, **options)
    assert fit.n_dims == fit.embedding.vectors.shape[1] == 0
    assert fit.converged
    totals = (counts.matrix + counts.matrix.T).sum(axis=1)
    expected = totals[3] * totals[5] / totals.sum()
    assert fit.predicted_count(counts.words[3], counts.words[5]) == pytest.approx(expected, rel=0.1)


def test_only_the_planted_dimensions_count_and_the_file_remembers(tmp_path):
    counts = bnglove.count(topic_documents(400, seed=0, n_topics=4, burst=10**6), **WEIGHTED)
    with pytest.warns(bnglove.FitWarning, match="Raise max_dims"):
        fit = bnglove.fit(counts, max_dims=10)
    fit.save(tmp_path / "fit")
    for each in (fit, bnglove.load(tmp_path / "fit")):
        assert each.replicating_dims.tolist() == [0, 1, 2]
        assert each.embedding.vectors.shape[1] == 10
        assert "3 dimensions in 10 columns" in repr(each)
        assert each.dimension_table()["replicates"].sum() == 3


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")
def test_noise_does_not_pass_beside_real_dimensions_in_documents_of_two_words():
    rng = np.random.default_rng(0)
    ids = rng.integers(1200, size=(4000, 2))
    ids[:, 1] += np.where(rng.random(4000) < 0.9, ids[:, 0] % 3 - ids[:, 1] % 3, 0)
    counts = bnglove.count(np.array(names(1200))[ids].tolist(), min_count=1, **WEIGHTED)
    fit = bnglove.fit(counts, max_dims=8, max_clusters=3, likelihood="sampled")
    assert (fit.n_dims, len(fit.live_dims)) == (2, 8)


def test_held_out_folds_tell_weak_topics_from_none():
    def predicts(documents):
        counts = bnglove.count(documents)
        folds = list(counts._documents.map_folds(lambda fold: fold, counts._index, 1))
        return _predicts_held_out(_between_frequent_words(folds))

    rng, found = np.random.default_rng(0), []
    for seed in range(20):
        documents = np.array(topic_documents(150, seed, length=30))
        shuffled = rng.permutation(documents.ravel()).reshape(documents.shape)
        found.append([predicts(documents.tolist()), predicts(shuffled.tolist())])
    n_real, n_false = np.sum(found, axis=0)
    assert n_real >= 18
    assert n_false <= 1
