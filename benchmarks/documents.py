"""`DocumentVectorizer`: against TF-IDF and skip-gram, after an update, and in a new process."""

import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bnglove
from benchmarks import judging
from benchmarks.data import data_folder, newsgroups_file
from benchmarks.measure import print_table, timed

PLAIN = {"window": 5, "subsample": None, "binary": False, "subwords": False, "weighting": "mean"}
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
    yield "Plain counts and a plain mean", DocumentVectorizer(**PLAIN)
    yield "**The defaults**", DocumentVectorizer()
    yield "Mean skip-gram vectors, 20 epochs", DocumentVectorizer(**skip_gram)
    yield "TF-IDF of the same tokens", TfidfVectorizer(analyzer=list, sublinear_tf=True)


def comparison():
    from sklearn.feature_extraction.text import TfidfVectorizer

    warnings.simplefilter("ignore")
    letters = TfidfVectorizer(
        preprocessor=" ".join, analyzer="char_wb", ngram_range=(1, 3), sublinear_tf=True
    )

    def rows(title, task, *others):
        for name, vectorizer in [*contenders(), *others]:
            training, duration = timed(vectorizer.fit_transform, task.texts[task.is_training])
            scores = accuracies(training, vectorizer.transform(task.texts[~task.is_training]), task)
            size = f"{training.shape[1]:,}", f"{duration:.0f}"
            yield title, name, *size, *(f"{score:.3f}" for score in scores)

    def both():
        yield from rows("Korean reviews", korean_task(), ("TF-IDF of 1 to 3 characters", letters))
        yield from rows("20 Newsgroups", newsgroups_task())

    print_table(
        "The accuracy of a logistic regression on documents that the vectorizer never saw",
        ["Corpus", "Features", "Width", "Seconds", "All the labels", f"{FEW_LABELS} labels"],
        both(),
    )


def _first_call(vectorizer, text):
    program = (
        "import pickle, sys, time; start = time.perf_counter();"
        "vectorizer = pickle.load(open(sys.argv[1], 'rb')); loaded = time.perf_counter();"
        "vectorizer.transform([sys.argv[2]]); print(loaded - start, time.perf_counter() - loaded)"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pickle").write_bytes(pickle.dumps(vectorizer))
        command = [sys.executable, "-W", "ignore", "-c", program, Path(folder, "pickle"), text]
        runs = [subprocess.check_output(command).split() for _ in range(3)]
    return [f"{seconds:.2f}" for seconds in np.median(np.array(runs, float), axis=0)]


def updates():
    from bnglove.sklearn import DocumentVectorizer

    warnings.simplefilter("ignore")
    task = korean_task()
    test = task.texts[~task.is_training], task.labels[~task.is_training]

    def row(name, options):
        scores = []
        for seed in range(3):
            order = np.random.default_rng(seed).permutation(np.flatnonzero(task.is_training))
            old, new = np.split(order, [3 * len(order) // 4])
            vectorizer = DocumentVectorizer(**options, seed=seed)
            model = classifier(vectorizer.fit_transform(task.texts[old]), task.labels[old])
            before = model.score(vectorizer.transform(test[0]), test[1])
            vectorizer.partial_fit(task.texts[new])
            scores.append((before, model.score(vectorizer.transform(test[0]), test[1])))
        worst = f"{np.diff(scores).min():+.3f}"
        means = (f"{score:.3f}" for score in np.mean(scores, axis=0))
        return name, *means, worst, *_first_call(vectorizer, " ".join([*test[0][0], "처음보는말"]))

    print_table(
        "A classifier of Korean reviews, before and after a third more text, over three splits",
        ["Vectorizer", "Before", "After", "Worst change", "Unpickling, s", "First call, s"],
        (row(*each) for each in (("Plain counts and a plain mean", PLAIN), ("The defaults", {}))),
    )
