"""A command's help: an example, the options that most people need, and the rest under headings."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any

import click


class Heading(Enum):
    """The groups of options, in the order in which the help lists them."""

    COMMON = "Common options"
    OWN = "More options"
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
    return click.command(name, cls=Command, example=example, common=common.split())
