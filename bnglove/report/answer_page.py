"""What the report of a question's answer shows, as data for its template."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import ordered_map, serial_blas
from bnglove.analysis import Differences, Explanation, Senses
from bnglove.analysis.answer import Answer, compares_any, ranked_columns
from bnglove.analysis.concordance import Uses
from bnglove.analysis.keyness import Keyness
from bnglove.analysis.overview import Overview
from bnglove.analysis.pages import (
    chart_of,
    design_of,
    reported_answers,
    title_of,
    word_page,
    words_with_pages,
)
from bnglove.analysis.senses import shown_senses
from bnglove.corpus.metadata import ORIGINAL_NUMBER
from bnglove.corpus.passages import Passage
from bnglove.report.interactive import chart_data, plain

_WORDS_A_LIST, _PASSAGES = 8, 3
_MOST_RATE_COLUMNS = 6
_RATES = "per_million_"


class Heading(NamedTuple):
    """A column of a table. The format is one of `answer_parts.js`."""

    title: str
    format: str
    meaning: str = ""
    names: Sequence[str] = ()  # of the value, and of its interval's ends
    group: str = ""


_HEADINGS = {
    "word": Heading("Word", "text", "has ↳ if it shares a fixed phrase with the word above."),
    "group": Heading("Group", "text", "is the one that stands out most clearly."),
    "period": Heading("Period", "text", "is the one that stands out most clearly."),
    "distance": Heading(
        "Distance", "fixed", "is that between the word's mean contexts: 0 if alike, 1 if unrelated."
    ),
    "shrunk_distance": Heading("Shrunk", "fixed", "allows for its luck, and orders the table."),
    "ratio": Heading("Ratio", "size", "is its rate over the rate in all the other text."),
    "growth": Heading("Growth", "size", "is that of its ratio to the others, early to late."),
    "value": Heading("Value", "fixed", "is that of its clearest contrast, less any baseline."),
    "baseline": Heading("Baseline", "fixed", "is the same contrast for the usual word."),
    "q_value": Heading("q", "probability", "is the lowest false discovery rate that finds it."),
    "unusualness": Heading(
        "Unusualness", "fixed", "is the distance's z-score among words of like frequency."
    ),
    "within_topics": Heading(
        "Within topics", "text", "says whether it is also found among documents on one topic."
    ),
    "senses_shifted": Heading(
        "Senses shifted", "text", "says whether its senses' shares moved, or only its company."
    ),
    "n_senses": Heading("Senses", "count"),
    "senses": Heading("Their nearest words", "text"),
    "gained": Heading("Gained", "text", "is a sense, with the first period that has it."),
    "lost": Heading("Lost", "text", "is a sense, with the first period that lacks it."),
    "turning_point": Heading("Turned", "time", "is when half of the change had happened."),
    "pairs": Heading("Who differs", "text"),
    "differs_from": Heading("Differs from", "text"),
    "phrase": Heading("Phrase", "text", "is a fixed phrase that may be the cause."),
    "frequency": Heading("Uses", "count"),
}
_INTERVALS = {"low": ("low", "high"), "turning_low": ("turning_low", "turning_high")}
_UNSHOWN = (
    *("p_value", "shrunk_ratio", "shrunk_growth", "is_name", "goes_with"),
    *chain(*_INTERVALS.values()),
)


class Finding(NamedTuple):
    """One answer in a report."""

    key: str
    title: str
    meaning: str
    result: Answer
    overview: Overview
    columns: dict[str, Any]
    headings: list[Heading]

    @classmethod
    def of(cls, result: Answer) -> "Finding":
        """Describe an answer, and take its table."""
        design, columns = design_of(result), ranked_columns(result)
        how = "differs between the groups"
        if design.is_trend:
            how = "changes over time" + " in one group more than in another" * design.is_interaction
        if isinstance(result, Differences):
            key, title = "use", "How words are used"
            meaning = f"company {how}. A topic or a genre can cause that, as well as a new sense"
        elif isinstance(result, Keyness):
            key, title, meaning = "rate", "How often they are used", f"rate {how}"
        elif isinstance(result, Senses):
            key, title, meaning = "senses", "Which senses they have", f"mix of senses {how}"
        else:
            key, title, meaning = "lean", "Where words lie on the axis", f"place on the axis {how}"
        meaning = f"A discovery is a word whose {meaning}." * compares_any(result)
        meaning += " Many senses are topics, so read their passages." * isinstance(result, Senses)
        if design.is_trend and not design.are_periods_named and isinstance(result, Differences):
            start = design.labels[design.coarse_groups()[1].argmax()]
            meaning += f" The late half of the documents starts at {start}."
        headings = list(_headings(columns))
        return cls(key, title, meaning, result, Overview.of(result), columns, headings)

    def data(self) -> dict[str, Any]:
        """Return what the page's scripts need."""
        shown = {*_UNSHOWN, *(name for each in self.headings for name in each.names)}
        compares = compares_any(self.result)
        return {
            "key": self.key,
            "title": self.title,
            "columns": {k: _rounded(v) for k, v in self.columns.items() if k in shown},
            "headings": [each._asdict() for each in self.headings],
            "nDiscoveries": len(self.result.discoveries) if compares else len(self.result.words),
            "areNamed": self.result.settings["words"] is not None,
            "chart": chart_data(chart_of(self.result)),
        }


