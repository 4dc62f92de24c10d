"""Notices text that the tokenizer has not split into words."""

import warnings
from collections.abc import Iterable, Iterator

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import brief, keyword
from bnglove.corpus.prose import compiled
from bnglove.corpus.token_ids import END_OF_DOCUMENT, Batch, TokenStream
from bnglove.corpus.tokenizer import Tokenizer

_SAMPLED_TOKENS = 500  # of each batch
_SAMPLED_LENGTH = 200  # of a token, so that one enormous token cannot decide
# Of the characters. English Wikipedia, with its foreign names, has under a thousandth.
_REFUSED_FRACTION, _NOTED_FRACTION = 0.3, 0.03
_FEWEST_NOTED = 5  # tokens, since a short text may quote a name or two
_FRACTION_IN_LISTS = 0.7  # of the tokens. In prose, about one in twenty ends with a comma
# A longer text is judged as it is read. A shorter one is judged whole, so its order cannot matter.
_CHARACTERS_TO_JUDGE = 5_000_000

# Each language's script, and the most of its characters that a usual word has. Vowels and tones
# count, and katakana do not, since loan words run long.
_SCRIPTS = {
    "zh": (r"[\p{Han}\p{Hiragana}]", 6),
    "th": (r"\p{Thai}", 13),
    "lo": (r"\p{Lao}", 13),
    "km": (r"\p{Khmer}", 18),
    "my": (r"\p{Myanmar}", 18),
}


def refusing_unsegmented(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass batches on, unless much of their text lies in tokens that are too long to be words."""
    words: list[str] = []
    examples: list[str] = []
    n_characters = n_suspect = 0

    def judge() -> None:
        if n_suspect > _REFUSED_FRACTION * n_characters:
            raise ValueError(_on_missing_spaces(examples))

    for batch in batches:
        words += batch.new_words
        tokens, stride = _sample(words, batch.ids)
        suspects = list(filter(_is_several_words, tokens))
        examples = max(examples, suspects, key=len)
        n_characters += stride * sum(map(len, tokens))
        n_suspect += stride * sum(map(len, suspects))
        if n_characters > _CHARACTERS_TO_JUDGE:
            judge()
        yield batch
    judge()
    if n_suspect > _NOTED_FRACTION * n_characters and len(examples) >= _FEWEST_NOTED:
        warnings.warn("Part of " + _on_missing_spaces(examples) + ".", stacklevel=1)


def unsegmented_warning(stream: TokenStream, tokenizer: Tokenizer) -> str | None:
    """Return a warning if text that the user gave as already tokenised does not look so."""
    if tokenizer._kind != "whitespace":
        return None
    tokens, _ = _sample(*stream)
    if _are_pieces_of_lists(tokens):
        return (
            f"The text seems to be lists written as text: one token is {brief(tokens[0][:30])}. "
            "Pass " + keyword("tokenizer", "words") + " to drop their brackets and commas."
        )
    suspects = list(filter(_is_several_words, tokens))
    if sum(map(len, suspects)) <= _REFUSED_FRACTION * sum(map(len, tokens)):
        return None
    return "It looks as if " + _on_missing_spaces(suspects) + "."


def _sample(words: list[str], ids: Ints) -> tuple[list[str], int]:
    """Return evenly spaced tokens, and how many each stands for."""
    stride = len(ids) // _SAMPLED_TOKENS | 1
    chosen = ids[::stride].tolist()
    return [words[n][:_SAMPLED_LENGTH] for n in chosen if n != END_OF_DOCUMENT], stride


def _is_several_words(token: str) -> bool:
    return not token.isascii() and any(
        len(part) > longest and len(compiled(script).findall(part)) > longest
        for part in token.split("_")  # the words of a phrase may have been joined on purpose
        for script, longest in _SCRIPTS.values()
    )


def _on_missing_spaces(suspects: list[str]) -> str:
    text = "".join(suspects)
    code = max(_SCRIPTS, key=lambda code: len(compiled(_SCRIPTS[code][0]).findall(text)))
    if 10 * len(compiled(r"\p{Hiragana}").findall(text)) > len(text):  # Chinese quotes some too
        code = "ja"
    finding = f"the text has no spaces between its words, as in {brief(suspects[0][:30])}; "
    return finding + "pass " + keyword("language", code)


def _are_pieces_of_lists(tokens: list[str]) -> bool:
    """Return whether most tokens look like those of ``[red, fox]``, as spaCy prints its own."""
    n_pieces = sum(token.endswith((",", "]")) for token in tokens)
    has_brackets = any(token.startswith("[") and token.endswith(",") for token in tokens)
    return has_brackets and n_pieces > _FRACTION_IN_LISTS * len(tokens)
