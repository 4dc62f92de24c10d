"""Counts on Dask's workers.

Workers tokenise and count parts of the corpus, and then add up each other's rows. The words,
their frequencies and the token ids come to the driver, and the counts do not.
 Every step is a task, so Dask can redo a dead worker's.
"""

import itertools
import json
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.dask_workers import DaskWorkers
from bnglove._utils.progress import progress_bar
from bnglove._utils.words import Numbering
from bnglove.corpus.documents import content_of, token_stream
from bnglove.corpus.source import Source
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream, collected, joined
from bnglove.corpus.tokenizer import Tokenizer
from bnglove.corpus.units.columns import UnitColumns
from bnglove.corpus.unsegmented import unsegmented_warning
from bnglove.counting.counts import Counts
from bnglove.counting.local import completed
from bnglove.counting.occurrences import tokens_in
from bnglove.counting.options import Options
from bnglove.counting.remote import RemoteCounts, block_spans
from bnglove.counting.rows import Rows
from bnglove.counting.streaming import Plan, Start, add_up, count_stream, spooled
from bnglove.counting.text_part import TextPart
from bnglove.counting.vocabulary import Census, take_census
from bnglove.io.spool import Spool

_PARTS_A_THREAD = 2
_MOST_BYTES_A_PART = 2**27


class _Survey(NamedTuple):
    census: Census
    size: Start
    checksum: int
    warning: str | None


