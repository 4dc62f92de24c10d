"""`bnglove weat`, `bnglove axis` and `bnglove expand`."""

import datetime
from collections.abc import Sequence
from typing import Any

import click

import bnglove
from bnglove import Association, Fit, Scores
from bnglove._utils.extras import require
from bnglove.cli import options
from bnglove.cli.commands import Heading, command
from bnglove.cli.documents import TOKENIZING, TextReader, independent_columns
from bnglove.cli.files import check_apart, check_not_read, fit_of
from bnglove.cli.options import listed_words
from bnglove.cli.printing import print_json, print_rows
from bnglove.io.archive import REPORT_START
from bnglove.io.fields import write_table
from bnglove.io.writing import check_writable, replacing
from bnglove.posterior.tables import as_rows
from bnglove.uncertainty.results import columns_of, numbers_of

_result_options = options.under(
    Heading.RESULTS,
    click.option("--prob", type=float, default=0.9, help="Of the intervals.  [default: 0.9]"),
    click.option("-o", "--output", metavar="CSV", help="Also save every score here."),
    click.option("--plot", metavar="HTML", help="Also draw the scores here."),
    options.scaling_option,
    options.json_option,
)


def _words_option(*flags: str, description: str) -> options.Decorator:
    return click.option(*flags, required=True, metavar="WORDS", help=description)


@command(
    example="my.fit -x rose,lily -y ant,wasp -a love,peace -b hate,war", common="-x -y -a -b --plot"
)
@click.argument("file")
@_words_option("-x", description="The first targets, such as flowers.")
@_words_option("-y", description="The second targets, such as insects.")
@_words_option("-a", description="The first attributes, such as pleasant words.")
@_words_option("-b", description="The second attributes, such as unpleasant words.")
@_result_options
@options.seed_option
def weat(file: str, x: str, y: str, a: str, b: str, prob: float, seed: int, **others: Any) -> None:
    """Test whether X lies nearer to A, and Y to B.

    FILE is a fit. WORDS has commas between the words, or is @ and a file that lists them.
    """
    fit, how = _open(file, [x, y, a, b], others)
    result = fit.weat(*map(listed_words, (x, y, a, b)), prob=prob, seed=seed, **how)
    _finish(result, result.scores, None, others)
    if not others["as_json"]:
        click.echo(
            f"\nEffect size {result._described()}. Permutation p-value {result.p_value:.2g}."
        )


@command(
    example="my.fit --positive good,great --negative bad,awful",
    common="--positive --negative --words --by --column --plot",
)
@click.argument("file")
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@_words_option("--positive", description="Words for the high end, such as good,great.")
@_words_option("--negative", description="Words for the low end, such as bad,awful.")
@click.option("--words", metavar="WORDS", help="The words to score.  [default: all]")
@click.option("--by", metavar="NAME", help="Score groups of documents, such as years.")
@options.independent_option
@click.option(
    "-n",
    "--topn",
    type=options.POSITIVE,
    default=10,
    metavar="N",
    help="Of all the words, how many to show at each end.  [default: 10]",
)
@_result_options
@options.text_options
@options.seed_option
def axis(
    file: str,
    inputs: tuple[str, ...],
    positive: str,
    negative: str,
    words: str | None,
    by: str | None,
    independent: str | list[str] | None,
    topn: int,
    prob: float,
    seed: int,
    **others: Any,
) -> None:
    """Score words, or the documents of INPUT, on an axis between two sets of words.

    FILE is a fit. INPUT is tokenised as its text was. WORDS has commas between the words, or is @
    and a file that lists them.
    """
    typed = {
        k: v
        for k, v in options.typed(others).items()
        if k not in ("output", "plot", "scaling", "as_json")
    }
    if inputs and words is not None:
        raise click.UsageError("Give either --words or documents, not both.")
    if not inputs and (typed or by is not None or independent is not None):
        raise click.UsageError("The options of documents need an INPUT.")
    for path in filter(None, (others["output"], others["plot"])):
        check_not_read(path, inputs, others)
    fit, how = _open(file, [positive, negative, words or ""], others)
    line = fit.axis(listed_words(positive), listed_words(negative), seed=seed, **how)
    if not inputs:
        scores = line.score_words(None if words is None else listed_words(words), prob=prob)
        _finish(scores, scores, topn if words is None else None, others)
        return

    is_known = "tokenizer" in fit.model.counts.settings.get("corpus", {})
    if is_known and not typed.keys() & {*TOKENIZING, "tokenize_like"}:
        typed["tokenize_like"] = file
    corpus = TextReader(
        typed | {"metadata": [*filter(None, [by]), *independent_columns(independent)]}
    ).read(inputs)
    scores = line.score_documents(corpus, by, independent=independent, prob=prob)
    _finish(scores, scores, None, others)


@command(example="my.fit angry furious -o anger.csv", common="-n -o")
@click.argument("file")
@click.argument("words", nargs=-1, required=True, metavar="WORDS...")
@click.option(
    "-n",
    "--topn",
    type=options.POSITIVE,
    default=20,
    metavar="N",
    help="How many to suggest.  [default: 20]",
)
@_result_options
def expand(file: str, words: tuple[str, ...], topn: int, prob: float, **others: Any) -> None:
    """Suggest more words for a dictionary, each with its probability of belonging in the list.

    FILE is a fit. WORDS are the seed words, or @ and a file that lists them.
    """
    fit, how = _open(file, words, others)
    scores = fit.expand(
        [word for each in words for word in listed_words(each)], topn, prob=prob, **how
    )
    _finish(scores, scores, None, others)


def _open(file: str, lists: Sequence[str], others: dict[str, Any]) -> tuple[Fit, dict[str, Any]]:
    """Check the outputs. Return the fit, and the scaling if one was typed."""
    read = [file, *(each[1:] for each in lists if each.startswith("@"))]
    for name in filter(others.get, ("output", "plot")):
        check_writable(others[name])
        check_apart(others[name], [*read, others["output"] if name == "plot" else None])
    if others["plot"]:
        require("plotly", "report")
    how = {"scaling": others["scaling"]} if others["scaling"] else {}
    return fit_of(bnglove.load(file, mmap=True), file), how


def _finish(
    result: Scores | Association, scores: Scores, at_each_end: int | None, others: dict[str, Any]
) -> None:
    """Write the files, and print the scores."""
    columns = columns_of(scores)
    rows = [
        [cell.isoformat() if isinstance(cell, datetime.date) else cell for cell in row]
        for row in as_rows(columns)
    ]
    if others["output"]:
        write_table(others["output"], list(columns), rows)
    if others["plot"]:
        page = bnglove.report.plot_scores(result).to_html(full_html=False)
        with replacing(others["plot"]) as stream:
            stream.write(REPORT_START + b'\n<meta charset="utf-8">\n' + page.encode())

    if at_each_end is not None and len(rows) > 2 * at_each_end:
        rows = rows[:at_each_end] + rows[-at_each_end:]
    if others["as_json"]:
        summary = numbers_of(result) if isinstance(result, Association) else {}
        listed = [dict(zip(columns, row, strict=True)) for row in rows]
        print_json(
            summary | {"scores": listed, "missing": result.missing, "settings": result.settings}
        )
    else:
        print_rows([list(columns), *([str(row[0]), *map(_shown, row[1:])] for row in rows)])


def _shown(cell: object) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)
