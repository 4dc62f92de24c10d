"""Graphs on the command line: their options, files and scores, and `bnglove split`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import click

import bnglove
from bnglove import Counts, EdgeScore
from bnglove.cli import options
from bnglove.cli.commands import Heading, command, name_columns_as, print_json, print_rows
from bnglove.corpus.files import expand_pattern
from bnglove.io.archive import check_archive_path, is_archive

_DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": " ", "bar": "|"}
_OPTIONS = {
    "directed": click.option(
        "--directed", is_flag=True, help="Edges go from the first node to the second."
    ),
    "reverse": click.option("--reverse", is_flag=True, help="Turn directed edges round."),
    "closure": click.option(
        "--closure", is_flag=True, help="Join each node to all its ancestors. Implies --directed."
    ),
    "unweighted": click.option("--unweighted", is_flag=True, help="Give every edge weight 1."),
    "adjacency": click.option(
        "--adjacency", is_flag=True, help="Each row is a node and then all its neighbours."
    ),
    "edge_columns": click.option(
        "--edge-columns",
        metavar="A,B[,W]",
        help="Of the two nodes and the weight: names, or numbers from 0.  [default: by the header]",
    ),
    "delimiter": click.option(
        "--delimiter", type=click.Choice(list(_DELIMITERS)), help="[default: by the first rows]"
    ),
    "header": click.option(
        "--header/--no-header",
        default=None,
        help="Whether an edge list has one.  [default: by its first rows]",
    ),
    "comments": click.option(
        "--comments", metavar="SIGNS", help="What starts a comment there.  [default: #%]"
    ),
}
EDGE_OPTIONS = tuple(_OPTIONS)


edge_options = options.together(
    options.under(Heading.EDGES, *_OPTIONS.values()), options.table_options
)


def read_edge_lists(
    paths: Sequence[str], closure: bool = False, unweighted: bool = False, **reading: Any
) -> Counts:
    """Read and add up edge lists."""
    name_columns_as("edge_columns")
    if closure:
        reading["directed"] = True
    if "delimiter" in reading:
        reading["delimiter"] = _DELIMITERS[reading["delimiter"]]
    if "edge_columns" in reading:
        reading["columns"] = options.listed_columns(
            reading.pop("edge_columns"), "--edge-columns", 2
        )
    files = [file for path in paths for file in expand_pattern(path)]
    first, *others = (
        bnglove.read_edges(file, weighted=not unweighted, **reading) for file in files
    )
    edges = sum(others, first)
    if unweighted:  # files may share an edge
        summed, edges = edges, Counts(edges.matrix.sign(), edges.words, ordered=edges.ordered)
        edges.settings = summed.settings
    return bnglove.transitive_closure(edges) if closure else edges


def open_edges(path: str, typed: dict[str, Any]) -> Counts:
    """Open saved counts, or read an edge list with the typed options."""
    if not is_archive(path):
        return read_edge_lists([path], **typed)
    edges = bnglove.load(path)
    if not isinstance(edges, Counts):
        raise ValueError(f"{path} holds vectors, and this needs edges")
    if typed.get("directed") and not edges.ordered:
        raise ValueError(f"{path} was saved as undirected; give the edge list with --directed")
    for name in sorted(typed.keys() - {"directed", "closure", "encoding", "sheet", "decimal"}):
        raise ValueError(
            f"{path} is already read, so {options.as_flag(name, typed[name])} cannot apply"
        )
    return bnglove.transitive_closure(edges) if typed.get("closure") else edges


def refuse_edge_options(typed: dict[str, Any], needed: str) -> None:
    """Refuse them where no edges are read."""
    for name in filter(typed.__contains__, EDGE_OPTIONS):
        raise ValueError(f"{options.as_flag(name, typed[name])} applies only with {needed}")


def is_graph(counts: Counts) -> bool:
    """Whether counts were read as edges."""
    return bool(counts.settings.get("graph"))


def edge_results(name: str, score: EdgeScore) -> list[dict[str, Any]]:
    """Return the two measures as JSON has them, in the form of the other scores."""
    fields = dataclasses.asdict(score) | {"coverage": score.coverage}
    measures = {each: fields.pop(each) for each in ("mean_rank", "mean_average_precision")}
    return [
        {"set": name, "measure": measure, "score": value, **fields}
        for measure, value in measures.items()
    ]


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
    for path in (output, test):
        check_archive_path(path)
    parts = bnglove.split_edges(open_edges(edges, options.typed(others)), held_out, seed=seed)

    saved = {}
    for path, part in zip((output, test), parts, strict=True):
        part.save(path)
        saved[path] = part.matrix.nnz
    if as_json:
        print_json([{"file": path, "n_edges": n_edges} for path, n_edges in saved.items()])
    else:
        print_rows([(path, f"{n_edges:,} edges") for path, n_edges in saved.items()])
