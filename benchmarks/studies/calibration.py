"""Whether intervals keep their promise on real corpora, word by word, with whole vocabularies."""

import functools
import itertools
import json
import warnings

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_mutual_info_score

import bnglove
from benchmarks.data import data_folder, japanese_file, newsgroups_file, wikipedia_file
from benchmarks.measure import print_table
from benchmarks.studies.planting import first_tokens
from benchmarks.studies.sources import articles, table
from bnglove.embedding.geometry import unit_vectors

PAIRS = 1500  # in each cell, so that its standard error is under one point
QUERIES = 500
TOKENS = 3_000_000
NOVELS, BUNDESTAG = "en/eltec_novels_sample.tsv.xz", "de/bundestag_sample.tsv.xz"


def speeches(name):
    return bnglove.read_corpus(data_folder() / "data/en" / name)


CORPORA = {
    "Wikipedia AA, 3M tokens": lambda: first_tokens("AA", TOKENS),
    "20 Newsgroups": lambda: bnglove.read_corpus(newsgroups_file(), tokenizer="whitespace"),
    "livedoor": lambda: bnglove.read_corpus(japanese_file(), tokenizer="whitespace"),
    "State of the Union": lambda: speeches("sotu.tsv.xz"),
}
WAYS = {
    "Default": lambda corpus, seed: bnglove.fit(corpus, seed=seed),
    "Plain": lambda corpus, seed: bnglove.fit(bnglove.count(corpus), seed=seed),
}


def halves_of(rows):
    """Split a corpus at random by its true source."""
    sources = np.unique(rows.corpus.metadata[rows.source], return_inverse=True)[1]
    in_first = (np.random.default_rng(1).permutation(sources.max() + 1) % 2 == 0)[sources]
    return rows.corpus.subset(in_first), rows.corpus.subset(~in_first)


def excerpts(n_tokens, length):
    """Two sets of short documents, each from a different speech, drawn at random."""
    long = [each for each in table(BUNDESTAG, "speaker").corpus if len(each) > 3 * length]
    drawn = np.random.default_rng(0).permutation(len(long))[: 2 * n_tokens // length]
    return [
        bnglove.Corpus([long[n][length : 2 * length] for n in half])
        for half in drawn.reshape(2, -1)
    ]


def posts(with_retweets):
    """Two sets of sentences. A retweet comes right after its original, and adds a name."""
    rng, halves = np.random.default_rng(0), []
    for half in excerpts(130_000, 30):
        rows = []
        for post in half:
            n_more = min(rng.zipf(1.6), 300) if with_retweets and rng.random() < 0.1 else 0
            rows += [post, *(["rt", f"user{rng.integers(10**6)}", *post] for _ in range(n_more))]
        halves.append(bnglove.Corpus(rows))
    return halves


def wikipedia_rows(as_paragraphs):
    found = articles("AB", 2_000_000)
    halves = found[::2], found[1::2]
    if as_paragraphs:
        return [bnglove.read_texts([line for each in half for line in each]) for half in halves]
    return [bnglove.read_texts(list(map(" ".join, half))) for half in halves]


# No setting was chosen on any of these.
HALVES = {
    "Novels": lambda: halves_of(table(NOVELS, "author")),
    "Bundestag": lambda: halves_of(table(BUNDESTAG, "speaker")),
    "Wikipedia AB, articles": lambda: wikipedia_rows(as_paragraphs=False),
    "The same, paragraphs as rows": lambda: wikipedia_rows(as_paragraphs=True),
    "Short documents, 100,000 tokens": lambda: excerpts(100_000, 40),
    "Short documents, 260,000 tokens": lambda: excerpts(260_000, 80),
    "Posts": lambda: posts(with_retweets=False),
    "The same, with retweets": lambda: posts(with_retweets=True),
}


@functools.cache
def fits_of_halves(name, way):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bnglove.FitWarning)  # of the copies
        return [WAYS[way](half, seed) for seed, half in enumerate(HALVES[name]())]


