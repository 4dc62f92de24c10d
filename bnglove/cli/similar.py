"""`bnglove similar`."""

from typing import Any

import click

from bnglove import Embedding, Fit
from bnglove.cli import options
from bnglove.cli.help import command
from bnglove.cli.printing import print_json, print_rows
from bnglove.cli.saved import fit_of, open_file, vectors_of


@command(example="my.fit cat dog -n 5", common="-n --analogy")
@options.file_options
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@click.option(
    "-n",
    "--topn",
    type=options.POSITIVE,
    default=10,
    metavar="N",
    help="How many to list.  [default: 10]",
)
@click.option("--analogy", is_flag=True, help="Complete three words: A is to B as C is to what?")
@click.option("--prob", type=float, help="The probability of a fit's intervals.  [default: 0.9]")
@options.scaling_option
@options.json_option
def similar(
    file: str,
    binary: bool | None,
    geometry: str | None,
    encoding: str,
    unicode_errors: str | None,
    words: tuple[str, ...],
    topn: int,
    analogy: bool,
    as_json: bool,
    **others: Any,
) -> None:
    """List the nearest words to each WORD.

    FILE is a fit or vectors. A fit adds an interval for each cosine, and each word's probability
    of belonging in the list. A Poincaré embedding gives distances and depths.
    """
    given = options.typed(others)
    if analogy and (len(words) != 3 or "prob" in given):
        raise click.UsageError("--analogy takes three words, as in man king woman, and no --prob.")
    content = open_file(file, binary, geometry, encoding, unicode_errors)

    if not analogy and (isinstance(content, Fit) or given):
        fit = fit_of(content, file)
        found = [[each._asdict() for each in fit.neighbours(word, topn, **given)] for word in words]
    else:
        vectors = vectors_of(content, file, others["scaling"])
        if analogy:
            a, b, c = words
            words, pairs = (f"{b} - {a} + {c}",), [vectors.analogy(a, b, c, topn)]
        else:
            pairs = vectors.most_similar_batch(words, topn)
        found = [[_fields(vectors, *pair) for pair in each] for each in pairs]

    rows = [{"query": word, **row} for word, each in zip(words, found, strict=True) for row in each]
    if as_json:
        print_json(rows)
    elif rows:
        print_rows([list(rows[0]), *([_shown(cell) for cell in row.values()] for row in rows)])


def _fields(vectors: Embedding, word: str, similarity: float) -> dict[str, Any]:
    if vectors.geometry == "cosine":
        return {"word": word, "similarity": similarity}
    depth = {"depth": vectors.depth(word)} if vectors.geometry == "poincare" else {}
    return {"word": word, "distance": 0 - similarity, **depth}


def _shown(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:.3f}"
