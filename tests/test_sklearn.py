import copy
import pickle
import pickletools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import validate_data

import bnglove
from bnglove.migrations.old_names import PLACES
from bnglove.sklearn import DocumentVectorizer
from tests.helpers import ROOT, run_python

LABELS = np.arange(120) % 2
TEXTS = [
    ", ".join(f"W{n}" for n in np.random.default_rng(seed).integers(12, size=15) + 9 * label)
    for seed, label in enumerate(LABELS)
]


@pytest.mark.slow
def test_a_grid_search_over_a_pipeline_in_other_processes():
    pipeline = make_pipeline(DocumentVectorizer(), LogisticRegression())
    grid = {"documentvectorizer__window": [2, "document"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(TEXTS, LABELS)
    assert search.best_score_ > 0.95
    assert pickle.loads(pickle.dumps(search)).predict(["w0 w1", "W20!"]).tolist() == [0, 1]


def test_every_form_of_documents_gives_the_same_vectors():
    tokens = [text.lower().split(", ") for text in TEXTS]
    expected = DocumentVectorizer().fit_transform(bnglove.Corpus(tokens))
    for documents in (TEXTS, iter(TEXTS), pd.Series(TEXTS), np.array(TEXTS), tokens):
        np.testing.assert_array_equal(DocumentVectorizer().fit_transform(documents), expected)
    np.testing.assert_array_equal(DocumentVectorizer().fit(TEXTS).transform(TEXTS), expected)


def test_the_defaults_are_the_fit_of_a_corpus_with_spelling_and_weights():
    documents, _ = reviews(1600, 0)
    vectorizer, expected = (
        DocumentVectorizer().fit(documents),
        bnglove.fit(documents, subwords=True),
    )
    assert vectorizer.fit_.model.counts.settings["window"] == 20
    np.testing.assert_array_equal(vectorizer.embedding_.vectors, expected.embedding.vectors)
    assert any(paper.startswith("Arora, Liang and Ma") for paper in vectorizer.references)

    options = {"window": 5, "subsample": None, "binary": False}
    plain = DocumentVectorizer(**options, subwords=False, weighting="mean")
    means = bnglove.fit(bnglove.count(documents)).embedding.document_vectors(documents)
    np.testing.assert_array_equal(plain.fit_transform(documents), means)


def test_text_without_spaces_is_refused_in_training_and_unknown_afterwards():
    japanese = ["今日はとても良い天気ですね。"]
    with pytest.raises(ValueError, match="language='ja'"):
        DocumentVectorizer().fit(japanese)
    vectorizer = DocumentVectorizer().fit(TEXTS)
    with pytest.warns(UserWarning, match="no known token"):
        assert not vectorizer.transform(japanese).any()


def test_a_column_of_a_frame_with_named_output():
    frame = pd.DataFrame({"text": [*TEXTS, None]}, index=range(5, 126))
    columns = ColumnTransformer([("t", DocumentVectorizer(), "text")])
    vectors = columns.set_output(transform="pandas").fit_transform(frame)
    assert vectors.columns[0] == "t__dimension0"
    assert not vectors.loc[125].any()
    with pytest.raises(TypeError, match="one column"):
        DocumentVectorizer().fit(frame)


def test_the_rules_of_estimators():
    vectorizer = DocumentVectorizer(tokenizer=bnglove.Tokenizer(lowercase=False), window=3)
    for check in (
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ):
        check("DocumentVectorizer", vectorizer)
    cloned = clone(vectorizer.fit(TEXTS))
    assert (cloned.window, cloned.tokenizer("A, b")) == (3, ["A", "b"])
    with pytest.raises(NotFittedError):
        cloned.transform(TEXTS)


def reviews(n_documents, seed):
    """Of two classes, whose words have the class's ending. New texts bring new words."""
    rng = np.random.default_rng(seed)
    labels, documents = np.arange(n_documents) % 2, []
    stems = [
        "".join(letters) for letters in np.random.default_rng(0).choice([*"bcdfghjk"], (400, 5))
    ]
    for label in labels:
        # Topics must share words, or nothing settles how their vectors lie to each other.
        topics = (rng.random(20) < 0.05) ^ rng.integers(2)
        kinds = np.where(rng.random(20) < 0.8, label, 1 - label) + 2 * topics
        ranks = np.exp(rng.uniform(0, np.log(100), 20)).astype(int)
        endings = "ous", "ity", "able", "ment"
        documents.append(
            [stems[100 * k + r - 1] + endings[k] for k, r in zip(kinds, ranks, strict=True)]
        )
    return documents, labels


class OnNumbers(DocumentVectorizer):
    """scikit-learn's checks make only numbers, so each row picks one of the texts."""

    def texts(self, X, **options):
        if isinstance(X, bnglove.Corpus):
            return X
        sums = validate_data(self, X, **options).sum(axis=1, dtype=float)
        return self._corpus([f"{TEXTS[int(1000 * each) % len(TEXTS)]} " * 10 for each in sums])

    def fit(self, X, y=None):
        return super().fit(self.texts(X, ensure_min_samples=2))

    def fit_transform(self, X, y=None):
        return super().fit_transform(self.texts(X))

    def partial_fit(self, X, y=None):
        return super().partial_fit(self.texts(X, reset=not hasattr(self, "embedding_")))

    def transform(self, X):
        return super().transform(self.texts(X, reset=False))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags


@pytest.mark.slow
@estimator_checks.parametrize_with_checks([OnNumbers(max_dims=2, max_clusters=2, threads=1)])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsample": None, "subwords": False, "weighting": "mean"},
        {"method": "word2vec", "method_options": {"dims": 8, "epochs": 20}, "threads": 1},
        {"method": "ppmi_svd", "method_options": {"dims": 4}},
    ],
    ids=str,
)
def test_an_update_keeps_a_classifier_working(options):
    (old, labels), (new, _), test = reviews(300, 0), reviews(300, 1), reviews(1000, 2)
    vectorizer = DocumentVectorizer(**options, keep_text=True).partial_fit(old)
    before, names = vectorizer.transform(test[0]), vectorizer.get_feature_names_out()
    model = LogisticRegression().fit(vectorizer.transform(old), labels)

    vectorizer = pickle.loads(pickle.dumps(vectorizer)).partial_fit(new)
    after = vectorizer.transform(test[0])
    assert vectorizer.embedding_.words == bnglove.count(old + new).words
    assert vectorizer.get_feature_names_out().tolist() == names.tolist()
    assert np.square(after - before).sum() < 0.15 * np.square(before - before.mean(axis=0)).sum()
    assert model.score(after, test[1]) > model.score(before, test[1]) - 0.01 > 0.9


