"""The files of TensorBoard's embedding projector."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from bnglove.embedding.search import check_has_dimensions
from bnglove.support.arrays import Floats
from bnglove.support.checks import brief, check_strings
from bnglove.support.reading import AnyPath, check_path
from bnglove.support.writing import replacing

_CONFIG = """embeddings {
  tensor_name: "bnglove"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""
# The projector has no quoting, and skips a blank line, which would shift every later label.
_BREAKS_A_CELL = re.compile(r"[\t\n\r\ud800-\udfff]|^[\s\ufeff]*$")


def write_projector(
    folder: AnyPath, vectors: Floats, words: list[str], metadata: Mapping[str, Sequence[object]]
) -> None:
    """Write the vectors, their labels, and the file that points TensorBoard to them."""
    check_has_dimensions(vectors)
    columns = [["word", *words]]
    for name in check_strings("the names in metadata", metadata):
        if len(metadata[name]) != len(words):
            raise ValueError(
                f"metadata[{name!r}] has {len(metadata[name]):,} values, for {len(words):,} words"
            )
        columns.append([name, *map(str, metadata[name])])
    for column in columns:
        for cell in filter(_BREAKS_A_CELL.search, column):
            raise ValueError(f"the projector's files cannot hold {brief(cell)}; rename it")
    rows = list(zip(*columns, strict=True))[0 if metadata else 1 :]  # one column has no header

    target = check_path(folder)
    target.mkdir(exist_ok=True)
    with (
        replacing(target / "projector_config.pbtxt") as config,
        replacing(target / "metadata.tsv") as labels,
        replacing(target / "vectors.tsv") as numbers,
    ):
        np.savetxt(numbers, vectors, fmt="%.9g", delimiter="\t")
        labels.write("".join("\t".join(row) + "\n" for row in rows).encode())
        config.write(_CONFIG.encode())
