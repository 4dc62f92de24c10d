"""From the options of `DocumentVectorizer` to word vectors."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from bnglove import methods
from bnglove._utils.checks import check_choice, check_flag, check_positive
from bnglove._utils.messages import brief, keyword
from bnglove.corpus import Corpus
from bnglove.counting import Counts, count
from bnglove.embedding import Embedding
from bnglove.embedding.search import check_has_dimensions
from bnglove.fitting import fit
from bnglove.fitting.suited_counting import suited_counts
from bnglove.posterior import Fit
from bnglove.posterior.posterior import DEFAULT_SCALING, SCALINGS
from bnglove.sklearn.tally import Tally

AUTO = "auto"
BAYESIAN = "bayesian"
METHODS = (
    BAYESIAN,
    "word2vec",
    "glove",
    "swivel",
    "ppmi_svd",
    "lsa",
    "rand_walk",
    "line",
    "topic_vectors",
)

_VOCABULARY = "min_count", "min_docfreq", "max_words"
_WINDOWS = "window", "subsample", "binary"
_MEANING = "weighting", "smoothing", "scaling"
_FITTING = "max_dims", "max_clusters", "subwords", "prior"


def check_options(options: dict[str, Any], defaults: dict[str, Any]) -> None:
    """Refuse options that are out of range, or that would be ignored."""
    method = options["method"]
    if not callable(method):
        check_choice("method", method, METHODS)
    if not isinstance(options["method_options"], Mapping | None):
        raise TypeError(f"method_options must be a dict, got {brief(options['method_options'])}")
    check_choice("scaling", options["scaling"], SCALINGS)
    check_choice("weighting", options["weighting"], ("mean", "sif"))
    check_positive("smoothing", options["smoothing"])
    for name in ("subwords", "keep_text"):
        check_flag(name, options[name])

    ignored = {}
    if options["weighting"] == "mean":
        ignored["smoothing"] = keyword("weighting", "mean")
    if method == BAYESIAN:
        for name in (*_FITTING, "seed", "threads"):
            if name in (options["method_options"] or {}):
                raise ValueError(f"give {name}= to the vectorizer itself, not in method_options")
    else:
        names = [name for name in (*_FITTING, "scaling") if name != "subwords"]  # on by default
        if reads_text(method):
            names += [name for name in (*_VOCABULARY, *_WINDOWS) if not _takes(method, name)]
        ignored |= dict.fromkeys(names, keyword("method", method))
    for name, cause in ignored.items():
        if options[name] != defaults[name]:
            raise ValueError(keyword(name) + " would be ignored with " + cause + "; drop one")


def check_unchanged(options: dict[str, Any], before: dict[str, Any], has_text: bool) -> None:
    """Refuse an update under options that would change what the features mean, or be ignored."""
    for name, value in before.items():
        if options[name] != value and (name in _MEANING or not has_text):
            raise ValueError(
                keyword(name, options[name]) + " differs from the " + keyword(name, value) + " of "
                "the fit, which partial_fit must keep; set it back, or call fit"
            )


def lasting_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return those that `check_unchanged` needs."""
    return {name: options[name] for name in (*_MEANING, *_WINDOWS)}


def infers_words(options: dict[str, Any]) -> bool:
    """Return whether unknown words get vectors, which `Fit.infer_vectors` gives in one scaling."""
    has_priors = options["subwords"] or options["prior"] is not None
    return has_priors and options["scaling"] == DEFAULT_SCALING


def train(
    corpus: Corpus, options: dict[str, Any], defaults: dict[str, Any], earlier: Fit | None
) -> tuple[Fit | None, Embedding]:
    """Return the vectors of a corpus, and their fit if the method is Bayesian."""
    if options["method"] == BAYESIAN:
        return fitted(_counted(corpus, options), options, earlier)

    method, own = options["method"], dict(options["method_options"] or {})
    names = ["seed", "threads", *((*_VOCABULARY, *_WINDOWS) if reads_text(method) else ())]
    given = {name: options[name] for name in names if _takes(method, name)}
    # A function keeps its own defaults for any option that the user left alone.
    given = {name: value for name, value in given.items() if value != defaults[name]}
    source = corpus if reads_text(method) else _counted(corpus, options)
    if not isinstance(embedding := _function_of(method)(source, **given | own), Embedding):
        raise TypeError(f"method must return an Embedding, got {brief(embedding)}")
    check_has_dimensions(embedding.vectors)
    return None, embedding


def fitted(counts: Counts, options: dict[str, Any], earlier: Fit | None) -> tuple[Fit, Embedding]:
    """Fit the Bayesian model."""
    given = {name: options[name] for name in (*_FITTING, "seed", "threads")}
    result = fit(counts, init=earlier, **given, **options["method_options"] or {})
    embedding = result.to_embedding(options["scaling"])
    check_has_dimensions(embedding.vectors)
    return result, embedding


def with_more_counts(old: Counts, corpus: Corpus, options: dict[str, Any]) -> Counts:
    """Add the pairs of new text, for the old words and for those that it has often enough."""
    warnings.warn(
        "This vectorizer was pickled without its text, so the new counts are added to the old. "
        "Words that pass min_count only in all the text together stay unknown. Fit with "
        + keyword("keep_text", True)
        + " to avoid that.",
        stacklevel=3,
    )
    frequent = Tally.of(corpus).frequent_words(options["min_count"], options["min_docfreq"])
    words = list(dict.fromkeys([*old.words, *frequent]))
    names = "window", "weights", "binary", "subsample", "seed"
    same = {name: old.settings[name] for name in names if name in old.settings}
    new = count(
        corpus, vocabulary=words[: options["max_words"]], threads=options["threads"], **same
    )
    return old._added(new)


def _counted(corpus: Corpus, options: dict[str, Any]) -> Counts:
    names = *_WINDOWS, *_VOCABULARY, "seed", "threads"
    return suited_counts(corpus, **{name: options[name] for name in names if options[name] != AUTO})


def _function_of(method: Any) -> Callable[..., Any]:
    return method if callable(method) else getattr(methods, method)


def _takes(method: Any, name: str) -> bool:
    return name in inspect.signature(_function_of(method)).parameters


def reads_text(method: Any) -> bool:
    """Return whether a method is given the corpus itself, and not its counts."""
    if not callable(method) and method not in METHODS[1:]:
        return False
    parameters = inspect.signature(_function_of(method)).parameters
    return next(iter(parameters), "") not in ("counts", "edges")
