"""`keyness` and `associations` where the truth is known: random labels, and planted differences."""

import itertools
import warnings
from functools import cache, partial

import numpy as np
from scipy.special import chdtrc, xlogy
from scipy.stats import sem

import bnglove
from benchmarks.measure import THREAD_COUNTS, print_table, timed
from benchmarks.studies import planting, sources, units
from benchmarks.studies.changes import with_one_fit
from bnglove.corpus.token_ids import TokenStream
from bnglove.posterior.contrasts import adjusted_for_many

N_NULL_RUNS, N_UNNAMED_RUNS, N_RATE_RUNS, N_LEAN_RUNS = 6, 4, 10, 3
TOKENS = 4_000_000
GENDER = {
    "positive": ["she", "her", "woman", "women", "girl", "mother"],
    "negative": ["he", "his", "man", "men", "boy", "father"],
}
IN_GERMAN = {"positive": ["frau", "frauen", "mutter"], "negative": ["herr", "männer", "vater"]}
_TARGETS = 8  # in each of WEAT's sets
_NEARBY = 5  # tokens from a use, within which a pole's word is planted


def log_likelihood_discoveries(result, corpus, groups):
    """Return those of the usual test, as in quanteda and AntConc, among a result's words."""
    tokens = np.bincount(np.unique(groups, return_inverse=True)[1], list(map(len, corpus)))
    words, ids, documents = planting._tokens(corpus)
    of_tokens = np.unique(groups, return_inverse=True)[1][documents[ids >= 0]]
    cells = ids[ids >= 0].astype(np.int64) * len(tokens) + of_tokens
    counts = np.bincount(cells, minlength=len(words) * len(tokens)).reshape(len(words), -1)
    is_tested = np.isin(words, result.words)
    table = np.array([counts[is_tested], tokens - counts[is_tested]])
    expected = table.sum(axis=2, keepdims=True) * tokens / tokens.sum()
    statistics = 2 * xlogy(table, table / expected).sum(axis=(0, 2))
    return np.array(words)[is_tested][
        adjusted_for_many(chdtrc(len(tokens) - 1, statistics)) <= 0.05
    ]


def _null_cases():
    """Yield a name, and what draws rows with their groups and times."""

    def dealing(read, **sizes):
        read = cache(read)
        return lambda rng: (read(), {k: units._dealt(read(), rng, n) for k, n in sizes.items()})

    def cut(how):
        def draw(rng):
            rows, is_cut = sources.unequal_lengths("AA", how, rng)
            return rows, {"by": is_cut}

        return draw

    novels = partial(sources.table, units._NOVELS, "author")
    speeches = partial(sources.table, units._BUNDESTAG, "speaker")
    for name, read in {
        "Articles, with a row for each paragraph": partial(sources.paragraphs, "AA"),
        "Articles, with a row for each sentence": partial(sources.sentences, "AA"),
        "Articles, a tenth of them reprinted": partial(sources.reprints, "AA"),
        "Posts, retweeted with a link of their own": partial(sources.retweets, "AA"),
        "Threads of 20 Newsgroups": partial(sources.newsgroups, "thread", "train"),
        "Authors of 20 Newsgroups": partial(sources.newsgroups, "author", "train"),
        "Authors of the novels": novels,
        "Presidents": partial(sources.table, units._ADDRESSES, "president"),
        "Speakers in the Bundestag": speeches,
    }.items():
        yield name, dealing(read, by=2)
    yield "Paragraphs, one group cut to ten words", cut("excerpt")
    yield "Articles, one group cut into sentences", cut("sentences")
    yield "Speakers in the Bundestag, six groups", dealing(speeches, by=6)
    yield "Years of the UN speeches", dealing(partial(sources.table, units._UN, "year"), over=24)
    yield "Authors of the novels, groups and years", dealing(novels, by=2, over=40)


