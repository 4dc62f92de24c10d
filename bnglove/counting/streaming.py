"""Counts within a budget of memory: chunk by chunk, and then a merge."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.heap import release_free_memory
from bnglove._utils.progress import progress_bar
from bnglove.corpus.documents import content_of, token_batches
from bnglove.corpus.token_ids import Batch, TokenStream
from bnglove.counting.cell_store import CellStore
from bnglove.counting.chunks import Start, chunks_of
from bnglove.counting.merging import merge_chunks
from bnglove.counting.options import Options
from bnglove.counting.plan import Plan
from bnglove.counting.row_kernels import Rule
from bnglove.counting.rows import count_rows
from bnglove.counting.vocabulary import take_census
from bnglove.io.spool import Spool


class Survey(NamedTuple):
    """A corpus that has been read, and its chosen words."""

    ids: Ints | Spool
    plan: Plan
    places: Ints  # in the vocabulary, of each id


@contextmanager
def surveyed(
    corpus: Iterable[Iterable[str]], options: Options, threads: int, progress: bool | None
) -> Iterator[Survey]:
    """Read the corpus once, to disk if need be, and choose its words."""
    with ExitStack() as stack:
        yield survey_of(*read_ids(corpus, options, threads, progress, stack), options, threads)


def read_ids(
    corpus: Iterable[Iterable[str]],
    options: Options,
    threads: int,
    progress: bool | None,
    stack: ExitStack,
) -> tuple[list[str], Ints | Spool]:
    """Return all the words and the ids. If those are in a spool, `stack` closes it."""
    if isinstance(content := content_of(corpus), TokenStream):
        return content
    with closing(token_batches(corpus, threads, progress)) as batches:
        return spooled(batches, options, stack)


def spooled(
    batches: Iterable[Batch], options: Options, stack: ExitStack
) -> tuple[list[str], Spool]:
    """Collect batches, on disk once they pass a chunk."""
    words: list[str] = []
    ids = stack.enter_context(closing(Spool(np.int32, options.chunk_length)))
    for batch in batches:
        words += batch.new_words
        ids.append(batch.ids)
    return words, ids


def survey_of(words: list[str], ids: Ints | Spool, options: Options, threads: int) -> Survey:
    """Choose the words."""
    census = take_census(words, ids, options.tallies_documents, options.chunk_length, threads)
    return Survey(ids, *Plan.of(options, census))


def count_stream(
    ids: Ints | Spool,
    places: Ints,
    plan: Plan,
    start: Start | None,
    threads: int,
    progress: bool | None,
) -> Csr:
    """Count a whole corpus, or with `start` a part: in whole rows, with the diagonal not halved."""
    options, is_part = plan.options, start is not None
    is_one_chunk = len(ids) <= options.chunk_length
    halves_diagonal = options.halves_diagonal and not is_part
    rule = Rule(
        weights=np.empty(0, np.int64) if options.weights is None else options.weights,
        ordered=options.ordered,
        binary=options.binary,
        boundaries=np.empty(0, np.int64),
        is_whole_row=options.ordered or is_part,
        halves_diagonal=halves_diagonal and is_one_chunk,
    )
    expected = min(len(ids) * (len(rule.weights) or len(ids)), plan.n_words**2)
    most_cells = options.most_cells if is_one_chunk else 0
    cells_a_task = options.cells_a_task(threads)

    n_chunks = 0
    with closing(CellStore(options.dtype, most_cells, expected)) as store:
        with progress_bar("counting", plan.n_tokens, "tokens", progress) as advance:
            for chunk in chunks_of(ids, plan.sieve(places), options, start or Start(), threads):
                if options.needs_whole_documents:
                    rule = rule._replace(boundaries=chunk.boundaries)
                release_free_memory(chunk.occurrences.tokens.nbytes)
                count_rows(chunk.occurrences, rule, store, cells_a_task, threads, advance)
                n_chunks += 1
                del chunk

        if isinstance(ids, Spool) and not options.keeps_documents:
            ids.close()  # the merge needs the disk
        if is_one_chunk:
            return store.matrix(plan.n_words)
        return merge_chunks(store, n_chunks, plan, halves_diagonal, threads, progress)
