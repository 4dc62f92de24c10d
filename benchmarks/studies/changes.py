"""`differences` and `trends` where the truth is known, beside the other ways to find changes."""

import itertools
import warnings
from collections import defaultdict
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

import bnglove
from benchmarks.data import data_folder, japanese_file, newsgroups_file
from benchmarks.measure import (
    THREAD_COUNTS,
    in_new_process,
    peak_megabytes,
    print_table,
    timed,
)
from benchmarks.peers import change
from benchmarks.studies import planting
from benchmarks.studies.calibration import agree
from bnglove.analysis import contexts
from bnglove.posterior.contrasts import adjusted_for_many

N_NULL_RUNS = 10
N_RUNS = 5
N_SEMEVAL_SEEDS = 3
TOKENS = 4_000_000
FEWEST_USES = 40  # of the words that are tested in the planted corpora


def table(name, **options):
    return bnglove.read_corpus(data_folder() / "data" / name, **options)


def with_one_fit():
    """Return a context in which questions about one text share the fit of the first.

    That fit takes no labels, so a table of many random labels need not repeat it.
    """
    original, fits = contexts._fitted_vectors, {}

    def fitted(stream, words, *others):
        if (key := tuple(words)) not in fits:
            fits[key] = original(stream, words, *others)
        return fits[key]

    return mock.patch.object(contexts, "_fitted_vectors", fitted)


def _null_cells(p_values):
    """Describe the p-values of runs in which nothing differs."""
    pooled = np.concatenate(p_values)
    n_runs = sum(adjusted_for_many(each).min() <= 0.05 for each in p_values)
    far = f"{np.mean(pooled < 1e-4) * 1e4:.1f}"
    return f"{len(pooled) / len(p_values):,.0f}", f"{np.mean(pooled < 0.05):.1%}", far, n_runs


def random_labels():
    def split(share):
        def run(corpus, rng):
            return bnglove.differences(corpus, rng.permutation(len(corpus)) < share * len(corpus))

        return run

    def cut_short(corpus, rng):
        groups = planting.random_halves(corpus, rng)
        return bnglove.differences(planting.with_excerpts(corpus, groups == 1, rng), groups)

    def five_groups(corpus, rng):
        return bnglove.differences(corpus, rng.integers(5, size=len(corpus)))

    def times(corpus, rng):
        return bnglove.trends(corpus, rng.random(len(corpus)))

    def gaps(corpus, rng):
        return bnglove.trends(corpus, rng.random(len(corpus)), by=rng.integers(2, size=len(corpus)))

    everywhere = {"Even": split(0.5), "10/90": split(0.1)}
    cases = {
        "Wikipedia AA, 3M tokens": (
            lambda: planting.first_tokens("AA", 3_000_000),
            everywhere
            | {
                "Even, one half cut to a fifth": cut_short,
                "Times": times,
                "Groups and times": gaps,
            },
        ),
        "20 Newsgroups": (
            lambda: bnglove.read_corpus(newsgroups_file(), tokenizer="whitespace"),
            everywhere | {"Five groups": five_groups},
        ),
        "livedoor": (
            lambda: bnglove.read_corpus(japanese_file(), tokenizer="whitespace"),
            everywhere,
        ),
        "Congress, 400 short speeches": (
            lambda: table("en/congress_immigration_sample.tsv.xz"),
            everywhere,
        ),
        "State of the Union, long speeches": (lambda: table("en/sotu.tsv.xz"), everywhere),
    }

    def rows():
        for name, (read, runs) in cases.items():
            corpus = read()
            for labels, run in runs.items():
                results = (run(corpus, np.random.default_rng(n)) for n in range(N_NULL_RUNS))
                yield name, labels, *_null_cells([each.p_value for each in results])

    header = ["Corpus", "Labels", "Words tested", "P-values under 0.05"]
    header += ["Under 0.0001, in 10,000", "Runs with any discovery"]
    with with_one_fit():
        print_table(f"Random labels, {N_NULL_RUNS} runs each", header, rows())


