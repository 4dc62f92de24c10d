"""Scores on similarity judgements, on analogies, and on a graph's edges (Nickel and Kiela 2017)."""

import functools
import itertools
import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils import html
from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.checks import check_finite, check_positive, check_seed
from bnglove._utils.messages import brief
from bnglove._utils.progress import progress_bar
from bnglove._utils.references import citations
from bnglove._utils.threads import ordered_map, resolve_threads, row_products
from bnglove._utils.words import WordIndex
from bnglove.counting import Counts
from bnglove.embedding.geometry import Geometry, Ordering, answers_on_threads
from bnglove.graphs.adjacency import adjacency, check_edges, sources_of
from bnglove.io.tables.pairs import Pairs
from bnglove.io.tables.word_lists import read_analogies

_RESAMPLES = 1000
_RESAMPLED_PAIRS_AT_A_TIME = 2**17

_PRODUCTS_A_TASK = 2**27
_MOST_QUERIES_A_TASK = 256

_composed = functools.partial(unicodedata.normalize, "NFC")  # é may be saved as e and its accent


class Answer(NamedTuple):
    """The outcome of one analogy whose words are all known."""

    section: str
    words: tuple[str, ...]
    is_right: bool


@dataclass(frozen=True)
class Score:
    """How well vectors did on a set of questions.

    It also unpacks as gensim's results do. For pairs, that gives Pearson's and Spearman's
    correlation, each with its p-value, and the percentage of pairs with an unknown word. For
    analogies, it gives the accuracy, and a list of each section's right and wrong questions.

    Attributes
    ----------
    score : float
        Spearman's correlation for pairs, and the fraction of right answers for analogies. NaN if
        too few questions could be scored.
    n_scored, n_total : int
        The questions all of whose words are known, and all the questions.
    sections : dict of str to Score
        For analogies, the score of each section of the file.
    """

    score: float
    n_scored: int
    n_total: int
    sections: dict[str, "Score"] = field(default_factory=dict, repr=False)
    _pairs: tuple[Floats, Floats] | None = field(default=None, repr=False, compare=False)
    _answers: Sequence[Answer] = field(default=(), repr=False, compare=False)

    @property
    def coverage(self) -> float:
        """The fraction of the questions that could be scored."""
        return self.n_scored / self.n_total

    def interval(self, *, prob: float = 0.9, seed: int = 0) -> tuple[float, float]:
        """Return a bootstrap interval: how the score would vary with other such questions.

        Parameters
        ----------
        prob : float
        seed : int

        Returns
        -------
        low, high : float
            Percentiles of 1,000 resamples of the scored questions. NaN if the score is.
        """
        check_positive("prob", prob, below=1)
        rng, n = np.random.default_rng(check_seed(seed)), self.n_scored
        if math.isnan(self.score):
            return math.nan, math.nan
        if self._pairs is None:
            scores: Floats = rng.binomial(n, self.score, _RESAMPLES) / n
        else:
            scores = _correlations(*self._pairs, _resamples(n, rng))
        low, high = np.nanquantile(scores, [(1 - prob) / 2, (1 + prob) / 2]).tolist()
        return low, high

    def __iter__(self) -> Iterator[Any]:
        if self._pairs is None:
            return iter((self.score, _as_gensims_sections(self.sections, self._answers)))
        from scipy.stats import pearsonr, spearmanr

        if math.isnan(self.score):
            raise ValueError(f"only {self.n_scored} pair(s) are known, too few to correlate")
        return iter((pearsonr(*self._pairs), spearmanr(*self._pairs), 100 * (1 - self.coverage)))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def _repr_html_(self) -> str:
        scores = {**self.sections, "All": self}
        names = "score", "n_scored", "n_total"
        columns = {name: [getattr(each, name) for each in scores.values()] for name in names}
        return html.page(html.table("Score", {"questions": list(scores)} | columns))


def _as_gensims_sections(names: Iterable[str], answers: Sequence[Answer]) -> list[dict[str, Any]]:
    def section(name: str, chosen: Sequence[Answer]) -> dict[str, Any]:
        right, wrong = ([a.words for a in chosen if a.is_right == kind] for kind in (True, False))
        return {"section": name, "correct": right, "incorrect": wrong}

    named = [section(name, [a for a in answers if a.section == name]) for name in names]
    return [*named, section("Total accuracy", answers)]


