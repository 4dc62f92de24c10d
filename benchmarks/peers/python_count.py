"""Window counts in plain Python and SciPy: a dict for ids, and one sparse matrix a distance."""

from collections import Counter

import numpy as np
from scipy import sparse


def count_file(path, window=5, min_count=5):
    with path.open(encoding="utf-8") as lines:
        documents = [line.split() for line in lines]
    frequencies = Counter(word for document in documents for word in document)
    words = [word for word, n in frequencies.most_common() if n >= min_count]
    places = {word: place for place, word in enumerate(words)}

    stream = []
    for document in documents:
        stream += [places[word] for word in document if word in places] + [-1] * window
    ids = np.array(stream, dtype=np.int32)

    total = sparse.csr_array((len(words), len(words)), dtype=np.int32)
    for distance in range(1, window + 1):
        low = np.minimum(ids[:-distance], ids[distance:])
        high = np.maximum(ids[:-distance], ids[distance:])
        kept = low >= 0
        ones = np.ones(kept.sum(), dtype=np.int32)
        total += sparse.csr_array((ones, (low[kept], high[kept])), shape=total.shape)
    return total
