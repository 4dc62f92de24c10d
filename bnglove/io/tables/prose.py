"""Which column of a table holds the text, when the user has not said."""

import re
from collections.abc import Sequence
from typing import Any

from bnglove.io.tables.dates import is_date
from bnglove.io.tables.values import as_text

# Columns with these names may be the text however short their cells are.
_USUAL_NAMES = {"text", "full_text", "body", "content", "review", "tweet", "sentence", "speech"}

FEWEST_WORDS = 3  # in the average cell. Ids, names, dates and links have fewer
# A column of shorter cells than this is a title or a label if another holds several times as much.
_WORDS_OF_A_TITLE, _TIMES_A_TITLE = 20, 3
_JUDGED_LENGTH = 2000  # characters of a cell, which are enough to tell it from a title

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, in which a word has about this many letters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff]")
_LETTERS_A_WORD = 3
_LINK_OR_OBJECT = re.compile(r"\w+://\S+|^\s*\[?\s*\{.*", re.DOTALL)


def n_words(cell: object) -> float:
    """Return about how many words of running text a cell has.

    Capitalised words do not count, since names and titles are made of them.
    """
    text = _LINK_OR_OBJECT.sub("", _text_of(cell))
    words = [word for word in text.split() if any(map(str.isalpha, word)) and not word.istitle()]
    found = max(len(words), len(_UNSPACED.findall(text)) / _LETTERS_A_WORD)
    return 0 if found >= FEWEST_WORDS and is_date(text) else found


def is_usual_name(heading: object) -> bool:
    """Return whether a heading is one that people give to a column of text."""
    return as_text(heading).strip().casefold() in _USUAL_NAMES


def prose_columns(names: Sequence[object], rows: Sequence[Sequence[Any]]) -> list[int]:
    """Return the places of the columns that could be the text, judging by some rows."""
    means, amounts = [], []
    for place in range(len(names)):
        texts = [_text_of(cells[place]) for cells in rows if place < len(cells)]
        words = {text: n_words(text) for text in set(texts)}
        means.append(sum(map(words.__getitem__, texts)) / max(len(rows), 1))
        amounts.append(sum(words.values()))  # a label that many rows share counts once

    long_enough = [place for place, mean in enumerate(means) if mean >= FEWEST_WORDS]
    most = max((amounts[place] for place in long_enough), default=0)
    prose = {
        place
        for place in long_enough
        if means[place] >= _WORDS_OF_A_TITLE or _TIMES_A_TITLE * amounts[place] > most
    }
    for place, name in enumerate(names):
        if is_usual_name(name) and (amounts[place] or not prose):
            prose.add(place)
    return sorted(prose)


def _text_of(cell: object) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        cell = " ".join(cell)
    return cell[:_JUDGED_LENGTH] if isinstance(cell, str) else ""
