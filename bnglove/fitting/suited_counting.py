"""From text to the counts that give the best vectors for a corpus of its size.

A small corpus needs every pair it has, so its window is wide. One document's burst of a pair is one
piece of evidence, so a pair counts once a document. Near pairs weigh more, and since all weights
are 1 or more, weak dimensions are shrunk where plain counts would drop them.

The settings were chosen on Wikipedia AA.
"""

import math
from collections.abc import Iterable, Sized
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import Message, Option, keyword
from bnglove._utils.native import native
from bnglove._utils.threads import resolve_threads
from bnglove.corpus.copies import fingerprints_of_batches
from bnglove.corpus.documents import Corpus, content_of, held_if_small
from bnglove.corpus.token_ids import Batch, TokenStream
from bnglove.corpus.units.columns import EACH_DOCUMENT
from bnglove.counting import Counts, count
from bnglove.counting.access import documents_behind, recounted_without_copies, with_matrix
from bnglove.counting.counter import checked_options, counted
from bnglove.counting.packed import packed_counts
from bnglove.vi.choice import MOST_EXACT_WORDS, suited_likelihood

# Three things hold plain counts back in a small corpus. Frequent words swamp the likelihood, so
# they are thinned. One document's bursts pass for structure, so a pair counts once in each. And the
# fit drops weak dimensions that are still of use, which weights by distance make it keep.
_TINY = 30_000  # tokens; a wide window would find little in fewer but its own overlaps
_LARGE = 6_000_000  # tokens; from here on the plain window does as well, in much less time

_WINDOWS = {300_000: 20, 1_000_000: 12, 3_000_000: 10, _LARGE: 8}  # by tokens, and between them
_PLAIN_SUBSAMPLE, _SUBSAMPLE = 1e-3, 3e-4  # without and with weights
# Thinning keeps over half of natural text. Where it would keep less than this, every word is
# frequent, as in a toy corpus, and a tiny one would lose its structure.
_LEAST_KEPT = 0.4
_NEAREST_WEIGHT = 4  # a pair at distance d weighs this over √d, rounded
# With fewer documents, most frequent pairs would be in all of them, and so look alike.
_FEWEST_DOCUMENTS = 20
# Weights also keep some dimensions of noise. A vocabulary smaller than that of about 100,000 tokens
# of English has too few real weak dimensions to make up for those.
_FEWEST_WORDS = 10_000

COUNTING_OPTIONS = tuple(count.__kwdefaults__ or ())
_SUITED = "window", "weights", "binary", "subsample"
_THRESHOLDS = "min_count", "min_docfreq", "max_words"

# A smaller corpus of repeated sentences is a toy, and is fitted as it is. Its words are counted
# too, because very short documents are never taken for copies, and so pass for originals.
_FEWEST_ORIGINALS, _FEWEST_ORIGINAL_WORDS = 50, 20


def suited_counts(
    documents: Iterable[Iterable[str]],
    like: Counts | None = None,
    may_pack: bool = False,
    **given: Any,
) -> Counts:
    """Count text to fit it. `given` is any options of `count`, which override the suited ones.

    So do the options that were given for the counts `like`. With `may_pack`, counts that suit the
    sampled likelihood are packed as they are counted, so that their matrix is never built.
    """
    check_counting(**given)  # reading can take minutes
    corpus = held_if_small(documents, _LARGE, given.get("threads"), given.get("progress"))
    if like is not None:
        given = _given_before(like.settings, corpus, given) | given
    most_unpacked = MOST_EXACT_WORDS if may_pack else math.inf
    counts = counted(corpus, most_unpacked, **suited_counting(corpus, **given))
    counts.settings["suited"] = [name for name in _SUITED if name not in given]
    return with_matrix(counts) if may_pack and suited_likelihood(counts) == "exact" else counts


def _given_before(settings: dict[str, Any], corpus: Corpus, now: dict[str, Any]) -> dict[str, Any]:
    names = {*_SUITED, *_THRESHOLDS, "keep_gaps"} - set(settings.get("suited", ()))
    if "window" in now or "weights" in now:  # each follows the other
        names -= {"window", "weights"}
    if "vocabulary" in now:
        names -= set(_THRESHOLDS)
    columns = np.atleast_1d(settings.get("independent", [])).tolist()
    if all(name == EACH_DOCUMENT or name in corpus.metadata for name in columns):
        names.add("independent")
    return {name: settings[name] for name in names if name in settings}


