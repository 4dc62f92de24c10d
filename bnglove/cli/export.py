"""`bnglove export` and `bnglove report`, which write a saved file in another form."""

import json
from pathlib import Path
from typing import Any

import click

from bnglove import Counts, Embedding, Fit, Model
from bnglove.cli import options
from bnglove.cli.commands import command, print_json, print_rows, warn
from bnglove.cli.counts import GLOVE_FILES
from bnglove.cli.files import check_apart, counts_of, fit_of, fit_or_vectors, open_file, vectors_of
from bnglove.cli.graphs import edge_options, open_edges, refuse_edge_options
from bnglove.cli.info import print_summary
from bnglove.embedding.vector_files import PROJECTOR_FILES
from bnglove.io.fields import write_table
from bnglove.io.reading import check_path, content_suffix
from bnglove.io.writing import is_stream, replacing_packed
from bnglove.posterior import tables
from bnglove.report import write_report

_OF_VECTORS = ("word2vec", "word2vec-binary", "glove", "projector", "embedding")
_OF_FITS = ("words", "clusters", "dimensions", "stan-inits")
_BY_ENDING = {".txt": "word2vec", ".vec": "word2vec", ".bin": "word2vec-binary"}
_IN_A_FOLDER = {"projector": PROJECTOR_FILES, "glove-counts": GLOVE_FILES}
_LISTED_WORDS = 10


@command(example="my.fit -o vectors.txt", common="-o --format")
@options.file_options
@options.output_option("Where to write.")
@click.option(
    "--format",
    type=click.Choice(_OF_VECTORS + _OF_FITS + options.COUNT_FORMATS),
    metavar="FORMAT",
    help="[default: word2vec for .txt and .vec, word2vec-binary for .bin]",
)
@options.scaling_option
@options.json_option
def export(
    file: str,
    binary: bool | None,
    geometry: str | None,
    encoding: str,
    unicode_errors: str | None,
    output: str,
    format: str | None,
    scaling: str | None,
    as_json: bool,
) -> None:
    """Write vectors, tables or counts for other tools.

    \b
    FORMAT is one of
      word2vec, word2vec-binary, glove   vectors
      projector                          vectors, as a folder for TensorBoard
      embedding                          vectors, in bnglove's own format
      words, clusters, dimensions        a fit's tables, as CSV or TSV
      stan-data, stan-inits              JSON for CmdStan
      table                              counts, as CSV or TSV of (word, word, count)
      glove-counts                       counts, as a folder for Stanford GloVe
    """  # noqa: D301 (click reads \b as "do not rewrap")
    by_ending = _BY_ENDING.get(content_suffix(output))
    chosen = format or by_ending
    if chosen is None:
        raise click.UsageError(f"The ending of {output} names no format, so give --format.")
    if {chosen.replace("glove", "word2vec"), by_ending} == {"word2vec", "word2vec-binary"}:
        raise click.UsageError(f"The ending of {output} says another format than {chosen}.")
    if scaling is not None and chosen not in _OF_VECTORS:
        raise click.UsageError(f"--scaling is for vectors, and --format {chosen} has none.")
    for name in _IN_A_FOLDER.get(chosen, ()):
        check_apart(str(check_path(output) / name), [file])
    content = open_file(file, binary, geometry, encoding, unicode_errors)

    if chosen in _OF_VECTORS:
        clusters = {"cluster": content.cluster_labels} if isinstance(content, Fit) else None
        _write_vectors(vectors_of(content, file, scaling), chosen, output, clusters)
    elif chosen in _OF_FITS:
        _write_of_fit(fit_of(content, file), chosen, output)
    elif chosen == "stan-data":
        model = content.model if isinstance(content, Fit) else Model(counts_of(content, file))
        _write_json(model.stan_data(), output)
    else:
        _write_counts(counts_of(content, file), chosen, output)

    result = {"file": output, "format": chosen}
    if is_stream(check_path(output)):
        return  # it may be standard output
    if as_json:
        print_json(result)
    else:
        print_rows(list(result.items()))


def _write_vectors(vectors: Embedding, format: str, output: str, metadata: Any) -> None:
    if format == "projector":
        vectors.save_projector(output, metadata=metadata)
    elif format == "embedding":
        vectors.save(output)
    else:
        is_binary = format == "word2vec-binary"
        vectors.save_word2vec_format(output, binary=is_binary, write_header=format != "glove")
        if vectors.geometry != "cosine":
            warn(f"This format keeps no geometry; read it with --geometry {vectors.geometry}.")


def _write_of_fit(fit: Fit, format: str, output: str) -> None:
    if format == "stan-inits":
        _write_json(fit.stan_inits(), output)
        return
    if format == "words":
        columns = tables.word_columns(fit)
    elif format == "clusters":
        columns = tables.cluster_columns(fit, _LISTED_WORDS)
    else:
        columns = tables.dimension_columns(fit, _LISTED_WORDS, 0.9)
    rows = (
        [" ".join(cell) if isinstance(cell, list) else cell for cell in row]
        for row in tables.as_rows(columns)
    )
    write_table(output, list(columns), rows)


def _write_counts(counts: Counts, format: str, output: str) -> None:
    if format == "table":
        counts.save_table(output)
        return
    folder = check_path(output)
    folder.mkdir(exist_ok=True)
    counts.save_glove_counts(*(folder / name for name in GLOVE_FILES))


def _write_json(fields: dict[str, Any], output: str) -> None:
    with replacing_packed(output) as stream:
        stream.write(json.dumps(fields, default=lambda array: array.tolist()).encode())


@command(example="my.fit -o my.html", common="-o --title")
@options.file_options
@options.output_option("Where to write the page.")
@click.option("--title", help="Of the page.  [default: the name of FILE]")
@click.option("--edges", metavar="FILE", help="An edge list or saved counts, to draw.")
@edge_options
@options.seed_option
@options.threads_option
@options.progress_option
@options.json_option
def report(
    file: str,
    binary: bool | None,
    geometry: str | None,
    encoding: str,
    unicode_errors: str | None,
    output: str,
    title: str | None,
    edges: str | None,
    seed: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Write one HTML page that works offline.

    FILE is a fit, or vectors, which get only the map and the search box.
    """
    reading, graph = options.typed(others), None
    if edges is None:
        refuse_edge_options(reading, "--edges")
    else:
        graph = open_edges(edges, reading | {"encoding": encoding})
    source = fit_or_vectors(open_file(file, binary, geometry, encoding, unicode_errors), file)
    write_report(
        source,
        output,
        edges=graph,
        title=title or Path(file).stem,
        seed=seed,
        threads=threads,
        progress=progress,
    )
    print_summary(source, as_json, file=file, report=output)
