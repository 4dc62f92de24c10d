"""`differences` and `trends` as a user calls them."""

import datetime
import io
import pickle

import numpy as np
import pandas as pd
import pytest

import bnglove
from bnglove.analysis import contexts
from bnglove.analysis.concordance import Concordance
from bnglove.corpus.documents import tokenizer_of
from tests.analysis.senses import TARGETS, changed, corpus_of, topic_words, true_vectors

CHANGED = set(TARGETS[:5])


def numbers_of(result):
    columns = result.p_value, result.distance, result.low, result.high, result.unusualness
    return dict(zip(result.words, np.transpose(columns).tolist(), strict=True))


def test_the_changed_words_lead(result, trend):
    for each in (result, trend):
        assert set(each.discoveries[:5]) == CHANGED
        rows = [each.words.index(word) for word in each.discoveries]
        assert (np.diff(each.shrunk_distance[rows]) <= 0).all()
        assert set(rows) == set(np.flatnonzero(each.q_value <= 0.05))
        assert each.unusualness[rows[:5]].min() > 2
        assert each.table()["word"].tolist()[: len(rows)] == each.discoveries
        assert each.discoveries[0] in repr(each)


def test_frequencies_are_counted(result, corpus):
    tories = [token for tokens in list(corpus)[:120] for token in tokens]
    row = result.table().set_index("word").loc["w7"]
    assert row["frequency"] == sum(tokens.count("w7") for tokens in corpus)
    assert row["per_million_Tory"] == pytest.approx(1e6 * tories.count("w7") / len(tories))


@pytest.mark.parametrize("question", [bnglove.differences, bnglove.trends])
def test_the_bits_do_not_depend_on_threads_or_on_the_order_of_documents(corpus, question):
    column = "town" if question is bnglove.differences else "year"
    expected = numbers_of(question(corpus, column, threads=1))
    assert numbers_of(question(corpus, column, threads=3)) == expected
    shuffled = corpus.subset(np.random.default_rng(0).permutation(len(corpus)))
    assert numbers_of(question(shuffled, column)) == expected


def test_the_names_of_the_groups_do_not_matter(corpus):
    renamed = [{"Bath": 3, "York": 1, "Hull": 2}[town] for town in corpus.metadata["town"]]
    first, second = bnglove.differences(corpus, "town"), bnglove.differences(corpus, renamed)
    assert first.p_value == pytest.approx(second.p_value, rel=1e-3)
    assert list(second.per_million) == [1, 2, 3]


def test_chosen_words_get_the_same_test(result, corpus):
    chosen = bnglove.differences(corpus, "party", independent="speaker", words=["w9", "w0", "w9"])
    assert chosen.words == ["w9", "w0"]
    for word, numbers in numbers_of(chosen).items():
        assert numbers == pytest.approx(numbers_of(result)[word], rel=1e-4)


def test_phrases_are_tokenised_as_the_corpus_was(corpus):
    texts = [" ".join(tokens).replace("w0 ", "Social Security ") for tokens in corpus]
    tokenizer = bnglove.Tokenizer(lowercase=True)
    read = bnglove.read_texts(texts, tokenizer=tokenizer, metadata=corpus.metadata)
    for each in (read, read.with_phrases(["social security"])):
        found = bnglove.differences(each, "party", words=["Social Security", "w9"])
        assert found.discoveries == ["social_security"]
        passage = found.explain("social security").passages["Whig"][0]
        assert "security" not in passage.after


def test_rare_and_one_sided_words_are_untested(corpus):
    documents = [[*tokens, "whiggery" if n >= 120 else "w9"] for n, tokens in enumerate(corpus)]
    documents[0].append("hapax")
    parties = corpus.metadata["party"]
    found = bnglove.differences(documents, parties)
    assert found.untested == ["whiggery", "hapax"]
    assert np.isnan(found.explain("hapax").p_value)
    with pytest.raises(KeyError, match="w10"):
        found.explain("w10x")

    with pytest.warns(UserWarning, match="not tested") as caught:
        found = bnglove.differences(documents, parties, words=["whiggery", "whigery"])
    assert "never occur: 'whigery'" in str(caught[0].message)
    assert (found.words, found.discoveries, len(found.table())) == ([], [], 0)
    assert found.untested == ["whiggery", "whigery"]


