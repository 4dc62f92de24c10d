"""Whether intervals keep their promise on real corpora, word by word, with whole vocabularies."""

import functools
import json

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_mutual_info_score

import bnglove
from benchmarks.data import data_folder, japanese_file, newsgroups_file, wikipedia_file
from benchmarks.measure import print_table, timed
from benchmarks.studies.planting import first_tokens
from bnglove.embedding.geometry import unit_vectors

PAIRS = 1500  # in each cell, so that its standard error is under one point
TOKENS = 3_000_000


def speeches(name):
    return bnglove.read_corpus(data_folder() / "data/en" / name)


CORPORA = {
    "Wikipedia AA, 3M tokens": lambda: first_tokens("AA", TOKENS),
    "20 Newsgroups": lambda: bnglove.read_corpus(newsgroups_file(), tokenizer="whitespace"),
    "livedoor": lambda: bnglove.read_corpus(japanese_file(), tokenizer="whitespace"),
    "State of the Union": lambda: speeches("sotu.tsv.xz"),
}


@functools.cache
def fits_of_halves(name):
    corpus = CORPORA[name]()
    in_first = np.random.default_rng(1).permutation(len(corpus)) % 2 == 0
    halves = corpus.subset(in_first), corpus.subset(~in_first)
    return corpus, [bnglove.fit(bnglove.count(half), seed=n) for n, half in enumerate(halves)]


def agree(first, second):
    """Whether two (value, low, high) differ by less than the half-widths that face each other."""
    (a, a_low, a_high), (b, b_low, b_high) = np.asarray(first), np.asarray(second)
    reach = np.where(a < b, np.hypot(a_high - a, b - b_low), np.hypot(a - a_low, b_high - b))
    return np.abs(a - b) <= reach


def shared_words(fits):
    return sorted(set(fits[0].words) & set(fits[1].words))


def coverage_by_fifths(corpus, fits):
    """Yield what the words are sorted by, the kind of pair, and the coverage in each fifth."""
    words, rng = shared_words(fits), np.random.default_rng(0)
    places = [fit.model.counts._index.places_of(words) for fit in fits]
    sources = [fit._source() for fit in fits]
    directions = [source.directions[at] for source, at in zip(sources, places, strict=True)]
    both = np.hstack(directions).astype(np.float32)  # so that a neighbour favours neither half

    frequencies = bnglove.count(corpus, vocabulary=words, window=1).frequencies
    n_documents = bnglove.count(
        (list(set(d)) for d in corpus), vocabulary=words, window=1
    ).frequencies

    def coverage(first, second):
        first, second = first[first != second], second[first != second]
        estimates = [
            (
                (unit[first] * unit[second]).sum(1),
                *source.cosine_intervals(at[first], at[second], 0.9),
            )
            for unit, source, at in zip(directions, sources, places, strict=True)
        ]
        return agree(*estimates).mean()

    def neighbours(chosen):
        cosines = both[chosen] @ both.T
        cosines[np.arange(len(chosen)), chosen] = -2
        nearest = np.argpartition(-cosines, 10, axis=1)
        return nearest[np.arange(len(chosen)), rng.integers(10, size=len(chosen))]

    for name, key in (("frequency", frequencies), ("burstiness", frequencies / n_documents)):
        fifths = np.array_split(np.lexsort((rng.random(len(key)), key)), 5)
        drawn = [rng.choice(fifth, (2, PAIRS)) for fifth in fifths]
        yield name, "random", [coverage(*pairs) for pairs in drawn]
        yield name, "neighbours", [coverage(first, neighbours(first)) for first, _ in drawn]


def by_word():
    rows = (
        (name, key, kind, *(f"{each:.0%}" for each in fifths))
        for name in CORPORA
        for key, kind, fifths in coverage_by_fifths(*fits_of_halves(name))
    )
    print_table(
        "How often 90% intervals reconcile the cosines of two halves",
        ["Corpus", "Fifths by", "Pairs", "Lowest", "2nd", "3rd", "4th", "Highest"],
        rows,
    )

    def cost(name):
        fit, seconds = timed(bnglove.fit, bnglove.count(CORPORA[name]()))
        dispersions, extra = timed(lambda: fit.word_dispersion)
        ends = " to ".join(f"{each:.1f}" for each in np.quantile(dispersions, [0.05, 0.95]))
        return (
            name,
            f"{len(fit.words):,}",
            ends,
            f"{seconds:.1f}",
            f"{extra:.2f}",
            f"{extra / seconds:.0%}",
        )

    print_table(
        "What the calibration costs, on each whole corpus",
        ["Corpus", "Words", "Dispersion of the middle 90%", "Fit, s", "Calibration, s", "Added"],
        map(cost, CORPORA),
    )


