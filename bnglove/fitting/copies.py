"""Keeps copies of documents from passing for evidence, and says where the intervals come from."""

from bnglove._utils.messages import Message, Option, keyword
from bnglove.counting import Counts
from bnglove.counting.folds import FEWEST_UNITS, summed_folds

_HARMLESS_INFLATION = 1.1  # of the variance of the counts; the intervals allow for any
# A smaller corpus of repeated sentences is a toy, and is fitted as it is. Its words are counted
# too, because very short documents are never taken for copies, and so pass for originals.
_FEWEST_ORIGINALS, _FEWEST_WORDS = 50, 20


def without_copies(counts: Counts, keep_copies: bool, threads: int) -> tuple[Counts, list[str]]:
    """Return the counts to fit, and a warning if their documents have enough copies to matter."""
    documents = counts._documents
    if documents is None or keep_copies or not documents.are_copies_counted or counts.ordered:
        return counts, []
    n_copies, n_documents, inflation = documents.copies
    is_toy = n_documents - n_copies < _FEWEST_ORIGINALS or len(counts.words) < _FEWEST_WORDS
    if inflation <= _HARMLESS_INFLATION or is_toy:
        return counts, []

    matrix = summed_folds(documents, counts._index, threads)
    distinct = Counts._from_checked(matrix, counts._index, ordered=False)
    distinct._frequencies, distinct._documents = counts._frequencies, documents.without_copies()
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


def remarks_on_intervals(counts: Counts, has_warned: bool) -> list[str]:
    """Return notes that are not warnings."""
    if (documents := counts._documents) is None:
        return [
            "The counts came without their documents, so the intervals rest on one dispersion, "
            "estimated from the residuals. In text they are too narrow for frequent words."
        ]
    n_copies, n_documents, _ = documents.copies
    remarks = [f"The intervals take as independent units {documents.units}."] * bool(
        documents.units
    )
    if n_copies and not has_warned and documents.are_copies_counted:
        remarks.append(
            f"{n_copies:,} of the {n_documents:,} documents are copies of others, or nearly so. "
            "They were fitted, but the intervals take each only once."
        )
    if (
        documents.n_units is None
        and (n := documents.fingerprints.effective_number()) < FEWEST_UNITS
    ):
        remarks.append(
            f"Most of the text is in only {n:.0f} different document(s), so the intervals take "
            "long runs of their tokens as independent."
        )
    elif documents.n_units == 1:
        remarks.append(
            "There is only one independent unit, so the intervals rest on the residuals."
        )
    elif documents.n_units is not None and documents.n_units < FEWEST_UNITS:
        remarks.append(
            f"There are only {documents.n_units} independent units, so the intervals are rough."
        )
    return remarks
