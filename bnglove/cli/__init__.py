"""The `bnglove` command: argument parsing and printing only."""

import click

from bnglove import __version__
from bnglove.cli.check_stan import check_stan
from bnglove.cli.commands import Commands
from bnglove.cli.counts import count
from bnglove.cli.demo import demo
from bnglove.cli.exploring import passages, phrases
from bnglove.cli.export import export, report
from bnglove.cli.fit import fit
from bnglove.cli.graphs import split
from bnglove.cli.info import info
from bnglove.cli.queries import axis, expand, infer, similar, weat
from bnglove.cli.questions import associations, differences, keyness, senses, trends
from bnglove.cli.scoring import compare, evaluate


@click.group(
    cls=Commands,
    commands=[
        demo,
        count,
        fit,
        report,
        info,
        similar,
        infer,
        differences,
        trends,
        keyness,
        associations,
        senses,
        weat,
        axis,
        expand,
        passages,
        phrases,
        evaluate,
        compare,
        split,
        export,
        check_stan,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="bnglove")
def main() -> None:
    """Word vectors that choose their own dimensions and clusters, with error bars.

    \b
      bnglove fit texts/ -o my.fit --report my.html
      bnglove similar my.fit cat
      bnglove differences speeches.csv --column text --by party --report parties.html
    """  # noqa: D301 (click reads \b as "do not rewrap")
