"""The sums over whole rows through PyTorch."""

from functools import partial

import pytest

from bnglove.gpu import Device, TorchBackend
from tests.backends.test_rows import SHAPES, TOLERANCE, check_backend


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(
    ("n_words", "width", "memory"), [*[(*s, None) for s in SHAPES], (300, 9, "1MB")]
)
def test_pytorch_equals_the_oracle(n_words, width, memory, dtype, torch):
    check_backend(partial(TorchBackend, device=Device("cpu", memory)), n_words, width, dtype)