def test_a_pickle_holds_no_text_unless_asked_and_then_adds_counts():
    (old, _), (new, _) = reviews(300, 0), reviews(300, 1)
    saved = pickle.dumps(DocumentVectorizer().fit([*old, ["a-secret"]]))
    assert b"a-secret" not in saved
    vectorizer = pickle.loads(saved)
    n_words = len(vectorizer.embedding_)
    with pytest.warns(UserWarning, match="pickled without its text"):
        vectorizer.partial_fit(new).partial_fit([[]])
    with pytest.raises(ValueError, match="window=2 differs from the window='auto'"):
        vectorizer.set_params(window=2).partial_fit(new)
    assert n_words < len(vectorizer.embedding_) < len(bnglove.count(old + new).words)

    other = DocumentVectorizer(method="lsa", method_options={"dims": 3}).fit(old)
    with pytest.raises(ValueError, match="keep_text=True"):
        pickle.loads(pickle.dumps(other)).partial_fit(new)


def test_a_deep_copy_keeps_the_text_and_is_updated_alone():
    (old, _), (new, _) = reviews(300, 0), reviews(300, 1)
    vectorizer = DocumentVectorizer().fit(old)
    updated = copy.deepcopy(vectorizer).partial_fit(new)
    assert updated.embedding_.words == bnglove.count(old + new).words
    assert vectorizer.embedding_.words == bnglove.count(old).words


