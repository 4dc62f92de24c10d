"""WEAT, axes and expansion against their definitions."""

import numpy as np
import pytest
from scipy.stats import permutation_test

import bnglove
from tests.helpers import ROOT, check_axis_against_draws, names, topic_documents

SETS = [names(30)[start::5][:size] for start, size in ((0, 5), (1, 6), (2, 4), (3, 3))]


@pytest.fixture(scope="module")
def corpus():
    texts = [" ".join(tokens) for tokens in topic_documents(300, seed=0, n_words=100, n_topics=5)]
    tokenizer = bnglove.Tokenizer(lowercase=True)
    return bnglove.read_texts(
        texts, tokenizer=tokenizer, metadata={"year": 2000 + np.arange(300) % 3}
    )


@pytest.fixture(scope="module", params=["documents", "no documents"])
def fit(request, corpus):
    counts = bnglove.count(corpus)
    counts._documents = counts._documents if request.param == "documents" else None
    return bnglove.fit(counts)


def association(fit, word, first, second):
    means = [np.mean([fit.embedding.similarity(word, w) for w in each]) for each in (first, second)]
    return means[0] - means[1]


def test_weat_follows_its_definition(fit):
    """WEFE's too: the standard deviation divides by the number of words."""
    of_x, of_y = ([association(fit, word, *SETS[2:]) for word in each] for each in SETS[:2])
    result = fit.weat(*SETS)
    assert result.value == pytest.approx((np.mean(of_x) - np.mean(of_y)) / np.std(of_x + of_y))
    of_a, of_b = ([association(fit, word, *SETS[:2]) for word in each] for each in SETS[2:])
    by_targets, by_attributes = (
        permutation_test(each, lambda x, y: sum(x) - sum(y), alternative="greater").pvalue
        for each in ((of_x, of_y), (of_a, of_b))
    )
    assert result.caliskan_p_value == pytest.approx(by_targets)
    for either_way in (result, fit.weat(*SETS[2:], *SETS[:2])):
        assert either_way.p_value == pytest.approx(max(by_targets, by_attributes))
    assert result.low < result.value < result.high
    assert result.scores.table()["value"].tolist() == pytest.approx(of_x + of_y)


def test_caliskans_p_value_is_uniform_over_random_targets(fit):
    rng = np.random.default_rng(0)
    targets = (rng.choice(fit.words, (2, 10), replace=False).tolist() for _ in range(60))
    p_values = np.sort([fit.weat(*each, *SETS[2:]).caliskan_p_value for each in targets])
    assert abs(p_values - np.linspace(0, 1, 60)).max() < 0.2


def test_themes_go_with_their_own_words_and_not_with_random_ones(fit):
    first, second = fit.words[0], fit.embedding.most_similar(fit.words[0], topn=99)[-1][0]
    near_x, near_y = ([w for w, _ in fit.embedding.most_similar(h)] for h in (first, second))
    x, y = near_x[::2], near_y[::2]
    assert fit.weat(x, y, near_x[1::2], near_y[1::2]).p_value < 0.01
    assert "p = 0.5, the least for so few words" in repr(fit.weat(x, y, [first], [second]))

    rng, others = np.random.default_rng(0), sorted(set(fit.words) - {*x, *y})
    results = [fit.weat(x, y, *rng.choice(others, (2, 5), replace=False)) for _ in range(100)]
    assert sum(each.caliskan_p_value < 0.05 for each in results) > 20
    assert sum(each.p_value < 0.05 for each in results) < 10


def test_missing_words_are_named(fit):
    with pytest.warns(UserWarning, match="'rose' from X; 'evil' from B"):
        result = fit.weat(
            [*SETS[0], "rose"], [w.upper() for w in SETS[1]], SETS[2], [*SETS[3], "evil"]
        )
    assert (result.value, result.missing) == (fit.weat(*SETS).value, ["rose", "evil"])
    assert "missing rose, evil" in repr(result)
    for call in (lambda: fit.axis(["w0", "x"], "w1"), lambda: fit.expand(["w0", "x"])):
        with pytest.warns(UserWarning, match="'x' from"):
            assert call().missing == ["x"]
    with pytest.raises(ValueError, match="none of the words given as negative is in the fit: 'x'"):
        fit.axis("w0", "x")
    with pytest.raises(ValueError, match="both hold 'w0'"):
        fit.axis("w0", ["w0", "w1"])


