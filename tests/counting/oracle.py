"""Counting, as plainly as it can be written."""

import itertools
from collections import Counter


def choose_words(documents, min_count=5, min_docfreq=1, max_words=None):
    tokens = Counter(word for document in documents for word in document)
    spread = Counter(word for document in documents for word in set(document))
    kept = [word for word in tokens if tokens[word] >= min_count and spread[word] >= min_docfreq]
    return sorted(kept, key=lambda word: (-tokens[word], word))[:max_words]


def count_pairs(documents, words, window, keep_gaps, ordered, binary, weights="flat"):
    words = set(words)
    total = Counter()
    for document in documents:
        tokens = document if keep_gaps else [word for word in document if word in words]
        found = Counter()
        for (i, first), (j, second) in itertools.combinations(enumerate(tokens), 2):
            if {first, second} <= words and (window == "document" or j - i <= window):
                pair = (first, second) if ordered else tuple(sorted((first, second)))
                if weights == "flat":
                    weight = 1
                else:
                    weight = 1 / (j - i) if weights == "harmonic" else weights[j - i - 1]
                found[pair] = max(found[pair], weight) if binary else found[pair] + weight
        total.update(found)
    return {pair: count for pair, count in total.items() if count > 0}