def test_a_lazy_corpus_gives_the_same_features_and_must_not_change(write):
    documents, _ = reviews(1100, 0)  # more than one part
    path = write("\n".join(map(" ".join, documents)))
    lazy, loaded = (DocumentVectorizer() for _ in range(2))
    corpus = bnglove.read_corpus(path, lazy=True)
    np.testing.assert_allclose(lazy.fit_transform(corpus), loaded.fit_transform(documents))
    np.testing.assert_array_equal(lazy.known_share(corpus), loaded.known_share(documents))
    assert any(paper.startswith("Arora, Liang and Ma") for paper in lazy.references)

    for change in (lambda: path.write_text("other text", encoding="utf-8"), path.unlink):
        change()
        with pytest.raises(ValueError, match="has changed or gone"):
            lazy.partial_fit(documents)


def test_an_update_that_would_displace_the_old_words_is_refused():
    old, _ = reviews(300, 0)
    new = [
        [old[0][0], *(f"other-{token}" for token in document)] for document in reviews(9000, 1)[0]
    ]
    vectorizer = DocumentVectorizer(max_words=31, min_count=1).fit(old)
    before = vectorizer.transform(old[:50])
    with pytest.raises(ValueError, match="earlier words would remain"):
        vectorizer.partial_fit(new)
    np.testing.assert_array_equal(vectorizer.transform(old[:50]), before)


def test_smooth_inverse_frequency_follows_its_definition():
    documents, _ = reviews(200, 0)
    vectorizer = DocumentVectorizer(subwords=False, smoothing=0.01)
    found, vectors = vectorizer.fit_transform(documents), vectorizer.embedding_
    tokens = Counter(token for document in documents for token in document)
    weighted = {w: vectors[w] * 0.01 / (0.01 + tokens[w] / tokens.total()) for w in vectors}
    means = np.array(
        [np.mean([weighted[w] for w in d if w in weighted], axis=0) for d in documents]
    )
    np.testing.assert_allclose(found, means, atol=1e-10)


def test_unknown_text_is_reported_or_inferred():
    documents, labels = reviews(300, 0)
    unseen = [["zzzzzous", "yyyable"], ["zzzzzity", "yyyment"], [documents[0][0], "qqq"], []]
    plain = DocumentVectorizer(min_count=1, subwords=False).fit(documents)
    np.testing.assert_array_equal(plain.known_share(unseen), [0, 0, 0.5, np.nan])
    with pytest.warns(UserWarning, match="2 of the 4 documents have no known token.* 17% of all"):
        assert not plain.transform(unseen)[:2].any()

    spelled = DocumentVectorizer(weighting="mean")
    model = LogisticRegression().fit(spelled.fit_transform(documents), labels)
    features = spelled.transform(unseen)
    assert model.predict(features[:2]).tolist() == [0, 1]
    np.testing.assert_allclose(
        features[0], spelled.fit_.infer_vectors(unseen[0]).vectors.mean(axis=0), atol=1e-5
    )
    with pytest.warns(UserWarning, match="Not even their spelling"):
        assert not spelled.transform([["한국어", "문장"]]).any()
    np.testing.assert_allclose(spelled.transform(unseen[1:2]), features[1:2], atol=1e-5)


