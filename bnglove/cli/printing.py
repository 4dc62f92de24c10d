"""Results as text or JSON, and warnings and errors in the command line's own terms."""

import json
import math
import re
import shlex
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import click

from bnglove._utils.messages import Option, message_of

# Controls, and the marks that turn the direction of text, which can disguise a whole line.
_UNPRINTABLE = re.compile(
    "[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)

# Options whose flags have other names, with the value that the flag stands for.
_RENAMED = {"weighted=False": Option("unweighted", (True,), "weighted=False")}


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def print_json(value: Any) -> None:
    """Print strict JSON, in which a number that is not finite is null."""
    is_unicode = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(_finite(value), ensure_ascii=not is_unicode, indent=2)
    click.echo(_UNPRINTABLE.sub(_as_json_escape, text))


def _as_json_escape(match: re.Match[str]) -> str:
    """Escape what `json` left raw. The only line breaks that it leaves are those of the layout."""
    return "\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}"


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_rows(rows: Sequence[Sequence[str]]) -> None:
    """Print columns that line up, also with wide characters."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + " " * (most - _width(cell)) for cell, most in zip(row, widths, strict=True)
        )
        click.echo("  ".join(padded).rstrip())


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def name_columns_as(flag: str) -> None:
    """Say which option stands for ``columns=`` from now on, since edges and pairs each have one."""
    click.get_current_context().meta["columns"] = flag


def in_flags(problem: object, command: click.Command | None) -> str:
    """Return the message of an error or a warning, with its options as flags of `command`."""
    parameters = command.params if command else []
    flags = {each.name: each for each in parameters if isinstance(each, click.Option)}

    def spelled(part: str | Option) -> str:
        if isinstance(part, str):
            return part
        name, values, in_python = _RENAMED.get(part.in_python, part)
        if name == "columns" and (context := click.get_current_context(silent=True)):
            name = context.meta.get(name, name)
        if name not in flags:
            return in_python
        flag = flags[name].opts[-1]
        if not values or values[0] is True:
            return flag
        if values[0] is False:
            return (flags[name].secondary_opts or [f"no {flag}"])[0]
        return f"{flag} {shlex.quote(values[0]) if isinstance(values[0], str) else values[0]}"

    return printable("".join(map(spelled, message_of(problem).parts)))


def warn(message: object) -> None:
    """Print a warning of the running command."""
    command = click.get_current_context().command
    click.echo(f"Warning: {in_flags(message, command)}", err=True)
