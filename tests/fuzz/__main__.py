"""Fuzz a reader, with atheris installed: `python -m tests.fuzz vectors|edges|saved [SECONDS]`.

An input that fails is left in the working folder. Add it to the reader's tests.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bnglove"]):
    from tests.fuzz.targets import SAMPLES, TARGETS

name, seconds = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "600"
with tempfile.TemporaryDirectory() as folder:
    corpus = Path(folder, "corpus")
    corpus.mkdir()
    for number, sample in enumerate(SAMPLES[name]):
        (corpus / str(number)).write_bytes(sample)
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=2000"]
    atheris.Setup(
        [name, str(corpus), *limits], lambda data: TARGETS[name](data, Path(folder, "in"))
    )
    atheris.Fuzz()
