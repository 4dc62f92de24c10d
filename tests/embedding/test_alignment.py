import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import bnglove
from tests.helpers import names

RNG = np.random.default_rng(0)
VECTORS, TURN = RNG.normal(size=(50, 6)), np.linalg.qr(RNG.normal(size=(6, 6)))[0]
OLD = bnglove.Embedding(VECTORS[:40], names(40))


def test_it_is_scipys_solution_on_the_shared_words():
    noisy = (VECTORS + np.random.default_rng(1).normal(size=(50, 6))) @ TURN
    new = bnglove.Embedding(noisy[::-1], names(50)[::-1])
    expected = noisy @ orthogonal_procrustes(noisy[:40], VECTORS[:40])[0]
    np.testing.assert_allclose(new.align_to(OLD)[names(50)], expected, atol=1e-12)


def test_a_narrower_one_keeps_its_cosines_and_a_wider_one_loses_what_is_new():
    narrow = bnglove.Embedding(VECTORS[:, :4].astype("f4"), names(50))
    aligned = narrow.align_to(OLD)
    assert (aligned.vectors.shape, aligned.vectors.dtype) == ((50, 6), np.float32)
    assert aligned.similarity("w1", "w45") == pytest.approx(
        narrow.similarity("w1", "w45"), abs=1e-6
    )

    old = bnglove.Embedding(np.linalg.qr(VECTORS)[0][:, :4], names(50))
    wide = bnglove.Embedding(np.linalg.qr(VECTORS)[0] @ TURN, names(50))
    np.testing.assert_allclose(wide.align_to(old).vectors, old.vectors, atol=1e-12)


def test_a_stretch_and_a_shift_are_undone_and_weights_leave_words_out():
    moved = 3 * VECTORS @ TURN + 7
    moved[:5] = 0
    weights = np.r_[np.zeros(5), np.arange(1, 46)]
    aligned = bnglove.Embedding(moved, names(50)).align_to(
        OLD, weights=weights, scale=True, shift=True
    )
    np.testing.assert_allclose(aligned.vectors[5:], VECTORS[5:], atol=1e-12)


def test_faults_are_named():
    with pytest.raises(ValueError, match=r"share 3 word\(s\)"):
        bnglove.Embedding(VECTORS[:3], names(3)).align_to(OLD)
    with pytest.raises(ValueError, match="each of the 40 words"):
        OLD.align_to(OLD, weights=[1, 2])
    with pytest.raises(TypeError, match="must be an Embedding"):
        OLD.align_to(VECTORS)
    ball = bnglove.Embedding(VECTORS / 10, names(50), geometry="poincare")
    with pytest.raises(ValueError, match="a stretch or a shift"):
        ball.align_to(ball, shift=True)
