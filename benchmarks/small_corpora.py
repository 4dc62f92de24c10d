"""`fit(corpus)` and its priors beside their peers, on small corpora."""

import functools
import itertools
import warnings

import numpy as np
import pandas as pd

import bnglove
from benchmarks import judging
from benchmarks.data import CACHE, data_folder, japanese_file, newsgroups_file
from benchmarks.measure import in_new_process, peak_megabytes, print_table, timed
from benchmarks.peers import small, word2vec
from benchmarks.studies.planting import first_tokens
from bnglove.counting.access import aligned
from bnglove.fitting.suited_counting import suited_counting

SIZES = {"0.3M": 300_000, "1M": 1_000_000, "3M": 3_000_000, "16M": 10**9}
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RARE = 20  # a pair is rare if one of its words has fewer uses

# What each peer tries on AA, as dimensions, window, subsampling and epochs. Mittens has the
# dimensions of its prior, and tries windows and penalties. At 16M tokens a peer has its defaults.
_OPTIONS = "dims", "window", "subsample", "epochs"
_OPTIONS_OF_MITTENS, _FOR_MITTENS = ("window", "strength"), [(10, 0.1), (10, 1), (5, 10)]
_FOR_PPMI = list(itertools.product((50, 100), (5, 10, 20), (1e-3, 1e-4)))
GRIDS = {
    "0.3M": {
        "Skip-gram": [
            (100, 10, 1e-3, 10),
            (100, 10, 1e-3, 20),
            (50, 20, 1e-3, 20),
            (100, 10, 1e-4, 50),
        ],
        "fastText": [(100, 10, 1e-3, 20), (100, 20, 1e-3, 20), (100, 10, 1e-4, 50)],
        "PPMI, SVD": _FOR_PPMI,
    },
    "1M": {
        "Skip-gram": [(100, 10, 1e-3, 10), (100, 10, 1e-4, 20), (50, 5, 1e-4, 50)],
        "fastText": [(100, 10, 1e-3, 10), (100, 10, 1e-4, 20), (50, 5, 1e-4, 50)],
        "PPMI, SVD": _FOR_PPMI,
    },
    "3M": {
        "Skip-gram": [(100, 10, 1e-3, 5), (100, 10, 1e-4, 10), (100, 5, 1e-4, 20)],
        "fastText": [(100, 10, 1e-3, 5), (100, 10, 1e-4, 10), (100, 5, 1e-4, 20)],
        "PPMI, SVD": list(itertools.product((100, 200), (5, 10), (1e-4,))),
    },
}
# The best of each grid. `python -m benchmarks.small_corpora` searches them again.
CHOSEN = {
    "0.3M": {
        "Skip-gram": (100, 10, 1e-3, 20),
        "fastText": (100, 10, 1e-3, 20),
        "PPMI, SVD": (100, 20, 1e-4),
        "Mittens": (5, 10),
    },
    "1M": {
        "Skip-gram": (100, 10, 1e-4, 20),
        "fastText": (50, 5, 1e-4, 50),
        "PPMI, SVD": (50, 5, 1e-4),
        "Mittens": (5, 10),
    },
    "3M": {
        "Skip-gram": (100, 10, 1e-4, 10),
        "fastText": (100, 5, 1e-4, 20),
        "PPMI, SVD": (200, 5, 1e-4),
        "Mittens": (5, 10),
    },
}


@functools.cache
def text_file(part, size):
    return small.as_file(f"wikipedia-{part}-{size}", first_tokens(part, SIZES[size]))


def corpus_of(part, size):
    return first_tokens(part, SIZES[size])


def pretrained(name, words, model=ENGLISH_MODEL):
    path = CACHE / f"{name}-{model.rpartition('/')[2]}.vectors"
    if not path.exists():
        bnglove.Embedding.from_pretrained(model, words()).save(path)
    return bnglove.load(path)