def test_documents_that_are_left_out_are_counted(corpus):
    documents, parties = list(corpus), list(corpus.metadata["party"])
    more = [[], documents[1][::-1], documents[2][::-1], documents[3][::-1]]
    with pytest.warns(UserWarning, match="left out") as caught:
        found = bnglove.differences(documents + more, [*parties, "Tory", None, "", "Green"])
    assert found.left_out == {"no value": 2, "empty": 1, "small group": 1}
    assert "'Green' has 1" in str(caught[0].message)
    assert "2 of the 244 documents have no value" in str(caught[1].message)
    assert numbers_of(found) == numbers_of(bnglove.differences(documents, parties))


def test_copies_count_once_whatever_their_labels(corpus):
    numbers = np.r_[np.arange(240), np.zeros(50, int)]
    repeated = corpus.subset(numbers)
    expected = bnglove.differences(corpus, "party", fit=true_vectors())
    found = bnglove.differences(repeated, "party", fit=true_vectors(), words=expected.words)
    assert found.distance == pytest.approx(expected.distance, abs=0.02)

    rng = np.random.default_rng(0)
    repeated.metadata.update(town=rng.integers(2, size=290), speaker=rng.integers(60, size=290))
    first, second = (
        bnglove.differences(each, "town", independent="speaker")
        for each in (repeated, repeated.subset(rng.permutation(290)))
    )
    assert numbers_of(first) == numbers_of(second)


def test_doubtful_input_gets_a_warning(corpus):
    parties, documents = corpus.metadata["party"], list(corpus)
    with pytest.warns(UserWarning, match="'None' in by was taken as a group"):
        bnglove.differences(documents, ["None"] * 10 + list(parties[10:]))
    with pytest.warns(UserWarning, match="10 documents have no value for independent"):
        bnglove.differences(corpus, parties, independent=[None] * 10 + list(range(230)))
    with pytest.warns(UserWarning, match="vectors for only 47%"):
        bnglove.differences(
            corpus, parties, fit=bnglove.Embedding(np.eye(30), true_vectors().words[:30])
        )


def test_columns_may_come_from_pandas(corpus):
    frame = pd.DataFrame(corpus.metadata)
    expected = numbers_of(bnglove.trends(corpus, "year", adjust_for="town"))
    days = pd.to_timedelta(frame["year"], unit="D")
    for covariates in (frame["town"], frame[["town"]]):
        assert numbers_of(bnglove.trends(corpus, days, adjust_for=covariates)) == expected


def test_a_word_that_was_not_asked_about_can_be_explained(result, corpus):
    chosen = bnglove.differences(corpus, "party", independent="speaker", words=["w9"])
    explanation = chosen.explain("w0")
    assert explanation.p_value == pytest.approx(result.explain("w0").p_value, rel=1e-4)
    assert np.isnan(explanation.q_value)


def test_a_covariate_may_absorb_a_change(corpus):
    found = bnglove.trends(corpus, "year", adjust_for="party", independent="document")
    assert len(found.words) == 120
    assert found.p_value[np.isin(found.words, TARGETS[:5])].min() > 0.01
    assert np.mean(found.p_value < 0.05) < 0.1


def test_a_time_that_most_documents_share_keeps_its_name():
    times = np.r_[np.arange(300), np.full(700, 1000)]
    corpus = corpus_of(changed(times == 1000), 0, 10)
    found = bnglove.trends(corpus, times, words=["w0"], independent="document")
    assert found._study.design.labels[-1] == 1000
    assert found.discoveries == ["w0"]


