"""The names and the options of the methods on the command line, made from their registry."""

from typing import Any, get_args

import click

from bnglove.cli import options
from bnglove.cli.help import Heading
from bnglove.methods.registry import CLASSIC_METHODS, METHODS, method_name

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
