"""`bnglove differences` and `bnglove trends`."""

import dataclasses
import datetime
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import click

import bnglove
from bnglove import Differences, Explanation
from bnglove._utils.messages import printable
from bnglove._utils.settings import settings_in_use
from bnglove._utils.words import UnknownWordError
from bnglove.analysis.answer import ranked_columns
from bnglove.analysis.contexts import context_words
from bnglove.analysis.explanation import lines_of
from bnglove.analysis.results import Overview
from bnglove.cli import options
from bnglove.cli.commands import Heading, command, print_json, print_rows, warn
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
from bnglove.io.fields import check_table_path, write_table
from bnglove.io.writing import check_writable
from bnglove.posterior.tables import as_rows
from bnglove.report.page import MOST_PAGES, check_installed, check_report_path
from bnglove.report.plots import check_plot_path
from bnglove.uncertainty.results import columns_of

_RATE, _MOST_RATE_COLUMNS = "per_million_", 5
_CLOSEST = 10

_shared_options = options.together(
    click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
    options.independent_option,
    click.option(
        "--adjust-for",
        multiple=True,
        metavar="NAME",
        help="A column whose effect is removed first. Repeatable.",
    ),
    click.option("--words", metavar="WORDS", help="The words or phrases to test.  [default: all]"),
    options.number_option("--min-count", "Test the words with this many uses.  [default: 20]"),
    click.option("--fit", metavar="FILE", help="Describe contexts with these saved vectors."),
    options.prior_options,
    options.under(
        Heading.RESULTS,
        click.option("--fdr", type=float, help="The false discovery rate.  [default: 0.05]"),
        click.option("--prob", type=float, help="Of the intervals.  [default: 0.9]"),
        options.topn_option(20, "How many discoveries to print."),
        click.option("--explain", metavar="WORDS", help="Also show why these words differ."),
        click.option("-o", "--output", metavar="CSV", help="Also save every word's row here."),
        click.option("--report", metavar="HTML", help="Also write a report here."),
        click.option(
            "--plot",
            metavar="FILE",
            help="Also draw the words of --explain, or else all words, as PNG, PDF, SVG or HTML.",
        ),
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


_group_option = click.option(
    "--group",
    multiple=True,
    metavar="RULE",
    help="Make a group of some values of the --by column, as in 'good>=8' or 'left=Green|Red'. "
    "Repeat it for each group.",
)


@command(
    example="speeches.csv --column text --by party --report parties.html",
    common="--by --column --language --independent --explain -o --report",
)
@click.option("--by", required=True, metavar="NAME", help="The column that holds the groups.")
@_group_option
@_shared_options
def differences(by: str, **others: Any) -> None:
    """Find the words that groups of documents use differently.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    _ask(bnglove.differences, {"by": by}, **others)


@command(
    example="speeches.csv --column text --over year --report change.html",
    common="--over --column --language --independent --explain -o --report",
)
@click.option("--over", required=True, metavar="NAME", help="The column of numbers or dates.")
@options.periods_option
@click.option("--by", metavar="NAME", help="Test whether this column's groups drew apart.")
@_group_option
@_shared_options
def trends(over: str, by: str | None, **others: Any) -> None:
    """Find the words whose use has moved over time, and when each turned.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    _ask(bnglove.trends, {"over": over} | ({} if by is None else {"by": by}), **others)


def _ask(
    question: Callable[..., Differences],
    compared: dict[str, str],
    group: tuple[str, ...],
    inputs: tuple[str, ...],
    topn: int,
    explain: str | None,
    output: str | None,
    report: str | None,
    plot: str | None,
    pages: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    groups = [Condition.parse(each, "--group") for each in group]
    if groups and "by" not in compared:
        raise click.UsageError("--group needs --by.")
    if len({each.name for each in groups}) == 1:
        raise ValueError(
            "give --group once for each of the groups to compare, such as good and bad"
        )
    _check_files(inputs, output, report, plot)
    reading = options.typed(others)
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    asking = taken(
        reading, ("independent", "adjust_for", "words", "min_count", "fdr", "prob", "seed")
    )
    asking |= taken(reading, ("subwords", "periods"))
    prior_for = prior_source(taken(reading, options.PRETRAINED), progress)
    explained = [] if explain is None else options.listed_words(explain)
    if "words" in asking:
        asking["words"] = options.listed_entries(asking["words"])
    if (saved := reading.pop("fit", None)) is not None:
        asking["fit"] = fit = fit_or_vectors(bnglove.load(saved, mmap=True), saved)
        is_known = "tokenizer" in settings_in_use(getattr(fit, "embedding", fit).settings)
        if is_known and not reading.keys() & {*TOKENIZING, "tokenize_like"}:
            reading["tokenize_like"] = saved

    columns = [
        *compared.values(),
        *independent_columns(others["independent"]),
        *others["adjust_for"],
    ]
    corpus = TextReader(reading | {"metadata": columns}).read(inputs, **work)
    if groups:
        order = "year" if reading.get("yearfirst") else reading.get("dayfirst")
        corpus = grouped_documents(corpus, compared["by"], groups, order)
    prior = prior_for(context_words(corpus) if others["pretrained"] else [])
    result = question(corpus, **compared, prior=prior, **asking, **work)
    if output is not None:
        every = ranked_columns(result)
        write_table(output, list(every), map(_plain, as_rows(every)))
    if report is not None:
        title = " ".join([question.__name__, *chain(*compared.items())])
        title = f"{Path(inputs[0]).name}: {title}" if len(inputs) == 1 else title.capitalize()
        bnglove.report.write_report(
            result, report, title=title, pages=pages, explain=explained, **work
        )

    explanations = list(_explanations(result, explained))
    if plot is not None:
        bnglove.report.write_plot(explanations or result, plot)
    if as_json:
        _print_as_json(result, explanations)
    else:
        _print_as_text(result, topn, explanations)


def _check_files(
    inputs: Sequence[str], output: str | None, report: str | None, plot: str | None
) -> None:
    check_not_saved(inputs)
    if output is not None:
        check_writable(output)
        check_table_path(output)
    if report is not None:
        check_report_path(report)
        check_installed()
    if plot is not None:
        check_plot_path(plot)


def _explanations(result: Differences, words: list[str]) -> Iterator[Explanation]:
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


def _plain(value: Any) -> Any:
    """Return dates as text, and named tuples as dicts, at any depth."""
    if isinstance(value, bnglove.Scores):
        return _records(columns_of(value))
    if hasattr(value, "_asdict") or isinstance(value, dict):
        items = value.items() if isinstance(value, dict) else value._asdict().items()
        return {str(key): _plain(each) for key, each in items}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.isoformat() if isinstance(value, datetime.date) else value


def _records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, _plain(row), strict=True)) for row in as_rows(columns)]


