"""The fuzzer's targets, on their samples and on a few seeded mutations of each."""

import numpy as np
import pytest

from tests.fuzz.targets import SAMPLES, TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_reader_gives_a_sound_result_or_a_value_error(name, tmp_path):
    rng = np.random.default_rng(0)
    for sample in SAMPLES[name]:
        assert TARGETS[name](sample, tmp_path / "input")
        for _ in range(30):
            mutated = np.frombuffer(sample, np.uint8).copy()
            mutated[rng.integers(len(sample), size=2)] = rng.choice(mutated, 2)
            TARGETS[name](mutated.tobytes(), tmp_path / "input")
