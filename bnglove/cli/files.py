"""Opens the saved files of a command, and checks that its outputs replace none of its inputs."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import click

import bnglove
from bnglove import Counts, Embedding, Fit, Model
from bnglove._utils.messages import message_of
from bnglove.corpus.files import STANDARD_INPUT, Selection, expand_pattern, find_files
from bnglove.embedding import hub
from bnglove.embedding.vectors import encoded
from bnglove.io.archive import is_archive
from bnglove.io.reading import check_path, content_suffix
from bnglove.io.writing import is_stream

_OUTPUTS = (
    "checkpoint",
    "test",
    "report",
    "plot",
    "output",
    "scores",
    "contrasts",
    "shares",
    "save",
)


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


def fit_of(content: Counts | Fit | Embedding, file: str, threads: int | None = None) -> Fit:
    """Return a fit, refusing anything else. It has `threads` for any noise that it must measure."""
    if not isinstance(fit := fit_or_vectors(content, file), Fit):
        raise ValueError(f"{file} holds only vectors, and this needs what bnglove fit saves")
    if threads is None:
        return fit
    old = fit.model
    options: dict[str, Any] = {"hyperparameters": old.hyperparameters, "dtype": old.dtype}
    return replace(fit, model=Model(old.counts, old.dims, old.clusters, **options, threads=threads))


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
    how = {name: given.get(f"pretrained_{name}") for name in ("prompt", "revision")}
    if "pretrained" not in given and any(how.values()):
        raise click.UsageError("--pretrained-prompt and --pretrained-revision need --pretrained.")
    if "prior" in given and "pretrained" in given:
        raise click.UsageError("Give --prior or --pretrained, not both.")
    if (model := given.get("pretrained")) is not None:
        load = partial(hub.loaded, hub.model_name(model), **how)
        unused = [load()]  # it is let go after use, since a fit needs the memory
        return lambda words: encoded(unused.pop() if unused else load(), words, progress)
    file = given.get("prior")
    vectors = (
        None if file is None else vectors_of(open_file(file, None, None, "utf-8", None), file, None)
    )
    return lambda words: vectors


def check_outputs(context: click.Context) -> None:
    """Refuse any output of a command that would replace one of its inputs, or another output."""
    given = context.params
    outputs = {name: given[name] for name in _OUTPUTS if given.get(name) is not None}
    for name, output in outputs.items():
        read = _inputs_of(context) if check_path(output).exists() else []
        if name == "output" and given.get("inputs") == (given.get("init"),):
            read = [path for path in read if not _is_same(path, given["init"])]  # a fit goes on
        check_apart(output, [*read, *(outputs[other] for other in outputs if other != name)])


def check_apart(output: str, inputs: Iterable[str]) -> None:
    """Refuse an output that would replace one of the inputs."""
    for path in inputs:
        if _is_same(path, output) and not is_stream(check_path(output)):
            raise ValueError(f"writing {output} would replace {path}; choose another name")


def _is_same(path: str, other: str) -> bool:
    """Return whether two names mean one file, as links or other cases of a name may."""
    with suppress(OSError):
        is_piped = path == STANDARD_INPUT
        found = os.fstat(sys.stdin.fileno()) if is_piped else check_path(path).stat()
        return os.path.samestat(found, check_path(other).stat())
    return check_path(path).resolve() == check_path(other).resolve()


def _inputs_of(context: click.Context) -> list[str]:
    """Return the files that a command will read. Its parameters say in the help which take one."""
    given, paths = context.params, []
    for parameter in context.command.params:
        value = given.get(parameter.name or "")
        values = [each for each in (value if isinstance(value, tuple) else [value]) if each]
        kind = (parameter.metavar or parameter.human_readable_name).strip("[.]")
        if kind in ("FILE", "FIT", "EDGES"):
            paths += values
        elif kind == "WORDS":
            paths += [each[1:] for each in values if each.startswith("@") and each != "@"]
        elif kind == "MODEL":
            paths += [str(file) for each in values for file in check_path(each).rglob("*")]
        elif kind == "INPUT":
            paths += _files_of(values, Selection.of(given["include"], given["exclude"]))
    return paths


def _files_of(inputs: list[str], selection: Selection) -> list[str]:
    """Expand the inputs. A saved file is read unless a folder or a pattern has it among texts."""
    if STANDARD_INPUT not in inputs:
        found = [str(file) for path in inputs for file in expand_pattern(path)]
        if all(map(is_archive, found)):
            return found
    texts = find_files([path for path in inputs if not is_archive(path)], selection)
    return [*filter(is_archive, inputs), *texts]
