import pickle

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

import bnglove
from bnglove.sklearn import DocumentVectorizer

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
    expected = bnglove.fit(bnglove.count(tokens)).embedding.document_vectors(tokens)
    for documents in (TEXTS, iter(TEXTS), pd.Series(TEXTS), np.array(TEXTS), tokens):
        np.testing.assert_array_equal(DocumentVectorizer().fit_transform(documents), expected)
    np.testing.assert_array_equal(DocumentVectorizer().fit(TEXTS).transform(TEXTS), expected)


def test_a_column_of_a_frame_with_named_output():
    frame = pd.DataFrame({"text": [*TEXTS, None]}, index=range(5, 126))
    columns = ColumnTransformer([("t", DocumentVectorizer(), "text")])
    vectors = columns.set_output(transform="pandas").fit_transform(frame)
    assert vectors.columns[0] == "t__dimension0"
    assert not vectors.loc[125].any()
    with pytest.raises(TypeError, match="one column"):
        DocumentVectorizer().fit(frame)


def test_the_rules_of_estimators():
    vectorizer = DocumentVectorizer(tokenizer=bnglove.Tokenizer("words"), window=3)
    for check in (
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ):
        check("DocumentVectorizer", vectorizer)
    copy = clone(vectorizer.fit(TEXTS))
    assert (copy.window, copy.tokenizer("A, b")) == (3, ["A", "b"])
    with pytest.raises(NotFittedError):
        copy.transform(TEXTS)
