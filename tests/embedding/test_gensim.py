"""gensim's calls give here what they give in the real gensim, on the same vectors."""

import inspect
import json
import pickle

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import bnglove
from tests.helpers import names, real_gensim

KeyedVectors, Word2Vec = real_gensim().models.KeyedVectors, real_gensim().models.Word2Vec

WORDS = names(40)
VECTORS = np.random.default_rng(0).normal(size=(40, 6)).astype(np.float32)
UNIT = VECTORS[7] / np.linalg.norm(VECTORS[7])

CALLS = """
wv["w3"]; wv[3]; wv[np.int64(3)]; wv[["w3", 5]]; len(wv); "w3" in wv; "x" in wv
wv.index_to_key; wv.key_to_index; wv.vector_size; wv.vectors; wv.get_normed_vectors()
json.dumps(wv.key_to_index); pickle.loads(pickle.dumps(wv.key_to_index))
wv.get_index("w3"); wv.get_index(3); wv.get_index("x", -1)
wv.has_index_for("w3"); wv.has_index_for(39); wv.has_index_for(40); wv.has_index_for("x")
wv.get_vector("w3"); wv.get_vector(3, norm=True)
wv.most_similar("w3"); wv.most_similar(3); wv.most_similar([3, 4], [5], topn=3)
wv.most_similar(negative="w3"); wv.most_similar(UNIT); wv.most_similar(VECTORS[:2], "w9")
wv.most_similar([("w3", 2.0), ("w4", -0.5), "w5"], [("w6", 0.7), "w7"])
wv.most_similar([(UNIT, 0.5), (3, 2)]); wv.most_similar([["w3", 2], "w4"])
wv.most_similar("w3", topn=None); wv.most_similar("w3", topn=0); wv.most_similar("w3", topn=99)
wv.most_similar("w3", restrict_vocab=8); wv.most_similar("w30", topn=None, restrict_vocab=8)
wv.most_similar("w3", restrict_vocab=99); wv.most_similar("w12", None, 4, 10, 20)
wv.most_similar("w3", topn=None, clip_start=30); wv.most_similar("w3", restrict_vocab=0)
wv.similar_by_word("w3", 3); wv.similar_by_key(3, restrict_vocab=9); wv.similar_by_word("w3", None)
wv.similar_by_vector(VECTORS[3], topn=4, restrict_vocab=20)
wv.most_similar_cosmul(["w1", "w2"], ["w3"]); wv.most_similar_cosmul("w1", topn=None)
wv.most_similar_cosmul([UNIT, "w1"], "w2", topn=3)
wv.most_similar_to_given("w3", ["w4", "w5", "w6"]); wv.closer_than("w3", "w4"); wv.rank("w3", "w4")
wv.rank("w3", "w3"); wv.similarity(3, "w4"); wv.distance("w3", 4)
wv.distances("w3"); wv.distances(VECTORS[3], ["w9", "w1"])
wv.relative_cosine_similarity("w3", "w4", 5)
wv.get_mean_vector(["w3", "x", 5]); wv.get_mean_vector(["x"]); wv.get_mean_vector(VECTORS[:3])
wv.get_mean_vector(["w3", "w4"], [2, -1], pre_normalize=False)
wv.get_mean_vector(["w3", "w4"], post_normalize=True)
wv.n_similarity(["w3", "w4", "x"], ["w5"]); wv.n_similarity(["x"], ["w5"])
wv.doesnt_match(WORDS[:5]); wv.rank_by_centrality(WORDS[:5])
wv.rank_by_centrality(WORDS[:5], False)
wv.wmdistance(["w1", "w2", "w2", "x"], ["w2", "w3", "w4", "w5"]); wv.wmdistance(["x"], ["w1"])
wv.wmdistance(WORDS[:20], WORDS[15:], norm=False); wv.wmdistance(["w1"], ["w1", "w1"])
wv.cosine_similarities(VECTORS[0], VECTORS[1:4])
wv.vectors_for_all(["w9", "x", "w1", "w9"]).index_to_key; wv.vectors_for_all(["w9", "w1"]).vectors
"""


@pytest.fixture(scope="module")
def both():
    theirs = KeyedVectors(6)
    theirs.add_vectors(WORDS, VECTORS)
    return bnglove.Embedding(VECTORS, WORDS), theirs


def assert_same(ours, theirs):
    if isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, str | bool | dict):
        assert ours == theirs
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("call", CALLS.strip().replace("\n", "; ").split("; "))
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")  # the peers'
def test_a_call_gives_what_it_gives_in_gensim(both, call, monkeypatch):
    for slow_to_import in ("PYTORCH", "JAX"):  # by POT, which gensim's wmdistance needs
        monkeypatch.setenv(f"POT_BACKEND_DISABLE_{slow_to_import}", "1")
    assert_same(
        *(eval(call, globals() | {"wv": wv, "json": json, "pickle": pickle}) for wv in both)
    )


@pytest.mark.parametrize(
    "call",
    [
        'wv["x"]',
        "wv[40]",
        "wv[-1]",
        'wv.most_similar([("x", 2)])',
        'wv.distances("w1", ["x"])',
        'wv.get_mean_vector(["x"], ignore_missing=False)',
        'wv.rank("w1", "x")',
    ],
)
def test_an_unknown_key_is_a_key_error_in_both(both, call):
    for wv in both:
        with pytest.raises(KeyError):
            eval(call, {"wv": wv})


