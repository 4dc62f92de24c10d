"""The text of an error or a warning, with the options that it names kept as data.

In Python a message reads ``pass format='csv'``. The command line spells the same message
``pass --format csv`` from its parts, so a user's own words in it are never taken for an option.
"""

import re
import reprlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

_LONGEST_REPR = 70  # characters, so that a message with a value in it stays near one line

# Controls, and the marks that turn the direction of text, which can disguise a whole line.
UNPRINTABLE = re.compile(
    "[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


class Option(NamedTuple):
    """An option that a message names."""

    name: str
    values: tuple[object, ...]  # the value that is meant, or nothing
    in_python: str


class Message(str):
    """A string that remembers its parts. Adding a plain string on either side keeps them."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> "Message":
        text = "".join(part.in_python if isinstance(part, Option) else part for part in parts)
        message = super().__new__(cls, text)
        message.parts = tuple(
            each for part in parts for each in (part.parts if isinstance(part, cls) else [part])
        )
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, self.parts


def option(name: str) -> Message:
    """Name an option in running text, as in ``lower max_dims``."""
    return Message(Option(name, (), name))


def keyword(name: str, *value: object) -> Message:
    """Name an option as it is passed, with or without a value: ``format='csv'``, ``encoding=``."""
    return Message(Option(name, value, f"{name}={''.join(map(brief, value))}"))


def message_of(problem: object) -> Message:
    """Return the text of an exception, a warning or a string, with any options that it names."""
    arguments = problem.args if isinstance(problem, BaseException) else (problem,)
    if len(arguments) == 1 and isinstance(arguments[0], Message):
        return arguments[0]
    return Message(str(problem))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_lines(lines: Iterable[str]) -> str:
    """Join lines that hold users' words, as a repr does."""
    return "\n".join(map(printable, lines))


def brief(value: object) -> str:
    """Return a repr that is short enough for a message."""
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = _LONGEST_REPR
    return shortener.repr(value.item() if isinstance(value, np.generic) else value)
