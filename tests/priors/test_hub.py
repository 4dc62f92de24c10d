"""`Embedding.from_pretrained`, on the real models."""

import json
import re

import numpy as np
import pytest

import bnglove
from tests.cli.helpers import run, run_json
from tests.helpers import as_text, optional_module

pytestmark = pytest.mark.slow

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TOPICS = [
    ["cat", "dog", "horse", "cow", "sheep", "goat", "pig", "rabbit", "mouse", "lion"],
    ["bank", "loan", "debt", "cash", "money", "credit", "tax", "price", "wage", "profit"],
    ["rain", "snow", "wind", "storm", "cloud", "fog", "frost", "thunder", "sun", "hail"],
]


@pytest.fixture(scope="module", autouse=True)
def library(torch):
    return optional_module("sentence_transformers", "install bnglove[pretrained]")


def test_the_vectors_are_the_librarys_own(library):
    found = bnglove.Embedding.from_pretrained(ENGLISH, ["cat", "social_security", "_"])
    expected = library.SentenceTransformer(ENGLISH).encode(["cat", "social security", "_"])
    assert found.vectors == pytest.approx(expected, abs=1e-5)
    assert found.settings["model"] == ENGLISH


def test_a_multilingual_model_joins_languages():
    found = bnglove.Embedding.from_pretrained(MULTILINGUAL, ["dog", "犬", "money", "돈"])
    assert [found.most_similar(word, topn=1)[0][0] for word in ("犬", "돈")] == ["dog", "money"]


@pytest.mark.filterwarnings("always:the fit has no pretrained", "always:nothing is known")
def test_from_the_command_line(write, tmp_path):
    rng, saved = np.random.default_rng(0), tmp_path / "my.fit"
    text = write(as_text(rng.choice(TOPICS[n % 3], 8) for n in range(300)))
    summary = run_json("fit", text, "--pretrained", ENGLISH, "-o", saved)
    assert summary["prior_trust"] > 0.3
    assert f"--pretrained {ENGLISH}" in run("infer", saved, "kitten").stderr
    assert "is from the model" in run("infer", saved, "kitten", "--pretrained", MULTILINGUAL).stderr
    rows = run_json("infer", saved, "kitten,mortgage", "--pretrained", ENGLISH, "-n", 1)
    assert rows[0]["word"] in TOPICS[0]
    assert rows[1]["word"] in TOPICS[1]


def test_a_command_loads_the_model_once(library, write, tmp_path, monkeypatch):
    rng, load, names = np.random.default_rng(0), library.SentenceTransformer, []
    monkeypatch.setattr(
        library, "SentenceTransformer", lambda name, **how: names.append(name) or load(name, **how)
    )
    text = write(as_text(rng.choice(TOPICS[n % 3], 8) for n in range(300)))
    run_json("fit", text, "--pretrained", ENGLISH, "-o", tmp_path / "my.fit")
    assert names == [ENGLISH]


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"nowhere' cannot be found"):
        bnglove.Embedding.from_pretrained(tmp_path / "nowhere", ["cat"])
    with pytest.raises(TypeError, match="model must be a name"):
        bnglove.Embedding.from_pretrained(None, ["cat"])


def test_a_models_own_code_is_not_run(write, tmp_path):
    write(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: pass\n", "model/own.py")
    write(
        json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]), "model/modules.json"
    )
    with pytest.raises(ValueError, match="needs code of its own"):
        bnglove.Embedding.from_pretrained(tmp_path / "model", ["cat"])
    assert not (tmp_path / "ran").exists()


def test_a_prompt_and_the_commit_are_recorded_and_kept_to(library, write, tmp_path):
    found = bnglove.Embedding.from_pretrained(ENGLISH, ["cat"], prompt="query: ")
    expected = library.SentenceTransformer(ENGLISH).encode(["query: cat"])
    assert found.vectors == pytest.approx(expected, abs=1e-5)
    commit = found.settings["revision"]
    assert re.fullmatch("[0-9a-f]{40}", commit)

    rng, saved = np.random.default_rng(0), tmp_path / "my.fit"
    text = write(as_text(rng.choice(TOPICS[n % 3], 8) for n in range(300)))
    run_json("fit", text, "--pretrained", ENGLISH, "--pretrained-prompt", "query: ", "-o", saved)
    fit = bnglove.load(saved)
    assert (fit.settings["pretrained_prompt"], fit.settings["pretrained_revision"]) == (
        "query: ",
        commit,
    )
    assert run_json("infer", saved, "kitten", "--pretrained", ENGLISH)[0]["word"] in TOPICS[0]
    for name in ("prompt", "revision"):
        other = bnglove.Embedding(found.vectors, ["kitten"])
        other.settings = found.settings | {name: "another"}
        with pytest.raises(ValueError, match=f"is from the {name} 'another'"):
            fit.infer_vectors("kitten", prior=other)
    with pytest.raises(ValueError, match="is a folder"):
        bnglove.Embedding.from_pretrained(tmp_path, ["cat"], revision=commit)
