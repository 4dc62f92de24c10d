"""The sentences that stand around an answer's rows, in a printed table or a report."""

from typing import NamedTuple

from bnglove.analysis.adjusted_means import effective_number
from bnglove.analysis.answer import Answer
from bnglove.io.tables.rows import listed

_UNITS_FOR_A_SEARCH = 30  # with fewer, the smallest p-values seldom survive thousands of tests
_UNTESTED_NAMED = 5


class Overview(NamedTuple):
    """What a printed table or a report says around a result's rows."""

    found: str
    on_untested: str
    on_finding_nothing: str
    n_documents: int
    n_units: int

    @classmethod
    def of(cls, result: Answer) -> "Overview":
        """Describe a result."""
        design = result._question.design
        sentences = result._summary(), _on_untested(result), _on_finding_nothing(result)
        return cls(*sentences, len(design.documents), design.n_units)


def _on_untested(result: Answer) -> str:
    """Say how many words were not tested, and why."""
    if result.settings["words"] is not None:
        matched = {} if "X" in result.settings else result.matched
        pooled = [f"{k} is {listed(v)}." for k, v in matched.items() if v != [k]]
        untested = [f"Not tested: {listed(result.untested)}."] * bool(result.untested)
        return " ".join(pooled + untested)
    text = result._question.text
    n_rare = len(text.index.words) - text.n_words_with(result.settings["min_count"])
    narrow = result.untested[: len(result.untested) - n_rare]
    named = ", ".join(narrow[:_UNTESTED_NAMED]) + ", ..." * (len(narrow) > _UNTESTED_NAMED)
    on_narrow = f" Used by too few units on some side: {len(narrow):,} ({named})."
    return f"Too rare to test: {n_rare:,}." + on_narrow * bool(narrow)


def _on_finding_nothing(result: Answer) -> str:
    """Say what it means that there is no discovery."""
    meaning = "That does not show that there is no difference."
    design = result._question.design
    tokens = result._question.text.lengths * design.worths
    n_units = round(min(effective_number(b.units, tokens / tokens.sum()) for b in design.blockings))
    if result.settings["words"] is not None or n_units >= _UNITS_FOR_A_SEARCH:
        return meaning
    return (
        f"{meaning} The units are worth only {n_units} of equal size. With so few, a search of "
        "all the words seldom finds any, so test a short list that you choose beforehand."
    )
