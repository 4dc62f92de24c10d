"""What a report shows of an answer: its findings, and a page for each leading word."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from bnglove.analysis.answer import Answer
from bnglove.analysis.charts import Chart
from bnglove.analysis.concordance import Uses
from bnglove.analysis.design import Design
from bnglove.analysis.differences import Differences
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.keyness import keyness_of

_FEWEST_PAGES = 50  # with fewer discoveries, the words that came closest have pages too
_MOST_PASSAGES = 12  # on a page, unless it has more groups than that


class WordPage(NamedTuple):
    """A word's explanation, a sentence on its rates, and its figure."""

    explanation: Explanation
    rates: str
    chart: Chart


@contextmanager
def reported_answers(result: Answer, threads: int) -> Iterator[list[Answer]]:
    """Join a test of use by the test of rates. Work on demand takes `threads` meanwhile."""
    question, results = result._question, [result]
    with result._working_on(threads):
        if isinstance(result, Differences):
            chosen = None if question.entries is None else question.chosen(1)[0]
            results.append(keyness_of(question, result.settings["min_count"], chosen))
        yield results


def words_with_pages(results: list[Answer], most: int, named: Sequence[str]) -> list[Uses]:
    """Return the leaders of the answers in turn, and the words that the user named."""

    def leaders(result: Answer) -> list[Uses]:
        return [result._uses[row] for row in result._order[: max(result._n_shown, _FEWEST_PAGES)]]

    leading = (each for turn in zip_longest(*map(leaders, results)) for each in turn if each)
    words = dict(list({uses.word: uses for uses in leading}.items())[:most])
    words |= {uses.word: uses for uses in map(results[0]._uses_of, named) if len(uses.places)}
    return list(words.values())


def word_page(result: Answer, uses: Uses, n_words: int, most_passages: int) -> WordPage:
    """Explain a word with lists of `n_words`, and run no test."""
    explainer = result._explainer
    n_passages = int(np.clip(_MOST_PASSAGES // len(explainer.cells.keys), 1, most_passages))
    found = explainer.explained(uses, Answer._numbers_of(result, uses), n_words, n_passages)
    panels = [*found._overview(), *result._panels_of(uses)] * result._question.compares
    return WordPage(found, found._rates_text(), Chart(panels))


def chart_of(result: Answer | Explanation) -> Chart:
    """Return what its `plot` draws."""
    return result._chart()


def design_of(result: Answer) -> Design:
    """Return its groups and times."""
    return result._question.design


def title_of(explanation: Explanation, group: Any) -> str:
    """Return the heading of one group or period."""
    return explanation._wording.titles[group]
