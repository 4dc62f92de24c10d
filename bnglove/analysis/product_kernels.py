"""A matrix product for which NumPy is several times slower."""

from bnglove._utils.arrays import Floats
from bnglove._utils.jit import vectorised_kernel


@vectorised_kernel
def subtract_products(out: Floats, left: Floats, right: Floats) -> None:
    """Do out[w, b] -= left[w, b] @ right[w, b], for each b of the longer of the two.

    An axis of length 1 is broadcast. Columns of `left` beyond the rows of `right` are not used.
    """
    for word in range(len(out)):
        other = min(word, len(right) - 1)
        for block in range(max(left.shape[1], right.shape[1])):
            first, second = min(block, left.shape[1] - 1), min(block, right.shape[1] - 1)
            for row in range(out.shape[2]):
                for term in range(right.shape[2]):
                    factor = left[word, first, row, term]
                    for k in range(out.shape[3]):
                        out[word, block, row, k] -= factor * right[other, second, term, k]