def check_counting(**given: Any) -> None:
    """Check the options of `suited_counts`, with no text."""
    checked_options(**_window_of_weights(given) | given)


def suited_counting(corpus: Corpus, **given: Any) -> dict[str, Any]:
    """Return the options of `count`. A corpus that is still in its files is taken to be large."""
    plain = {"subsample": _PLAIN_SUBSAMPLE} | _window_of_weights(given) | given
    stream = content_of(corpus)
    if not isinstance(stream, TokenStream) or len(stream.ids) > _LARGE:
        return plain
    prints = fingerprints_of_batches([Batch(*stream)])
    if (n_tokens := prints.lengths.sum()) < _TINY:
        return plain if _survives_thinning(stream) else plain | {"subsample": None} | given

    size = math.log(n_tokens)
    window = round(np.interp(size, np.log(list(_WINDOWS)), list(_WINDOWS.values())))
    options: dict[str, Any] = {"window": window} | plain
    weights = given.get("weights")
    # GloVe's harmonic weights are meant to be summed over all the pairs.
    is_harmonic = isinstance(weights, str) and weights == "harmonic"
    if prints.effective_number() >= _FEWEST_DOCUMENTS and not is_harmonic:
        options = {"binary": True} | options

    may_weigh = weights is None and options.get("binary") and options["window"] != "document"
    if not may_weigh or len(_frequencies(stream)) < _FEWEST_WORDS:
        return options
    distances = range(1, int(options["window"]) + 1)
    weights = [max(1, round(_NEAREST_WEIGHT / d**0.5)) for d in distances]
    return options | {"weights": weights, "subsample": _SUBSAMPLE} | given


def _window_of_weights(given: dict[str, Any]) -> dict[str, Any]:
    """Return the window that a list of weights, one for each distance, implies."""
    weights = given.get("weights", "flat")
    is_list = isinstance(weights, Sized) and not isinstance(weights, str)
    return {"window": len(weights)} if is_list and len(weights) else {}


def _frequencies(stream: TokenStream) -> Ints:
    """Return the number of tokens of each word that has any."""
    found = native.histogram(stream.ids, len(stream.words))
    return found[found > 0]


def _survives_thinning(stream: TokenStream) -> bool:
    frequencies = _frequencies(stream)
    ratios = _PLAIN_SUBSAMPLE * frequencies.sum() / frequencies
    kept = frequencies * np.minimum(np.sqrt(ratios) + ratios, 1)
    return bool(kept.sum() >= _LEAST_KEPT * frequencies.sum())


def without_copies(counts: Counts, keep_copies: bool, threads: int) -> tuple[Counts, list[str]]:
    """Keep copies of documents from passing for evidence, with a warning, if enough to matter."""
    documents = documents_behind(counts)
    if documents is None or keep_copies or not documents.are_copies_evidence or counts.ordered:
        return counts, []
    n_copies, n_documents, _ = documents.copies
    is_toy = (
        n_documents - n_copies < _FEWEST_ORIGINALS or len(counts.words) < _FEWEST_ORIGINAL_WORDS
    )
    if is_toy:
        return counts, []

    distinct = recounted_without_copies(counts, threads)
    distinct.settings = counts.settings | {"copies_left_out": n_copies}
    note: str = (
        f"{n_copies:,} of the {n_documents:,} documents are copies of others, or nearly so. Each "
        "was fitted only once. To drop exact copies before the words are chosen, use "
        + Message(Option("drop_copies", (True,), "corpus.without_copies()"))
        + ". To fit them all, pass "
        + keyword("keep_copies", True)
        + "."
    )
    if documents.folds_hold_copies:
        note = (
            f"{n_copies:,} of the {n_documents:,} documents are copies of others, or nearly so. "
            "Those that were counted into different saved files cannot be taken out, and may "
            "pass for dimensions. Count those texts together."
        )
    return distinct, [note]


def packed_if_sampled(counts: Counts, threads: int | None) -> Counts:
    """Pack counts that are kept only for a fit, so that their matrix is freed before it starts."""
    is_sampled = suited_likelihood(counts) == "sampled"
    return packed_counts(counts, resolve_threads(threads)) if is_sampled else counts