def agree(first, second):
    """Whether two (value, low, high) differ by less than the half-widths that face each other."""
    (a, a_low, a_high), (b, b_low, b_high) = np.asarray(first), np.asarray(second)
    reach = np.where(a < b, np.hypot(a_high - a, b - b_low), np.hypot(a - a_low, b_high - b))
    return np.abs(a - b) <= reach


def shared_words(fits):
    """The most frequent first."""
    return [word for word in fits[0].words if word in fits[1].embedding]


def cosine_estimates(fit, first, second):
    source, (first, second) = fit._source(), map(fit._index.places_of, (first, second))
    cosines = (source.directions[first] * source.directions[second]).sum(axis=1)
    return cosines, *source.cosine_intervals(first, second, 0.9)


def pair_coverage(fits, words, rng):
    first, second = rng.choice(words, (2, PAIRS))
    pairs = first[first != second], second[first != second]
    return agree(*(cosine_estimates(fit, *pairs) for fit in fits)).mean()


def asked_words(fits):
    """Words from past the function words to the rarest, evenly on the log scale of their ranks."""
    words = shared_words(fits)
    return [words[n] for n in np.geomspace(50, len(words) - 1, QUERIES).astype(int)]


def neighbour_coverage(fits):
    """The first fit alone chooses. Return the coverage, and the mean cosine in each fit."""
    found = fits[0].neighbours(asked_words(fits))
    rows = [(w, *each[:4]) for w in found for each in found[w] if each.word in fits[1].embedding]
    first, second, *listed = zip(*rows, strict=True)
    again = cosine_estimates(fits[1], first, second)
    return agree(listed, again).mean(), np.mean(listed[0]), again[0].mean()


def expansion_coverage(fits):
    """The seeds are a word and its two nearest in both fits together."""
    words, agreements = shared_words(fits), []
    both = bnglove.Embedding(np.hstack([unit_vectors(fit.embedding[words]) for fit in fits]), words)

    def to_seeds(vectors):
        units = unit_vectors(vectors)
        return units[..., 3:, :] @ unit_vectors(units[..., :3, :].mean(axis=-2))[..., None]

    for head in asked_words(fits)[::3]:
        seeds = [head, *(word for word, _ in both.most_similar(head, topn=2))]
        found = fits[0].expand(seeds, 10)
        is_shared = np.isin(found.labels, words)
        places = fits[1]._index.places_of([*seeds, *np.array(found.labels)[is_shared]])
        value, draws = (
            fits[1]._source().statistic_draws(to_seeds, places, 400, np.random.default_rng(0))
        )
        again = value[:, 0], *np.quantile(draws[:, :, 0], [0.05, 0.95], axis=0)
        agreements += [*agree(np.array([found.value, found.low, found.high])[:, is_shared], again)]
    return np.mean(agreements)


def by_word():
    def row(name, way):
        fits, rng = fits_of_halves(name, way), np.random.default_rng(0)
        words = shared_words(fits)
        bands = words[:500], *np.array_split(words[500:], 2)
        near, listed, again = neighbour_coverage(fits)
        coverages = (
            *(pair_coverage(fits, band, rng) for band in bands),
            near,
            expansion_coverage(fits),
        )
        sizes = " and ".join(str(fit.n_dims) for fit in fits)
        return (
            name,
            way,
            sizes,
            *(f"{each:.0%}" for each in coverages),
            f"{listed:.2f}, {again:.2f}",
        )

    print_table(
        "How often 90% intervals reconcile the cosines of two halves",
        [
            *("Corpus", "Counts", "Dimensions", "500 commonest words", "Middling", "Rare"),
            *("`neighbours`", "`expand`", "Neighbours' mean cosine: listed, other half"),
        ],
        (row(name, way) for name in HALVES for way in WAYS),
    )


