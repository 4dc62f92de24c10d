"""`differences` and `trends` where the truth is known, beside the other ways to find changes."""

import tempfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

import bnglove
from benchmarks.data import data_folder, japanese_file, newsgroups_file
from benchmarks.measure import (
    THREAD_COUNTS,
    cpu_timed,
    in_new_process,
    peak_megabytes,
    print_table,
    timed,
)
from benchmarks.peers import change
from benchmarks.small_corpora import MULTILINGUAL_MODEL, pretrained
from benchmarks.studies import planting
from benchmarks.studies.calibration import agree
from bnglove.analysis.contexts import context_words
from bnglove.analysis.inference import q_values

N_NULL_RUNS = 10
N_RUNS = 5
N_SEMEVAL_SEEDS = 3
TOKENS = 4_000_000
FEWEST_USES = 40  # of the words that are tested in the planted corpora


def table(name, **options):
    return bnglove.read_corpus(data_folder() / "data" / name, **options)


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

    everywhere = {"Even": split(0.5), "10/90": split(0.1)}
    cases = {
        "Wikipedia AA, 3M tokens": (
            lambda: planting.first_tokens("AA", 3_000_000),
            everywhere | {"Even, one half cut to a fifth": cut_short, "Random times": times},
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
                sizes, shares, found = np.transpose(
                    [(len(r.words), np.mean(r.p_value < 0.05), len(r.discoveries)) for r in results]
                )
                yield (
                    name,
                    labels,
                    f"{sizes.mean():,.0f}",
                    f"{shares.mean():.1%}",
                    (found > 0).sum(),
                )

    print_table(
        f"Random labels, {N_NULL_RUNS} runs each",
        ["Corpus", "Labels", "Words tested", "P-values under 0.05", "Runs with any discovery"],
        rows(),
    )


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


def planted():
    whole = planting.first_tokens("AA", TOKENS)

    def rows(fewest_uses):
        precisions, tallies = defaultdict(list), defaultdict(list)
        for seed in range(N_RUNS):
            rng = np.random.default_rng(seed)
            groups = planting.random_halves(whole, rng)
            corpus, truth = planting.with_changes(
                whole, lambda _, g=groups: g / 2, fewest_uses, rng
            )
            candidates = bnglove.count(corpus, window=1, min_count=FEWEST_USES).words

            ours = bnglove.differences(corpus, groups, min_count=FEWEST_USES)
            models = change.skip_grams(corpus, groups, seed)
            aligned = change.aligned_distances(models)
            context = change.embedding_regression(corpus, groups, candidates, seed)
            context = {word: numbers for word, numbers in context.items() if numbers[0] >= 0}
            rankings = {
                "bnglove": dict(zip(ours.words, -ours.p_value, strict=True)),
                "conText's test": {word: numbers[1] for word, numbers in context.items()},
                "Aligned skip-grams": aligned,
                "The same, corrected for frequency": change.corrected_for_frequency(
                    aligned, models
                ),
                "Overlap of neighbours": change.neighbour_changes(models, candidates),
            }
            for name, scores in rankings.items():
                precisions[name].append(_precision(scores, candidates, truth.words))

            is_found = q_values(np.array([numbers[0] for numbers in context.values()])) <= 0.05
            tallies["bnglove"].append(_tally(ours.discoveries, truth))
            tallies["conText's test"].append(_tally(np.array(list(context))[is_found], truth))
        for name, values in precisions.items():
            yield (
                f"{fewest_uses} or more",
                name,
                f"{np.mean(values):.2f}",
                *_tally_cells(tallies[name]),
            )

    print_table(
        f"Changes planted in 4M tokens of Wikipedia AA, over {N_RUNS} runs",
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


def semeval():
    everything = table("change/semeval2020_150k.tsv.xz", tokenizer="whitespace")
    truths = pd.read_csv(data_folder() / "data/change/semeval2020_truth.tsv", sep="\t")
    languages, correlations = np.unique(everything.metadata["language"]), defaultdict(list)

    for language in languages:
        corpus = everything.subset(everything.metadata["language"] == language)
        groups = np.unique(corpus.metadata["period"], return_inverse=True)[1]
        truth = truths[truths["language"] == language].set_index("word")["graded"]
        words = partial(context_words, corpus)
        prior = pretrained(f"semeval-{language}", words, MULTILINGUAL_MODEL)
        for seed in range(N_SEMEVAL_SEEDS):
            ask = partial(bnglove.differences, corpus, groups, words=truth.index, seed=seed)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "not tested")
                default, ask = ask(), partial(ask, independent="document")
                ours, spelled, informed = ask(), ask(subwords=True), ask(prior=prior)
            models = change.skip_grams(corpus, groups, seed, window=10, epochs=30, min_count=2)
            aligned = change.aligned_distances(models)
            context = change.embedding_regression(corpus, groups, truth.index, seed)
            rankings = {
                "bnglove's `distance`": dict(zip(default.words, default.distance, strict=True)),
                'With `independent="document"`': dict(zip(ours.words, ours.distance, strict=True)),
                "That, with `subwords=True`": dict(
                    zip(spelled.words, spelled.distance, strict=True)
                ),
                "That, with `prior=`": dict(zip(informed.words, informed.distance, strict=True)),
                "That, by `unusualness`": dict(zip(ours.words, ours.unusualness, strict=True)),
                "conText's corrected distance": {word: each[2] for word, each in context.items()},
                "Aligned skip-grams": aligned,
                "The same, corrected for frequency": change.corrected_for_frequency(
                    aligned, models
                ),
                "Overlap of neighbours": change.neighbour_changes(models, truth.index),
            }
            for name, scores in rankings.items():
                scores = pd.Series(scores).reindex(truth.index)
                correlations[name].append(
                    spearmanr(scores.fillna(scores.median()), truth).statistic
                )

    def row(name):
        means = np.reshape(correlations[name], (len(languages), -1)).mean(axis=1)
        return name, *(f"{each:.2f}" for each in (*means, means.mean()))

    print_table(
        f"Spearman's correlation with SemEval-2020's graded changes, over {N_SEMEVAL_SEEDS} seeds",
        ["Method", *map(str.title, languages), "Mean"],
        map(row, correlations),
    )


_QUESTIONS = {
    "`fit`": bnglove.fit,
    "`differences`, Africa against the rest": lambda corpus: bnglove.differences(
        corpus, corpus.metadata["continent"] == "Africa"
    ),
    "`differences` by continent": lambda corpus: bnglove.differences(corpus, "continent"),
    "`trends` over the years": lambda corpus: bnglove.trends(corpus, "year"),
}


def _seconds_and_peak(name, corpus):
    warnings.simplefilter("ignore")  # two speeches have no continent
    _QUESTIONS[name](corpus.subset(slice(None, None, 50)))  # loads the compiled kernels
    return timed(_QUESTIONS[name], corpus)[1], peak_megabytes()


def many_groups():
    corpus = table("en/ungd_sample.tsv.xz").subset(slice(None, None, 4))

    def rows():
        bnglove.differences(corpus.subset(slice(80)), np.arange(80) % 2)  # loads the kernels
        times = {}
        for n in (10, 30, 100):
            result, times[n] = cpu_timed(bnglove.differences, corpus, np.arange(len(corpus)) % n)
            yield n, f"{len(result.words):,}", f"{times[n]:.1f}", f"{times[n] / times[10]:.1f}"

    header = ["Groups", "Words tested", "CPU seconds", "Against 10 groups"]
    print_table("A quarter of the UN speeches, dealt into groups", header, rows())


def report():
    warnings.simplefilter("ignore")  # two speeches have no continent
    corpus = table("en/ungd_sample.tsv.xz")

    def row(name):
        result, testing = cpu_timed(_QUESTIONS[name], corpus)
        writing = cpu_timed(bnglove.report.write_report, result, path)[1]
        n_pages = min(max(len(result.discoveries), 50), 500)
        return name, n_pages, f"{testing:.1f}", f"{writing:.1f}", f"{writing / testing:.1f}"

    with tempfile.TemporaryDirectory() as folder:
        path, few = Path(folder, "report.html"), corpus.subset(slice(None, None, 50))
        bnglove.report.write_report(bnglove.trends(few, "year"), path, pages=1)  # loads the kernels
        header = ["Call", "Pages", "The test", "Its report", "Ratio"]
        print_table("CPU seconds on the UN speeches", header, map(row, list(_QUESTIONS)[1:]))


def speed():
    corpus = table("en/ungd_sample.tsv.xz")

    def rows():
        for threads in THREAD_COUNTS:
            runs = [
                [in_new_process(threads, _seconds_and_peak, n, corpus) for n in _QUESTIONS]
                for _ in range(3)
            ]
            medians = np.median(runs, axis=0)
            for name, (seconds, peak) in zip(_QUESTIONS, medians, strict=True):
                yield (
                    threads,
                    name,
                    f"{seconds:.1f}",
                    f"{seconds / medians[0, 0]:.0%}",
                    f"{peak:,.0f}",
                )

    print_table(
        "Every word of the UN speeches, 9.5M tokens; the median of three runs",
        ["Threads", "Call", "Seconds", "Of the fit's time", "Peak, MB"],
        rows(),
    )
