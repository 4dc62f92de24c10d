"""The `bnglove` command: argument parsing and printing only."""

from typing import Any

import click

from bnglove import __version__
from bnglove.cli.check_stan import check_stan
from bnglove.cli.demo import demo


class _Commands(click.Group):
    """Turns a user's mistake into one line and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (ValueError, ImportError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bnglove")
def main() -> None:
    """Word vectors that choose their own dimensions and clusters, with error bars."""


main.add_command(demo)
main.add_command(check_stan)
