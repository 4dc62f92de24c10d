"""The methods on the command line: flags made from their registry, and runs that share counts."""

import time
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, get_args

import click

import bnglove
from bnglove import Corpus, Counts, Embedding, Fit
from bnglove.cli import options
from bnglove.cli.commands import Heading
from bnglove.cli.counts import gather_counts, is_counted, prepare_text, warn_of_absent
from bnglove.cli.documents import TEXT_OPTIONS, taken
from bnglove.cli.files import prior_source
from bnglove.cli.graphs import is_graph
from bnglove.cli.options import PRETRAINED, as_flag
from bnglove.fitting.options import check_options
from bnglove.fitting.suited_counting import packed_if_sampled, suited_counts
from bnglove.methods.registry import BAYESIAN, CLASSIC_METHODS, METHODS, method_name

# These have flags of their own, or are set by the name of the method, as cbow sets architecture.
_NOT_OWN_OPTIONS = (
    *("window", "subsample", "min_count", "min_docfreq", "max_words", "vocabulary"),
    *("seed", "threads", "progress", "architecture", "geometry"),
)
# An option that is not here still gets a flag, whose help names its methods and its default.
_MEANINGS = {
    "dims": "The length of the vectors.  [default: 100, but 10 for poincare and euclidean]",
    "epochs": "Passes over the data.",
    "learning_rate": "Lower it if a run diverges.",
    "loss": "What training minimises.",
    "negative": "Noise words or nodes for each true one.",
    "noise": "How noise nodes are drawn.",
    "radius": "The distance at which the logistic loss gives even odds.  [default: 7]",
    "temperature": "How slowly those odds fall with distance.  [default: 1]",
    "order": "Make neighbours similar, or nodes with the same neighbours.",
    "x_max": "The count at which the weights level off.",
    "alpha": "The power in those weights.",
    "vectors": "Which vectors to keep.",
    "shift": "Its log is taken from the PMI.",
    "smoothing": "The power of the contexts' counts.",
    "power": "The power of the singular values.",
    "weighting": "The weights of the words in a document.",
    "topics": "The number of topics.",
    "lda_iterations": "Passes of the sampler of topics.",
    "combination": "How a word's vector is joined with a topic's.",
}

FITTING = (
    *("max_dims", "max_clusters", "algorithm", "likelihood", "max_iter", "tol", "dtype"),
    *("keep_copies", "checkpoint", "device", "device_memory", "subwords", *PRETRAINED),
)


