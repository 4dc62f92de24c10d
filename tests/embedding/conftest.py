import numpy as np
import pytest

from bnglove import Embedding
from tests.helpers import UNSPACED_WORDS, names


@pytest.fixture
def embedding():
    words = [*names(40), "W1", *UNSPACED_WORDS]
    return Embedding(np.random.default_rng(0).normal(size=(len(words), 4)).astype("f4"), words)
