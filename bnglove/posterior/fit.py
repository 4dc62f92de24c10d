"""`Fit`: what every optimiser returns. It documents each method, and delegates the work."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np

from bnglove._utils import html
from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import (
    check_choice,
    check_finite,
    check_flag,
    check_integer,
    check_positive,
    check_seed,
)
from bnglove._utils.messages import keyword
from bnglove._utils.references import citations, papers_of_fit
from bnglove._utils.threads import resolve_threads, serial_blas
from bnglove._utils.words import WordIndex, as_key, check_words, has_integer_keys
from bnglove.corpus.entries import Entries
from bnglove.counting import Counts
from bnglove.counting.access import documents_behind
from bnglove.embedding import EdgeScore, Embedding
from bnglove.embedding.evaluation import score_edges
from bnglove.embedding.geometry import Ordering, check_has_dimensions
from bnglove.embedding.vectors import embedding_around
from bnglove.io.archive import Record, check_archive_path, write_archive
from bnglove.io.reading import AnyPath
from bnglove.model import Model
from bnglove.model.density import kernel_of, layout_of
from bnglove.posterior import other_counts, storage, tables
from bnglove.posterior.axes import Axis
from bnglove.posterior.inferred import InferredVectors, inferred_vectors
from bnglove.posterior.weat import weat
from bnglove.posterior.word_sets import expansion, vocabulary_of
from bnglove.priors.enrichment import FittedPriors
from bnglove.priors.predictor import Priors
from bnglove.priors.unseen import Extrapolation
from bnglove.uncertainty import intervals, laplace
from bnglove.uncertainty.draws import Source, central
from bnglove.uncertainty.enriched import EnrichedSource
from bnglove.uncertainty.noise import CalibratedPosterior, Measured, Noise
from bnglove.uncertainty.results import Association, Estimate, Scores
from bnglove.vi.gaussian import Gaussian
from bnglove.vi.mean_field import DEFAULT_SCALING, SCALINGS, Posterior
from bnglove.vi.monitor import FitWarning, Round

_TYPICAL_WORDS_SHOWN = 8
_SOURCES_KEPT = 4  # each holds a few copies of the vectors
_WITH_LOST_FOLDS: WeakSet[Counts] = WeakSet()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A mean-field Gaussian over the θ of a model, and what follows from it. `fit` makes these.

    Dimensions and clusters are numbered as in θ. The default optimiser puts dimensions in order
    of weight, each with a positive skew, and clusters in order of size.

    Intervals are central, and calibrated word by word: see `word_dispersion`. They do not come
    from `sd`, which is the Gaussian's own and is far too narrow for error bars.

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
        The ELBO as the optimiser saw it, round by round. It takes the cluster memberships as a
        factor of their own, so it lies a little below an exact fit's `elbo`, which sums them out.
    notes : tuple of str
        Caveats, such as a limit that was reached. Each was also a `FitWarning`, except
        those that only say where the intervals come from.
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
    _n_reference_words: int | None = None  # the words before any that `place` added
    _reference_intercepts: Floats | None = None  # their means and sds before that, (2, words)
    _priors: FittedPriors | None = None  # from spelling or pretrained vectors
    _measured: Measured | None = None  # the noise, if it is not to be measured from the counts
    _replicates: Numbers | None = None  # for each live dimension, if the documents could tell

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
        """The vectors' columns: dimensions in which words differ by more than Poisson noise."""
        return self._posterior.live_dims.copy()

    @property
    def replicating_dims(self) -> Ints:
        """The live dimensions that hold up in documents which they were not fitted to.

        The others are mostly noise, though together they still improve the vectors. Where the
        counts came without their documents, these are all the live dimensions.
        """
        return self.live_dims if self._replicates is None else self.live_dims[self._replicates]

    @property
    def n_dims(self) -> int:
        """The number of dimensions that replicate. The vectors may have more columns."""
        return len(self.replicating_dims)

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

        With `subwords` or `prior`, each is moved toward what those predict for the word. If the
        fit trusted `prior`, up to 256 more columns follow, which hold the pretrained vector.

        Parameters
        ----------
        scaling : {"raw", "inner", "weighted"}
            "raw" is β, which agrees best with people's judgements of similarity. "inner" is √ω ⊙ β,
            whose dot products are the model's. Both are centred on the mean over words. "weighted"
            is the published ω ⊙ β, which is not centred, though the data hardly fix the origin.

        Returns
        -------
        Embedding
        """
        vectors = self._vectors(check_choice("scaling", scaling, SCALINGS))
        settings = {
            "method": "bnglove",
            "scaling": scaling,
            "fit": dict(self.settings),
            "counts": dict(self.model.counts.settings),
        }
        check_finite("vectors", vectors)
        return embedding_around(np.ascontiguousarray(vectors), self.words, settings)

    def draws(self, name: str, n: int = 1000, *, calibrated: bool = True, seed: int = 0) -> Floats:
        """Draw the model's parameters. Draws with one seed and one `n` are parts of the same θ.

        The words and ω each have the noise that their intervals allow for. It does not cancel
        between them as it should, so use `predicted_count_interval` for an expected count, and
        `word_draws` for weighted vectors. The clusters' parameters are for this division into
        clusters, which another corpus would not repeat.

        Parameters
        ----------
        name : str
            ``"theta"`` for the unconstrained vector, or a variable of the Stan program: a
            parameter such as ``"word_embedding"``, or ``"dimension"`` (ω), ``"group"`` (π),
            ``"weighted_word_embedding"`` (ω ⊙ β) or ``"G"`` (a new word's weighted vector).
        n : int
        calibrated : bool
            If false, draw from the mean-field Gaussian, as Stan's ADVI does. Its spread can be
            forty times too small for error bars.
        seed : int

        Returns
        -------
        ndarray, shape (n, ...)
        """
        is_calibrated = check_flag("calibrated", calibrated)
        posterior = CalibratedPosterior(self._noise) if is_calibrated else self._posterior
        with serial_blas():
            return posterior.checked_draws(name, n, seed)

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
        return tables.typical_words(self._posterior, self.words, cluster, topn)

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
        return tables.extreme_words(self._posterior, self.words, dimension, topn)

    def stan_inits(self) -> dict[str, Floats]:
        """Return the parameters at `mean`, as cmdstanpy's ``inits=`` takes them."""
        return self._posterior.stan_inits()

    @property
    def dispersion(self) -> float:
        """How many times more a typical word's vector varies than Poisson counts would make it.

        It is the median of `word_dispersion`, and at least 1. It never changes `mean`, `sd` or
        `elbo`.
        """
        return self._noise.dispersion

    @property
    def word_dispersion(self) -> Floats:
        """How many times more each word's vector varies than Poisson counts would make it, (V,).

        It is near 1 for a word that is spread evenly, and far more for one that comes in bursts.
        If the counts came without their documents, every word has the one `dispersion`.
        """
        return self._noise.word_dispersion

    @property
    def references(self) -> list[str]:
        """The papers behind the model, its fitting and its intervals."""
        return citations(*self._papers)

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

        They are centred on the vectors of `to_embedding`. Noise lowers a cosine on average, so for
        an interval use `interval`, which corrects for that.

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
        return intervals.word_draws(self._source(scaling, dispersion), self._index, words, n, seed)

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
        source = self._source(scaling, dispersion)
        settings = {"prob": prob, "scaling": scaling, "seed": check_seed(seed)}
        return intervals.estimate(source, self._index, function, words, n, settings, self._papers)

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
        places = self._index.find(a), self._index.find(b)
        return intervals.cosine_interval(self._source(scaling, dispersion), *places, prob)

    def neighbours(
        self,
        word: str | Iterable[str],
        topn: int = 10,
        *,
        prob: float = 0.9,
        scaling: str = DEFAULT_SCALING,
        dispersion: float | None = None,
        threads: int | None = None,
    ) -> Any:
        """Return the nearest words, each with an interval and its chance of being that near.

        The largest of many noisy cosines are too large. So each is lowered to what another such
        corpus is expected to give, and the words are ranked by that. `Embedding.most_similar`
        gives the plain cosines.

        Parameters
        ----------
        word : str or iterable of str
            Many words at once take less time than each in turn.
        topn : int
        prob, scaling, dispersion
            As in `similarity_interval`.
        threads : int, optional
            By default, as many as the fit has.

        Returns
        -------
        list of Neighbour
            Or, for an iterable, a dict from each word to its list.
        """
        words, source = check_words("word", word), self._source(scaling, dispersion)
        has_ids = has_integer_keys(self.model.counts.settings)
        keys = self.embedding.index_to_key if has_ids else self.words
        found = intervals.neighbours(
            source, self._index, keys, words, topn, prob, self._threads(threads)
        )
        if isinstance(word, str) or not isinstance(word, Iterable):
            return found[0]
        return dict(zip(map(as_key, words) if has_ids else words, found, strict=True))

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
        low, high = central(laplace.weight_draws(self._posterior), prob)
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
        places = self._index.find(a), self._index.find(b)
        if len(self.live_dims):
            draws = self._source(DEFAULT_SCALING, dispersion).log_rate_draws(*places)
        else:
            draws = laplace.log_rate_draws(
                self._posterior, *places, self._noise.widening(dispersion)
            )
        with np.errstate(over="ignore"):
            low, high = np.exp(intervals.ends_of(draws, prob)).tolist()
        return low, high

    @property
    def prior_trust(self) -> dict[str, float]:
        """How far the fit trusted ``"prior"`` and ``"subwords"``, for each that it was given.

        Each is the share of the vectors' variance that it predicts, for a word that is left out. A
        useless prior has 0, and good pretrained vectors about 0.2. With both, that of the spelling
        is what it adds to the other.
        """
        return {} if self._priors is None else self._priors.trust()

    def unlike_prior(self, topn: int = 20) -> list[tuple[str, float]]:
        """Return the words that the corpus uses least as the pretrained vectors would have it.

        Parameters
        ----------
        topn : int

        Returns
        -------
        list of (str, float)
            Each word, and by how many standard deviations it agrees less with its pretrained
            vector than words of its frequency do. Some words lead this ranking by chance, so read
            their passages. The list is empty if the prior was ignored.
        """
        topn = check_integer("topn", topn)
        if self._priors is None or self._priors.priors.pretrained is None:
            raise ValueError("this fit had no pretrained vectors; fit with " + keyword("prior"))
        return self._priors.most_surprising(self.words, topn)

    def infer_vectors(
        self,
        words: str | Iterable[str],
        corpus: Iterable[Iterable[str]] | None = None,
        *,
        prior: Embedding | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> InferredVectors:
        """Give vectors to words that the fit never saw, or that were too rare for it.

        It draws on their spelling, on the fit's pretrained vectors, and on any contexts. A word
        that the fit has keeps its vector.

        Parameters
        ----------
        words : str or iterable of str
        corpus : Corpus or iterable of token lists, optional
            Text in which they occur, tokenised as the fit's was. It may be the same text.
        prior : Embedding, optional
            Pretrained vectors for words that the fit's own `prior` lacked, from the same model. If
            the fit had none, they must cover its words too.
        threads, progress
            As in `bnglove.fit`.

        Returns
        -------
        InferredVectors
            An `Embedding` of `words`, in the space of `embedding`.
        """
        return inferred_vectors(self, words, corpus, prior, threads, progress)

    def predicted_count(self, a: str, b: str) -> float:
        """Return the expected count of two words in as much text as was fitted."""
        first, second = np.array([[self._index.find(a)], [self._index.find(b)]])
        return float(np.exp(self._posterior.words.log_rates(first, second)[0]))

    def log_likelihood(
        self, counts: Counts, *, exposure: float | None = None, threads: int | None = None
    ) -> float:
        """Score other counts by their Poisson log likelihood under the expected rates.

        It is exact even for a sampled fit, and so takes time in V² D.

        Parameters
        ----------
        counts : Counts
            Only pairs of words that both they and the fit have are scored, zeros included. To
            compare fits, give them the same vocabulary.
        exposure : float, optional
            How many times more text `counts` come from. By default, whatever matches their total.
        threads : int, optional
            By default, as many as the fit has.

        Returns
        -------
        float
        """
        return other_counts.log_likelihood(
            self.model, self._posterior, counts, exposure, self._threads(threads)
        )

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
        return score_edges(ordering, self._index, edges, known, threads, progress)

    def weat(
        self,
        X: Entries,
        Y: Entries,
        A: Entries,
        B: Entries,
        *,
        prob: float = 0.9,
        scaling: str = DEFAULT_SCALING,
        seed: int = 0,
    ) -> Association:
        """Test whether X lies nearer to A, and Y to B: the Word-Embedding Association Test.

        A word's association is its mean cosine with A, less that with B. The effect size is the
        mean association of X less that of Y, over the standard deviation of all their words.

        Parameters
        ----------
        X, Y : iterable of str
            The targets, such as flowers and insects.
        A, B : iterable of str
            The attributes, such as pleasant and unpleasant words. In all four, a pattern such as
            ``"teach*"`` adds every word that it matches.
        prob, scaling
            As in `similarity_interval`.
        seed : int

        Returns
        -------
        Association

        Warns
        -----
        UserWarning
            Naming the words that the fit lacks, which are left out.
        """
        check_positive("prob", prob, below=1)
        settings = {"prob": prob, "scaling": scaling, "seed": check_seed(seed)}
        sets = {"X": X, "Y": Y, "A": A, "B": B}
        with serial_blas():
            return weat(
                self._source(scaling), self.model.counts, sets, settings, (*self._papers, "weat")
            )

    def axis(
        self,
        positive: Entries,
        negative: Entries,
        *,
        scaling: str = DEFAULT_SCALING,
        seed: int = 0,
    ) -> Axis:
        """Make a semantic axis, on which words and documents can then be scored.

        Parameters
        ----------
        positive, negative : iterable of str
            A few words or patterns for each end, such as good and great against bad and awful.
        scaling : {"raw", "inner", "weighted"}
        seed : int
            For the intervals that are drawn: with few dimensions, or counts without documents.

        Returns
        -------
        Axis

        Warns
        -----
        UserWarning
            Naming the words that the fit lacks, which are left out.
        """
        settings = {"scaling": scaling, "seed": check_seed(seed)}
        poles = {"positive": positive, "negative": negative}
        papers = (*self._papers, "semaxis", "cultural axes")
        source, model = self._source(scaling), self.model
        return Axis(source, model.counts, poles, settings, model.threads, papers)

    def expand(
        self,
        words: Entries,
        topn: int = 20,
        *,
        prob: float = 0.9,
        scaling: str = DEFAULT_SCALING,
    ) -> Scores:
        """Suggest more words for a dictionary: those nearest to the mean direction of its own.

        Parameters
        ----------
        words : iterable of str
            The seed words, or patterns.
        topn : int
        prob, scaling
            As in `similarity_interval`.

        Returns
        -------
        Scores
            The cosines, lowered as in `neighbours`. The column ``"probability"`` is each word's
            chance of being among the `topn` nearest, given the noise in every vector.

        Warns
        -----
        UserWarning
            Naming the words that the fit lacks, which are left out.
        """
        settings = {"topn": topn, "prob": prob, "scaling": scaling}
        return expansion(self._source(scaling), self.model.counts, words, settings, self._papers)

    def word_table(self) -> Any:
        """Return a pandas DataFrame with a row for each word.

        Its columns are ``frequency`` (if the counts know it), ``cluster``,
        ``cluster_probability``, ``intercept``, ``uncertainty`` and ``dispersion``. The uncertainty
        is the part of the vector's expected squared length that is noise, from 0 to 1.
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

        Its columns are ``weight`` (ω), ``low``, ``high``, ``live``, ``replicates``,
        ``lowest_words`` and ``highest_words``.

        Parameters
        ----------
        topn : int
            As in `dimension_words`.
        prob : float
        """
        return tables.as_frame(tables.dimension_columns(self, topn, prob))

    def to_arviz(
        self,
        n: int = 500,
        *,
        var_names: Iterable[str] | None = None,
        calibrated: bool = True,
        seed: int = 0,
    ) -> Any:
        """Return draws as one chain for ArviZ, with the coordinates ``word``, ``d`` and ``k``.

        Parameters
        ----------
        n : int
        var_names : iterable of str, optional
            Names that `draws` takes. By default all but ``"theta"`` and
            ``"weighted_word_embedding"``.
        calibrated : bool
            As in `draws`.
        seed : int

        Returns
        -------
        arviz.InferenceData, or xarray.DataTree from ArviZ 1.0 on
        """
        draw = partial(self.draws, n=n, calibrated=calibrated, seed=seed)
        label = "yes" if calibrated else "no: too narrow for error bars"
        return tables.arviz_data(draw, self.words, var_names, label)

    def place(self, counts: Counts, *, threads: int | None = None) -> "Fit":
        """Add the new words of `counts`, leaving the present vectors and clusters as they are.

        To let everything move instead, use ``fit(counts, init=self)``.

        Parameters
        ----------
        counts : Counts
            Of new words together with known ones, from any amount of text. If they have another
            window, weights or thinning than the fit's had, their text is counted again.
        threads : int, optional
            By default, as many as the fit has.

        Returns
        -------
        Fit
            The present words, and then the new. Its model is of `counts`, to which the
            intercepts are refitted. Words that `counts` lack are taken as unobserved. They keep
            their intercepts, scaled to the amount of text.
        """
        model, q, (elbo, elbo_error), converged = other_counts.place_new_words(
            self.model,
            self._posterior,
            self.settings.get("likelihood"),
            counts,
            self._threads(threads),
        )
        notes = () if converged else ("The placement of the new words did not converge.",)
        for note in notes:
            warnings.warn(note, FitWarning, stacklevel=2)

        before = self._noise.reference
        placed = replace(
            self,
            model=model,
            mean=q.mean,
            sd=q.sd,
            elbo=elbo,
            elbo_error=elbo_error,
            converged=self.converged and converged,
            notes=self.notes + notes,
            _n_reference_words=self._posterior.n_reference_words,
            _reference_intercepts=np.array(
                [before.mean["word_intercept"], before.sd["word_intercept"]]
            ),
            _measured=None,
        )
        if self._priors is not None:
            with serial_blas():
                both = self.model.counts, model.counts
                priors = self._priors.with_placed_words(placed._posterior, *both)
            placed = replace(placed, _priors=priors)
        return replace(placed, _measured=self._noise.with_placed_words(placed._noise))

    def save(self, path: AnyPath, *, folds: bool | None = None) -> None:
        """Save the fit and its counts, for `load`. An old file is replaced whole or not at all.

        Parameters
        ----------
        path : path
        folds : bool, optional
            As in `Counts.save`. They let the fit go on without its text, and can double the file.
            By default they are kept if the fit has not converged. The text is never saved.
        """
        check_archive_path(path)
        with_folds = not self.converged if folds is None else check_flag("folds", folds)
        write_archive(path, "Fit", fit_content(self, with_folds))

    @property
    def _index(self) -> WordIndex:
        return vocabulary_of(self.model.counts)

    @cached_property
    def _posterior(self) -> Posterior:
        q, offsets = Gaussian(self.mean, self.sd), self._priors.offsets if self._priors else None
        return Posterior(layout_of(self.model), q, self._n_reference_words, offsets)

    @cached_property
    def _noise(self) -> Noise:
        ours, intercepts = self._posterior, self._reference_intercepts
        reference = ours if intercepts is None else ours.of_first_words(intercepts)
        return Noise(ours, reference, kernel_of(self.model), self.model.threads, self._measured)

    @property
    def _papers(self) -> tuple[str, ...]:
        papers = papers_of_fit(self.settings, self.model.counts.settings)
        return (
            papers
            + ("random groups", "wild bootstrap", "delta method") * self._noise.uses_documents
        )

    def _threads(self, given: int | None) -> int:
        return self.model.threads if given is None else resolve_threads(given)

    def _vectors(self, scaling: str) -> Floats:
        if self._priors is None:
            return self._posterior.scaled_means(scaling)
        with serial_blas():
            return self._priors.vectors(self._posterior, self.words, scaling)

    @cached_property
    def _sources(self) -> dict[tuple[str, float | None], Source]:
        return {}

    def _source(self, scaling: str = DEFAULT_SCALING, dispersion: float | None = None) -> Source:
        key = check_choice("scaling", scaling, SCALINGS), dispersion
        if (source := self._sources.get(key)) is not None:
            return source
        check_has_dimensions(self._posterior.scales(scaling))
        source = self._noise.source(scaling, dispersion)
        if self._priors is not None:
            means = self.embedding.vectors if scaling == DEFAULT_SCALING else self._vectors(scaling)
            source = EnrichedSource(source, self._priors, self._posterior, scaling, means)
        if len(self._sources) >= _SOURCES_KEPT:
            self._sources.clear()
        self._sources[key] = source
        return source

    @cached_property
    def _extrapolation(self) -> Extrapolation:
        with serial_blas():
            return Extrapolation(self._posterior, self.model.counts, self._priors, self.embedding)

    def _extrapolation_with(self, prior: Embedding | None) -> Extrapolation:
        if prior is None:
            return self._extrapolation
        return Extrapolation(
            self._posterior, self.model.counts, self._priors, self.embedding, prior
        )

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and hasattr(Embedding, name) and not hasattr(Fit, name):
                raise AttributeError(f"{name} belongs to the vectors; write fit.embedding.{name}")
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        """Measure the noise while there are documents, unless Ctrl-C asked for a quick end."""
        measured = self._noise.to_keep(may_measure=not math.isnan(self.elbo_error))
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "_measured": measured
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _mark_lost_folds(self)

    def __repr__(self) -> str:
        columns = f" in {len(self.live_dims)} columns" * (len(self.live_dims) > self.n_dims)
        return (
            f"<Fit: {len(self.words):,} words, {self.n_dims} dimensions{columns}, "
            f"{self.n_clusters} clusters, ELBO {self.elbo:,.0f}, "
            f"{'' if self.converged else 'not '}converged>"
        )

    def _repr_html_(self) -> str:
        """Show only what is at hand: the first interval of a large fit takes seconds."""
        clusters = tables.cluster_columns(self, _TYPICAL_WORDS_SHOWN)
        return html.page(html.table(repr(self)[1:-1], clusters), *map(html.paragraph, self.notes))


def posterior_of(fit: Fit) -> Posterior:
    """Return its Gaussian, with the summaries."""
    return fit._posterior


def priors_of(fit: Fit) -> FittedPriors | None:
    """Return what it keeps of any spelling and pretrained vectors."""
    return fit._priors


def with_priors(fit: Fit, priors: Priors, offsets: Floats) -> Fit:
    """Compare a finished fit with its priors, which added `offsets` to the words' prior means."""
    return replace(fit, _priors=FittedPriors.of(priors, offsets, fit._posterior, fit.model.counts))


def with_measured_noise(fit: Fit) -> Fit:
    """Ask the documents how noisy each word is, and which dimensions replicate."""
    replicates = fit._noise.measure()
    return replace(fit, _measured=fit._noise.to_keep(may_measure=False), _replicates=replicates)


def noise_of(fit: Fit) -> Noise:
    """Return the noise of its own vectors."""
    return fit._noise


def source_of(fit: Fit, scaling: str = DEFAULT_SCALING, dispersion: float | None = None) -> Source:
    """Return the draws behind its intervals."""
    return fit._source(scaling, dispersion)


def extrapolation_of(fit: Fit) -> Extrapolation:
    """Return how it predicts unseen words."""
    return fit._extrapolation


def fit_content(fit: Fit, with_folds: bool = False) -> dict[str, Any]:
    """Return what a saved file holds."""
    return storage.content_of(fit.__getstate__(), with_folds)


def read_fit(record: Record) -> Fit:
    """Undo `fit_content`."""
    fit = Fit(**storage.fields_of(record))
    _mark_lost_folds(fit)
    return fit


def _mark_lost_folds(fit: Fit) -> None:
    had_documents = fit._measured is not None and fit._measured.of_documents is not None
    if had_documents and documents_behind(fit.model.counts) is None:
        _WITH_LOST_FOLDS.add(fit.model.counts)


def has_lost_folds(counts: Counts) -> bool:
    """Return whether these are a loaded fit's counts, without the documents that it used."""
    return counts in _WITH_LOST_FOLDS
