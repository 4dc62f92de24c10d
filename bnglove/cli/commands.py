"""What all commands share: their help, their printing, and how a mistake ends them."""

import io
import json
import math
import re
import shlex
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import Any

import click

from bnglove._utils.messages import UNPRINTABLE, Option, message_of, printable
from bnglove._utils.words import UnknownWordError
from bnglove.cli.files import check_outputs

# Options whose flags have other names, with the value that the flag stands for.
_RENAMED = {
    "weighted=False": Option("unweighted", (True,), "weighted=False"),
    "dayfirst='year'": Option("yearfirst", (True,), "dayfirst='year'"),
}


INTERRUPTED = 130  # a shell's status for Ctrl-C


def print_json(value: Any) -> None:
    """Print strict JSON, in which a number that is not finite is null."""
    is_unicode = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(_finite(value), ensure_ascii=not is_unicode, indent=2)
    click.echo(UNPRINTABLE.sub(_as_json_escape, text))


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


def _in_flags(problem: object, command: click.Command | None) -> str:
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


def with_flags(message: object) -> str:
    """Return a message, with its options as flags of the running command."""
    return _in_flags(message, click.get_current_context().command)


def warn(message: object) -> None:
    """Print a warning of the running command."""
    click.echo(f"Warning: {with_flags(message)}", err=True)


class Heading(Enum):
    """The groups of options, in the order in which the help lists them."""

    COMMON = "Common options"
    OWN = "More options"
    COMPARING = "What is compared"
    RESULTS = "Results"
    SCORING = "Scoring"
    VECTOR_FILES = "Reading vectors from other tools"
    READING = "Reading text"
    CHOOSING = "Choosing documents"
    TOKENIZING = "Tokenising"
    TABLES = "Reading tables"
    EDGES = "Reading graphs"
    COUNTING = "Counting"
    PRIORS = "Priors"
    BAYESIAN = "The Bayesian model"
    CLASSIC = "The classic methods"
    RUNNING = "Running"


class Command(click.Command):
    """`common` has the flags that most people need. An option with no heading is `OWN`."""

    def __init__(self, *arguments: Any, example: str, common: Sequence[str], **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.example, self.common = example, common

    def invoke(self, ctx: click.Context) -> Any:
        """Run, unless that would replace an input."""
        check_outputs(ctx)
        return super().invoke(ctx)

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the example, on one line so that it can be copied, and then the description."""
        with formatter.section("Example"):
            formatter.write(f"  bnglove {self.name} {self.example}\n")
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the options under their headings."""
        records: dict[Heading, list[tuple[str, str]]] = {heading: [] for heading in Heading}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                records[self._heading_of(parameter)].append(record)
        for heading in filter(records.get, Heading):
            with formatter.section(heading.value):
                formatter.write_dl(records[heading])

    def _heading_of(self, option: click.Option) -> Heading:
        if set(option.opts) & set(self.common):
            return Heading.COMMON
        is_help = option not in self.params
        return Heading.RUNNING if is_help else getattr(option, "heading", Heading.OWN)


def command(example: str, common: str, name: str | None = None) -> Callable[[Any], Command]:
    """Make a command. `example` is what follows its name, and `common` has flags and spaces."""
    settings = {"help_option_names": ["-h", "--help"]}  # click keeps those of a command's first use
    return click.command(
        name, cls=Command, example=example, common=common.split(), context_settings=settings
    )


class Commands(click.Group):
    """Turns a user's mistake into one line and a non-zero exit."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        """Run. On Windows, click would also expand the patterns and words that options take."""
        return super().main(*arguments, **{"windows_expand_args": False, **options})

    def list_commands(self, ctx: click.Context) -> list[str]:
        """List the commands in the order of their use."""
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the options that come before the command."""
        with _brief_usage_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Windows writes redirected output in a code page that lacks most scripts.
            encoding = "utf-8" if sys.platform == "win32" else None
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        try:
            with _brief_usage_errors(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: warn(message)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except (ValueError, UnknownWordError, ImportError, OSError, MemoryError) as error:
            command = self.commands.get(ctx.invoked_subcommand or "")
            raise click.ClickException(_in_flags(_described(error), command)) from error


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    return message_of(error)


@contextmanager
def _brief_usage_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        hint = f" (see {error.ctx.command_path} --help)" if error.ctx else ""
        raise click.UsageError(printable(" ".join(error.format_message().split())) + hint) from None
