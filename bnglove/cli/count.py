"""`bnglove count`."""

from typing import Any

import click

import bnglove
from bnglove.cli import options
from bnglove.cli.graphs import edge_options
from bnglove.cli.help import Heading, command
from bnglove.cli.info import print_summary
from bnglove.cli.inputs import connected, gather_counts
from bnglove.cli.outputs import check_apart, check_not_read
from bnglove.io.archive import check_archive_path


@command(
    example="texts/ -o my.counts --window 5",
    common="-o --column --tokenizer --window --min-count --max-words",
)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.output_option("Where to save the counts.")
@options.reading_options
@edge_options
@options.counting_options
@options.under(
    Heading.COUNTING,
    click.option("--ordered", is_flag=True, help="Count (earlier, later) apart from its reverse."),
)
@options.weights_option
@options.under(
    Heading.RESULTS,
    click.option(
        "--folds/--no-folds",
        default=True,
        help="Keep what calibrates a fit's intervals. It can triple the file.  [default: keep]",
    ),
)
@options.seed_option
@options.threads_option
@options.scheduler_option
@options.progress_option
@options.json_option
def count(
    inputs: tuple[str, ...],
    output: str,
    folds: bool,
    seed: int,
    threads: int | None,
    scheduler: str | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Count which words occur together, or read a graph.

    INPUT is files, folders, archives, patterns, or - for standard input. Saved counts are added up.
    """
    check_archive_path(output)
    check_apart(output, inputs)
    check_not_read(output, inputs, others)
    counting, client = options.typed(others), connected(scheduler)
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    counts = gather_counts(bnglove.count, inputs, counting, seed, client, **work)
    counts.save(output, folds=folds)
    print_summary(counts, as_json, file=output)
