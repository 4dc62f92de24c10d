"""Which units are found, where the sources are known."""

import numpy as np
import pandas as pd
import pytest

import bnglove
from bnglove.corpus.units import search
from bnglove.corpus.units import tokens as tokens_module
from bnglove.corpus.units.columns import UnitColumns
from bnglove.corpus.units.near_copies import originals_of
from bnglove.corpus.units.search import units_of_a_text
from tests.corpus.units.sources import (
    nouns,
    question_units,
    rows_of,
    share_together,
    text_units,
    tokens_of,
)

SOURCES = np.arange(3000) // 15
ROWS = rows_of(SOURCES)
LABELS = np.random.default_rng(0).integers(2, size=200)[SOURCES]
SHUFFLED = np.random.default_rng(0).permutation(3000)
LOOSE_ROWS = rows_of(SOURCES, own_share=0)


def shuffled(rows):
    return [rows[number] for number in SHUFFLED]


def test_retweets_and_reprints_are_copies():
    posts, article = rows_of(np.arange(500), length=14), rows_of([0], 1, 500)[0]
    retweets = [["rt", *posts[n % 5], "https", "t", "co", f"id{n}"] for n in range(100)]
    reprints = [["by", f"w{n}", *article[: 400 + 10 * n]] for n in range(10)]
    originals = originals_of(tokens_of([*posts, *retweets, article, *reprints]), 1)
    assert len(set(originals[:500])) == 500
    assert originals[500:600].tolist() == originals[:5].tolist() * 20
    assert set(originals[600:]) == {600}


def test_texts_that_only_overlap_or_share_few_words_are_no_copies():
    book, rng = rows_of([0], 0, 20_000)[0], np.random.default_rng(0)
    chunks = [book[start : start + 400] for start in range(0, 19_600, 50)]
    assert np.bincount(originals_of(tokens_of(chunks), 1)).max() < 10
    for documents in (rng.choice(list("abcde"), (50, 2000)).tolist(), [["very", "good"]] * 50):
        assert originals_of(tokens_of(documents), 1).tolist() == list(range(50))


def test_a_short_post_of_rare_words_is_a_copy_but_a_long_footer_makes_none():
    originals = originals_of(tokens_of(LOOSE_ROWS + [["w900", "w901", "w902", "w903"]] * 300), 1)
    assert len(set(originals)) == 3001
    assert (
        len(set(text_units(LOOSE_ROWS + [["w900", "w901", "w902", "w903"]] * 9).originals)) == 3009
    )
    (footer,) = rows_of([0], 1, 60)
    originals = originals_of(tokens_of([row[:20] + footer for row in LOOSE_ROWS]), 1)
    assert len(set(originals)) > 2900


def test_copies_are_found_wherever_pieces_end(monkeypatch):
    monkeypatch.setattr(tokens_module, "IDS_A_PIECE", 333)
    articles = rows_of(np.arange(20), length=500)
    originals = originals_of(tokens_of(articles + [each[20:] for each in articles]), 2)
    assert originals.tolist() == list(range(20)) * 2


@pytest.mark.parametrize("independent", [None, "speaker", "document"])
def test_copies_share_a_unit_and_join_no_others(independent):
    speakers = np.arange(3300) % 150
    rows = LOOSE_ROWS + [[*LOOSE_ROWS[0], f"link{n}"] for n in range(300)]
    units = question_units(rows, speakers % 2, independent=independent, speaker=speakers)
    (partition,) = units.partitions
    assert len(set(partition.keys[[0, *range(3000, 3300)]])) == 1
    assert partition.n_units == (150 if independent == "speaker" else 3000)
    assert "300 repeated document(s)" in str(units)


def test_documents_stand_alone_if_their_labels_do():
    labels = np.random.default_rng(0).integers(2, size=3000)
    units = question_units(ROWS, labels, source=SOURCES)
    assert str(units) == "3,000 documents, since related ones share a group only by chance"


