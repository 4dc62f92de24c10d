"""What a fit takes over from `init`."""

import pickle

import numpy as np
import pytest

import bnglove
from tests.helpers import topic_documents

DOCUMENTS = topic_documents(300, seed=0, n_words=100, n_topics=5)


def widths(fit):
    pairs = np.reshape(sorted(fit.words), (-1, 2))
    return np.ptp([fit.similarity_interval(*pair) for pair in pairs], axis=1)


def interrupted(source, **options):
    def interrupt(round_):
        raise KeyboardInterrupt

    with pytest.raises(bnglove.FitInterrupted) as caught:
        bnglove.fit(source, callback=interrupt, **options)
    return caught.value.fit


@pytest.fixture(scope="module")
def whole():
    return bnglove.fit(DOCUMENTS)


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_resumed_fit_has_the_intervals_of_one_that_never_stopped(whole, is_finished, tmp_path):
    (whole if is_finished else interrupted(DOCUMENTS)).save(
        tmp_path / "fit", folds=is_finished or None
    )
    saved = bnglove.load(tmp_path / "fit")
    resumed = bnglove.fit(saved.model.counts, init=saved)
    assert widths(resumed) == pytest.approx(widths(whole), rel=0.15)
    assert resumed.notes == whole.notes


def test_an_interrupted_fit_has_its_intervals_once_saved(tmp_path):
    (so_far := interrupted(DOCUMENTS)).save(tmp_path / "fit")
    assert widths(bnglove.load(tmp_path / "fit")) == pytest.approx(widths(so_far))


def test_counts_that_lost_their_folds_are_refused(whole, tmp_path):
    whole.save(tmp_path / "fit")
    for bare in (bnglove.load(tmp_path / "fit"), pickle.loads(pickle.dumps(whole))):
        assert widths(bare) == pytest.approx(widths(whole))
        for init in (bare, None):
            with pytest.raises(ValueError, match="give the text in their place"):
                bnglove.fit(bare.model.counts, init=init)
    assert widths(bnglove.fit(DOCUMENTS, init=bare)) == pytest.approx(widths(whole), rel=0.15)


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")
def test_an_unfinished_fit_passes_on_its_search():
    options = {"max_dims": 2, "max_clusters": 3, "tol": 0.001, "likelihood": "sampled"}
    resumed = bnglove.fit(DOCUMENTS, init=interrupted(DOCUMENTS, **options))
    assert resumed.converged
    assert resumed.settings.items() >= options.items()
    assert bnglove.fit(DOCUMENTS, init=resumed).n_dims > 2


def test_given_options_of_counting_are_passed_on_and_suited_ones_are_not():
    corpus = bnglove.Corpus(DOCUMENTS * 2, metadata={"who": np.arange(600) % 50})
    given = {"min_count": 9, "subsample": None, "independent": "who"}
    earlier = bnglove.fit(corpus.subset(slice(100)), keep_copies=True, **given)
    later = bnglove.fit(corpus, init=earlier)
    settings = later.model.counts.settings
    assert settings.items() >= given.items()
    assert "copies_left_out" not in settings
    assert settings["window"] == 20 > earlier.model.counts.settings["window"]

    narrow = bnglove.fit(DOCUMENTS, init=earlier, weights=[2, 1])
    assert bnglove.fit(DOCUMENTS, init=narrow).model.counts.settings["weights"] == [2, 1]
    assert bnglove.fit(DOCUMENTS, init=narrow, window=3).model.counts.settings["window"] == 3


def test_new_words_are_placed_from_counts_like_the_fits(tmp_path):
    options = {"weights": [3, 2, 1], "window": 3, "binary": True, "subsample": 0.01}
    fit = bnglove.fit(DOCUMENTS, max_words=90, **options)
    plain, alike = bnglove.count(DOCUMENTS), bnglove.count(DOCUMENTS, **options)
    np.testing.assert_array_equal(fit.place(plain).mean, fit.place(alike).mean)
    short = fit.place(bnglove.count(DOCUMENTS[:5], min_count=1)).model.counts.settings
    assert (short["window"], short["subsample"]) == (3, None)
    plain.save(tmp_path / "counts")
    with pytest.raises(ValueError, match="differ from those of the fit in window"):
        fit.place(bnglove.load(tmp_path / "counts"))
