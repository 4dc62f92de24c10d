"""`bnglove count`, and how it and other commands get counts from their INPUT."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click
import numpy as np

import bnglove
from bnglove import Counts
from bnglove._utils.extras import require
from bnglove.cli import options
from bnglove.cli.commands import Heading, command, name_columns_as, warn
from bnglove.cli.documents import TextReader, taken
from bnglove.cli.files import counts_of
from bnglove.cli.graphs import (
    EDGE_OPTIONS,
    edge_options,
    is_graph,
    read_edge_lists,
    refuse_edge_options,
)
from bnglove.cli.info import print_summary
from bnglove.cli.options import READY_FORMATS, as_flag, listed_columns
from bnglove.corpus.files import STANDARD_INPUT, expand_pattern
from bnglove.corpus.tokenizer import spelled_as_tokens
from bnglove.fitting.suited_counting import check_counting
from bnglove.io.archive import check_archive_path, is_archive
from bnglove.io.reading import check_path
from bnglove.io.tables.word_lists import read_word_list

PAIR_OPTIONS = ("pair_columns", "sheet", "decimal")
GLOVE_FILES = "cooccurrence.bin", "vocab.txt"


@command(
    example="texts/ -o my.counts --window 5",
    common="-o --column --language --tokenizer --window --min-count --max-words",
)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.output_option("Where to save the counts.")
@options.reading_options
@edge_options
@options.counting_options
@options.under(
    Heading.COUNTING,
    click.option("--ordered", is_flag=True, help="Count (earlier, later) apart from its reverse."),
)
@options.weights_option
@options.folds_option
@options.seed_option
@options.threads_option
@options.scheduler_option
@options.progress_option
@options.json_option
def count(
    inputs: tuple[str, ...],
    output: str,
    folds: bool | None,
    seed: int,
    threads: int | None,
    scheduler: str | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Count which words occur together, or read a graph.

    INPUT is files, folders, archives, patterns, or - for standard input. Saved counts are added up.
    """
    check_archive_path(output)
    counting, client = options.typed(others), connected(scheduler)
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    counts = gather_counts(bnglove.count, inputs, counting, seed, client, **work)
    counts.save(output, folds=folds is not False)
    print_summary(counts, as_json, file=output)


def connected(scheduler: str | None) -> Any:
    """Return a Dask client that lasts as long as the command, or None."""
    if scheduler is None:
        return None
    try:
        client = require("distributed", "dask").Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    return click.get_current_context().with_resource(client)


def gather_counts(
    counter: Callable[..., Counts],
    inputs: Sequence[str],
    options: dict[str, Any],
    seed: int,
    client: Any,
    saved: dict[str, Counts] | None = None,
    **work: Any,
) -> Counts:
    """Count text with `counter`, or add up saved counts, which the caller may have loaded already.

    `work` is the threads and the progress.
    """
    if options.get("format") in READY_FORMATS:
        return _ready_counts(inputs, **options)

    reader, counting = prepare_text(options, seed)
    if paths := _saved_files(inputs):
        _refuse(options, f"{paths[0]} is already counted")
        first, *others = (saved or load_saved_counts(inputs, options)).values()
        return sum(others, first)

    corpus = reader.read(inputs, lazy=True, **work)
    counts = counter(corpus, **counting, seed=seed, client=client, **work)
    warn_of_absent(counts.words, counts.frequencies)
    return counts


def warn_of_absent(words: list[str], occurrences: Any) -> None:
    """Warn of the words of --vocabulary for which `occurrences` is zero."""
    if len(absent := np.flatnonzero(occurrences == 0)):
        warn(f"{len(absent):,} listed word(s) never occur, such as {words[absent[0]]!r}.")


