"""`DocumentVectorizer`."""

import copy
import inspect
import io
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.messages import brief, keyword
from bnglove._utils.references import citations, papers_of_vectors
from bnglove.corpus import Corpus
from bnglove.corpus.documents import reusable, tokens_alone
from bnglove.corpus.reading import as_tokenizer, check_texts, tokenised_texts
from bnglove.corpus.tokenizer import Splitter
from bnglove.embedding import Embedding
from bnglove.embedding.queries import check_flat
from bnglove.io.archive import Record, archive_bytes, read_archive, write_archive
from bnglove.io.reading import AnyPath
from bnglove.migrations.pickles import migrated_vectorizer
from bnglove.posterior import Fit
from bnglove.sklearn import storage, training
from bnglove.sklearn.features import Features, Tally, frequencies_in, parts_of
from bnglove.sklearn.training import TrainingText
from bnglove.vi.mean_field import DEFAULT_SCALING

_IDS = re.compile(r"[0-9,;\s]+")


class DocumentVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fits word vectors to the training documents, and gives each document a mean of them.

    Documents are strings, token lists, or lists or sets of integer ids. With the Bayesian model,
    the data choose the number of features.

    Parameters
    ----------
    language, tokenizer
        For strings, as in `bnglove.read_texts`. By default, words in lower case.
    method : str or callable
        ``"bayesian"``, or the name of a function of `bnglove.methods`, such as ``"word2vec"``, or
        your own function from a `Corpus` to an `Embedding`.
    method_options : dict, optional
        More options for that function, or for `bnglove.fit`.
    window, subsample, binary, min_count, min_docfreq, max_words
        As in `bnglove.count`. ``"auto"`` is what suits the size of the text, as in `bnglove.fit`.
        A method that reads text keeps its own default for any that you leave alone.
    subwords, prior, max_dims, max_clusters, seed, threads
        As in `bnglove.fit`. With `subwords` or `prior`, and the raw scaling, unknown words get
        their vectors from `bnglove.Fit.infer_vectors`. Only the Bayesian method uses spelling,
        and not that of ids.
    scaling : {"raw", "inner", "weighted"}
        As in `bnglove.Fit.to_embedding`.
    weighting : {"sif", "mean"}
        The smooth inverse frequency of Arora, Liang and Ma (2017), which weights frequent words
        less, or a plain mean.
    smoothing : float
        For ``"sif"``: a word whose share of the tokens is this has half of the full weight. The
        paper's 0.001 classified Korean reviews and Japanese news less well.
    keep_text : bool
        Whether a saved file or a pickle holds the training text, as token ids, so that
        `partial_fit` can go on from it. By default they hold no text.

    Attributes
    ----------
    fit_ : Fit or None
        None for any method but the Bayesian one.
    embedding_ : Embedding
        The words' vectors, in the columns of the features.
    """

    def __init__(
        self,
        *,
        language: str | None = None,
        tokenizer: Splitter | None = None,
        method: str | Callable[..., Embedding] = training.BAYESIAN,
        method_options: Mapping[str, Any] | None = None,
        window: int | Literal["auto", "document"] = "auto",
        min_count: int = 5,
        min_docfreq: int = 1,
        max_words: int | None = None,
        subsample: float | Literal["auto"] | None = "auto",
        binary: bool | Literal["auto"] = "auto",
        subwords: bool = True,
        prior: Embedding | None = None,
        max_dims: int | None = None,
        max_clusters: int | None = None,
        scaling: str = DEFAULT_SCALING,
        weighting: Literal["sif", "mean"] = "sif",
        smoothing: float = 1e-2,
        keep_text: bool = False,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.language = language
        self.tokenizer = tokenizer
        self.method = method
        self.method_options = method_options
        self.window = window
        self.min_count = min_count
        self.min_docfreq = min_docfreq
        self.max_words = max_words
        self.subsample = subsample
        self.binary = binary
        self.subwords = subwords
        self.prior = prior
        self.max_dims = max_dims
        self.max_clusters = max_clusters
        self.scaling = scaling
        self.weighting = weighting
        self.smoothing = smoothing
        self.keep_text = keep_text
        self.seed = seed
        self.threads = threads

    def fit(self, X: Iterable[Any], y: object = None) -> "DocumentVectorizer":
        """Train word vectors on the documents `X`. `y` is ignored."""
        options, corpus = self._checked_options(), reusable(self._corpus(X))
        text = TrainingText(corpus)
        fitted, embedding = training.train(corpus, options, _DEFAULTS, None)
        is_weighted = self.weighting == "sif"
        frequencies, n_tokens = frequencies_in(corpus, embedding) if is_weighted else (None, 0)
        features = self._features_of(fitted, embedding, frequencies)
        self._lasting = training.lasting_options(options)
        self._n_tokens = n_tokens  # only "sif" needs it
        self._names = np.array([f"dimension{d}" for d in _columns(fitted, embedding)], dtype=object)
        return self._adopt(fitted, features, text)

    def partial_fit(self, X: Iterable[Any], y: object = None) -> "DocumentVectorizer":
        """Train on all the documents so far and on `X`, keeping the meaning of each feature.

        The words and counts are those that all the text would give at once. The new vectors are
        then turned to match the old, so a classifier that was trained on the old features goes on
        working. The number of features never changes, so call `fit` once the text has grown
        severalfold. `y` is ignored.

        The files of a lazy corpus must not have changed. If the vectorizer was saved without its
        text, only the Bayesian method can go on, by adding counts.
        """
        if not hasattr(self, "embedding_"):
            return self.fit(X)
        options, corpus = self._checked_options(), tokens_alone(self._corpus(X))
        training.check_unchanged(options, self._lasting, self._text is not None)
        n_tokens = self._n_tokens + corpus.n_tokens
        if self._text is not None:
            whole = self._text.in_memory() + corpus
            fitted, embedding = training.train(whole, options, _DEFAULTS, self.fit_)
            (frequencies, _), text = frequencies_in(whole, embedding), TrainingText(whole)
        elif self.fit_ is not None and training.is_bayesian(self.method):
            counts = training.with_more_counts(self.fit_.model.counts, corpus, options)
            (fitted, embedding), text = training.fitted(counts, options, self.fit_), None
            assert counts.frequencies is not None
            frequencies = counts.frequencies / max(n_tokens, counts.frequencies.sum())
        else:
            raise ValueError(
                "this vectorizer was pickled without its text, which "
                + keyword("method", self.method)
                + " needs to go on; fit it again with "
                + keyword("keep_text", True)
            )
        features = self._features_of(fitted, embedding, frequencies)
        features, self._n_tokens = features.aligned_to(self._features, frequencies), n_tokens
        return self._adopt(fitted, features, text)

    def transform(self, X: Iterable[Any]) -> Floats:
        """Return a row for each document of `X`.

        It is zero if no token has a vector, and a warning says so if over 1% of the rows are.
        """
        check_is_fitted(self)
        return self._transformed(self._corpus(X, is_training=False))

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Floats:
        """Fit and transform, tokenising `X` once unless it is a lazy corpus."""
        corpus = reusable(self._corpus(X))
        return self.fit(corpus)._transformed(corpus)

    def known_share(self, X: Iterable[Any]) -> Floats:
        """Return the share of each document's tokens that are words of `embedding_`.

        It is NaN for a document with no token. Inferred words do not count as known.
        """
        check_is_fitted(self)
        tallies = map(Tally.of, parts_of(self._corpus(X, is_training=False)))
        return np.concatenate([tally.known_share(self.embedding_) for tally in tallies])

    @property
    def references(self) -> list[str]:
        """The papers behind the fitted vectors and their weighting."""
        check_is_fitted(self)
        weighting = () if self._features.weights is None else ("sif",)
        return citations(*papers_of_vectors(self.embedding_.settings), *weighting)

    def get_feature_names_out(self, input_features: object = None) -> Numbers:
        """Return "dimension0", "dimension1" and so on, one for each feature."""
        check_is_fitted(self)
        return self._names.copy()

    def save(self, path: AnyPath) -> None:
        """Save in bnglove's own format, for `bnglove.load`. A pickle holds the same data.

        Parameters
        ----------
        path : path

        Raises
        ------
        TypeError
            If an option holds a function or another object of your own. Only a pickle can keep
            those.
        """
        foreign: list[Any] = []
        content = storage.content_of(self.__dict__, foreign)
        if foreign:
            raise TypeError(
                f"a saved file holds no code, so it cannot hold {brief(foreign[0])}; pickle this "
                "vectorizer instead"
            )
        write_archive(path, storage.KIND, content)

    def _checked_options(self) -> dict[str, Any]:
        options: dict[str, Any] = self.get_params(deep=False)
        training.check_options(options, _DEFAULTS)
        return options

    def _features_of(self, fitted: Fit | None, embedding: Embedding, frequencies: Any) -> Features:
        check_flat(embedding, "a mean of vectors")
        is_weighted = self.weighting == "sif"
        weights = self.smoothing / (self.smoothing + frequencies) if is_weighted else None
        if fitted is None or not training.infers_words(self.get_params(deep=False), fitted):
            return Features(embedding, weights)
        return Features(embedding, weights, inferring=fitted)

    def _adopt(
        self, fitted: Fit | None, features: Features, text: TrainingText | None
    ) -> "DocumentVectorizer":
        self.fit_, self.embedding_ = fitted, features.embedding
        self._features, self._text = features, text
        return self

    def _transformed(self, corpus: Corpus) -> Floats:
        is_own = self.embedding_ is self._features.embedding  # a user may have put another there
        return (self._features if is_own else Features(self.embedding_)).of(corpus)

    def _corpus(self, documents: Iterable[Any], is_training: bool = True) -> Corpus:
        """Tokenise. Once fitted, a text in a script without spaces is merely unknown."""
        if isinstance(documents, Corpus):
            return documents
        listed = list(check_texts(documents))
        if any(isinstance(each, Iterable) and not isinstance(each, str | bytes) for each in listed):
            return Corpus(listed)
        if self.tokenizer is None:
            listed = list(map(_with_ids_apart, listed))
        tokenizer = as_tokenizer(self.tokenizer, self.language)
        return tokenised_texts(listed, tokenizer, self.threads, None, is_training)

    def __getstate__(self) -> dict[str, Any]:
        """Hold the bytes of a saved file, so that a pickle names no other class of ours."""
        foreign: list[Any] = []
        content = storage.content_of(self.__dict__, foreign)
        return {"archive": archive_bytes(storage.KIND, content), "foreign": foreign}

    def __deepcopy__(self, memo: dict[int, Any]) -> "DocumentVectorizer":
        """Keep the text, which only a pickle leaves out."""
        copied = object.__new__(type(self))
        copied.__dict__ = copy.deepcopy(self.__dict__, memo)
        return copied

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "archive" in state:
            with read_archive(io.BytesIO(state["archive"]), "the pickle") as (_, record):
                state = _DEFAULTS | storage.state_of(record, state["foreign"])
        else:
            state = migrated_vectorizer(state, _DEFAULTS)
            if "_features" in state:
                state["_features"] = Features(**state["_features"])
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


_DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(DocumentVectorizer).parameters.items()
}


def read_vectorizer(record: Record) -> DocumentVectorizer:
    """Undo `DocumentVectorizer.save`."""
    vectorizer = DocumentVectorizer()
    vectorizer.__dict__.update(storage.state_of(record, []))
    return vectorizer


def _with_ids_apart(text: Any) -> Any:
    """Unicode's rules would take the basket "101,205" for one number."""
    return re.sub("[,;]", " ", text) if isinstance(text, str) and _IDS.fullmatch(text) else text


def _columns(fitted: Fit | None, embedding: Embedding) -> list[int]:
    """Return the numbers of a fit's live dimensions, and later ones for any other columns."""
    live = [] if fitted is None else fitted.live_dims.tolist()
    first = 0 if fitted is None else fitted.model.dims
    return [*live, *range(first, first + embedding.vectors.shape[1] - len(live))]
