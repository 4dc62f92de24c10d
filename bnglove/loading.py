"""`load`."""

from typing import Any

from bnglove._utils.checks import check_choice, check_flag
from bnglove.counting import Counts
from bnglove.embedding.in_context import read_topic_embedding
from bnglove.embedding.vectors import read_embedding
from bnglove.io.archive import open_archive
from bnglove.io.reading import AnyPath
from bnglove.posterior import Fit
from bnglove.vi import checkpoint

_READERS = {
    "Counts": Counts._from_record,
    "Embedding": read_embedding,
    "TopicEmbedding": read_topic_embedding,
    "Fit": Fit._from_record,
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
    Counts, Fit or Embedding
        Whichever was saved.

    Raises
    ------
    ValueError
        If the file is damaged, or is not one of ours.
    """
    with open_archive(path, check_flag("mmap", mmap)) as (kind, record):
        if kind != checkpoint.KIND:
            return _READERS[check_choice("its kind", kind, _READERS)](record)
    raise ValueError(f"{path} is a checkpoint; to finish it, run the same fit again")
