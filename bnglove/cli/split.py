"""`bnglove split`."""

from typing import Any

import click

import bnglove
from bnglove.cli import options
from bnglove.cli.graphs import edge_options, open_edges
from bnglove.cli.help import command
from bnglove.cli.outputs import check_apart
from bnglove.cli.printing import print_json, print_rows
from bnglove.io.archive import check_archive_path


@command(
    example="edges.tsv -o train.counts --test test.counts", common="-o --test --held-out --directed"
)
@click.argument("edges")
@options.output_option("Where to save the edges for training.")
@click.option("--test", required=True, metavar="PATH", help="Where to save the others.")
@click.option(
    "--held-out", type=float, default=0.1, metavar="FRACTION", help="Of the edges.  [default: 0.1]"
)
@edge_options
@options.encoding_option
@options.seed_option
@options.json_option
def split(
    edges: str, output: str, test: str, held_out: float, seed: int, as_json: bool, **others: Any
) -> None:
    """Set some of a graph's edges aside, to test the prediction of links.

    EDGES is an edge list, or saved counts.
    """
    for path, taken in ((output, [edges]), (test, [edges, output])):
        check_archive_path(path)
        check_apart(path, taken)
    parts = bnglove.split_edges(open_edges(edges, options.typed(others)), held_out, seed=seed)

    saved = {}
    for path, part in zip((output, test), parts, strict=True):
        part.save(path)
        saved[path] = part._matrix.nnz
    if as_json:
        print_json([{"file": path, "n_edges": n_edges} for path, n_edges in saved.items()])
    else:
        print_rows([(path, f"{n_edges:,} edges") for path, n_edges in saved.items()])
