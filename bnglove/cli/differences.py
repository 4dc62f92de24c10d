"""`bnglove differences` and `bnglove trends`."""

import dataclasses
import datetime
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import bnglove
from bnglove import Differences, Explanation
from bnglove._utils.messages import printable
from bnglove._utils.settings import settings_in_use
from bnglove._utils.words import UnknownWordError
from bnglove.analysis.contexts import context_words
from bnglove.analysis.explanation import lines_of
from bnglove.analysis.results import Overview, ranked_columns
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
from bnglove.uncertainty.results import columns_of

_MOST_RATE_COLUMNS = 5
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
    click.option("--fdr", type=float, help="The false discovery rate.  [default: 0.05]"),
    click.option("--prob", type=float, help="Of the intervals.  [default: 0.9]"),
    options.under(
        Heading.RESULTS,
        options.topn_option(20, "How many discoveries to print."),
        click.option("--explain", metavar="WORDS", help="Also show why these words differ."),
        click.option("-o", "--output", metavar="CSV", help="Also save every word's row here."),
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
@click.option("--by", required=True, metavar="NAME", help="The column that holds the groups.")
@click.option(
    "--group",
    multiple=True,
    metavar="RULE",
    help="Make a group of some values of the --by column, as in 'good>=8' or 'left=Green|Red'. "
    "Repeat it for each group.",
)
@_shared_options
def differences(by: str, group: tuple[str, ...], **others: Any) -> None:
    """Find the words that groups of documents use differently.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    groups = [Condition.parse(each, "--group") for each in group]
    if len({each.name for each in groups}) == 1:
        raise ValueError(
            "give --group once for each of the groups to compare, such as good and bad"
        )
    _ask(bnglove.differences, by, groups, f"differences by {by}", **others)


@command(
    example="speeches.csv --column text --over year --report change.html",
    common="--over --column --language --independent --explain -o --report",
)
@click.option("--over", required=True, metavar="NAME", help="The column of numbers or dates.")
@_shared_options
def trends(over: str, **others: Any) -> None:
    """Find the words whose use has moved over time, and when each turned.

    INPUT is text, as for count. WORDS has commas between the words, or is @ and a file that lists
    them.
    """
    _ask(bnglove.trends, over, [], f"trends over {over}", **others)


def _ask(
    question: Callable[..., Differences],
    name: str,
    groups: Sequence[Condition],
    title: str,
    inputs: tuple[str, ...],
    topn: int,
    explain: str | None,
    output: str | None,
    report: str | None,
    pages: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    _check_files(inputs, output, report)
    reading = options.typed(others)
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    asking = taken(
        reading, ("independent", "adjust_for", "words", "min_count", "fdr", "prob", "seed")
    )
    asking |= taken(reading, ("subwords",))
    prior_for = prior_source(taken(reading, options.PRETRAINED), progress)
    explained = [] if explain is None else options.listed_words(explain)
    if "words" in asking:
        asking["words"] = options.listed_entries(asking["words"])
    if (saved := reading.pop("fit", None)) is not None:
        asking["fit"] = fit = fit_or_vectors(bnglove.load(saved, mmap=True), saved)
        is_known = "tokenizer" in settings_in_use(getattr(fit, "embedding", fit).settings)
        if is_known and not reading.keys() & {*TOKENIZING, "tokenize_like"}:
            reading["tokenize_like"] = saved

    columns = [name, *independent_columns(others["independent"]), *others["adjust_for"]]
    corpus = TextReader(reading | {"metadata": columns}).read(inputs, **work)
    if groups:
        order = "year" if reading.get("yearfirst") else reading.get("dayfirst")
        corpus = grouped_documents(corpus, name, groups, order)
    prior = prior_for(context_words(corpus) if others["pretrained"] else [])
    result = question(corpus, name, prior=prior, **asking, **work)
    if output is not None:
        every = ranked_columns(result)
        write_table(output, list(every), map(_plain, as_rows(every)))
    if report is not None:
        title = f"{Path(inputs[0]).name}: {title}" if len(inputs) == 1 else title.capitalize()
        bnglove.report.write_report(
            result, report, title=title, pages=pages, explain=explained, **work
        )

    explanations = list(_explanations(result, explained))
    if as_json:
        _print_as_json(result, explanations)
    else:
        _print_as_text(result, topn, explanations)


def _check_files(inputs: Sequence[str], output: str | None, report: str | None) -> None:
    check_not_saved(inputs)
    if output is not None:
        check_writable(output)
        check_table_path(output)
    if report is not None:
        check_report_path(report)
        check_installed()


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
    print_json(
        {
            "discoveries": result.discoveries,
            "words": _records(ranked_columns(result)),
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
    if lines := [_cells(record, result) for record in _records(columns)]:
        print_rows([list(lines[0]), *(list(line.values()) for line in lines)])
        click.echo()

    overview = Overview.of(result)
    left_out = ", ".join(f"{number:,} ({reason})" for reason, number in result.left_out.items())
    click.echo(f"Discoveries: {overview.found}. {printable(overview.on_untested)}")
    click.echo(f"Documents: {overview.n_documents:,}." + f" Left out: {left_out}." * bool(left_out))
    click.echo(f"Independent units: {printable(result.units)}.")
    if not result.discoveries and not is_chosen:
        closest = ", ".join(ranked_columns(result, _CLOSEST)["word"])
        click.echo(f"The closest, which chance can explain: {printable(closest)}.")
    if not result.discoveries:
        click.echo(overview.on_finding_nothing)
    for explanation in explanations:
        click.echo("\n" + "\n".join(map(printable, lines_of(explanation))))


def _cells(record: dict[str, Any], result: Differences) -> dict[str, str]:
    cells = {
        "word": record["word"],
        "distance": "{distance:.3f} ({low:.3f} to {high:.3f})".format(**record),
        "q": f"{record['q_value']:.2g}",
        "unusualness": f"{record['unusualness']:.1f}",
    }
    if "turning_point" in record:
        turned = "{turning_point} ({turning_low} to {turning_high})".format(**record)
        cells["turned"] = "" if record["turning_point"] is None else turned
    cells["uses"] = f"{record['frequency']:,}"
    if len(result.per_million) <= _MOST_RATE_COLUMNS:
        cells |= {f"{g}/million": f"{record[f'per_million_{g}']:,.0f}" for g in result.per_million}
    return cells
