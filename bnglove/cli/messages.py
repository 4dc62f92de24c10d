"""Errors and warnings as single lines, in the command line's own terms."""

import io
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from bnglove.cli.printing import printable
from bnglove.support.words import UnknownWordError

INTERRUPTED = 130  # a shell's status for Ctrl-C

# name=, name=True, name='value' or name=5, or a bare name_with_underscores
_ARGUMENT = re.compile(
    r"(?<![\w/'\"-])(\w+)(?:=(True|False|'[\w-]*'|\d+|\[.*?\])?|(?<=[a-z])(?![\w/']))"
)


def in_flags(message: str, command: click.Command | None) -> str:
    """Rewrite a message's Python arguments as the flags of `command`."""
    options = command.params if command else []
    flags = {option.name: option for option in options if isinstance(option, click.Option)}

    if "edge_columns" in flags:
        message = message.replace("weighted=False", "unweighted=True")
        flags["columns"] = flags["edge_columns"]

    def rewritten(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in flags or not ("_" in name or "=" in match[0]):
            return match[0]
        option = flags[name]
        if value == "False":
            return (option.secondary_opts or [f"no {option.opts[-1]}"])[0]
        return option.opts[-1] + (
            "" if value in (None, "True") else " " + (value.strip("'") or value)
        )

    return printable(_ARGUMENT.sub(rewritten, message))


def warn(message: object) -> None:
    """Print a warning of the running command."""
    command = click.get_current_context().command
    click.echo(f"Warning: {in_flags(str(message), command)}", err=True)


class Commands(click.Group):
    """Turns a user's mistake into one line and a non-zero exit."""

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
            sys.stdout.reconfigure(errors="backslashreplace")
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
            raise click.ClickException(in_flags(_described(error), command)) from error


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    return str(error)


@contextmanager
def _brief_usage_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        hint = f" (see {error.ctx.command_path} --help)" if error.ctx else ""
        raise click.UsageError(printable(" ".join(error.format_message().split())) + hint) from None
