"""`independent=`: which documents go together."""

import hashlib
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import brief, keyword
from bnglove.corpus.documents import Corpus
from bnglove.io.tables.values import as_text


def labels_of(corpus: object, given: Any, option: str) -> Any:
    """Return one value for each document, from the name of a column or from the values."""
    if isinstance(given, str):
        return (corpus if isinstance(corpus, Corpus) else Corpus([]))._column(given, option)
    if np.ndim(labels := np.asarray(given, None if hasattr(given, "dtype") else object)) != 1:
        raise TypeError(
            keyword(option)
            + f" takes a column's name, or a value for each document, not {brief(given)}"
        )
    return labels


def is_missing(label: object) -> bool:
    """Return whether a value is None, NaN or blank."""
    return label is None or label != label or label == ""


def unit_hashes(corpus: object, independent: Any) -> Ints:
    """Return a hash of each document's unit. A document with no value is a unit of its own."""
    hashes: dict[object, int] = {}

    def hashed(number: int, label: object) -> int:
        key = ("document", number) if is_missing(label) else as_text(label)
        if key not in hashes:
            digest = hashlib.blake2b(ascii(key).encode(), digest_size=7).digest()
            hashes[key] = int.from_bytes(digest, "little")
        return hashes[key]

    labels = labels_of(corpus, independent, "independent").tolist()
    return np.array([hashed(*each) for each in enumerate(labels)], np.int64)
