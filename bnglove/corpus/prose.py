"""What a reader sees of a raw text, and the words in it. docs/reading.md gives the rules.

In a piece of text, LF ends a document, and CR is a line break within one.
"""

import functools
import html
import html.entities
import re
import unicodedata
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.native import native

# The values of `Class` in csrc/text/scanner.h, from 1 on. A later entry overrides an earlier one.
_CLASSES = (
    r"\p{WB=ALetter}",
    r"\p{WB=Hebrew_Letter}",
    r"\p{WB=Numeric}₀-₉",  # as in CO₂
    r"\p{HST=LV}\p{HST=LVT}\p{HST=L}\p{HST=V}\p{HST=T}",
    r"\p{Ideographic}々\p{Hiragana}\p{WB=Katakana}\p{Line_Break=Complex_Context}",
    r"\p{Pc}",  # ExtendNumLet, less the narrow space of French
    r"\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}",
    r"\p{WB=MidLetter}´`",  # as in don´t
    r"\p{WB=MidNum}",
    r"\p{WB=MidNumLet}",
    "'",
    '"',
    "#@",
)
_ASSIGNED = (0, 0x34000), (0xE0000, 0xE0200)  # Unicode's other planes are empty or private

_HYPHENS = "-\u2010\xad¬"  # the last is how scanned books are transcribed
# After "Ein-" at a line's end, "und" begins the next word.
_CONJUNCTIONS = "und|oder|bzw|sowie|and|och|og"

_NAME = r"[A-Za-z][\w:-]{0,40}+"
_GAP = r"[^\S\n]++"
_ATTRIBUTE = rf"""{_GAP}{_NAME}[ ]?=[ ]?(?:"[^"\n]*+"|'[^'\n]*+'|[^\s<>"']++)"""
_FLAG = rf"{_GAP}{_NAME}"
# A tag's first attribute has a value, or one soon after it a quoted one, so a<b and c>d is no tag.
_ATTRIBUTES = rf"""(?:(?:{_FLAG}){{1,3}}(?={_FLAG}=["']))?{_ATTRIBUTE}(?:{_ATTRIBUTE}|{_FLAG})*+"""
_MARKUP = (
    r"<(?:!--(?:(?!<!--)[^\n])*?-->"
    r"|(?i:(?P<code>script|style)\b(?:(?!<(?P=code))[^\n])*?</(?P=code)>|!doctype[^<>\n]*+>)"
    r"|\?xml[^<>\n]*+>"
    r"|(?![A-Z][a-z]++>)"  # a title, as in <Parasite>
    rf"/?(?P<name>{_NAME})(?:{_ATTRIBUTES})?(?:{_GAP})?/?>)"
)
_UNFINISHED_MARKUP = r"<(?:!--|(?i:script|style)\b|[!?/]?[A-Za-z][^<]*+\Z)"
_INLINE = {"a", "b", "i", "u", "em", "strong", "span", "font", "mark", "wbr"}  # which part no word
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # of a terminal, as in logs
_ENTITY = re.compile(r"&(?:amp;){0,3}(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z]\w{1,30};)")

# Two sentences with no space between them, as in "the end.Then", but not "Ph.D" or "example.com".
_RUN_ON = r"(?<=\p{Ll})[.:](?=\p{Lu}\p{Ll})|(?<=\p{Ll}{2})[.:](?=\p{Lu})"
_MAY_DIVIDE = re.compile("[#@.:'’‘´`_＿\u200c\u200d]")
_EDGES = "_＿\u200c\u200d"  # as in _emphasis_
_PLAIN_FORMS = (
    dict.fromkeys("’‘´`＇׳", "'")
    | {"״": '"'}
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"}
)
_INVISIBLE = r"[[\p{Cf}\p{Variation_Selector}\u0640]--[\u200c\u200d]]"  # U+0640 stretches Arabic
# Outside these blocks. This is a quicker search, and it clears most European and East Asian text.
_MAY_BE_INVISIBLE = re.compile("[^\0-\xac\xae-\u05ff\u3000-\ud7ff]")
_MAY_BE_TYPESET = re.compile("[^\0-_a-\xac\xb5-\u02bb\u02bd-\u05f2\u3000-\ud7ff]")  # less ` ´ ʼ ׳ ״


@functools.cache
def compiled(pattern: str) -> Any:
    """Return a pattern of the package regex, which knows Unicode's properties."""
    import regex

    return regex.compile(pattern, regex.VERSION1)