def statistics():
    """The sets of words are neighbours in another corpus, so that neither half chose them."""
    topics = bnglove.fit(bnglove.count(first_tokens("AB", TOKENS))).embedding
    published = json.loads((data_folder() / "data/eval/weat_caliskan2017.json").read_text())

    def row(name):
        fits, rng = fits_of_halves(name)[1], np.random.default_rng(0)
        shared = set(shared_words(fits))
        known = [word for word in topics.words if word in shared]
        small = bnglove.Embedding([topics[word] for word in known], known)

        def some_sets():
            while True:
                heads = rng.choice(known[: len(known) // 2], 4, replace=False)
                sets = [[head, *(w for w, _ in small.most_similar(head, topn=7))] for head in heads]
                if len({word for each in sets for word in each}) == 32:
                    return sets

        def weat_agrees(sets):
            return agree(*((r.value, r.low, r.high) for r in (fit.weat(*sets) for fit in fits)))

        def axis_agrees(sets):
            scores = (fit.axis(*sets[:2]).score_words(sets[2] + sets[3]) for fit in fits)
            return agree(*((each.value, each.low, each.high) for each in scores)).mean()

        def count_agrees(pair):
            totals = [fit.model.counts.matrix.sum() for fit in fits]
            logs = [
                np.log([fit.predicted_count(*pair), *fit.predicted_count_interval(*pair)])
                - np.log(total)
                for fit, total in zip(fits, totals, strict=True)
            ]
            return agree(*logs)

        drawn = [some_sets() for _ in range(300)]
        tests = (
            [[w.lower() for w in test[key]["words"] if w.lower() in shared] for key in "XYAB"]
            for test in published
        )
        usable = [sets for sets in tests if min(map(len, sets)) >= 3]
        return (
            name,
            f"{np.mean(list(map(weat_agrees, drawn))):.0%}",
            f"{sum(map(weat_agrees, usable))} of {len(usable)}" if usable else "Too few words",
            f"{np.mean(list(map(axis_agrees, drawn))):.0%}",
            f"{np.mean([count_agrees((sets[0][0], sets[1][0])) for sets in drawn]):.0%}",
        )

    print_table(
        "How often 90% intervals reconcile two halves, on 300 draws of four sets of eight words",
        [
            "Corpus",
            "WEAT's effect size",
            "The published WEATs",
            "Scores on an axis",
            "Expected counts",
        ],
        (row(name) for name in CORPORA if name != "livedoor"),
    )


NORMS = {
    "Valence": (
        ("Ratings_Warriner_et_al.csv.xz", ",", "V.Mean.Sum"),
        ["good", "happy", "wonderful", "pleasant", "love"],
        ["bad", "sad", "terrible", "unpleasant", "hate"],
    ),
    "Concreteness": (
        ("Concreteness_ratings_Brysbaert_et_al_BRM.txt.xz", "\t", "Conc.M"),
        ["table", "stone", "dog", "apple", "hammer"],
        ["idea", "truth", "belief", "justice", "possibility"],
    ),
}


def thinned_fit(corpus, seed):
    return bnglove.fit(bnglove.count(corpus, subsample=1e-3, seed=seed), seed=seed)


@functools.cache
def wikipedia_fit(seed):
    return thinned_fit(bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"), seed)


def norms():
    fit = wikipedia_fit(0)

    def row(name):
        (file, sep, column), positive, negative = NORMS[name]
        ratings = pd.read_csv(
            data_folder() / "data/eval" / file,
            sep=sep,
            keep_default_na=False,
            usecols=["Word", column],
        )
        ratings = ratings[ratings["Word"].isin(set(fit.words) - {*positive, *negative})]
        scores = fit.axis(positive, negative).score_words(ratings["Word"])
        human = ratings.set_index("Word")[column][scores.labels].to_numpy()
        is_clear = (scores.low > 0) | (scores.high < 0)
        return (
            name,
            f"{', '.join(positive)} against {', '.join(negative)}",
            f"{len(human):,}",
            f"{spearmanr(scores.value, human).statistic:.2f}",
            f"{is_clear.mean():.0%}",
            f"{spearmanr(scores.value[is_clear], human[is_clear]).statistic:.2f}",
        )

    print_table(
        "Axes of Wikipedia AA against people's ratings",
        [
            "Norm",
            "Seed words",
            "Words",
            "Spearman",
            "Intervals that exclude 0",
            "Spearman on those",
        ],
        map(row, NORMS),
    )


def seeds():
    corpora = {name: read for name, read in CORPORA.items() if "Wikipedia" not in name}
    corpora["UN speeches"] = lambda: speeches("ungd_sample.tsv.xz")

    def row(name, fits):
        first, second = np.random.default_rng(0).integers(len(fits[0].words), size=(2, 100_000))
        units = [unit_vectors(fit.embedding.vectors) for fit in fits]
        cosines = [(unit[first] * unit[second]).sum(axis=1) for unit in units]
        return (
            name,
            f"{len(fits[0].words):,}",
            " and ".join(str(fit.n_dims) for fit in fits),
            " and ".join(str(fit.n_clusters) for fit in fits),
            "yes" if any("Raise max_" in note for fit in fits for note in fit.notes) else "no",
            f"{np.corrcoef(cosines)[0, 1]:.3f}",
            f"{adjusted_mutual_info_score(*(fit.cluster_labels for fit in fits)):.2f}",
        )

    def rows():
        yield row("Wikipedia AA", [wikipedia_fit(seed) for seed in (0, 1)])
        for name, read in corpora.items():
            corpus = read()
            yield row(name, [thinned_fit(corpus, seed) for seed in (0, 1)])

    print_table(
        "Two seeds, on counts with `subsample=1e-3`",
        [
            "Corpus",
            "Words",
            "Dimensions",
            "Clusters",
            "A limit binds",
            "Cosines, r",
            "Clusters, AMI",
        ],
        rows(),
    )
