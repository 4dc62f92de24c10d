"""`Tokenizer`: how a text becomes tokens."""

import copy
import functools
import itertools
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_choice, check_flag, check_integer, check_strings
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.words import token_list
from bnglove.corpus import languages, prose, segmenters
from bnglove.corpus.phrases import JOINER, Phrase, PhraseJoiner, Phrases
from bnglove.corpus.token_ids import Batch, documents_of, numbered, respelled

KINDS = ("words", "whitespace", "japanese", "korean", "chinese")
# What a tokenizer records in the settings of a corpus.
SETTINGS = (
    *("tokenizer", "language", "lowercase", "nfkc", "stop_words", "pos", "base_forms"),
    *("user_words", "phrases", "edition"),
)

_SEGMENTED = tuple(segmenters.SPLITTERS)
_LONGEST_USER_WORD = 100
_CUTS_IN_JIEBA = re.compile(r"[^\u3400-\u9fff\U00020000-\U0002ffffa-zA-Z0-9+#&._%-]")

_WORDS_AT_A_TIME = 256  # few, since one odd letter sends them all down Unicode's slow paths

_EDITION = 2
# Runs of letters, marks and digits, joined by ' _ or a zero-width joiner, or by . , between digits.
_WORD_OF_EDITION_1 = (
    r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:(?:['_\u200c\u200d]|(?<=\d)[.,](?=\d))[\p{L}\p{M}\p{N}]+)*"
)

Splitter: TypeAlias = str | Callable[[str], Iterable[str]]


class Tokenizer:
    """Turns a text into a list of tokens when called. It can be pickled if its `kind` can.

    Parameters
    ----------
    kind : {"words", "whitespace", "japanese", "korean", "chinese"} or callable, optional
        By default the one that suits `language`, or else ``"words"``, which finds the words that a
        reader sees in raw text. ``"whitespace"`` is for text that is already tokenised: it splits
        as `str.split` does, and keeps punctuation. The three languages need the extras of their
        names, and drop punctuation. A callable takes a text and returns its tokens.
    language : str, optional
        A name or a code, such as ``"german"`` or ``"de"``. It chooses the kind, the rules of case
        and of apostrophes, and the defaults of `stop_words` and `base_forms`. It needs the extra
        ``languages``.
    lowercase : bool, optional
        By default, tokens are put in lower case, except by ``"whitespace"`` and by a callable.
    nfkc : bool
        Apply Unicode's NFKC first, which unifies full-width and half-width forms.
    stop_words : iterable of str, optional
        Words, phrases and patterns with a star to drop. They are tokenised as the text is. By
        default the list of `language`, and ``[]`` keeps every word.
    pos : str or iterable of str, optional
        The parts of speech to keep, for the three languages: ``"noun"``, ``"verb"``,
        ``"adjective"``, ``"adverb"``, or the start of one of the library's own tags.
    base_forms : bool, optional
        Give the dictionary form of inflected words. By default, if `language` has a dictionary.
    user_words : iterable of str, optional
        Names and other words to add to the dictionary of one of the three languages, as nouns.
    phrases : Phrases, or iterable of str or of token lists, optional
        Runs of tokens to join into one, as in `Corpus.with_phrases`.
    edition : {2, 1}
        Of the rules. Edition 1 takes runs of letters and digits for words, leaves markup and links
        in the text, and matches stop words only as whole tokens.
    """

    # A pickle that lacks one of these was made before the option was.
    _language: str | None = None
    _edition = 1
    _user_words: tuple[str, ...] = ()
    _joiners: tuple[PhraseJoiner, ...] = ()  # each works on the tokens of the one before

    def __init__(
        self,
        kind: Splitter | None = None,
        *,
        language: str | None = None,
        lowercase: bool | None = None,
        nfkc: bool = False,
        stop_words: Iterable[str] | None = None,
        pos: str | Iterable[str] | None = None,
        base_forms: bool | None = None,
        user_words: Iterable[str] | None = None,
        phrases: Iterable[str | Sequence[str]] | None = None,
        edition: int = _EDITION,
    ) -> None:
        self._language = code = None if language is None else languages.code_of(language)
        self._kind = kind = _checked_kind(kind, code)
        self._edition = check_integer("edition", edition, most=_EDITION)
        if code and self._edition == 1:
            raise ValueError(keyword("edition", 1) + " has no " + keyword("language"))
        self._lowercase = (
            self._reads_raw_text if lowercase is None else check_flag("lowercase", lowercase)
        )
        self._nfkc = check_flag("nfkc", nfkc)

        has_dictionary = kind in ("japanese", "korean") or (
            languages.has_base_forms(code) and code not in ("ja", "ko")
        )
        is_usual = has_dictionary and code is not None
        self._base_forms = is_usual if base_forms is None else check_flag("base_forms", base_forms)
        if self._base_forms and not has_dictionary:
            raise ValueError(
                keyword("base_forms", True)
                + " needs a "
                + keyword("language")
                + " that has a dictionary of them, such as 'de' or 'ja', with its own tokenizer"
            )

        self._pos = () if pos is None else check_strings("pos", pos)
        if self._pos and not self._is_segmenter:
            raise ValueError(
                keyword("pos") + " needs " + keyword("language", "ja") + ", 'ko' or 'zh'"
            )
        self._prefixes = segmenters.tag_prefixes(str(kind), self._pos) if self._pos else ("",)

        if isinstance(stop_words, str) or getattr(stop_words, "ndim", 1) != 1:
            raise TypeError(
                option("stop_words") + f" must be a list of words, got {brief(stop_words)}; for a "
                "language's own list, pass " + keyword("language")
            )
        if stop_words is None:
            stop_words = languages.stop_words_of(code) if code else ()
        listed = check_strings("stop_words", stop_words)
        # The lines of an open file keep their endings.
        self._stop_words = frozenset(self._spelled(word.rstrip("\r\n") or word) for word in listed)
        if user_words is not None:
            self._user_words = self._checked_user_words(user_words)
        if phrases is not None:
            self._joiners = self._with_phrases(phrases)._joiners

    @classmethod
    def from_settings(cls, source: Any, *, kind: Splitter | None = None) -> "Tokenizer":
        """Return the tokenizer that a corpus was read with, to treat new text the same way.

        Parameters
        ----------
        source : Corpus, Counts, Fit or Embedding, or the settings of one
            It may have been saved and loaded.
        kind : callable, optional
            The function that split the text, if one did. Functions are not saved. If you gave
            token lists, give it too, or new text is split at white space.

        Returns
        -------
        Tokenizer
        """
        settings = _corpus_settings(source)
        if "tokenizer" not in settings and "phrases" not in settings:
            raise ValueError(
                "these settings name no tokenizer: bnglove did not tokenise the text, or counts "
                "that were tokenised differently were added. A fit's own settings lack it, so pass "
                "the fit"
            )
        kind = kind or settings.get("tokenizer", "whitespace")
        if isinstance(kind, str) and kind.startswith("callable "):
            raise ValueError(
                f"the text was split by the {kind}, which is not saved; pass it as "
                + keyword("kind")
            )
        options: dict[str, Any] = {"lowercase": False, "base_forms": False, "stop_words": ()}
        options |= {name: settings[name] for name in SETTINGS if settings.get(name)}
        options.pop("tokenizer", None)
        joiners = tuple(map(PhraseJoiner, options.pop("phrases", ())))
        tokenizer = cls(kind, edition=options.pop("edition", 1), **options)
        tokenizer._joiners = joiners
        return tokenizer

    def __call__(self, text: str) -> list[str]:
        """Return the tokens of `text`."""
        if not isinstance(text, str):
            raise TypeError(f"expected one text as a string, got {brief(text)}")
        (runs,) = self._split([self._visible(text)], None)
        if self._stops[2] is not None:
            return self._joined(next(documents_of(self._respelled(numbered([runs])))))
        parts = self._parts_of(runs)[0] if self._kind == "words" else runs
        return self._joined(list(filter(None, self._finished(parts))))

    @functools.cached_property
    def _reads_raw_text(self) -> bool:
        """Whether bnglove decides what the tokens are, as opposed to the user."""
        return not callable(self._kind) and self._kind != "whitespace"

    @functools.cached_property
    def _reads_as_seen(self) -> bool:
        """Whether markup, links and hyphens at the ends of lines are taken out."""
        return self._reads_raw_text and self._edition > 1

    @property
    def _is_segmenter(self) -> bool:
        return self._kind in _SEGMENTED

    @property
    def _changes_tokens(self) -> bool:
        """Whether anything is done to the runs that the text is split into."""
        is_finished = self._lowercase or self._stop_words or self._base_forms
        return bool(self._reads_raw_text or is_finished)

    def _visible(self, text: str) -> str:
        """Return one document as its reader sees it."""
        if not self._reads_as_seen:
            return text
        return prose.visible(text.replace("\r\n", "\r").replace("\n", "\r")).replace("\r", "\n")

    def _split(self, texts: list[str], threads: int | None) -> Iterator[list[str]]:
        """Yield the runs of each visible text, which `_tokens_in` turns into tokens."""
        texts = list(map(self._prepared, texts))
        if callable(self._kind):
            return (
                token_list(tokens, "the tokenizer's result") for tokens in map(self._kind, texts)
            )
        if self._kind == "chinese" and self._prefixes == ("",):
            return segmenters.cut_chinese(self._unlinked(texts), self._user_words)
        if self._is_segmenter:
            found = self._segmented(texts, threads)
            return ([token[-1] for token in tokens if token[-1]] for tokens in found)
        if self._reads_as_seen:
            return (prose.scanned(prose.as_utf8(text)).tokens() for text in texts)
        return map(str.split, texts)

    def _segmented(self, texts: list[str], threads: int | None) -> Iterator[list[Any]]:
        wishes = segmenters.Wishes(self._prefixes, self._base_forms, self._user_words, threads)
        return segmenters.SPLITTERS[str(self._kind)](self._unlinked(texts), wishes)

    def _unlinked(self, texts: list[str]) -> list[str]:
        return list(map(prose.without_links, texts)) if self._reads_as_seen else texts

    def _respelled(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Turn runs into tokens, with the work done once for each distinct one."""
        if (of_stop_phrases := self._stops[2]) is None:
            is_done = self._kind == "whitespace" and not self._changes_tokens
            return batches if is_done else respelled(batches, self._tokens_in)
        batches = of_stop_phrases.joined(respelled(batches, self._parts_of), self._keys)
        return respelled(batches, lambda parts: (self._finished(parts), np.ones(len(parts), int)))

    def _tokens_in(self, runs: list[str]) -> tuple[list[str], Ints]:
        parts, sizes = self._parts_of(runs)
        return self._finished(parts), sizes

    def _parts_of(self, runs: list[str]) -> tuple[list[str], Ints]:
        """Return the words of some runs as they are written, and how many each run has."""
        sizes = np.ones(len(runs), int)
        if self._kind != "words":
            return runs, sizes
        # Nearly every run is one word, so only the others are looked at one by one.
        is_one_word = self._language not in languages.SPLIT_BY_ICU and self._edition > 1
        parts, done = [], 0
        for place in [n for n, run in enumerate(runs) if not (is_one_word and run.isalnum())]:
            divided = self._divided(runs[place])
            parts += runs[done:place] + divided
            sizes[place], done = len(divided), place + 1
        return parts + runs[done:], sizes

    def _divided(self, run: str) -> list[str]:
        if self._edition == 1:
            return prose.compiled(_WORD_OF_EDITION_1).findall(self._normalised(run))
        parts = prose.parts_of(run, languages.CLITICS[self._language])
        if (code := self._language) in languages.SPLIT_BY_ICU:
            return [word for part in parts for word in languages.split_by_icu(part, code)]
        return parts

    def _finished(self, parts: list[str]) -> list[str]:
        """Return each part as it is counted, which for a stop word is empty."""
        stop_words, stop_pattern, _ = self._stops
        words = self._keys(parts)
        if self._base_forms and not self._is_segmenter:
            code, pairs = str(self._language), list(zip(parts, words, strict=True))
            base_forms = {
                part: self._cased(languages.base_form(part, code))
                for part, word in set(pairs)
                if word not in stop_words
            }
            words = [base_forms.get(part, word) for part, word in pairs]
        if stop_pattern is not None:
            words = ["" if stop_pattern.fullmatch(word) else word for word in words]
        return ["" if word in stop_words else word for word in words] if stop_words else words

    def _keys(self, parts: list[str]) -> list[str]:
        """Return the parts with the spelling and the case of tokens."""
        if not self._reads_as_seen:
            return list(map(self._cased, parts))
        keys: list[str] = []
        for start in range(0, len(parts), _WORDS_AT_A_TIME):  # none of which holds a line break
            text = "\n".join(parts[start : start + _WORDS_AT_A_TIME])
            keys += self._cased(self._plain(text)).split("\n")
        return keys

    def _plain(self, word: str) -> str:
        return prose.plain_spelling(word) if self._reads_as_seen else word

    def _cased(self, token: str) -> str:
        if not self._lowercase:
            return token
        return token.lower() if self._edition == 1 else languages.lowered(token, self._language)

    def _prepared(self, text: str) -> str:
        """Normalise a text, as far as that cannot wait until its distinct words are known."""
        if self._is_segmenter:
            return self._normalised(text)
        return unicodedata.normalize("NFKC", text) if self._nfkc else text

    def _normalised(self, text: str) -> str:
        if self._nfkc:
            text = unicodedata.normalize("NFKC", text)
        if not self._reads_raw_text:
            return text
        return unicodedata.normalize("NFC", text.replace("\u2019", "'").replace("\xad", ""))

    def _spelled(self, word: str) -> str:
        """Return a listed word with the case and normalisation of the tokens."""
        return self._cased(self._plain(self._normalised(word)))

    @functools.cached_property
    def _stops(self) -> tuple[frozenset[str], Any, PhraseJoiner | None]:
        """The stop words as tokens, their patterns, and what joins those of several tokens."""
        if self._edition == 1:
            return self._stop_words, None, None
        patterns = sorted(filter(is_pattern, self._stop_words))
        forms = set(map(tuple, self._unfiltered(sorted(self._stop_words.difference(patterns)))))
        phrases = sorted(form for form in forms if len(form) > 1)
        return (
            self._stop_words.union(map(JOINER.join, forms)),
            compiled_patterns(patterns) if patterns else None,
            PhraseJoiner(phrases) if phrases else None,
        )

    def _unfiltered(self, texts: list[str]) -> list[list[str]]:
        """Split typed words, and drop no part of them. A user's function is not called for this."""
        if callable(self._kind) or not texts:
            return [self._spelled(text).split() for text in texts]
        plain, seen = copy.copy(self), list(map(self._visible, texts))
        plain._prefixes = ("",)
        return [self._keys(self._parts_of(runs)[0]) for runs in plain._split(seen, None)]

    def __getstate__(self) -> dict[str, Any]:
        cached = "_reads_raw_text", "_reads_as_seen", "_stops"
        return {name: value for name, value in vars(self).items() if name not in cached}

    def _joined(self, tokens: list[str]) -> list[str]:
        if not self._joiners:
            return tokens
        return next(documents_of(self._with_phrases_joined(numbered([tokens]))))

    def _with_phrases_joined(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        for joiner in self._joiners:
            batches = joiner.joined(batches)
        return batches

    def _with_phrases(self, phrases: Iterable[str | Sequence[str]]) -> "Tokenizer":
        """Return a tokenizer that joins these phrases too, after its own."""
        if isinstance(phrases, str | bytes | os.PathLike) or getattr(phrases, "ndim", 1) != 1:
            raise TypeError(
                f"phrases must be a list, such as ['social security'], got {brief(phrases)}"
            )
        if isinstance(phrases, Phrases):
            listed: Sequence[Phrase] = phrases.pairs
        else:
            listed = [form for phrase in phrases for form in self._phrase_forms(phrase)]
        if short := [phrase for phrase in listed if len(phrase) < 2]:
            warnings.warn(
                f"{len(short):,} listed phrase(s) are not several tokens, such as "
                f"{brief(' '.join(short[0]))}, so there is nothing to join.",
                stacklevel=3,
            )
        tokenizer = copy.copy(self)
        if len(short) < len(listed):
            tokenizer._joiners += (PhraseJoiner(each for each in listed if len(each) > 1),)
        return tokenizer

    def _phrase_forms(self, given: str | Sequence[str]) -> list[Phrase]:
        if not isinstance(given, str):
            return [tuple(map(self._spelled, check_strings("phrases", given)))]
        if self._reads_raw_text and is_pattern(given):
            raise ValueError(option("phrases") + f" cannot be patterns, as {brief(given)} is")
        return self._forms_of(given)

    def _forms_of(self, given: str) -> list[Phrase]:
        """Return the runs of tokens that a typed word or phrase may be in the text."""
        if JOINER not in given or len(given.split()) > 1:
            return [tuple(self(given.strip()))]

        # The parts of a token such as `find_phrases` gives are tokens already. Either of its two
        # words may have underscores of its own.
        parts = self._spelled(given.strip()).split(JOINER)
        halves = ((JOINER.join(parts[:n]), JOINER.join(parts[n:])) for n in range(1, len(parts)))
        whole = tuple(self._joined(list(itertools.compress(parts, self._finished(parts)))))
        return [whole, *(pair for pair in halves if len(whole) > 1 and all(pair))]

    def _checked_user_words(self, given: Iterable[str]) -> tuple[str, ...]:
        if isinstance(given, str) or getattr(given, "ndim", 1) != 1:
            raise TypeError(option("user_words") + f" must be a list of words, got {brief(given)}")
        words = {self._normalised(word.strip()) for word in check_strings("user_words", given)}
        if not self._is_segmenter:
            raise ValueError(
                keyword("user_words")
                + " needs "
                + keyword("language", "ja")
                + ", 'ko' or 'zh'; in other languages, give "
                + keyword("phrases")
            )
        for word in words - {""}:
            if len(word.split()) > 1 or not word.isprintable() or len(word) > _LONGEST_USER_WORD:
                raise ValueError(
                    option("user_words") + f" holds {brief(word)}, which is not one word of up to "
                    f"{_LONGEST_USER_WORD} characters; give words with spaces as "
                    + keyword("phrases")
                )
        if self._kind == "chinese" and (cut := sorted(filter(_CUTS_IN_JIEBA.search, words))):
            warnings.warn(
                f"jieba always splits {brief(cut[0])} at its punctuation or foreign letters. To "
                "join the parts, list it under " + keyword("phrases") + ".",
                stacklevel=3,
            )
        return tuple(sorted(words - {""}))

    def _settings(self) -> dict[str, Any]:
        kind = self._kind
        name = getattr(kind, "__qualname__", type(kind).__qualname__)
        added = {
            "language": self._language,
            "user_words": list(self._user_words),
            "phrases": [list(map(list, joiner.phrases)) for joiner in self._joiners],
            # Edition 1 is not recorded, and nor is an edition that makes no difference.
            "edition": self._edition > 1 and (self._changes_tokens or self._language) and _EDITION,
        }
        return {
            "tokenizer": f"callable {name}" if callable(kind) else kind,
            "lowercase": self._lowercase,
            "nfkc": self._nfkc,
            "stop_words": sorted(self._stop_words),
            "pos": list(self._pos),
            "base_forms": self._base_forms,
            **{name: value for name, value in added.items() if value},
        }

    def __repr__(self) -> str:
        defaults = Tokenizer(self._kind)._settings() | {"edition": _EDITION}
        settings = self._settings() | ({"edition": self._edition} if self._changes_tokens else {})
        options = [f"{k}={brief(v)}" for k, v in settings.items() if v != defaults.get(k)]
        return f"Tokenizer({', '.join([brief(self._kind), *options])})"


def _checked_kind(kind: Splitter | None, code: str | None) -> Splitter:
    if kind is not None and not isinstance(kind, str) and not callable(kind):
        raise TypeError(
            f"tokenizer must be a function from a text to its tokens, or one of "
            f"{', '.join(KINDS)}; got {brief(kind)}"
        )
    name = languages.NAMES.get(code or "", "")
    suited = name if name in segmenters.SPLITTERS else "words"
    if kind is None or callable(kind):
        return suited if kind is None else kind
    if kind.lower() in languages.NAMES or kind.lower() in {*languages.NAMES.values()} - {*KINDS}:
        raise ValueError(f"{kind!r} is not a kind of tokenizer; pass " + keyword("language", kind))
    if check_choice("tokenizer", kind, KINDS) not in (suited, "whitespace") and code:
        raise ValueError(
            keyword("language", code) + " cannot be read by " + keyword("tokenizer", kind)
        )
    return kind


def is_pattern(typed: str) -> bool:
    """Return whether a typed star stands for any letters. A lone or doubled one does not."""
    return "*" in typed and "**" not in typed and typed.strip("* ") != ""


def compiled_patterns(patterns: Iterable[str]) -> Any:
    """Return an expression whose `fullmatch` finds the words that match any of the patterns."""

    def expression(pattern: str) -> str:
        first, *rest = map(re.escape, pattern.split("*"))
        middle = "".join(f"(?>.*?{part})" for part in rest[:-1])  # which never backtracks
        return first + middle + "".join(f".*{part}" for part in rest[-1:])

    return prose.compiled("|".join(map(expression, patterns)))


def _corpus_settings(source: Any) -> Mapping[str, Any]:
    """Find the settings of reading, which counts and vectors each keep inside their own."""
    source = getattr(getattr(source, "model", None), "counts", source)  # of a Fit
    settings = getattr(source, "settings", source)
    if not isinstance(settings, Mapping):
        raise TypeError(f"expected a Corpus, Counts, a Fit or an Embedding, got {brief(source)}")
    for level in ("counts", "corpus"):
        settings = settings[level] if isinstance(settings.get(level), Mapping) else settings
    return settings


def tokenizer_like(settings: Mapping[str, Any]) -> Tokenizer:
    """Return the tokenizer of any settings. Whitespace stands in for a function, or for none."""
    settings = _corpus_settings(settings)
    kind = settings["tokenizer"] if settings.get("tokenizer") in KINDS else "whitespace"
    return Tokenizer.from_settings({**settings, "tokenizer": kind})


def spelled_as_tokens(tokenizer: Tokenizer, word: str) -> str:
    """Return a listed word with the spelling and the case of the tokens."""
    spelled = tokenizer._spelled(word)
    if tokenizer._kind != "words":
        return JOINER.join(spelled.split()) or spelled
    return re.sub(r"[-\s]+", JOINER, spelled.strip("'.")) or spelled  # 'tis, e.g., well-being


def splits_endings(tokenizer: Tokenizer) -> bool:
    """Return whether a word's endings are tokens of their own."""
    return tokenizer._kind in ("korean", "japanese")


def is_verbatim(tokenizer: Tokenizer) -> bool:
    """Return whether the tokens are the text as it was written."""
    return tokenizer._kind == "whitespace" and not (tokenizer._changes_tokens or tokenizer._nfkc)


def settings_and_kind(tokenizer: Tokenizer) -> tuple[dict[str, Any], Splitter]:
    """Return what `Tokenizer.from_settings` needs to make it again."""
    return tokenizer._settings(), tokenizer._kind
