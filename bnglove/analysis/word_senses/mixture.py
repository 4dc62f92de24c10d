"""One word's senses: a stick-breaking mixture of its contexts, pruned to what replicates."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints

MOST_SENSES = 8  # where the sticks are truncated
FEWEST_USES = 30
FEWEST_UNITS = 3  # that a sense needs, counted as units of equal weight

# These were chosen on half of the words of each set in the benchmark of senses.
_USES_A_COMPONENT = 10
_CONCENTRATION = 20.0  # κ
_STEPS, _LAST_STEPS = 8, 5
_LEAST_SHARE = 0.05
# Of dims × |a word's mean context - the corpus's|², which is about twice their divergence. With
# less, a mixture finds only the corpus's topics. "Make" and "good" have under 0.5.
_LEAST_SEPARATION = 0.8
_MOST_COSINE = 0.62  # between two senses
_OF_THE_GRAMMAR = 0.25  # its part in that cosine; the rest is the topics'
_LEAST_GAP = 0.75  # 1 - cosine between two senses, as a share of that of the word's main division
# Topics of one meaning shade into each other, and have the same tokens beside them. So the overlap
# of two senses, plus a part of the cosine of their adjacent tokens, has a limit.
_MOST_LIKENESS, _OF_THE_TOKENS = 0.17, 0.1
_RARE_TOKEN = 0.03  # a token that is next to a share p of the uses weighs 1 / √(p + this)
_IN_COMMON = 0.14  # a column that all uses share, so that the cosine is 1 when nothing is known
_TINY = 1e-20

REASONS = (
    "",
    f"it has fewer than {FEWEST_USES} uses with a known word nearby",
    "too few independent units use it",
    "it is a function word",
    "its contexts are much like those of any word",
    "no second sense recurs in enough independent units",
    "its contexts vary, but around one meaning",
)
SEVERAL, FEW_USES, FEW_UNITS, FUNCTION_WORD, ORDINARY, UNREPLICATED, ALIKE = range(len(REASONS))


class Mixture(NamedTuple):
    """A word's senses, the largest first."""

    direction: Floats  # (dims,): the word's own
    means: Floats  # (senses, dims + width), of unit length: the topic, and then the grammar
    shares: Floats  # (senses,)
    reason: int  # the place in REASONS of why there is only one

    @property
    def spread(self) -> float:
        """The mean of 1 - cosine between the senses of two uses."""
        return float(
            self.shares @ (1 - self.means @ self.means.T) @ self.shares * (not self.reason)
        )

    def probabilities(self, contexts: Floats) -> Floats:
        """Return each context's probability of each sense. An empty one gets the shares."""
        return _probabilities(contexts, self.means, self.shares)


def _probabilities(contexts: Floats, means: Floats, sizes: Floats) -> Floats:
    scores = _CONCENTRATION * (means @ contexts.T) + np.log(sizes)[:, None]
    odds = np.exp(scores - scores.max(axis=0))
    return (odds / odds.sum(axis=0)).T


def _directions(sums: Floats) -> Floats:
    return sums / np.sqrt(np.maximum((sums * sums).sum(axis=1), _TINY))[:, None]


