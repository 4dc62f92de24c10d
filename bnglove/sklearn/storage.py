"""What a saved file, or a pickle, holds of a `DocumentVectorizer`. See docs/file-format.md."""

import json
from typing import Any

import numpy as np

from bnglove import methods
from bnglove._utils.checks import check_choice, check_finite, check_strings
from bnglove.corpus import Corpus, Tokenizer
from bnglove.corpus.documents import corpus_of, token_stream
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.corpus.tokenizer import settings_and_kind
from bnglove.embedding import Embedding, TopicEmbedding
from bnglove.embedding.alignment import Alignment
from bnglove.embedding.in_context import read_topic_embedding
from bnglove.embedding.vectors import embedding_content, read_embedding
from bnglove.io.archive import Record
from bnglove.model import Hyperparameters
from bnglove.posterior import InferredVectors
from bnglove.posterior.fit import Fit, fit_content, read_fit
from bnglove.sklearn.features import Features
from bnglove.sklearn.training import TrainingText

KIND = "DocumentVectorizer"

_FITTED = "fit_", "embedding_", "_features", "_names", "_lasting", "_n_tokens", "_text"
_EMBEDDINGS = {"Embedding": read_embedding, "TopicEmbedding": read_topic_embedding}
_SEQUENCES = {"list": list, "tuple": tuple}


def content_of(state: dict[str, Any], foreign: list[Any]) -> dict[str, Any]:
    """Return the entries for a vectorizer's attributes.

    Objects that no file can hold, such as the user's functions, are appended to `foreign`.
    """
    options = {name: value for name, value in state.items() if name not in _FITTED}
    content = {"options": _tagged(options, foreign)}
    if "_features" not in state:
        return content
    features, text = state["_features"], state["_text"] if state["keep_text"] else None
    is_replaced = state["embedding_"] is not features.embedding
    return content | {
        "fit": state["fit_"] and fit_content(state["fit_"]),
        "embedding": _tagged(features.embedding, foreign),
        "replacement": _tagged(state["embedding_"], foreign) if is_replaced else None,
        "weights": features.weights,
        "infers_words": features.inferring is not None,
        "alignment": features.alignment and features.alignment._asdict(),
        "names": state["_names"].tolist(),
        "lasting_options": _tagged(state["_lasting"], foreign),
        "n_tokens": state["_n_tokens"],
        "text": text and _text_content(text.in_memory()),
    }


def state_of(record: Record, foreign: list[Any]) -> dict[str, Any]:
    """Undo `content_of`."""
    state = dict(_untagged(record.part("options"), foreign))
    if "embedding" not in record:
        return state
    fit = read_fit(record.part("fit")) if "fit" in record else None
    shown = embedding = _untagged(record.part("embedding"), foreign)
    if not isinstance(embedding, Embedding):
        raise ValueError("its vectors are missing")
    if "replacement" in record:
        shown = _untagged(record.part("replacement"), foreign)

    weights = alignment = None
    if "weights" in record:
        weights = check_finite("weights", record.array("weights", "f4 f8", (len(embedding),)))
    if "alignment" in record:
        part, width = record.part("alignment"), embedding.vector_size
        matrix = part.array("matrix", "f4 f8", (None, width))
        alignment = Alignment(matrix, part.array("offset", "f4 f8", (width,)))
    inferring = fit if record.value("infers_words", bool) else None
    return state | {
        "fit_": fit,
        "embedding_": shown,
        "_features": Features(embedding, weights, inferring, alignment),
        "_names": np.array(check_strings("names", record.value("names", list)), object),
        "_lasting": _untagged(record.part("lasting_options"), foreign),
        "_n_tokens": record.value("n_tokens", int),
        "_text": TrainingText(_read_text(record.part("text"))) if "text" in record else None,
    }


def _tagged(value: Any, foreign: list[Any]) -> dict[str, Any]:
    """Return an entry that says what type the value has. Subclasses are foreign."""
    kind = Embedding if type(value) is InferredVectors else type(value)
    name = kind.__name__
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if _is_json(value):
        return {"type": "json", "json": json.dumps(value)}
    if kind in _SEQUENCES.values():
        items = {str(n): _tagged(item, foreign) for n, item in enumerate(value)}
        return {"type": name, "length": len(value), **items}
    if kind is dict:
        keys, values = _tagged(list(value), foreign), _tagged(list(value.values()), foreign)
        return {"type": name, "keys": keys, "values": values}
    if kind is Hyperparameters:
        return {"type": name, "settings": vars(value)}
    if kind is Tokenizer:
        settings, splitter = settings_and_kind(value)
        return {"type": name, "settings": settings, "kind": _tagged(splitter, foreign)}
    if kind is Fit:
        return {"type": name, "content": fit_content(value)}
    if kind in (Embedding, TopicEmbedding):
        made_by = _tagged(value.settings, foreign)  # a user's method may put anything there
        return {
            "type": name,
            "content": embedding_content(value) | {"settings": {}},
            "made_by": made_by,
        }
    for function in methods.__all__:
        if value is getattr(methods, function):
            return {"type": "method", "name": function}
    foreign.append(value)
    return {"type": "foreign", "number": len(foreign) - 1}


def _untagged(record: Record, foreign: list[Any]) -> Any:
    def part(key: str) -> Any:
        return _untagged(record.part(key), foreign)

    match kind := record.value("type", str):
        case "json":
            return json.loads(record.value("json", str))
        case "list" | "tuple":
            return _SEQUENCES[kind](part(str(n)) for n in range(record.value("length", int)))
        case "dict":
            return dict(zip(part("keys"), part("values"), strict=True))
        case "Hyperparameters":
            return Hyperparameters(**record.value("settings", dict))
        case "Tokenizer":
            return Tokenizer.from_settings(record.value("settings", dict), kind=part("kind"))
        case "Fit":
            return read_fit(record.part("content"))
        case "Embedding" | "TopicEmbedding":
            embedding = _EMBEDDINGS[kind](record.part("content"))
            embedding.settings = dict(part("made_by"))
            return embedding
        case "method":
            return getattr(
                methods, check_choice("method", record.value("name", str), methods.__all__)
            )
        case "foreign" if 0 <= record.value("number", int) < len(foreign):
            return foreign[record.value("number", int)]
    raise ValueError(f"it has a value of the unknown type {kind!r}")


def _is_json(value: Any) -> bool:
    """Whether JSON gives the value back with the same types."""
    if type(value) is dict:
        return all(type(key) is str and _is_json(item) for key, item in value.items())
    if type(value) is list:
        return all(map(_is_json, value))
    return value is None or type(value) in (bool, int, float, str)


def _text_content(corpus: Corpus) -> dict[str, Any]:
    words, ids = token_stream(corpus)
    return {"words": words, "ids": ids, "settings": corpus.settings}


def _read_text(record: Record) -> Corpus:
    words = list(check_strings("words", record.value("words", list)))
    ids = record.array("ids", "i4", (None,))
    if len(ids) and not (ids.min() == ids[-1] == END_OF_DOCUMENT and ids.max() < len(words)):
        raise ValueError("the text has a token that is not among its words, or is unfinished")
    corpus = corpus_of(TokenStream(words, ids))
    corpus.settings = record.value("settings", dict)
    return corpus
