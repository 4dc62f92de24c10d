"""Counts within a budget of memory: chunk by chunk, and then a merge."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.checks import TooLargeError
from bnglove._utils.memory import release_free_memory
from bnglove._utils.messages import keyword
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import ordered_map
from bnglove._utils.words import WordIndex
from bnglove.corpus.documents import content_of, token_batches
from bnglove.corpus.token_ids import END_OF_DOCUMENT, Batch, TokenStream
from bnglove.counting.matrices import cut_rows
from bnglove.counting.occurrences import Occurrences, Sieve, locate_words, tokens_in
from bnglove.counting.options import Options
from bnglove.counting.packed import PackedTriangle
from bnglove.counting.packed_rows import PackedStore
from bnglove.counting.rows import Cells, CellStore, Rows, Rule, count_rows, merge_rows, new_row
from bnglove.counting.vocabulary import Census, choose_words, keep_probabilities, take_census
from bnglove.io.spool import Spool

_IDS_A_LOOK = 2**16


@dataclass(frozen=True)
class Plan:
    """All that counting any part of the corpus needs."""

    options: Options
    index: WordIndex
    frequencies: Ints
    keep_probabilities: Floats | None

    @classmethod
    def of(cls, options: Options, census: Census) -> tuple["Plan", Ints]:
        """Choose the words. Also return the place among them of each word of the census, or -1."""
        if (index := options.index) is None:
            chosen = choose_words(census, options.min_count, options.min_docfreq, options.max_words)
            index = WordIndex([census.words[word] for word in chosen.tolist()])
            places = np.full(len(census.words), -1)
            places[chosen] = np.arange(len(chosen))
        else:
            places = index.places_of(census.words)

        frequencies = np.zeros(len(index.words), np.int64)
        frequencies[places[places >= 0]] = census.frequencies[places >= 0]
        kept = keep_probabilities(frequencies, options.subsample)
        return cls(options, index, frequencies, kept), places

    @property
    def n_words(self) -> int:
        """V."""
        return len(self.frequencies)

    @property
    def n_tokens(self) -> int:
        """About how many tokens are counted."""
        kept = 1 if self.keep_probabilities is None else np.minimum(self.keep_probabilities, 1)
        return int((self.frequencies * kept).sum())

    def sieve(self, places: Ints, is_thinned: bool = True) -> Sieve:
        """Return the sieve of a stream whose words have these places."""
        probabilities = self.keep_probabilities if is_thinned else None
        return Sieve(places, self.n_words, probabilities, self.options.keep_gaps, self.options.seed)


class Start(NamedTuple):
    """How much of the corpus comes before a stream."""

    n_tokens: int = 0
    n_documents: int = 0


class Chunk(NamedTuple):
    """A part of a stream, ready to count."""

    occurrences: Occurrences
    boundaries: Ints  # their positions


def chunks_of(
    ids: Ints | Spool, sieve: Sieve, options: Options, start: Start, threads: int
) -> Iterator[Chunk]:
    """Yield at least one chunk. They end with a document, unless it is longer than a chunk.

    One that is cut sees a window of tokens past each cut. So a position has the same neighbours
    as in the whole, and belongs to one chunk.
    """
    reach = 0 if options.weights is None else len(options.weights)
    nothing: Ints = np.empty(0, np.uint32)
    n_tokens, at = start.n_tokens, 0
    before = nothing  # the last tokens of a document that was cut

    while True:
        own = _next_ids(ids, at, options)
        at, n_own = at + len(own), tokens_in(own)
        is_cut = n_own == len(own) > 0
        after = _context_from(ids, at, sieve, n_tokens + n_own, reach) if is_cut else nothing
        occurrences = locate_words(own, sieve, n_tokens, (before, after), threads)

        boundaries = np.flatnonzero(occurrences.tokens == sieve.boundary)
        chunk = Chunk(occurrences, boundaries)
        n_tokens += n_own
        if is_cut:
            end = len(occurrences.tokens) - len(after)
            before = occurrences.tokens[max(1, end - reach) : end].copy()
        else:
            before = nothing

        del own, occurrences
        yield chunk
        del chunk  # before the next one is made
        if at == len(ids):
            return


def _next_ids(ids: Ints | Spool, at: int, options: Options) -> Ints:
    """Return whole documents, or else a part of one with no end in it."""
    own = ids[at : at + options.chunk_length]
    for end in range(len(own), 0, -_IDS_A_LOOK):
        first = max(0, end - _IDS_A_LOOK)
        if len(ends := np.flatnonzero(own[first:end] == END_OF_DOCUMENT)):
            return own[: first + ends[-1] + 1]
    if len(own) and options.needs_whole_documents:
        raise TooLargeError(
            f"a document has {len(own):,} tokens or more, and "
            + keyword("binary", True)
            + " or "
            + keyword("window", "document")
            + " needs all of it at once; raise "
            + keyword("memory")
            + ", or split the document"
        )
    return own


def _context_from(ids: Ints | Spool, at: int, sieve: Sieve, n_tokens: int, reach: int) -> Ints:
    """Return the next `reach` tokens of the document that are left, and then a boundary."""
    found = np.empty(0, np.uint32)
    while len(found) < reach and sieve.boundary not in found:
        block = ids[at : at + _IDS_A_LOOK]
        found = np.r_[found, sieve.select(block, n_tokens)[0]]
        at, n_tokens = at + len(block), n_tokens + len(block)
    return np.r_[found[:reach], np.uint32(sieve.boundary)]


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
    rule = _rule_of(options, options.ordered or is_part, halves_diagonal and is_one_chunk)
    expected = min(len(ids) * (len(rule.weights) or len(ids)), plan.n_words**2)
    most_cells = options.most_cells if is_one_chunk else 0

    with closing(CellStore(options.dtype, most_cells, expected)) as store:
        chunks = chunks_of(ids, plan.sieve(places), options, start or Start(), threads)
        n_chunks = _count_chunks(chunks, rule, store, plan, threads, progress)
        if isinstance(ids, Spool) and not options.keeps_documents:
            ids.close()  # the merge needs the disk
        if is_one_chunk:
            return store.matrix(plan.n_words)
        return merge_chunks(store, n_chunks, plan, halves_diagonal, threads, progress)


def pack_stream(
    ids: Ints | Spool, places: Ints, plan: Plan, threads: int, progress: bool | None
) -> PackedTriangle:
    """Count unordered whole counts in one chunk, and pack each row while it is in the cache."""
    options, store = plan.options, PackedStore(expected=plan.n_words**2)
    chunks = chunks_of(ids, plan.sieve(places), options, Start(), threads)
    rule = _rule_of(options, is_whole_row=True, halves_diagonal=options.halves_diagonal)
    _count_chunks(chunks, rule, store, plan, threads, progress)
    return PackedTriangle.of(store.rows(0, plan.n_words), store.diagonal(), threads)


def _rule_of(options: Options, is_whole_row: bool, halves_diagonal: bool) -> Rule:
    weights = np.empty(0, np.int64) if options.weights is None else options.weights
    levels, ranks = np.unique(np.append(0, weights), return_inverse=True)
    return Rule(
        weights=weights,
        ordered=options.ordered,
        binary=options.binary,
        boundaries=np.empty(0, np.int64),
        levels=levels,
        ranks=ranks[1:],
        is_whole_row=is_whole_row,
        halves_diagonal=halves_diagonal,
    )


def _count_chunks(
    chunks: Iterable[Chunk],
    rule: Rule,
    store: CellStore | PackedStore,
    plan: Plan,
    threads: int,
    progress: bool | None,
) -> int:
    """Add the V rows of each chunk to `store`, and return the number of chunks."""
    n_chunks, cells_a_task = 0, plan.options.cells_a_task(threads)
    with progress_bar("counting", plan.n_tokens, "tokens", progress) as advance:
        for chunk in chunks:
            if plan.options.needs_whole_documents:
                rule = rule._replace(boundaries=chunk.boundaries)
            release_free_memory(chunk.occurrences.tokens.nbytes)
            count_rows(chunk.occurrences, rule, store, cells_a_task, threads, advance)
            n_chunks += 1
            del chunk
    return n_chunks


def add_up(parts: Sequence[Rows], first_word: int, n_words: int, halves_diagonal: bool) -> Rows:
    """Return the sum of the parts, which have the same rows."""
    shifts = np.cumsum([0, *(len(part.values) for part in parts)])
    offsets = np.array([part.offsets for part in parts]) + shifts[:-1, None]
    joined = Cells(
        np.concatenate([part.columns for part in parts], dtype=np.int32, casting="same_kind"),
        np.concatenate([part.values for part in parts]),
    )
    cells = Cells(*(np.empty(shifts[-1] + 1, array.dtype) for array in joined))  # one spare
    scratch = new_row(n_words, joined.values.dtype)
    sizes = merge_rows(offsets, joined, first_word, halves_diagonal, scratch, cells)
    return Rows(np.append(0, np.cumsum(sizes)), *(array[: sizes.sum()] for array in cells))


def merge_chunks(
    store: CellStore,
    n_chunks: int,
    plan: Plan,
    halves_diagonal: bool,
    threads: int,
    progress: bool | None,
) -> Csr:
    """Add up chunks whose V rows follow each other in `store`."""
    n_words, most_cells = plan.n_words, plan.options.most_cells
    firsts = range(0, n_chunks * n_words, n_words)
    work = np.arange(n_words + 1) * n_chunks  # a row with no cell has offsets to read too
    for first in firsts:
        offsets = store.offsets(first, first + n_words)
        work += offsets - offsets[0]
    spans = cut_rows(work, 1 + work[-1] // plan.options.cells_a_task(threads))

    def merge(span: tuple[int, int]) -> Rows:
        parts = [store.rows(first + span[0], first + span[1]) for first in firsts]
        return add_up(parts, span[0], n_words, halves_diagonal)

    with (
        closing(CellStore(plan.options.dtype, most_cells // 2, int(work[-1]))) as merged,
        progress_bar("merging", len(spans), "blocks", progress) as advance,
    ):
        for rows in ordered_map(merge, spans, threads):
            merged.append([rows])
            advance(1, "")
        return merged.matrix(n_words)
