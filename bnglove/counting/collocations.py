"""`find_phrases`: scores the candidates for phrases."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from bnglove._utils.checks import check_between, check_choice, check_integer, check_strings
from bnglove.corpus.documents import Corpus
from bnglove.corpus.phrases import Phrases
from bnglove.counting.phrase_candidates import adjacent_pairs, connected_pairs

_THRESHOLDS = {"default": 10.0, "npmi": 0.5}  # gensim's default, and the usual one for NPMI


def find_phrases(
    corpus: Iterable[Iterable[str]],
    *,
    min_count: int = 5,
    threshold: float | None = None,
    scoring: Literal["default", "npmi"] = "default",
    connector_words: Iterable[str] = (),
    threads: int | None = None,
    progress: bool | None = None,
) -> Phrases:
    """Find the pairs of words that act as one, such as social security.

    The scores and their defaults are those of gensim's ``Phrases``. For phrases of three or four
    words, find phrases again in ``corpus.with_phrases(phrases)``.

    Parameters
    ----------
    corpus : Corpus or iterable of token lists
    min_count : int
        The fewest times that a pair must occur.
    threshold : float, optional
        A phrase scores above this. By default 10, or 0.5 for NPMI.
    scoring : {"default", "npmi"}
        For words a and b, the default is (n_ab − min_count) N / (n_a n_b), where N is the number
        of distinct words and pairs (Mikolov et al. 2013). ``"npmi"`` is the normalised pointwise
        mutual information, from −1 to 1 (Bouma 2009).
    connector_words : iterable of str
        Tokens such as "of" and "and", which may stand inside a phrase, as in
        ``goods_and_services``, but at neither end. With any, the corpus is held in memory.
    threads, progress
        As in `count`.

    Returns
    -------
    Phrases
    """
    min_count = check_integer("min_count", min_count)
    threshold = _checked_threshold(threshold, check_choice("scoring", scoring, _THRESHOLDS))
    settings: dict[str, Any] = {"min_count": min_count, "threshold": threshold, "scoring": scoring}
    if connectors := sorted(set(check_strings("connector_words", connector_words))):
        settings["connector_words"] = connectors
        found = connected_pairs(corpus, connectors, min_count, threads, progress)
    else:
        found = adjacent_pairs(corpus, min_count, threads, progress)

    together, n_tokens = found.together, found.n_tokens
    if scoring == "default":
        scores = (together - min_count) / found.apart * found.n_distinct
    else:
        scores = np.log(together * (n_tokens / found.apart)) / np.log(n_tokens / together)

    kept = np.flatnonzero(scores > threshold)
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    settings["corpus"] = dict(corpus.settings) if isinstance(corpus, Corpus) else {}
    return Phrases(list(map(found.tokens, kept.tolist())), scores[kept], together[kept], settings)


def _checked_threshold(threshold: object, scoring: str) -> float:
    if threshold is None:
        return _THRESHOLDS[scoring]
    least, most = (-1, 1) if scoring == "npmi" else (0, math.inf)
    return check_between("threshold", threshold, least, most)