def test_scores_unpack_as_gensims_do(both, write):
    rng = np.random.default_rng(0)
    rows = [(*rng.choice([*WORDS, "x", "y"], 2, replace=False), rng.random()) for _ in range(60)]
    pairs = str(write("".join("{}\t{}\t{}\n".format(*row) for row in rows), "pairs.tsv"))
    for options in ({}, {"restrict_vocab": 30}):
        ours, theirs = (wv.evaluate_word_pairs(pairs, **options) for wv in both)
        assert_same([list(ours[0]), list(ours[1]), ours[2]], theirs)

    lines = [": first"]
    for n in range(30):
        a, b, c = rng.choice(WORDS, 3, replace=False).tolist()
        answer = "x" if n % 7 == 0 else both[0].analogy(a, b, c)[n % 2][0]
        lines += [f"{a} {b} {c} {answer}"] + [": second"] * (n == 10)
    questions = str(write("\n".join(lines)))
    ours, theirs = (wv.evaluate_word_analogies(questions, case_insensitive=False) for wv in both)
    assert_same(list(ours), theirs)
    assert 0.3 < ours[0] < 0.7


def test_integer_keys_are_gensims_and_never_positions():
    theirs = KeyedVectors(6)
    theirs.add_vectors(["a", 966, 0, "b"], VECTORS[:4])
    ours = bnglove.Embedding.from_gensim(theirs)
    for key in (966, 0):
        assert_same(ours[key], theirs[key])
    assert 966 in ours
    assert not ours.has_index_for(1)
    assert ours.most_similar(966) == ours.most_similar("966")


def test_a_number_that_names_a_node_is_refused():
    edges = bnglove.read_edges([("1", "2"), ("2", "0"), ("0", "1")])
    with pytest.raises(TypeError, match="for the node, write '2'"):
        bnglove.methods.line(edges, dims=2, epochs=1)[2]


def test_whole_numbers_of_the_right_length_are_still_a_vector():
    embedding = bnglove.Embedding([[1, 0], [0, 1], [1, 1]], ["a", "b", "c"])
    assert embedding.most_similar([0, 1], topn=1) == [("b", 1)]
    assert embedding.most_similar([(0, 1)], topn=1) == [("b", 1)]
    assert embedding.most_similar(("a", -1.0), topn=1) == [("b", 0)]


@pytest.mark.parametrize("geometry", ["euclidean", "poincare"])
def test_other_geometries_use_their_own_distance(geometry):
    embedding = bnglove.Embedding(VECTORS / 9, WORDS, geometry=geometry)
    expected = [embedding.distance("w3", word) for word in WORDS]
    np.testing.assert_allclose(embedding.distances("w3"), expected)
    nearest = embedding.most_similar("w3", topn=5)
    assert_same(embedding.most_similar("w3", topn=5, restrict_vocab=99), nearest)
    assert embedding.rank("w3", nearest[4][0]) == 5
    with pytest.raises(ValueError, match="needs cosines"):
        embedding.most_similar_cosmul("w3")


def test_mistakes_are_named(both):
    ours = both[0]
    with pytest.warns(UserWarning, match=r"Left out.*'x'"):
        assert ours.doesnt_match([*WORDS[:5], "x"]) == ours.doesnt_match(WORDS[:5])
    with pytest.raises(TypeError, match="split it first"):
        ours.wmdistance("w1 w2", ["w3"])
    with pytest.raises(ValueError, match="weights"):
        ours.most_similar([("w1", np.nan)])
    with pytest.raises(AttributeError, match="cannot change"):
        ours.add_vectors(["x"], VECTORS[:1])
    with pytest.raises(AttributeError, match="no attribute 'nothing'"):
        ours.nothing()
    with pytest.raises(TypeError, match="cannot change"):
        ours.key_to_index["x"] = 0
    with pytest.raises(AttributeError, match="need the fit itself"):
        ours.similarity_interval("w1", "w2")
    with pytest.raises(AttributeError, match=r"write fit\.embedding\.most_similar"):
        bnglove.fit(bnglove.simulate(40, mean_count=20).counts).most_similar("w1")
    large = bnglove.Embedding(np.ones((1001, 1)), names(1001))
    with pytest.raises(ValueError, match="at most 1,000,000"):
        large.wmdistance(large.words, large.words)


def test_every_name_of_gensims_vectors_is_there_or_explained(both):
    ours, theirs = both
    for name in vars(type(theirs)):
        if name[0] != "_" and not hasattr(ours, name):
            with pytest.raises(AttributeError, match=f"gensim's {name} does not exist here: "):
                getattr(ours, name)


def test_every_option_of_gensims_word2vec_is_taken_or_explained():
    taken = inspect.signature(bnglove.methods.word2vec).parameters
    for name in inspect.signature(Word2Vec).parameters.keys() - taken.keys():
        with pytest.raises(TypeError, match=f"For {name}=, "):
            bnglove.methods.word2vec([["a", "b"]], **{name: 1})


@pytest.mark.parametrize("seed", range(20))
def test_the_movers_distance_is_the_optimum_of_its_linear_program(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 25, 2)
    points = rng.integers(3, size=(n + m, 2)) if seed % 2 else rng.normal(size=(n + m, 3))  # ties
    embedding, uses = bnglove.Embedding(points, names(n + m)), rng.integers(1, 6, n + m)
    first, second = np.split(np.repeat(embedding.words, uses), [uses[:n].sum()])

    sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    masses = np.r_[uses[:n] / len(first), uses[n:] / len(second)]
    least = linprog(cdist(points[:n], points[n:]).ravel(), A_eq=sums, b_eq=masses).fun
    assert embedding.wmdistance(first, second, norm=False) == pytest.approx(least, abs=1e-9)
