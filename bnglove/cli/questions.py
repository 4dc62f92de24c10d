"""The commands that ask a question: `differences`, `trends`, `keyness` and the like."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import bnglove
from bnglove import Answer, Explanation
from bnglove._utils.settings import settings_in_use
from bnglove._utils.words import UnknownWordError
from bnglove.analysis.answer import ranked_columns
from bnglove.analysis.contexts import context_words
from bnglove.cli import options
from bnglove.cli.answers import print_as_json, print_as_text, save_columns
from bnglove.cli.commands import Heading, command, warn
from bnglove.cli.documents import (
    TOKENIZING,
    Condition,
    TextReader,
    check_not_saved,
    grouped_documents,
    independent_columns,
    taken,
)
from bnglove.cli.files import fit_or_vectors, prior_source
from bnglove.corpus.metadata import ORIGINAL_NUMBER
from bnglove.io.archive import check_archive_path
from bnglove.io.fields import check_table_path
from bnglove.io.writing import check_writable
from bnglove.report.page import MOST_PAGES, check_installed, check_report_path
from bnglove.report.plots import check_plot_path
from bnglove.uncertainty.results import columns_of

_LISTS = ("words", "positive", "negative")
_PLAIN = ("by", "over", "periods", "independent", "adjust_for", "min_count", "fdr", "prob", "seed")


def _group_options(is_required: bool = False) -> options.Decorator:
    return options.under(
        Heading.COMPARING,
        click.option(
            "--by", required=is_required, metavar="NAME", help="The column that holds the groups."
        ),
        click.option(
            "--group",
            multiple=True,
            metavar="RULE",
            help="Make a group of some values of the --by column, as in 'good>=8' or "
            "'left=Green|Red'. Repeat it for each group.",
        ),
    )


def _time_options(is_required: bool = False) -> options.Decorator:
    description = "The column of numbers or dates."
    over = click.option("--over", required=is_required, metavar="NAME", help=description)
    return options.under(Heading.COMPARING, over, options.periods_option)


def _table_option(*flags: str, holding: str) -> options.Decorator:
    option = click.option(*flags, metavar="CSV", help=f"Also save {holding} here.")
    return options.under(Heading.RESULTS, option)


def _words_option(flag: str, description: str, is_required: bool = False) -> options.Decorator:
    return click.option(
        flag, multiple=True, required=is_required, metavar="WORDS", help=description
    )


def _entries(typed: Sequence[str]) -> list[Any]:
    return [entry for each in typed for entry in options.listed_entries(each)]


_vector_options = options.together(
    click.option("--fit", metavar="FILE", help="Describe contexts with these saved vectors."),
    options.prior_options,
)
_contrasts_option = _table_option("--contrasts", holding="each word's contrasts")


def _shared_options(min_count: int = 20) -> options.Decorator:
    return options.together(
        click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
        options.independent_option,
        click.option(
            "--adjust-for",
            multiple=True,
            metavar="NAME",
            help="A column whose effect is removed first. Repeatable.",
        ),
        _words_option("--words", "The words or phrases to test.  [default: all]"),
        options.number_option(
            "--min-count", f"Test the words with this many uses.  [default: {min_count}]"
        ),
        click.option("--fdr", type=float, help="The false discovery rate.  [default: 0.05]"),
        click.option("--prob", type=float, help="Of the intervals.  [default: 0.9]"),
        options.under(
            Heading.RESULTS,
            options.topn_option(20, "How many discoveries to print."),
            _words_option("--explain", "Also show why these words differ."),
            _table_option("-o", "--output", holding="every word's row"),
            click.option(
                "--plot",
                metavar="PATH",
                help="Also draw the result, or the words of --explain, as PNG, PDF, SVG or HTML.",
            ),
            click.option("--report", metavar="HTML", help="Also write a report here."),
            click.option(
                "--pages",
                type=click.IntRange(min=0),
                default=MOST_PAGES,
                metavar="N",
                help=f"The most words that get a page in the report.  [default: {MOST_PAGES}]",
            ),
        ),
        options.text_options,
        options.seed_option,
        options.threads_option,
        options.progress_option,
        options.json_option,
    )


@command(
    example="speeches.csv --column text --by party --report parties.html",
    common="--by --column --language --independent --explain -o --report",
)
@_group_options(is_required=True)
@_vector_options
@_shared_options()
def differences(**given: Any) -> None:
    """Find the words that groups of documents use differently.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    _ask(bnglove.differences, **given)


@command(
    example="speeches.csv --column text --over year --report change.html",
    common="--over --column --language --independent --explain -o --report",
)
@_time_options(is_required=True)
@_group_options()
@_vector_options
@_shared_options()
def trends(**given: Any) -> None:
    """Find the words whose use has moved over time, and when each turned.

    With --by, find those in whose use the groups drew apart. INPUT is text, as for count. WORDS has
    commas between the words, or is @ and a file that lists them.
    """
    _ask(bnglove.trends, **given)


