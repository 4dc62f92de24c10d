"""`load`."""

from typing import Any

from bnglove._utils.checks import check_choice, check_flag
from bnglove.analysis.word_senses import inventory
from bnglove.counting.access import (
    read_saved_counts,
)
from bnglove.embedding.in_context import read_topic_embedding
from bnglove.embedding.vectors import read_embedding
from bnglove.io.archive import Record, open_archive
from bnglove.io.reading import AnyPath
from bnglove.migrations.records import migrated_record
from bnglove.posterior.fit import read_fit
from bnglove.vi import checkpoint


def _read_vectorizer(record: Record) -> Any:
    from bnglove.sklearn.vectorizer import read_vectorizer  # it needs an extra

    return read_vectorizer(record)


_READERS = {
    "Counts": read_saved_counts,
    "Fit": read_fit,
    "DocumentVectorizer": _read_vectorizer,
    "Embedding": read_embedding,
    "TopicEmbedding": read_topic_embedding,
    inventory.KIND: inventory.read_inventory,
}


def load(path: AnyPath, *, mmap: bool = False) -> Any:
    """Open a file that the ``save`` of any version of bnglove wrote. No code in it is ever run.

    Parameters
    ----------
    path : path
    mmap : bool
        Map the large arrays, read-only, so that processes share them.

    Returns
    -------
    Counts, Fit, Embedding, SenseInventory or bnglove.sklearn.DocumentVectorizer
        Whichever was saved.

    Raises
    ------
    ValueError
        If the file is damaged, or is not one of ours.
    """
    with open_archive(path, check_flag("mmap", mmap)) as (kind, record):
        if kind != checkpoint.KIND:
            return _READERS[check_choice("its kind", kind, _READERS)](migrated_record(kind, record))
    raise ValueError(f"{path} is a checkpoint; to finish it, run the same fit again")
