"""The product of a sparse matrix and many columns, for which SciPy is several times slower."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import vectorised_kernel


@vectorised_kernel
def sparse_product(starts: Ints, columns: Ints, values: Floats, block: Floats, out: Floats) -> None:
    """Add to `out` the product of some rows of a CSR matrix and `block`."""
    for row in range(len(out)):
        for cell in range(starts[row], starts[row + 1]):
            column, value = np.uint64(columns[cell]), values[cell]
            for k in range(block.shape[1]):
                out[row, k] += value * block[column, k]
