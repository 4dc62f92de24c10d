"""`senses`, where each use's sense is known."""

import zipfile

import numpy as np
import pytest

import bnglove
from bnglove.embedding.geometry import unit_vectors

N_TOPICS, WORDS_A_TOPIC, N_DOCUMENTS, REACH = 30, 8, 240, 25
TOPIC_WORDS = np.array([f"t{t}x{n}" for t in range(N_TOPICS) for n in range(WORDS_A_TOPIC)])
DOCUMENTS = np.arange(N_DOCUMENTS)
IS_LATE, SPEAKERS = DOCUMENTS >= 120, DOCUMENTS // 4


def passage(rng, word, topic):
    topics = np.where(rng.random(2 * REACH) < 0.5, rng.integers(N_TOPICS, size=2 * REACH), topic)
    tokens = TOPIC_WORDS[WORDS_A_TOPIC * topics + rng.integers(WORDS_A_TOPIC, size=2 * REACH)]
    return [*tokens[:REACH].tolist(), word, *tokens[REACH:].tolist()]


def text_of(topics, seed=0):
    """Each document uses each word once, in its topic for that document, and then rambles."""
    rng = np.random.default_rng(seed)
    documents = []
    for number in DOCUMENTS:
        uses = [(word, each[number]) for word, each in topics.items() if each[number] >= 0]
        uses += [("anywhere", topic) for topic in rng.integers(N_TOPICS, size=10)]
        documents.append([token for use in uses for token in passage(rng, *use)])
    metadata = {"party": np.where(IS_LATE, "Whig", "Tory"), "year": 1900 + DOCUMENTS // 2}
    metadata |= {"speaker": SPEAKERS, "town": np.array(["Bath", "York"])[SPEAKERS % 2]}
    return bnglove.Corpus(documents, metadata=metadata)


def vectors():
    rng = np.random.default_rng(0)
    centres = np.repeat(unit_vectors(rng.normal(size=(N_TOPICS, 48))), WORDS_A_TOPIC, axis=0)
    return bnglove.Embedding(centres + rng.normal(0, 0.05, centres.shape), TOPIC_WORDS.tolist())


_DRAWS = np.random.default_rng(1).random((3, N_DOCUMENTS))
TOPICS = {
    "bank": (_DRAWS[0] < 0.3) * 1,
    "mole": 2 + (3 * _DRAWS[1]).astype(int),
    "oxygen": np.full(N_DOCUMENTS, 5),
    "web": 6 + IS_LATE * (_DRAWS[2] < 0.6),
    "quirk": 8 + (SPEAKERS < 2),
    "rare": np.where(DOCUMENTS % 12, -1, 10 + DOCUMENTS % 24 // 12),
    "narrow": np.where(SPEAKERS < 2, 12, -1),
}
WORDS = [*TOPICS, "anywhere"]


@pytest.fixture(scope="module")
def text():
    return text_of(TOPICS)


def asked(text, words=WORDS, **options):
    return bnglove.senses(text, words, **{"fit": vectors(), "independent": "speaker"} | options)


@pytest.fixture(scope="module")
def plain(text):
    return asked(text)


@pytest.fixture(scope="module")
def by_party(text):
    return asked(text, by="party")


def test_each_word_gets_its_number_of_senses_or_the_reason(plain):
    assert plain.words == WORDS
    assert plain.n_senses.tolist() == [2, 3, 1, 2, 1, 1, 1, 1]
    reasons = dict(zip(WORDS, plain.reason, strict=True))
    assert not reasons["bank"]
    assert "one meaning" in reasons["oxygen"]
    assert "fewer than 30 uses" in reasons["rare"]
    assert "any word" in reasons["anywhere"]
    assert reasons["rare"] in repr(plain.explain("rare"))
    assert np.isnan(plain.p_value).all()
    assert not plain.discoveries
    assert "false discovery" not in plain.method
    assert plain.table()["word"][0] == "mole"


def test_the_labels_are_the_true_senses_in_the_order_of_the_corpus(plain, text):
    np.testing.assert_array_equal(plain.labels("bank"), TOPICS["bank"])
    np.testing.assert_allclose(plain.probabilities("mole").sum(axis=1), 1)
    assert plain.positions("mole").tolist() == [[n, d.index("mole")] for n, d in enumerate(text)]
    value, low, high = plain.shares["bank", 1]
    assert low < TOPICS["bank"].mean() < high
    assert value == pytest.approx(TOPICS["bank"].mean(), abs=0.02)


def test_one_or_two_sources_cannot_make_a_sense():
    text = text_of({"quirk": 8 + (DOCUMENTS < 60)})
    for n_sources, n_senses in ((1, 1), (2, 1), (6, 2)):
        sources = np.where(DOCUMENTS < 60, DOCUMENTS % n_sources, DOCUMENTS // 2)
        assert asked(text, "quirk", independent=sources).n_senses.tolist() == [n_senses]
    assert "few independent" in asked(text, "quirk", independent=DOCUMENTS % 2).reason[0]


def test_copies_cannot_make_a_sense():
    documents = list(text_of({"quirk": 8 + (DOCUMENTS < 1)}))
    assert asked(documents + documents[:1] * 100, "quirk", independent=None).n_senses[0] == 1


def test_a_function_word_keeps_one_sense(text):
    grammar = ["the", "of", "and"] * 150
    documents = [[{"bank": "may"}.get(t, t) for t in tokens] + grammar for tokens in text]
    with pytest.warns(match="has vectors for only"):
        assert asked(documents, "may", independent=None).reason == ["it is a function word"]


def test_labels_threads_and_the_order_of_documents_have_no_part_in_the_senses(plain, text):
    backward = bnglove.Corpus(list(text)[::-1], metadata={"speaker": SPEAKERS[::-1]})
    for other in (asked(text, by="town", threads=3), asked(text, over="year"), asked(backward)):
        np.testing.assert_array_equal(other.embedding.vectors, plain.embedding.vectors)


def test_a_groups_own_sense_is_found_with_its_share(by_party):
    assert by_party.discoveries == ["web"]
    row, truth = WORDS.index("web"), (TOPICS["web"][IS_LATE] == 7).mean()
    assert (by_party.sense[row], by_party.contrast[row]) == (0, "Tory minus Whig")
    assert by_party.low[row] < truth < by_party.high[row]
    assert by_party.shares["web", 1, "Whig"][0] == pytest.approx(truth, abs=0.02)
    absent, low, high = by_party.shares["web", 1, "Tory"]
    assert absent < 0.02
    assert (low, high) == pytest.approx((0, 1.645**2 / (30 + 1.645**2)), abs=1e-3)  # 30 speakers
    assert np.isnan(by_party.p_value).tolist() == (by_party.n_senses == 1).tolist()
    assert by_party.q_value[row] == pytest.approx(3 * by_party.p_value[row])
    assert "Simes" in by_party.method


def test_an_explanation_shows_each_sense(by_party):
    found = by_party.explain("web", 4, passages=2)
    for sense, topic in enumerate(["t6x", "t7x"]):
        shown = found.contexts[sense].labels + found.neighbours[sense].labels
        assert [word[:3] for word in shown] == [topic] * 8
        assert [TOPICS["web"][each.document] for each in found.passages[sense]] == [6 + sense] * 2
    assert found.shares[1, "Whig"] == by_party.shares["web", 1, "Whig"]
    assert "Sense 1: " in found._repr_html_()
    assert len(found.plot().axes) == 3
    assert np.isnan(by_party.explain("t0x0").q_value)


def test_a_sense_is_gained_or_lost_in_its_period():
    text = text_of({"web": 6 + IS_LATE * (_DRAWS[2] < 0.8), "bank": TOPICS["bank"]})
    found = asked(text, ["web", "bank"], over="year", periods=20)
    assert found.discoveries == ["web"]
    assert found.table()[["gained", "lost"]].to_numpy().tolist() == [
        ["1 (1960–1979)", ""],
        [""] * 2,
    ]
    assert found.contrast[0] == "from 1960 minus before"
    assert found.plot().axes
    turned = asked(text, ["web"], over=3000 - text.metadata["year"] + 19, periods=20)
    assert (turned.explain("web").gained, turned.explain("web").lost) == ({}, {1: "1060–1079"})


def test_a_few_uses_before_its_period_do_not_date_a_sense():
    is_early = (DOCUMENTS >= 100) & (DOCUMENTS < 106)
    text = text_of({"web": 6 + (IS_LATE * (_DRAWS[2] < 0.8) | is_early)})
    found = asked(text, ["web"], over="year", periods=20).explain("web")
    share, low, _ = found.shares[1, "1940–1959"]
    assert (share > 0.1, low) == (True, 0)
    assert found.gained == {1: "1960–1979"}


def test_with_groups_and_times_only_a_gap_that_moves_is_found():
    apart = 2 + IS_LATE * (SPEAKERS % 2) * (_DRAWS[1] < 0.9)
    text = text_of({"web": TOPICS["web"], "apart": apart})
    found = asked(text, ["web", "apart"], by="town", over="year")
    assert found.discoveries == ["apart"]
    assert found.explain("apart").shares.settings["label"] == ("sense", "group", "period")


def test_a_covariate_can_explain_a_difference(text):
    groups = np.where(SPEAKERS % 5, IS_LATE, ~IS_LATE)
    assert asked(text, "web", by=groups).discoveries == ["web"]
    assert asked(text, "web", by=groups, adjust_for="party").p_value[0] > 0.05


def test_intervals_cover_and_random_groups_differ_by_chance_when_speakers_have_habits():
    rng = np.random.default_rng(0)
    habits = rng.beta(1, 2, (40, 60))[:, SPEAKERS]
    topics = {f"w{n}": n % 15 * 2 + (rng.random(240) < each) for n, each in enumerate(habits)}
    found = asked(text_of(topics), list(topics), by="town")
    assert (found.n_senses == 2).all()
    ends = np.array([found.shares[w, 1, town][1:] for w in topics for town in ("Bath", "York")])
    assert 0.8 <= np.mean((ends[:, 0] < 1 / 3) & (ends[:, 1] > 1 / 3)) <= 0.97
    assert np.mean(found.p_value < 0.1) <= 0.2
    assert not found.discoveries


def test_new_text_gets_the_same_sense_before_and_after_saving(plain, text, tmp_path):
    plain.save(tmp_path / "my.senses")
    loaded = bnglove.load(tmp_path / "my.senses", mmap=True)
    assert (loaded.words, loaded.n_senses.tolist()) == (WORDS, plain.n_senses.tolist())
    np.testing.assert_array_equal(loaded.embedding.vectors, plain.embedding.vectors)
    for number, tokens in enumerate(list(text)[:5]):
        for source in (plain, loaded):
            found = source.in_context("bank", " ".join(tokens))
            np.testing.assert_allclose(
                found.probabilities, plain.probabilities("bank")[number], 1e-4
            )
            nearest = plain.embedding.most_similar([found.vector], topn=1)[0][0]
            assert nearest == f"bank#{found.sense}" == f"bank#{TOPICS['bank'][number]}"
    alone = loaded.in_context("bank", ["an", "unknown", "bank"]).probabilities
    assert alone == pytest.approx([0.7, 0.3], abs=0.06)
    with zipfile.ZipFile(tmp_path / "my.senses") as archive:  # the vectors, and no room for text
        assert sum(each.file_size for each in archive.infolist()) < 4 * (48 + 64) * (240 + 50)


def test_a_concept_has_senses_too(text):
    found = asked(text, {"both": ["oxy*", "quirk"]})
    assert found.n_senses.tolist() == [2]
    first, second = (found.in_context("both", t).sense for t in ("oxygen t5x0", "t8x1 quirk"))
    assert {first, second} == {0, 1}


def test_the_default_vectors_and_words_serve(text):
    found = bnglove.senses(text, min_count=200)
    assert "rare" in found.untested
    assert found.n_senses[[found.words.index(w) for w in WORDS[:3]]].tolist() == [2, 3, 1]
    assert found.in_context("rare", "t10x0 rare").probabilities.tolist() == [1]


def test_differences_say_whether_the_senses_shifted():
    text = text_of({"web": TOPICS["web"], "oxygen": TOPICS["oxygen"], "bank": TOPICS["bank"]})
    documents = [list(tokens) for tokens in text]
    for tokens in documents[120:]:  # new company from the same topic
        tokens[tokens.index("oxygen") + 1] = "t5x0"
    options = {"words": ["web", "oxygen", "bank"], "fit": vectors(), "independent": SPEAKERS}
    found = bnglove.differences(documents, IS_LATE, **options)
    assert found.senses_shifted == [True, False, None]
    assert found.table()["senses_shifted"].isna().tolist() == [False, False, True]


def test_bad_input_is_named(plain, text, tmp_path):
    with pytest.raises(ValueError, match="not among the text's tokens"):
        plain.in_context("bank", "")
    with pytest.raises(KeyError, match="t0x0"):
        plain.in_context("t0x0", "t0x0 t0x1")
    with pytest.raises(KeyError, match="bnak"):
        plain.labels("bnak")
    with pytest.raises(ValueError, match="none of the words"):
        asked(text, "bnak")
    with pytest.raises(TypeError, match="say what to compare"):
        asked(text, adjust_for="town")
    with pytest.raises(ValueError, match="no tokens"):
        bnglove.senses([[], []])