def test_explanations_show_the_senses(result, corpus):
    explanation, documents = result.explain("w1", topn=5), list(corpus)
    for sense, party in enumerate(["Tory", "Whig"]):
        assert set(explanation.contexts[party]) <= topic_words(1, sense)
        assert len(set(explanation.neighbours[party]) & topic_words(1, 1 - sense)) == 0
        assert "w1" not in explanation.neighbours[party].labels
        passages = explanation.passages[party]
        assert len({passage.metadata["speaker"] for passage in passages}) == 3
        for passage in passages:
            tokens, at = documents[passage.document], passage.position
            assert passage.metadata["party"] == party
            assert passage.text.split() == tokens[max(at - 12, 0) : at + 13]
            assert len(set(passage.before) & topic_words(1, sense)) >= 3
    assert "Telling contexts: t1_" in repr(explanation)
    assert explanation.path is explanation.turning_point is None


def test_a_trend_has_a_path_and_a_turning_point(trend):
    explanation = trend.explain("w1", topn=5)
    point, path = explanation.turning_point, explanation.path
    assert point == trend.turning_points["w1"]
    assert 1945 < point.low <= 1960 <= point.high < 1975
    assert set(explanation.contexts["after"]) <= topic_words(1, 1)
    assert path.high[0] < 0 < path.low[-1]
    assert (path.columns["first"][0], path.columns["last"][-1]) == (1900, 2019)
    assert trend.table().set_index("word").loc["w1", "turning_point"] == point.value


@pytest.mark.parametrize("step", ["D", "h"])
def test_many_dates(step):
    dates = pd.Series(pd.date_range("2020-01-01", periods=600, freq=step), name="posted")
    found = bnglove.trends(corpus_of(changed(np.arange(600) >= 300), 1), dates, words=["w0"])
    point = found.turning_points["w0"]
    assert isinstance(point.value, datetime.date)
    assert (
        dates[270] < pd.Timestamp(point.low) <= dates[300] <= pd.Timestamp(point.high) < dates[330]
    )
    assert "changes with posted, from 2020-01-01" in found.method
    found.explain("w0").plot().savefig(io.BytesIO())


def test_vectors_may_come_from_a_fit(corpus):
    for fit in (bnglove.fit(corpus, max_dims=12), true_vectors()):
        assert set(bnglove.differences(corpus, "party", fit=fit).discoveries[:5]) == CHANGED


def test_a_long_text_is_sampled_for_its_vectors(corpus, monkeypatch):
    monkeypatch.setattr(contexts, "_MOST_TOKENS", 2**15)
    assert set(bnglove.differences(corpus, "party").discoveries[:5]) == CHANGED


def test_a_result_can_be_pickled(trend):
    assert repr(pickle.loads(pickle.dumps(trend)).explain("w0")) == repr(trend.explain("w0"))


def test_the_method_describes_this_analysis(corpus):
    found = bnglove.differences(corpus, "town", independent="speaker", adjust_for="year", fdr=0.1)
    for part in (
        "120 words",
        "3 groups by town",
        "adjusting for year",
        "60 values of 'speaker'",
        "at 10%",
    ):
        assert part in found.method


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "parti"}, "by='parti' is not among the corpus's metadata.*did you mean 'party'"),
        ({"by": ["Whig"] * 240}, r"only one group with any text \('Whig'\)"),
        ({"by": [0, 1]}, "2 values for 240 documents"),
        ({"by": [None] * 240}, "no document has a value"),
        ({"by": range(240)}, "240 groups, and the limit is 100"),
        ({"independent": "town"}, "needs at least 4 independent.*'Tory' has 3.*of 'town'"),
        ({"adjust_for": ["town", "year"]}, "'year' in adjust_for= determines the group"),
        ({"adjust_for": "party"}, "'party' in adjust_for= determines the group"),
        ({"adjust_for": {k: np.arange(240).astype(str) for k in "ab"}}, "300 categories"),
        ({"words": []}, "is empty"),
        ({"min_count": 10**6}, "leaves no word"),
        ({"fdr": 5}, "fdr"),
        ({"fit": bnglove.Embedding(np.eye(2), ["a", "w0"])}, "vectors for only 0%"),
    ],
)
def test_bad_questions_about_groups(corpus, options, message):
    with pytest.raises(ValueError, match=message):
        bnglove.differences(corpus, **{"by": "party"} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": "town"}, "must hold numbers or dates, and it has 'Bath'"),
        ({"over": [1999] * 240}, "only one value, 1999"),
        ({"independent": "town"}, "at least 8 independent.*3 values of 'town'"),
        ({"adjust_for": "year"}, "determines the time"),
    ],
)
def test_bad_questions_about_time(corpus, options, message):
    with pytest.raises(ValueError, match=message):
        bnglove.trends(corpus, **{"over": "year"} | options)


