"""`bnglove passages` and `bnglove phrases`, which look at a text and fit nothing."""

import datetime
import math
from typing import Any

import click

import bnglove
from bnglove import Passage
from bnglove._utils.messages import printable
from bnglove.cli import options
from bnglove.cli.commands import command, print_json, print_rows
from bnglove.cli.documents import TextReader, check_not_saved
from bnglove.corpus.documents import named_metadata
from bnglove.corpus.metadata import ORIGINAL_NUMBER
from bnglove.io.fields import check_table_path, write_table
from bnglove.io.writing import check_writable

_HEADER = "phrase", "count", "score"


@command(
    example="speeches.csv liberty --column text --metadata year",
    common="-n --all --window --metadata --column",
)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.argument("word")
@options.topn_option(10, "How many to show.")
@click.option("--all", "shows_all", is_flag=True, help="Show every use.")
@click.option(
    "--window",
    type=click.IntRange(min=0),
    default=10,
    metavar="N",
    help="Tokens on each side.  [default: 10]",
)
@click.option("--metadata", multiple=True, metavar="NAME", help="A column to show too. Repeatable.")
@options.text_options
@options.threads_option
@options.progress_option
@options.json_option
def passages(
    inputs: tuple[str, ...],
    word: str,
    topn: int,
    shows_all: bool,
    window: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Show where WORD is used, with each document's number.

    INPUT is text, as for count. The uses that are shown are evenly spaced among all of them.
    """
    check_not_saved(inputs)
    corpus = TextReader(options.typed(others)).read(inputs, threads=threads, progress=progress)
    numbers = corpus.metadata.pop(ORIGINAL_NUMBER, None)
    found = corpus.passages(options.as_entry(word), None if shows_all else topn, window=window)
    shown = [p if numbers is None else p._replace(document=int(numbers[p.document])) for p in found]

    if as_json:
        rows = [each._asdict() | {"metadata": _plain(each)} for each in shown]
        print_json(
            {
                "word": found.settings["word"],
                "n_uses": found.n_uses,
                "matched": found.matched,
                "passages": rows,
            }
        )
        return
    # A file or a folder that all the documents share says nothing.
    names = [
        name
        for name, values in named_metadata(corpus).items()
        if name not in ("file", "folder") or (values != values[0]).any()
    ]
    print_rows(
        [
            ["document", *names, "passage"],
            *(
                [str(p.document), *(_shown(_plain(p)[name]) for name in names), str(p)]
                for p in shown
            ),
        ]
    )
    click.echo(f"{len(found):,} of {found.n_uses:,} uses.")


def _plain(passage: Passage) -> dict[str, Any]:
    """Return the metadata as JSON can hold it."""
    items = passage.metadata.items()
    return {
        k: value.isoformat() if isinstance(value, datetime.date) else value for k, value in items
    }


def _shown(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value)


@command(example="texts/ -o phrases.csv", common="-o -n --min-count --column")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "-o", "--output", metavar="CSV", help="Save them all here, to edit and give as --phrases."
)
@options.topn_option(20, "How many to show.")
@options.number_option("--min-count", "The fewest times that a phrase occurs.  [default: 5]")
@click.option("--threshold", type=float, help="The score to pass.  [default: 10, or 0.5 for npmi]")
@click.option("--scoring", type=click.Choice(["default", "npmi"]), help="As in gensim.")
@options.text_options
@options.threads_option
@options.progress_option
@options.json_option
def phrases(
    inputs: tuple[str, ...],
    output: str | None,
    topn: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Find pairs of words that act as one, such as social_security.

    INPUT is text, as for count. The most frequent phrases are shown first.
    """
    if output is not None:
        check_writable(output)
        check_table_path(output)
    typed, work = options.typed(others), {"threads": threads, "progress": progress}
    corpus = TextReader(typed).read(inputs, lazy=True)
    found = bnglove.find_phrases(corpus, **typed, **work)  # type: ignore[arg-type]

    rows = sorted(
        zip(found, found.counts.tolist(), found.scores.tolist(), strict=True),
        key=lambda row: -row[1],
    )
    if output is not None:
        write_table(output, _HEADER, rows)
    if as_json:
        shown = [dict(zip(_HEADER, row, strict=True)) for row in rows[:topn]]
        print_json({"n_phrases": len(rows), "phrases": shown})
        return
    print_rows([_HEADER, *((name, f"{n:,}", f"{score:,.2f}") for name, n, score in rows[:topn])])
    click.echo(printable(f"{len(rows):,} phrases" + (f" are in {output}." if output else ".")))
