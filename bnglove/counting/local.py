"""Counts in this process, and gives the result what it remembers of the text."""

from collections.abc import Iterable
from contextlib import ExitStack

from bnglove.corpus.units.columns import UnitColumns
from bnglove.counting.counts import Counts
from bnglove.counting.folds import Documents
from bnglove.counting.options import Options
from bnglove.counting.packed import PackedCounts
from bnglove.counting.streaming import Plan, count_stream, pack_stream, read_ids, survey_of
from bnglove.counting.text_part import TextPart


def count_here(
    corpus: Iterable[Iterable[str]],
    options: Options,
    named: UnitColumns | None,
    threads: int,
    progress: bool | None,
    most_unpacked: float,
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
        may_pack = options.keeps_documents and not options.ordered
        if may_pack and plan.n_words > most_unpacked and len(ids) <= options.chunk_length:
            cells = pack_stream(ids, places, plan, threads, progress)
            packed = PackedCounts(cells, plan.index)
            counts = packed if cells.is_in_range else packed._plain()
        else:
            matrix = count_stream(ids, places, plan, None, threads, progress)
            counts = Counts._from_checked(matrix, plan.index, options.ordered)
        if part is not None:
            stack.pop_all()  # the part closes a spool when it is dropped
    return completed(counts, plan, part)


def completed(counts: Counts, plan: Plan, part: TextPart | None) -> Counts:
    """Give the counts their frequencies and their documents."""
    counts._frequencies = plan.frequencies
    if part is None:
        return counts
    counts._documents = Documents((part,))
    part.check_columns()
    return counts
