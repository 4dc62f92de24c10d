"""Integer ids, from baskets to queries. They are the numbers of the rows too, in another order."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bnglove
from bnglove import Corpus, Embedding
from bnglove.sklearn import DocumentVectorizer
from tests.helpers import optional_module

RNG = np.random.default_rng(0)
BASKETS = [(RNG.choice(10, 4, replace=False) * 3 + n % 3).tolist() for n in range(600)]
AS_TEXT = [list(map(str, basket)) for basket in BASKETS]
WORDS = Embedding(np.eye(4), ["cat", "dog", "2", "cow"])


@pytest.fixture(scope="module")
def fit():
    return bnglove.fit(BASKETS, window="document", max_dims=4, max_clusters=3)


@pytest.fixture(scope="module")
def items():
    return Embedding(RNG.normal(size=(5, 3)), [4, 2, 0, 1, 3])


def assert_knows_aisles(embedding):
    for item in (0, np.int64(7), 29):
        near = [other for other, _ in embedding.most_similar(item, topn=5)]
        assert all(type(other) is int and other % 3 == item % 3 for other in near)
        assert item not in near
        assert (embedding[item] == embedding[str(item)]).all()


@pytest.mark.parametrize(
    "form",
    [list, iter, np.array, pd.Series, pl.Series, pa.array, Corpus, lambda b: map(pa.array, b)],
)
def test_baskets_in_any_form_are_counted_as_their_digits(form):
    counts, expected = bnglove.count(form(BASKETS)), bnglove.count(AS_TEXT)
    assert counts.words == expected.words
    assert (counts.matrix != expected.matrix).nnz == 0
    assert counts[0, 3] == expected["0", "3"] > 0
    assert (7 in counts, 30 in counts) == (True, False)
    assert_knows_aisles(bnglove.methods.ppmi_svd(counts, dims=3))


def test_a_corpus_gives_its_ids_back():
    baskets = [[], [2**64 + 1, -7], [2**64, 0]]
    corpus = Corpus(baskets)
    assert list(corpus) == baskets
    assert list((corpus + corpus).subset([4])) == [baskets[1]]
    assert corpus.passages(-7).n_uses == 1


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        ([[7], ["7"]], "both strings and integers"),
        ([["cart"], [7]], "both strings and integers"),
        ([np.array([7, np.nan])], "turned ids into floats"),
        ([[7, None]], "got None"),
        ([[True]], "got True"),
    ],
)
def test_what_is_no_id_is_refused(baskets, message):
    with pytest.raises(TypeError, match=message):
        bnglove.count(baskets)


def test_a_fit_is_asked_and_answers_with_ids(fit):
    assert_knows_aisles(fit.embedding)
    assert {each.word % 3 for each in fit.neighbours(7, 5)} == {1}
    assert fit.neighbours(np.array([7])) == {7: fit.neighbours("7")}
    assert fit.similarity_interval(7, 10) == fit.similarity_interval("7", "10")
    assert fit.axis([0, 3], [1, 4]).score_words([6, 7]).labels == ["6", "7"]
    new = fit.infer_vectors([99], [[99, 1, 4, 7]] * 20)
    assert new.neighbours(99, 1)[0].word % 3 == 1
    assert new.similarity_interval(99, 7) == new.similarity_interval("99", "7")


def test_ids_last_through_files_and_pickles(fit, tmp_path):
    fit.save(tmp_path / "fit")
    fit.embedding.save(tmp_path / "vectors")
    assert_knows_aisles(bnglove.load(tmp_path / "fit").embedding)
    assert_knows_aisles(bnglove.load(tmp_path / "vectors"))
    assert_knows_aisles(pickle.loads(pickle.dumps(fit.embedding)))
    assert_knows_aisles(fit.embedding.vectors_for_all(range(40)).align_to(fit.embedding))
    assert_knows_aisles(bnglove.methods.word2vec(iter(BASKETS), dims=8, subsample=None, threads=1))


def test_ids_as_text_are_never_taken_for_positions(fit, tmp_path):
    fit.embedding.save_word2vec_format(tmp_path / "a.txt")
    loaded = Embedding.load_word2vec_format(tmp_path / "a.txt")
    for ask in (loaded.most_similar, loaded.__getitem__, lambda n: loaded.get_mean_vector([n])):
        with pytest.raises(TypeError, match="for the item, write '7'"):
            ask(7)
    assert_knows_aisles(Embedding(loaded.vectors, map(int, loaded.words)))
    with pytest.raises(TypeError, match="for the word, write '2'"):
        WORDS.most_similar(2)


def test_gensim_gets_and_gives_the_same_keys(items):
    optional_module("gensim", "install bnglove[gensim]")
    theirs = items.to_gensim()
    back = Embedding.from_gensim(theirs)
    assert theirs.index_to_key == back.index_to_key == list(items) == [4, 2, 0, 1, 3]
    assert theirs.key_to_index == back.key_to_index
    assert theirs[0] == pytest.approx(items.vectors[2])
    with pytest.warns(UserWarning, match="These ids are text"):
        assert Embedding(items.vectors, items.words).to_gensim().index_to_key == items.words


def test_an_unknown_id_is_no_position():
    items = Embedding(np.eye(3), [10, 11, 12])
    assert 1 not in items
    assert not items.has_index_for(1)
    assert not items.get_mean_vector([1]).any()
    with pytest.raises(KeyError, match=r"^1 is not in the vocabulary$"):
        items.most_similar(1)


def test_a_basket_as_long_as_a_vector_is_a_basket(items):
    assert items.most_similar([0, 1, 2]) == items.most_similar(["0", "1", "2"])
    assert items.most_similar([(0, 2), 1]) == items.most_similar([("0", 2), "1"])
    assert items.similar_by_vector([0, 1, 2]) == items.most_similar([0.0, 1.0, 2.0])
    with pytest.raises(TypeError, match="a vector of 3 numbers"):
        items.similar_by_vector(items[[0, 1]])
    with pytest.raises(TypeError, match="for a basket"):
        items.most_similar_batch([[0, 1, 2]])
    assert items.doesnt_match([0, 1, 2]) == int(items.doesnt_match(["0", "1", "2"]))
    assert set(items.closer_than(0, items.most_similar(0)[-1][0])) < {1, 2, 3, 4}


@pytest.mark.parametrize("form", [list, pa.array, pl.Series, Corpus, lambda b: map(pa.array, b)])
def test_document_vectors_of_ids_and_of_words(form, items):
    expected = np.array([items.vectors[[2, 0]].mean(axis=0), items.vectors[3]])
    assert items.document_vectors(form([[0, 4], [1, 99]])) == pytest.approx(expected)
    assert WORDS.document_vectors(form([["dog", "x"]])).tolist() == [[0, 1, 0, 0]]


@pytest.mark.parametrize("token", [2, 1.5, b"cat", None, object(), ("cat", "NOUN"), ["cat"]])
def test_document_vectors_refuse_tokens_that_could_never_be_known(token):
    with pytest.raises(TypeError, match="strings"):
        WORDS.document_vectors([[token]])


def test_the_projector_gets_each_items_own_label(items, tmp_path):
    names = pd.Series(list("abcde"))
    for given in (names.to_dict(), names[::-1]):
        items.save_projector(tmp_path, metadata={"name": given})
        assert (tmp_path / "metadata.tsv").read_text().split()[2:6] == ["4", "e", "2", "c"]
    with pytest.raises(ValueError, match="may be ids or positions"):
        items.save_projector(tmp_path, metadata={"name": names})


def test_a_missing_basket_is_empty():
    for baskets in ([[7], None], [[7], pd.NA], pd.Series([[7], np.nan]), pl.Series([[7], None])):
        assert list(Corpus(baskets)) == [[7], []]
    assert list(Corpus(pa.array([None, [7]]))) == [[], [7]]


def test_the_items_of_a_set_are_paired_whatever_their_ids():
    rng = np.random.default_rng(0)
    sets = [set(rng.choice(20, 10, replace=False).tolist()) for _ in range(2000)]
    assert list(map(set, Corpus(sets))) == sets
    assert list(Corpus([{0, 8, 16}])) == list(Corpus([{16, 8, 0}]))
    counts = bnglove.count(sets, window=1)
    pairs = counts.matrix.toarray()[np.triu_indices(20, 1)]
    assert pairs.var() < 1.5 * pairs.mean()  # about Poisson


def test_the_keys_of_a_dict_keep_their_order():
    basket = [5, 3, 9, 1, 7, 2]
    assert list(Corpus([dict.fromkeys(basket).keys()])) == [basket]


def test_the_vectorizer_parts_ids_at_commas():
    with_commas, with_spaces = ([mark.join(basket) for basket in AS_TEXT] for mark in ", ")
    vectorizer = DocumentVectorizer(max_dims=4, max_clusters=3).fit(with_commas)
    assert set(vectorizer.embedding_.words) == set(map(str, range(30)))
    lines = [text.replace(",", ";") + "\n" for text in with_commas]
    for texts in (with_commas, lines):
        assert (vectorizer.transform(texts) == vectorizer.transform(with_spaces)).all()


@pytest.mark.filterwarnings("ignore:1 of the 2 documents have no known token")
def test_the_vectorizer_gives_a_new_id_no_other_items_vector(tmp_path):
    baskets = [[1000 * (1 + item % 3) + item for item in basket] for basket in BASKETS]
    vectorizer = DocumentVectorizer(max_dims=4, max_clusters=3).fit(pl.Series(baskets))
    vectorizer.partial_fit(baskets[:50]).save(tmp_path / "saved")
    for each in (vectorizer, bnglove.load(tmp_path / "saved")):
        known, new = each.transform([[1003], [1004]])
        assert known.any()
        assert not new.any()
        assert each.embedding_.most_similar(1003)[0][0] // 1000 == 1
    vectorizer.embedding_ = WORDS
    with pytest.raises(TypeError, match="the documents hold integers"):
        vectorizer.transform([[2]])


def test_ids_last_through_a_sum_of_counts():
    counts = bnglove.count(BASKETS[:300]) + bnglove.count(BASKETS[300:])
    assert_knows_aisles(bnglove.methods.ppmi_svd(counts, dims=3))
