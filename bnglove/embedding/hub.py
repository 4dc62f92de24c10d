"""Vectors for words from a Hugging Face model, through Sentence Transformers."""

import os

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.extras import require
from bnglove._utils.messages import brief
from bnglove._utils.progress import progress_bar
from bnglove.corpus.phrases import JOINER
from bnglove.io.reading import AnyPath

_WORDS_A_BATCH, _WORDS_A_CALL = 256, 4096


def model_name(model: AnyPath) -> str:
    """Return a model's name or folder as text."""
    if not isinstance(model, str | os.PathLike) or not str(model).strip():
        raise TypeError(
            "model must be a name such as 'sentence-transformers/all-MiniLM-L6-v2', or a folder; "
            f"got {brief(model)}"
        )
    return os.path.expanduser(model)  # noqa: PTH111 (a Path would drop the "./" of a folder)


def encode_words(name: str, words: list[str], progress: bool | None) -> Floats:
    """Encode each word as a sentence of its own. A phrase's words are parted by spaces."""
    library = require("sentence_transformers", "pretrained")
    try:
        encoder = library.SentenceTransformer(name, trust_remote_code=False)
    except OSError as error:
        raise ValueError(
            f"the model {name!r} cannot be found, as a folder or on Hugging Face; check its name, "
            f"and the connection ({_first_line(error)})"
        ) from error
    except ValueError as error:
        raise ValueError(
            f"{name!r} cannot be loaded: it is no model, or it needs code of its own "
            f"({_first_line(error)})"
        ) from error

    texts, parts = [word.replace(JOINER, " ").strip() or word for word in words], []
    with progress_bar("encoding", len(texts), "words", progress) as advance:
        for start in range(0, len(texts), _WORDS_A_CALL):
            some = texts[start : start + _WORDS_A_CALL]
            parts.append(encoder.encode(some, batch_size=_WORDS_A_BATCH, show_progress_bar=False))
            advance(len(some), "")
    return np.concatenate(parts, dtype=np.float32)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