@functools.cache
def character_classes() -> Ints:
    """Return the scanner's class of each code point."""
    classes = np.zeros(0x110000, np.uint8)
    for start, stop in _ASSIGNED:
        text = np.arange(start, stop, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
        for number, members in enumerate(_CLASSES, 1):
            for run in compiled(f"[{members}]+").finditer(text):
                classes[start + run.start() : start + run.end()] = number
    return classes


def as_utf8(text: str) -> bytes:
    """Mark halves of emoji that were cut in two, which UTF-8 cannot hold."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()


def scanned(text: bytes) -> native.ScannedText:
    """Find the words, and pass over the links."""
    return native.scan_prose(text, character_classes())


def without_links(text: str) -> str:
    """Return a text of the same length, with spaces for its links and e-mail addresses."""
    return native.without_links(as_utf8(text), character_classes())


def visible(text: str) -> str:
    """Drop tags, decode entities, and join words that a line break within a document divides."""
    text = _without_tags(_COLOUR.sub("", text) if "\x1b" in text else text)
    if "&" in text and (decoded := _ENTITY.sub(_decoded, text)) != text:
        text = _without_tags(decoded) if "&lt;" in text or "&amp;lt;" in text else decoded
    return joined_at_line_ends(text, "\r")


def _without_tags(text: str) -> str:
    return compiled(_MARKUP).sub(_gap_for, text) if "<" in text else text


def _gap_for(tag: Any) -> str:
    name = (tag["name"] or "").lower()
    is_in_menu = name in ("a", "span") and tag.string.startswith(f"><{name}", tag.end() - 1)
    return "" if name in _INLINE and not is_in_menu else " "


def _decoded(entity: re.Match[str]) -> str:
    name = entity[1]
    if name.startswith("#"):
        return html.unescape(f"&{name}").replace("\n", "\r")
    return html.entities.html5.get(name, f"&{name}").replace("\n", "\r")


def joined_at_line_ends(text: str, line_end: str) -> str:
    """Move the rest of each hyphenated word up to the line on which it begins."""
    if line_end not in text:
        return text
    for hyphen in filter(text.__contains__, _HYPHENS):  # one at a time, which is searched fastest
        pattern = (
            rf"{hyphen}(?=[ \t{line_end}])(?<=[\p{{Ll}}\p{{M}}].)(?<=(?<!\w-)\b\w{{2,40}}.)"
            rf"[ \t]{{0,20}}{line_end}[ \t]{{0,40}}"
            rf"(?!(?:{_CONJUNCTIONS})\b|\w++-\w)(\p{{Ll}}[^\s<]*+)"
        )
        text = compiled(pattern).sub(rf"\1{line_end}", text)
    return text


def ends_in_hyphen(line: bytes) -> bool:
    """Return whether a line of UTF-8 may end inside a word."""
    return line.rstrip().endswith(tuple(map(str.encode, _HYPHENS)))


def last_break(text: str, most_left: int) -> int:
    """Return a late place at which `text` can be cut without a change to its words.

    That is a document's end, if one is among the last `most_left` characters.
    """
    unbroken = rf"(?<![\p{{L}}\p{{M}}][{_HYPHENS}]\s{{0,62}})"
    line_end = compiled(rf"(?r){unbroken}\n").search(text, max(0, len(text) - most_left))
    if line_end:
        return line_end.end()

    end = len(text)
    text = text.replace("&lt;", "xxx<").replace("&gt;", ">xxx")  # places stay as they are
    if "<" in text:
        text = compiled(_MARKUP).sub(_masked, text)
        unfinished = compiled(_UNFINISHED_MARKUP).search(text, max(0, end - most_left // 2))
        end = unfinished.start() if unfinished else end
    space = compiled(rf"(?r){unbroken}[\s\x1c-\x1f]").search(text, 0, end)
    return space.end() if space else 0


def _masked(markup: Any) -> str:
    is_left_open = (markup["name"] or "").lower() in ("script", "style")
    return markup[0] if is_left_open else "x" * len(markup[0])


def parts_of(word: str, clitics: str) -> list[str]:
    """Divide what the scanner took for one word, also where the pattern `clitics` matches."""
    if not _MAY_DIVIDE.search(word):
        return [word] * any(map(str.isalnum, word))
    is_signed = word.startswith(("#", "@")) and any(map(str.isalpha, word))
    parts = compiled(f"{_RUN_ON}|{clitics}").split(word if is_signed else word.lstrip("#@_"))
    parts = [part if part.startswith("@") else part.strip(_EDGES) for part in parts]
    return [part for part in parts if any(map(str.isalnum, part))]


def plain_spelling(word: str) -> str:
    """Undo what typesetting does to a word: curled apostrophes, ligatures and invisible marks."""
    if word.isascii():
        return word.replace("`", "'")
    if not _MAY_BE_TYPESET.search(word):
        return unicodedata.normalize("NFC", word)
    for odd in filter(word.__contains__, _PLAIN_FORMS):
        word = word.replace(odd, _PLAIN_FORMS[odd])
    if _MAY_BE_INVISIBLE.search(word):
        word = compiled(_INVISIBLE).sub("", word)
    if "ʼ" in word:  # it is a letter in some languages, and an apostrophe in Ukrainian
        word = compiled(r"(?<=\w)ʼ(?=\w)").sub("'", word)
    return unicodedata.normalize("NFC", word)
