"""`differences` and `trends` with no option but the labels, on rows that are not independent."""

import itertools
import warnings
from functools import cache, partial

import numpy as np

import bnglove
from benchmarks.measure import print_table
from benchmarks.studies import sources
from benchmarks.studies.changes import with_one_fit

N_RUNS = 6
N_NOVEL_RUNS = 20
FORMS = "With the source's column", "Without it", "With no column, and shuffled"

_NOVELS, _ADDRESSES = "en/eltec_novels_sample.tsv.xz", "en/sotu.tsv.xz"
_UN, _BUNDESTAG = "en/ungd_sample.tsv.xz", "de/bundestag_sample.tsv.xz"


def _in_form(rows, labels, form, rng, named=None):
    """Return the corpus and its labels as one of the FORMS."""
    order = rng.permutation(len(labels)) if form == FORMS[2] else np.arange(len(labels))
    corpus = rows.corpus.subset(order)
    dropped = {FORMS[0]: (), FORMS[1]: [rows.source], FORMS[2]: list(corpus.metadata)}[form]
    for name in set(dropped) - {named}:
        del corpus.metadata[name]
    return corpus, labels[order]


def _dealt(rows, rng, n_labels):
    numbers = np.unique(rows.corpus.metadata[rows.source], return_inverse=True)[1]
    return (rng.permutation(numbers.max() + 1) % n_labels)[numbers]


def random_sources():
    def dealing(read, n_labels=2):
        read = cache(read)
        return lambda rng: (read(), _dealt(read(), rng, n_labels))

    years = dealing(partial(sources.table, _UN, "year"), 24)
    cases = {
        "Articles, with a row for each paragraph": dealing(partial(sources.paragraphs, "AA")),
        "Articles, with a row for each sentence": dealing(partial(sources.sentences, "AA")),
        "Articles, a tenth of them reprinted": dealing(partial(sources.reprints, "AA")),
        "Posts, retweeted with a link of their own": dealing(partial(sources.retweets, "AA")),
        "Threads of 20 Newsgroups": dealing(partial(sources.newsgroups, "thread", "train")),
        "Authors of 20 Newsgroups": dealing(partial(sources.newsgroups, "author", "train")),
        "Authors of the novels": dealing(partial(sources.table, _NOVELS, "author")),
        "Presidents": dealing(partial(sources.table, _ADDRESSES, "president")),
        "Speakers in the Bundestag": dealing(partial(sources.table, _BUNDESTAG, "speaker")),
        "Paragraphs, one group cut to ten words": partial(sources.unequal_lengths, "AA", "excerpt"),
        "Articles, one group cut into sentences": partial(
            sources.unequal_lengths, "AA", "sentences"
        ),
    }

    def row(name, draw, question=bnglove.differences, named=None):
        shares, found = np.empty((2, len(FORMS), N_RUNS))
        for seed in range(N_RUNS):
            rows, labels = draw(rng := np.random.default_rng(seed))
            for number, form in enumerate(FORMS):
                result = question(*_in_form(rows, labels, form, rng, named), independent=named)
                shares[number, seed] = np.mean(result.p_value < 0.05)
                found[number, seed] = bool(result.discoveries)
        cells = zip(shares.mean(axis=1), found.sum(axis=1), strict=True)
        return name, *(f"{share:.1%}, {n_runs:.0f}" for share, n_runs in cells)

    def table_rows():
        yield from itertools.starmap(row, cases.items())
        yield row("Years of the UN speeches", years, bnglove.trends)
        yield row('The same, with `independent="country"`', years, bnglove.trends, "country")

    with with_one_fit():
        print_table(
            f"P-values under 0.05, and the runs with any discovery, of {N_RUNS}",
            ["Labels or dates are dealt at random to", *FORMS],
            table_rows(),
        )


def few_novels():
    corpus, source = sources.novel_sentences()
    novels = corpus.metadata.pop(source)

    def row(n_novels):
        results = []
        for seed in range(100, 100 + N_NOVEL_RUNS):
            rng = np.random.default_rng(seed)
            chosen = rng.choice(np.unique(novels), n_novels, replace=False)
            rows = rng.permutation(np.flatnonzero(np.isin(novels, chosen)))
            try:
                labels = np.isin(novels[rows], chosen[::2])
                results.append(bnglove.differences(corpus.subset(rows), labels))
            except ValueError as error:
                if "too little evidence" not in str(error):
                    raise
        shares = [np.mean(each.p_value < 0.05) for each in results]
        n_found = sum(bool(each.discoveries) for each in results)
        share = f"{np.mean(shares):.1%}" if shares else ""
        return n_novels, N_NOVEL_RUNS - len(results), n_found, share

    print_table(
        f"Shuffled sentences of novels in two random groups, over {N_NOVEL_RUNS} runs",
        [
            "Novels",
            "Refused for too few units",
            "Runs with any discovery",
            "P-values under 0.05, where answered",
        ],
        map(row, (4, 6, 8, 12, 20)),
    )


def real_groups():
    speeches = sources.table(_BUNDESTAG, "speaker").corpus
    cases = {
        "The Bundestag's AfD against the Greens": (
            speeches.subset(np.isin(speeches.metadata["party"], ["AfD", "Grüne"])),
            *("party", "speaker"),
        ),
        "Novels by women and by men": (sources.table(_NOVELS, "author").corpus, "gender", "author"),
    }

    def row(name):
        corpus, by, source = cases[name]
        bare = corpus.subset(slice(None))
        del bare.metadata[source]
        results = [
            bnglove.differences(corpus, by, independent=each) for each in ("document", source)
        ]
        results += [bnglove.differences(each, by) for each in (corpus, bare)]
        return name, *(len(result.discoveries) for result in results)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*documents have no value")
        print_table(
            "Discoveries between real groups",
            ["Question", "Each document alone", "Sources named", *FORMS[:2]],
            map(row, cases),
        )
