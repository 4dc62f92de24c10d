"""Counts in this process, and gives the result what it remembers of the text."""

from collections.abc import Iterable
from contextlib import ExitStack

from bnglove.corpus.units.columns import UnitColumns
from bnglove.counting.counts import Counts
from bnglove.counting.folds import Documents
from bnglove.counting.options import Options
from bnglove.counting.streaming import Plan, count_stream, read_ids, survey_of
from bnglove.counting.text_part import TextPart


def count_here(
    corpus: Iterable[Iterable[str]],
    options: Options,
    named: UnitColumns | None,
    threads: int,
    progress: bool | None,
) -> Counts:
    """Count on this machine's threads."""
    with ExitStack() as stack:
        words, ids = read_ids(corpus, options, threads, progress, stack)
        _, plan, places = survey_of(words, ids, options, threads)
        part = None
        if options.keeps_documents:
            columns = named or UnitColumns.candidates(corpus)
            part = TextPart(ids, words, places, plan, columns, threads)
        del words  # most of them are too rare to keep
        matrix = count_stream(ids, places, plan, None, threads, progress)
        if part is not None:
            stack.pop_all()  # the part closes a spool when it is dropped
    return completed(Counts._from_checked(matrix, plan.index, options.ordered), plan, part)


def completed(counts: Counts, plan: Plan, part: TextPart | None) -> Counts:
    """Give the counts their frequencies and their documents."""
    counts._frequencies = plan.frequencies
    if part is None:
        return counts
    counts._documents = Documents((part,))
    part.check_columns()
    return counts
