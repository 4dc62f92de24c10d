"""From the options of a command to the way that it reads text."""

from collections.abc import Iterable, Sequence
from typing import Any

import bnglove
from bnglove import Corpus, Tokenizer
from bnglove.cli.options import as_flag
from bnglove.cli.where import Condition, chosen_documents
from bnglove.corpus.documents import content_of
from bnglove.corpus.reading import MOST_BYTES_AT_ONCE
from bnglove.corpus.source import Source
from bnglove.io.archive import is_archive
from bnglove.io.tables.word_lists import read_word_list

TOKENIZING = (
    *("tokenizer", "lowercase", "nfkc", "stop_words", "pos", "base_forms"),
    *("user_words", "phrases"),
)
_READING = (
    *("format", "encoding", "column", "unit", "skip_lines", "include", "exclude"),
    *("sheet", "decimal", "dayfirst", "name_pattern", "metadata"),
)
TEXT_OPTIONS = (*TOKENIZING, *_READING, "tokenize_like", "find_phrases", "where", "drop_copies")


def taken(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove these options, and return them."""
    return {name: options.pop(name) for name in names if name in options}


def independent_columns(typed: str | list[str] | None) -> list[str]:
    """Return the columns that --independent names. Its value document is not one."""
    names = [typed] if isinstance(typed, str) else typed or []
    return [name for name in names if name != "document"]


def check_not_saved(inputs: Iterable[str]) -> None:
    """Refuse a saved file where a command needs the text."""
    for path in filter(is_archive, inputs):
        raise ValueError(f"{path} is a saved file, which keeps no text; give the text itself")


class TextReader:
    """Takes its own options out of those that the user typed."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.tokenizer = _tokenizer(taken(options, TOKENIZING), options.pop("tokenize_like", None))
        self._finds_phrases = options.pop("find_phrases", False)
        self._drops_copies = options.pop("drop_copies", False)
        self._conditions = list(map(Condition.parse, options.pop("where", ())))
        self._reading = taken(options, _READING)
        needed = [*self._reading.get("metadata", ()), *(each.name for each in self._conditions)]
        self._needs_metadata = "independent" in options  # which stays, for `count`
        self._reading["metadata"] = needed + independent_columns(options.get("independent"))

    def read(self, inputs: Sequence[str], lazy: bool | None = None, **work: Any) -> Corpus:
        """Read the inputs. `work` is the threads and the progress."""
        reading = {"tokenizer": self.tokenizer, **self._reading, **work}
        if not (
            self._conditions or self._finds_phrases or self._drops_copies or self._needs_metadata
        ):
            return bnglove.read_corpus(inputs, lazy=lazy, **reading)

        # Documents are chosen before they are tokenised, unless a pipe cannot be read twice.
        corpus = bnglove.read_corpus(inputs, lazy=True, **reading)
        source = content_of(corpus)
        assert isinstance(source, Source)
        if not source.is_repeatable:
            corpus = bnglove.read_corpus(inputs, lazy=False, **reading)
        if self._conditions:
            corpus = chosen_documents(corpus, self._conditions, self._reading.get("dayfirst"))
        if source.is_repeatable and source.n_bytes <= MOST_BYTES_AT_ONCE:
            corpus = Corpus(corpus)
        if self._drops_copies:
            corpus = corpus.without_copies()
        if self._finds_phrases:
            corpus = corpus.with_phrases(bnglove.find_phrases(corpus, **work))
        return corpus


def _tokenizer(options: dict[str, Any], model: str | None) -> Tokenizer:
    if model is not None:
        for name in options:
            raise ValueError(f"--tokenize-like sets the tokenizer, so {as_flag(name)} cannot apply")
        return Tokenizer.from_settings(bnglove.load(model, mmap=True))
    for name in {"stop_words", "user_words", "phrases"} & set(options):
        options[name] = read_word_list(options[name], name == "phrases", name == "user_words")
    return Tokenizer(options.pop("tokenizer", "words"), **options)
