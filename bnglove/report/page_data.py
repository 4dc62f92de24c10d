"""What the page's scripts are given: the ranked words, their places and their neighbours."""

import base64
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.blas import serial_blas
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import ordered_map
from bnglove.embedding.geometry import GEOMETRIES, ball_depths
from bnglove.embedding.search import unit_vectors
from bnglove.posterior.fit import source_of
from bnglove.report.projection import Projection, depth_factor
from bnglove.report.style import LONGEST_LABEL, cluster_colour
from bnglove.report.subject import Subject

PROB = 0.9

_NEIGHBOURS = 10
_WORDS_AT_A_TIME = 250


def word_data(
    subject: Subject, projection: Projection, threads: int, progress: bool | None
) -> dict[str, Any]:
    """Return the words as JSON. Arrays are base64, and cosines are in hundredths."""
    neighbours, similarities = _neighbours(subject, threads, progress)
    clusters = range(projection.colours.max() + 1)
    if subject.geometry == "cosine":
        nearness = {"cosines": _packed(np.round(100 * similarities), "i1")}
    else:
        nearness = {"distances": _packed(0 - similarities[:, :, 0], "<f4")}
    is_disc = subject.geometry == "poincare"
    return nearness | {
        "words": subject.words,
        "positions": _packed(projection.positions, "<f8" if is_disc else "<f4"),
        "depthFactor": depth_factor(projection.positions) if is_disc else None,
        "depths": _packed(ball_depths(subject.vectors), "<f4") if is_disc else "",
        "links": _packed(subject.links, "<i4"),
        "clusters": _packed(projection.colours, "<i4"),
        "neighbours": _packed(neighbours, "<i4"),
        "isDisc": is_disc,
        "isFit": subject.fit is not None,
        "dotColours": [cluster_colour(cluster) for cluster in clusters],
        "textColours": [cluster_colour(cluster, for_text=True) for cluster in clusters],
        "longestLabel": LONGEST_LABEL,
    }


def _packed(values: Numbers, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _neighbours(subject: Subject, threads: int, progress: bool | None) -> tuple[Ints, Floats]:
    """Return ranks (V, n), and each one's similarity with the ends of its interval (V, n, 3)."""
    n_words, fit = len(subject.words), subject.fit
    topn = min(_NEIGHBOURS, n_words - 1)
    ranks, cosines = np.empty((n_words, topn), np.int64), np.zeros((n_words, topn, 3))
    batches = np.array_split(np.arange(n_words), -(-n_words // _WORDS_AT_A_TIME))

    with progress_bar("finding neighbours", n_words, "words", progress) as advance:
        if subject.geometry == "cosine":
            from bnglove.embedding.all_neighbours import all_neighbours  # it loads numba

            directions = unit_vectors(subject.vectors).astype(np.float32)
            ranks[:], nearest = all_neighbours(directions, topn, threads, advance)
            cosines[:, :, 0] = nearest.clip(-1, 1)
        else:
            space = GEOMETRIES[subject.geometry](subject.vectors)
            for batch in batches:
                found = space.nearest(space.points[batch], topn, batch[:, None].tolist())
                ranks[batch], cosines[batch, :, 0] = zip(*found, strict=True)
                advance(len(batch), "")

    if fit is None:
        return ranks, cosines
    source = source_of(fit)

    def add_intervals(batch: Ints) -> int:
        first, second = subject.places[[batch.repeat(topn), ranks[batch].ravel()]]
        ends = source.cosine_intervals(first, second, PROB)
        cosines[batch, :, 1:] = np.stack(ends, axis=1).reshape(len(batch), topn, 2)
        return len(batch)

    with serial_blas(), progress_bar("drawing intervals", n_words, "words", progress) as advance:
        for n_done in ordered_map(add_intervals, batches, threads):
            advance(n_done, "")
    return ranks, cosines