def distance_intervals():
    speeches = table("en/ungd_sample.tsv.xz")
    addresses = table("en/sotu.tsv.xz")
    is_african = speeches.metadata["continent"] == "Africa"
    cases = {
        "UN, Africa against the rest": (bnglove.differences, speeches, is_african, "country"),
        "UN, over the years": (bnglove.trends, speeches, speeches.metadata["year"], "country"),
        "State of the Union, over the years": (
            *(bnglove.trends, addresses, addresses.metadata["year"], "president"),
        ),
    }

    def row(name):
        question, corpus, labels, independent = cases[name]
        units = np.unique(corpus.metadata[independent], return_inverse=True)[1]
        vectors = bnglove.methods.ppmi_svd(bnglove.count(corpus, window=2), dims=48)
        is_agreed, frequencies = [], []
        for seed in range(N_RUNS):
            in_first = (np.random.default_rng(seed).permutation(units.max() + 1) % 2 == 0)[units]
            halves = [
                question(corpus.subset(at), labels[at], independent=independent, fit=vectors)
                for at in (in_first, ~in_first)
            ]
            shared = sorted(set(halves[0].words) & set(halves[1].words))
            places = [half._index.places_of(shared) for half in halves]
            pairs = list(zip(halves, places, strict=True))
            is_agreed.append(agree(*((r.distance[at], r.low[at], r.high[at]) for r, at in pairs)))
            frequencies.append(sum(r.frequency[at] for r, at in pairs) / 2)
        is_agreed, bands = (
            np.concatenate(is_agreed),
            np.digitize(np.concatenate(frequencies), [50, 200, 1000]),
        )
        return name, *(f"{is_agreed[bands == band].mean():.0%}" for band in range(4))

    print_table(
        "How often 90% intervals reconcile the distances of two halves of the units",
        ["Question", "20 to 49 uses", "50 to 199", "200 to 999", "1,000 or more"],
        map(row, cases),
    )


def frequency_alone():
    def row(name, corpus):
        p_values, n_found = [], 0
        for seed in range(N_NULL_RUNS):
            rng = np.random.default_rng(seed)
            groups = planting.random_halves(corpus, rng)
            thinned, words = planting.with_rates_changed(corpus, groups == 1, 200, rng)
            result = bnglove.differences(thinned, groups, words=words)
            p_values += result.p_value.tolist()
            n_found += bool(result.discoveries)
        return name, f"{len(p_values):,}", f"{np.mean(np.less(p_values, 0.05)):.1%}", n_found

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "not tested")
        print_table(
            f"100 words that one half uses a third as often, {N_NULL_RUNS} runs",
            ["Corpus", "Words tested", "P-values under 0.05", "Runs with any discovery"],
            [
                row("Wikipedia AA, 4M tokens", planting.first_tokens("AA", TOKENS)),
                row("State of the Union", table("en/sotu.tsv.xz")),
            ],
        )


def _precision(scores, candidates, planted):
    """Return the average precision of a ranking. A word with no score comes last."""
    values = np.nan_to_num([scores.get(word, np.nan) for word in candidates], nan=-1e9)
    return average_precision_score(np.isin(candidates, planted), values)


def _tally(discoveries, truth):
    """Return the numbers of planted words, of their donors' partners and of other words found."""
    found, planted = set(discoveries), set(truth.words)
    others = found - planted
    return len(found & planted), len(others & truth.partners), len(others - truth.partners)


def _tally_cells(tallies):
    if not tallies:
        return "No test", "", ""
    found, partners, others = np.sum(tallies, axis=0)
    total = max(found + partners + others, 1)
    return (
        f"{found / len(tallies):.0f}",
        f"{others / total:.1%}",
        f"{(partners + others) / total:.1%}",
    )


_TALLY_HEADER = "Found of 100", "False discoveries", "The same, counting partners"


def _planted_runs(fewest_uses, most_uses=np.inf):
    """Yield each run's seed, corpus, groups and truth, and the words that are ranked."""
    whole = planting.first_tokens("AA", TOKENS)
    for seed in range(N_RUNS):
        groups = planting.random_halves(whole, rng := np.random.default_rng(seed))
        corpus, truth = planting.with_changes(
            whole, lambda _, g=groups: g / 2, fewest_uses, rng, most_uses
        )
        yield (
            seed,
            corpus,
            groups,
            truth,
            bnglove.count(corpus, window=1, min_count=FEWEST_USES).words,
        )


