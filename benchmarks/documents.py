"""`DocumentVectorizer` against TF-IDF and skip-gram."""

import warnings
from typing import NamedTuple

import numpy as np

import bnglove
from benchmarks import judging
from benchmarks.data import data_folder, newsgroups_file
from benchmarks.measure import print_table

FEW_LABELS, N_SPLITS = 200, 10
STRENGTHS = 10.0 ** np.arange(-1, 3)  # of the logistic regression, chosen by cross-validation


class Task(NamedTuple):
    texts: np.ndarray  # of token lists
    labels: np.ndarray
    is_training: np.ndarray


def korean_task():
    """Reviews of 9 or 10 against those of 1 to 4, of which 15,000 are for training."""
    path = data_folder() / "data/ko/nsmc_sample.tsv.xz"
    corpus = bnglove.read_corpus(path, tokenizer=bnglove.Tokenizer("korean", lowercase=False))
    ratings = corpus.metadata["rating"]
    rows = np.random.default_rng(0).permutation(np.flatnonzero((ratings >= 9) | (ratings <= 4)))
    return Task(_as_array(corpus)[rows], ratings[rows] >= 9, np.arange(len(rows)) < 15_000)


def _as_array(corpus):
    return np.fromiter(corpus, object)


def newsgroups_task():
    return Task(
        _as_array(bnglove.read_corpus(newsgroups_file(), tokenizer="whitespace")),
        *judging._newsgroups_labels(),
    )


def classifier(features, labels):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer

    folds, rows = KFold(3, shuffle=True, random_state=0), slice(None, None, 1 + len(labels) // 3000)
    model = make_pipeline(Normalizer(), LogisticRegression(max_iter=300))
    search = GridSearchCV(model, {"logisticregression__C": STRENGTHS}, cv=folds, refit=False)
    return model.set_params(**search.fit(features[rows], labels[rows]).best_params_).fit(
        features, labels
    )


def accuracies(training, test, task):
    """With all the labels, and the mean over random sets of a few."""
    labels, rng = task.labels[task.is_training], np.random.default_rng(0)
    choices = [rng.choice(len(labels), FEW_LABELS, replace=False) for _ in range(N_SPLITS)]
    scores = [
        classifier(training[rows], labels[rows]).score(test, task.labels[~task.is_training])
        for rows in (slice(None), *choices)
    ]
    return scores[0], np.mean(scores[1:])


def contenders():
    from sklearn.feature_extraction.text import TfidfVectorizer

    from bnglove.sklearn import DocumentVectorizer

    skip_gram = {"method": "word2vec", "method_options": {"epochs": 20}, "weighting": "mean"}
    yield "**The defaults**", DocumentVectorizer()
    yield "Mean skip-gram vectors, 20 epochs", DocumentVectorizer(**skip_gram)
    yield "TF-IDF of the same tokens", TfidfVectorizer(analyzer=list, sublinear_tf=True)


def comparison():
    warnings.simplefilter("ignore")

    def rows():
        for title, make in (("Korean reviews", korean_task), ("20 Newsgroups", newsgroups_task)):
            task = make()
            for name, vectorizer in contenders():
                training = vectorizer.fit_transform(task.texts[task.is_training])
                test = vectorizer.transform(task.texts[~task.is_training])
                scores = (f"{score:.3f}" for score in accuracies(training, test, task))
                yield title, name, f"{training.shape[1]:,}", *scores

    print_table(
        "The accuracy of a logistic regression on documents that the vectorizer never saw",
        ["Corpus", "Features", "Width", "All the labels", f"{FEW_LABELS} labels"],
        rows(),
    )
