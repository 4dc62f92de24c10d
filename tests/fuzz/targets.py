"""What the fuzzer calls. On any bytes, each reader gives a sound result or a ValueError.

Each returns whether the bytes were accepted.
"""

import io
import warnings
import zipfile
from contextlib import suppress

import numpy as np

import bnglove
from bnglove import Counts, Embedding
from tests.helpers import ROOT

BETWEEN_MEMBERS = b"\n--member--\n"


def vectors(data, path):
    path.write_bytes(data)
    is_read = False
    for binary in (False, True):
        with suppress(ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of repeated or undecodable words
            assert np.isfinite(Embedding.load_word2vec_format(path, binary=binary).vectors).all()
            is_read = True
    return is_read


def edges(data, path):
    path.write_bytes(data)
    is_read = False
    for read in (bnglove.read_edges, Counts.from_table):
        with suppress(ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of nodes such as NA
            counts = read(path)
            assert all(counts.words)
            assert (counts.matrix.data > 0).all()
            assert np.isfinite(counts.matrix.data).all()
            is_read = True
    return is_read


def saved(data, path):
    """A ZIP file is tried as it is. Anything else is members, zipped to pass their checksums."""
    if not data.startswith(b"PK"):
        members = dict(part.partition(b"\n")[::2] for part in data.split(BETWEEN_MEMBERS))
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(ascii(name)[2:-1][:999]), content)
        data = stream.getvalue()
    path.write_bytes(data)
    try:
        content = bnglove.load(path, mmap=len(data) % 2 == 0)
    except ValueError:
        return False
    content = getattr(content, "embedding_", content)  # a vectorizer's, if it was fitted
    assert hasattr(content, "get_params") or f"{len(content.words):,} words" in repr(content)
    return True


def _saved_samples():
    for file in sorted((ROOT / "tests" / "saved").iterdir()):
        if file.name.endswith("pickle"):
            continue
        if file.name.endswith("checkpoint"):  # `load` does not read these
            continue
        yield file.read_bytes()
        with zipfile.ZipFile(file) as archive:
            parts = (name.encode() + b"\n" + archive.read(name) for name in archive.namelist())
            yield BETWEEN_MEMBERS.join(parts)


TARGETS = {"vectors": vectors, "edges": edges, "saved": saved}
SAMPLES = {
    "vectors": [
        b"2 2\ncat 0.5 -1e-3\ndog 1 2\n",
        b"cat 0.5 1\n. . . 2 3\n",
        b"2 1\ncat \0\0\x80?\ndog \0\0\0@\n",
    ],
    "edges": [
        b"# note\n1\t2\n2\t1\n3\t3\n",
        b'source,target,weight\n"a,b",c,2.5\nc,d,1e3\n',
        b"a b {'weight': 2}\nb c {}\n",
        b'"from";"to";"n"\n"1";"a";"b";0,5\n',
    ],
    "saved": list(_saved_samples()),
}
