"""`--where` and `--group`: choosing and grouping documents by their metadata."""

import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bnglove import Corpus
from bnglove._utils.arrays import Ints
from bnglove._utils.checks import suggest
from bnglove._utils.messages import brief
from bnglove.corpus.metadata import ORIGINAL_NUMBER
from bnglove.io.tables.dates import is_date, parse_dates, period_of
from bnglove.io.tables.rows import listed
from bnglove.io.tables.typed_column import in_days_if_whole

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_EXAMPLES = {"--where": "'year>=1946'", "--group": "'good>=8'"}
_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(.*?)\s*")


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

    def holds(self, column: Any, dayfirst: bool | None) -> Ints:
        """Return whether each document meets it. A missing number or date equals only nothing."""
        if self.sign in _ORDERS:
            if column.dtype.kind not in "iufM":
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
        if not (is_equal := column == value).any():
            known = list(dict.fromkeys(column))
            hint = suggest(value, known) or f"; it has {listed(known)}"
            raise ValueError(f"no document has {brief(value)} as its {self.name}{hint}")
        return is_equal

    def _comparable(self, column: Any, value: str, dayfirst: bool | None) -> tuple[Any, Any]:
        """Read the value as the column's type. A year or a month stands for all its days."""
        kind = column.dtype.kind
        if kind == "M" and is_date(value):
            (parsed,) = parse_dates([value], dayfirst, lambda _: self.flag)
            date = in_days_if_whole(np.array(parsed, "M8[s]"))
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
    corpus: Corpus, conditions: Sequence[Condition], dayfirst: bool | None
) -> Corpus:
    """Return the documents that meet every condition."""
    is_kept = np.all([each.holds(corpus.metadata[each.name], dayfirst) for each in conditions], 0)
    if not is_kept.any():
        raise ValueError(f"no document meets --where {' and '.join(c.text for c in conditions)}")
    return _subset(corpus, is_kept, [each.text for each in conditions])


def grouped_documents(
    corpus: Corpus, column: str, groups: Sequence[Condition], dayfirst: bool | None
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