def shuffled_text():
    """Documents keep their lengths, and the tokens are dealt to them at random."""
    corpora = {
        "Novels": table(NOVELS, "author").corpus,
        "Bundestag": table(BUNDESTAG, "speaker").corpus,
        "Wikipedia AB": first_tokens("AB", 10**7),
    }

    def sizes(name, n_tokens):
        rng = np.random.default_rng(0)
        lengths = np.array(list(map(len, corpora[name])))
        order = rng.permutation(len(lengths))
        is_taken = np.isin(np.arange(len(order)), order[np.cumsum(lengths[order]) <= n_tokens])
        real = list(corpora[name].subset(is_taken))
        tokens = iter(rng.permutation(np.array([w for each in real for w in each], object)))
        dealt = [list(itertools.islice(tokens, len(each))) for each in real]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", bnglove.FitWarning)
            fits = [fit(bnglove.Corpus(dealt), 0) for fit in WAYS.values()] + [bnglove.fit(real)]
        cells = (f"{fit.n_dims} ({len(fit.live_dims)})" for fit in fits)
        return name, f"{n_tokens:,}", *cells

    cases = itertools.product(("Novels", "Bundestag"), (30_000, 100_000, 300_000, 1_000_000))
    print_table(
        "Dimensions that replicate, and in brackets the vectors' columns",
        ["Corpus", "Tokens", "Shuffled: default", "Shuffled: plain counts", "Real text: default"],
        itertools.starmap(sizes, [*cases, ("Bundestag", 3 * 10**6), ("Wikipedia AB", 10**7)]),
    )


def statistics():
    """The sets of words are neighbours in another corpus, so that neither half chose them."""
    topics = bnglove.fit(bnglove.count(first_tokens("AA", TOKENS))).embedding
    published = json.loads((data_folder() / "data/eval/weat_caliskan2017.json").read_text())

    def row(name, way):
        fits, rng = fits_of_halves(name, way), np.random.default_rng(0)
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

        totals = [fit.model.counts.matrix.sum() for fit in fits]

        def count_agrees(pair):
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
            way,
            f"{np.mean(list(map(weat_agrees, drawn))):.0%}",
            f"{sum(map(weat_agrees, usable))} of {len(usable)}" if usable else "Too few words",
            f"{np.mean(list(map(axis_agrees, drawn))):.0%}",
            f"{np.mean([count_agrees((sets[0][0], sets[1][0])) for sets in drawn]):.0%}",
        )

    print_table(
        "How often 90% intervals reconcile two halves, on 300 draws of four sets of eight words",
        [
            "Corpus",
            "Counts",
            "WEAT's effect size",
            "The published WEATs",
            "Scores on an axis",
            "Expected counts",
        ],
        (row(name, way) for name in ("Novels", "Wikipedia AB, articles") for way in WAYS),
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


def norms():
    corpus = bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace")
    fit = bnglove.fit(bnglove.count(corpus, subsample=1e-3))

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
    def row(name):
        corpus = CORPORA[name]()
        fits = [bnglove.fit(corpus, seed=seed) for seed in (0, 1)]
        first, second = np.random.default_rng(0).integers(len(fits[0].words), size=(2, 100_000))
        units = [unit_vectors(fit.embedding.vectors) for fit in fits]
        cosines = [(unit[first] * unit[second]).sum(axis=1) for unit in units]
        return (
            name,
            " and ".join(str(fit.n_dims) for fit in fits),
            " and ".join(str(fit.n_clusters) for fit in fits),
            f"{np.corrcoef(cosines)[0, 1]:.2f}",
            f"{adjusted_mutual_info_score(*(fit.cluster_labels for fit in fits)):.2f}",
        )

    header = ["Corpus", "Dimensions", "Clusters", "Cosines, r", "Clusters, AMI"]
    print_table("Two seeds", header, map(row, ["State of the Union", "20 Newsgroups"]))