def planted():
    def row(name, *uses):
        precisions, tallies = [], []
        for _, corpus, groups, truth, candidates in _planted_runs(*uses):
            result = bnglove.differences(corpus, groups, min_count=FEWEST_USES)
            scores = dict(zip(result.words, -result.p_value, strict=True))
            partners = truth.partners - set(truth.words)
            lists = candidates, [word for word in candidates if word not in partners]
            precisions.append([_precision(scores, each, truth.words) for each in lists])
            tallies.append(_tally(result.discoveries, truth))
        return name, *(f"{each:.2f}" for each in np.mean(precisions, 0)), *_tally_cells(tallies)

    print_table(
        f"Changes planted in 4M tokens of Wikipedia AA, over {N_RUNS} runs",
        ["Uses of a planted word", "Average precision", "Without partners", *_TALLY_HEADER],
        itertools.starmap(
            row, [("100 to 2,000", 100, 2000), ("200 or more", 200), ("40 or more", 40)]
        ),
    )


def planted_peers():
    def rows(fewest_uses):
        precisions, tallies = defaultdict(list), defaultdict(list)
        for seed, corpus, groups, truth, candidates in _planted_runs(fewest_uses):
            models = change.skip_grams(corpus, groups, seed)
            aligned = change.aligned_distances(models)
            context = change.embedding_regression(corpus, groups, candidates, seed)
            context = {word: numbers for word, numbers in context.items() if numbers[0] >= 0}
            rankings = {
                "conText's test": {word: numbers[1] for word, numbers in context.items()},
                "Aligned skip-grams": aligned,
                "The same, corrected for frequency": change.corrected_for_frequency(
                    aligned, models
                ),
                "Overlap of neighbours": change.neighbour_changes(models, candidates),
            }
            for name, scores in rankings.items():
                precisions[name].append(_precision(scores, candidates, truth.words))

            is_found = (
                adjusted_for_many(np.array([numbers[0] for numbers in context.values()])) <= 0.05
            )
            tallies["conText's test"].append(_tally(np.array(list(context))[is_found], truth))
        for name, values in precisions.items():
            yield (
                f"{fewest_uses} or more",
                name,
                f"{np.mean(values):.2f}",
                *_tally_cells(tallies[name]),
            )

    print_table(
        "Other methods on the same changes",
        ["Uses of a planted word", "Method", "Average precision", *_TALLY_HEADER],
        (row for fewest_uses in (200, FEWEST_USES) for row in rows(fewest_uses)),
    )


def planted_trends(part="AA"):
    whole = planting.first_tokens(part, TOKENS)

    def row(name, width):
        tallies, precisions, is_covered, lengths = [], [], [], []
        for seed in range(N_RUNS):
            rng = np.random.default_rng(seed)
            years = rng.integers(1900, 2000, len(whole))
            turns = rng.integers(1930, 1971, planting.N_PLANTED)

            def shares_of(n, years=years, turns=turns):
                return np.clip((years - turns[n] + 0.5) / width + 0.5, 0, 1) / 2

            corpus, truth = planting.with_changes(whole, shares_of, 200, rng)
            result = bnglove.trends(corpus, years, min_count=FEWEST_USES)
            tallies.append(_tally(result.discoveries, truth))
            scores = dict(zip(result.words, -result.p_value, strict=True))
            precisions.append(_precision(scores, result.words, truth.words))
            for word, turn in zip(truth.words, turns, strict=True):
                if point := result.turning_points.get(word):
                    is_covered.append(point.low <= turn <= point.high)
                    lengths.append(point.high - point.low)
        cells = f"{np.mean(is_covered):.0%}", f"{np.median(lengths):.0f}"
        return name, f"{np.mean(precisions):.2f}", *_tally_cells(tallies), *cells

    print_table(
        f"Changes planted over 100 years, over {N_RUNS} runs",
        [
            *("Change", "Average precision", *_TALLY_HEADER),
            *("90% intervals that cover the turning point", "Their median length, years"),
        ],
        (row(*each) for each in {"Sudden": 1, "Over 20 years": 20, "Over 60 years": 60}.items()),
    )


