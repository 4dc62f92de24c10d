"""What ``language=`` sets: the case rules, the clitics, the base forms and the stop words."""

import functools
import importlib.util
import runpy
from pathlib import Path

from bnglove._utils.checks import suggest
from bnglove._utils.extras import require
from bnglove._utils.messages import brief, keyword
from bnglove.corpus.prose import compiled, plain_spelling

_WITH_BASE_FORMS = (
    "ar:arabic bg:bulgarian bs:bosnian ca:catalan cs:czech cy:welsh da:danish de:german el:greek "
    "en:english eo:esperanto es:spanish et:estonian fa:persian fi:finnish fr:french ga:irish "
    "gd:gaelic gl:galician gv:manx he:hebrew hi:hindi hr:croatian hu:hungarian hy:armenian "
    "id:indonesian is:icelandic it:italian ja:japanese ka:georgian ko:korean la:latin "
    "lb:luxembourgish lt:lithuanian lv:latvian mk:macedonian ml:malayalam ms:malay nl:dutch "
    "nn:nynorsk no:norwegian pl:polish pt:portuguese ro:romanian ru:russian se:sami sk:slovak "
    "sl:slovenian sq:albanian sr:serbian sv:swedish sw:swahili tl:tagalog tr:turkish uk:ukrainian"
)
_WITHOUT_BASE_FORMS = (
    "af:afrikaans az:azerbaijani bn:bengali br:breton eu:basque gu:gujarati ha:hausa km:khmer "
    "ku:kurdish lo:lao mr:marathi my:burmese so:somali st:sotho th:thai ur:urdu vi:vietnamese "
    "yo:yoruba zh:chinese zu:zulu"
)
NAMES = {each[:2]: each[3:] for each in f"{_WITH_BASE_FORMS} {_WITHOUT_BASE_FORMS}".split()}
_CODES = {name: code for code, name in NAMES.items()} | {"nb": "no"}
_IN_SIMPLEMMA = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}

SPLIT_BY_ICU = {"th": "Thai", "lo": "Lao", "km": "Khmer", "my": "Myanmar"}  # with their scripts
_WITH_DOTLESS_I = ("tr", "az")

# bm25s keeps NLTK's lists, which hold only function words. Stopwords ISO's lists of the same
# languages are up to seven times as long, and would drop "world", "problem" and "Ordnung".
_SHORT_LISTS = {"en": "EN_PLUS"} | {
    code: NAMES[code].upper()
    for code in ("da", "de", "es", "fr", "it", "nl", "no", "pt", "ru", "sv", "tr")
}

# Where a word is divided, and what is dropped there. A is an apostrophe.
_FRENCH = r"[cdjlmnst]|qu|(?:jus|lors|puis|quoi)qu"
_ITALIAN = r"(?:a|da|de|ne|su|que)ll|un|quest"
_VOWEL = r"[aeiouhàâäéèêëìíîïòóôöùúûüœæ]"
_ELISION = rf"(?i:(?<=\b(?:{_FRENCH}|{_ITALIAN}))A(?={_VOWEL}))"  # safe in any language
_CLITICS = {
    "fr": rf"(?i:(?<=\b(?:{_FRENCH}))A)",
    "it": "A",
    "ca": "A",
    "ga": r"(?i:(?<=^[bdm])A)",
    "en": rf"{_ELISION}|(?i:(?<!^(?:it|s?he|let|t?here|that|wh(?:at|en|ere|o|y)|how))As$)",
    "tr": r"A\w+",  # the endings of a name, as in Türkiye'nin
}
_APOSTROPHE = "['’‘´`]"


def code_of(language: object) -> str:
    """Return the ISO 639-1 code of a language that is given by that code, or by its name."""
    if not isinstance(language, str):
        raise TypeError(keyword("language") + f" takes one name or code, got {brief(language)}")
    typed = language.strip().lower().replace("_", "-").partition("-")[0]  # as in pt-BR
    if (code := _CODES.get(typed, typed)) not in NAMES:
        raise ValueError(
            keyword("language", language)
            + f" is not known{suggest(typed, list(_CODES)) or '.'} Leave it out to read any "
            f"language that has spaces, or give one of {' '.join(sorted(NAMES))}"
        )
    return code


def has_base_forms(code: str | None) -> bool:
    """Return whether the language has a dictionary of them."""
    return f"{code}:" in _WITH_BASE_FORMS


@functools.cache
def stop_words_of(code: str) -> tuple[str, ...]:
    """Return the language's list, which is empty if no package has one."""
    if code not in _SHORT_LISTS:
        return tuple(require("stopwordsiso", "languages").stopwords(code))
    package = importlib.util.find_spec("bm25s") or require("bm25s", "languages").__spec__
    lists = Path(str(package.origin)).with_name("stopwords.py")  # importing would load JAX too
    return tuple(runpy.run_path(str(lists))[f"STOPWORDS_{_SHORT_LISTS[code]}"])


CLITICS = {
    code: _CLITICS.get(code or "", _ELISION).replace("A", _APOSTROPHE) for code in (None, *NAMES)
}


def lowered(word: str, code: str | None) -> str:
    """Return the word in lower case. Python alone would keep the dot of İ as a second mark."""
    if code in _WITH_DOTLESS_I:
        word = word.replace("I", "ı")
    return word.lower().replace("i\u0307", "i")


@functools.lru_cache(maxsize=2**17)  # for quotations, whose documents are tokenised one by one
def base_form(word: str, code: str) -> str:
    """Look a word up with its capital, which tells the German Bürgern from the verb bürgern."""
    word = plain_spelling(word)
    if word.endswith("n't") or not compiled(r"[\p{L}\p{M}'\u200c]+").fullmatch(word):
        return word
    if code in _WITH_DOTLESS_I:
        word = lowered(word, code)
    elif code == "de" and word.isupper():
        word = word.capitalize()
    found = require("simplemma", "languages").lemmatize(word, _IN_SIMPLEMMA.get(code, code))
    return found if len(found.split()) == 1 else word


def split_by_icu(run: str, code: str) -> list[str]:
    """Find the words of a clause in a script that has spaces only between clauses."""
    if not compiled(rf"\p{{{SPLIT_BY_ICU[code]}}}").search(run):
        return [run]
    words = require("icu4py.breakers", "languages").WordBreaker(run, code)
    return [word for word in words if any(map(str.isalnum, word))]
