"""What every method promises."""

import pickle
import signal
import threading

import numpy as np
import pytest

import bnglove
from bnglove.methods import run
from tests.helpers import AWKWARD_WORDS, names, real_gensim
from tests.methods.helpers import FROM_COUNTS, FROM_TEXT, NAMES, TRAINED, topical_documents, train

DOCUMENTS = topical_documents()
every_method = pytest.mark.parametrize("name", NAMES)


@every_method
@pytest.mark.parametrize("threads", [1, 3])
def test_finds_the_topics(name, threads):
    embedding = train(name, iter(DOCUMENTS), dims=3 if name not in TRAINED else 8, threads=threads)
    assert isinstance(embedding, bnglove.Embedding)
    assert embedding.words == bnglove.count(DOCUMENTS).words
    assert embedding.vectors.dtype == np.float32
    for word in ("a0", "b3", "c7"):
        assert {other[0] for other, _ in embedding.most_similar(word, topn=5)} == {word[0]}
    with pytest.raises(KeyError, match="did you mean 'bank'"):
        embedding["bankk"]


@every_method
def test_a_seed_repeats_on_one_thread(name):
    first, again, other = (train(name, DOCUMENTS, dims=5, seed=s, threads=1) for s in (3, 3, 4))
    assert first.vectors.tobytes() == again.vectors.tobytes()
    assert (first.vectors != other.vectors).any() == (name in TRAINED)


@every_method
def test_saves_pickles_and_exports(name, tmp_path):
    embedding = train(name, [AWKWARD_WORDS[n:] for n in range(9)] * 3, dims=np.int64(4))
    embedding.save(tmp_path / "saved")
    for copy in (bnglove.load(tmp_path / "saved"), pickle.loads(pickle.dumps(embedding))):
        assert type(copy) is type(embedding)
        assert (copy.words, copy.settings) == (embedding.words, embedding.settings)
        np.testing.assert_array_equal(copy.vectors, embedding.vectors)
    assert embedding.settings["dims"] == 4
    assert embedding.references
    assert embedding.settings["counts"]["min_count"] == 1

    real_gensim()
    assert embedding.to_gensim().index_to_key == embedding.words


@every_method
@pytest.mark.parametrize("dims", [1, 17, 500])
@pytest.mark.parametrize(
    ("documents", "vocabulary"),
    [
        ([["a", "b"]], None),
        ([[], ["a", "b", "c"], [], ["alone"], []], None),
        ([["a", "b"] * 3000, ["c", "d"]], None),
        ([["a", "b", "c"]] * 4, ["absent", "c", "a"]),
    ],
    ids=["one pair", "empty and alone", "lopsided", "absent"],
)
def test_tiny_input_gives_finite_vectors(name, dims, documents, vocabulary):
    embedding = train(name, documents, vocabulary=vocabulary, dims=dims, threads=7)
    assert embedding.vectors.shape == (len(vocabulary or set().union(*documents)), dims)
    assert np.isfinite(embedding.vectors).all()


@pytest.mark.parametrize("name", [name for name in NAMES if name != "ppmi_svd"])
def test_one_word_gives_a_vector_or_says_why_not(name):
    if "hierarchical" in name or name == "topic_vectors":  # a tree of one leaf has no turns
        with pytest.raises(ValueError, match="nothing to fit"):
            train(name, [["a"] * 9], dims=2)
    else:
        assert np.isfinite(train(name, [["a"] * 9], dims=2).vectors).all()


@pytest.mark.parametrize("name", FROM_COUNTS)
def test_one_enormous_count_gives_finite_vectors(name):
    counts = bnglove.Counts([[0, 10**9, 1], [0, 0, 0], [0, 0, 0.5]], names(3))
    assert np.isfinite(FROM_COUNTS[name](counts, dims=500).vectors).all()