def test_too_little_text():
    with pytest.raises(ValueError, match="no tokens"):
        bnglove.trends([], [])
    with pytest.raises(ValueError, match="too little text: 0 word"):
        bnglove.differences([["a", str(n)] for n in range(10)], [0, 1] * 5)


@pytest.mark.slow
def test_the_state_of_the_union(data_folder):
    """The findings of docs/state-of-the-union.md."""
    corpus = bnglove.read_corpus(data_folder / "data/en/sotu.tsv.xz")
    found = bnglove.trends(corpus, "year", independent="president", min_count=50)
    iron, security = found.explain("iron"), found.explain("security")
    assert "iron" in found.discoveries[:20]
    assert "nuclear" not in found.discoveries
    assert (iron.contexts["after"].labels[0], security.contexts["after"].labels[0]) == (
        "curtain",
        "social",
    )
    assert security.p_value < 1e-6  # the shift that all words share is no part of its noise
    assert security.turning_point.low <= 1935 <= security.turning_point.high


def test_a_korean_word_that_is_several_tokens_is_flagged():
    corpus = bnglove.read_texts(["영화가 재미있다", "정말 재미있었다"], tokenizer="korean")
    text = Concordance.of(corpus._content, np.arange(2), tokenizer_of(corpus))
    with pytest.warns(UserWarning, match="ask for '재미있'"):
        assert len(text.find("재미있다").places) == 1
    assert len(text.find("재미있").places) == 2


def test_a_pattern_or_a_concept_is_tested_as_one_word(corpus, result):
    """Its words are spellings of one word, which are chosen at random."""
    rng, word = np.random.default_rng(0), TARGETS[0]
    spellings = ["Flucht", "Fluchten", "Fluchtweg"]
    texts = [
        " ".join(rng.choice(spellings) + "," if token == word else token for token in tokens)
        for tokens in corpus
    ]
    written = bnglove.read_texts(texts, metadata=dict(corpus.metadata))
    entries = ["flucht*", {"flight": ["Flucht", "fluchtw*", "fluchten", "exil*"]}]
    with pytest.warns(UserWarning, match="never occur: 'exil\\*'"):
        pooled = bnglove.differences(written, "party", independent="speaker", words=entries)

    assert pooled.words == pooled.discoveries[:2] == ["flucht*", "flight"]
    assert pooled.settings["words"] == entries
    assert sorted(pooled.matched["flight"]) == ["flucht", "fluchten", "fluchtweg"]
    row = result.words.index(word)
    assert pooled.frequency.tolist() == [result.frequency[row]] * 2
    assert pooled.distance == pytest.approx(result.distance[row], rel=0.2)

    explanation = pooled.explain("flight")
    for group, passages in explanation.passages.items():
        assert not {*explanation.neighbours[group].labels} & {*pooled.matched["flight"]}
        assert all(each.quotation[1] in spellings for each in passages)
        assert all(each.text in texts[each.document] for each in passages)
