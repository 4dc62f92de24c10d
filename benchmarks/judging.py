"""Scores of vectors on the sets of docs/data.md."""

import functools

import numpy as np

import bnglove
from benchmarks.data import data_folder, newsgroups_file, newsgroups_posts

JUDGEMENTS = {
    "WordSim-353": "wordsim353_combined.tab",
    "MEN": "MEN_dataset_natural_form_full",
    "SimLex-999": "SimLex-999.txt",
}
ENGLISH = [*JUDGEMENTS, "Analogies"]


def evaluation_file(name):
    return data_folder() / "data" / "eval" / name


def english_scores(embedding):
    pairs = [embedding.evaluate_word_pairs(evaluation_file(name)) for name in JUDGEMENTS.values()]
    analogies = embedding.evaluate_word_analogies(evaluation_file("questions-words.txt"))
    return [result.score for result in (*pairs, analogies)]


@functools.cache
def judged_pairs():
    """The rows of each set of `JUDGEMENTS`, in lower case."""
    layouts = ("\t", 1, 2), (" ", 0, 2), ("\t", 1, 3)  # separator, header lines, score's column
    sets = []
    for name, (separator, n_skipped, column) in zip(JUDGEMENTS.values(), layouts, strict=True):
        lines = evaluation_file(name).read_text().lower().splitlines()[n_skipped:]
        rows = (line.split(separator) for line in lines)
        sets.append([(row[0], row[1], float(row[column])) for row in rows])
    return sets


def jwsd_score(embedding):
    """Of the four parts of speech together, by the mean without the extreme annotators."""
    rows = []
    for part in ("noun", "verb", "adj", "adv"):
        lines = evaluation_file(f"jwsd_score_{part}.csv").read_text(encoding="utf-8").splitlines()
        rows += [(a, b, float(mean)) for a, b, mean, *_ in (line.split(",") for line in lines[1:])]
    return embedding.evaluate_word_pairs(rows)


@functools.cache
def _newsgroups_labels():
    labels = [(name.parts[-2], "train" in name.parts[-3]) for name, _ in newsgroups_posts()]
    return tuple(map(np.array, zip(*labels, strict=True)))


def newsgroups_accuracy(embedding):
    """Of a linear SVM on the posts' vectors, with the standard split by date."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer, StandardScaler
    from sklearn.svm import LinearSVC

    features = embedding.document_vectors(
        bnglove.read_corpus(newsgroups_file(), tokenizer="whitespace")
    )
    return accuracy_on(features, make_pipeline(StandardScaler(), Normalizer(), LinearSVC()))


def accuracy_on(features, classifier):
    groups, is_training = _newsgroups_labels()
    classifier.fit(features[is_training], groups[is_training])
    return classifier.score(features[~is_training], groups[~is_training])
