"""With no option but the labels, rows that are not independent give no discoveries."""

from functools import partial

import numpy as np
import pytest

import bnglove
from benchmarks.studies import sources as real_sources
from tests.analysis.senses import N_TARGETS, TARGETS, changed, corpus_of, true_vectors
from tests.corpus.units.sources import rows_of
from tests.helpers import topic_documents


def quick_vectors(corpus):
    """Spare each of several questions its own fit."""
    options = {"min_count": 10, "window": 4, "independent": "document"}
    return bnglove.fit(corpus, max_dims=12, max_clusters=1, **options).embedding


def share_significant(results):
    return np.mean(np.concatenate([each.p_value for each in results]) < 0.05)


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning", "ignore:.*blind to the rest")
@pytest.mark.parametrize("form", ["column", "in order", "shuffled"])
def test_the_paragraphs_of_articles(form):
    articles = np.arange(4000) // 20
    order = np.random.default_rng(0).permutation(4000) if form == "shuffled" else np.arange(4000)
    metadata = {"article": articles} if form == "column" else None
    corpus = bnglove.Corpus(rows_of(articles, own_share=0.4), metadata=metadata).subset(order)
    labels = [
        np.random.default_rng(seed).integers(2, size=200)[articles[order]] for seed in range(3)
    ]
    ask = partial(bnglove.differences, corpus, fit=quick_vectors(corpus))
    assert len(ask(labels[0], independent="document").discoveries) > 20
    results = list(map(ask, labels))
    assert share_significant(results) < 0.06
    assert not any(each.discoveries for each in results)
    assert results[0].units in results[0].method
    assert results[0].units in repr(results[0])


def test_retweets_count_once_when_their_authors_are_named():
    rng, posts = np.random.default_rng(0), rows_of(np.arange(4000), length=25, own_share=0)
    users = np.r_[np.arange(4000) % 600, 2 * np.arange(300)]
    viral = [f"w{n}" for n in rng.permutation(60)[:25]]
    for copies in ([viral] * 300, [[*viral, f"link{n}"] for n in range(300)]):
        found = bnglove.differences(posts + copies, users % 2, independent=users)
        assert found.discoveries == []
        assert "299 repeated" in found.units


@pytest.mark.filterwarnings("ignore:not tested")
def test_the_events_of_a_year_are_no_trend():
    years, speakers = np.arange(480) // 20, np.arange(480) % 20

    def run(seed, independent):
        events = np.random.default_rng(seed).random((24, N_TARGETS))
        asked = {"words": TARGETS, "fit": true_vectors(), "independent": independent}
        return bnglove.trends(corpus_of(events[years], seed, 30), years, **asked)

    assert share_significant([run(0, "document")]) > 0.2
    for independent in (None, speakers):  # 600 tests have a standard error of 0.009
        assert share_significant([run(seed, independent) for seed in range(10)]) < 0.075


def test_a_word_must_pass_under_each_of_two_named_columns(corpus):
    days = np.arange(240) % 30
    both, *each = (
        bnglove.differences(corpus, "party", independent=given)
        for given in ({"speaker": "speaker", "day": days}, "speaker", days)
    )
    assert both.words == each[1].words
    assert (both.p_value >= each[1].p_value * (1 - 1e-4)).all()  # whose weights it has
    assert (both.p_value > each[1].p_value * 1.1).any()
    assert (both.high >= each[1].high - 1e-6).all()
    assert both.settings["independent"] == ["speaker", "day"]
    assert set(both.discoveries[:5]) == set(TARGETS[:5])
    assert "the largest of its p-values" in both.method


def test_too_few_sources_are_refused_with_their_number():
    books = np.arange(900) % 6
    rows = rows_of(books, length=100, n_own=600, own_share=0.4)
    with pytest.raises(ValueError, match=r"too little evidence.*0 has 3, 1 has 3.*6 communities"):
        bnglove.differences(rows, books % 2)
    with pytest.raises(ValueError, match=r"too little evidence.*6 periods"):
        bnglove.trends(rows, books)


@pytest.mark.slow
def test_a_turning_point_among_merged_times_is_covered():
    is_covered = []
    for seed, turn in enumerate([1003, 1207, 1411, 1606]):
        days = np.arange(2560)
        corpus = corpus_of(changed(days >= turn, 10, 0, 1), seed, 150)
        points = bnglove.trends(corpus, days, words=TARGETS[:10], fit=true_vectors()).turning_points
        is_covered += [each.low <= turn <= each.high for each in points.values()]
        assert max(each.high - each.low for each in points.values()) < 120
    assert len(is_covered) == 40
    assert np.mean(is_covered) >= 0.9


def test_the_length_of_the_documents_is_no_difference():
    is_short = np.arange(30_000) % 2
    passages = corpus_of(np.full((30_000, 1), 0.4), 0, 1)
    documents = [
        each[7:14] if short else each for each, short in zip(passages, is_short, strict=True)
    ]
    found = bnglove.differences(documents, is_short, words=TARGETS, fit=true_vectors())
    assert found.discoveries == []
    assert "went on from the other" in found.method


def sentences_of_books(n_books, own_share):
    """Every third sentence names two of its book's ten characters."""
    rng = np.random.default_rng(0)
    books = rng.integers(n_books, size=1200 * n_books)
    rows = rows_of(books, length=14, own_share=own_share)
    for row, book in zip(rows[::3], books[::3], strict=True):
        row += [f"name{book}x{n}" for n in rng.choice(10, 2, replace=False)]
    return rows, books


