"""Past each limit on input, the refusal comes within a cap on memory and CPU time."""

import os

import pytest

from tests.helpers import needs_unix, run_python

CAPPED = """
    import gzip, resource, sys, numpy as np, scipy.sparse, bnglove
    from pathlib import Path
    from bnglove import Counts, Embedding, methods
    from tests.helpers import names, two_topics

    resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

    def file(name, content):
        Path({folder!r}, name).write_bytes(content)
        return Path({folder!r}, name)

    endless = file("endless.txt.gz", gzip.compress(b"a" * 10**7) * 2000)  # one line of 20 GB
    empty = file("empty.txt.gz", gzip.compress(b"\\n" * 10**7) * 200)
    sparse = Counts(scipy.sparse.eye_array(10**5, k=1), names(10**5))
    for case in {cases!r}:
        try:
            eval(case)
            print("accepted")
        except ValueError as error:
            print(ascii(str(error)))
"""
REFUSALS = {
    "bnglove.count(bnglove.read_corpus(endless))": "gz: the text runs for over 2,000,000",
    "bnglove.read_corpus(empty)": "empty.txt.gz has a run of over 2,000,000 empty lines",
    "bnglove.read_edges(empty)": "2,000,000 empty lines",
    "Embedding.load_word2vec_format(empty)": "2,000,000 empty lines",
    "Counts.from_stan_data(endless)": "endless.txt.gz",
    "bnglove.read_corpus(endless, tokenizer=str.split, lazy=False)": "gz: a document has over",
    "bnglove.read_corpus(file('a.csv', b'n,text\\n' + b',' * 9 * 10**7))": "5,000,000 delimiters",
    "bnglove.read_corpus(file('a.csv', b'text' + b',a' * 10**5))": "100,000 columns",
    "bnglove.read_edges(endless)": "100,000,000",
    "Counts.from_table(endless)": "100,000,000",
    "Embedding.load_word2vec_format(endless)": "100,000,000",
    "Embedding.load_word2vec_format(file('v', b'1 1000001\\n'))": "1,000,000",
    "Embedding.load_word2vec_format(file('v', b'99999999999 999999\\n'), binary=True)": "cut short",
    "Embedding.load_word2vec_format(file('v', b'1 1\\n' + b'a' * 10**7), binary=True)": "8,388,608",
    "Counts.from_stan_data(dict(word_type=10**12, word_1=[1], word_2=[1], count=[1]))": "at most",
    "bnglove.count([['a']], window=10**6 + 1)": "1,000,000",
    "bnglove.Model(two_topics(), dims=10**6 + 1)": "1,000,000",
    "bnglove.fit(sparse, max_dims=10**5, likelihood='exact')": "GB",
    "bnglove.fit(sparse, max_dims=10**5, likelihood='sampled')": "GB",
    "bnglove.simulate(4, dims=10**6, clusters=2)": "GB",
    "methods.poincare(sparse, dims=10**4 + 1)": "10,000",
    "methods.line(sparse, negative=1001)": "1,000",
}


@needs_unix
@pytest.mark.slow
def test_refusals(tmp_path):
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    printed = run_python(CAPPED.format(folder=str(tmp_path), cases=list(REFUSALS)), env=environment)
    for (case, expected), message in zip(REFUSALS.items(), printed.splitlines(), strict=True):
        assert expected in message, case
