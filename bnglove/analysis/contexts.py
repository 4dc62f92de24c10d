"""What each word adds to the contexts in which it stands. No label has a part in it."""

import math
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.messages import keyword
from bnglove.analysis.concordance import Concordance
from bnglove.corpus.documents import Corpus, corpus_of, token_stream
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.corpus.units.columns import EACH_DOCUMENT
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import unit_vectors
from bnglove.embedding.queries import word_index
from bnglove.fitting.fit_model import fit
from bnglove.priors.enrichment import enriched
from bnglove.priors.predictor import Priors
from bnglove.priors.pretrained import caveats
from bnglove.vi.monitor import FitWarning
from bnglove.vi.spectral import top_eigenpairs

# These were chosen on changes planted in Wikipedia AB.
_THINNING = 5e-4  # a word with a share f > t of the tokens weighs √(t / f), as in subsampling
_CENTRING_THINNING = 1e-4  # the same, for the centre and the axes of the word vectors
# From a million tokens on, a fit's usual wider window finds no more, and takes longer.
_LONG_TEXT, _WINDOW_OF_A_LONG_TEXT = 10**6, 4
# A text of very few words loses its structure if it is thinned, or if a pair counts only once.
_PLAIN_COUNTING: dict[str, Any] = {"window": 4, "binary": False, "subsample": None}

_MOST_CONTEXT_WORDS = 20_000
_FEWEST_USES = 3  # of a context word
_MOST_TOKENS, _TOKENS_A_PIECE = 2**23, 2**10  # for the vectors; a longer text is sampled in pieces
_KRYLOV_SIZE = 4, 0  # blocks, and spare columns
_LEAST_SQUARE = 1e-3  # of a singular value of the PMI; less is rounding
_USUAL_SHARE_KNOWN = 0.75
_LEAST_SHARE_KNOWN = 0.2  # of the tokens; a fit that knows fewer was tokenised in another way

# The length of this part of a context, where the bag's is 1. It best ranked the changes in mixtures
# of the labelled senses of SemEval-2010 and CoarseWSD-20.
_ADJACENT_LENGTH = 0.5
_MOST_CLASSES, _USES_A_CLASS = 5000, 12
_RIDGE = 1e-3  # on the covariance within words, as a share of the mean variance
_DISCRIMINANT_POWER = 0.4  # of each eigenvalue, so that the weak directions count for less


def word_vectors(
    text: Concordance,
    embedding: Embedding | None,
    subwords: bool,
    prior: Embedding | None,
    seed: int,
    threads: int,
    most_tokens: int | None = None,
) -> Floats:
    """Return a row for each of the text's first words. It is zero for one that has no vector."""
    n_words, shares = _n_context_words(text), text.frequencies / text.frequencies.sum()
    words, uses = text.index.words[:n_words], text.frequencies[:n_words]
    if embedding is None:
        sample = TokenStream(text.index.words, _evenly_sampled(text.ids[1:], most_tokens))
        vectors = _fitted_vectors(sample, words, seed, threads)
    else:
        vectors = _given_vectors(text, shares, embedding)
    if (priors := Priors.of(subwords, prior, words)) is not None:
        width = vectors.shape[1]
        directions = _directions(vectors[:n_words], shares[:n_words], width)
        vectors = enriched(priors, words, uses, directions)
        for note in caveats(priors.pretrained, words, vectors.shape[1] > width):
            warnings.warn(note, stacklevel=4)
    return vectors


def _n_context_words(text: Concordance) -> int:
    return min(text.n_words_with(_FEWEST_USES), _MOST_CONTEXT_WORDS)


def context_table(text: Concordance, vectors: Floats, sides: Floats) -> Floats:
    """Return the table that `context_kernels` describes, from `word_vectors` and `side_vectors`."""
    from bnglove.analysis.context_kernels import BAG_DIMS, TABLE_WIDTH  # it loads numba

    n_words = _n_context_words(text)
    shares = text.frequencies[:n_words] / text.frequencies.sum()
    vectors = _directions(vectors[:n_words], shares, BAG_DIMS)

    weights = np.minimum(1, np.sqrt(_THINNING / shares)) * vectors.any(axis=1)
    centre = (shares * weights) @ vectors / ((shares @ weights) or 1)
    table = _aligned_zeros((n_words + 1, TABLE_WIDTH))
    table[:-1, : vectors.shape[1]] = weights[:, None] * (vectors - centre)
    table[:-1, BAG_DIMS:] = adjacent_parts(text.ids, text.places, text.frequencies, sides)
    return table