def count_on_dask(
    corpus: Iterable[Iterable[str]],
    options: Options,
    named: UnitColumns | None,
    workers: DaskWorkers,
    threads: int,
    progress: bool | None,
) -> Counts:
    """Return counts that stay on the workers."""
    source, whole = content_of(corpus), None
    # The documents of a subset go by their numbers, which a worker cannot know in its part.
    if (
        isinstance(source, Source)
        and source.is_repeatable
        and source.files
        and source.is_kept is None
    ):
        streams = workers.map(_read, source.parts(_part_size(source.n_bytes, workers)))
    else:
        whole, source = token_stream(corpus, threads, progress), None
        streams = list(map(workers.send, _cut(whole, _part_size(whole.ids.nbytes, workers) // 4)))

    tokenizer = source and source.tokenizer
    surveys = workers.map(_survey, streams, options=workers.send(options), tokenizer=tokenizer)
    census, starts, checksums = _joined(_awaited(workers, surveys, "reading", progress))
    plan, places = Plan.of(options, census)

    parts = workers.map(_count, streams, starts, checksums, plan=workers.send(plan))
    text = None
    if options.keeps_documents:
        columns = named or UnitColumns.candidates(corpus)
        text = TextPart(
            *_text(workers, streams, whole, census, places, plan), plan, columns, threads
        )
    del streams, surveys, census  # Dask frees whatever has no future left
    sizes = np.zeros(plan.n_words, np.int64)
    for part_sizes in _awaited(workers, workers.map(_row_sizes, parts), "counting", progress):
        sizes += part_sizes

    spans = block_spans(sizes, workers.n_threads)
    shape = {"n_words": plan.n_words, "halves_diagonal": options.halves_diagonal}
    blocks = [
        workers.submit(
            _block, span[0], *workers.map(_some_rows, parts, span=span), home=home, **shape
        )
        for span, home in zip(spans, workers.homes(), strict=False)
    ]
    del parts
    counts = RemoteCounts(workers, spans, blocks, plan.index, options.ordered)
    return completed(counts, plan, text)


def _text(
    workers: DaskWorkers,
    streams: list[Any],
    whole: TokenStream | None,
    census: Census,
    places: Ints,
    plan: Plan,
) -> tuple[Ints | Spool, list[str], Ints]:
    """Keep the ids that were here already, or fetch the workers' one part at a time."""
    if whole is not None:
        return whole.ids, whole.words, plan.index.places_of(whole.words)
    with ExitStack() as stack:
        _, ids = spooled(joined(_awaited(workers, streams, "", False)), plan.options, stack)
        stack.pop_all()  # the part closes it
    return ids, census.words, places


def _part_size(n_bytes: int, workers: DaskWorkers) -> int:
    return min(4 + n_bytes // (_PARTS_A_THREAD * workers.n_threads), _MOST_BYTES_A_PART)


def _cut(stream: TokenStream, n_ids: int) -> Iterator[TokenStream]:
    """Yield runs of whole documents, each with only its own words."""
    ends = np.r_[0, np.flatnonzero(stream.ids == END_OF_DOCUMENT) + 1]
    edges = np.unique([*ends[np.searchsorted(ends, range(0, ends[-1], n_ids))], ends[-1]])
    for start, end in itertools.pairwise(edges if len(edges) > 1 else [0, 0]):
        ids = stream.ids[start:end]
        is_used = np.zeros(len(stream.words) + 1, bool)  # the last is for END_OF_DOCUMENT
        is_used[ids] = True
        numbers = np.r_[np.cumsum(is_used[:-1]) - 1, END_OF_DOCUMENT].astype(np.int32)
        yield TokenStream(list(itertools.compress(stream.words, is_used)), numbers[ids])


def _awaited(
    workers: DaskWorkers, futures: list[Any], label: str, progress: bool | None
) -> Iterator[Any]:
    """Yield the results in order, holding one at a time."""
    with progress_bar(label, len(futures), "parts", progress) as advance:
        for future in futures:
            yield from workers.gather([future])
            advance(1, "")


def _joined(parts: Iterable[_Survey]) -> tuple[Census, list[Start], list[int]]:
    """Return the census of the whole corpus, and each part's start and checksum."""
    checksums = []
    numbers_of = Numbering()
    totals, starts, by_document = np.zeros((2, 0), np.int64), [Start()], False
    for (words, frequencies, n_documents), size, checksum, warning in parts:
        checksums.append(checksum)
        if warning and len(starts) == 1:
            warnings.warn(warning, stacklevel=4)
        numbers = np.array(list(map(numbers_of.__getitem__, words)), np.int64)
        totals = np.pad(totals, [(0, 0), (0, len(numbers_of) - totals.shape[1])])
        totals[0, numbers] += frequencies
        if by_document := n_documents is not None:
            totals[1, numbers] += n_documents
        starts.append(Start(*np.add(starts[-1], size).tolist()))
    return (
        Census(list(numbers_of), totals[0], totals[1] if by_document else None),
        starts[:-1],
        checksums,
    )


def _read(source: Source) -> TokenStream:
    try:
        return collected(source.batches(1, False))
    except FileNotFoundError as error:
        raise FileNotFoundError(
            error.errno,
            f"a worker cannot find {error.filename}; give every machine the files under the same "
            "path, or read them here with lazy=False",
        ) from None


def _checksum(stream: TokenStream) -> int:
    return zlib.crc32(stream.ids.data, zlib.crc32(json.dumps(stream.words).encode()))


def _survey(stream: TokenStream, options: Options, tokenizer: Tokenizer | None) -> _Survey:
    census = take_census(*stream, options.tallies_documents, options.chunk_length, threads=1)
    n_tokens = tokens_in(stream.ids)
    warning = None if tokenizer is None else unsegmented_warning(stream, tokenizer)
    return _Survey(census, Start(n_tokens, len(stream.ids) - n_tokens), _checksum(stream), warning)


def _count(stream: TokenStream, start: Start, checksum: int, plan: Plan) -> Csr:
    if _checksum(stream) != checksum:  # a dead worker's part is read again
        raise ValueError("the files have changed since the count began; count again")
    places = plan.index.places_of(stream.words)
    return count_stream(stream.ids, places, plan, start, threads=1, progress=False)


def _row_sizes(part: Csr) -> Ints:
    return np.diff(part.indptr)


def _some_rows(part: Csr, span: tuple[int, int]) -> Rows:
    offsets = part.indptr[span[0] : span[1] + 1].astype(np.int64)
    cells = slice(offsets[0], offsets[-1])
    return Rows(offsets - offsets[0], part.indices[cells], part.data[cells])


def _block(first: int, *parts: Rows, n_words: int, halves_diagonal: bool) -> Csr:
    offsets, columns, values = add_up(parts, first, n_words, halves_diagonal)
    arrays: Any = values.copy(), columns.copy(), offsets.astype(np.int32)
    return sparse.csr_array(arrays, shape=(len(offsets) - 1, n_words))