def _semeval_table(title, rankings_of):
    """`rankings_of(corpus, groups, words, seed)` gives each method's scores by word."""
    everything = table("change/semeval2020_150k.tsv.xz", tokenizer="whitespace")
    truths = pd.read_csv(data_folder() / "data/change/semeval2020_truth.tsv", sep="\t")
    languages, correlations = np.unique(everything.metadata["language"]), defaultdict(list)

    for language, seed in itertools.product(languages, range(N_SEMEVAL_SEEDS)):
        corpus = everything.subset(everything.metadata["language"] == language)
        groups = np.unique(corpus.metadata["period"], return_inverse=True)[1]
        truth = truths[truths["language"] == language].set_index("word")["graded"]
        for name, scores in rankings_of(corpus, groups, truth.index, seed).items():
            scores = pd.Series(scores).reindex(truth.index)
            correlations[name].append(spearmanr(scores.fillna(scores.median()), truth).statistic)

    def row(name):
        means = np.reshape(correlations[name], (len(languages), -1)).mean(axis=1)
        return name, *(f"{each:.2f}" for each in (*means, means.mean()))

    print_table(title, ["Method", *map(str.title, languages), "Mean"], map(row, correlations))


def semeval():
    def rankings(corpus, groups, words, seed):
        ask = partial(bnglove.differences, corpus, groups, words=words, seed=seed)
        with warnings.catch_warnings(), with_one_fit():
            warnings.filterwarnings("ignore", "not tested")
            default = ask()
            found = {
                "`distance`": (default, "distance"),
                "`shrunk_distance`": (default, "shrunk_distance"),
                "`unusualness`": (default, "unusualness"),
                "`distance`, with `subwords=True`": (ask(subwords=True), "distance"),
            }
        return {name: pd.Series(getattr(r, column), r.words) for name, (r, column) in found.items()}

    title = "Spearman's correlation with SemEval-2020's graded changes"
    _semeval_table(f"{title}, over {N_SEMEVAL_SEEDS} seeds", rankings)


def semeval_peers():
    def rankings(corpus, groups, words, seed):
        models = change.skip_grams(corpus, groups, seed, window=10, epochs=30, min_count=2)
        aligned = change.aligned_distances(models)
        context = change.embedding_regression(corpus, groups, words, seed)
        return {
            "conText's corrected distance": {word: each[2] for word, each in context.items()},
            "Aligned skip-grams": aligned,
            "The same, corrected for frequency": change.corrected_for_frequency(aligned, models),
            "Overlap of neighbours": change.neighbour_changes(models, words),
        }

    _semeval_table("The same for other methods", rankings)


_SPEECHES = "de/bundestag_sample.tsv.xz"
_QUESTIONS = {
    "`fit`": bnglove.fit,
    "`differences`, the AfD against the rest": lambda corpus: bnglove.differences(
        corpus, corpus.metadata["party"] == "AfD"
    ),
    "`differences` by party": lambda corpus: bnglove.differences(corpus, "party"),
    "`trends`": lambda corpus: bnglove.trends(corpus, "date"),
    "`trends`, the AfD against the rest": lambda corpus: bnglove.trends(
        corpus, "date", by=corpus.metadata["party"] == "AfD"
    ),
}


def _seconds_and_peak(name, corpus):
    """Also return the seconds with the table, which has more tests of the discoveries."""
    warnings.simplefilter("ignore")  # some speeches have no party
    for each in (corpus.subset(slice(None, None, 20)), corpus):  # the first loads the kernels
        result, seconds = timed(_QUESTIONS[name], each)
        more = 0 if name == "`fit`" else timed(result.table)[1]
    return seconds, seconds + more, peak_megabytes()


def speed():
    corpus = table(_SPEECHES)

    def rows():
        for threads in THREAD_COUNTS:
            runs = [
                [in_new_process(threads, _seconds_and_peak, n, corpus) for n in _QUESTIONS]
                for _ in range(3)
            ]
            medians = np.median(runs, axis=0)
            for name, (*times, peak) in zip(_QUESTIONS, medians, strict=True):
                shares = (f"{each / medians[0, 0]:.0%}" for each in times)
                yield threads, name, f"{times[0]:.1f}", *shares, f"{peak:,.0f}"

    print_table(
        "Every word of the Bundestag's speeches, 4.9M tokens; the median of three runs",
        ["Threads", "Call", "Seconds", "Of the fit's time", "With `table()`", "Peak, MB"],
        rows(),
    )