def mixture_of(
    direction: Floats,
    is_function: bool,
    plain: Floats,
    contexts: Floats,
    beside: Ints,
    units: Ints,
    centre: Floats,
    spots: Floats,
) -> Mixture:
    """Find the senses in a sample of a word's uses, from their plain and their full contexts.

    `beside` has the two tokens next to each use.
    `units` has a row for each partition, and in the first the uses of a unit stand together.
    `centre` is the corpus's mean plain context.
    `spots` are random numbers from 0 to 1, which choose where the components start.
    """
    from bnglove.analysis.word_senses.kernels import fit_mixture  # it loads numba

    if not (has_words := np.einsum("uk,uk->u", plain, plain) > 0).all():
        plain, contexts, beside = plain[has_words], contexts[has_words], beside[has_words]
        units = units[:, has_words]
    n_uses, dims = plain.shape

    def only_one(reason: int) -> Mixture:
        mean = _directions(np.ones((1, n_uses), np.float32) @ contexts)
        return Mixture(direction, mean, np.ones(1), reason)

    if is_function:
        return only_one(FUNCTION_WORD)
    if n_uses < FEWEST_USES:
        return only_one(FEW_USES)
    sample, together = _Sample.of(units), np.zeros(n_uses, np.int64)
    if sample.n_effective(together, 1)[0] < FEWEST_UNITS:
        return only_one(FEW_UNITS)
    if sample.mean_product(plain - centre) * dims < _LEAST_SEPARATION:
        return only_one(ORDINARY)

    size = min(MOST_SENSES, n_uses // _USES_A_COMPONENT)
    means = contexts[((np.arange(size) + spots[:size]) * n_uses / size).astype(int)]
    data, sizes = (contexts.T.copy(), sample.weights), np.ones(size)
    labels = fit_mixture(*data, means, sizes, _CONCENTRATION, _STEPS)
    if len(kept := sample.replicated(labels, size)) < 2:
        is_rest_large = np.bincount(labels).max() <= (1 - _LEAST_SHARE) * n_uses
        return only_one(UNREPLICATED if is_rest_large else ALIKE)

    parts = contexts[:, :dims].copy(), contexts[:, dims:].copy()
    halves, products = zip(*(sample.sums(part, labels, size) for part in parts), strict=True)
    members = _merged(np.array(products)[:, kept][:, :, kept])
    sums, sizes = np.hstack(halves)[kept], np.bincount(labels, sample.weights, size)[kept]
    while len(members) > 1:
        means, sizes = _directions(members @ sums).astype(np.float32), members @ sizes
        labels = fit_mixture(*data, means, sizes, _CONCENTRATION, _LAST_STEPS)
        if len(kept := sample.replicated(labels, len(sizes))) < 2:
            return only_one(UNREPLICATED)
        kept = kept[np.argsort(-sizes[kept], kind="stable")]
        tokens = _cosines(sample.sums(_indicators(beside), labels, len(sizes))[1])[kept][:, kept]
        means, sizes = means[kept], sizes[kept]
        overlaps = sample.overlaps(_probabilities(contexts, means, sizes))
        likeness, members = _joined(overlaps + _OF_THE_TOKENS * tokens, np.eye(len(kept)))
        if likeness <= _MOST_LIKENESS:
            return Mixture(direction, means, sizes / sizes.sum(), SEVERAL)
        sums = means * sizes[:, None]
    return only_one(ALIKE)


class _Sample(NamedTuple):
    """The uses' units, numbered from 0 in each partition. A unit with n uses weighs √n."""

    units: list[Ints]
    weights: Floats

    @classmethod
    def of(cls, units: Ints) -> "_Sample":
        first = np.zeros(units.shape[1], np.int64)
        first[1:] = (units[0, 1:] != units[0, :-1]).cumsum()
        others = (np.unique(each, return_inverse=True)[1] for each in units[1:])
        return cls([first, *others], (np.bincount(first) ** -0.5).astype(np.float32)[first])

    def n_effective(self, labels: Ints, size: int) -> Floats:
        """Return how many equal units each component's are worth (Kish 1965), at the least."""
        least = np.full(size, np.inf)
        for units in self.units:
            masses = np.bincount(labels * len(units) + units, self.weights, size * len(units))
            masses = masses.reshape(size, -1)
            least = np.minimum(least, masses.sum(axis=1) ** 2 / ((masses**2).sum(axis=1) + _TINY))
        return least

    def replicated(self, labels: Ints, size: int) -> Ints:
        """Return the components that are large enough, and come from enough units."""
        sizes = np.bincount(labels, self.weights, size)
        is_large = sizes >= _LEAST_SHARE * sizes.sum()
        return np.flatnonzero(is_large & (self.n_effective(labels, size) >= FEWEST_UNITS))

    def overlaps(self, probabilities: Floats) -> Floats:
        """Return the chance that a use of the smaller of two components is given to the other."""
        both = (probabilities.T * self.weights) @ probabilities
        return both / np.minimum.outer(sizes := both.sum(axis=1), sizes)

    def sums(self, contexts: Floats, labels: Ints, size: int) -> tuple[Floats, Floats]:
        """Return the components' sums, and their products across units."""
        from bnglove.analysis.word_senses.kernels import sums_across_units  # it loads numba

        return sums_across_units(contexts, self.weights, labels, self.units[0], size)

    def mean_product(self, contexts: Floats) -> float:
        """Estimate the squared length of the contexts' mean, free of any one unit's habits."""
        masses = np.bincount(self.units[0], self.weights)
        total = self.sums(contexts, np.zeros(len(contexts), np.int64), 1)[1][0, 0]
        return float(total / (masses.sum() ** 2 - masses @ masses))


def _indicators(beside: Ints) -> Floats:
    """Return a row for each use, with a weighted column for each token that recurs on one side."""
    keys = (2 * beside + [0, 1]).ravel()
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    columns = np.cumsum(counts > 1) * (counts > 1)
    table = np.zeros((len(beside), columns.max() + 1), np.float32)
    weights = (counts / len(beside) + _RARE_TOKEN) ** -0.5
    table[np.arange(len(keys)) // 2, columns[kinds]] = weights[kinds]
    table[:, 0] = _IN_COMMON  # in place of the tokens that do not recur
    return table


def _cosines(products: Floats) -> Floats:
    """Return the cosines from products across units. Noise may carry them past 1."""
    lengths = np.sqrt(np.maximum(products.diagonal(0, -2, -1), _TINY))
    return np.maximum(np.minimum(products / lengths[..., None] / lengths[..., None, :], 1), -1)


def _joined(likenesses: Floats, members: Floats) -> tuple[float, Floats]:
    """Return the greatest likeness of two rows of `members`, and the rows with those two added."""
    likenesses.flat[:: len(members) + 1] = -np.inf
    first, second = sorted(divmod(int(likenesses.argmax()), len(members)))
    joined = members[np.arange(len(members)) != second]
    joined[first] += members[second]
    return float(likenesses[first, second]), joined


def _merged(products: Floats) -> Floats:
    """Return which components make up each sense, as a row of zeros and ones for each.

    `products` are those of the components' topics, and those of their grammar.
    The nearest two are joined until one is left. The senses are those of the first stage at which
    all are far apart, both in themselves and beside the word's main division.
    """
    members: Floats = np.eye(products.shape[1])
    stages = []
    while len(members) > 1:
        topics, grammar = _cosines(members @ products @ members.T)
        cosine, joined = _joined(topics + _OF_THE_GRAMMAR * (grammar - topics), members)
        stages.append((cosine, members))
        members = joined
    most = min(_MOST_COSINE, 1 - _LEAST_GAP * (1 - min(cosine for cosine, _ in stages)))
    return next((each for cosine, each in stages if cosine <= most), members)
