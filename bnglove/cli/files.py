"""Opens the saved files of a command, and checks that its outputs replace none of its inputs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

import bnglove
from bnglove import Counts, Embedding, Fit
from bnglove._utils.messages import message_of
from bnglove.corpus.files import Selection, find_files
from bnglove.io.archive import is_archive, is_our_output
from bnglove.io.reading import check_path, content_suffix


def open_file(
    file: str, binary: bool | None, geometry: str | None, encoding: str, unicode_errors: str | None
) -> Counts | Fit | Embedding:
    """Open a saved file, or vectors in the format of word2vec or GloVe."""
    if is_archive(file):
        if geometry is not None:
            raise ValueError(f"{file} knows its geometry, so --geometry cannot apply")
        if not isinstance(content := bnglove.load(file, mmap=True), Counts | Fit | Embedding):
            raise ValueError(f"{file} holds a vectorizer; in Python, save its fit_ or embedding_")
        return content
    is_binary = content_suffix(file) == ".bin" if binary is None else binary
    try:
        return Embedding.load_word2vec_format(
            file,
            binary=is_binary,
            geometry=geometry or "cosine",
            encoding=encoding,
            unicode_errors=unicode_errors,
        )
    except ValueError as error:
        if geometry is not None:
            raise ValueError(
                f"{file} cannot be read as {geometry} vectors: " + message_of(error)
            ) from None
        raise ValueError(
            f"{file} is neither a file that bnglove saved nor word vectors (text needs bnglove "
            "fit first): " + message_of(error)
        ) from None


def counts_of(content: Counts | Fit | Embedding, file: str) -> Counts:
    """Return saved counts, or those of a fit."""
    if isinstance(content, Embedding):
        raise ValueError(f"{file} holds vectors, and this needs counts")
    return content.model.counts if isinstance(content, Fit) else content


def fit_of(content: Counts | Fit | Embedding, file: str) -> Fit:
    """Return a fit, refusing anything else."""
    if isinstance(fit := fit_or_vectors(content, file), Fit):
        return fit
    raise ValueError(f"{file} holds only vectors, and this needs what bnglove fit saves")


def fit_or_vectors(content: Counts | Fit | Embedding, file: str) -> Fit | Embedding:
    """Return anything that has vectors."""
    if isinstance(content, Counts):
        raise ValueError(f"{file} holds counts, which have no vectors yet; run bnglove fit on it")
    return content


def vectors_of(content: Counts | Fit | Embedding, file: str, scaling: str | None) -> Embedding:
    """Return saved vectors, or those of a fit."""
    if scaling is not None:
        return fit_of(content, file).to_embedding(scaling)
    source = fit_or_vectors(content, file)
    return source.embedding if isinstance(source, Fit) else source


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


def check_apart(output: str, inputs: Iterable[str | None]) -> None:
    """Refuse an output that would replace one of the inputs."""
    target = check_path(output).resolve()
    for path in filter(None, inputs):
        if check_path(path).resolve() == target:
            raise ValueError(f"writing {output} would replace {path}; choose another name")


def check_not_read(output: str, inputs: Iterable[str], options: dict[str, Any]) -> None:
    """Refuse an output that would replace a text or a list of words that the command reads."""
    if not check_path(output).exists() or is_our_output(output):
        return
    selection = Selection.of(options["include"], options["exclude"])
    texts = find_files([path for path in inputs if not is_archive(path)], selection)
    lists = map(options.get, ("stop_words", "vocabulary", "user_words", "phrases"))
    check_apart(output, [*texts, *lists])
