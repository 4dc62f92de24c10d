"""gensim's word2vec at its defaults, reading from a file, which is its fastest way."""

from pathlib import Path

import bnglove
from benchmarks.data import tokenised_file
from benchmarks.measure import timed

LONGEST_LINE = 10_000  # tokens


def with_short_lines(path):
    def lines():
        with Path(path).open(encoding="utf-8") as text:
            for tokens in map(str.split, text):
                for start in range(0, len(tokens), LONGEST_LINE):
                    yield tokens[start : start + LONGEST_LINE]

    return tokenised_file(f"{Path(path).stem}-short", lines)


def timed_training(path, threads, **options):
    from gensim.models import Word2Vec

    model, duration = timed(Word2Vec, corpus_file=str(path), workers=threads, **options)
    return bnglove.Embedding.from_gensim(model.wv), duration
