"""From the options of `DocumentVectorizer` to word vectors, and the text that they came from."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bnglove._utils.checks import check_choice, check_flag, check_positive
from bnglove._utils.messages import brief, keyword
from bnglove.corpus import Corpus
from bnglove.corpus.documents import content_of, tokens_alone
from bnglove.corpus.source import Source
from bnglove.counting import Counts, count
from bnglove.counting.access import index_of, sum_of
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import check_has_dimensions
from bnglove.fitting import fit
from bnglove.fitting.suited_counting import packed_if_sampled, suited_counts
from bnglove.methods import registry
from bnglove.posterior import Fit
from bnglove.sklearn.features import Tally
from bnglove.vi.mean_field import DEFAULT_SCALING, SCALINGS

AUTO = "auto"
BAYESIAN = registry.BAYESIAN

_VOCABULARY = "min_count", "min_docfreq", "max_words"
_WINDOWS = "window", "subsample", "binary"
_MEANING = "weighting", "smoothing", "scaling"
_FITTING = "max_dims", "max_clusters", "subwords", "prior"


def check_options(options: dict[str, Any], defaults: dict[str, Any]) -> None:
    """Refuse options that are out of range, or that would be ignored."""
    method = _method_of(options["method"])
    if not isinstance(options["method_options"], Mapping | None):
        raise TypeError(f"method_options must be a dict, got {brief(options['method_options'])}")
    _check_has_means(options["method"], options["method_options"] or {})
    check_choice("scaling", options["scaling"], SCALINGS)
    check_choice("weighting", options["weighting"], ("mean", "sif"))
    check_positive("smoothing", options["smoothing"])
    for name in ("subwords", "keep_text"):
        check_flag(name, options[name])

    ignored = {}
    if options["weighting"] == "mean":
        ignored["smoothing"] = keyword("weighting", "mean")
    if is_bayesian(options["method"]):
        for name in (*_FITTING, "seed", "threads"):
            if name in (options["method_options"] or {}):
                raise ValueError(f"give {name}= to the vectorizer itself, not in method_options")
    else:
        names = [name for name in (*_FITTING, "scaling") if name != "subwords"]  # on by default
        if method.needs_text:
            names += [name for name in (*_VOCABULARY, *_WINDOWS) if not method.takes(name)]
        ignored |= dict.fromkeys(names, keyword("method", options["method"]))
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


def infers_words(options: dict[str, Any], fitted: Fit) -> bool:
    """Return whether unknown words get vectors, which `Fit.infer_vectors` gives in one scaling."""
    has_priors = _uses_spelling(options, fitted.model.counts) or options["prior"] is not None
    return has_priors and options["scaling"] == DEFAULT_SCALING


def _uses_spelling(options: dict[str, Any], counts: Counts) -> bool:
    """Ids have none, or a new one would get the vector of those with like digits."""
    return options["subwords"] and not index_of(counts).is_numbered


def train(
    corpus: Corpus, options: dict[str, Any], defaults: dict[str, Any], earlier: Fit | None
) -> tuple[Fit | None, Embedding]:
    """Return the vectors of a corpus, and their fit if the method is Bayesian."""
    if is_bayesian(options["method"]):
        counts = packed_if_sampled(_counted(corpus, options, may_pack=True), options["threads"])
        return fitted(counts, options, earlier)

    method, own = _method_of(options["method"]), dict(options["method_options"] or {})
    names = ["seed", "threads", *((*_VOCABULARY, *_WINDOWS) if method.needs_text else ())]
    given = {name: options[name] for name in names if method.takes(name)}
    # A function keeps its own defaults for any option that the user left alone.
    given = {name: value for name, value in given.items() if value != defaults[name]}
    source = corpus if method.needs_text else _counted(corpus, options)
    if not isinstance(embedding := method.train(source, **given | own), Embedding):
        raise TypeError(f"method must return an Embedding, got {brief(embedding)}")
    check_has_dimensions(embedding.vectors)
    return None, embedding


def fitted(counts: Counts, options: dict[str, Any], earlier: Fit | None) -> tuple[Fit, Embedding]:
    """Fit the Bayesian model."""
    given = {name: options[name] for name in (*_FITTING, "seed", "threads")}
    given["prior"] = False if given["prior"] is None else given["prior"]  # whatever `earlier` had
    given["subwords"] = _uses_spelling(options, counts)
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
    return sum_of(old, new)


def _counted(corpus: Corpus, options: dict[str, Any], may_pack: bool = False) -> Counts:
    names = *_WINDOWS, *_VOCABULARY, "seed", "threads"
    given = {name: options[name] for name in names if options[name] != AUTO}
    return suited_counts(corpus, may_pack=may_pack, **given)


def _method_of(given: Any) -> registry.Method:
    if callable(given):
        return registry.Method(given)
    return registry.METHODS[registry.method_name(given)]


def _check_has_means(given: Any, own: Mapping[str, Any]) -> None:
    geometry = None if callable(given) else _method_of(given).options.get("geometry")
    if geometry is not None and own.get("geometry", geometry.default) == "poincare":
        raise ValueError(
            keyword("method", given) + " gives points of the Poincaré ball, where a document's "
            "mean has no meaning; use " + keyword("method", "euclidean")
        )


def is_bayesian(method: Any) -> bool:
    """Return whether this names the Bayesian model."""
    return not callable(method) and registry.method_name(method) == BAYESIAN


def reads_text(method: Any) -> bool:
    """Return whether a method is given the corpus itself, and not its counts."""
    return _method_of(method).needs_text


class TrainingText:
    """A corpus. A lazy one stays in its files, so those must not change."""

    def __init__(self, corpus: Corpus) -> None:
        content = content_of(corpus)
        files = content.files if isinstance(content, Source) else []
        self._corpus, self._stamps = corpus, {file: _stamp(file) for file in files}

    def in_memory(self) -> Corpus:
        """Return the tokens as they were at the fit."""
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                raise ValueError(
                    f"{file} has changed or gone since the vectorizer was fitted to it, and its "
                    "text is needed again; call fit, with a corpus read with lazy=False if the "
                    "files will change"
                )
        return tokens_alone(self._corpus)

    def __deepcopy__(self, memo: object) -> "TrainingText":
        return self  # it never changes


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = Path(file).stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
