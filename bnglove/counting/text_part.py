"""Documents that are kept as token ids, and counted fold by fold when a fit asks."""

import json
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Csr, Floats, Ints, padded_zeros
from bnglove._utils.native import native, simd_variant
from bnglove._utils.threads import ordered_map
from bnglove._utils.words import Numbering, WordIndex
from bnglove.corpus.copies import Fingerprints, hashes_of
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.corpus.units.columns import UnitColumns
from bnglove.corpus.units.search import units_of_a_text
from bnglove.corpus.units.tokens import IDS_A_PIECE, Tokens, in_pieces
from bnglove.counting.folds import FEWEST_UNITS, N_FOLDS, Part
from bnglove.counting.occurrences import tokens_in
from bnglove.counting.streaming import Plan, count_stream, survey_of
from bnglove.io.spool import Spool

_ESCAPE = 2**16 - 1
_IDS_A_DEAL = 2**19  # their copies stay in the cache, and add little to a fit's peak of memory
# A long article comes apart into several runs, which must not vouch for each other from different
# folds. Folds hold many runs anyway, so neighbouring ones are dealt together at no cost.
_MOST_RUNS_JOINED, _FEWEST_JOINED = 16, 3 * N_FOLDS
_LEFT_OUT = N_FOLDS  # the fold of a copy


class _NarrowIds(NamedTuple):
    """Ids in 16 bits. They go by first appearance, so few tokens have a larger one."""

    codes: Ints
    large: Ints

    @classmethod
    def of(cls, ids: Ints) -> "_NarrowIds":
        escaped = np.flatnonzero(ids >= _ESCAPE - 1)
        codes = ids.astype(np.uint16)
        codes += 1
        codes[escaped] = _ESCAPE
        return cls(codes, ids[escaped])

    def widened(self) -> Ints:
        ids = np.subtract(self.codes, 1, dtype=np.int32)
        ids[self.codes == _ESCAPE] = self.large
        return ids


class _Found(NamedTuple):
    fingerprints: Fingerprints
    keys: Ints | None  # of each document's unit, unless each is its own
    description: str
    are_runs: bool = False


