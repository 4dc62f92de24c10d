"""Runs of neighbouring rows that belong together, such as the paragraphs of an article."""

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.threads import ordered_map
from bnglove.corpus.units.tokens import Tokens

_REACH = 1000  # tokens; a rare word that recurs within so many ties their rows together
_RARE_CHANCE = 0.05  # that a rare word falls within one reach by chance
# Rows that are this share of the corpus apart show what a shared topic alone does, as in a table
# that is sorted by category. The lag must be longer than an article, and fit well within a piece.
_LAG_SHARE, _SHORTEST_LAG, _LONGEST_LAG = 1 / 100, 10_000, 100_000
_FEWEST_LAGS, _FEWEST_REACHES = 10, 400  # in a corpus
_TIMES_THE_TOPIC, _DEVIATIONS = 3, 3  # a seam's count must beat both the topic and Poisson noise
_LEAST_SHARE_JOINED = 0.25  # of the seams; fewer are strays, and the table has no runs


def continuations(tokens: Tokens, originals: Ints, threads: int) -> Numbers:
    """Return whether each row goes on from the one before it. Copies side by side are no run."""
    from bnglove.corpus.units.stream_kernels import add_cohesion  # it loads numba

    frequencies, lengths = tokens.frequencies, tokens.fingerprints.lengths
    n_rows, n_tokens = len(lengths), max(int(frequencies.sum()), 1)
    lag = int(np.clip(_LAG_SHARE * n_tokens, _SHORTEST_LAG, _LONGEST_LAG))
    lag, reach = min(lag, n_tokens // _FEWEST_LAGS), min(_REACH, n_tokens // _FEWEST_REACHES or 1)
    is_rare = (frequencies > 1) & ((frequencies - 1) * reach <= _RARE_CHANCE * n_tokens)

    def of_piece(piece: tuple[int, Ints]) -> tuple[slice, Ints, int]:
        first, ids = piece
        part = np.zeros(np.count_nonzero(ids < 0) + 2, np.int64)
        return slice(first, first + len(part)), part, add_cohesion(ids, is_rare, reach, lag, part)

    steps, n_far = np.zeros(n_rows + 2, np.int64), 0
    for rows, part, more in ordered_map(of_piece, tokens.pieces(), threads, ahead_a_thread=1):
        steps[rows] += part
        n_far += more

    of_topic = n_far / n_tokens * reach / 2  # half of the pairs within reach span a given seam
    needed = _TIMES_THE_TOPIC * of_topic + _DEVIATIONS * np.sqrt(of_topic) + 1
    cohesion = np.cumsum(steps[:n_rows])
    weak = np.flatnonzero(cohesion <= needed)
    is_seam = np.diff(originals, prepend=-1) != 0
    if is_seam[weak].sum() >= (1 - _LEAST_SHARE_JOINED) * is_seam.sum():
        return np.zeros(n_rows, bool)

    # The seams near a source's end are all weak, so only the weakest in each reach is cut.
    weak = weak[np.argsort(cohesion[weak], kind="stable")]
    stretches = (np.cumsum(lengths) - lengths)[weak] // reach
    goes_on = np.arange(n_rows) > 0
    goes_on[weak[np.unique(stretches, return_index=True)[1]]] = False
    return goes_on
