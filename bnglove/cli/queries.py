"""The commands that query saved vectors: `similar`, `infer`, `weat`, `axis` and `expand`."""

import datetime
from typing import Any

import click

import bnglove
from bnglove import Association, Embedding, Fit, GroupScores, Scores
from bnglove._utils.settings import settings_in_use
from bnglove.cli import options
from bnglove.cli.answers import records_of
from bnglove.cli.commands import Heading, command, print_json, print_rows
from bnglove.cli.documents import (
    TOKENIZING,
    TextReader,
    check_not_saved,
    independent_columns,
    taken,
)
from bnglove.cli.files import (
    fit_of,
    open_file,
    prior_source,
    vectors_of,
)
from bnglove.cli.options import listed_entries
from bnglove.corpus.entries import Vocabulary
from bnglove.embedding.queries import word_index
from bnglove.io.archive import check_archive_path
from bnglove.io.fields import check_table_path, write_table
from bnglove.io.writing import check_writable
from bnglove.posterior.tables import as_rows
from bnglove.report.plots import check_plot_path, write_plot
from bnglove.uncertainty.results import columns_of, described, numbers_of

_result_options = options.under(
    Heading.RESULTS,
    click.option("--prob", type=float, default=0.9, help="Of the intervals.  [default: 0.9]"),
    click.option("-o", "--output", metavar="CSV", help="Also save every score here."),
    click.option("--plot", metavar="PATH", help="Also draw them, as HTML, PNG, PDF or SVG."),
    options.scaling_option,
    options.json_option,
)


@command(example="my.fit cat dog -n 5", common="-n --analogy")
@options.file_options
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@options.topn_option(10, "How many to list.")
@click.option("--analogy", is_flag=True, help="Complete three words: A is to B as C is to what?")
@click.option("--prob", type=float, help="The probability of a fit's intervals.  [default: 0.9]")
@options.scaling_option
@options.threads_option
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
    threads: int | None,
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
        fit = fit_of(content, file, threads)
        by_word = fit.neighbours(words, topn, **given, threads=threads)
        found = [[each._asdict() for each in by_word[word]] for word in words]
    else:
        vectors = vectors_of(content, file, others["scaling"])
        if analogy:
            a, b, c = words
            words, pairs = (f"{b} - {a} + {c}",), [vectors.analogy(a, b, c, topn)]
        else:
            pairs = vectors.most_similar_batch(words, topn, threads=threads)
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
@options.topn_option(10, "How many to list.")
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
    fit, asked = fit_of(bnglove.load(file, mmap=True), file, threads), options.listed_words(words)
    reading = options.typed(others)
    if reading.get("pretrained", "") == fit.settings.get("pretrained_model"):
        for name in fit.settings.keys() & options.MODEL_OPTIONS:
            reading.setdefault(name, fit.settings[name])
    prior_for = prior_source(taken(reading, options.PRETRAINED), progress)
    if reading and not inputs:
        raise click.UsageError(f"{options.as_flag(next(iter(reading)))} needs an INPUT to read.")

    check_not_saved(inputs)
    is_known = "tokenizer" in settings_in_use(fit.embedding.settings)
    if is_known and not reading.keys() & {*TOKENIZING, "tokenize_like"}:
        reading["tokenize_like"] = file
    reader = TextReader(reading)
    asked = list(map(Vocabulary(word_index(fit.embedding), reader.tokenizer).spelling, asked))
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
@options.threads_option
def weat(file: str, x: str, y: str, a: str, b: str, prob: float, seed: int, **others: Any) -> None:
    """Test whether X lies nearer to A, and Y to B.

    FILE is a fit. WORDS has commas between the words, or is @ and a file that lists them.
    """
    fit, how = _open(file, others)
    result = fit.weat(*map(listed_entries, (x, y, a, b)), prob=prob, seed=seed, **how)
    _finish(result, result.scores, None, others)
    if not others["as_json"]:
        click.echo(f"\nEffect size {described(result)}.")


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
@options.topn_option(10, "Of all the words, how many to show at each end.")
@_result_options
@options.text_options
@options.seed_option
@options.threads_option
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
    threads: int | None,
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
    fit, how = _open(file, others | {"threads": threads})
    line = fit.axis(listed_entries(positive), listed_entries(negative), seed=seed, **how)
    if not inputs:
        scores = line.score_words(
            None if words is None else listed_entries(words), prob=prob, threads=threads
        )
        _finish(scores, scores, topn if words is None else None, others)
        return

    is_known = "tokenizer" in fit.model.counts.settings.get("corpus", {})
    if is_known and not typed.keys() & {*TOKENIZING, "tokenize_like"}:
        typed["tokenize_like"] = file
    corpus = TextReader(
        typed | {"metadata": [*filter(None, [by]), *independent_columns(independent)]}
    ).read(inputs, threads=threads)
    scores = line.score_documents(corpus, by, independent=independent, prob=prob, threads=threads)
    _finish(scores, scores, None, others)


@command(example="my.fit angry furious -o anger.csv", common="-n -o")
@click.argument("file")
@click.argument("words", nargs=-1, required=True, metavar="WORDS...")
@options.topn_option(20, "How many to suggest.")
@_result_options
@options.threads_option
def expand(file: str, words: tuple[str, ...], topn: int, prob: float, **others: Any) -> None:
    """Suggest more words for a dictionary, each with its probability of belonging in the list.

    FILE is a fit. WORDS are the seed words, or @ and a file that lists them.
    """
    fit, how = _open(file, others)
    scores = fit.expand(
        [word for each in words for word in listed_entries(each)], topn, prob=prob, **how
    )
    _finish(scores, scores, None, others)


def _open(file: str, others: dict[str, Any]) -> tuple[Fit, dict[str, Any]]:
    """Check the outputs. Return the fit, and the scaling if one was typed."""
    if others["output"]:
        check_writable(others["output"])
        check_table_path(others["output"])
    if others["plot"]:
        check_plot_path(others["plot"])
    how = {"scaling": others["scaling"]} if others["scaling"] else {}
    return fit_of(bnglove.load(file, mmap=True), file, others["threads"]), how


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
        write_plot(result, others["plot"])

    if at_each_end is not None and len(rows) > 2 * at_each_end:
        rows = rows[:at_each_end] + rows[-at_each_end:]
    if others["as_json"]:
        summary: dict[str, Any] = numbers_of(result) if isinstance(result, Association) else {}
        listed = [dict(zip(columns, row, strict=True)) for row in rows]
        if isinstance(scores, GroupScores):
            summary["contrasts"] = records_of(columns_of(scores.contrasts))
        print_json(
            summary | {"scores": listed, "missing": result.missing, "settings": result.settings}
        )
        return
    _print_scores(columns, rows)
    if isinstance(scores, GroupScores) and len(scores.contrasts):
        click.echo()
        _print_scores(columns := columns_of(scores.contrasts), list(as_rows(columns)))


def _print_scores(columns: dict[str, Any], rows: list[Any]) -> None:
    def shown(name: str, cell: object) -> str:
        form = ".2g" if name in ("p_value", "q_value") else ".3f"
        return f"{cell:{form}}" if isinstance(cell, float) else str(cell)

    names = list(columns)
    print_rows([names, *([str(row[0]), *map(shown, names[1:], row[1:])] for row in rows)])
