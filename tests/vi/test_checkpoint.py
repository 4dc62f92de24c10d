import itertools
import shutil

import numpy as np
import pytest

import bnglove
from bnglove.vi import checkpoint
from tests.helpers import KILLED, run_python, two_topics

LIKELIHOODS = ["exact", "sampled"]


@pytest.fixture(autouse=True)
def _save_every_round(monkeypatch):
    monkeypatch.setattr(checkpoint, "_WORK_BETWEEN_SAVES", 0)


def essence(fit):
    trace = [(state.iteration, state.elbo) for state in fit.trace]
    return fit.mean.tobytes(), fit.sd.tobytes(), fit.elbo, fit.converged, fit.notes, trace


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("dims", [3, 27])
def test_every_checkpoint_leads_to_the_same_result(likelihood, dims, tmp_path):
    counts = bnglove.simulate(150, dims, 3, mean_count=200 if dims > 3 else 1).counts
    path, copies, numbers = tmp_path / "checkpoint", {}, itertools.count()

    def keep_a_copy(state):
        if path.exists() and path.read_bytes() not in copies:
            copies[path.read_bytes()] = shutil.copy(path, tmp_path / str(next(numbers)))

    options = {"likelihood": likelihood, "max_dims": 40}
    expected = essence(bnglove.fit(counts, **options))
    assert (
        essence(bnglove.fit(counts, checkpoint=path, callback=keep_a_copy, **options)) == expected
    )
    assert len(copies) >= 3

    for copy in [*copies.values(), path]:
        rounds = []
        resumed = bnglove.fit(counts, checkpoint=copy, callback=rounds.append, threads=1, **options)
        assert essence(resumed) == expected
        assert len(rounds) < len(resumed.trace)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_it_goes_on_after_kill_9(likelihood, planted, tmp_path):
    planted.counts.save(tmp_path / "counts")
    options = {"likelihood": likelihood, "max_dims": 9}
    program = f"""
        import os, bnglove
        def die(state):
            if state.iteration > 10:
                os.kill(os.getpid(), 9)
        os.chdir({str(tmp_path)!r})
        bnglove.fit(bnglove.load("counts"), checkpoint="saved", callback=die, **{options})
    """
    run_python(program, status=KILLED)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["counts", "saved"]
    resumed = bnglove.fit(planted.counts, checkpoint=tmp_path / "saved", **options)
    assert essence(resumed) == essence(bnglove.fit(planted.counts, **options))


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"max_dims": 5},
        {"likelihood": "sampled"},
        {"tol": 0.1},
        {"counts": two_topics(seed=1)},
    ],
    ids=lambda change: min(change),
)
def test_the_checkpoint_of_another_fit_is_refused_and_kept(change, tmp_path):
    options = {"counts": two_topics(), "checkpoint": tmp_path / "saved", "seed": np.int64(0)}
    bnglove.fit(**options)
    before = (tmp_path / "saved").read_bytes()
    with pytest.raises(ValueError, match=f"is for a fit with other {min(change)};"):
        bnglove.fit(**options | change)
    assert (tmp_path / "saved").read_bytes() == before


def test_other_files_are_never_replaced(write, tmp_path):
    two_topics().save(tmp_path / "counts")
    for path, message in [
        (write("notes"), "not a file that bnglove"),
        (tmp_path / "counts", "Counts"),
    ]:
        before = path.read_bytes()
        with pytest.raises(ValueError, match=message):
            bnglove.fit(two_topics(), checkpoint=path)
        assert path.read_bytes() == before


def test_load_says_what_a_checkpoint_is_for(tmp_path):
    bnglove.fit(two_topics(), checkpoint=tmp_path / "saved")
    with pytest.raises(ValueError, match="is a checkpoint"):
        bnglove.load(tmp_path / "saved")


def test_counts_with_the_same_margins_are_told_apart(tmp_path):
    words, order = two_topics().words, np.arange(16).reshape(2, 8).T.ravel()
    blocks = 5 + 40 * (np.arange(16)[:, None] % 2 == np.arange(16) % 2)
    bnglove.fit(bnglove.Counts(blocks, words), checkpoint=tmp_path / "saved")
    shuffled = bnglove.Counts(blocks[order][:, order], words)
    with pytest.raises(ValueError, match="other counts"):
        bnglove.fit(shuffled, checkpoint=tmp_path / "saved")
