"""One name for each method, in Python, on the command line and in the vectorizer."""

import subprocess
import sys

import pytest

import bnglove
from bnglove import methods
from bnglove.methods.registry import CLASSIC_METHODS, METHODS, method_name
from tests.cli.helpers import AS_TOKENS, run_json
from tests.methods.helpers import topical_documents

DOCUMENTS = topical_documents(40)

NEW_METHOD = """
import bnglove

def constant(counts, *, dims: int = 2, level: float = 1, seed=0, threads=None, progress=None):
    return bnglove.Embedding([[level] * dims] * len(counts.words), counts.words)

bnglove.methods.constant = constant
bnglove.methods.__all__.append("constant")

from bnglove.cli import main
main()
"""


def vectorizer(**options):
    pytest.importorskip("sklearn")
    from bnglove.sklearn import DocumentVectorizer

    return DocumentVectorizer(**options)


@pytest.fixture
def text(write):
    return write("".join(" ".join(tokens) + "\n" for tokens in DOCUMENTS))


@pytest.mark.parametrize("name", [name for name in CLASSIC_METHODS if name != "poincare"])
def test_a_name_gives_the_same_vectors_in_all_three(name, text, tmp_path):
    method = METHODS[name]
    own = {key: 2 for key in ("dims", "epochs", "topics") if method.takes(key)}
    counting = {} if method.needs_text else {"window": 3, "subsample": 0.01, "binary": True}
    source = DOCUMENTS if method.needs_text else bnglove.count(DOCUMENTS, **counting)
    expected = getattr(methods, name)(source, threads=1, **own).vectors.tobytes()

    flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in (own | counting).items()]
    run_json(
        "fit", text, "-o", tmp_path / "out", "--method", name, "--threads=1", *flags, *AS_TOKENS
    )
    assert bnglove.load(tmp_path / "out").vectors.tobytes() == expected
    fitted = vectorizer(method=name, method_options=own, threads=1, **counting).fit(DOCUMENTS)
    assert fitted.embedding_.vectors.tobytes() == expected


def test_the_vectorizer_says_why_it_cannot_use_the_ball():
    with pytest.raises(ValueError, match="mean has no meaning; use method='euclidean'"):
        vectorizer(method="poincare").fit(DOCUMENTS)


def test_other_spellings():
    spellings = ["ppmi-svd", "GloVe", "skipgram", "bnglove"]
    assert list(map(method_name, spellings)) == ["ppmi_svd", "glove", "word2vec", "bayesian"]
    for wrong in ("pmi", "fasttext", None):
        with pytest.raises(ValueError, match="method must be one of 'bayesian', 'cbow'"):
            method_name(wrong)


@pytest.mark.parametrize("name", CLASSIC_METHODS)
def test_options_are_checked_with_no_input(name):
    METHODS[name].check({"dims": 2})
    with pytest.raises(ValueError, match="dims must be at least 1"):
        METHODS[name].check({"dims": 0})


def test_a_listed_function_gets_a_name_and_flags_on_the_command_line(text, tmp_path):
    arguments = ["fit", text, "-o", tmp_path / "out", "--method", "constant", "--level", "0.5"]
    subprocess.run([sys.executable, "-c", NEW_METHOD, *arguments], check=True)
    assert bnglove.load(tmp_path / "out").vectors.tolist() == [[0.5, 0.5]] * 31
