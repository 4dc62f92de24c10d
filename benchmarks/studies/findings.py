"""What `differences` and `trends` say beyond a discovery: who differs, by how much, and why."""

import numpy as np

import bnglove
from benchmarks.measure import print_table
from benchmarks.studies import planting, sources
from benchmarks.studies.changes import FEWEST_USES, TOKENS, table, with_one_fit

N_RUNS = 3
_LEADERS = 10


def pairs_and_gaps():
    whole = planting.first_tokens("AA", TOKENS)

    def planted(seed, n_groups, is_late):
        """The first group changes, in the years for which `is_late` holds."""
        rng = np.random.default_rng(seed)
        groups, years = rng.integers(n_groups, size=len(whole)), rng.integers(100, size=len(whole))
        shares = (groups == 0) * is_late(years) / 2
        return *planting.with_changes(whole, lambda _: shares, 400, rng), groups, years

    def pairs(seed):
        corpus, truth, groups, _ = planted(seed, 3, lambda years: 1)
        result = bnglove.differences(corpus, groups, min_count=FEWEST_USES)
        found = result.contrasts.table()
        found = found[found["word"].isin(truth.words)]
        is_named, is_true = found["q_value"] <= 0.05, found["contrast"].str.startswith("0")
        return len(found) / 3, is_named[is_true].mean(), is_named[~is_true].mean()

    def gaps(seed, is_late):
        corpus, truth, groups, years = planted(seed, 2, is_late)
        result = bnglove.trends(corpus, years, by=groups, min_count=FEWEST_USES)
        points = [result.turning_points.get(word) for word in truth.words]
        is_covered = [point.low <= 50 <= point.high for point in points if point]
        p_values = result.p_value[np.isin(result.words, truth.words)]
        return len(is_covered), sum(is_covered), np.mean(p_values < 0.05)

    def rows():
        n_found, of_true, of_false = np.mean(list(map(pairs, range(N_RUNS))), axis=0)
        named = f"{of_true:.0%} of their true pairs are named, and {of_false:.0%} of the false"
        yield "One of three groups differs", f"{n_found:.0f}", named
        n_found, n_covered, _ = np.mean([gaps(n, lambda t: t >= 50) for n in range(N_RUNS)], axis=0)
        covered = f"{n_covered / n_found:.0%} of the 90% intervals cover the turning point"
        yield "A gap opens halfway, tested by `trends(by=)`", f"{n_found:.0f}", covered
        n_found, _, share = np.mean([gaps(n, lambda t: 1) for n in range(N_RUNS)], axis=0)
        yield (
            "A gap stays the same",
            f"{n_found:.0f}",
            f"{share:.1%} of their p-values are under 0.05",
        )

    title = f"Changes planted in words of 400 uses or more, over {N_RUNS} runs"
    print_table(title, ["Truth", "Found of 100", "Also"], rows())


def within_topics():
    posts = sources.newsgroups("group", "train").corpus
    is_technical = np.char.startswith(posts.metadata["group"].astype(str), [["comp"], ["sci"]]).any(
        0
    )

    def run(seed, share_planted):
        rng = np.random.default_rng(seed)
        groups = rng.random(len(posts)) < np.where(is_technical, 0.75, 0.25)
        corpus, truth = planting.with_changes(posts, lambda _: groups * share_planted, 200, rng)
        result = bnglove.differences(corpus, groups, independent="document")
        is_planted = np.isin(result.words, truth.words) & (share_planted > 0)
        is_found, holds = result.q_value <= 0.05, np.equal(result.within_topics, True)
        return [
            (each & kind).sum() for kind in (is_planted, ~is_planted) for each in (is_found, holds)
        ]

    def row(name, share_planted):
        means = np.mean([run(seed, share_planted) for seed in range(N_RUNS)], axis=0)
        return name, *(f"{each:,.0f}" for each in means)

    with with_one_fit():
        print_table(
            f"20 Newsgroups, where one group has more technical posts; the mean of {N_RUNS} runs",
            [
                "Planted",
                "Planted words found",
                "Within topics",
                "Other words found",
                "Within topics",
            ],
            [row("Nothing", 0), row("100 words of 200 uses or more", 0.5)],
        )


def shrinkage():
    speeches = table("en/ungd_sample.tsv.xz")
    countries = np.unique(speeches.metadata["country"], return_inverse=True)[1]
    in_first = (np.random.default_rng(0).permutation(countries.max() + 1) % 2 == 0)[countries]
    is_african = speeches.metadata["continent"] == "Africa"
    cases = {
        "Africa against the rest": (bnglove.differences, is_african),
        "Over the years": (bnglove.trends, speeches.metadata["year"]),
    }

    def rows():
        for name, (question, labels) in cases.items():
            halves = [
                question(speeches.subset(at), labels[at], independent="country")
                for at in (in_first, ~in_first)
            ]
            for column in ("distance", "shrunk_distance"):
                numbers = [_leaders(*each, column) for each in (halves, halves[::-1])]
                own, other, uses = np.mean(numbers, axis=0)
                yield name, f"`{column}`", f"{own:.2f}", f"{other:.2f}", f"{uses:,.0f}"

    with with_one_fit():
        print_table(
            f"The {_LEADERS} leading discoveries in the UN speeches of half the countries",
            [
                "Question",
                "Ranked by",
                "Its mean",
                "Their distance in the other half",
                "Median uses",
            ],
            rows(),
        )


def _leaders(own, other, column):
    """Return the leaders' mean effect, their distance in the other half, and their uses."""
    places = other._index.places_of(own.words)
    rows, effects = np.flatnonzero((own.q_value <= 0.05) & (places >= 0)), getattr(own, column)
    rows = rows[np.argsort(-effects[rows])[:_LEADERS]]
    return effects[rows].mean(), other.distance[places[rows]].mean(), np.median(own.frequency[rows])
