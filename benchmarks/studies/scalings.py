"""How well each scaling agrees with people's judgements of similarity."""

import bnglove
from benchmarks.data import wikipedia_file
from benchmarks.judging import JUDGEMENTS, evaluation_file
from benchmarks.measure import print_table
from bnglove.vi.mean_field import SCALINGS


def _score(embedding, name):
    result = embedding.evaluate_word_pairs(evaluation_file(name))
    return f"{result.score:.3f} ({result.n_scored})"


def scalings():
    counts = bnglove.count(
        bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"), max_words=6000
    )
    fit = bnglove.fit(counts, likelihood="exact")

    def row(scaling):
        embedding = fit.to_embedding(scaling)
        return scaling, *(_score(embedding, name) for name in JUDGEMENTS.values())

    print_table(
        f"Spearman's correlation (and pairs) on Wikipedia AA, 6,000 words: {fit.n_dims} "
        f"dimensions and {fit.n_clusters} clusters in {fit.trace[-1].seconds:.0f} s",
        ["Scaling", *JUDGEMENTS],
        map(row, SCALINGS),
    )
