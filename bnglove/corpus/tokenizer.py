"""`Tokenizer`: how a text becomes tokens."""

import copy
import functools
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from bnglove._utils.checks import check_choice, check_flag, check_strings
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.words import token_list
from bnglove.corpus import languages
from bnglove.corpus.phrases import JOINER, Phrase, PhraseJoiner, Phrases
from bnglove.corpus.token_ids import Batch, documents_of, numbered

KINDS = ("words", "whitespace", "japanese", "korean", "chinese")

_LONGEST_USER_WORD = 100
_CUTS_IN_JIEBA = re.compile(r"[^\u3400-\u9fff\U00020000-\U0002ffffa-zA-Z0-9+#&._%-]")

Splitter: TypeAlias = str | Callable[[str], Iterable[str]]


@functools.cache
def _word_pattern() -> Any:
    import regex

    # Runs of letters, marks and digits, joined by ' _ or a zero-width joiner, as in don't, and by
    # . or , between digits.
    rest = r"[\p{L}\p{M}\p{N}]"
    return regex.compile(
        rf"[\p{{L}}\p{{N}}]{rest}*(?:(?:['_\u200c\u200d]|(?<=\d)[.,](?=\d)){rest}+)*"
    )


def _plain_spelling(text: str) -> str:
    """Undo what word processors do to a word: curl its apostrophe, or add a soft hyphen."""
    return text.replace("\u2019", "'").replace("\xad", "")