def _correlations(first: Floats, second: Floats, samples: Iterable[Ints]) -> Floats:
    """Return Spearman's for each row of chosen pairs, or NaN where either side is constant."""
    levels, found = [np.unique(each, return_inverse=True)[1] for each in (first, second)], []
    for chosen in samples:
        x, y = (_centred_ranks(each[chosen]) for each in levels)
        with np.errstate(invalid="ignore"):
            found.append(row_products(x, y) / np.sqrt(row_products(x, x) * row_products(y, y)))
    return np.concatenate(found)


def _centred_ranks(levels: Ints) -> Floats:
    """Rank each row by counting, with ties at their mean. A level is less than a row's length."""
    n_rows, length = levels.shape
    cells = levels + length * np.arange(n_rows)[:, None]
    counts = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
    return (counts.cumsum(axis=1) - (counts + length) / 2).take(cells)


def _resamples(n_pairs: int, rng: np.random.Generator) -> Iterator[Ints]:
    step = max(1, _RESAMPLED_PAIRS_AT_A_TIME // n_pairs)
    for start in range(0, _RESAMPLES, step):
        yield rng.integers(n_pairs, size=(min(step, _RESAMPLES - start), n_pairs))


class Spellings:
    """The places of the words that count as one, which without case can be several."""

    def __init__(self, words: Sequence[str], case_insensitive: bool) -> None:
        self._case = str.casefold if case_insensitive else str
        keys = list(map(_composed, map(self._case, words)))
        self._lasts = dict(zip(keys, itertools.count()))
        self._earlier: dict[str, list[int]] = {}  # few keys have any, and lists are slow to make
        for place, key in enumerate(keys if len(self._lasts) < len(keys) else ()):
            if place < self._lasts[key]:
                self._earlier.setdefault(key, []).append(place)

    def of(self, word: str) -> list[int]:
        """Return the places. The first, which is usually the most frequent, stands for all."""
        key = _composed(self._case(word))
        return [*self._earlier.get(key, ()), self._lasts[key]] if key in self._lasts else []


def score_pairs(space: Geometry, spellings: Spellings, pairs: Pairs) -> Score:
    """Correlate similarities with judgements."""
    if not pairs.words:
        raise ValueError("there are no pairs to score")
    judgements = check_finite("the judgements", pairs.values)
    places = np.array([(spellings.of(word) or [-1])[0] for word in pairs.words])[pairs.places]
    is_known = (places >= 0).all(axis=1)

    similarities, judgements = space.similarities(*places[is_known].T), judgements[is_known]
    correlation = _correlations(similarities, judgements, [np.arange(len(judgements))[None]]).item()
    return Score(correlation, len(similarities), len(places), _pairs=(similarities, judgements))


def score_analogies(
    space: Geometry, spellings: Spellings, analogies: Any, encoding: str, threads: int
) -> Score:
    """Answer a : b :: c : ? with the word nearest to b - a + c, other than those three."""
    questions = list(_questions(analogies, encoding))
    if not questions:
        raise ValueError(f"there are no analogies to score in {brief(analogies)}")
    places = [list(map(spellings.of, words)) for _, words in questions]
    is_known = np.array(list(map(all, places)))
    known = list(filter(all, places))

    given = np.array([[a[0], b[0], c[0]] for a, b, c, _ in known], np.int64).reshape(-1, 3)
    queries = (
        space.points_at(given[:, 1]) - space.points_at(given[:, 0]) + space.points_at(given[:, 2])
    )
    asked = [a + b + c for a, b, c, _ in known]
    answers = answers_on_threads(
        lambda run: space.nearest(queries[run], 1, asked[run]), len(known), threads
    )
    is_right = np.zeros(len(questions), bool)
    is_right[is_known] = [
        len(found) == 1 and found[0] in question[3]
        for (found, _), question in zip(answers, known, strict=True)
    ]

    def scored(chosen: Any) -> tuple[float, int, int]:
        n_scored = int(is_known[chosen].sum())
        accuracy = float(is_right[chosen].sum() / n_scored) if n_scored else math.nan
        return accuracy, n_scored, len(is_known[chosen])

    by_section = defaultdict(list)
    for number, (section, _) in enumerate(questions):
        by_section[section].append(number)
    sections = {name: Score(*scored(chosen)) for name, chosen in by_section.items() if name}
    outcomes = [
        Answer(questions[n][0], tuple(questions[n][1]), bool(is_right[n]))
        for n in np.flatnonzero(is_known)
    ]
    return Score(*scored(slice(None)), sections, _answers=outcomes)


def _questions(analogies: Any, encoding: str) -> Iterator[tuple[str, Sequence[str]]]:
    if isinstance(analogies, str | os.PathLike):
        yield from read_analogies(analogies, encoding)
        return
    if not isinstance(analogies, Iterable):
        raise TypeError(f"analogies must be a path or rows of four words, got {brief(analogies)}")
    for number, row in enumerate(analogies):
        words = list(row) if isinstance(row, Iterable) and not isinstance(row, str) else []
        if len(words) != 4 or not all(isinstance(word, str) for word in words):
            raise TypeError(f"analogy {number} must be four strings, got {brief(row)}")
        yield "", words


@dataclass(frozen=True)
class EdgeScore:
    """How well vectors rank each node's neighbours among its non-neighbours.

    Attributes
    ----------
    mean_rank : float
        Over edges: 1, plus the number of non-neighbours that are at least as near. NaN if no edge
        could be scored.
    mean_average_precision : float
        Over the nodes that have a scored edge. 1 is perfect.
    n_scored, n_total : int
        The edges both of whose nodes are known, and all the edges but self-loops.
    """

    mean_rank: float
    mean_average_precision: float
    n_scored: int
    n_total: int

    @property
    def coverage(self) -> float:
        """The fraction of the edges that could be scored."""
        return self.n_scored / self.n_total

    @property
    def references(self) -> list[str]:
        """The paper that defines these scores."""
        return citations("poincare")

    def _repr_html_(self) -> str:
        return html.page(
            html.table("EdgeScore", {name: [value] for name, value in vars(self).items()})
        )


def score_edges(
    ordering: Ordering,
    index: WordIndex,
    edges: Counts,
    known: Counts | None,
    threads: int | None,
    progress: bool | None,
) -> EdgeScore:
    """Rank `edges` among the pairs that are neither in them nor in `known`."""
    wanted = adjacency(check_edges("edges", edges), index)
    excluded = wanted + sparse.eye_array(len(index.words))
    if known is not None:
        excluded = excluded + adjacency(check_edges("known", known), index)
        if known.ordered != edges.ordered:
            raise ValueError("of edges and known, only one is directed; read both in the same way")
    n_total = int(edges.matrix.count_nonzero() - np.count_nonzero(edges.matrix.diagonal()))
    if n_total == 0:
        raise ValueError("there are no edges to score")
    if wanted.nnz == 0:
        return EdgeScore(math.nan, math.nan, 0, n_total)

    intruders = _intruders(ordering, wanted, sparse.csr_array(excluded), threads, progress)
    sources, degrees = sources_of(wanted), np.diff(wanted.indptr)
    n_found = 1 + np.arange(wanted.nnz) - wanted.indptr[sources]
    precision = (n_found / (n_found + intruders) / degrees[sources]).sum() / np.sum(degrees > 0)
    n_scored = wanted.nnz if edges.ordered else wanted.nnz // 2
    return EdgeScore(1 + float(intruders.mean()), float(precision), n_scored, n_total)


def _intruders(
    ordering: Ordering, wanted: Csr, excluded: Csr, threads: int | None, progress: bool | None
) -> Ints:
    from bnglove.embedding.rank_kernel import count_intruders  # it loads numba

    queries, columns, scales, offsets = (
        np.array(part, np.float64, order="C")
        for part in ordering._replace(points=ordering.points.T)
    )
    asking = np.flatnonzero(np.diff(wanted.indptr))
    step = max(1, min(_PRODUCTS_A_TASK // columns.size, _MOST_QUERIES_A_TASK))
    batches = [asking[start : start + step] for start in range(0, len(asking), step)]

    def work(batch: Ints) -> Ints:
        own, others = (
            (rows.indptr.astype(np.int64), rows.indices.astype(np.int64))
            for rows in (wanted[batch], excluded[batch])
        )
        return count_intruders(queries[batch], columns, scales, offsets, own, others)

    parts = []
    with progress_bar("ranking", wanted.nnz, "edges", progress) as advance:
        for part in ordered_map(work, batches, resolve_threads(threads)):
            parts.append(part)
            advance(len(part), "")
    return np.concatenate(parts)