class MethodName(click.Choice):  # type: ignore[type-arg]
    """A name in the registry, in any spelling that the registry takes."""

    def __init__(self) -> None:
        super().__init__(list(METHODS))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Return the listed name."""
        try:
            return method_name(value)
        except ValueError:
            return super().convert(value, param, ctx)  # which fails in click's words


def _flag_of(option: str) -> options.Decorator:
    """Return the flag of an option, with the type that it has in the methods that take it."""
    takers = {name: method for name, method in CLASSIC_METHODS.items() if method.takes(option)}
    parameters = [method.options[option] for method in takers.values()]
    choices = [choice for method in takers.values() for choice in method.choices(option)]
    kind, *_ = get_args(parameters[0].annotation) or [parameters[0].annotation]  # of X | None

    meaning, _, default = _MEANINGS.get(option, "").partition("  ")
    if not default:
        first, *others = {each.default for each in parameters}
        default = f"[default: {'by method' if others or first is None else first}]"
    whose = "" if takers == CLASSIC_METHODS else f" For {', '.join(takers)}."
    return click.option(
        options.as_flag(option),
        type=click.Choice(list(dict.fromkeys(choices))) if choices else kind,
        metavar=None if choices else {int: "N", float: "X"}.get(kind),
        help=f"{meaning}{whose}  {default}".strip(),
    )


def _own_options() -> list[str]:
    taken = [option for method in CLASSIC_METHODS.values() for option in method.options]
    explained = [option for option in _MEANINGS if option in taken]
    return [each for each in dict.fromkeys(explained + taken) if each not in _NOT_OWN_OPTIONS]


OPTION_NAMES = _own_options()
method_options = options.under(Heading.CLASSIC, *map(_flag_of, OPTION_NAMES))


class Trainer:
    """`typed` is what the user gave. Each option goes to the methods that have it.

    Text is counted with the options that were given for `like`, unless others are typed.
    """

    def __init__(
        self,
        inputs: Sequence[str],
        names: Sequence[str],
        typed: dict[str, Any],
        seed: int,
        client: Any = None,
        saved: dict[str, Counts] | None = None,
        like: Counts | None = None,
        **work: Any,
    ) -> None:
        self._inputs, self._seed, self._client, self._work = inputs, seed, client, work
        self._typed, self._saved, self._like = typed, saved, like
        self._counting = {k: v for k, v in typed.items() if k not in (*FITTING, *OPTION_NAMES)}
        self._from_text = [name for name in names if METHODS[name].needs_text]
        may_be_sampled = typed.get("likelihood") != "exact" and typed.get("algorithm") != "advi"
        self._may_pack = list(names) == [BAYESIAN] and may_be_sampled
        self.seconds: dict[str, float] = {}

        if self._from_text and is_counted(inputs, typed):
            raise ValueError(f"{self._from_text[0]} needs text, and {inputs[0]} holds counts")
        for option in typed:
            if not any(self._applies(option, name) for name in names):
                raise ValueError(f"{as_flag(option)} does not apply to {' or '.join(names)}")
        for name in names:
            if name == BAYESIAN:
                options = self._options_of(name)
                self._prior_for = prior_source(taken(options, PRETRAINED), work.get("progress"))
                check_options(**options, client=client)
            else:
                self._check(name)

    def hold_out(self, fraction: float) -> Counts:
        """Return some edges of the graph, and train on the others from now on."""
        self.counts, held_out = bnglove.split_edges(self.counts, fraction, seed=self._seed)
        return held_out

    def train(self, name: str, **more: Any) -> Fit | Embedding:
        """Run a method, and record its seconds without those of reading and counting."""
        options = self._options_of(name) | self._work | more
        source: Corpus | Counts
        if name in self._from_text:
            source, counting = self._text
            options |= {key: counting[key] for key in counting if METHODS[name].takes(key)}
        else:
            if name == BAYESIAN and self._client is None:
                self.counts = packed_if_sampled(self.counts, self._work.get("threads"))
            is_symmetric = not METHODS[name].takes_direction
            source = (
                self.counts.unordered() if is_symmetric and is_graph(self.counts) else self.counts
            )
        if name == BAYESIAN:
            taken(options, PRETRAINED)
            options |= {"client": self._client, "prior": self._prior_for(self.counts.words)}

        start = time.perf_counter()
        result = METHODS[name].train(source, seed=self._seed, **options)
        self.seconds[name] = time.perf_counter() - start
        if "vocabulary" in self._typed and "counting" not in self.seconds:
            warn_of_absent(result.words, result.vectors.any(axis=1))
        return result

    def _check(self, name: str) -> None:
        options = self._options_of(name)
        if METHODS[name].takes("window") and "window" in self._typed:
            options["window"] = self._typed["window"]
            if options["window"] == "document":
                raise ValueError(f"{name} needs a window in tokens; leave it or the method out")
        METHODS[name].check(options)

    def _applies(self, option: str, name: str) -> bool:
        if option == "independent":
            return name == BAYESIAN
        if name in self._from_text:
            is_own = option in self._options_of(name) or option in self._counting
            return option in TEXT_OPTIONS or (is_own and METHODS[name].takes(option))
        return option in self._counting or option in self._options_of(name)

    def _options_of(self, name: str) -> dict[str, Any]:
        own = FITTING if name == BAYESIAN else filter(METHODS[name].takes, OPTION_NAMES)
        given = {option: self._typed[option] for option in own if option in self._typed}
        if "loss" in given and given["loss"] not in METHODS[name].choices("loss"):
            del given["loss"]
        return given

    @cached_property
    def _text(self) -> tuple[Corpus, dict[str, Any]]:
        start = time.perf_counter()
        reader, counting = prepare_text(self._counting, self._seed)
        corpus = reader.read(self._inputs, **self._work)
        self.seconds["reading"] = time.perf_counter() - start
        return corpus, counting

    @cached_property
    def counts(self) -> Counts:
        """The counts of the inputs, made on first use."""
        text = self._text if self._from_text else None
        start = time.perf_counter()
        if text is None:
            given = self._inputs, self._counting, self._seed, self._client, self._saved
            counter = partial(suited_counts, like=self._like, may_pack=self._may_pack)
            counts = gather_counts(counter, *given, **self._work)
        else:
            counts = suited_counts(text[0], **text[1], seed=self._seed, **self._work)
            warn_of_absent(counts.words, counts.frequencies)
        self.seconds["counting"] = time.perf_counter() - start
        return counts