def page_values(
    result: Answer, most_pages: int, explained: Sequence[str], threads: int, progress: bool | None
) -> dict[str, Any]:
    """Return the values of `answer.html`."""
    settings = result.settings
    with reported_answers(result, threads) as results:
        pages = _pages(result, words_with_pages(results, most_pages, explained), threads, progress)
        findings = list(map(Finding.of, results))  # now that the text is at hand, for the names
    return {
        "data": {"findings": [each.data() for each in findings], "pages": pages},
        "findings": findings,
        "compares": compares_any(result),
        **findings[0].overview._asdict(),
        "fdr": f"{100 * settings['fdr']:g}%",
        "prob": f"{100 * settings['prob']:g}%",
    }


def _headings(columns: dict[str, Any]) -> Iterator[Heading]:
    names = list(columns)
    rates = [name for name in names if name.startswith(_RATES)]
    for name, following in zip_longest(names, names[1:]):
        if name in (*_UNSHOWN, *rates):
            continue
        is_number = np.asarray(columns[name]).dtype.kind == "f"
        plain_one = Heading(name.replace("_", " ").capitalize(), "fixed" if is_number else "text")
        heading = _HEADINGS.get(name, plain_one)
        if name == "value" and "sense" in columns:
            heading = Heading("Difference", "fixed", "is that in the share of this sense.")
        if is_number or any(each not in ("", None) for each in columns[name]) or name == "word":
            yield heading._replace(names=[name, *_INTERVALS.get(following, ())])
    for name in rates if len(rates) <= _MOST_RATE_COLUMNS else ():
        yield Heading("per million", "size", "", [name], name.removeprefix(_RATES))


def _pages(
    result: Answer, words: list[Uses], threads: int, progress: bool | None
) -> list[dict[str, Any]]:
    settings = result.settings
    names = settings.get("by"), settings.get("over"), *np.ravel(settings["independent"]).tolist()
    shown = [name for name in dict.fromkeys((*names, *settings["adjust_for"])) if name]

    def source(passage: Passage) -> str:
        values = (passage.metadata[name] for name in shown if name in passage.metadata)
        texts = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
        place = f"document {passage.metadata.get(ORIGINAL_NUMBER, passage.document)}"
        if "subset" in settings["corpus"] and ORIGINAL_NUMBER not in passage.metadata:
            place += " of the subset"
        return ", ".join([*filter(None, texts), place])

    def sections(found: Explanation) -> list[dict[str, Any]]:
        return [
            _group(found, group)
            | {"passages": [[*each.quotation, source(each)] for each in quoted]}
            for group, quoted in found.passages.items()
            if quoted
        ]

    def senses(uses: Uses) -> dict[str, Any] | None:
        if (shown := shown_senses(result, uses, _WORDS_A_LIST, _PASSAGES)) is None:
            return None
        heading, found, chart = shown
        groups = [] if found is None else sections(found)
        return {"heading": heading, "groups": groups, "chart": chart_data(chart)}

    def page(uses: Uses) -> dict[str, Any]:
        found, rates, chart = word_page(result, uses, _WORDS_A_LIST, _PASSAGES)
        return {
            "word": uses.word,
            "rates": rates,
            "collocates": found.collocates,
            "chart": chart_data(chart),
            "groups": [] if isinstance(result, Senses) else sections(found),
            "senses": senses(uses),
        }

    pages = []
    with serial_blas(), progress_bar("pages", len(words), "words", progress) as advance:
        # The first page does the work that all share, which each thread would otherwise repeat.
        for each in chain(map(page, words[:1]), ordered_map(page, words[1:], threads)):
            pages.append(each)
            advance(1, "")
    return pages


def _group(explanation: Explanation, group: Any) -> dict[str, Any]:
    contexts = explanation.contexts[group]
    columns = map(_rounded, contexts.columns.values())
    return {
        "title": title_of(explanation, group),
        "contexts": list(zip(contexts.labels, *columns, strict=True)),
        "neighbours": explanation.neighbours[group].labels,
    }


def _rounded(values: Any) -> Any:
    """Return a column as JSON can hold it. Four digits of a statistic keep the page small."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        values = np.array([f"{each:.4g}" for each in values.tolist()], float)
    return plain(values)