def random_sources():
    single = {"WEAT": [], "documents' scores": []}

    def row(name, draw):
        poles, fits, found = IN_GERMAN if "Bundestag" in name else GENDER, {}, []
        for seed in range(N_NULL_RUNS):
            rows, labels = draw(rng := np.random.default_rng(seed))
            if rows.corpus is not fits.get("of"):
                fits = {"of": rows.corpus, "fit": bnglove.fit(rows.corpus)}
            every = np.arange(len(rows.corpus))
            corpus, order = units._in_form(rows, every, units.FORMS[seed % 3], rng)
            labels = {argument: values[order] for argument, values in labels.items()}
            key = bnglove.keyness(corpus, **labels)
            leans = bnglove.associations(corpus, **poles, **labels, fit=fits["fit"])
            usual = log_likelihood_discoveries(key, corpus, labels.get("by", labels.get("over")))
            cells = [(np.mean(r.p_value < 0.05), bool(r.discoveries)) for r in (key, leans)]
            found.append([*np.ravel(cells), len(key.discoveries), len(usual)])

            X, Y = rng.choice(leans.words, (2, _TARGETS), replace=False).tolist()
            single["WEAT"].append(leans.weat(X, Y).p_value[0])
            if len(labels) == 1:
                scores = fits["fit"].axis(**poles).score_documents(corpus, *labels.values())
                single["documents' scores"].append(scores.contrasts.columns["p_value"][0])
        means, sums = np.mean(found, axis=0), np.sum(found, axis=0)
        return (
            *(name, f"{means[2]:.1%}, {sums[3]:.0f}", f"{means[0]:.1%}, {sums[1]:.0f}"),
            *(f"{means[4]:.1f}", f"{means[5]:,.0f}" if len(labels) == 1 else ""),
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a fit's notes, and a pole's rare words
        print_table(
            f"P-values under 0.05, and the runs with any discovery, of {N_NULL_RUNS}",
            [
                *("Labels or dates are dealt at random to", "`associations`", "`keyness`"),
                *("Its discoveries in a run", "Those of the log-likelihood ratio"),
            ],
            (row(*case) for case in _null_cases()),
        )
    for name, p_values in single.items():
        n_small, n_tested = np.sum(np.less(p_values, 0.05)), np.isfinite(p_values).sum()
        print(f"\nOf {n_tested} contrasts of {name}, {n_small} had a p-value under 0.05.")


def unnamed_sources():
    def row(name, rows, are_whole):
        numbers = np.unique(rows.corpus.metadata[rows.source], return_inverse=True)[1]
        found = np.empty((2, 2, N_UNNAMED_RUNS, 2))
        for seed in range(N_UNNAMED_RUNS):
            groups = units._dealt(rows, rng := np.random.default_rng(seed), 2)
            is_blank = rng.random(len(numbers)) < 0.5
            names = np.where(is_blank[numbers] if are_whole else is_blank, np.nan, numbers)
            for form, at in enumerate([np.arange(len(names)), rng.permutation(len(names))]):
                for n, ask in enumerate([bnglove.differences, bnglove.keyness]):
                    result = ask(rows.corpus.subset(at), groups[at], independent=names[at])
                    found[n, form, seed] = np.mean(result.p_value < 0.05), bool(result.discoveries)
        means = found.mean(axis=2).reshape(-1, 2)
        cells = (f"{share:.1%}, {N_UNNAMED_RUNS * some:.0f}" for share, some in means)
        return f"{name}: {'sources' if are_whole else 'rows'}", *cells

    cases = {
        "Paragraphs of articles": sources.paragraphs("AA"),
        "Excerpts of novelists": sources.table(units._NOVELS, "author"),
    }
    with warnings.catch_warnings(), with_one_fit():
        warnings.filterwarnings("ignore", ".*documents have no value")
        print_table(
            f"P-values under 0.05, and the runs with any discovery, of {N_UNNAMED_RUNS}",
            ["Half have no name", "`differences`", "Shuffled", "`keyness`", "Shuffled"],
            (row(*case, are_whole) for case in cases.items() for are_whole in (True, False)),
        )


def _tally(discoveries, planted, ignored=()):
    """Return how many planted words were found, and how many others."""
    return len(set(discoveries) & set(planted)), len(set(discoveries) - {*planted, *ignored})


def _found(tallies):
    true, false = np.transpose(tallies)
    shares = false / np.maximum(true + false, 1)
    return f"{true.mean():.0f}", f"{shares.mean():.1%} ± {100 * sem(shares):.1f}"


def planted_rates(part="AA"):
    whole = planting.first_tokens(part, TOKENS)

    def row(factor, fewest_uses):
        ours, usual, is_covered = [], [], []
        for seed in range(N_RATE_RUNS):
            groups = planting.random_halves(whole, rng := np.random.default_rng(seed))
            words, ids, documents = planting._tokens(whole)
            thinned = [word for word, _ in planting._pairs(ids, fewest_uses, rng)]
            is_thinned = np.isin(ids, thinned) & (groups[documents] == 1)
            stream = TokenStream(words, ids[~is_thinned | (rng.random(len(ids)) < 1 / factor)])
            corpus, planted = bnglove.Corpus._of(stream, {}, dict), [words[n] for n in thinned]

            result = bnglove.keyness(corpus, groups)
            ours.append(_tally(result.discoveries, planted))
            usual.append(_tally(log_likelihood_discoveries(result, corpus, groups), planted))
            contrasts = bnglove.keyness(corpus, groups, words=planted).contrasts
            is_covered += list((contrasts.low < factor) & (factor < contrasts.high))
        return (
            factor,
            f"{fewest_uses:,}",
            *_found(ours),
            f"{np.mean(is_covered):.0%}",
            *_found(usual),
        )

    print_table(
        f"100 words that half of Wikipedia {part}'s first 4M tokens uses less; {N_RATE_RUNS} runs",
        [
            *("True ratio", "Fewest uses", "Found", "False discoveries", "Intervals that cover"),
            *("Found by the log-likelihood ratio", "Its false discoveries"),
        ],
        (row(factor, fewest) for factor in (4, 3, 2) for fewest in (200, 1000)),
    )


def _with_leanings(corpus, is_planted, share, fewest_uses, seed):
    """Put a pole's word near a share of the uses of 100 words, half of them toward each pole."""
    rng, (words, ids, documents) = np.random.default_rng(seed), planting._tokens(corpus)
    original, planted = ids.copy(), [word for word, _ in planting._pairs(ids, fewest_uses, rng)]
    for number, word in enumerate(planted):
        places = np.flatnonzero(original == word)
        steps = rng.integers(1, _NEARBY + 1, len(places)) * rng.choice([-1, 1], len(places))
        spots = np.clip(places + steps, 0, len(ids) - 1)
        pole = [words.index(each) for each in [*GENDER.values()][number % 2]]
        is_changed = (rng.random(len(spots)) < share) & (original[spots] >= 0)
        is_changed &= is_planted[documents[spots]]
        ids[spots[is_changed]] = rng.choice(pole, len(spots))[is_changed]
    changed = bnglove.Corpus._of(TokenStream(words, ids), {}, dict)
    return changed, [words[word] for word in planted]


def planted_leanings(part="AA"):
    whole = planting.first_tokens(part, TOKENS)
    fit = bnglove.fit(whole).embedding

    def row(share, fewest_uses):
        tallies, is_covered, sizes = [], [], []
        for seed in range(N_LEAN_RUNS):
            groups = planting.random_halves(whole, np.random.default_rng(seed))
            how = share, fewest_uses, seed
            corpus, planted = _with_leanings(whole, groups == 1, *how)
            result = bnglove.associations(corpus, **GENDER, by=groups)
            poles = [word for pole in GENDER.values() for word in pole]  # their contexts do change
            tallies.append(_tally(result.discoveries, planted, poles))

            # Planting in the other half keeps the words' frequencies, and so their weights in a
            # context. The halves' own gap then cancels from the difference of the two contrasts.
            mirrored = _with_leanings(whole, groups == 0, *how)[0]
            ask = partial(bnglove.associations, words=planted, **GENDER, by=groups, fit=fit)
            own, other = ask(corpus), ask(mirrored)
            gaps = dict(zip(other.words, other.value, strict=True))
            truth = (own.value - [gaps.get(word, np.nan) for word in own.words]) / 2
            is_covered += list(((own.low < truth) & (truth < own.high))[np.isfinite(truth)])
            sizes.append([np.nanmean(np.abs(truth)), np.nanstd(own.scores.value[::2])])
        size, spread = np.mean(sizes, axis=0)
        cells = *_found(tallies), f"{np.mean(is_covered):.0%}"
        return f"{share:.0%}", f"{fewest_uses:,}", f"{size / spread:.1f}", *cells

    print_table(
        f"100 words that lean in half of Wikipedia {part}'s first 4M tokens; {N_LEAN_RUNS} runs",
        [
            *("Uses that get a pole's word", "Fewest uses", "Gap, in standard deviations of words"),
            *("Found", "False discoveries", "Intervals that cover"),
        ],
        (row(*case) for case in itertools.product((1, 0.5, 0.25), (200, 1000))),
    )


def speed():
    corpus = sources.table(units._BUNDESTAG, "speaker").corpus
    few = {"words": ["arbeit", "familie", "pflege*", "krieg"]}
    leans, both = partial(bnglove.associations, **IN_GERMAN), {"by": "party", "over": "date"}
    cases = {
        "`keyness` by party": partial(bnglove.keyness, by="party"),
        "`keyness` over time": partial(bnglove.keyness, over="date"),
        "`keyness`, both": partial(bnglove.keyness, **both),
        "`associations` of four words, both": partial(leans, **few, **both),
        "`associations` of all words, by party": partial(leans, by="party"),
        "`associations` of all words, over time": partial(leans, over="date"),
        "`associations` of all words, both": partial(leans, **both),
        "`trends` of all words, by party": partial(bnglove.trends, **both),
    }

    def seconds(work):
        return np.median([timed(work, corpus, threads=THREAD_COUNTS[-1])[1] for _ in range(3)])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some speeches have no party
        of_fit = seconds(bnglove.fit)
        rows = ((name, seconds(work)) for name, work in cases.items())
        print_table(
            f"The Bundestag's 5M tokens on {THREAD_COUNTS[-1]} threads, where the default fit "
            f"takes {of_fit:.1f} s; the median of three runs",
            ["Question", "Seconds", "As a multiple of the fit"],
            ((name, f"{time:.1f}", f"{time / of_fit:.2f}") for name, time in rows),
        )
