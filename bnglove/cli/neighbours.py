"""`bnglove similar`, and `bnglove infer` for words that a fit never saw."""

from typing import Any

import click

import bnglove
from bnglove import Embedding, Fit
from bnglove._utils.settings import settings_in_use
from bnglove.cli import options
from bnglove.cli.commands import command
from bnglove.cli.documents import TOKENIZING, TextReader, check_not_saved, taken
from bnglove.cli.files import (
    check_apart,
    check_not_read,
    fit_of,
    open_file,
    prior_source,
    vectors_of,
)
from bnglove.cli.printing import print_json, print_rows
from bnglove.corpus.tokenizer import spelled_as_tokens
from bnglove.io.archive import check_archive_path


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
        print_rows([list(rows[0]), *([_cell(cell) for cell in row.values()] for row in rows)])


def _fields(vectors: Embedding, word: str, similarity: float) -> dict[str, Any]:
    if vectors.geometry == "cosine":
        return {"word": word, "similarity": similarity}
    depth = {"depth": vectors.depth(word)} if vectors.geometry == "poincare" else {}
    return {"word": word, "distance": 0 - similarity, **depth}


def _cell(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:.3f}"


@command(example="my.fit selfie,vlog new_texts/", common="-n -o --column")
@click.argument("file", metavar="FIT")
@click.argument("words")
@click.argument("inputs", nargs=-1, metavar="[INPUT...]")
@click.option(
    "-n",
    "--topn",
    type=options.POSITIVE,
    default=10,
    metavar="N",
    help="How many to list.  [default: 10]",
)
@click.option("--prob", type=float, default=0.9, help="Of the intervals.  [default: 0.9]")
@click.option("-o", "--output", metavar="PATH", help="Also save the vectors here.")
@options.pretrained_options
@options.text_options
@options.threads_option
@options.progress_option
@options.json_option
def infer(
    file: str,
    words: str,
    inputs: tuple[str, ...],
    topn: int,
    prob: float,
    output: str | None,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """List the nearest words to WORDS that a fit never saw.

    WORDS has commas between the words, or is @ and a file that lists them. INPUT is any text in
    which they occur, as for count.
    """
    if output is not None:
        check_archive_path(output)
        check_apart(output, [file, others["prior"], words[1:] if words[:1] == "@" else None])
        check_not_read(output, inputs, others)
    fit, asked = fit_of(bnglove.load(file, mmap=True), file), options.listed_words(words)
    reading = options.typed(others)
    prior_for = prior_source(taken(reading, options.PRETRAINED), progress)
    if reading and not inputs:
        raise click.UsageError(f"{options.as_flag(next(iter(reading)))} needs an INPUT to read.")

    check_not_saved(inputs)
    is_known = "tokenizer" in settings_in_use(fit.embedding.settings)
    if is_known and not reading.keys() & {*TOKENIZING, "tokenize_like"}:
        reading["tokenize_like"] = file
    reader = TextReader(reading)
    asked = [
        word if word in fit.embedding else spelled_as_tokens(reader.tokenizer, word)
        for word in asked
    ]
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    corpus = reader.read(inputs, **work) if inputs else None
    prior = prior_for(
        list(dict.fromkeys(asked if "prior" in fit.prior_trust else fit.words + asked))
    )

    inferred = fit.infer_vectors(asked, corpus, prior=prior, **work)
    rows = [
        {"query": word, "uses": int(uses), **each._asdict()}
        for word, uses in zip(inferred.words, inferred.uses, strict=True)
        for each in inferred.neighbours(word, topn, prob=prob)
    ]
    if output is not None:
        inferred.save(output)
    if as_json:
        print_json(rows)
    elif rows:
        cells = ([f"{x:.3f}" if isinstance(x, float) else str(x) for x in r.values()] for r in rows)
        print_rows([list(rows[0]), *cells])
