"""How near vectors are, and which are nearest: by cosine, by distance, or in the Poincaré ball."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import ordered_map, serial_blas
from bnglove.io.spool import map_behind

Answer = TypeVar("Answer")

_GROUP = 64
_ROWS_AT_A_TIME = 2**12
_SHORTEST, _LONGEST = 1e-15, 1e18  # lengths whose squares single precision holds
_FEW_QUERIES = 16  # more repay a rearranged copy of the points
_SCORES_AT_A_TIME = 2**24
_QUERIES_A_TASK = 512  # enough to reuse one block of scores a few times
_FEWEST_SCREENED = 2**17  # numbers; fewer stay in the cache even in double precision
_RUNNERS_UP = 4  # beyond the wanted words, to show that rounding hid none of them

_SMALLEST_ROOM = 1e-15
_KEYS_AT_A_TIME = 2**22


Places: TypeAlias = int | slice | list[int] | Ints


def unit_vectors(vectors: Floats) -> Floats:
    """Scale vectors to length 1 along the last axis; zero vectors stay zero."""
    if vectors.ndim == 1 and _SHORTEST < (length := math.hypot(*vectors.tolist())) < _LONGEST:
        return vectors / length
    rows, lengths = with_lengths(vectors)
    return rows / lengths[..., None]


def with_lengths(vectors: Floats) -> tuple[Floats, Floats]:
    """Return vectors in the same directions, and their lengths, which for zero vectors are 1.

    They are the given array, unless a vector is so long or short that it has to be rescaled.
    """
    check_has_dimensions(vectors)
    lengths = np.sqrt(_squared(vectors))
    is_safe = (lengths > _SHORTEST) & (lengths < _LONGEST)
    if is_safe.all():
        return vectors, lengths
    if vectors[~is_safe].any():
        peaks = np.abs(vectors).max(axis=-1)
        vectors = vectors / np.where(is_safe | (peaks == 0), 1, peaks)[..., None]
        lengths = np.sqrt(_squared(vectors))
    return vectors, lengths + (lengths == 0)


def check_has_dimensions(vectors: Floats) -> None:
    """Refuse the empty vectors of a fit that found nothing."""
    if vectors.shape[-1] == 0:
        raise ValueError(
            "the vectors have no dimensions, so no word is nearer than another: the fit found "
            "no structure in the counts; count more text"
        )


def largest(scores: Floats, n: int) -> Ints:
    """Return the places of the `n` largest scores, largest first and ties in order."""
    if not 0 < n < len(scores):
        return (-scores).argsort(kind="stable")[:n]
    # The nth largest of the groups' maxima is a floor for the nth largest of all.
    n_groups = len(scores) // _GROUP
    is_long = n_groups > 4 * n
    peaks = (
        scores[: n_groups * _GROUP].reshape(_GROUP, -1).max(axis=0) if is_long else scores.copy()
    )
    peaks.partition(-n)
    (places,) = (scores >= peaks[-n]).nonzero()
    return places[(-scores[places]).argsort(kind="stable")[:n]]


def nearest(
    directions: Floats,
    queries: Floats,
    topn: int,
    excluded: Sequence[Sequence[int]],
    lengths: Floats | None = None,
) -> Iterator[tuple[Ints, Floats]]:
    """Yield each unit query's nearest directions and their cosines, less those it excludes.

    Directions that are not of length 1 need their `lengths`.
    """
    step = max(1, min(len(queries), _SCORES_AT_A_TIME // max(len(directions), 1)))
    block = np.empty((step, len(directions)), directions.dtype)
    for start in range(0, len(queries), step):
        batch = queries[start : start + step].astype(directions.dtype, copy=False)
        np.matmul(batch, directions.T, out=block[: len(batch)])
        for scores, left_out in zip(block, excluded[start : start + step], strict=False):
            if lengths is not None:
                scores /= lengths
            scores[list(left_out)] = -np.inf
            places = largest(scores, min(topn, len(scores) - len(set(left_out))))
            yield places, _clipped(scores[places])


def answers_on_threads(
    search: Callable[[slice], Iterable[Answer]], n_queries: int, threads: int
) -> list[Answer]:
    """Run `search` on runs of the queries, which do not depend on the number of threads."""
    runs = [slice(n, n + _QUERIES_A_TASK) for n in range(0, n_queries, _QUERIES_A_TASK)]
    with serial_blas():
        parts = ordered_map(lambda run: list(search(run)), runs, min(threads, len(runs) or 1))
        return [answer for part in parts for answer in part]


class Ordering(NamedTuple):
    """Node i ranks node j by scales_j |queries_i - points_j|² + offsets_j, least first."""

    queries: Floats
    points: Floats
    scales: Floats
    offsets: Floats

    @classmethod
    def by_product(cls, left: Floats, right: Floats, biases: Floats) -> "Ordering":
        """Rank by left_i · right_j + biases_j, greatest first."""
        return cls(left, right, np.ones(len(right)), -2 * biases - _squared(right))


def _squared(vectors: Floats) -> Floats:
    return np.einsum("...d,...d->...", vectors, vectors)


def _clipped(cosines: Floats) -> Floats:
    """Undo rounding past ±1, in place. `clip` takes longer to start."""
    return np.maximum(np.minimum(cosines, 1, out=cosines), -1, out=cosines)


def room(points: Floats) -> Floats:
    """Return 1 - |x|²."""
    return 1 - _squared(points)


def ball_distances(first: Floats, second: Floats) -> Floats:
    """Return arcosh(1 + 2|x - y|² / ((1 - |x|²)(1 - |y|²))), in a form that is exact near 0."""
    return 2 * np.arcsinh(np.sqrt(_squared(first - second) / (room(first) * room(second))))


def ball_depths(points: Floats) -> Floats:
    """Return the distances from the origin."""
    return ball_distances(points, np.zeros(points.shape[-1]))


def recentre(points: Floats, centre: Floats) -> Floats:
    """Return the Möbius sums (-centre) ⊕ x: the isometry that takes `centre` to the origin."""
    gaps = points - centre
    squares, spare = _squared(gaps)[:, None], room(centre)
    moved = (spare * gaps - squares * centre) / (squares + spare * room(points)[:, None])
    return moved / np.sqrt(np.maximum(_squared(moved) + _SMALLEST_ROOM, 1))[:, None]


class Cosine:
    """Only directions count. A zero vector has cosine 0 with all."""

    name = "cosine"

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors
        # Whether `nearest` finds a few candidates roughly, and measures only those.
        self.screens = vectors.dtype == np.float64 and vectors.size >= _FEWEST_SCREENED

    def points_at(self, places: Places) -> Floats:
        """Return what stands for these words in a query."""
        rows, lengths = self._scaled
        if isinstance(places, int):
            return rows[places] / lengths.item(places)
        if isinstance(places, slice):
            return rows[places] / lengths[places, None]
        return rows.take(places, 0) / lengths.take(places)[..., None]

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats]:
        """Rows and their lengths. A copy of length 1 would not be shared under mmap."""
        return with_lengths(self._vectors)

    def similarity(self, first: int, second: int) -> float:
        """Return that of two words. No other is read, since under mmap they may be on disk."""
        a, b = self._vectors[first], self._vectors[second]
        lengths = math.sqrt(np.vdot(a, a)), math.sqrt(np.vdot(b, b))  # vdot overflows silently
        if min(lengths) > _SHORTEST and max(lengths) < _LONGEST:
            cosine = float(a.dot(b)) / math.prod(lengths)
        else:
            cosine = float(unit_vectors(a).dot(unit_vectors(b)))
        return max(-1.0, min(cosine, 1.0))

    def similarities(self, first: Ints, second: Ints) -> Floats:
        """Return those of the listed pairs of words."""
        return _clipped(np.einsum("nd,nd->n", self.points_at(first), self.points_at(second)))

    def similarities_to(self, query: Floats, chosen: slice | Ints) -> Floats:
        """Return those of the chosen words to one vector."""
        rows, lengths = self._scaled
        cosines = rows[chosen] @ unit_vectors(query).astype(rows.dtype, copy=False)
        cosines /= lengths[chosen]
        return _clipped(cosines)

    def nearest(
        self, queries: Floats, topn: int, excluded: Sequence[Sequence[int]]
    ) -> Iterator[tuple[Ints, Floats]]:
        """Yield each query's nearest words and their similarities, less those it excludes."""
        (rows, lengths), queries = self._scaled, unit_vectors(queries)
        if not (self.screens and topn):
            yield from nearest(rows, queries, topn, excluded, lengths)
            return
        most_error = (rows.shape[1] + 2) * 2.0**-24  # of a cosine in single precision
        screen, its_lengths = self._screen
        screened = nearest(screen, queries, topn + _RUNNERS_UP, excluded, its_lengths)
        for query, left_out, (places, rough) in zip(queries, excluded, screened, strict=True):
            if len(places) > topn and rough[topn - 1] - rough[-1] > 2 * most_error:
                places.sort()
                cosines = _clipped(rows.take(places, 0) @ query / lengths.take(places))
                best = largest(cosines, topn)
                yield places[best], cosines[best]
            else:
                yield from nearest(rows, query[None], topn, [left_out], lengths)

    @cached_property
    def _screen(self) -> tuple[Floats, Floats | None]:
        """Unit vectors in single precision, which are read twice as fast, unless under mmap."""
        rows, lengths = self._scaled
        if map_behind(rows) is not None:
            return rows, lengths
        return np.divide(rows, lengths[:, None], out=np.empty(rows.shape, "f4", order="F")), None

    def ordering(self) -> Ordering:
        """Return how words rank each other."""
        points = self.points_at(slice(None))
        return Ordering.by_product(points, points, np.zeros(len(points)))