def prepare_text(options: dict[str, Any], seed: int) -> tuple[TextReader, dict[str, Any]]:
    """Check the options. Return a reader with its own, and those that are left for `count`."""
    refuse_edge_options(options, "--format edges")
    if "pair_columns" in options:
        raise ValueError("--pair-columns applies only with --format table")
    counting = dict(options)
    if counting.get("subsample") == 0:
        counting["subsample"] = None
    if "vocabulary" in counting:
        counting["vocabulary"] = read_word_list(counting["vocabulary"])
    reader = TextReader(counting)
    check_counting(**counting, seed=seed)  # reading can take minutes
    if "vocabulary" in counting:
        for name in {"min_count", "min_docfreq", "max_words"} & set(counting):
            raise ValueError(f"--vocabulary fixes the words, so {as_flag(name)} cannot apply")
        counting["vocabulary"] = list(
            dict.fromkeys(
                spelled_as_tokens(reader.tokenizer, word) for word in counting["vocabulary"]
            )
        )
    return reader, counting


def pair_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Return the typed options of a table of counts or judgements, as the library takes them."""
    name_columns_as("pair_columns")
    reading: dict[str, Any] = {
        name: options[name] for name in ("sheet", "decimal") if name in options
    }
    if "pair_columns" in options:
        reading["columns"] = listed_columns(options["pair_columns"], "--pair-columns", 3)
    return reading


def is_counted(inputs: Sequence[str], options: dict[str, Any]) -> bool:
    """Whether the inputs hold counts, and not text."""
    return options.get("format") in READY_FORMATS or bool(_saved_files(inputs))


def load_saved_counts(inputs: Sequence[str], options: dict[str, Any]) -> dict[str, Counts]:
    """Return the counts in each input if the inputs are saved files, and otherwise nothing."""
    paths = [] if options.get("format") in READY_FORMATS else _saved_files(inputs)
    return {path: counts_of(bnglove.load(path), path) for path in paths}


def holds_edges(saved: dict[str, Counts], options: dict[str, Any]) -> bool:
    """Whether the inputs are a graph, given what `load_saved_counts` found in them."""
    if "format" in options:
        return options["format"] == "edges"
    return bool(saved) and all(map(is_graph, saved.values()))


def _saved_files(inputs: Sequence[str]) -> list[str]:
    """Return the inputs if they are all saved files. A pattern may catch some among its texts."""
    if STANDARD_INPUT not in inputs:
        files = {file.resolve(): str(file) for path in inputs for file in expand_pattern(path)}
        if all(map(is_archive, files)):
            return list(files.values())
    for path in filter(is_archive, inputs):
        raise ValueError(
            f"{path} is a saved bnglove file, and some other inputs are not; count those first, "
            "with bnglove count"
        )
    return []


def _refuse(options: Iterable[str], reason: str) -> None:
    for name in options:
        raise ValueError(f"{reason}, so {as_flag(name)} cannot apply; drop it, or give the text")


def _ready_counts(inputs: Sequence[str], format: str, **options: Any) -> Counts:
    if format == "edges":
        reading = taken(options, (*EDGE_OPTIONS, "encoding", "sheet", "decimal"))
        _refuse(options, "--format edges is already counted")
        return read_edge_lists(inputs, **reading)

    refuse_edge_options(options, "--format edges")
    reading = taken(options, () if format == "stan-data" else ("encoding", "ordered"))
    if format == "table":
        reading |= pair_reading(taken(options, PAIR_OPTIONS))
    has_words = format != "glove-counts" and "vocabulary" in options
    words = read_word_list(options.pop("vocabulary")) if has_words else None
    _refuse(options, f"--format {format} is already counted")

    if format == "glove-counts":
        is_folder = len(inputs) == 1 and check_path(inputs[0]).is_dir()
        files = [check_path(inputs[0]) / name for name in GLOVE_FILES] if is_folder else inputs
        if len(files) != 2:
            raise ValueError(f"give two files like {' and '.join(GLOVE_FILES)}, or their folder")
        return Counts.load_glove_counts(files[0], files[1], **reading)

    read: Any = Counts.from_table if format == "table" else Counts.from_stan_data
    first, *others = (read(path, words=words, **reading) for path in inputs)
    return sum(others, first)
