import io

import numpy as np
import pytest

import bnglove
from bnglove.analysis.concordance import Concordance
from bnglove.analysis.function_words import function_words
from bnglove.corpus.documents import token_stream, tokenizer_of
from tests.analysis.senses import TARGETS, changed, corpus_of, topic_words, true_vectors

N = 160
IS_WHIG = np.arange(N) % 2 == 1
PARTIES = np.where(IS_WHIG, "Whig", "Tory")
ALONE = {"independent": "document", "fit": true_vectors()}


def sure(contexts):
    return set(np.array(contexts.labels)[contexts.columns["is_sure"]])


@pytest.fixture(scope="module")
def result():
    """Whigs give five words a second sense, put "the" after one, and alone say "reform"."""
    documents = [
        " ".join(tokens).replace("w0 ", "w0 the " if is_whig else "w0 ").split()
        + ["reform"] * int(is_whig)
        for tokens, is_whig in zip(corpus_of(changed(IS_WHIG), 0, 40), IS_WHIG, strict=True)
    ]
    for tokens in documents:
        tokens += ["the"] * 100
    documents[0] = ["alone"]
    return bnglove.differences(documents, PARTIES, **ALONE)


def test_a_group_is_not_given_the_words_that_all_groups_have(result):
    explanations = [result.explain(word, passages=0) for word in TARGETS[5:]]
    for number, each in enumerate(explanations, 5):
        assert set(each.collocates[:3]) <= topic_words(number, 0)
    for kind, most in (("contexts", 0.1), ("neighbours", 0.05)):
        lists = [listed for each in explanations for listed in getattr(each, kind).values()]
        assert np.mean([bool(sure(n) if kind == "contexts" else n.labels) for n in lists]) <= most
    assert "not a discovery" in repr(explanations[0])


def test_a_real_difference_is_shown_without_function_words(result):
    explanation = result.explain("w0")
    assert sure(explanation.contexts["Whig"]) == topic_words(0, 1)
    nearer = set(explanation.neighbours["Whig"])
    assert len(nearer & topic_words(0, 1)) > 3
    assert not nearer & topic_words(0, 0)
    assert result.phrase[result.words.index("w0")] == "w0 the"
    assert "p < 0.001" in explanation.plot().get_suptitle()


def test_a_word_with_no_context_is_still_quoted(result):
    assert str(*result.explain("alone").passages["Tory"]) == "[alone]"


def test_a_word_that_one_group_never_uses(result):
    explanation = result.explain("reform")
    assert "reform" in result.untested
    assert explanation.per_million["Tory"] == 0 < explanation.rates["Tory"][2]
    assert explanation.rates["Tory"][2] < explanation.rates["Whig"][1]
    assert [len(each) for each in explanation.passages.values()] == [0, 3]
    assert "Not tested" in repr(explanation)
    assert "does its rate differ by group? Yes" in repr(explanation)
    explanation.plot().savefig(io.BytesIO())


@pytest.mark.parametrize("question", [bnglove.trends, bnglove.keyness])
@pytest.mark.parametrize("options", [{}, {"periods": [40, 100]}, {"by": PARTIES}])
def test_the_table_and_the_explanation_have_the_same_rates(question, options):
    documents = list(corpus_of(changed(np.arange(N) >= 40), 0))
    documents[1] = documents[3]
    options = options | (ALONE if question is bnglove.trends else {})
    result = question(documents, over=np.arange(N), words=["w0"], **options)
    expected = {key: pytest.approx(rates[0]) for key, rates in result.per_million.items()}
    assert result.explain("w0").per_million == expected


def test_groups_that_drew_apart_are_compared_within_each_period():
    corpus = corpus_of(changed(IS_WHIG & (np.arange(N) >= N // 2)), 0, 60)
    result = bnglove.trends(corpus, np.arange(N), by=PARTIES, words=["w0"], **ALONE)
    explanation = result.explain("w0")
    found = {key: sure(contexts) for key, contexts in explanation.contexts.items()}
    assert found["Whig", "late"] == topic_words(0, 1)
    assert found["Whig", "early"] == found["Tory", "early"] == set()
    tory, whig = (explanation.path.value[each::2] for each in (0, 1))
    assert abs(whig[-1] - tory[-1]) > 3 * abs(whig[0] - tory[0])
    explanation.plot().savefig(io.BytesIO())


def test_no_course_is_drawn_for_a_word_that_does_not_change():
    corpus = corpus_of(changed(np.arange(N) >= N // 2), 0)
    result = bnglove.trends(corpus, np.arange(N), words=["w0", "w9"], **ALONE)
    for word, is_real in (("w0", True), ("w9", False)):
        explanation = result.explain(word)
        assert ("Turning point" in repr(explanation)) == is_real
        assert (
            "How it is used" in [each.get_title() for each in explanation.plot().axes]
        ) == is_real


def test_several_groups_are_told_apart_in_pairs():
    towns = np.array(["Bath", "Hull", "York"])[np.arange(N) % 3]
    corpus = corpus_of(changed(towns == "York"), 0, 40)
    result = bnglove.differences(corpus, towns, words=["w9", "w0"], **ALONE)
    assert [each.get_text() for each in result.plot().axes[0].get_yticklabels()] == ["w9", "w0"]
    explanation = result.explain("w0")
    assert "Avoided: t0_" in repr(explanation).partition("\nYork\n")[2]
    assert "Who differs: York vs Bath, Hull." in repr(explanation)
    york = explanation.contexts["York"]
    assert topic_words(0, 0) & {word for word in sure(york) if york[word][2] < 0}
    pairs = explanation.plot().axes[1]
    assert pairs.get_yticklabels()[-1].get_text() == "Bath vs Hull"
    assert [each.get_text() == "q < 0.001" for each in pairs.texts] == [True, True, False]


def test_intervals_cover_rates_that_vary_by_speaker():
    rng, speakers = np.random.default_rng(0), np.arange(N) // 4
    is_covered = []
    for seed in range(3):
        corpus = corpus_of(np.zeros((N, 1)), seed, 30, rng.gamma(2, 1, (N // 4, 60))[speakers])
        result = bnglove.keyness(corpus, speakers % 2, independent=speakers)
        for rates in (result.explain(word, passages=0).rates for word in TARGETS):
            is_covered += list((rates.low <= 1e6 / 21 / 60) & (rates.high >= 1e6 / 21 / 60))
    assert 0.86 < np.mean(is_covered) < 0.95


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the war was a new thing , and they may die", "the was a , and they may"),
        ("war peace treaty nation border armies empire colony trade tariff labour", ""),
        ("der Krieg war neu und die Not gross", "der war und die"),
        ("映画 は 人 が 監督 もの です 30", "は 人 が もの です"),
    ],
)
def test_function_words(text, expected):
    corpus = bnglove.Corpus([text.split()])
    tokens = Concordance.of(token_stream(corpus), np.arange(1), tokenizer_of(corpus))
    assert set(np.array(tokens.index.words)[function_words(tokens)]) == set(expected.split())