def test_an_axis_follows_its_definition(fit, corpus):
    axis = fit.axis(*SETS[2:])
    scores = axis.score_words()
    assert (np.diff(scores.value) <= 0).all()
    expected = np.array([association(fit, word, *SETS[2:]) for word in scores])
    np.testing.assert_allclose(scores.value / scores.value[0], expected / expected[0], atol=1e-9)

    def score(vectors):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        direction = units[1:5].mean(axis=0) - units[5:].mean(axis=0)
        return units[0] @ direction / np.linalg.norm(direction)

    for word in ("w50", SETS[2][0]):
        estimate, (_, low, high) = fit.interval(score, [word, *SETS[2], *SETS[3]]), scores[word]
        assert high - low == pytest.approx(estimate.high - estimate.low, rel=0.25)

    by_document = [np.mean([scores[word][0] for word in tokens]) for tokens in corpus]
    np.testing.assert_allclose(axis.score_documents(corpus).value, by_document)
    table = axis.score_documents(corpus, by="year").table().set_index("year")
    assert table.loc[2001, "value"] == pytest.approx(np.mean(by_document[1::3]))
    assert table["n_documents"].tolist() == [100] * 3


def test_the_intervals_of_an_axis_agree_with_draws(fit, corpus, monkeypatch):
    check_axis_against_draws(fit, *SETS[2:], list(corpus)[:20], monkeypatch)


def test_the_interval_of_a_cosine_agrees_with_draws(fit):
    for pair in zip(fit.words[:8], fit.words[40::5], strict=False):
        drawn = fit.interval(lambda v: v[0] @ v[1] / np.linalg.norm(v, axis=1).prod(), pair)
        ends = fit.similarity_interval(*pair)
        assert ends == pytest.approx((drawn.low, drawn.high), abs=0.1 * (drawn.high - drawn.low))


def test_queries_have_the_same_bits_on_any_threads(fit, corpus, monkeypatch):
    monkeypatch.setattr("bnglove._utils.threads._ROWS_A_CHUNK", 16)
    monkeypatch.setattr("bnglove.uncertainty.projections._FEWEST_DIMS", 1)
    monkeypatch.setattr("bnglove.posterior.axes._TOKENS_A_PART", 1000)
    monkeypatch.setattr("bnglove.embedding.geometry._QUERIES_A_TASK", 16)
    axis, counts = fit.axis(*SETS[2:]), fit.model.counts

    def answers(threads):
        scored = axis.score_words(threads=threads), axis.score_documents(corpus, threads=threads)
        return (
            [each.high.tolist() for each in scored],
            fit.neighbours(fit.words, 3, threads=threads),
            fit.embedding.most_similar_batch(fit.words, 3, threads=threads),
            fit.log_likelihood(counts, threads=threads),
        )

    assert answers(1) == answers(3)
    with pytest.raises(ValueError, match="threads"):
        answers(0)


def test_documents_with_unknown_words_or_no_group(fit):
    axis = fit.axis(*SETS[2:])
    documents = [["w0", "x"], [], ["x"], ["w1"]]
    scores = axis.score_documents(documents)
    assert scores.columns["coverage"].tolist() == [0.5, 0, 0, 1]
    assert np.isnan(scores.value).tolist() == [False, True, True, False]
    with pytest.warns(UserWarning, match="1 document.* in no group"):
        assert axis.score_documents(documents, by=["a", "a", "b", ""]).labels == ["a", "b"]


