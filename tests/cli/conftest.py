import numpy as np
import pytest

import bnglove

TOPICS = [
    ["Cat", "dog", "pet", "fur", "=1+1", "猫"],
    ["bank", "loan", "cash", "debt", "\x1b[2J", "金"],
]


@pytest.fixture(scope="session")
def documents():
    rng = np.random.default_rng(0)
    return [[*map(str, rng.choice(TOPICS[n % 2], 10)), "the"] for n in range(80)]


@pytest.fixture(scope="session")
def fit(documents):
    return bnglove.fit(bnglove.count(documents))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write, documents, fit):
    """Work in a folder that holds text.txt, and its counts, fit and vectors."""
    monkeypatch.chdir(tmp_path)
    write("".join(" ".join(tokens) + "\n" for tokens in documents))
    fit.save("my.fit")
    fit.model.counts.save("my.counts")
    fit.embedding.save("my.vectors")