def test_the_coarsest_column_that_goes_with_the_label_is_taken():
    rng = np.random.default_rng(0)
    columns = {"page": np.arange(3000) // 5, "day": rng.integers(100, size=3000), "author": SOURCES}
    units = question_units(shuffled(ROWS), LABELS[SHUFFLED], **pd.DataFrame(columns).iloc[SHUFFLED])
    assert str(units).startswith("200 values of 'author', since their documents share a group")
    assert nouns(units) == ["values of 'author'"]


def test_columns_that_restate_the_label_or_are_topics_are_no_units():
    rng = np.random.default_rng(0)
    rating = rng.integers(1, 11, 3000)
    is_good = rating > 5
    columns = {
        "rating": rating,
        "stars": (rating + 1) // 3 + is_good,
        "verdict": np.where(rng.random(3000) < 0.02, "", is_good.astype(str)),
        "likes": rng.integers(100, size=3000) * (rng.random(3000) < 0.1 + 0.2 * is_good),
        "topic": rng.integers(6, size=3000) + 3 * is_good,
    }
    assert nouns(question_units(LOOSE_ROWS, is_good, **columns)) == ["documents"]


def test_a_few_speakers_are_units_if_the_text_shows_them():
    speakers = np.arange(3000) % 6
    units = question_units(rows_of(speakers, n_own=4000), speakers % 2, speaker=speakers)
    assert units.partitions[0].n_units == 6


@pytest.mark.parametrize("order", ["as written", "by label"])
def test_runs_of_rows(order):
    rows = np.argsort(LABELS, kind="stable") if order == "by label" else np.arange(3000)
    units = question_units([ROWS[row] for row in rows], LABELS[rows])
    assert "runs of neighbouring rows" in nouns(units)[0]
    assert share_together(units, SOURCES[rows]) > 0.9
    assert units.partitions[0].n_units > 30


@pytest.mark.parametrize(("length", "least_share"), [(30, 0.6), (300, 0.85)])  # 0.03 by chance
def test_communities_hold_the_sources_in_any_order_and_on_any_threads(length, least_share):
    rows = rows_of(SOURCES, length=length)
    units = question_units(shuffled(rows), LABELS[SHUFFLED])
    assert nouns(units) == ["communities of documents"]
    assert share_together(units, SOURCES[SHUFFLED]) > least_share
    assert units.partitions[0].n_units > 40

    again = question_units(shuffled(rows)[::-1], 1 - LABELS[SHUFFLED][::-1], threads=3)
    assert again.partitions[0].keys[::-1].tolist() == units.partitions[0].keys.tolist()


def test_of_many_short_documents_only_some_are_linked(monkeypatch):
    monkeypatch.setattr(search, "_MOST_SHORT_TEXTS_LINKED", 1500)
    books, labels = SHUFFLED // 75, SHUFFLED // 75 % 2
    labels[np.argsort(tokens_of(rows := rows_of(books)).fingerprints.hashes)[-5:]] = 2  # unlinked
    assert share_together(question_units(rows, labels), books) > 0.85


def test_a_column_of_chapters_does_not_hide_their_books():
    books = np.arange(3000) // 60
    rows, chapters = shuffled(rows_of(books)), SHUFFLED // 10
    units = question_units(rows, books[SHUFFLED] % 2, chapter=chapters)
    assert nouns(units) == ["communities of the values of 'chapter'"]
    assert share_together(units, books[SHUFFLED]) > 0.9


def test_a_few_large_sources_stay_whole_but_topics_with_both_labels_do_not():
    books = np.arange(900) % 6
    rows = rows_of(books, length=100, n_own=600, own_share=0.4)
    assert question_units(rows, books % 2).partitions[0].n_units == 6

    threads = np.arange(900) // 3
    languages = np.char.add(rows_of(threads), (threads // 2 % 2).astype(str)[:, None])
    mixed = np.random.default_rng(0).permutation(900)
    units = question_units(languages[mixed].tolist(), threads[mixed] % 2)
    assert units.partitions[0].n_units > 20


def test_the_sentences_of_a_few_books_in_their_order():
    books = np.arange(12_000) // 2000
    units = question_units(rows_of(books, length=15, n_own=3000, own_share=0.3), books % 2)
    assert str(units).startswith("6 communities of runs of neighbouring rows")


def test_periods_are_units_even_beside_named_ones():
    days, speakers = np.arange(3000) // 10, np.arange(3000) % 40
    asked = rows_of(days, own_share=0.05), days, True
    assert nouns(question_units(*asked, speaker=speakers, era=days // 100)) == ["periods"]
    assert nouns(question_units(*asked, "document")) == ["documents"]
    speaker, period = question_units(*asked, "speaker", speaker=speakers).partitions
    assert (speaker.n_units, period.n_units) == (40, 64)
    assert (np.diff(period.keys) >= 0).all()


def test_a_number_without_events_has_no_periods():
    ratings = np.random.default_rng(0).integers(5, size=3000)
    assert nouns(question_units(LOOSE_ROWS, ratings, True)) == ["documents"]


def test_several_named_columns_cross_or_nest():
    columns = {"speaker": np.arange(3000) % 40, "day": SOURCES, "week": SOURCES // 7}
    for named in (list(columns), pd.DataFrame(columns), columns):
        units = question_units(LOOSE_ROWS, LABELS, independent=named, **columns)
        assert nouns(units) == ["values of 'week'", "values of 'speaker'"]
    with pytest.raises(ValueError, match="did you mean 'day'"):
        question_units(LOOSE_ROWS, LABELS, independent=["speaker", "dya"], **columns)


def test_a_column_called_document_is_used_as_any_other():
    units = question_units(LOOSE_ROWS, LABELS, independent="document", document=SOURCES)
    assert units.partitions[0].n_units == 200


def test_missing_values_do_not_stand_alone():
    speakers = pd.Series(SOURCES, dtype="Int64").mask(SOURCES < 2)
    with pytest.warns(UserWarning, match="30 documents have no value"):
        units = question_units(LOOSE_ROWS, LABELS, independent=speakers.astype(object))
    assert units.partitions[0].n_units == 200
    mixed = speakers.sample(frac=1, random_state=0).astype(object).tolist()
    with pytest.warns(UserWarning, match="30 documents have no value"):
        units = question_units(LOOSE_ROWS, LABELS, independent=mixed)
    assert units.partitions[0].n_units == 198


def test_without_labels_the_most_alike_column_of_many_values_is_taken():
    rng = np.random.default_rng(0)
    columns = {"day": rng.integers(100, size=3000), "party": SOURCES[SHUFFLED] % 5}
    assert nouns(text_units(shuffled(ROWS), **columns)) == ["documents"]
    columns |= {"page": SHUFFLED // 5, "author": SOURCES[SHUFFLED]}
    assert nouns(text_units(shuffled(ROWS), **columns)) == ["values of 'author'"]
    named = text_units(shuffled(ROWS), ["day", "author"], **columns)
    assert nouns(named) == ["values of 'author'", "values of 'day'"]


def test_within_groups_a_few_books_are_units():
    books = SHUFFLED % 6
    corpus = bnglove.Corpus(rows_of(books, n_own=4000), metadata={"book": books})
    asked = tokens_of(corpus), UnitColumns.candidates(corpus), 1
    assert nouns(units_of_a_text(*asked, books % 2)) == ["values of 'book'"]
    assert nouns(units_of_a_text(*asked)) == ["documents"]


def test_without_labels_runs_are_found_but_not_in_a_table_sorted_by_topic():
    assert share_together(text_units(ROWS), SOURCES) > 0.85
    by_topic = rows_of(np.arange(3000) // 600, n_own=1500)
    for rows in (by_topic, LOOSE_ROWS, [[], []], [["a"]]):
        assert nouns(text_units(rows)) == ["documents"]
