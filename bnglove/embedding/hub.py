"""Vectors for words from a Hugging Face model, through Sentence Transformers."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.extras import require
from bnglove._utils.messages import brief, option
from bnglove._utils.progress import progress_bar
from bnglove.corpus.phrases import JOINER
from bnglove.io.reading import AnyPath

_WORDS_A_BATCH, _WORDS_A_CALL = 256, 4096

MODEL_SETTINGS = ("model", "prompt", "revision")  # a fit keeps each as "pretrained_..."


def model_name(model: AnyPath) -> str:
    """Return a model's name or folder as text."""
    if not isinstance(model, str | os.PathLike) or not str(model).strip():
        raise TypeError(
            "model must be a name such as 'sentence-transformers/all-MiniLM-L6-v2', or a folder; "
            f"got {brief(model)}"
        )
    return os.path.expanduser(model)  # noqa: PTH111 (a Path would drop the "./" of a folder)


def loaded(name: str, prompt: str | None, revision: str | None) -> "Encoder":
    """Load a model, or say why it cannot be."""
    for argument, value in (("prompt", prompt), ("revision", revision)):
        if not isinstance(value, str | None):
            raise TypeError(option(argument) + f" must be a string, got {brief(value)}")
    if revision is not None and Path(name).is_dir():
        raise ValueError(f"{name} is a folder, which has no revision {revision!r} to choose")
    library = require("sentence_transformers", "pretrained")
    try:
        encoder = library.SentenceTransformer(name, revision=revision, trust_remote_code=False)
    except OSError as error:
        raise ValueError(
            f"the model {name!r} cannot be found, as a folder or on Hugging Face; check its name, "
            f"any revision, and the connection ({_first_line(error)})"
        ) from error
    except ValueError as error:
        raise ValueError(
            f"{name!r} cannot be loaded: it is no model, or it needs code of its own "
            f"({_first_line(error)})"
        ) from error

    settings = {"model": name, "prompt": prompt, "revision": _commit(encoder, name, revision)}
    return Encoder(encoder, {key: value for key, value in settings.items() if value}, prompt)


class Encoder(NamedTuple):
    """A loaded model, and the settings that would load it again."""

    model: Any
    settings: dict[str, Any]
    prompt: str | None

    def vectors(self, words: list[str], progress: bool | None) -> Floats:
        """Encode each word as a sentence of its own. A phrase's words are parted by spaces."""
        texts, parts = [word.replace(JOINER, " ").strip() or word for word in words], []
        with progress_bar("encoding", len(texts), "words", progress) as advance:
            for start in range(0, len(texts), _WORDS_A_CALL):
                some = texts[start : start + _WORDS_A_CALL]
                parts.append(
                    self.model.encode(
                        some, prompt=self.prompt, batch_size=_WORDS_A_BATCH, show_progress_bar=False
                    )
                )
                advance(len(some), "")
        return np.concatenate(parts, dtype=np.float32)


def _commit(encoder: Any, name: str, revision: str | None) -> str | None:
    """Return the commit that was loaded, which names its folder in Hugging Face's cache."""
    if Path(name).is_dir():
        return None
    whole_name = getattr(encoder.tokenizer, "name_or_path", name)  # a short one gets an owner
    cached = require("huggingface_hub", "pretrained").try_to_load_from_cache(
        whole_name, "config.json", revision=revision
    )
    if isinstance(cached, str):
        return Path(cached).parent.name
    return encoder.model_card_data.base_model_revision or revision


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
