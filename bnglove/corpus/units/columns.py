"""Columns as units: those that `independent=` names, and the others, which may mark sources."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.checks import check_strings
from bnglove._utils.messages import brief, keyword, option
from bnglove.corpus.cells import as_labels, as_times, given_values, label_key
from bnglove.corpus.documents import Corpus
from bnglove.corpus.metadata import columns_of
from bnglove.io.tables.rows import as_text

EACH_DOCUMENT = "document"  # the value of `independent` by which no rows go together
NO_KEY = -1

_MOST_DISTINCT = 0.99  # of the rows. Beyond it a column is an id, which a few rows hold twice
_MOST_NAMED = 7  # a longer list holds values, since no test can be made of fewer documents


class UnitColumns(NamedTuple):
    """Each column's keys: a hash of each document's value, or NO_KEY where it has none."""

    keys: dict[str, Ints]
    are_named: bool
    constants: Mapping[str, int] = {}  # the keys of columns that may vary once text is added

    @classmethod
    def named(cls, corpus: object, independent: Any) -> "UnitColumns":
        """Read `independent`. Values that come with no name have the empty one."""
        keys = {}
        for name, given in _by_name(corpus, independent).items():
            is_the_word = isinstance(given, str) and given == EACH_DOCUMENT
            if not is_the_word or (isinstance(corpus, Corpus) and corpus._has_column(given)):
                keys[name] = _keys(values_of(corpus, given, "independent"))
        if n_blank := max((np.count_nonzero(each == NO_KEY) for each in keys.values()), default=0):
            warnings.warn(
                f"{n_blank:,} documents have no value for "
                + option("independent")
                + ", so their units were guessed.",
                stacklevel=4,
            )
        return cls(keys, True)

    @classmethod
    def candidates(cls, corpus: object, in_use: Collection[str] = ()) -> "UnitColumns":
        """Take the columns of the metadata whose values vary and repeat."""
        if not isinstance(corpus, Corpus):
            return cls({}, False)
        metadata = corpus._checked_metadata()
        keys, constants = {}, {}
        for name in (name for name in metadata if name not in in_use and metadata.may_repeat(name)):
            if _is_constant(metadata[name]):  # as one file's name is, for each of its lines
                constants[name] = int(_keys(metadata[name][:1])[0])
            elif _repeats(metadata[name]):
                keys[name] = _keys(metadata[name])
        return cls(keys, False, constants)

    @classmethod
    def joined(cls, parts: Sequence["UnitColumns"], sizes: Sequence[int]) -> "UnitColumns":
        """Put those of several texts end to end. If some were named, only those are kept."""
        named = [part for part in parts if part.are_named]
        keys = {}
        for name in sorted({name for p in named or parts for name in (*p.keys, *p.constants)}):
            own = (part.keys.get(name, part.constants.get(name, NO_KEY)) for part in parts)
            keys[name] = np.concatenate(list(map(np.broadcast_to, own, sizes)))
        return cls(keys, bool(named))

    @classmethod
    def of(cls, corpus: object, independent: Any, in_use: Collection[str] = ()) -> "UnitColumns":
        """Return the named columns, or without any the candidates."""
        if independent is None:
            return cls.candidates(corpus, in_use)
        return cls.named(corpus, independent)

    def check_length(self, n_documents: int) -> None:
        """Refuse values that cannot be matched with the documents."""
        for keys in self.keys.values():
            check_length(keys, "independent", n_documents)

    @property
    def setting(self) -> str | list[str] | None:
        """`independent`, as a result's settings keep it."""
        names = list(self.keys) or [EACH_DOCUMENT]
        return (names[0] if len(names) == 1 else names) if self.are_named else None


def values_of(corpus: object, given: Any, argument: str) -> Numbers:
    """Return one value for each document, from the name of a column or from the values."""
    named = option(argument)
    if isinstance(given, str):
        named = keyword(argument, given)
        given = (corpus if isinstance(corpus, Corpus) else Corpus([]))._column(given, argument)
    try:
        values = given_values(argument, given, None)
    except TypeError:
        raise TypeError(
            keyword(argument)
            + f" takes a column's name, or a value for each document, not {brief(given)}"
        ) from None
    return as_labels(as_times(values) if argument == "over" else values, named)


def several_columns(given: Any, argument: str) -> Mapping[str, Any]:
    """Return each column's name, with its values or its name again."""
    if (columns := columns_of(given)) is not None:
        return {str(name): values for name, values in columns.items()}
    names = check_strings(argument, () if given is None else given)
    return dict(zip(names, names, strict=True))


def name_of(given: Any) -> str:
    """Return a column's name, which is empty for bare values."""
    name = given if isinstance(given, str) else getattr(given, "name", "")
    return name if isinstance(name, str) else ""


def check_length(values: Numbers, argument: str, n_documents: int) -> None:
    """Refuse a column that has more or fewer values than there are documents."""
    if len(values) != n_documents:
        raise ValueError(
            keyword(argument) + f" has {len(values):,} values for {n_documents:,} documents"
        )


def _by_name(corpus: object, independent: Any) -> Mapping[str, Any]:
    """Tell several columns from the values of one."""
    is_several = isinstance(independent, Mapping) or hasattr(independent, "columns")
    if isinstance(corpus, Corpus) and isinstance(independent, list | tuple):
        names = {each for each in independent if isinstance(each, str)}
        is_several = len(independent) <= _MOST_NAMED and (
            EACH_DOCUMENT in names or any(map(corpus._has_column, names))
        )
    if is_several:
        return several_columns(independent, "independent")
    return {name_of(independent): independent}


def _is_constant(values: Numbers) -> bool:
    with suppress(TypeError, ValueError):  # pandas' NA has no truth value, and a list no hash
        return bool((values == values[:1]).all()) and len(set(values[:1].tolist())) == 1
    return False


def _repeats(values: Numbers) -> bool:
    try:
        return 1 < len(set(values.tolist())) <= _MOST_DISTINCT * len(values)
    except TypeError:  # a column of the user's own may hold lists
        return False


def _keys(values: Numbers) -> Ints:
    """Hash the values in the same way in every process, so that counts of two files agree."""

    def key(value: object) -> int:
        if not (text := as_text(value)):
            return NO_KEY
        text = spellings.setdefault(label_key(text), text)
        digest = hashlib.blake2b(ascii(text).encode(), digest_size=7).digest()
        return int.from_bytes(digest, "little")

    listed, spellings = values.tolist(), dict[str, str]()
    keys = {value: key(value) for value, _ in Counter(listed).most_common()}
    return np.fromiter(map(keys.__getitem__, listed), np.int64, len(listed))
