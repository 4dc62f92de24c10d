"""Errors and warnings as single lines, in the command line's own terms."""

import io
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from bnglove._utils.messages import Option, message_of
from bnglove._utils.words import UnknownWordError
from bnglove.cli.printing import printable

INTERRUPTED = 130  # a shell's status for Ctrl-C

# Options whose flags have other names, with the value that the flag stands for.
_RENAMED = {"weighted=False": Option("unweighted", (True,), "weighted=False")}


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
            raise click.ClickException(in_flags(_described(error), command)) from error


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
