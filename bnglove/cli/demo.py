"""`bnglove demo`."""

import shlex
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from click.core import ParameterSource

import bnglove
from bnglove._utils.messages import printable
from bnglove.cli.commands import command
from bnglove.cli.files import check_apart
from bnglove.cli.options import seed_option, threads_option
from bnglove.cli.questions import differences
from bnglove.corpus.docstrings import docstrings_by_field, standard_library_docstrings
from bnglove.counting.access import matrix_of
from bnglove.fitting.suited_counting import suited_counts
from bnglove.io.fields import write_table
from bnglove.report.page import check_installed, check_report_path

_SHOWN_WORDS = ("socket", "directory", "integer", "thread", "exception")
_EXPLAINED_WORD = "message"
_COLUMNS = "field", "module", "text"
_NO_SOURCE = "this Python came without the source files of its standard library"


@command(example="socket thread", common="--differences -o")
@click.argument("words", nargs=-1)
@click.option(
    "--differences",
    "asks_differences",
    is_flag=True,
    help="Ask instead which words the modules for networks and for tools use differently.",
)
@click.option(
    "--max-words",
    type=click.IntRange(min=2),
    default=1500,
    show_default=True,
    help="Size of the vocabulary.",
)
@click.option(
    "-o",
    "--output",
    default="bnglove-demo.html",
    show_default=True,
    metavar="PATH",
    help="Where to write the report.",
)
@seed_option
@threads_option
def demo(
    words: tuple[str, ...],
    asks_differences: bool,
    max_words: int,
    output: str,
    seed: int,
    threads: int | None,
) -> None:
    """Try it on the docstrings of Python's standard library.

    Fits their vectors, shows the neighbours of WORDS, and writes a report. With --differences, it
    saves the docstrings as a CSV beside the report, runs `bnglove differences` on that, and
    explains WORDS.
    """
    check_report_path(output)
    if not asks_differences:
        return _show_vectors(words, max_words, output, seed, threads)
    if click.get_current_context().get_parameter_source("max_words") != ParameterSource.DEFAULT:
        raise click.UsageError("--max-words would be ignored with --differences; drop one")
    return _show_differences(words, output, seed, threads)


def _show_differences(words: tuple[str, ...], output: str, seed: int, threads: int | None) -> None:
    table = Path(output).with_suffix(".csv")
    check_apart(output, [str(table)])
    if table.exists() and not _is_table_of_docstrings(table):
        raise ValueError(f"the demo would replace {table}; choose another name with -o")
    if not (rows := list(docstrings_by_field())):
        raise ValueError(_NO_SOURCE)
    write_table(table, _COLUMNS, rows)

    arguments = [str(table), "--by", "field"]
    arguments += ["--topn", "8", "--explain", ",".join(words or [_EXPLAINED_WORD])]
    arguments += ["--seed", str(seed)] * bool(seed) + ["--threads", str(threads)] * bool(threads)
    try:
        check_installed()
        arguments += ["--report", output]
        ending = f"Open {output} in a browser."
    except ImportError as error:
        ending = f"No report was written: {error}"

    click.echo(printable(f"Saved {len(rows):,} docstrings as {table}. This is the command:"))
    click.echo(f"\n  bnglove differences {printable(shlex.join(arguments))}\n")
    with differences.make_context("differences", arguments, click.get_current_context()) as context:
        differences.invoke(context)
    click.echo(f"\n{printable(ending)}")


def _is_table_of_docstrings(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.readline(100).strip() == ",".join(_COLUMNS)


def _show_vectors(
    words: tuple[str, ...], max_words: int, output: str, seed: int, threads: int | None
) -> None:
    with _stage("read") as report:
        corpus = bnglove.Corpus(standard_library_docstrings())
        if corpus.n_tokens == 0:
            raise ValueError(_NO_SOURCE)
        report.append(f"{len(corpus):,} docstrings, {corpus.n_tokens:,} tokens")

    with _stage("count") as report:
        counts = suited_counts(corpus, max_words=max_words, threads=threads)
        report.append(f"{len(counts.words):,} words, {matrix_of(counts).nnz:,} non-zero pairs")
    for word in words:
        if word not in counts.words:
            raise click.BadParameter(f"{word!r} is not among the {len(counts.words):,} words")

    with _stage("fit") as report, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* documents are copies")  # the user did not choose them
        fit = bnglove.fit(counts, seed=seed, threads=threads)
        report.append(f"{fit.n_dims} dimensions, {fit.n_clusters} clusters, ELBO {fit.elbo:,.0f}")

    weights = " ".join(f"{weight:.3f}" for weight in fit.dimension_weights)
    click.echo("\nDimension weights\n" + click.wrap_text(weights, 92, "  ", "  "))
    click.echo("\nNeighbours, with 90% intervals of the cosine")
    for word in words or [word for word in _SHOWN_WORDS if word in fit.embedding]:
        found = (f"{n.word} ({n.low:.2f} to {n.high:.2f})" for n in fit.neighbours(word, topn=3))
        click.echo(f"  {word:<10} " + ", ".join(found))

    click.echo()
    try:
        with _stage("report") as report:
            bnglove.report.write_report(
                fit, output, title="Python's docstrings", seed=seed, threads=threads
            )
            report.append(f"open {printable(output)} in a browser")
    except ImportError as error:
        click.echo(f"No report was written: {error}")


@contextmanager
def _stage(name: str) -> Iterator[list[str]]:
    """Time a stage, then print the time and whatever the stage put in the list."""
    report: list[str] = []
    start = time.perf_counter()
    yield report
    click.echo(f"{name:<6}{time.perf_counter() - start:6.2f} s  {', '.join(report)}")
