"""From the options of a command to its documents: reading, choosing and grouping them."""

import operator
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

import bnglove
from bnglove import Corpus, Tokenizer
from bnglove._utils.arrays import Ints
from bnglove._utils.checks import suggest
from bnglove._utils.messages import brief
from bnglove.cli.options import as_flag
from bnglove.corpus.cells import as_times, label_key
from bnglove.corpus.documents import content_of
from bnglove.corpus.metadata import ORIGINAL_NUMBER
from bnglove.corpus.reading import MOST_BYTES_AT_ONCE
from bnglove.corpus.source import Source
from bnglove.io.archive import is_archive
from bnglove.io.tables.rows import cells_of, listed
from bnglove.io.tables.values import in_days_if_whole, is_date, period_of, read_dates
from bnglove.io.tables.word_lists import read_word_list

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_EXAMPLES = {"--where": "'year>=1946'", "--group": "'good>=8'"}
_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(.*?)\s*")

TOKENIZING = (
    *("language", "tokenizer", "lowercase", "nfkc", "stop_words", "pos", "base_forms"),
    *("keep_stop_words", "user_words", "phrases", "edition"),
)
_READING = (
    *("format", "encoding", "column", "unit", "skip_lines", "include", "exclude"),
    *("sheet", "decimal", "dayfirst", "header_rows", "name_pattern", "metadata"),
)
TEXT_OPTIONS = (
    *TOKENIZING,
    *_READING,
    "tokenize_like",
    "find_phrases",
    "where",
    "drop_copies",
    "yearfirst",
)


class Condition(NamedTuple):
    """A condition such as ``year>=1946``, or ``party=Whig|Republican``."""

    text: str
    name: str
    sign: str
    values: list[str]
    flag: str

    @classmethod
    def parse(cls, text: str, flag: str = "--where") -> "Condition":
        """Split what the user typed."""
        if (match := _CONDITION.fullmatch(text)) is None:
            raise ValueError(
                f"{flag} {brief(text)} must be a name, one of = != < <= > >=, and a value; put it "
                f"in quotes, as in {flag} {_EXAMPLES[flag]}, or the shell takes the > for itself"
            )
        name, sign, value = match.groups()
        values = [value] if sign in _ORDERS else value.split("|")
        unquoted = [re.sub(r"^(['\"])(.*)\1$", r"\2", each.strip()) for each in values]
        return cls(text, name, sign, unquoted, flag)

    def holds(self, column: Any, dayfirst: bool | str | None) -> Ints:
        """Return whether each document meets it. A missing number or date equals only nothing."""
        if self.sign in _ORDERS:
            if (column := as_times(column)).dtype.kind not in "iufM":
                raise ValueError(
                    f"{self.flag} {brief(self.text)} needs numbers or dates, and the column holds "
                    f"text, such as {brief(column[0])}"
                )
            return _ORDERS[self.sign](*self._comparable(column, self.values[0], dayfirst))

        is_equal = np.zeros(len(column), bool)
        for value in self.values:
            if column.dtype.kind == "O":
                is_equal |= self._equals_text(column, value)
            elif value:
                is_equal |= operator.eq(*self._comparable(column, value, dayfirst))
            else:
                is_equal |= column != column
        return ~is_equal if self.sign == "!=" else is_equal

    def _equals_text(self, column: Any, value: str) -> Ints:
        known = list(dict.fromkeys(column))
        same = {label for label in known if label_key(label) == label_key(value)}
        is_equal = np.fromiter(map(same.__contains__, column), bool)
        if value and not is_equal.any():  # an empty value cannot be a typing error
            hint = suggest(value, known) or f"; it has {listed(known)}"
            raise ValueError(f"no document has {brief(value)} as its {self.name}{hint}")
        return is_equal

    def _comparable(self, column: Any, value: str, dayfirst: bool | str | None) -> tuple[Any, Any]:
        """Read the value as the column's type. A year or a month stands for all its days."""
        kind = column.dtype.kind
        if kind == "M" and is_date(value):
            dates = read_dates(cells_of([value]), dayfirst, lambda _: self.flag, warnings.warn)
            date = in_days_if_whole(dates)
            date = date.astype(f"M8[{unit}]") if (unit := period_of(value)) else date
            return column.astype(date.dtype), date
        if kind in "bf" and value.lower() in ("true", "false"):
            return column, value.lower() == "true"
        if kind in "iuf" and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
            return column, int(value) if value.isdecimal() else float(value)
        expected = {"M": "a date", "b": "true or false"}.get(kind, "a number, with a decimal point")
        raise ValueError(
            f"in {self.flag} {brief(self.text)}, {brief(value)} must be {expected}; for another "
            f"condition, repeat {self.flag}"
        )


def chosen_documents(
    corpus: Corpus, conditions: Sequence[Condition], dayfirst: bool | str | None
) -> Corpus:
    """Return the documents that meet every condition."""
    is_kept = np.all([each.holds(corpus.metadata[each.name], dayfirst) for each in conditions], 0)
    if not is_kept.any():
        raise ValueError(f"no document meets --where {' and '.join(c.text for c in conditions)}")
    return _subset(corpus, is_kept, [each.text for each in conditions])


def grouped_documents(
    corpus: Corpus, column: str, groups: Sequence[Condition], dayfirst: bool | str | None
) -> Corpus:
    """Replace each value of `column` by its group, and drop the documents that have none."""
    values = corpus.metadata[column]
    names = np.full(len(values), "", object)
    for group in groups:
        is_member = group._replace(name=column).holds(values, dayfirst)
        if not is_member.any():
            raise ValueError(f"no document's {column} meets --group {brief(group.text)}")
        for shared in np.flatnonzero(is_member & (names != "") & (names != group.name))[:1]:
            raise ValueError(
                f"the {column} {values[shared]} is in both --group {brief(names[shared])} and "
                f"--group {brief(group.name)}; for a range, list its values, as in 'fair=5|6|7'"
            )
        names[is_member] = group.name

    meanings = (f"{column}{each.sign}{'|'.join(each.values)} ({each.name})" for each in groups)
    corpus.metadata[column] = names
    return _subset(corpus, names != "", [" or ".join(meanings)])


def _subset(corpus: Corpus, is_kept: Ints, reasons: list[str]) -> Corpus:
    corpus.metadata.setdefault(ORIGINAL_NUMBER, np.arange(len(is_kept)))
    subset = corpus.subset(is_kept)
    subset.settings["where"] = [*corpus.settings.get("where", ()), *reasons]
    return subset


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
        if (
            options.pop("yearfirst", False)
            and self._reading.setdefault("dayfirst", "year") != "year"
        ):
            raise ValueError("give only one of --dayfirst, --monthfirst and --yearfirst")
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
    if options.pop("keep_stop_words", False) and options.setdefault("stop_words", []):
        raise ValueError("--keep-stop-words drops no word, so --stop-words cannot apply")
    return Tokenizer(options.pop("tokenizer", None), **options)