class TextPart(Part):
    """A stream of ids, in which id n is `all_words[n]` and has `places[n]` in the vocabulary."""

    def __init__(
        self,
        ids: Ints | Spool,
        all_words: list[str],
        places: Ints,
        plan: Plan,
        columns: UnitColumns,
        threads: int,
    ) -> None:
        self._ids: Ints | Spool | list[_NarrowIds] = ids
        self._places, self._plan, self.words = places, plan, plan.index.words
        self._columns, self.threads = columns, threads
        self._all_words: list[str] | str = all_words
        if isinstance(ids, Spool):  # no corpus shares the words
            self._join_spellings()
            weakref.finalize(self, ids.close)

    @classmethod
    def counted_together(
        cls, parts: Sequence["TextPart"], **changes: Any
    ) -> tuple[Csr, Plan, "TextPart"]:
        """Count the texts as one, with the options of the first. Given vocabularies are joined."""
        options, threads = replace(parts[0]._plan.options, **changes), parts[0].threads
        if options.index is not None:
            index = WordIndex(dict.fromkeys(word for part in parts for word in part.words).keys())
            options = replace(options, index=index)
        numbering, ids = Numbering(), Spool(np.int32, options.chunk_length)
        for part in parts:
            numbers = np.array(
                [*map(numbering.__getitem__, part._spellings), END_OF_DOCUMENT], np.int32
            )
            for piece in part._pieces():
                ids.append(numbers[piece])

        words, sizes = list(numbering), [part._n_documents for part in parts]
        _, plan, places = survey_of(words, ids, options, threads)
        columns = UnitColumns.joined([part._columns for part in parts], sizes)
        whole = cls(ids, words, places, plan, columns, threads)
        return count_stream(ids, places, plan, None, threads, progress=False), plan, whole

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ids": np.concatenate([np.empty(0, np.int32), *self._pieces()])}

    def compact(self) -> None:
        """Keep the ids and the words in fewer bytes, unless a corpus holds them anyway."""
        most = self._plan.options.chunk_length
        if isinstance(self._ids, list) or not IDS_A_PIECE < len(self._ids) <= most:
            return  # they are narrow already, or few, or on disk
        wide, narrow = weakref.ref(self._ids), [_NarrowIds.of(piece) for piece in self._pieces()]
        if isinstance(self._ids, Spool):
            self._ids.close()
        self._ids = narrow
        if isinstance(shared := wide(), np.ndarray):
            self._ids = shared
        else:
            self._join_spellings()

    def _join_spellings(self) -> None:
        """Keep the words as one string, which is far smaller than a list of them."""
        if isinstance(self._all_words, list):
            self._all_words = json.dumps(self._all_words, separators=(",", ":"))

    def check_columns(self) -> None:
        """Refuse units that the user gave for more or fewer documents than there are."""
        if self._columns.are_named:
            self._columns.check_length(self._n_documents)

    @property
    def _n_documents(self) -> int:
        return sum(int(np.sum(ids < 0)) for ids in self._pieces())

    @property
    def _spellings(self) -> list[str]:
        words = self._all_words
        return words if isinstance(words, list) else json.loads(words)

    @property
    def fingerprints(self) -> Fingerprints:
        """Those of the documents before any word was dropped. A near-copy has its original's."""
        return self._found.fingerprints

    @property
    def n_units(self) -> int | None:
        """The number of units, unless each document is its own."""
        return None if self._found.keys is None else len(np.unique(self._found.keys))

    @property
    def units(self) -> str:
        """What the units are and why, unless each document is its own."""
        return self._found.description

    @cached_property
    def _found(self) -> _Found:
        tokens = Tokens(self._pieces, hashes_of(self._spellings))
        units = units_of_a_text(tokens, self._columns, self.threads)
        (hashes, lengths), partition = tokens.fingerprints, units.partitions[0]
        fingerprints = Fingerprints(hashes[units.originals], lengths)
        if np.array_equal(partition.keys, fingerprints.hashes):
            return _Found(fingerprints, None, "")
        return _Found(fingerprints, partition.keys, str(partition), partition.are_runs)

    def dealt(self, is_copy: Ints, threads: int) -> Callable[[int], Csr]:
        """Count each fold's stream as the whole was counted."""
        streams = self._streams(is_copy, threads)
        options = replace(self._plan.options, ordered=False)
        unthinned = replace(self._plan, options=options, keep_probabilities=None)
        places = np.r_[np.arange(self._plan.n_words), -1]  # the last id is a gap
        return lambda fold: count_stream(streams(fold), places, unthinned, None, 1, progress=False)

    def dealt_sums(
        self, is_copy: Ints, features: Floats, threads: int
    ) -> Callable[[int], tuple[Ints, Floats]] | None:
        """Slide the window over each fold's stream, unless it is a whole document."""
        if (weights := self._plan.options.weights) is None:
            return None
        streams, is_binary = self._streams(is_copy, threads), self._plan.options.binary

        def sums_of(fold: int) -> tuple[Ints, Floats]:
            tokens, places = streams(fold)[:], np.zeros(len(features) + 1, np.int32)
            places[tokens] = 1  # the last two are the gap and the end of a document
            words, places = np.flatnonzero(places[:-2]), places[:-1]
            places[:] = len(words)  # a spare row
            places[words] = np.arange(len(words))
            sums = padded_zeros(len(words) + 1, features.shape[1], "float32")
            native.window_sums(tokens, weights, is_binary, features, places, sums, simd_variant())
            return words, sums[:-1]

        return sums_of

    def _streams(self, is_copy: Ints, threads: int) -> Callable[[int], Spool]:
        """Thin the tokens as the whole count did, and deal them into one stream for each fold."""
        most = self._plan.options.chunk_length // N_FOLDS
        streams = [Spool(np.int32, most) for _ in range(N_FOLDS)]
        dealt = self._with_folds(is_copy, threads)
        for parts in ordered_map(_by_fold, dealt, threads, ahead_a_thread=1):
            for stream, own in zip(streams, parts, strict=False):
                stream.append(own)

        def stream_of(fold: int) -> Spool:
            return streams[fold]

        for stream in streams:
            stream.append(np.array([END_OF_DOCUMENT], np.int32))
            weakref.finalize(stream_of, stream.close)
        return stream_of

    def _with_folds(self, is_copy: Ints, threads: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield the tokens that were counted, a few at a time, with the fold of each."""
        sieve, folds_of = self._plan.sieve(self._places), self._dealer(is_copy)

        def tasks() -> Iterator[tuple[Ints, int]]:
            n_tokens = 0
            for piece in self._pieces():
                for ids in np.array_split(piece, 1 + len(piece) // _IDS_A_DEAL):
                    yield ids, n_tokens
                    n_tokens += tokens_in(ids)

        n_kept = n_documents = 0
        for left, _ in ordered_map(lambda task: sieve.select(*task), tasks(), threads, None, 1):
            tokens, ends = left.view(np.int32), np.flatnonzero(left == sieve.boundary)
            tokens[ends] = END_OF_DOCUMENT
            sizes = np.diff(ends + 1, prepend=0, append=len(tokens))
            yield tokens, folds_of(n_documents, sizes, n_kept)
            n_kept, n_documents = n_kept + len(tokens), n_documents + len(ends)

    def _dealer(self, is_copy: Ints) -> Callable[[int, Ints, int], Ints]:
        """Return a function that gives the fold of each token in a piece of the stream.

        It takes the number of the piece's first document, the sizes of its documents, and the
        number of tokens before it.
        """
        hashes, units = self.fingerprints.hashes, self._found.keys
        run = 1 + (self._plan.n_tokens + len(hashes)) // N_FOLDS
        is_by_runs = units is None and self.fingerprints.effective_number() < FEWEST_UNITS
        units = _joined_runs(units) if units is not None and self._found.are_runs else units
        folds = hashes % N_FOLDS if units is None else _folds_of_units(units)
        folds = np.r_[np.where(is_copy, _LEFT_OUT, folds), _LEFT_OUT]  # a stream ends with no token

        def folds_of(first: int, sizes: Ints, n_before: int) -> Ints:
            found = np.repeat(folds[first : first + len(sizes)].astype(np.uint8), sizes)
            if is_by_runs:
                kept = np.flatnonzero(found != _LEFT_OUT)
                found[kept] = (n_before + kept) // run % N_FOLDS
            return found

        return folds_of

    def _pieces(self) -> Iterator[Ints]:
        if isinstance(ids := self._ids, list):
            return (piece.widened() for piece in ids)
        return in_pieces(ids)


def _by_fold(dealt: tuple[Ints, Ints]) -> list[Ints]:
    tokens, folds = dealt
    order = np.argsort(folds, kind="stable")
    edges = np.searchsorted(folds, np.arange(1, N_FOLDS + 1, dtype=folds.dtype), sorter=order)
    return np.split(tokens[order], edges)


def _joined_runs(runs: Ints) -> Ints:
    """Return numbers for the runs in their order, which neighbours share."""
    _, firsts, numbers = np.unique(runs, return_index=True, return_inverse=True)
    n_joined = np.clip(len(firsts) // _FEWEST_JOINED, 1, _MOST_RUNS_JOINED)
    return np.argsort(np.argsort(firsts))[numbers] // n_joined


def _folds_of_units(units: Ints) -> Ints:
    """Go by the hash, so that parts agree, but leave no fold empty while two units share one."""
    distinct, numbers = np.unique(units, return_inverse=True)
    folds = distinct % N_FOLDS
    sharing = np.setdiff1d(np.arange(len(folds)), np.unique(folds, return_index=True)[1])
    empty = np.setdiff1d(np.arange(N_FOLDS), folds)[: len(sharing)]
    folds[sharing[: len(empty)]] = empty
    return folds[numbers]
