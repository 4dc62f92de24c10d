"""Counting and fitting on a real Dask cluster with worker processes."""

import gzip
import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import bnglove
from bnglove.counting import on_dask
from bnglove.vi import gaussian
from tests.cli.helpers import AS_TOKENS, run, run_json
from tests.helpers import as_text, assert_same_counts, topic_documents, zipf_documents

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def _few_draws(monkeypatch):
    monkeypatch.setattr(gaussian, "_DRAWS", (16, 16))  # each is a round trip to the workers


@pytest.fixture(scope="module")
def documents():
    """Of three topics."""
    plain = zipf_documents(0, n_documents=900, n_words=60, longest=120)
    return [
        [f"{word}-{n % 3}" if len(word) > 2 else word for word in d] for n, d in enumerate(plain)
    ]


@pytest.fixture(scope="module")
def folder(documents, tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    (folder / "a.txt").write_text(as_text(documents[:700]))
    (folder / "b.txt.gz").write_bytes(gzip.compress(as_text(documents[700:]).encode()))
    return folder


def assert_same_fit(found, expected):
    assert (found.n_dims, found.n_clusters) == (expected.n_dims, expected.n_clusters)
    assert found.elbo == pytest.approx(expected.elbo, rel=1e-9)
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsample": 1e-3, "keep_gaps": True, "min_docfreq": 30, "memory": "1MB"},
        {"ordered": True, "weights": "harmonic", "max_words": 50},
        {"window": "document", "vocabulary": ["w3", "absent", "w0"]},
        {"binary": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("is_lazy", [True, False])
def test_counts_equal_the_local_ones(options, is_lazy, client, folder, documents):
    lazy = bnglove.read_corpus(folder, tokenizer="whitespace", lazy=True)
    corpus = lazy if is_lazy else iter(documents)
    counts = bnglove.count(corpus, client=client, **options)
    assert_same_counts(counts, bnglove.count(documents, **options))


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
def test_neither_text_nor_counts_come_to_the_driver(likelihood, client, folder, documents):
    driver = os.getpid()

    def split(text):
        assert os.getpid() != driver
        return text.split()

    counts = bnglove.count(bnglove.read_corpus(folder, tokenizer=split, lazy=True), client=client)
    options = {"likelihood": likelihood, "max_dims": 12}
    fit = bnglove.fit(counts, client=client, **options)
    fit.neighbours("w10-0")
    assert "non-zero pairs" in repr(counts)
    assert "_matrix" not in vars(counts)

    local = bnglove.fit(bnglove.count(documents), **options)
    assert (fit.n_dims, fit.n_clusters) == (local.n_dims, local.n_clusters)
    assert fit.elbo == pytest.approx(local.elbo, abs=20 if likelihood == "exact" else 1e-6)


# The exact sums round differently on workers, so the two fits agree only once both are at the top.
@pytest.mark.parametrize(
    "options", [{"likelihood": "sampled"}, {"dtype": "float64", "tol": 1e-6}], ids=str
)
def test_local_counts_are_fitted_as_they_are_here(options, client, planted):
    options = {"max_dims": 6, **options}
    expected = bnglove.fit(planted.counts, **options)
    found = bnglove.fit(planted.counts, client=client, **options)
    assert (found.n_dims, found.n_clusters) == (expected.n_dims, expected.n_clusters)
    assert found.elbo == pytest.approx(expected.elbo, rel=1e-7)
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-3)


def test_a_worker_is_killed_while_reading_and_another_while_fitting(
    client, folder, documents, tmp_path
):
    marker = tmp_path / "killed"

    def split(text):
        if text == last_line and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return text.split()

    def kill_a_worker(state):
        if state.iteration == 6:
            holders = client.who_has(counts._blocks[:1]).values()
            (pid,) = client.run(os.getpid, workers=[next(iter(holders))[0]]).values()
            os.kill(pid, signal.SIGKILL)
            killed.append(pid)

    last_line, killed = " ".join(documents[699]), []
    counts = bnglove.count(bnglove.read_corpus(folder, tokenizer=split, lazy=True), client=client)
    options = {"likelihood": "sampled", "max_dims": 12}
    fit = bnglove.fit(counts, client=client, callback=kill_a_worker, **options)

    assert marker.exists()
    assert killed
    assert_same_counts(counts, local := bnglove.count(documents))
    assert_same_fit(fit, bnglove.fit(local, **options))


def test_intervals_and_checkpoints_need_no_gathering(client, documents, tmp_path):
    options = {"likelihood": "sampled", "max_dims": 6, "checkpoint": tmp_path / "saved"}
    local = bnglove.fit(bnglove.count(documents, binary=True), **options)
    with Client(client.scheduler.address, set_as_default=False) as other:
        counts = bnglove.count(documents, binary=True, client=other)
        fit = bnglove.fit(counts, client=other, **options)
        words = np.array([40, 3, 99, 0])
        gaps = (counts._whole_rows(words) - local.model.counts._whole_rows(words)).toarray()
    assert set(zip(*gaps.nonzero(), strict=True)) <= set(enumerate(words))
    assert fit.dispersion == pytest.approx(local.dispersion)
    assert "_matrix" not in vars(counts)


def test_the_blocks_are_shared_evenly_among_the_workers(client, documents):
    client.wait_for_workers(2)
    blocks = bnglove.count(documents, client=client)._blocks
    first, second, third, last = (client.who_has([each])[each.key][0] for each in blocks)
    assert first == last != second == third


def test_text_that_reads_differently_a_second_time_is_refused(documents):
    checksum = on_dask._checksum(bnglove.Corpus(documents)._content)
    with pytest.raises(ValueError, match="files have changed"):
        on_dask._count(bnglove.Corpus(documents[::-1])._content, None, checksum, None)


def test_a_client_that_closes_during_a_fit_is_named(client, planted):
    other = Client(client.scheduler.address, set_as_default=False)
    with pytest.raises(OSError, match="the Dask cluster was lost"):
        bnglove.fit(planted.counts, client=other, callback=lambda _: other.close())


def test_remote_counts_save_pickle_and_add(client, documents, tmp_path):
    counts, local = bnglove.count(documents, client=client), bnglove.count(documents)
    counts.save(tmp_path / "saved")
    for copy in (bnglove.load(tmp_path / "saved"), pickle.loads(pickle.dumps(counts))):
        assert type(copy) is bnglove.Counts
        assert copy.settings == local.settings
        assert_same_counts(copy, local)
    assert ((counts + local).matrix != 2 * local.matrix).nnz == 0


def test_counts_say_when_their_client_has_closed(client, documents):
    with Client(client.scheduler.address, set_as_default=False) as other:
        counts = bnglove.count(documents, client=other)
    with pytest.raises(ValueError, match="client is now closed"):
        counts["w0", "w1"]
    with pytest.raises(ValueError, match="client is closed"):
        bnglove.count(documents, client=other)


def test_bad_input_gets_the_errors_that_it_gets_here(client, write, documents):
    with pytest.raises(ValueError, match=r"text\.txt is not utf-8 text"):
        bnglove.count(bnglove.read_corpus(write(b"a \xff b\n" * 9), lazy=True), client=client)
    for empty in ([], bnglove.read_corpus(write(""), lazy=True)):
        with pytest.raises(ValueError, match="no tokens"):
            bnglove.count(empty, client=client)
    for options, message in [({"weights": "harmonic"}, "whole"), ({"ordered": True}, "ordered")]:
        with pytest.raises(ValueError, match=message):
            bnglove.fit(bnglove.count(documents, client=client, **options), client=client)
    with pytest.raises(ValueError, match="all counts are zero"):
        bnglove.fit(bnglove.count([["a"]] * 9, client=client), client=client)
    with pytest.raises(ValueError, match="language='ja'"):
        bnglove.count(
            bnglove.read_corpus(write("今日はとても良い天気です"), lazy=True), client=client
        )
    with pytest.raises(TypeError, match=r"dask\.distributed\.Client"):
        bnglove.count(documents, client="tcp://127.0.0.1:8786")


def test_the_command_line_takes_a_scheduler(client, folder, documents, tmp_path):
    address = client.scheduler.address
    run_json("count", folder, *AS_TOKENS, "-o", tmp_path / "counts", "--scheduler", address)
    assert_same_counts(bnglove.load(tmp_path / "counts"), bnglove.count(documents))

    options = "fit", folder, "--likelihood", "sampled", "--max-dims", 12, "-o"
    assert run_json(*options, tmp_path / "a", "--scheduler", address)["likelihood"] == "sampled"
    run(*options, tmp_path / "b")
    assert_same_fit(bnglove.load(tmp_path / "a"), bnglove.load(tmp_path / "b"))


def test_subsets_and_phrases_of_a_lazy_corpus(client, write):
    lines = [f"a b c{n % 7} a b d" for n in range(60)]
    corpus = bnglove.read_corpus(write("\n".join(lines)), lazy=True).with_phrases(["a b"])
    for each in (corpus, corpus.subset(slice(10, 40))):
        here, there = (bnglove.count(each, min_count=1, client=c) for c in (None, client))
        assert there.words == here.words
        assert there.words[0] == "a_b"
        assert (there.matrix != here.matrix).nnz == 0


def test_the_intervals_are_those_of_one_machine(client, write):
    lines = [" ".join(tokens) for tokens in topic_documents(300, seed=0, n_words=80, n_topics=3)]
    corpus = bnglove.read_corpus(write("\n".join(lines)), lazy=True)
    units = np.arange(300) // 5
    here, there = (
        bnglove.count(corpus, subsample=0.01, independent=units, client=c) for c in (None, client)
    )
    np.testing.assert_array_equal(*(bnglove.fit(each).word_dispersion for each in (here, there)))
