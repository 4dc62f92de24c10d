"""Every method under its one name, for Python, the command line and the vectorizer.

The names are those in ``bnglove.methods.__all__``. A function's signature says the rest: its first
parameter is ``corpus``, ``counts`` or ``edges``, and the others are its options.

Only ``edges`` keeps a graph's direction. A method takes ``seed``, ``threads`` and ``progress``. Its
own options become flags, so each is annotated as ``int``, ``float`` or a ``Literal``. It checks
them before it looks at its input, so that the command line finds a mistake before reading the text.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, NoReturn, get_args, get_origin

from bnglove import methods
from bnglove._utils.checks import check_choice
from bnglove.counting import Counts
from bnglove.fitting import fit

BAYESIAN = "bayesian"

_SYNONYMS = {"bnglove": BAYESIAN, "skipgram": "word2vec"}


class Method:
    """A function that trains vectors, ours or a user's, and what it takes."""

    def __init__(self, train: Callable[..., Any]) -> None:
        self.train = train
        self.options = dict(inspect.signature(train).parameters)
        source = next(iter(self.options), "")
        self.options.pop(source, None)
        self.needs_text = source not in ("counts", "edges")
        self.takes_direction = source == "edges"

    def takes(self, option: str) -> bool:
        """Return whether the function has this option."""
        return option in self.options

    def choices(self, option: str) -> tuple[str, ...]:
        """Return the values of an option that has only a few, and otherwise none."""
        annotation = self.options[option].annotation
        return get_args(annotation) if get_origin(annotation) is Literal else ()

    def check(self, given: dict[str, Any]) -> None:
        """Check options before any text is read, by a call that stops at its empty input."""
        with suppress(_OptionsPassed):
            self.train(_NoInput(), **given)


class _OptionsPassed(Exception):
    pass


class _NoInput(Counts):
    """Every method checks its options before it looks at its counts or its text."""

    def __init__(self) -> None:
        pass

    def __getattribute__(self, name: str) -> NoReturn:
        raise _OptionsPassed

    def __iter__(self) -> NoReturn:  # type: ignore[override]
        raise _OptionsPassed


# `pmi` gives a matrix, and no vectors.
CLASSIC_METHODS = {
    name: Method(getattr(methods, name)) for name in methods.__all__ if name != "pmi"
}
METHODS = {BAYESIAN: Method(fit), **CLASSIC_METHODS}


def method_name(given: object) -> str:
    """Return a key of `METHODS`. Case does not matter, and a hyphen is an underscore."""
    if isinstance(given, str):
        name = given.lower().replace("-", "_")
        if (name := _SYNONYMS.get(name, name)) in METHODS:
            return name
    return check_choice("method", given, METHODS)
