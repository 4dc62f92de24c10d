"""`bnglove evaluate`."""

import math
from typing import Any

import click

from bnglove import Fit, Score
from bnglove._utils.messages import message_of
from bnglove.cli import options
from bnglove.cli.graphs import edge_options, edge_results, open_edges, refuse_edge_options
from bnglove.cli.help import command
from bnglove.cli.inputs import pair_reading
from bnglove.cli.printing import print_json, print_rows
from bnglove.cli.saved import open_file, vectors_of


@command(
    example="my.fit --pairs wordsim353.tab --analogies questions.txt",
    common="--pairs --analogies --edges --known",
)
@options.file_options
@click.argument("sets", nargs=-1, metavar="[PAIRS]...")
@options.pairs_option
@options.pair_columns_option
@options.analogies_option
@click.option("--edges", metavar="FILE", help="An edge list or saved counts, to rank.")
@click.option("--known", metavar="FILE", help="The fitted edges, if --edges were held out.")
@edge_options
@options.case_option
@options.scaling_option
@options.threads_option
@options.progress_option
@options.json_option
def evaluate(
    file: str,
    binary: bool | None,
    geometry: str | None,
    encoding: str,
    unicode_errors: str | None,
    sets: tuple[str, ...],
    pairs: tuple[str, ...],
    analogies: tuple[str, ...],
    edges: str | None,
    known: str | None,
    case_sensitive: bool,
    scaling: str | None,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Score vectors on similarity and analogy sets, or on the edges of a graph.

    FILE is a fit or vectors. Each of PAIRS has rows of two words and people's judgement of them;
    --pairs means the same.
    """
    pairs = (*sets, *pairs)
    if not pairs and not analogies and edges is None:
        raise click.UsageError("Give a file of pairs, --analogies FILE or --edges FILE.")
    if edges is None:
        refuse_edge_options(options.typed(others), "--edges")
        if known is not None:
            raise click.UsageError("--known goes with --edges.")
    if known is not None and others["closure"]:
        raise click.UsageError(
            "--closure would add fitted edges to held-out ones; split the closure."
        )
    content = open_file(file, binary, geometry, encoding, unicode_errors)
    vectors = vectors_of(content, file, scaling)
    how: dict[str, Any] = {"case_insensitive": not case_sensitive, "encoding": encoding}

    typed = options.typed(others)
    results = []
    for path in pairs:
        try:
            score = vectors.evaluate_word_pairs(path, **how, **pair_reading(typed))
        except ValueError as error:
            raise ValueError(
                message_of(error) + " (a file of analogies goes after --analogies)"
            ) from None
        results.append({"set": path, "measure": "spearman", **score_fields(score)})
    for path in analogies:
        score = vectors.evaluate_word_analogies(path, **how)
        sections = {name: score_fields(part) for name, part in score.sections.items()}
        results.append(
            {"set": path, "measure": "accuracy", **score_fields(score), "sections": sections}
        )
    if edges is not None:
        reading = typed | {"encoding": encoding}
        reading.pop("pair_columns", None)
        ranker = content if isinstance(content, Fit) and scaling is None else vectors
        ranked = ranker.evaluate_edges(
            open_edges(edges, reading),
            known=None if known is None else open_edges(known, reading),
            threads=threads,
            progress=progress,
        )
        results += edge_results(edges, ranked)

    if as_json:
        print_json(results)
    else:
        print_rows([("set", "measure", "score", "coverage"), *map(_row, results)])


def score_fields(score: Score, seed: int = 0) -> dict[str, Any]:
    """Return a score as JSON has it, with its 90% interval."""
    fields = {name: getattr(score, name) for name in ("score", "coverage", "n_scored", "n_total")}
    return fields | dict(zip(("low", "high"), score.interval(seed=seed), strict=True))


def _row(result: dict[str, Any]) -> tuple[str, ...]:
    score = "none" if math.isnan(result["score"]) else f"{result['score']:.3f}"
    coverage = "{coverage:.0%} ({n_scored:,} of {n_total:,})".format(**result)
    return result["set"], result["measure"], score, coverage