def test_pretrained_vectors_and_a_function_of_ones_own():
    documents, _ = reviews(300, 0)
    prior = bnglove.methods.ppmi_svd(bnglove.count(reviews(3000, 1)[0]), dims=12)
    vectorizer = clone(DocumentVectorizer(prior=prior)).fit(documents)
    width = vectorizer.transform(documents).shape[1]
    assert len(set(vectorizer.get_feature_names_out())) == width > vectorizer.fit_.n_dims

    topics = DocumentVectorizer(method="topic_vectors", method_options={"dims": 4, "topics": 2})
    assert topics.fit_transform(documents).shape[1] == len(topics.get_feature_names_out())

    fixed = DocumentVectorizer(method=lambda corpus: prior, weighting="mean")
    np.testing.assert_array_equal(fixed.fit_transform(documents), prior.document_vectors(documents))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "fasttext"}, "method must be one of"),
        ({"method": "glove", "max_dims": 3}, "max_dims= would be ignored with method='glove'"),
        ({"method": "lsa", "window": 2}, "window= would be ignored"),
        ({"method": "word2vec", "binary": True}, "binary= would be ignored"),
        ({"weighting": "idf"}, "weighting must be one of"),
        ({"smoothing": 0}, "smoothing must be above 0"),
        (
            {"weighting": "mean", "smoothing": 0.1},
            "smoothing= would be ignored with weighting='mean'",
        ),
        ({"method_options": {"max_dims": 3}}, "give max_dims= to the vectorizer itself"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        DocumentVectorizer(**options).fit(TEXTS)


def test_a_pickle_of_the_first_release_gives_its_features():
    """In a new process, which has imported nothing."""
    folder = ROOT / "tests" / "saved"
    run_python(f"""
        import pickle, numpy as np
        with open({str(folder / "version-1.vectorizer-pickle")!r}, "rb") as stream:
            vectorizer, texts, features, names, interval = pickle.load(stream)
        np.testing.assert_allclose(vectorizer.transform(texts), features, rtol=1e-12)
        assert vectorizer.get_feature_names_out().tolist() == names
        # Today's intervals have the same dispersion, and each word's full covariance.
        np.testing.assert_allclose(vectorizer.fit_.dispersion, 1.1294927, 1e-6)
        today = vectorizer.fit_.similarity_interval("w0", "w10")
        np.testing.assert_allclose(today, (0.695825, 0.982502), 1e-5)
        np.testing.assert_allclose(today, interval, atol=0.01)
        expected = dict(window=3, subsample=None, binary=False, subwords=False, weighting="mean")
        assert expected.items() <= vectorizer.get_params().items()
        again = pickle.loads(pickle.dumps(vectorizer))
        assert again.partial_fit(texts * 5).transform(texts).shape == features.shape
    """)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vectorizer", (5, None, False, False, "mean")),
        ("recipe-vectorizer", ("auto", "auto", "auto", True, "sif")),
        ("cased-vectorizer", (3, None, False, False, "mean")),
        ("word2vec-vectorizer", ("auto", "auto", "auto", False, "mean")),
    ],
)
@pytest.mark.filterwarnings("ignore:This vectorizer was pickled without its text")
def test_a_pickle_of_the_second_release_keeps_its_settings(name, expected):
    saved = (ROOT / "tests" / "saved" / f"release-0.2.0.{name}-pickle").read_bytes()
    vectorizer, training, texts, features = pickle.loads(saved)
    np.testing.assert_allclose(vectorizer.transform(texts), features, rtol=1e-5)
    options = pickle.loads(pickle.dumps(vectorizer)).get_params()
    names = "window", "subsample", "binary", "subwords", "weighting"
    assert tuple(map(options.get, names)) == expected

    again = clone(vectorizer).fit(training).embedding_
    assert again.words == vectorizer.embedding_.words
    if name != "recipe-vectorizer":  # whose counting follows that of `fit`
        again.settings["counts"].pop("suited", None)  # which that release did not record
        assert again.settings["counts"] == vectorizer.embedding_.settings["counts"]
    assert vectorizer.partial_fit(texts[:4] + TEXTS).transform(texts).shape == features.shape


@pytest.mark.parametrize("name", ["updated", "topics"])
def test_a_pickle_of_the_second_release_with_objects_among_its_options(name):
    """In a new process. One has a tokenizer with phrases, a prior and an update behind it."""
    path = ROOT / "tests" / "saved" / f"release-0.2.0.{name}-vectorizer-pickle"
    run_python(f"""
        import pickle, numpy as np
        with open({str(path)!r}, "rb") as stream:
            vectorizer, texts, features = pickle.load(stream)
        for each in (vectorizer, pickle.loads(pickle.dumps(vectorizer))):
            np.testing.assert_allclose(each.transform(texts), features, rtol=1e-5)
            if each.keep_text:
                assert each.tokenizer("word1 word2 word4 Word3") == ["word1_word2", "Word3"]
                assert each.method_options["hyperparameters"].centre_sd == 2
                assert each.partial_fit(texts).transform(texts).shape == features.shape
            else:
                assert each.method.__name__ == "topic_vectors"
                assert len(each.embedding_.topic_words(1, 3)) == 3
    """)