@command(
    example="speeches.csv --column text --by party --plot parties.pdf",
    common="--by --over --column --language -o --plot --report",
)
@_group_options()
@_time_options()
@_shared_options()
@_contrasts_option
def keyness(**given: Any) -> None:
    """Find the words that a group or a period uses more or less often than the rest.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    _ask(bnglove.keyness, **given)


@command(
    example="novels.csv --words nurse --positive she,her --negative he,his --over year",
    common="--words --positive --negative --by --over --column --plot",
)
@_words_option("--positive", "Words for the axis's high end.", is_required=True)
@_words_option("--negative", "Words for its low end.", is_required=True)
@options.under(
    Heading.COMPARING,
    _words_option("-x", "With -y, give WEAT's effect size for these targets."),
    _words_option("-y", "The targets that are expected at the low end."),
)
@_group_options()
@_time_options()
@_vector_options
@_shared_options(min_count=100)
@_table_option("--scores", holding="each word's place in each group and period")
@_contrasts_option
def associations(x: tuple[str, ...], y: tuple[str, ...], **given: Any) -> None:
    """Place words on an axis by group or over time, and test whether their places differ.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    if not x and not y:
        _ask(bnglove.associations, **given)
        return
    if not x or not y or given["words"]:
        raise click.UsageError("-x and -y go together, and in place of --words.")
    first, second = _entries(x), _entries(y)

    def weat(corpus: Any, **asking: Any) -> Answer:
        return bnglove.associations(corpus, first + second, **asking).weat(first, second)

    _ask(weat, **given)


@command(
    example="speeches.csv --column text --over year --explain security --report senses.html",
    common="--words --by --over --column --explain -o --report",
)
@_group_options()
@_time_options()
@_vector_options
@_shared_options(min_count=100)
@_table_option("--shares", holding="each sense's share in each group and period")
@options.under(
    Heading.RESULTS,
    click.option("--save", metavar="FILE", help="Also save the senses, for use on new text."),
)
def senses(**given: Any) -> None:
    """Find each word's senses, and whether groups or times differ in their shares.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    if given["save"] is not None:
        check_archive_path(given["save"])
    _ask(bnglove.senses, **given)


def _ask(
    question: Callable[..., Answer],
    inputs: tuple[str, ...],
    topn: int,
    explain: tuple[str, ...],
    output: str | None,
    plot: str | None,
    report: str | None,
    pages: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    scores: str | None = None,
    contrasts: str | None = None,
    shares: str | None = None,
    save: str | None = None,
    **others: Any,
) -> None:
    _check_files(inputs, [output, scores, contrasts, shares], plot, report)
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    explained = [word for each in explain for word in options.listed_words(each)]
    result = _answer(question, inputs, others, work)

    if output is not None:
        save_columns(output, ranked_columns(result))
    for path, name in ((scores, "scores"), (contrasts, "contrasts"), (shares, "shares")):
        if path is not None:
            save_columns(path, columns_of(getattr(result, name)))
    if save is not None and isinstance(result, bnglove.Senses):
        result.save(save)
    if report is not None:
        compared = (f"{name} {others[name]}" for name in ("over", "by") if others.get(name))
        title = " ".join([type(result).__name__.lower(), *compared])
        title = f"{Path(inputs[0]).name}: {title}" if len(inputs) == 1 else title.capitalize()
        bnglove.report.write_report(
            result, report, title=title, pages=pages, explain=explained, **work
        )
    explanations = list(_explanations(result, explained))
    if plot is not None:
        bnglove.report.write_plot(explanations or result, plot)
    if as_json:
        print_as_json(result, explanations)
    else:
        print_as_text(result, topn, explanations)


def _answer(
    question: Callable[..., Answer], inputs: Sequence[str], given: dict[str, Any], work: Any
) -> Answer:
    """Read the text, and ask."""
    reading = options.typed(given)
    asking = taken(reading, (*_PLAIN, "subwords"))
    asking |= {name: _entries(each) for name, each in taken(reading, _LISTS).items()}
    compared = [asking[name] for name in ("by", "over") if name in asking]
    if not compared and question is not bnglove.senses:
        raise click.UsageError("Say what to compare, with --by or --over.")
    groups = [Condition.parse(each, "--group") for each in reading.pop("group", ())]
    if groups and ("by" not in asking or len({each.name for each in groups}) == 1):
        raise ValueError(
            "give --group once for each of the groups to compare, such as good and bad, and --by"
        )
    prior_for = prior_source(taken(reading, options.PRETRAINED), work["progress"])
    if (saved := reading.pop("fit", None)) is not None:
        asking["fit"] = fit = fit_or_vectors(bnglove.load(saved, mmap=True), saved)
        is_known = "tokenizer" in settings_in_use(getattr(fit, "embedding", fit).settings)
        if is_known and not reading.keys() & {*TOKENIZING, "tokenize_like"}:
            reading["tokenize_like"] = saved

    columns = [*compared, *independent_columns(given["independent"]), *given["adjust_for"]]
    corpus = TextReader(reading | {"metadata": columns}).read(inputs, **work)
    if groups:
        order = "year" if reading.get("yearfirst") else reading.get("dayfirst")
        corpus = grouped_documents(corpus, asking["by"], groups, order)
    if "prior" in given:
        asking["prior"] = prior_for(context_words(corpus) if given["pretrained"] else [])
    return question(corpus, **asking, **work)


def _check_files(
    inputs: Sequence[str], tables: list[str | None], plot: str | None, report: str | None
) -> None:
    check_not_saved(inputs)
    for table in tables:
        if table is not None:
            check_writable(table)
            check_table_path(table)
    if plot is not None:
        check_plot_path(plot)
    if report is not None:
        check_report_path(report)
        check_installed()


def _explanations(result: Answer, words: list[str]) -> Iterator[Explanation]:
    for word in words:
        try:
            yield _renumbered(result.explain(word))
        except (ValueError, UnknownWordError) as error:
            warn(error)  # the other results are still worth printing


def _renumbered(explanation: Explanation) -> Explanation:
    """Give each passage its document's number in the input, if --where chose among them."""
    passages = {
        group: [
            each._replace(document=each.metadata.pop(ORIGINAL_NUMBER, each.document))
            for each in listed
        ]
        for group, listed in explanation.passages.items()
    }
    return dataclasses.replace(explanation, passages=passages)
