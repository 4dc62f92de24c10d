"""`bnglove report`."""

from pathlib import Path
from typing import Any

import click

from bnglove.cli import options
from bnglove.cli.graphs import edge_options, open_edges, refuse_edge_options
from bnglove.cli.help import command
from bnglove.cli.info import print_summary
from bnglove.cli.outputs import check_apart
from bnglove.cli.saved import fit_or_vectors, open_file
from bnglove.report import write_report


@command(example="my.fit -o my.html", common="-o --title")
@options.file_options
@options.output_option("Where to write the page.")
@click.option("--title", help="Of the page.  [default: the name of FILE]")
@click.option("--edges", metavar="FILE", help="An edge list or saved counts, to draw.")
@edge_options
@options.seed_option
@options.threads_option
@options.progress_option
@options.json_option
def report(
    file: str,
    binary: bool | None,
    geometry: str | None,
    encoding: str,
    unicode_errors: str | None,
    output: str,
    title: str | None,
    edges: str | None,
    seed: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Write one HTML page that works offline.

    FILE is a fit, or vectors, which get only the map and the search box.
    """
    check_apart(output, [file, edges])
    reading, graph = options.typed(others), None
    if edges is None:
        refuse_edge_options(reading, "--edges")
    else:
        graph = open_edges(edges, reading | {"encoding": encoding})
    source = fit_or_vectors(open_file(file, binary, geometry, encoding, unicode_errors), file)
    write_report(
        source,
        output,
        edges=graph,
        title=title or Path(file).stem,
        seed=seed,
        threads=threads,
        progress=progress,
    )
    print_summary(source, as_json, file=file, report=output)
