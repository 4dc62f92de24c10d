import importlib
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import bnglove

ROOT = Path(__file__).parents[1]
KILLED = 9 if sys.platform == "win32" else -9  # the exit status after os.kill(pid, 9)
needs_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, signals or rlimits")
UNSPACED_WORDS = [
    ".\u00a0.",
    "<unk>",
    "nan",
    "=1+1",
    "<script>",
    "猫",
    "'=",
    "-1",
    "@sum",
    '"',
    "#",
    ",",
]
AWKWARD_WORDS = [*UNSPACED_WORDS, "my name", "a\tb", "a\nb", " x"]


def optional_module(name, reason):
    """Import it, or skip the test, unless all the tests must run."""
    if os.environ.get("BNGLOVE_REQUIRE_ALL"):
        return importlib.import_module(name)
    return pytest.importorskip(name, reason=reason)


def real_gensim():
    return optional_module("gensim", "gensim does not build on Python 3.14")


def recorded(name):
    return json.loads((ROOT / "tests" / "recorded" / name).read_text(encoding="utf-8"))["cases"]


def names(n):
    return [f"w{i}" for i in range(n)]


def zipf_documents(seed, n_documents=30, n_words=40, longest=40):
    rng = np.random.default_rng(seed)
    words = np.array(names(n_words))
    return [
        words[(rng.zipf(1.3, rng.integers(longest)) - 1) % n_words].tolist()
        for _ in range(n_documents)
    ]


def as_text(documents):
    return "".join(" ".join(tokens) + "\n" for tokens in documents)


def random_counts(n_words, seed=0, density=0.5):
    """Counts whose first words are dense and whose last are sparse, as in text."""
    rng = np.random.default_rng(seed)
    fill = density * np.linspace(1.4, 0.1, n_words)
    present = rng.random((n_words, n_words)) < np.outer(fill, fill) / density
    matrix = np.triu(present * rng.integers(1, 9, (n_words, n_words)))
    matrix[0, -1] += 1
    return bnglove.Counts(matrix, names(n_words))


def two_topics(n_words=16, seed=0):
    """Even words go with even words, and odd with odd."""
    side = np.where(np.arange(n_words) % 2, 1.0, -1.0)
    rates = np.exp(3 + 0.8 * np.outer(side, side))
    return bnglove.Counts(np.triu(np.random.default_rng(seed).poisson(rates)), names(n_words))


def cells(counts):
    """The non-zero cells as {(word, word): count}, with unordered pairs sorted."""
    table = counts.matrix.tocoo()
    arrange = tuple if counts.ordered else sorted
    return {
        tuple(arrange((counts.words[row], counts.words[column]))): value
        for row, column, value in zip(table.row, table.col, table.data.tolist(), strict=True)
    }


def folds_of(counts):
    return list(counts._documents.map_folds(lambda fold: fold.astype(np.int64), counts._index, 1))


def assert_same_counts(found, expected):
    """Everything that a saved file holds, except for the settings."""
    assert (found.words, found.ordered) == (expected.words, expected.ordered)
    assert repr(found) == repr(expected)
    np.testing.assert_array_equal(found.frequencies, expected.frequencies)
    pairs = [(found.matrix, expected.matrix)]
    assert (found._documents is None) == (expected._documents is None)
    if expected._documents is not None:
        pairs += zip(folds_of(found), folds_of(expected), strict=True)
    for first, second in pairs:
        np.testing.assert_array_equal(first.indptr, second.indptr)
        np.testing.assert_array_equal(first.indices, second.indices)
        np.testing.assert_allclose(first.data, second.data, rtol=1e-12)
        assert first.dtype == second.dtype


def central_differences(function, point, step=1e-5):
    slopes = np.empty(point.shape)
    for place in np.ndindex(point.shape):
        shift = np.zeros(point.shape)
        shift[place] = step
        slopes[place] = (function(point + shift) - function(point - shift)) / (2 * step)
    return slopes


def run_python(source, status=0, **options):
    """Run a program in a new interpreter, and return what it prints."""
    options = {"cwd": ROOT, "timeout": 240, **options}
    command = [sys.executable, "-c", textwrap.dedent(source)]
    run = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert run.returncode == status, run.stderr
    return run.stdout.strip()


def topic_documents(n_documents, seed, n_words=300, n_topics=8, length=120, burst=2000):
    """Each document mixes the topics, and then favours some words of its own."""
    logits = 1.2 * np.random.default_rng(0).standard_normal((n_topics, n_words))
    topics = np.exp(logits) / (np.arange(n_words) + 10)
    topics /= topics.sum(axis=1, keepdims=True)
    rng, words = np.random.default_rng(seed), np.array(names(n_words))
    mixtures = rng.dirichlet(np.full(n_topics, 0.1), n_documents)
    return [
        rng.choice(words, length, p=rng.dirichlet(burst * m @ topics)).tolist() for m in mixtures
    ]


def check_axis_against_draws(fit, positive, negative, documents, monkeypatch):
    """The half-widths for some words and documents are those of 3,000 joint draws."""
    monkeypatch.setattr("bnglove.uncertainty.projections._FEWEST_DIMS", 1)
    monkeypatch.setattr("bnglove.uncertainty.projections._DRAWS", 2000)
    source, axis = fit._source(), fit.axis(positive, negative)
    documents = [[word] for word in (*positive, *fit.words[::7])] + documents
    words = sorted({*positive, *negative}.union(*documents), key=fit.words.index)
    weights = np.array([[each.count(word) / len(each) for each in documents] for word in words])
    poles = [(w in positive) / len(positive) - (w in negative) / len(negative) for w in words]

    def scores(vectors):
        units = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
        contrasts = poles @ units
        contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True)
        return np.einsum("nwd,nd->nw", units, contrasts) @ weights

    places, rng = np.array(list(map(fit.words.index, words))), np.random.default_rng(0)
    values, draws = source.statistic_draws(scores, places, 3000, rng, is_exact=False)
    found = axis.score_documents(documents)
    np.testing.assert_allclose(found.value, values, atol=1e-9)
    np.testing.assert_allclose(found.high - found.value, 1.645 * draws.std(axis=0), rtol=0.1)
    alone = axis.score_words(positive)
    np.testing.assert_allclose(alone.low, found.low[: len(positive)].clip(-1), atol=1e-5)
