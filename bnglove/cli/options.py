"""Options that several commands share."""

import click

threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="Threads to use.  [default: all cores]"
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Random seed."
)
