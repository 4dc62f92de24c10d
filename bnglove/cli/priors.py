"""The options for priors from spelling and pretrained vectors, and `bnglove infer`."""

from collections.abc import Callable, Sequence
from typing import Any

import click

import bnglove
from bnglove import Embedding
from bnglove._utils.settings import settings_in_use
from bnglove.cli import options
from bnglove.cli.help import Heading, command
from bnglove.cli.outputs import check_apart, check_not_read
from bnglove.cli.printing import print_json, print_rows
from bnglove.cli.saved import fit_of, open_file, vectors_of
from bnglove.cli.texts import TOKENIZING, TextReader, check_not_saved, taken
from bnglove.io.archive import check_archive_path

PRETRAINED = ("prior", "pretrained")

_pretrained_options = options.under(
    Heading.PRIORS,
    click.option(
        "--prior",
        metavar="FILE",
        help="Pretrained vectors: a saved file, or one in the format of word2vec or GloVe.",
    ),
    click.option(
        "--pretrained",
        metavar="MODEL",
        help="Make those vectors with this Hugging Face model, which is downloaded.",
    ),
)
prior_options = options.under(
    Heading.PRIORS,
    click.option(
        "--subwords", is_flag=True, help="Let words that are spelled alike share evidence."
    ),
    _pretrained_options,
)


def prior_source(
    given: dict[str, Any], progress: bool | None
) -> Callable[[Sequence[str]], Embedding | None]:
    """Return what gives the pretrained vectors for some words. A bad file or model fails now."""
    if "prior" in given and "pretrained" in given:
        raise click.UsageError("Give --prior or --pretrained, not both.")
    if (model := given.get("pretrained")) is not None:
        Embedding.from_pretrained(model, ["word"], progress=False)
        return lambda words: Embedding.from_pretrained(model, words, progress=progress)
    file = given.get("prior")
    vectors = (
        None if file is None else vectors_of(open_file(file, None, None, "utf-8", None), file, None)
    )
    return lambda words: vectors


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
@_pretrained_options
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
    prior_for = prior_source(taken(reading, PRETRAINED), progress)
    if reading and not inputs:
        raise click.UsageError(f"{options.as_flag(next(iter(reading)))} needs an INPUT to read.")

    check_not_saved(inputs)
    is_known = "tokenizer" in settings_in_use(fit.embedding.settings)
    if is_known and not reading.keys() & {*TOKENIZING, "tokenize_like"}:
        reading["tokenize_like"] = file
    reader = TextReader(reading)
    asked = [word if word in fit.embedding else reader.tokenizer._spelled(word) for word in asked]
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