@every_method
@pytest.mark.parametrize(
    "options",
    [{"dims": 0}, {"dims": 2.5}, {"dims": 10**9}, {"seed": -1}, {"threads": 0}, {"progress": "no"}],
    ids=str,
)
def test_bad_options_are_named(name, options):
    with pytest.raises((TypeError, ValueError), match=f"{min(options)} must be"):
        train(name, DOCUMENTS[:3], **options)


@pytest.mark.parametrize("name", FROM_COUNTS)
def test_bad_counts_get_the_errors_of_fit(name):
    zeros, ordered = bnglove.Counts([[0]], ["a"]), bnglove.count(DOCUMENTS[:9], ordered=True)
    for other in (DOCUMENTS, np.ones((2, 2))):
        with pytest.raises(TypeError, match="expected Counts"):
            FROM_COUNTS[name](other)
    for counts in (zeros, ordered):
        with pytest.raises((TypeError, ValueError)) as expected:
            bnglove.fit(counts)
        with pytest.raises(expected.type) as found:
            FROM_COUNTS[name](counts)
        assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("name", FROM_TEXT)
def test_bad_text_gets_the_errors_of_count(name):
    for corpus in ("text.txt", ["a sentence"], [], [["rare"]], bnglove.count(DOCUMENTS)):
        with pytest.raises((TypeError, ValueError)) as expected:
            bnglove.count(corpus)
        with pytest.raises(expected.type) as found:
            FROM_TEXT[name](corpus)
        assert str(found.value) == str(expected.value)
    with pytest.raises(ValueError, match="no word of the vocabulary"):
        FROM_TEXT[name](DOCUMENTS, vocabulary=["x"])


@pytest.mark.parametrize("name", TRAINED)
@pytest.mark.parametrize("rate", [300, 1e30, 1e300])
def test_divergence_is_named(name, rate):
    with pytest.raises(bnglove.DivergenceError, match="lower learning rate"):
        train(name, DOCUMENTS, dims=20, learning_rate=rate)


@every_method
def test_a_size_beyond_memory_is_refused(name, monkeypatch):
    monkeypatch.setattr(run, "MOST_DIMS", 10**12)
    with pytest.raises(ValueError, match="lower dims"):
        train(name, DOCUMENTS, dims=10**11)


@every_method
def test_progress_is_shown_only_on_request(name, capsys):
    documents = np.random.default_rng(0).integers(600, size=(700, 9)).astype(str).tolist()
    few = {"epochs": 1} if name in TRAINED else {}
    train(name, documents, dims=2, **few)
    assert capsys.readouterr() == ("", "")
    embedding = train(name, documents, dims=2, progress=True, **few)
    assert embedding.settings["method"] in capsys.readouterr().err


@every_method
def test_ctrl_c_stops_it_and_its_threads(name, monkeypatch):
    """It comes with the first report of progress, in work that would take hours."""
    documents = np.random.default_rng(0).integers(900, size=(1000, 30)).astype(str).tolist()

    class Bar:
        def __init__(self, label, *_):
            pass

        def __enter__(self):
            return lambda *_: signal.default_int_handler(signal.SIGINT, None)

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(f"bnglove.methods.{'run' if name in TRAINED else 'svd'}.progress_bar", Bar)
    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        train(name, documents, threads=3, **({"epochs": 10**6} if name in TRAINED else {}))
    assert threading.active_count() <= before


@every_method
def test_a_word_with_no_data_gets_zeros(name):
    embedding = train(name, DOCUMENTS, vocabulary=["a0", "absent", "a1", "b0", "b1"], dims=3)
    assert embedding.vectors.any(axis=1).tolist() == [True, False, True, True, True]


@pytest.mark.parametrize("name", ["glove", "swivel", "rand_walk"])
def test_a_result_worse_than_no_training_is_divergence(name):
    counts = bnglove.simulate(400, mean_count=3).counts
    with pytest.raises(bnglove.DivergenceError):
        FROM_COUNTS[name](counts, dims=50, epochs=2, learning_rate=20)
    FROM_COUNTS[name](counts, dims=50, epochs=1)
