"""`bnglove phrases`."""

from typing import Any

import click

import bnglove
from bnglove.cli import options
from bnglove.cli.help import command
from bnglove.cli.outputs import check_apart, check_not_read
from bnglove.cli.printing import print_json, print_rows, printable
from bnglove.cli.texts import TextReader
from bnglove.io.fields import write_table
from bnglove.io.writing import check_writable

_HEADER = "phrase", "count", "score"


@command(example="texts/ -o phrases.csv", common="-o -n --min-count --column")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "-o", "--output", metavar="CSV", help="Save them all here, to edit and give as --phrases."
)
@click.option(
    "-n",
    "--topn",
    type=options.POSITIVE,
    default=20,
    metavar="N",
    help="How many to show.  [default: 20]",
)
@options.number_option("--min-count", "The fewest times that a phrase occurs.  [default: 5]")
@click.option("--threshold", type=float, help="The score to pass.  [default: 10, or 0.5 for npmi]")
@click.option("--scoring", type=click.Choice(["default", "npmi"]), help="As in gensim.")
@options.text_options
@options.threads_option
@options.progress_option
@options.json_option
def phrases(
    inputs: tuple[str, ...],
    output: str | None,
    topn: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Find pairs of words that act as one, such as social_security.

    INPUT is text, as for count. The most frequent phrases are shown first.
    """
    if output is not None:
        check_writable(output)
        check_apart(output, inputs)
        check_not_read(output, inputs, others)
    typed, work = options.typed(others), {"threads": threads, "progress": progress}
    corpus = TextReader(typed).read(inputs, lazy=True)
    found = bnglove.find_phrases(corpus, **typed, **work)  # type: ignore[arg-type]

    rows = sorted(
        zip(found, found.counts.tolist(), found.scores.tolist(), strict=True),
        key=lambda row: -row[1],
    )
    if output is not None:
        write_table(output, _HEADER, rows)
    if as_json:
        shown = [dict(zip(_HEADER, row, strict=True)) for row in rows[:topn]]
        print_json({"n_phrases": len(rows), "phrases": shown})
        return
    print_rows([_HEADER, *((name, f"{n:,}", f"{score:,.2f}") for name, n, score in rows[:topn])])
    click.echo(printable(f"{len(rows):,} phrases" + (f" are in {output}." if output else ".")))