class Euclidean:
    """Similarity is minus the distance. The methods are those of `Cosine`."""

    name = "euclidean"
    screens = True  # by `ceilings`

    def __init__(self, vectors: Floats) -> None:
        check_has_dimensions(vectors)
        self._vectors = vectors

    def points_at(self, places: Places) -> Floats:  # noqa: D102
        return self._vectors[places].astype(np.float64, copy=False)

    def _over_blocks(self, function: Callable[[Floats], Floats]) -> Floats:
        """Give each point a number, converting a few at a time."""
        starts = range(0, max(len(self._vectors), 1), _ROWS_AT_A_TIME)
        blocks = (self.points_at(slice(start, start + _ROWS_AT_A_TIME)) for start in starts)
        return np.concatenate(list(map(function, blocks)))

    @cached_property
    def _squares(self) -> Floats:
        return self._over_blocks(_squared)

    @property
    def _short(self) -> float:
        """A factor just under 1, which outweighs rounding."""
        return 1 - 4 * (self._vectors.shape[1] + 4) * float(np.finfo(float).eps)

    @cached_property
    def _scales(self) -> Floats:
        return np.ones(len(self._vectors))

    def _distances(self, first: Floats, second: Floats) -> Floats:
        return np.sqrt(_squared(first - second))

    def similarity(self, first: int, second: int) -> float:  # noqa: D102
        return 0 - float(self._distances(self.points_at(first), self.points_at(second)))

    def similarities(self, first: Ints, second: Ints) -> Floats:  # noqa: D102
        return 0 - self._distances(self.points_at(first), self.points_at(second))

    def similarities_to(self, query: Floats, chosen: slice | Ints) -> Floats:  # noqa: D102
        if isinstance(chosen, slice):
            return 0 - self._over_blocks(partial(self._distances, query))[chosen]
        return 0 - self._distances(query, self.points_at(chosen))

    def nearest(  # noqa: D102
        self, queries: Floats, topn: int, excluded: Sequence[Sequence[int]]
    ) -> Iterator[tuple[Ints, Floats]]:
        for query, ceilings, left_out in zip(
            queries, self.ceilings(queries), excluded, strict=True
        ):
            ceilings[list(left_out)] = -np.inf
            n_wanted = min(topn, len(ceilings) - len(set(left_out)))
            places = largest(ceilings, n_wanted)
            if n_wanted:  # any other whose ceiling reaches the worst of these may be nearer
                worst = (-self._scales[places] * _squared(self.points_at(places) - query)).min()
                places = np.flatnonzero(ceilings >= worst)
            scores = 0 - self._distances(query, self.points_at(places))
            best = largest(scores, n_wanted)
            yield places[best], scores[best]

    def ceilings(self, queries: Floats) -> Iterator[Floats]:
        """Yield for each query x a close upper bound on every -scale |x - y|², by one product."""
        if len(queries) <= _FEW_QUERIES:
            for query in queries:
                products = self._over_blocks((2 * query).__rmatmul__)
                yield (products - self._short * (_squared(query) + self._squares)) * self._scales
            return
        lengths = np.full(len(self._vectors), -self._short), -self._short * self._squares
        factors = np.vstack([2 * self.points_at(slice(None)).T, *lengths]) * self._scales
        step = max(1, _KEYS_AT_A_TIME // max(len(self._vectors), 1))
        for start in range(0, len(queries), step):
            batch = queries[start : start + step]
            yield from (np.column_stack([batch, _squared(batch), np.ones(len(batch))]) @ factors)

    def ordering(self) -> Ordering:  # noqa: D102
        points = self.points_at(slice(None))
        return Ordering(points, points, self._scales, np.zeros(len(points)))


class Ball(Euclidean):
    """Hyperbolic distance, within the open unit ball."""

    name = "poincare"

    def __init__(self, vectors: Floats) -> None:
        super().__init__(vectors)
        check_inside("vectors", self.points_at(slice(None)))

    @cached_property
    def _scales(self) -> Floats:
        return 1 / (1 - self._squares)

    def _distances(self, first: Floats, second: Floats) -> Floats:
        return ball_distances(first, second)

    def depth(self, place: int) -> float:
        """Return a word's distance from the origin."""
        return self._depths.item(place)

    @cached_property
    def _depths(self) -> Floats:
        return self._over_blocks(ball_depths)


def check_inside(name: str, points: Floats) -> None:
    """Refuse points on or beyond the rim of the ball."""
    is_inside = room(points) > 0
    if not is_inside.all():
        row = is_inside.argmin()
        raise ValueError(
            f"points of the Poincaré ball have norms below 1, and row {row} of {name} has "
            f"{np.linalg.norm(points[row]):.9g}"
        )


Geometry = Cosine | Euclidean
GEOMETRIES: dict[str, type[Geometry]] = {each.name: each for each in (Cosine, Euclidean, Ball)}