def test_the_shuffled_sentences_of_a_few_books_are_a_few_units():
    rows, books = sentences_of_books(6, own_share=0.2)
    with pytest.raises(ValueError, match="0 has 3, 1 has 3"):
        bnglove.differences(rows, books % 2)


def test_one_group_that_shows_its_books_is_enough():
    rows, books = sentences_of_books(4, own_share=0.2)
    for row, book in zip(rows, books, strict=True):
        row[:] = [word for word in row if not (book % 2 and word.startswith("name"))]
    with pytest.raises(ValueError, match="0 has 2"):
        bnglove.differences(rows, books % 2)


@pytest.mark.slow
def test_the_plots_of_two_books_are_no_sources():
    rows, plots = sentences_of_books(4, own_share=0)
    rng = np.random.default_rng(1)
    for row, plot in zip(rows, plots, strict=True):
        row += ["he" if rng.random() < (0.2, 0.8)[plot % 2] else "she"]
    found = bnglove.differences(rows, plots % 2)
    assert "communities" in found.units
    assert int(found.units.split()[0]) > 20


@pytest.mark.slow
def test_communities_of_short_rows_do_not_shrink_the_distance():
    articles = np.random.default_rng(0).integers(100, size=4000)
    rows = rows_of(articles, length=15, own_share=0.3)
    for row, article in zip(rows, articles, strict=True):
        row += ["local"] * int(article < 2)
    words = ["w0", "w5", "w20", "local"]
    found, alone = (
        bnglove.differences(rows, articles % 2, words=words, independent=each)
        for each in (None, "document")
    )
    assert "communities" in found.units
    assert found.distance == pytest.approx(alone.distance, abs=1e-5)
    assert (found.low <= alone.low + 1e-6).all()
    assert (found.p_value[-1], found.high[-1]) == (1, 2)
    assert alone.p_value[-1] < 0.001


def test_a_fit_of_one_group_is_refused(tmp_path):
    documents, groups = topic_documents(200, seed=0, n_words=100), np.arange(200) % 2
    bnglove.fit(documents[::2]).save(tmp_path / "fit")
    with pytest.raises(ValueError, match="100% of the 0 documents and 0% of the 1 ones"):
        bnglove.differences(documents, groups, fit=bnglove.load(tmp_path / "fit"))
    assert bnglove.differences(documents, groups, fit=bnglove.fit(documents[:100])).words


@pytest.mark.slow
def test_real_sentences_that_are_shuffled(data_folder):
    corpus, source = real_sources.sentences("AA", 1_000_000)
    articles, rng = corpus.metadata.pop(source), np.random.default_rng(0)
    order = rng.permutation(len(corpus))
    labels = [rng.integers(2, size=articles.max() + 1)[articles[order]] for _ in range(3)]
    results = [bnglove.differences(corpus.subset(order), each) for each in labels]
    assert share_significant(results) < 0.06
    assert not any(each.discoveries for each in results)


@pytest.mark.slow
def test_the_habits_of_unnamed_speakers_are_no_discovery(data_folder):
    """With all their uses, "will" and "herren" differed between these random groups."""
    speeches = bnglove.read_corpus(data_folder / "data/de/bundestag_sample.tsv.xz")
    speakers = np.unique(speeches.metadata.pop("speaker"), return_inverse=True)[1]
    for seed in (0, 2):
        labels = np.random.default_rng(seed).permutation(speakers.max() + 1)[speakers] % 2
        result = bnglove.differences(speeches, labels, min_count=3000)
        assert result.p_value.min() > 1e-4
        assert "At most 1,000 evenly spaced uses" in result.method


@pytest.mark.slow
def test_real_groups_from_their_files(data_folder):
    novels = bnglove.read_corpus(data_folder / "data/en/eltec_novels_sample.tsv.xz")
    found = bnglove.differences(novels, "gender")
    assert len(found.discoveries) < 5  # where single documents give hundreds
    assert "'author'" in found.units

    speeches = bnglove.read_corpus(data_folder / "data/de/bundestag_sample.tsv.xz")
    del speeches.metadata["speaker"]
    two = speeches.subset(np.isin(speeches.metadata["party"], ["AfD", "Grüne"]))
    assert len(bnglove.differences(two, "party").discoveries) >= 130


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning", "ignore:.*blind to the rest")
@pytest.mark.filterwarnings("ignore:.*documents have no value")
def test_sources_with_no_name_in_a_sorted_table_are_not_many_units():
    books = np.arange(2000) // 50
    authors = [None if book in (7, 20, 21) else f"author {book}" for book in books]
    corpus = bnglove.Corpus(rows_of(books, own_share=0.4), metadata={"author": authors})
    result = bnglove.differences(corpus, books % 2, independent="author", fit=quick_vectors(corpus))
    assert result.units.startswith("40 values of 'author'")
    assert not result.discoveries


@pytest.mark.filterwarnings("ignore:.*documents have no value")
@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("are_whole_books", [True, False])
def test_rows_with_no_source_in_a_shuffled_table_join_their_sources(is_named, are_whole_books):
    books = np.random.default_rng(0).permutation(2000) // 50
    is_blank = (books if are_whole_books else np.arange(2000)) % 4 < 2
    metadata = {"author": np.where(is_blank, np.nan, books)}
    corpus = bnglove.Corpus(rows_of(books, own_share=0.4), metadata=metadata)
    result = bnglove.keyness(corpus, books % 2, independent="author" if is_named else None)
    assert 30 <= result._question.design.n_units <= 45
    assert not result.discoveries
