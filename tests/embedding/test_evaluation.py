import math

import numpy as np
import pytest

from bnglove import Embedding, Score


def test_queries_equal_gensims(gensim, embedding):
    theirs = embedding.to_gensim()
    for options in (
        {"positive": "w1"},
        {"positive": ["w1", "w2"], "negative": "w3"},
        {"positive": [embedding["w4"], "w5"]},
        {"negative": ["w6"]},
    ):
        expected = dict(theirs.most_similar(**options))
        assert dict(embedding.most_similar(**options)) == pytest.approx(expected, abs=1e-6)
    assert embedding.analogy("w3", "w1", "w2") == embedding.most_similar(["w1", "w2"], ["w3"])


@pytest.mark.parametrize("case_insensitive", [True, False])
def test_pairs_score_as_in_gensim(gensim, embedding, write, case_insensitive):
    rng = np.random.default_rng(0)
    pairs = [
        (f"{rng.choice(['w', 'W'])}{n % 45}", f"w{7 * n % 41 + 1}", int(rng.integers(10)))
        for n in range(1, 200)
    ]
    path = write("".join("{}\t{}\t{}\n".format(*pair) for pair in pairs))
    options = {"case_insensitive": case_insensitive}
    _, spearman, missing = embedding.to_gensim().evaluate_word_pairs(path, **options)

    score = embedding.evaluate_word_pairs(path, **options)
    assert score.score == pytest.approx(spearman.statistic, abs=2e-3)  # float32 breaks some ties
    assert score.coverage == pytest.approx(1 - missing / 100)
    assert score == embedding.evaluate_word_pairs(pairs, **options)


@pytest.mark.parametrize("options", [{}, {"restrict_vocab": 30}, {"case_insensitive": False}])
def test_analogies_score_as_in_gensim(gensim, embedding, write, options):
    rng = np.random.default_rng(0)
    lines = []
    for n in range(300):
        given = [f"w{place}" for place in rng.choice(40, 3, replace=False)]
        answer = embedding.analogy(*given)[n % 2][0]
        lines += [f": part {n}"] * (n % 100 == 0) + [" ".join([*given, answer if n % 9 else "z"])]
    lines = [line for line in lines if "\xa0" not in line]
    path = write("\n".join(lines))
    accuracy, sections = embedding.to_gensim().evaluate_word_analogies(path, **options)

    score = embedding.evaluate_word_analogies(path, **options)
    assert 0.3 < score.score == pytest.approx(accuracy)
    assert score.n_total == len(lines) - 3
    for section, ours in zip(sections, [*score.sections.values(), score], strict=True):
        assert ours.n_scored == len(section["correct"]) + len(section["incorrect"])


def test_no_known_word_is_no_score(embedding):
    for score in (
        embedding.evaluate_word_pairs([("x", "y", 1)]),
        embedding.evaluate_word_analogies([("x", "y", "w1", "w2")]),
    ):
        assert math.isnan(score.score)
        assert (score.n_scored, score.n_total, score.coverage) == (0, 1, 0)


def test_a_malformed_analogy_is_named(embedding, write):
    with pytest.raises(ValueError, match="line 2: expected four words"):
        embedding.evaluate_word_analogies(write(": a\nw1 w2 w3\n"))


@pytest.mark.parametrize(
    ("name", "n_pairs", "first", "second"),
    [
        ("wordsim353_combined.tab", 353, ("love", "sex"), ("tiger", "cat")),
        ("SimLex-999.txt", 999, ("old", "new"), ("smart", "intelligent")),
        ("MEN_dataset_natural_form_full", 3000, ("bakery", "zebra"), ("sun", "sunlight")),
    ],
)
def test_published_sets_as_shipped(data_folder, name, n_pairs, first, second):
    embedding = Embedding([[1, 0], [0, 1], [1, 0], [1, 0]], [*first, *second])
    score = embedding.evaluate_word_pairs(data_folder / "data" / "eval" / name)
    assert score.n_total == n_pairs
    assert score.score > 0.8


def test_intervals_agree_with_the_textbook_formulas():
    rng = np.random.default_rng(0)
    embedding = Embedding(rng.normal(size=(400, 3)), map(str, range(400)))
    pairs = [(str(n), str(n + 1)) for n in range(399)]
    result = embedding.evaluate_word_pairs(
        [(*pair, embedding.similarity(*pair) + rng.normal()) for pair in pairs]
    )
    fisher = np.tanh(np.arctanh(result.score) + np.array([-1.645, 1.645]) * (1.06 / 396) ** 0.5)
    assert result.interval() == pytest.approx(fisher, abs=0.015)

    normal = 0.3 + np.array([-1.96, 1.96]) * (0.3 * 0.7 / 1000) ** 0.5
    assert Score(0.3, 1000, 2000).interval(prob=0.95) == pytest.approx(normal, abs=0.005)
    assert np.isnan(embedding.evaluate_word_pairs([("x", "y", 1)]).interval()).all()
