"""Which words are names, judged by their capitals in the middle of a sentence."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.native import native
from bnglove.corpus import prose
from bnglove.corpus.phrases import JOINER

MOST_TOKENS = 3_000_000  # that need be read
_FEWEST_USES = 3
_CAPITALISED = 0.9  # the share of a name's uses
_MOST_CAPITALS = 0.5  # of all tokens. With more, the text is headlines, and capitals say nothing
_OPENING = "qqq"  # a word that is put wherever a capital may follow for another reason
_BEFORE_OPENINGS = (". ", "! ", "? ", ": ", "\n", "\r", " '", *'"“„«»‘')

# German capitalises every noun. Unlike a name, one often follows an article, or else a number or
# an inflected adjective. The shares were chosen on the Bundestag's speeches.
_IN_GERMAN = 0.04  # the least share of "der", "die" and "und" together
_ARTICLE = "(?i)d(er|ie|as|en|em|es)|k?ein(e[mnrs]?)?|im|am|zu[mr]|vom|beim|ins|diese[mnrs]?|mehr"
_ATTRIBUTE = r"\d+|zwei|drei|vier|(?!gegen$|zwischen$|unter$|ohne$|über$)\p{Ll}{2,}[^i]e[mnrs]?"
_NOUN_ENDINGS = ("innen", "ung", "ungen", "heit", "heiten", "keit", "keiten", "schaft", "tionen")
_MOST_AFTER = {_ARTICLE: 0.04, _ATTRIBUTE: 0.15}


@dataclass(frozen=True)
class Names:
    """Whether each word that can be judged is a name, by its spelling in lower case."""

    verdicts: dict[str, bool]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Names":
        """Read documents as they were written."""
        forms, ids = _scanned(texts)
        numbers = {form: n for n, form in enumerate(dict.fromkeys(map(str.lower, forms)))}
        lowered = np.array([numbers[form.lower()] for form in forms])[ids[1:]]

        def follows(pattern: str) -> Numbers:
            matches = map(prose.compiled(pattern).fullmatch, forms)
            return np.array(list(map(bool, matches)))[ids[:-1]]

        def counted(is_counted: Numbers) -> Ints:
            return np.bincount(lowered[is_counted], minlength=len(numbers))

        is_inside = ids[:-1] != 0
        is_capital = np.array([form[0].isupper() for form in forms])[ids[1:]]
        uses, capitals = counted(is_inside), counted(is_inside & is_capital)
        if not 0 < capitals.sum() < _MOST_CAPITALS * uses[1:].sum():
            return cls({})
        is_name = capitals >= _CAPITALISED * uses
        if follows("der|die|und").mean() >= _IN_GERMAN:
            is_name &= [not word.endswith(_NOUN_ENDINGS) for word in numbers]
            is_plain = np.array([form[1:].islower() for form in forms])[ids[1:]]  # unlike "SPD"
            for pattern, most in _MOST_AFTER.items():
                is_name &= counted(follows(pattern) & is_plain) <= most * uses
        rows = zip(numbers, is_name.tolist(), (uses >= _FEWEST_USES).tolist(), strict=True)
        return cls({word: verdict for word, verdict, is_known in rows if is_known})

    def judge(self, word: str) -> bool | None:
        """Return None if the case cannot tell. A phrase is judged by its two ends."""
        parts = word.lower().split(JOINER)
        verdicts = [self.verdicts.get(parts[end]) for end in (0, -1)]
        if word.lower() == word.upper() or None in verdicts:
            return None
        return all(verdicts) and len(word.partition("'")[0]) > 1  # unlike "I" and "I'm"


def _scanned(texts: Iterable[str]) -> tuple[list[str], Ints]:
    """Return the words in their own case, and the text as their ids. The opening's is 0."""
    written = b"\n".join([b"", *map(prose.as_utf8, texts), b""])
    written = written.replace(b"-", b"_")  # so that "die Merkel-Regierung" says nothing of "Merkel"
    for mark in _BEFORE_OPENINGS:
        written = written.replace(mark.encode(), f" {_OPENING} ".encode())
    table, scanned = native.WordTable(), prose.scanned(written)
    table.absorb(scanned)
    return table.words_from(0), scanned.merged_ids()
