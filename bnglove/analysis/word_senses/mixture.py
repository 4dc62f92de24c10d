"""One word's senses: a stick-breaking mixture of its contexts, pruned to what replicates."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers

MOST_SENSES = 8  # where the sticks are truncated
FEWEST_USES = 30
FEWEST_UNITS = 3  # that a sense needs, counted as units of equal weight

# These were chosen on half of the words of each set in the benchmark of senses.
_USES_A_COMPONENT = 10
_CONCENTRATION = 2.0  # κ, over the root of the dimensions
_STEPS, _LAST_STEPS = 8, 5
_LEAST_SHARE = 0.05
# Of dims × |a word's mean context - the corpus's|², which is about twice their divergence. With
# less, a mixture finds only the corpus's topics. "Make" and "good" have under 0.5.
_LEAST_SEPARATION = 0.8
_LEAST_ENRICHMENT = 3.0  # of the word's most peculiar sense
_MOST_COSINE = 0.5  # between two senses
_LEAST_GAP = 0.75  # 1 - cosine between two senses, as a share of that of the word's main division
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
    means: Floats  # (senses, dims), of unit length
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
        scores = _concentration(contexts) * (contexts @ self.means.T) + np.log(self.shares)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def _directions(sums: Floats) -> Floats:
    return sums / np.sqrt(np.maximum((sums * sums).sum(axis=1), _TINY))[:, None]


def _concentration(contexts: Floats) -> float:
    return float(_CONCENTRATION * np.sqrt(contexts.shape[1]))


class Background(NamedTuple):
    """The plain contexts of places anywhere in the corpus."""

    contexts: Floats
    centre: Floats  # their mean

    def enrichment(self, contexts: Floats, is_member: Numbers) -> float:
        """Return how many times commoner a sense's core is among a word's uses than anywhere.

        The core is the half of its uses that are nearest to the mean of its other uses.
        """
        total = (members := contexts[is_member]).sum(axis=0)
        square, products = total @ total, members @ total
        cosines = np.sort((products - 1) / np.sqrt(np.maximum(square - 2 * products + 1, 1e-9)))
        n_near = np.count_nonzero(self.contexts @ total >= cosines[len(cosines) // 2] * square**0.5)
        return len(members) / len(contexts) / 2 * len(self.contexts) / (n_near + 1)


def mixture_of(
    direction: Floats,
    is_function: bool,
    contexts: Floats,
    units: Ints,
    background: Background,
    spots: Floats,
) -> Mixture:
    """Find the senses in a sample of a word's uses.

    `contexts` are the plain and the attended ones. `units` has a row for each partition, and in
    the first the uses of a unit stand together.
    `spots` are random numbers from 0 to 1, which choose where the components start.
    """
    from bnglove.analysis.word_senses.kernels import fit_mixture  # it loads numba

    if not (has_words := np.einsum("uk,uk->u", contexts[0], contexts[0]) > 0).all():
        contexts, units = contexts.compress(has_words, axis=1), units[:, has_words]
    (plain, attended), n_uses = contexts, units.shape[1]

    def only_one(reason: int) -> Mixture:
        mean = _directions(np.ones((1, n_uses), np.float32) @ attended)
        return Mixture(direction, mean, np.ones(1), reason)

    if is_function:
        return only_one(FUNCTION_WORD)
    if n_uses < FEWEST_USES:
        return only_one(FEW_USES)
    sample, together = _Sample.of(units), np.zeros(n_uses, np.int64)
    if sample.n_effective(together, 1)[0] < FEWEST_UNITS:
        return only_one(FEW_UNITS)
    separation = sample.mean_product(plain - background.centre) * len(direction)
    if separation < _LEAST_SEPARATION:
        return only_one(ORDINARY)

    size = min(MOST_SENSES, n_uses // _USES_A_COMPONENT)
    means = attended[((np.arange(size) + spots[:size]) * n_uses / size).astype(int)]
    data, concentration = (attended.T.copy(), sample.weights), _concentration(attended)
    labels = fit_mixture(*data, means, np.ones(size), concentration, _STEPS)
    if len(kept := sample.replicated(labels, size)) < 2:
        is_rest_large = np.bincount(labels).max() <= (1 - _LEAST_SHARE) * n_uses
        return only_one(UNREPLICATED if is_rest_large else ALIKE)

    sums, products = sample.sums(attended, labels, size)
    if len(members := _merged(products[kept][:, kept])) < 2:
        return only_one(ALIKE)
    means = _directions(members @ sums[kept]).astype(np.float32)
    sizes = members @ np.bincount(labels, sample.weights, size)[kept]
    labels = fit_mixture(*data, means, sizes, concentration, _LAST_STEPS)
    if len(kept := sample.replicated(labels, len(sizes))) < 2:
        return only_one(UNREPLICATED)
    if all(background.enrichment(plain, labels == k) < _LEAST_ENRICHMENT for k in kept):
        return only_one(ORDINARY)
    kept = kept[np.argsort(-sizes[kept], kind="stable")]
    return Mixture(direction, means[kept], sizes[kept] / sizes[kept].sum(), SEVERAL)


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

    def sums(self, contexts: Floats, labels: Ints, size: int) -> tuple[Floats, Floats]:
        """Return the components' sums, and their products across units."""
        from bnglove.analysis.word_senses.kernels import sums_across_units  # it loads numba

        return sums_across_units(contexts, self.weights, labels, self.units[0], size)

    def mean_product(self, contexts: Floats) -> float:
        """Estimate the squared length of the contexts' mean, free of any one unit's habits."""
        masses = np.bincount(self.units[0], self.weights)
        total = self.sums(contexts, np.zeros(len(contexts), np.int64), 1)[1][0, 0]
        return float(total / (masses.sum() ** 2 - masses @ masses))


def _merged(products: Floats) -> Floats:
    """Return which components make up each sense, as a row of zeros and ones for each.

    The nearest two are joined until one is left. The senses are those of the first stage at which
    all are far apart, both in themselves and beside the word's main division.
    """
    members, stages = np.eye(len(products)), []
    while len(members) > 1:
        gram = members @ products @ members.T
        lengths = np.sqrt(np.maximum(gram.diagonal(), _TINY))
        cosines = gram / lengths / lengths[:, None]
        cosines.flat[:: len(members) + 1] = -np.inf
        first, second = sorted(divmod(int(cosines.argmax()), len(members)))
        stages.append((cosines[first, second], members))
        joined, members = members[second], members[np.arange(len(members)) != second]
        members[first] += joined
    most = min(_MOST_COSINE, 1 - _LEAST_GAP * (1 - min(cosine for cosine, _ in stages)))
    return next((each for cosine, each in stages if cosine <= most), members)
