"""The paragraph on the method that a user can put in a paper."""

from typing import Any

from bnglove._utils.references import SPELLING, name_and_version
from bnglove.analysis.design import Design
from bnglove.analysis.word_regressions import Study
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


def method_paragraph(study: Study, n_tested: int, settings: dict[str, Any]) -> str:
    """Describe one analysis in full sentences."""
    design, text = study.design, study.text
    column = settings["over" if design.is_trend else "by"]
    if design.is_trend:
        question = (
            f"changes with {column or 'time'}, from {design.labels[0]} to {design.last_labels[-1]}"
        )
        regressors = "the first four cosines of the rank of time, as in a Cramér–von Mises test"
    else:
        question = f"differs among {len(design.labels)} groups" + f" by {column}" * bool(column)
        question += f" ({_joined(design.labels)})" * (len(design.labels) <= _MOST_GROUPS_NAMED)
        regressors = "the group"
    adjusted = (
        f", adjusting for {_joined(settings['adjust_for'])}" if settings["adjust_for"] else ""
    )
    vectors = (
        "word vectors that had been fitted beforehand"
        if settings["fit"]
        else "word vectors from the positive pointwise mutual information of the pooled corpus "
        "(Levy and Goldberg 2014)"
    )
    sources = ["their spelling"] * settings["subwords"]
    sources += [f"pretrained vectors ({settings['prior']})"] * bool(settings["prior"])
    vectors += f", informed by {_joined(sources)}" if sources else ""

    words = f"each of {n_tested:,} words" if n_tested != 1 else "one word"
    if settings["words"] is None:
        words += f" with {settings['min_count']:,} uses or more"
    elif any(not isinstance(entry, str) or "*" in entry for entry in settings["words"]):
        words += " (the words of one pattern or concept being pooled)"
    conditions, subset = settings["corpus"].get("where"), settings["corpus"].get("subset")
    chosen = f", from a subset of {subset}" if subset else ""
    chosen = f", chosen by {_joined(conditions)}" if conditions else chosen

    sentences = [
        f"We used {name_and_version()} to test whether the use of {words} {question}, in "
        f"{len(design.documents):,} documents with {text.frequencies.sum():,} tokens{chosen}.",
        *_on_tokens(settings["corpus"]),
        f"Each use of a word was described by the ten tokens on each side of it, using {vectors}.",
        *[_ON_RINGS] * study.are_lengths_unequal,
        f"The mean context of the word in each document was regressed on {regressors}{adjusted} "
        "(Rodriguez, Spirling and Stewart 2023), after removing the difference that all words "
        "share.",
        "The effect size is a cosine distance between mean contexts, corrected for sampling noise "
        "(Green and others 2025).",
        f"The independent units were {design.units}.",
        "P-values approximate a test that flips the signs of whole units"
        + ", and each word was given the largest of its p-values" * (len(design.blockings) > 1)
        + f". The false discovery rate was held at {100 * settings['fdr']:g}% (Benjamini and "
        "Hochberg 1995).",
    ]
    if design.is_trend:
        sentences.append(
            "A turning point is the middle of the ramp that best fits the word's course, with an "
            "interval from the likelihood ratio (Hansen 2000)."
        )
    return " ".join(sentences)


def papers_of_analysis(design: Design, settings: dict[str, Any]) -> tuple[str, ...]:
    """Return the keys of the papers behind one analysis."""
    keys: tuple[str, ...] = (
        "embedding regression",
        "unbiased distance",
        "three cumulants",
        "leverage",
        "fdr",
    )
    if design.is_trend:
        keys += ("cosines of time", "turning point")
    if not settings["fit"]:
        keys += ("ppmi",)
    return keys + SPELLING * bool(settings["subwords"])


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
        more.append(f"the parts of speech kept were {_joined(read['pos'])}")
    return ["; ".join([f"The text was {_joined(steps)}", *more]) + "."]


def _joined(names: list[Any]) -> str:
    return " and ".join(filter(None, [", ".join(map(str, names[:-1])), str(names[-1])]))