def test_every_name_in_an_old_pickle_is_found_and_none_is_imported_before():
    run_python(f"""
        import pickle, sys, bnglove.sklearn
        assert not {{"bnglove.support", "bnglove.posterior.new_words"}} & set(sys.modules)
        for module, names in {PLACES!r}.items():
            for name in names:
                assert pickle.loads(f"cbnglove.{{module}}\\n{{name}}\\n.".encode()).__name__
        assert all(callable(getattr(bnglove.methods, name)) for name in bnglove.methods.__all__)
    """)


@pytest.fixture(scope="module")
def updated():
    prior = bnglove.methods.ppmi_svd(bnglove.count(reviews(600, 2)[0]), dims=6)
    vectorizer = DocumentVectorizer(
        tokenizer=bnglove.Tokenizer(stop_words=["the"], phrases=["new york"]),
        method_options={"hyperparameters": bnglove.Hyperparameters(group_sigma=(2, 2))},
        prior=prior,
        max_dims=np.int64(4),
        keep_text=True,
    )
    vectorizer.set_output(transform="pandas")
    return vectorizer.fit(reviews(200, 0)[0]).partial_fit(reviews(100, 1)[0])


class TestSaving:
    @pytest.mark.parametrize("mmap", [False, True])
    def test_there_and_back(self, updated, tmp_path, mmap):
        updated.save(tmp_path / "saved")
        loaded, (new, _) = bnglove.load(tmp_path / "saved", mmap=mmap), reviews(50, 3)
        texts = [*map(" ".join, new), "The New York zzzzzous"]
        pd.testing.assert_frame_equal(
            loaded.transform(texts), updated.transform(texts), check_exact=True
        )
        assert loaded.tokenizer(texts[-1]) == ["new_york", "zzzzzous"]
        assert (loaded.method_options, loaded.max_dims) == (updated.method_options, 4)
        assert loaded.prior.settings == updated.prior.settings
        assert loaded.fit_.word_dispersion.tolist() == updated.fit_.word_dispersion.tolist()
        pd.testing.assert_frame_equal(
            loaded.partial_fit(new).transform(texts),
            copy.deepcopy(updated).partial_fit(new).transform(texts),
        )

    def test_a_pickle_names_only_the_vectorizer(self, updated):
        named = [
            argument
            for operation, argument, _ in pickletools.genops(pickle.dumps(updated, protocol=3))
            if operation.name == "GLOBAL"
        ]
        assert named == ["bnglove.sklearn.vectorizer DocumentVectorizer"]

    def test_one_that_is_not_fitted_and_one_with_other_vectors(self, tmp_path):
        options = {"method": bnglove.methods.ppmi_svd, "method_options": {"dims": 3}}
        vectorizer = DocumentVectorizer(**options)
        vectorizer.save(tmp_path / "saved")
        assert vars(bnglove.load(tmp_path / "saved")) == vars(vectorizer)

        vectorizer.fit(TEXTS).embedding_ = bnglove.Embedding([[1, 2, 3]], ["w1"])
        vectorizer.save(tmp_path / "saved")
        assert bnglove.load(tmp_path / "saved").transform(["w1"]).tolist() == [[1, 2, 3]]

    def test_a_function_of_ones_own_is_pickled_and_not_saved(self, tmp_path):
        tokenizer = bnglove.Tokenizer(str.split, lowercase=True)
        vectorizer = DocumentVectorizer(tokenizer=tokenizer).fit(TEXTS)
        with pytest.raises(TypeError, match=r"cannot hold .*split.*pickle this vectorizer"):
            vectorizer.save(tmp_path / "saved")
        assert not list(tmp_path.iterdir())
        again = pickle.loads(pickle.dumps(vectorizer))
        np.testing.assert_array_equal(again.transform(TEXTS), vectorizer.transform(TEXTS))