class Tokenizer:
    """Turns a text into a list of tokens when called. It can be pickled if its `kind` can.

    Parameters
    ----------
    kind : {"words", "whitespace", "japanese", "korean", "chinese"} or callable
        ``"words"`` finds runs of Unicode letters and digits in raw text. ``"whitespace"`` is for
        text that is already tokenised: it splits as `str.split` does, and keeps punctuation. The
        three languages need the extras of their names, and drop punctuation. A callable takes a
        text and returns its tokens.
    lowercase : bool, optional
        By default, tokens are put in lower case, except by ``"whitespace"`` and by a callable.
    nfkc : bool
        Apply Unicode's NFKC first, which unifies full-width and half-width forms.
    stop_words : iterable of str, optional
        Whole tokens to drop. They get the same case and normalisation as the text.
    pos : str or iterable of str, optional
        The parts of speech to keep, for the three languages: ``"noun"``, ``"verb"``,
        ``"adjective"``, ``"adverb"``, or the start of one of the library's own tags.
    base_forms : bool
        Give the dictionary form of inflected words, for Japanese and Korean.
    user_words : iterable of str, optional
        Names and other words to add to the dictionary of one of the three languages, as nouns.
    phrases : Phrases, or iterable of str or of token lists, optional
        Runs of tokens to join into one, as in `Corpus.with_phrases`.
    """

    _user_words: tuple[str, ...] = ()
    _joiners: tuple[PhraseJoiner, ...] = ()  # each works on the tokens of the one before

    def __init__(
        self,
        kind: Splitter = "words",
        *,
        lowercase: bool | None = None,
        nfkc: bool = False,
        stop_words: Iterable[str] | None = None,
        pos: str | Iterable[str] | None = None,
        base_forms: bool = False,
        user_words: Iterable[str] | None = None,
        phrases: Iterable[str | Sequence[str]] | None = None,
    ) -> None:
        if not isinstance(kind, str) and not callable(kind):
            raise TypeError(
                f"tokenizer must be a function from a text to its tokens, or one of "
                f"{', '.join(KINDS)}; got {brief(kind)}"
            )
        self._kind = kind if callable(kind) else check_choice("tokenizer", kind, KINDS)
        self._lowercase = (
            self._reads_raw_text if lowercase is None else check_flag("lowercase", lowercase)
        )
        self._nfkc = check_flag("nfkc", nfkc)
        self._base_forms = check_flag("base_forms", base_forms)
        if base_forms and kind not in ("japanese", "korean"):
            raise ValueError(
                keyword("base_forms", True)
                + " needs "
                + keyword("tokenizer", "japanese")
                + " or 'korean'"
            )

        self._pos = () if pos is None else check_strings("pos", pos)
        if self._pos and kind not in tuple(languages.TAG_SETS):
            raise ValueError(
                keyword("pos")
                + " needs "
                + keyword("tokenizer", "japanese")
                + ", 'korean' or 'chinese'"
            )
        self._prefixes = languages.tag_prefixes(str(kind), self._pos) if self._pos else ("",)

        if isinstance(stop_words, str) or getattr(stop_words, "ndim", 1) != 1:
            raise TypeError(
                option("stop_words") + f" must be a list of words, got {brief(stop_words)}"
            )
        listed = () if stop_words is None else check_strings("stop_words", stop_words)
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
        kind = kind or settings.get("tokenizer", "whitespace")
        if isinstance(kind, str) and kind.startswith("callable "):
            raise ValueError(
                f"the text was split by the {kind}, which is not saved; pass it as "
                + keyword("kind")
            )
        names = ("nfkc", "stop_words", "pos", "base_forms", "user_words")
        options = {name: settings[name] for name in names if settings.get(name)}
        tokenizer = cls(kind, lowercase=settings.get("lowercase", False), **options)
        tokenizer._joiners = tuple(map(PhraseJoiner, settings.get("phrases", ())))
        return tokenizer

    def __call__(self, text: str) -> list[str]:
        """Return the tokens of `text`."""
        if not isinstance(text, str):
            raise TypeError(f"expected one text as a string, got {brief(text)}")
        (tokens,) = self._split([text], None)
        return self._joined([word for word in map(self._finished, tokens) if word is not None])

    @property
    def _reads_raw_text(self) -> bool:
        """Whether bnglove decides what the tokens are, as opposed to the user."""
        return not callable(self._kind) and self._kind != "whitespace"

    def _tokens_in(self, run: str) -> list[str]:
        """Return the finished tokens of a run without whitespace, or of a segmenter's token."""
        if self._kind != "words" or (run.isascii() and run.isalnum()):
            return [word] if (word := self._finished(run)) else []
        found = _word_pattern().findall(self._normalised(run))
        return list(filter(None, map(self._finished, found)))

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
            listed = [form for phrase in phrases for form in self._forms_of(phrase)]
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

    def _forms_of(self, given: str | Sequence[str]) -> list[Phrase]:
        """Return the runs of tokens that a listed phrase may be in the text."""
        if not isinstance(given, str):
            return [tuple(map(self._spelled, check_strings("phrases", given)))]
        if JOINER not in given or len(given.split()) > 1:
            return [tuple(self(given.strip()))]

        # The parts of a token such as `find_phrases` gives are tokens already. Either of its two
        # words may have underscores of its own.
        parts = self._spelled(given.strip()).split(JOINER)
        halves = ((JOINER.join(parts[:n]), JOINER.join(parts[n:])) for n in range(1, len(parts)))
        whole = tuple(self._joined(list(filter(self._finished, parts))))
        return [whole, *(pair for pair in halves if len(whole) > 1 and all(pair))]

    def _checked_user_words(self, given: Iterable[str]) -> tuple[str, ...]:
        if isinstance(given, str) or getattr(given, "ndim", 1) != 1:
            raise TypeError(option("user_words") + f" must be a list of words, got {brief(given)}")
        words = {self._normalised(word.strip()) for word in check_strings("user_words", given)}
        if self._kind not in tuple(languages.TAG_SETS):
            raise ValueError(
                keyword("user_words")
                + " needs "
                + keyword("tokenizer", "japanese")
                + ", 'korean' or 'chinese'; in other languages, give "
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

    def _split(self, texts: list[str], threads: int | None) -> Iterator[list[str]]:
        """Yield each text's tokens, which `_finished` has yet to see."""
        texts = list(map(self._normalised, texts))
        if callable(self._kind):
            return (
                token_list(tokens, "the tokenizer's result") for tokens in map(self._kind, texts)
            )
        if self._kind in languages.SPLITTERS:
            wishes = languages.Wishes(self._prefixes, self._base_forms, self._user_words, threads)
            return languages.SPLITTERS[self._kind](texts, wishes)
        return map(_word_pattern().findall if self._kind == "words" else str.split, texts)

    def _normalised(self, text: str) -> str:
        if self._nfkc:
            text = unicodedata.normalize("NFKC", text)
        if not self._reads_raw_text:
            return text
        return unicodedata.normalize("NFC", _plain_spelling(text))

    def _cased(self, token: str) -> str:
        return token.lower() if self._lowercase else token

    def _spelled(self, word: str) -> str:
        """Return a listed word with the case and normalisation of the tokens."""
        return self._cased(self._normalised(word))

    def _finished(self, token: str) -> str | None:
        """Return the token as it is counted, or None if it is empty or a stop word."""
        word = self._cased(token)
        return None if not word or word in self._stop_words else word

    def _settings(self) -> dict[str, Any]:
        kind = self._kind
        name = getattr(kind, "__qualname__", type(kind).__qualname__)
        added = {
            "user_words": list(self._user_words),
            "phrases": [list(map(list, joiner.phrases)) for joiner in self._joiners],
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
        defaults = Tokenizer(self._kind)._settings()
        options = [f"{k}={brief(v)}" for k, v in self._settings().items() if v != defaults.get(k)]
        return f"Tokenizer({', '.join([brief(self._kind), *options])})"


def _corpus_settings(source: Any) -> Mapping[str, Any]:
    """Find the settings of reading, which counts and vectors each keep inside their own."""
    source = getattr(getattr(source, "model", None), "counts", source)  # of a Fit
    settings = getattr(source, "settings", source)
    if not isinstance(settings, Mapping):
        raise TypeError(f"expected a Corpus, Counts, a Fit or an Embedding, got {brief(source)}")
    for level in ("counts", "corpus"):
        settings = settings.get(level, settings)
    if "tokenizer" not in settings and "phrases" not in settings:
        raise ValueError(
            "these settings name no tokenizer: bnglove did not tokenise the text, or counts that "
            "were tokenised differently were added. A fit's own settings lack it, so pass the fit"
        )
    return settings


def spelled_as_tokens(tokenizer: Tokenizer, word: str) -> str:
    """Return a listed word with the case and the normalisation of the tokens."""
    return tokenizer._spelled(word)


def forms_of(tokenizer: Tokenizer, typed: str) -> list[Phrase]:
    """Return the runs of tokens that a typed word or phrase may be in the text."""
    return [form for form in tokenizer._forms_of(typed) if form]


def splits_endings(tokenizer: Tokenizer) -> bool:
    """Return whether a word's endings are tokens of their own."""
    return tokenizer._kind in ("korean", "japanese")


def settings_and_kind(tokenizer: Tokenizer) -> tuple[dict[str, Any], Splitter]:
    """Return what `Tokenizer.from_settings` needs to make it again."""
    return tokenizer._settings(), tokenizer._kind
