"""The methods of `Fit` that give intervals."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.blas import serial_blas
from bnglove._utils.checks import (
    check_choice,
    check_integer,
    check_memory,
    check_positive,
    check_seed,
    check_strings,
)
from bnglove._utils.messages import brief
from bnglove._utils.references import citations, papers_of_fit
from bnglove.embedding.search import check_has_dimensions
from bnglove.posterior import from_posterior
from bnglove.posterior.dispersion import estimate_dispersion, words_for_residuals
from bnglove.posterior.document_noise import DocumentNoise, measure_noise, words_for_the_misfit
from bnglove.posterior.draws import Source, central
from bnglove.posterior.from_documents import DocumentSource
from bnglove.posterior.from_posterior import PosteriorSource
from bnglove.posterior.posterior import DEFAULT_SCALING, SCALINGS
from bnglove.posterior.results import Estimate
from bnglove.posterior.summaries import FitSummaries
from bnglove.posterior.with_priors import EnrichedSource

_SOURCES_KEPT = 4  # each holds a few copies of the vectors


class Neighbour(NamedTuple):
    """A word near another.

    Attributes
    ----------
    word : str
    similarity : float
        The cosine of the posterior mean vectors.
    low, high : float
        The interval of the cosine.
    probability : float
        The probability that the word is among the `topn` nearest.
    """

    word: str
    similarity: float
    low: float
    high: float
    probability: float


class FitUncertainty(FitSummaries):
    """A part of `Fit`."""

    @cached_property
    def dispersion(self) -> float:
        """How many times more a typical word's vector varies than Poisson counts would make it.

        It is the median of `word_dispersion`, and at least 1. It never changes `mean`, `sd`,
        `elbo` or `draws`.
        """
        if self._noise is not None:
            return max(1.0, float(np.median(self.word_dispersion)))
        with serial_blas():
            return estimate_dispersion(self.model._kernel, self._posterior)

    @property
    def word_dispersion(self) -> Floats:
        """How many times more each word's vector varies than Poisson counts would make it, (V,).

        It is near 1 for a word that is spread evenly, and far more for one that comes in bursts.
        If the counts came without their documents, every word has the one `dispersion`.
        """
        if self._noise is None:
            return np.full(len(self.words), self.dispersion)
        return self._noise.variances() / self._noise.poisson_variances

    @property
    def references(self) -> list[str]:
        """The papers behind the model, its fitting and its intervals."""
        return citations(*self._papers)

    @property
    def _papers(self) -> tuple[str, ...]:
        counts = self.model.counts
        has_documents = vars(self).get("_noise", counts._documents) is not None  # measures nothing
        intervals = ("random groups", "wild bootstrap", "delta method") if has_documents else ()
        return papers_of_fit(self.settings, counts.settings) + intervals

    def word_draws(
        self,
        words: str | Iterable[str],
        n: int = 1000,
        *,
        scaling: str = DEFAULT_SCALING,
        dispersion: float | None = None,
        seed: int = 0,
    ) -> Floats:
        """Draw some words' vectors together, with the noise that the intervals allow for.

        Unlike those of `draws`, these are calibrated. They are centred on the vectors of
        `to_embedding`. Noise lowers a cosine on average, so for an interval use `interval`,
        which corrects for that.

        Parameters
        ----------
        words : iterable of str
        n : int
        scaling, dispersion
            As in `similarity_interval`.
        seed : int

        Returns
        -------
        ndarray, shape (n, len(words), columns of the vectors)
        """
        source, (distinct, order) = self._source(scaling, dispersion), self._distinct(words)
        n_bytes = 24 * check_integer("n", n) * len(order) * source.means.shape[1]
        check_memory(n_bytes, f"{n:,} draws of {len(order):,} words", "lower n")
        with serial_blas():
            draws = source.vector_draws(distinct, int(n), np.random.default_rng(check_seed(seed)))
        return draws[:, order]

    def interval(
        self,
        function: Callable[[Floats], float],
        words: str | Iterable[str],
        *,
        prob: float = 0.9,
        n: int = 2000,
        scaling: str = DEFAULT_SCALING,
        dispersion: float | None = None,
        seed: int = 0,
    ) -> Estimate:
        """Give an interval to any smooth function of some words' vectors.

        For the probability of an event, such as one cosine passing another, give this function
        the difference of the two, and look at the result's ``draws``.

        Parameters
        ----------
        function : callable
            Takes an array of shape (len(words), n_dims), and returns one number. It should use
            the vectors through their cosines or dot products, since the axes are arbitrary.
        words : iterable of str
        n : int
            The number of draws.
        prob, scaling, dispersion
            As in `similarity_interval`.
        seed : int

        Returns
        -------
        Estimate
        """
        if not callable(function):
            raise TypeError(
                f"function must take the vectors and give a number, got {brief(function)}"
            )
        check_positive("prob", prob, below=1)
        source, (distinct, order) = self._source(scaling, dispersion), self._distinct(words)

        def statistic(draws: Floats) -> Floats:
            values = np.array([function(vectors[order]) for vectors in draws])
            if values.size != len(draws) or values.dtype.kind not in "biuf":
                raise TypeError(f"function must return one number, got {brief(values[0])}")
            if not np.isfinite(values).all():
                raise ValueError("function returned NaN or infinity for some draws of the vectors")
            return values.ravel().astype(np.float64)

        rng = np.random.default_rng(check_seed(seed))
        with serial_blas():
            value, draws = source.statistic_draws(
                statistic, distinct, check_integer("n", n, 2), rng
            )
        settings = {
            "words": [self.words[n] for n in distinct[order]],
            "prob": prob,
            "scaling": scaling,
            "seed": seed,
        }
        low, high = central(draws, prob).tolist()
        return Estimate(float(value), low, high, draws, settings, _papers=self._papers)

    def similarity_interval(
        self,
        a: str,
        b: str,
        *,
        prob: float = 0.9,
        scaling: str = DEFAULT_SCALING,
        dispersion: float | None = None,
    ) -> tuple[float, float]:
        """Return an interval for the cosine of two words.

        If the counts remember their documents, it is centred on the cosine of the vectors, and
        says how much that would differ in another such corpus. Otherwise it is the posterior's,
        which may lie nearer zero, since uncertain vectors are seldom parallel.

        Parameters
        ----------
        a, b : str
        prob : float
        scaling : {"raw", "inner", "weighted"}
            As in `to_embedding`.
        dispersion : float, optional
            Use the posterior with its variances multiplied by this, whatever the documents show.
            1 takes the model at its word.

        Returns
        -------
        low, high : float
        """
        check_positive("prob", prob, below=1)
        first, second = self._find(a), self._find(b)
        draws = self._source(scaling, dispersion).cosine_draws(first, second)
        low, high = central(draws, prob).tolist()
        return low, high

    def neighbours(
        self,
        word: str,
        topn: int = 10,
        *,
        prob: float = 0.9,
        scaling: str = DEFAULT_SCALING,
        dispersion: float | None = None,
    ) -> list[Neighbour]:
        """Return the nearest words, each with an interval and its chance of being that near.

        Parameters
        ----------
        word : str
        topn : int
        prob, scaling, dispersion
            As in `similarity_interval`.

        Returns
        -------
        list of Neighbour
            The words of ``to_embedding(scaling).most_similar(word, topn)``.
        """
        check_positive("prob", prob, below=1)
        topn = min(check_integer("topn", topn), len(self.words) - 1)
        place, source = self._find(word), self._source(scaling, dispersion)

        found = []
        for other, cosine, chance in zip(*source.nearest(np.array([place]), topn)[:3], strict=True):
            low, high = central(source.cosine_draws(place, other), prob)
            found.append(Neighbour(self.words[other], *map(float, (cosine, low, high, chance))))
        return found

    def dimension_weight_intervals(self, *, prob: float = 0.9) -> tuple[Floats, Floats]:
        """Return intervals for ω.

        Parameters
        ----------
        prob : float

        Returns
        -------
        low, high : ndarray, shape (model.dims,)
        """
        check_positive("prob", prob, below=1)
        low, high = central(from_posterior.weight_draws(self._posterior), prob)
        return low, high

    def predicted_count_interval(
        self, a: str, b: str, *, prob: float = 0.9, dispersion: float | None = None
    ) -> tuple[float, float]:
        """Return an interval for the expected count. A new count has its own noise besides.

        Parameters
        ----------
        a, b : str
        prob, dispersion
            As in `similarity_interval`.

        Returns
        -------
        low, high : float
        """
        check_positive("prob", prob, below=1)
        places = self._find(a), self._find(b)
        if self.n_dims:
            draws = self._source(DEFAULT_SCALING, dispersion).log_rate_draws(*places)
        else:
            how = self._widening(dispersion), self._has_diagonal_draws
            draws = from_posterior.log_rate_draws(self._posterior, *places, *how)
        with np.errstate(over="ignore"):
            low, high = np.exp(central(draws, prob)).tolist()
        return low, high

    def _widening(self, dispersion: float | None) -> float:
        return self.dispersion if dispersion is None else check_positive("dispersion", dispersion)

    def _distinct(self, words: str | Iterable[str]) -> tuple[Ints, Ints]:
        """Return the places of the distinct words, and where each listed word is among them."""
        if not (listed := check_strings("words", words)):
            raise ValueError("words is empty; give at least one")
        return np.unique(list(map(self._find, listed)), return_inverse=True)

    @cached_property
    def _noise(self) -> DocumentNoise | None:
        counts = self.model.counts
        if counts._documents is None or self.n_dims == 0:
            return None
        with serial_blas(), np.errstate(all="ignore"):
            return measure_noise(
                self._posterior, self.model._kernel, counts._documents, self.model.threads
            )

    def _fetch_from_workers(self) -> None:
        """Ask now for the rows that intervals need, since Dask's workers may be gone by then."""
        kernel = self.model._kernel
        for words in (words_for_the_misfit(kernel), words_for_residuals(kernel)):
            kernel.counts._whole_rows(words)

    @cached_property
    def _sources(self) -> dict[tuple[str, float | None], Source]:
        return {}

    def _source(self, scaling: str = DEFAULT_SCALING, dispersion: float | None = None) -> Source:
        key = check_choice("scaling", scaling, SCALINGS), dispersion
        if (source := self._sources.get(key)) is not None:
            return source
        check_has_dimensions(self.embedding.vectors)
        source = self._source_of_counts(scaling, dispersion)
        if self._priors is not None:
            means = self.embedding.vectors if scaling == DEFAULT_SCALING else self._vectors(scaling)
            source = EnrichedSource(source, self._priors, self._posterior, scaling, means)
        if len(self._sources) >= _SOURCES_KEPT:
            self._sources.clear()
        self._sources[key] = source
        return source

    def _source_of_counts(
        self, scaling: str = DEFAULT_SCALING, dispersion: float | None = None
    ) -> Source:
        """Return the draws of the model's own vectors, without what any priors add afterwards."""
        if dispersion is None and self._noise is not None:
            return DocumentSource(self._posterior, scaling, self._noise)
        how = self._widening(dispersion), self._has_diagonal_draws
        return PosteriorSource(self._posterior, scaling, *how, self._reference)