def minilm(part):
    return pretrained(f"wikipedia-{part}", lambda: _vocabulary(corpus_of(part, "16M")).words)


def _vocabulary(corpus):
    return bnglove.count(corpus, window=1)


def restricted(embedding, words):
    return bnglove.Embedding(embedding[words], words)


def similarity_scores(embedding):
    files = map(judging.evaluation_file, judging.JUDGEMENTS.values())
    return [embedding.evaluate_word_pairs(file).score for file in files]


def _rare_score(embedding, rare):
    rows = ([row for row in pairs if rare & set(row[:2])] for pairs in judging.judged_pairs())
    return np.mean([embedding.evaluate_word_pairs(each).score for each in rows])


def _peer(name, part, size, options):
    path = text_file(part, size)
    if name == "Mittens":
        return timed(small.mittens, path, minilm(part), **options)
    train = {"Skip-gram": small.skip_gram, "fastText": small.fasttext, "PPMI, SVD": small.ppmi_svd}
    vectors, seconds = timed(train[name], path, **options)
    return bnglove.Embedding.from_gensim(vectors) if name == "fastText" else vectors, seconds


def _settings_text(options):
    return ", ".join(f"{name} {value:g}" for name, value in options.items()) or "its defaults"


def _options(name, values):
    names = _OPTIONS_OF_MITTENS if name == "Mittens" else _OPTIONS
    return dict(zip(names, values, strict=False))


def best_settings(name, size):
    return _options(name, CHOSEN.get(size, {}).get(name, ()))


def search_grids():
    """Print the scores behind `CHOSEN`. Each takes minutes, so it is kept on disk."""

    def score(name, size, options):
        path = CACHE / f"{name}, {size}, {_settings_text(options)}.score"
        if not path.exists():
            path.write_text(str(np.mean(similarity_scores(_peer(name, "AA", size, options)[0]))))
        return f"{float(path.read_text()):.3f}"

    def rows():
        for size, grids in GRIDS.items():
            for name, grid in (grids | {"Mittens": _FOR_MITTENS}).items():
                for options in (_options(name, values) for values in grid):
                    yield size, name, _settings_text(options), score(name, size, options)

    print_table("The peers on Wikipedia AA", ["Tokens", "Peer", "Settings", "Score"], rows())