def context_words(corpus: Corpus) -> list[str]:
    """Return the words that may get a vector, or all the words if none is frequent enough."""
    words, ids = token_stream(corpus)
    uses = np.bincount(ids[ids != END_OF_DOCUMENT], minlength=len(words))
    kept = np.argsort(-uses, kind="stable")[
        : min((uses >= _FEWEST_USES).sum(), _MOST_CONTEXT_WORDS)
    ]
    return [words[word] for word in kept.tolist()] or list(words)


def _aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Return an array that starts on a cache line, so that no row takes a line too many."""
    size, line = math.prod(shape), 64
    spare = np.zeros(size + line // 4, np.float32)
    return spare[-spare.ctypes.data % line // 4 :][:size].reshape(shape)


def _fitted_vectors(stream: TokenStream, words: list[str], seed: int, threads: int) -> Floats:
    """Fit the Bayesian model to the pooled text. A text with no structure gives zeros."""
    from bnglove.analysis.context_kernels import BAG_DIMS  # it loads numba

    options: dict[str, Any] = {"max_dims": BAG_DIMS, "independent": EACH_DOCUMENT, "seed": seed}
    if len(stream.ids) > _LONG_TEXT:
        options["window"] = _WINDOW_OF_A_LONG_TEXT
    options |= {"vocabulary": words, "threads": threads, "progress": False}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)  # they name options that a question lacks
        for chosen in (options, options | _PLAIN_COUNTING):
            if len((found := fit(corpus_of(stream), **chosen)).live_dims):
                return found.embedding.vectors
    return np.zeros((len(words), 1))


def side_vectors(text: Concordance, seed: int, threads: int) -> Floats:
    """Return the vectors that describe the words next to a use."""
    shares = text.frequencies[: _n_context_words(text)] / text.frequencies.sum()
    return _side_vectors(_evenly_sampled(text.ids[1:]), shares, seed, threads)


def _side_vectors(ids: Ints, shares: Floats, seed: int, threads: int) -> Floats:
    """Describe each word by the words that follow it, and by those that it follows.

    The model's counts have no direction, so its vectors hardly show grammar. These two come from
    the SVD of the positive PMI of adjacent words (Levy and Goldberg 2014).
    """
    from bnglove.analysis.context_kernels import ADJACENT_DIMS  # it loads numba

    n_words, is_known = len(shares), (ids >= 0) & (ids < len(shares))
    if not (is_pair := is_known[:-1] & is_known[1:]).any():
        raise ValueError("no two frequent words stand side by side, so uses have no contexts")
    pairs = ids[:-1][is_pair].astype(np.int32) * n_words + ids[1:][is_pair]
    pairs, counts = np.unique(pairs, return_counts=True)
    rows, columns = np.divmod(pairs, n_words)
    expected = (
        np.bincount(rows, counts)[rows] * np.bincount(columns, counts)[columns] / counts.sum()
    )
    at = counts > expected
    cells = np.log(counts[at] / expected[at]).astype(np.float32), (rows[at], columns[at])
    matrix = sparse.csr_array(cells, shape=(n_words, n_words))

    rng, starts = np.random.default_rng(seed), np.ones(n_words, np.float32)
    squares, left = top_eigenpairs(
        lambda block: matrix @ (matrix.T @ block),
        starts,
        np.empty((n_words, 0)),
        ADJACENT_DIMS,
        _KRYLOV_SIZE,
        rng,
        threads,
    )
    right, roots = matrix.T @ left, np.maximum(squares, _LEAST_SQUARE) ** 0.25
    sides = matrix @ right / roots**3, right / roots  # U √S and V √S, and zero without any pairs
    return np.array([_directions(side, shares, ADJACENT_DIMS) for side in sides], np.float32)


def _evenly_sampled(ids: Ints, most_tokens: int | None = None) -> Ints:
    if len(ids) <= (most_tokens := most_tokens or _MOST_TOKENS):
        return ids
    starts = np.linspace(0, len(ids) - _TOKENS_A_PIECE, most_tokens // _TOKENS_A_PIECE).astype(int)
    pieces = np.lib.stride_tricks.sliding_window_view(ids, _TOKENS_A_PIECE)[starts]
    pieces[:, -1] = END_OF_DOCUMENT
    return pieces.ravel()


def _given_vectors(text: Concordance, shares: Floats, embedding: Embedding) -> Floats:
    """Return the user's vectors in the text's order, with zeros for the words that they lack."""
    places = word_index(embedding).places_of(text.index.words[: len(shares)])
    if (known := shares[places >= 0].sum()) < _LEAST_SHARE_KNOWN:
        raise ValueError(
            keyword("fit")
            + f" has vectors for only {known:.0%} of the corpus's tokens; tokenise both in the "
            "same way, or leave it out"
        )
    if known < _USUAL_SHARE_KNOWN:
        warnings.warn(
            keyword("fit") + f" has vectors for only {known:.0%} of the corpus's tokens, so the "
            "tests are blind to the rest.",
            stacklevel=5,
        )
    if not embedding.vectors.shape[1]:
        raise ValueError(keyword("fit") + " has no dimensions, so it cannot describe a context")
    vectors = embedding.vectors.astype(np.float32, copy=False)[places]
    vectors[places < 0] = 0
    return vectors


def _directions(vectors: Floats, shares: Floats, dims: int) -> Floats:
    """Centre the vectors, keep their leading principal axes, and scale them to unit length."""
    is_known = np.count_nonzero(vectors, axis=1) > 0
    weights = shares * np.minimum(1, np.sqrt(_CENTRING_THINNING / shares)) * is_known
    weights /= weights.sum() or 1
    centred = (vectors - weights @ vectors) * is_known[:, None]
    axes = np.linalg.eigh((centred.T * weights) @ centred)[1]
    return unit_vectors(centred @ axes[:, ::-1][:, :dims])


def adjacent_parts(ids: Ints, places: Ints, counts: Ints, sides: Floats) -> Floats:
    """Return what each word adds when it stands before a use, and beside that, after one.

    The adjacent words show a use's grammar, which a bag of words misses. Linear discriminant
    analysis (Fisher 1936) keeps the directions of their vectors that best tell words apart.
    It learns from `places`, which hold `counts` uses of each word in turn.
    """
    from bnglove.analysis.context_kernels import ADJACENT_DIMS  # it loads numba

    samples = _adjacent_vectors(ids, places, counts, sides)
    mean, parts = samples.mean(axis=(0, 1)), np.zeros((sides.shape[1], 2, ADJACENT_DIMS))
    axes = _discriminants(samples, ADJACENT_DIMS)
    length = np.sqrt(np.square((samples - mean) @ axes).sum(axis=2).mean())
    if length > 0:
        axes *= _ADJACENT_LENGTH / length
        for side, (centre, half) in enumerate(
            zip(np.split(mean, 2), np.split(axes, 2), strict=True)
        ):
            parts[:, side, : half.shape[1]] = (sides[side] - centre) @ half
    return parts.reshape(len(parts), -1)


def _adjacent_vectors(ids: Ints, places: Ints, counts: Ints, sides: Floats) -> Floats:
    """Return both vectors next to evenly spaced uses, with shape (words, uses, 2 dims)."""
    classes = np.flatnonzero(counts >= _USES_A_CLASS)[:_MOST_CLASSES, None]
    spots = (np.arange(_USES_A_CLASS) + 0.5) / _USES_A_CLASS
    places = places[(np.cumsum(counts) - counts)[classes] + (spots * counts[classes]).astype(int)]
    beside = np.minimum(ids[places[..., None] + [-1, 1]], sides.shape[1])
    with_unknown = np.pad(sides, ((0, 0), (0, 1), (0, 0)))  # a document's edge is -1
    return with_unknown[[0, 1], beside].reshape(*places.shape, -1)


def _discriminants(samples: Floats, dims: int) -> Floats:
    """Return the leading discriminant axes as columns. The samples are (classes, uses, width)."""
    (n_classes, n_uses, width), means = samples.shape, samples.mean(axis=1)
    residuals = (samples - means[:, None]).reshape(-1, width)
    within = (residuals.T @ residuals).astype(float) / (n_classes * (n_uses - 1))
    of_means = np.cov(means, rowvar=False)

    ridge = _RIDGE * np.trace(within + of_means) / width or 1
    values, axes = eigh(of_means - within / n_uses, within + ridge * np.eye(width))
    weights = np.maximum(values, 0) ** _DISCRIMINANT_POWER
    return (axes * weights)[:, ::-1][:, :dims].astype(np.float32)
