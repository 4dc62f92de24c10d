"""The paragraph on the method that a user can put in a paper."""

from typing import Any

from bnglove._utils.references import SPELLING, name_and_version, papers_of_fit
from bnglove.analysis.question import Question
from bnglove.corpus.languages import NAMES

_MOST_GROUPS_NAMED = 10
_ON_RINGS = (
    "Since the documents' lengths differed across the comparison, a context that reached one end "
    "of its document went on from the other, and differences in a context's strength alone were "
    "ignored."
)
_SPLITS = {
    "whitespace": "split at white space",
    "words": "split into words without punctuation",
    "japanese": "split by MeCab with IPADIC",
    "korean": "split by Kiwi",
    "chinese": "split by jieba",
}


def method_paragraph(
    question: Question, settings: dict[str, Any], claim: str, n_tested: int, own: list[str]
) -> str:
    """Describe one analysis in full sentences, around those that are its `own`."""
    design = question.design
    names, by = design.group_labels, settings.get("by")
    groups = f"{len(names)} groups" + f" by {by}" * bool(by)
    groups += f" ({joined(names)})" * (len(names) <= _MOST_GROUPS_NAMED)
    comparison = f"differs among {groups}"
    if design.periods is not None:
        span = f"{settings['over'] or 'time'}, from {design.labels[0]} to {design.last_labels[-1]}"
        comparison = f"changes with {span}" + f", in different ways in {groups}" * (len(names) > 1)
        if design.are_periods_named:
            periods = design.periods.names
            comparison += f", over {len(periods)} periods"
            comparison += f" ({joined(periods)})" * (len(periods) <= _MOST_GROUPS_NAMED)

    words = f"each of {n_tested:,} words" if n_tested != 1 else "one word"
    if settings["words"] is None:
        words += f" with {settings['min_count']:,} uses or more"
    elif any(not isinstance(entry, str) or "*" in entry for entry in settings["words"]):
        words += " (the words of one pattern or concept being pooled)"
    conditions, subset = settings["corpus"].get("where"), settings["corpus"].get("subset")
    chosen = f", from a subset of {subset}" if subset else ""
    chosen = f", chosen by {joined(conditions)}" if conditions else chosen

    aim = f"test whether {claim} of {words} {comparison}"
    if not question.compares:
        aim = f"find {claim} of {words}"

    sentences = [
        f"We used {name_and_version()} to {aim}, in "
        f"{len(design.documents):,} documents with {question.text.frequencies.sum():,} "
        f"tokens{chosen}.",
        *_on_tokens(settings["corpus"]),
        *own,
        f"The independent units were {design.units}.",
    ]
    on_tests = [
        *["Each word was given the largest of its p-values."] * (len(design.blockings) > 1),
        f"The false discovery rate was held at {100 * settings['fdr']:g}% (Benjamini and "
        "Hochberg 1995).",
    ]
    return " ".join(sentences + on_tests * question.compares)


def on_covariates(settings: dict[str, Any]) -> str:
    """Return a clause that names any covariates."""
    return f", adjusting for {joined(settings['adjust_for'])}" if settings["adjust_for"] else ""


def on_vectors(settings: dict[str, Any]) -> str:
    """Name the vectors with which uses were described."""
    vectors = (
        "word vectors that had been fitted beforehand"
        if settings["fit"]
        else "word vectors from a Bayesian Poisson model of the pooled corpus"
    )
    sources = ["their spelling"] * settings["subwords"]
    sources += [f"pretrained vectors ({settings['prior']})"] * bool(settings["prior"])
    return vectors + (f", informed by {joined(sources)}" if sources else "")


def on_contexts(settings: dict[str, Any], are_rings: bool) -> list[str]:
    """Return the sentences on how a use was described."""
    vectors = on_vectors(settings)
    return [
        f"Each use of a word was described by the ten tokens on each side of it, using {vectors}.",
        "The two adjacent tokens were also described by their positive pointwise mutual "
        "information with the words next to them (Levy and Goldberg 2014).",
        *[_ON_RINGS] * are_rings,
    ]


def papers_of_contexts(settings: dict[str, Any]) -> tuple[str, ...]:
    """Return the keys of the papers behind `on_contexts`."""
    return ("ppmi", *papers_of_vectors_used(settings))


def papers_of_vectors_used(settings: dict[str, Any]) -> tuple[str, ...]:
    """Return the keys of the papers behind `on_vectors`."""
    return papers_of_fit({}, {}) * (not settings["fit"]) + SPELLING * bool(settings["subwords"])


def _on_tokens(read: dict[str, Any]) -> list[str]:
    """Return a sentence on the tokenizer, unless the user gave the tokens."""
    if "tokenizer" not in read:
        return []
    kind = read["tokenizer"]
    steps = [_SPLITS.get(kind, f"split by the {kind}")]
    steps += [f"read as {NAMES[code].title()}" for code in [read.get("language")] if code]
    steps += ["normalised to NFKC"] * bool(read.get("nfkc"))
    steps += ["put in lower case"] * bool(read.get("lowercase"))
    steps += ["reduced to base forms"] * bool(read.get("base_forms"))
    counted = {
        "the dictionary had {:,} added word(s)": len(read.get("user_words", ())),
        "{:,} stop word(s) were removed": len(read.get("stop_words", ())),
        "{:,} phrase(s) were joined": sum(map(len, read.get("phrases", ()))),
    }
    more = [clause.format(number) for clause, number in counted.items() if number]
    if read.get("pos"):
        more.append(f"the parts of speech kept were {joined(read['pos'])}")
    return ["; ".join([f"The text was {joined(steps)}", *more]) + "."]


def joined(names: list[Any]) -> str:
    """List names as a sentence does."""
    return " and ".join(filter(None, [", ".join(map(str, names[:-1])), str(names[-1])]))