def _ours(corpus, options):
    warnings.simplefilter("ignore")
    bnglove.fit(corpus.subset(slice(5)), likelihood="sampled", max_dims=4)  # loads the kernels
    fit, seconds = timed(bnglove.fit, corpus, **options)
    vectors, more = timed(lambda: fit.embedding)
    peak = peak_megabytes()

    # Other articles, counted in the same way. A sample of the words keeps the exact sum short.
    other = bnglove.count(corpus_of("AA", "1M"), vocabulary=fit.words, **suited_counting(corpus))
    other = aligned(other, fit.words[:: 1 + len(fit.words) // 10_000])
    return vectors, seconds + more, peak, fit.log_likelihood(other) / other.matrix.sum()


def _curve(size):
    corpus = corpus_of("AB", size)
    vocabulary = _vocabulary(corpus)
    words, prior = vocabulary.words, restricted(minilm("AB"), vocabulary.words)
    rare = {words[n] for n in np.flatnonzero(vocabulary.frequencies < RARE)}
    shuffled = bnglove.Embedding(np.random.default_rng(0).permutation(prior.vectors), words)

    def row(name, vectors, seconds=None, peak=None, held_out=None):
        vectors = restricted(vectors, words)
        *pairs, analogies = judging.english_scores(vectors)
        scores = np.mean(pairs), *pairs, _rare_score(vectors, rare), analogies
        costs = zip((held_out, seconds, peak), (".4f", ".1f", ",.0f"), strict=True)
        return (
            *(name, *(f"{score:.3f}" for score in scores)),
            *("" if value is None else format(value, form) for value, form in costs),
        )

    def ours(name, **options):
        return row(name, *in_new_process(small.THREADS, _ours, corpus, options))

    def peer(name):
        options = best_settings(name, size)
        return row(f"{name} ({_settings_text(options)})", *_peer(name, "AB", size, options))

    yield from (ours("**`fit(corpus)`**"), peer("Skip-gram"), peer("PPMI, SVD"))
    yield from (ours("**`subwords=True`**", subwords=True), peer("fastText"))
    yield from (ours("**`prior=`**", prior=prior), row("MiniLM alone", prior), peer("Mittens"))
    yield ours("A shuffled `prior=`", prior=shuffled)


def priors(size="1M"):
    print_table(
        f"Wikipedia AB, {size} tokens, on {small.THREADS} threads",
        [
            *("Method", "Score", *judging.JUDGEMENTS, "Rare words", "Analogies"),
            *("Held-out log likelihood a pair", "Seconds", "Peak MB"),
        ],
        _curve(size),
    )


def korean_reviews():
    """Return the reviews split at spaces, and a function that scores vectors by their ratings."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    path = data_folder() / "data/ko/nsmc_sample.tsv.xz"
    corpus = bnglove.read_corpus(path, tokenizer="whitespace")
    ratings = corpus.metadata["rating"]
    is_clear = (ratings <= 4) | (ratings >= 9)  # the corpus's own rule for its two classes
    is_test = pd.factorize(corpus.metadata["movie_id"])[0] % 4 == 0

    def accuracy(embedding):
        features, labels = embedding.document_vectors(corpus), ratings >= 9
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        model.fit(features[is_clear & ~is_test], labels[is_clear & ~is_test])
        return model.score(features[is_clear & is_test], labels[is_clear & is_test])

    return corpus, accuracy


def other_corpora():
    def jwsd(embedding):
        return judging.jwsd_score(embedding).score

    def rows():
        cases = {
            "livedoor, JWSD": (japanese_file(), jwsd),
            "20 Newsgroups, accuracy": (newsgroups_file(), judging.newsgroups_accuracy),
        }
        for name, (path, score) in cases.items():
            corpus, short = (
                bnglove.read_corpus(path, tokenizer="whitespace"),
                word2vec.with_short_lines(path),
            )
            yield name, "**`fit(corpus)`**", score(bnglove.fit(corpus).embedding)
            for peer, train in (("Skip-gram", small.skip_gram), ("PPMI, SVD", small.ppmi_svd)):
                yield name, peer, score(train(short, **best_settings(peer, "3M")))

        name, (corpus, accuracy) = "Korean reviews, accuracy", korean_reviews()
        every_word = bnglove.count(corpus, window=1, min_count=1).words
        plain, spelled = bnglove.fit(corpus), bnglove.fit(corpus, subwords=True)
        keyed = small.fasttext(small.as_file("korean", corpus), **best_settings("fastText", "0.3M"))
        yield name, "**`fit(corpus)`**", accuracy(plain.embedding)
        yield name, "**`subwords=True`**", accuracy(spelled.embedding)
        yield name, "fastText", accuracy(bnglove.Embedding.from_gensim(keyed))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "nothing is known")
            inferred = spelled.infer_vectors(every_word)
        yield name, "**`subwords=True`**, with the rare words inferred", accuracy(inferred)
        yield name, "fastText, likewise", accuracy(bnglove.Embedding(keyed[every_word], every_word))
        prior = pretrained("korean", lambda: plain.words, MULTILINGUAL_MODEL)
        both = bnglove.fit(corpus, subwords=True, prior=prior)
        yield name, "**Both priors**, with multilingual MiniLM", accuracy(both.embedding)
        yield name, "Multilingual MiniLM alone", accuracy(prior)

    print_table(
        "Other corpora, which had no part in any choice of settings",
        ["Corpus and measure", "Method", "Score"],
        ((*names, f"{score:.3f}") for *names, score in rows()),
    )


if __name__ == "__main__":
    search_grids()