def _public(explanation: Explanation) -> dict[str, Any]:
    return {name: value for name, value in vars(explanation).items() if not name.startswith("_")}


def _print_as_json(result: Differences, explanations: list[Explanation]) -> None:
    columns = ranked_columns(result)
    print_json(
        {
            "discoveries": result.discoveries,
            "words": _records(columns),
            "contrasts": _plain(result.contrasts) if "pairs" in columns else None,
            "explanations": [_plain(_public(each)) for each in explanations],
            "untested": result.untested,
            "left_out": result.left_out,
            "units": result.units,
            "method": result.method,
            "references": result.references,
            "settings": result.settings,
        }
    )


def _print_as_text(result: Differences, topn: int, explanations: list[Explanation]) -> None:
    is_chosen = result.settings["words"] is not None
    columns = ranked_columns(result, None if is_chosen else min(topn, len(result.discoveries)))
    if lines := [_cells(record) for record in _records(columns)]:
        print_rows([list(lines[0]), *(list(line.values()) for line in lines)])
        click.echo()

    overview = Overview.of(result)
    left_out = ", ".join(f"{number:,} ({reason})" for reason, number in result.left_out.items())
    click.echo(f"Discoveries: {overview.found}. {printable(overview.on_untested)}")
    if result.discoveries:
        click.echo(f"Of those, {result.within_topics.count(True):,} also hold within topics.")
    click.echo(f"Documents: {overview.n_documents:,}." + f" Left out: {left_out}." * bool(left_out))
    click.echo(f"Independent units: {printable(result.units)}.")
    if not result.discoveries and not is_chosen:
        closest = ", ".join(ranked_columns(result, _CLOSEST)["word"])
        click.echo(f"The closest, which chance can explain: {printable(closest)}.")
    if not result.discoveries:
        click.echo(overview.on_finding_nothing)
    for explanation in explanations:
        click.echo("\n" + "\n".join(map(printable, lines_of(explanation))))


def _cells(record: dict[str, Any]) -> dict[str, str]:
    cells = {
        "word": "+ " * bool(record["goes_with"])
        + record["word"]
        + " (name)" * bool(record["is_name"]),
        "shrunk": f"{record['shrunk_distance']:.3f}",
        "distance": "{distance:.3f} ({low:.3f} to {high:.3f})".format(**record),
        "q": f"{record['q_value']:.2g}",
        "within topics": {True: "yes", False: "no", None: ""}[record["within_topics"]],
    }
    if "turning_point" in record:
        turned = "{turning_point} ({turning_low} to {turning_high})".format(**record)
        cells["turned"] = "" if record["turning_point"] is None else turned
    cells["uses"] = f"{record['frequency']:,}"
    rates = {name.removeprefix(_RATE): record[name] for name in record if name.startswith(_RATE)}
    if len(rates) <= _MOST_RATE_COLUMNS:
        cells |= {f"{group}/million": f"{rate:,.0f}" for group, rate in rates.items()}
    return cells | {name: record[name] or "" for name in ("phrase", "pairs") if name in record}