def test_groups_of_documents_are_contrasted_by_their_units(fit, corpus):
    axis, documents = fit.axis(*SETS[2:]), list(corpus)
    values = axis.score_documents(documents).value
    rng = np.random.default_rng(0)
    is_high = values + 2 * values.std() * rng.normal(size=len(values)) > np.median(values)
    scores = axis.score_documents(documents, np.where(is_high, "a", "b"), independent="document")
    value, low, _ = scores.contrasts["a minus b"]
    assert value == pytest.approx(scores["a"][0] - scores["b"][0])
    assert low > 0

    years = 2000 + np.argsort(np.argsort(values)) // 5
    trend = axis.score_documents(documents, years, independent="document").contrasts
    assert trend.labels == ["trend"]
    assert trend.value[0] == pytest.approx(np.polyfit(years, values, 1)[0] * np.ptp(years))

    def p_value(independent):  # each year's documents score alike, and years get random groups
        groups = rng.permutation(years.max() + 1)[years] % 2
        return axis.score_documents(documents, groups, independent=independent).contrasts.columns[
            "p_value"
        ][0]

    assert sum(p_value(years) < 0.05 for _ in range(12)) <= 2
    assert sum(p_value("document") < 0.05 for _ in range(12)) > 2


def test_copies_in_a_group_are_one_piece_of_evidence(fit, corpus):
    axis, documents = fit.axis(*SETS[2:]), list(corpus)[:20]
    once, often = (axis.score_documents(documents * n, by=["a"] * 20 * n) for n in (1, 9))
    assert often["a"] == pytest.approx(once["a"], abs=1e-4)
    with pytest.warns(UserWarning, match="of one unit"):
        lone = axis.score_documents(documents, by=["a"] * 20, independent=[0] * 20)
    assert (lone.low[0], lone.high[0]) == (-1, 1)
    with pytest.raises(ValueError, match="3 values for 20 documents"):
        axis.score_documents(documents, by=["a"] * 20, independent=[1, 2, 3])


def test_expansion(fit):
    found = fit.expand(SETS[3], topn=8)
    plain = dict(fit.embedding.most_similar(SETS[3], topn=50))
    assert len({*found.labels} & {*list(plain)[:8]}) >= 6
    assert (np.diff(found.value) < 0).all()
    assert (found.value < [plain[word] for word in found.labels]).all()
    alone, expected = fit.expand("w3"), fit.neighbours("w3", 20)
    np.testing.assert_allclose(alone.low, [each.low for each in expected], atol=1e-6)
    chances = found.columns["probability"]
    assert 1 >= chances[0] > chances[-1] > 0.1
    assert (found.low < found.value).all()


def test_faulty_functions(fit):
    with pytest.raises(TypeError, match="one number"):
        fit.interval(lambda vectors: vectors[0], ["w0"])
    with pytest.raises(KeyError, match="not in the vocabulary"):
        fit.word_draws(["x"])


def test_plots(fit, corpus):
    axis = fit.axis(*SETS[2:])
    years = axis.score_documents(corpus, by="year")
    (trace,) = bnglove.report.plot_scores(years).data
    assert (list(trace.x), list(trace.error_y.array)) == (
        years.labels,
        list(years.high - years.value),
    )
    assert len(bnglove.report.plot_scores(axis.score_words(), topn=10).data[0].x) == 10
    assert sum(len(each.x) for each in bnglove.report.plot_scores(fit.weat(*SETS)).data) == 11


def test_the_effect_size_is_the_one_that_wefe_gave():
    """Recorded from WEFE 1.0.1, on this fit's vectors through gensim."""
    fit = bnglove.load(ROOT / "tests/saved/version-1.calibrated-fit")
    sets = np.split(np.array(names(18)), [5, 11, 15])
    assert fit.weat(*sets).value == pytest.approx(-0.6808794, abs=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_repr_spells_out_what_a_terminal_would_obey():
    odd, rng = "\x1b[2J\u202e", np.random.default_rng(0)
    words = [f"{odd}{n}" for n in range(12)]
    documents = [[*rng.choice(words[n % 2 :: 2], 12).tolist(), words[0]] for n in range(120)]
    corpus = bnglove.Corpus(documents, metadata={"side": [f"{odd}a", f"{odd}b"] * 60})
    fit = bnglove.fit(corpus, max_dims=2, subsample=None)
    axis = fit.axis(words[2], words[1])
    found = bnglove.differences(corpus, "side", fit=fit, independent="document")
    association = fit.weat([words[0], words[2], odd], words[1:4:2], words[4:7:2], words[5:8:2])
    results = corpus.passages(words[1]), axis, axis.score_words(), association
    for result in (*results, found.explain(words[0]), results[0][0]):
        assert "\\x1b" in repr(result)
        assert not {"\x1b", "\u202e"} & set(repr(result))
