"""`Fit`: what every optimiser returns."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnglove.counting import Counts
from bnglove.counting.counts import align
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import Ordering
from bnglove.embedding.ranking import EdgeScore, score_edges
from bnglove.embedding.search import largest
from bnglove.inference import intervals, prediction, storage, tables
from bnglove.inference.deterministic.placement import place_words, with_absent_words_kept
from bnglove.inference.dispersion import estimate_dispersion
from bnglove.inference.expected_rates import Likelihood
from bnglove.inference.gaussian import Gaussian, estimate_elbo
from bnglove.inference.intervals import Neighbour, Similarities
from bnglove.inference.monitor import FitWarning, Round
from bnglove.inference.posterior import DERIVED, SCALINGS, Posterior
from bnglove.inference.request import suited_likelihood
from bnglove.model import Model
from bnglove.model.layout import BREAKS, POSITIVE, constrain
from bnglove.model.pairs import PairKernel, check_poisson_counts
from bnglove.support.archive import Record, write_archive
from bnglove.support.arrays import Floats, Ints
from bnglove.support.blas import serial_blas
from bnglove.support.checks import (
    check_choice,
    check_integer,
    check_memory,
    check_positive,
    check_seed,
)
from bnglove.support.reading import AnyPath
from bnglove.support.words import WordIndex

DEFAULT_SCALING = "raw"

_LARGEST_LOGIT = 30  # Stan refuses a start that rounds to a bound


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A mean-field Gaussian over the θ of a model, and what follows from it. `fit` makes these.

    Dimensions and clusters are numbered as in θ. The default optimiser puts dimensions in order
    of weight, each with a positive skew, and clusters in order of size.

    Intervals are central, and wider than `sd` alone would make them: see `dispersion`.

    Attributes
    ----------
    model : Model
    mean, sd : ndarray, shape (model.size,)
    elbo, elbo_error : float
        The Gaussian's ELBO with every constant, and its standard error: by Monte Carlo over θ, or
        over the pairs if the likelihood was sampled. After Ctrl-C they are the optimiser's last
        figure, and NaN.
    converged : bool
        Whether the optimiser's own stopping rule was met.
    trace : tuple of Round
        The ELBO as the optimiser saw it, round by round.
    notes : tuple of str
        Caveats, such as a limit that was reached. Each was also a `FitWarning`.
    settings : dict
        The algorithm, the seed, and every setting as used.
    """

    model: Model
    mean: Floats
    sd: Floats
    elbo: float
    elbo_error: float
    converged: bool
    trace: tuple[Round, ...]
    notes: tuple[str, ...]
    settings: dict[str, Any]
    _n_anchors: int | None = None  # the words before any that `place` added
    _similarities: dict[str, Similarities] = field(default_factory=dict, init=False)

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self.model._layout, Gaussian(self.mean, self.sd), self._n_anchors)

    @property
    def words(self) -> list[str]:
        """The words, in the order of every array that has one row for each."""
        return self.model.counts.words

    @property
    def dimension_weights(self) -> Floats:
        """The posterior mean of ω, shape (model.dims,)."""
        return self._posterior.dimension_weights.copy()

    @property
    def live_dims(self) -> Ints:
        """The dimensions in which words differ by more than they are uncertain."""
        return self._posterior.live_dims.copy()

    @property
    def n_dims(self) -> int:
        """The number of live dimensions, which is the length of the vectors."""
        return len(self.live_dims)

    @property
    def cluster_weights(self) -> Floats:
        """The posterior mean of π, shape (model.clusters,)."""
        return self._posterior.cluster_weights.copy()

    @property
    def cluster_probabilities(self) -> Floats:
        """Each word's probability of each cluster, shape (V, model.clusters)."""
        return self._posterior.cluster_probabilities.copy()

    @property
    def cluster_labels(self) -> Ints:
        """Each word's likeliest cluster, shape (V,)."""
        return self._posterior.cluster_labels.copy()

    @property
    def n_clusters(self) -> int:
        """The number of clusters that are some word's likeliest."""
        return len(np.unique(self.cluster_labels))

    @cached_property
    def embedding(self) -> Embedding:
        """The vectors in the default scaling, ready for queries."""
        return self.to_embedding()

    def to_embedding(self, scaling: str = DEFAULT_SCALING) -> Embedding:
        """Return the posterior mean vectors over the live dimensions.

        Parameters
        ----------
        scaling : {"raw", "inner", "weighted"}
            β or √ω ⊙ β, each centred on the mean over words, or ω ⊙ β.

        Returns
        -------
        Embedding
        """
        vectors = self._posterior.scaled(check_choice("scaling", scaling, SCALINGS)).mean
        embedding = Embedding(vectors, self.words)
        embedding.settings = {
            "method": "bnglove",
            "scaling": scaling,
            "fit": dict(self.settings),
            "counts": dict(self.model.counts.settings),
        }
        return embedding

    def draws(self, name: str, n: int = 1000, *, seed: int = 0) -> Floats:
        """Draw from the posterior. Draws with one seed and one `n` are joint across names.

        Parameters
        ----------
        name : str
            ``"theta"`` for the unconstrained vector, or a variable of the Stan program: a
            parameter such as ``"word_embedding"``, or ``"dimension"`` (ω), ``"group"`` (π),
            ``"weighted_word_embedding"`` (ω ⊙ β) or ``"G"`` (a new word's weighted vector).
        n : int
        seed : int

        Returns
        -------
        ndarray, shape (n, ...)
        """
        shapes = self.model._layout.shapes
        check_choice("name", name, ("theta", *shapes, *DERIVED))
        if name in ("theta", "weighted_word_embedding"):
            size = self.model.size
        else:
            size = math.prod(shapes.get(name, shapes["group_word_embedding"]))
        check_memory(16 * check_integer("n", n) * size, f"{n:,} draws of {name}", "lower n")
        return self._posterior.draws(name, int(n), check_seed(seed))

    def cluster_words(self, cluster: int, topn: int = 10) -> list[str]:
        """Return the members of a cluster that are expected to lie nearest its centre.

        Parameters
        ----------
        cluster : int
        topn : int

        Returns
        -------
        list of str
        """
        check_integer("cluster", cluster, least=0, most=self.model.clusters - 1)
        members = np.flatnonzero(self.cluster_labels == cluster)
        scores = self._posterior.typicality[members]
        return [self.words[n] for n in members[largest(scores, check_integer("topn", topn))]]

    def dimension_words(self, dimension: int, topn: int = 10) -> tuple[list[str], list[str]]:
        """Return the words at the two ends of a dimension.

        Parameters
        ----------
        dimension : int
        topn : int

        Returns
        -------
        lowest, highest : list of str
            The most extreme first.
        """
        check_integer("dimension", dimension, least=0, most=self.model.dims - 1)
        check_integer("topn", topn)
        values = self._posterior.mean["word_embedding"][:, dimension]
        lowest, highest = ([self.words[n] for n in largest(v, topn)] for v in (-values, values))
        return lowest, highest

    @cached_property
    def dispersion(self) -> float:
        """What the intervals multiply the words' variances by, estimated from the data.

        It is 1 for counts that follow the model, and 2 to 4 for text, in which words come in
        bursts. Each interval of words takes ``dispersion=`` to override it. It never changes
        `mean`, `sd`, `elbo` or `draws`.
        """
        with serial_blas():
            return estimate_dispersion(self.model._kernel, self._posterior)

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

        With a dispersion of 2 or more, as in text, it is centred on the cosine of the mean
        vectors. With less it lies nearer zero, since uncertain vectors are seldom parallel.

        Parameters
        ----------
        a, b : str
        prob : float
        scaling : {"raw", "inner", "weighted"}
            As in `to_embedding`.
        dispersion : float, optional
            In place of the estimate. 1 takes the model at its word.

        Returns
        -------
        low, high : float
        """
        check_positive("prob", prob, below=1)
        first, second = self._find(a), self._find(b)
        draws = self._similarities_in(scaling).of_pair(first, second, self._widening(dispersion))
        low, high = intervals.central(draws, prob).tolist()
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
        place, widening = self._find(word), self._widening(dispersion)
        similarities = self._similarities_in(scaling)

        found = []
        for other, cosine, chance in zip(*similarities.nearest(place, topn, widening), strict=True):
            low, high = intervals.central(similarities.of_pair(place, other, widening), prob)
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
        low, high = intervals.central(intervals.weight_draws(self._posterior), prob)
        return low, high

    def predicted_count(self, a: str, b: str) -> float:
        """Return the expected count of two words in as much text as was fitted."""
        first, second = np.array([[self._find(a)], [self._find(b)]])
        return float(np.exp(self._posterior.words.log_rates(first, second)[0]))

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
        draws = intervals.log_rate_draws(self._posterior, *places, self._widening(dispersion))
        with np.errstate(over="ignore"):
            low, high = np.exp(intervals.central(draws, prob)).tolist()
        return low, high

    def log_likelihood(self, counts: Counts, *, exposure: float | None = None) -> float:
        """Score other counts by their Poisson log likelihood under the expected rates.

        Parameters
        ----------
        counts : Counts
            Only pairs of words that both they and the fit have are scored, zeros included. To
            compare fits, give them the same vocabulary.
        exposure : float, optional
            How many times more text `counts` come from. By default, whatever matches their total.

        Returns
        -------
        float
        """
        if exposure is not None:
            check_positive("exposure", exposure)
        places = self._places_of(check_poisson_counts(counts))
        places = places[places >= 0]
        shared = self._over(counts, [self.words[place] for place in places])
        with np.errstate(over="ignore", invalid="ignore"):
            return prediction.log_likelihood(shared, self._posterior.words.rows(places), exposure)

    def evaluate_edges(
        self,
        edges: Counts,
        *,
        known: Counts | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> EdgeScore:
        """Rank each node's neighbours among its non-neighbours, by their predicted count.

        Parameters
        ----------
        edges, known, threads, progress
            As in `Embedding.evaluate_edges`.

        Returns
        -------
        EdgeScore
        """
        offsets, means, left, right = self._posterior.words.pair_factors()
        ordering = Ordering.by_product(np.hstack([means, left]), np.hstack([means, right]), offsets)
        return score_edges(ordering, self.model.counts._index, edges, known, threads, progress)

    def place(self, counts: Counts) -> "Fit":
        """Add the new words of `counts`, leaving the present vectors and clusters as they are.

        To let everything move instead, use ``fit(counts, init=self)``.

        Parameters
        ----------
        counts : Counts
            Of new words together with known ones, from any amount of text. Count the new text
            with the window of the old.

        Returns
        -------
        Fit
            The present words, and then the new. Its model is of `counts`, to which the
            intercepts are refitted. Words that `counts` lack keep theirs, scaled to the amount of
            text.
        """
        is_new = self._places_of(check_poisson_counts(counts)) < 0
        new_words = [counts.words[n] for n in np.flatnonzero(is_new)]
        likelihood = self._over(counts, self.words + new_words)
        places = np.r_[np.arange(len(self.words)), np.full(len(new_words), -1)]
        sizes = self.model.dims, self.model.clusters
        model = Model._on_kernel(likelihood.kernel, *sizes, self.model.dtype, self.model.threads)

        with serial_blas(), np.errstate(all="ignore"):
            suited = suited_likelihood(model.counts, model.dims)
            if "sampled" in (suited, self.settings.get("likelihood")):
                from bnglove.inference.sampled.run import place_by_sampling  # it loads numba

                words, converged, measured = place_by_sampling(likelihood, self._posterior, places)
            else:
                words, converged = place_words(likelihood, self._posterior, places)
                measured = None
            words = with_absent_words_kept(words, self._posterior, likelihood.kernel.margins)
            q = self._posterior.with_words(words, places)
            elbo, elbo_error = measured or estimate_elbo(model, q, np.random.default_rng(0))
        notes = () if converged else ("The placement of the new words did not converge.",)
        for note in notes:
            warnings.warn(note, FitWarning, stacklevel=2)

        placed = replace(
            self,
            model=model,
            mean=q.mean,
            sd=q.sd,
            elbo=elbo,
            elbo_error=elbo_error,
            converged=self.converged and converged,
            notes=self.notes + notes,
            _n_anchors=self._posterior.n_anchors,
        )
        vars(placed)["dispersion"] = self.dispersion  # the old words' intervals stay as they were
        return placed

    def word_table(self) -> Any:
        """Return a pandas DataFrame with a row for each word.

        Its columns are ``frequency`` (if the counts know it), ``cluster``,
        ``cluster_probability``, ``intercept``, and ``uncertainty``: the share of the vector's
        expected squared length that is noise, from 0 to 1.
        """
        return tables.as_frame(tables.word_columns(self))

    def cluster_table(self, topn: int = 10) -> Any:
        """Return a pandas DataFrame with a row for each cluster that has words.

        Its columns are ``n_words``, ``weight`` (π), ``spread`` (σ) and ``typical_words``.

        Parameters
        ----------
        topn : int
            As in `cluster_words`.
        """
        return tables.as_frame(tables.cluster_columns(self, topn))

    def dimension_table(self, topn: int = 10, *, prob: float = 0.9) -> Any:
        """Return a pandas DataFrame with a row for each dimension.

        Its columns are ``weight`` (ω), ``low``, ``high``, ``live``, ``lowest_words`` and
        ``highest_words``.

        Parameters
        ----------
        topn : int
            As in `dimension_words`.
        prob : float
        """
        return tables.as_frame(tables.dimension_columns(self, topn, prob))

    def to_arviz(
        self, n: int = 500, *, var_names: Iterable[str] | None = None, seed: int = 0
    ) -> Any:
        """Return `draws` as one chain for ArviZ, with the coordinates ``word``, ``d`` and ``k``.

        Parameters
        ----------
        n : int
        var_names : iterable of str, optional
            Names that `draws` takes. By default all but ``"theta"`` and
            ``"weighted_word_embedding"``.
        seed : int

        Returns
        -------
        arviz.InferenceData, or xarray.DataTree from ArviZ 1.0 on
        """
        return tables.arviz_data(self, n, var_names, seed)

    def stan_inits(self) -> dict[str, Floats]:
        """Return the parameters at `mean`, as cmdstanpy's ``inits=`` takes them."""
        inits = {}
        for name, values in self._posterior.mean.items():
            bound = _LARGEST_LOGIT if name in POSITIVE + BREAKS else np.inf
            inits[name] = constrain(name, np.clip(values, -bound, bound))
        return inits

    def save(self, path: AnyPath) -> None:
        """Save the fit and its counts, for `load`. An old file is replaced whole or not at all.

        Parameters
        ----------
        path : path
        """
        write_archive(path, "Fit", storage.fit_content(self))

    @classmethod
    def _from_record(cls, record: Record) -> "Fit":
        arguments, cached = storage.fit_fields(record)
        fit = cls(**arguments)
        vars(fit).update(cached)
        return fit

    def __getstate__(self) -> dict[str, Any]:
        kept = {"dispersion", *(entry.name for entry in fields(self))}
        state = {name: value for name, value in vars(self).items() if name in kept}
        return state | {"_similarities": {}}

    def _find(self, word: str) -> int:
        return self.model.counts._index.find(word)

    def _places_of(self, counts: Counts) -> Ints:
        """Return the position here of each word of `counts`, or -1."""
        places = self.model.counts._index.places_of(counts.words)
        if (places < 0).all():
            raise ValueError(
                f"the counts (of {counts.words[0]!r}, ...) share no word with the fit (of "
                f"{self.words[0]!r}, ...); tokenise both texts alike"
            )
        return places

    def _over(self, counts: Counts, words: list[str]) -> Likelihood:
        """Return the likelihood of `counts` restricted or extended to `words`."""
        index = WordIndex(words)
        matrix = align(counts, index)
        if matrix.nnz == 0:
            raise ValueError("the counts hold no pair of two words that the fit has")
        aligned = Counts._from_checked(matrix, index, False)
        aligned.settings = dict(counts.settings)
        if counts.frequencies is not None:
            aligned._frequencies = np.append(counts.frequencies, 0)[counts._index.places_of(words)]
        return Likelihood(PairKernel(aligned), "float64", self.model.threads)

    def _widening(self, dispersion: float | None) -> float:
        return self.dispersion if dispersion is None else check_positive("dispersion", dispersion)

    def _similarities_in(self, scaling: str) -> Similarities:
        if check_choice("scaling", scaling, SCALINGS) not in self._similarities:
            self._similarities[scaling] = Similarities(self._posterior, scaling)
        return self._similarities[scaling]

    def __repr__(self) -> str:
        return (
            f"<Fit: {len(self.words):,} words, {self.n_dims} dimensions, {self.n_clusters} "
            f"clusters, ELBO {self.elbo:,.0f}, {'' if self.converged else 'not '}converged>"
        )
