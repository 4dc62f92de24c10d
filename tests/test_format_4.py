"""Files of format 4, which release 0.3.0 writes. They are never written again.

tests/recorded/version-4.json has the `answers` of each object before it was saved.
"""

import pickle
import shutil

import numpy as np
import pytest

import bnglove
from tests.helpers import ROOT, recorded

TEXTS = ["Cats and DOGS, a pet's fur", "Loans &amp; debt at the bank", "petcats fur kitten"]
BASKETS = [[101, 102, 103], [201, 205]]


def path(name):
    return ROOT / "tests" / "saved" / f"version-4.{name}"


def of_counts(counts):
    return {
        "words": counts.words,
        "matrix": counts.matrix.toarray().sum(axis=0),
        "frequencies": counts.frequencies,
        "tokens": bnglove.Tokenizer.from_settings(counts)(TEXTS[1])
        if "the" in counts.words
        else [],
    }


def of_embedding(embedding):
    return {
        "keys": embedding.index_to_key,
        "vectors": embedding.vectors[[0, -1]],
        "similarity": embedding.similarity(*embedding.index_to_key[:2]),
    }


def of_topics(embedding):
    in_context = embedding.vector_in_context("bank", ["loans"])
    return of_embedding(embedding) | {"topic": embedding.topic_words(0), "bank": in_context}


def of_fit(fit):
    keys = fit.embedding.index_to_key
    return {
        **of_counts(fit.model.counts),
        **of_embedding(fit.embedding),
        "sizes": [fit.n_dims, fit.n_clusters, fit.converged],
        "elbo": fit.elbo,
        "log_density": fit.model.log_density(fit.mean),
        "labels": fit.cluster_labels,
        "dispersion": fit.word_dispersion,
        "interval": fit.similarity_interval(keys[0], keys[1]),
        "inferred": fit.infer_vectors("petcats").vectors if fit.prior_trust else [],
    }


def of_vectorizer(vectorizer):
    has_ids = isinstance(vectorizer.embedding_.index_to_key[0], int)
    return {
        "names": vectorizer.get_feature_names_out(),
        "features": vectorizer.transform(BASKETS if has_ids else TEXTS),
    }


def of_senses(inventory):
    return {
        **of_embedding(inventory.embedding),
        "n_senses": inventory.n_senses,
        "found": [inventory.in_context("bank", f"{word} BANK").sense for word in ("Loans", "Boat")],
    }


def answers(thing):
    describe = {
        "Counts": of_counts,
        "Embedding": of_embedding,
        "TopicEmbedding": of_topics,
        "Fit": of_fit,
        "DocumentVectorizer": of_vectorizer,
        "SenseInventory": of_senses,
    }
    return describe[type(thing).__name__](thing)


def assert_gives_its_answers(thing, name):
    found = answers(thing)
    for key, expected in recorded("version-4.json")[name].items():
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found[key], expected, rtol=1e-4, atol=1e-5, err_msg=key)
        else:
            assert np.asarray(found[key]).tolist() == expected, key


@pytest.mark.parametrize("name", recorded("version-4.json"))
def test_it_gives_the_answers_that_it_gave(name, tmp_path):
    is_pickle = name.endswith("pickle")
    thing = pickle.loads(path(name).read_bytes()) if is_pickle else bnglove.load(path(name))
    assert_gives_its_answers(thing, name)
    thing.save(tmp_path / "again")
    assert_gives_its_answers(bnglove.load(tmp_path / "again", mmap=True), name)


def test_the_folds_of_the_counts_give_the_noise_of_the_text():
    again, fit = bnglove.fit(bnglove.load(path("counts"))), bnglove.load(path("fit"))
    assert again.dispersion == pytest.approx(fit.dispersion, rel=0.1)
    assert np.ptp(again.word_dispersion) > 0


def test_an_unfinished_fit_goes_on():
    unfinished = bnglove.load(path("unfinished-fit"))
    fit = bnglove.fit(unfinished.model.counts, init=unfinished)
    assert (unfinished.converged, fit.converged) == (False, True)
    assert fit.elbo == pytest.approx(bnglove.load(path("fit")).elbo, rel=0.01)


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
def test_a_checkpoint_goes_on(likelihood, tmp_path):
    copy, rounds = shutil.copy(path(f"{likelihood}-checkpoint"), tmp_path), []
    options = {"likelihood": likelihood, "max_dims": 6, "callback": rounds.append}
    fit = bnglove.fit(bnglove.load(path("counts")), checkpoint=copy, **options)
    assert len(fit.trace) > len(rounds) > 0
    assert fit.elbo == pytest.approx(bnglove.load(path("fit")).elbo, rel=0.01)


def test_a_vectorizer_goes_on_from_its_text():
    vectorizer = bnglove.load(path("updated-vectorizer"))
    before = vectorizer.embedding_
    after = vectorizer.partial_fit(["kitten cats fur"] * 5).embedding_
    assert set(after.words) == {*before.words, "kitten"}
    assert after.vector_size == before.vector_size
