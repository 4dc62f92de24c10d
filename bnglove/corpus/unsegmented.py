"""Notices text that the tokenizer has not split into words."""

import re
from collections.abc import Iterable, Iterator

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import brief, keyword
from bnglove.corpus.token_ids import END_OF_DOCUMENT, Batch, TokenStream
from bnglove.corpus.tokenizer import Tokenizer

_SAMPLED_TOKENS = 2000
_SAMPLED_LENGTH = 200  # of a token, so that one enormous token cannot decide
_SUSPECT_FRACTION = 0.3  # of the characters
_FRACTION_IN_LISTS = 0.7  # of the tokens. In prose, about one in twenty ends with a comma
# A longer text is judged as it is read. A shorter one is judged whole, so its order cannot matter.
_CHARACTERS_TO_JUDGE = 5_000_000

_HIRAGANA = re.compile("[\u3041-\u309f]")
_HAN_OR_HIRAGANA = re.compile("[\u3041-\u309f\u3400-\u9fff]")
_LONGEST_WORD = 6  # in kanji and hiragana; loan words in katakana run longer
# Thai, Lao, Burmese and Khmer. They have spaces only between phrases, and vowels count as letters.
_SOUTHEAST_ASIAN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
_LONGEST_SOUTHEAST_ASIAN_WORD = 18


def refusing_unsegmented(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass batches on, unless much of their text lies in tokens that are too long to be words."""
    words: list[str] = []
    examples: list[str] = []
    n_characters = n_suspect = 0

    def judge() -> None:
        if n_suspect > _SUSPECT_FRACTION * n_characters:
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
    if sum(map(len, suspects)) <= _SUSPECT_FRACTION * sum(map(len, tokens)):
        return None
    return "It looks as if " + _on_missing_spaces(suspects) + "."


def _sample(words: list[str], ids: Ints) -> tuple[list[str], int]:
    """Return evenly spaced tokens, and how many each stands for."""
    stride = len(ids) // _SAMPLED_TOKENS | 1
    chosen = ids[::stride].tolist()
    return [words[n][:_SAMPLED_LENGTH] for n in chosen if n != END_OF_DOCUMENT], stride


def _is_several_words(token: str) -> bool:
    if len(token) <= _LONGEST_WORD or token.isascii():
        return False
    return any(  # the words of a phrase may have been joined on purpose
        len(_HAN_OR_HIRAGANA.findall(part)) > _LONGEST_WORD
        or len(_SOUTHEAST_ASIAN.findall(part)) > _LONGEST_SOUTHEAST_ASIAN_WORD
        for part in token.split("_")
    )


def _on_missing_spaces(suspects: list[str]) -> str:
    text = "".join(suspects)
    finding = f"the text has no spaces between its words, as in {brief(suspects[0][:30])}; "
    if len(_SOUTHEAST_ASIAN.findall(text)) > len(_HAN_OR_HIRAGANA.findall(text)):
        return (
            finding
            + "bnglove cannot split this script, so put spaces between the words and pass "
            + keyword("tokenizer", "whitespace")
            + ", or in Python give a function that splits a text as the tokenizer"
        )
    is_japanese = 10 * len(_HIRAGANA.findall(text)) > len(text)  # Chinese quotes some hiragana too
    return finding + "pass " + keyword("tokenizer", "japanese" if is_japanese else "chinese")


def _are_pieces_of_lists(tokens: list[str]) -> bool:
    """Return whether most tokens look like those of ``[red, fox]``, as spaCy prints its own."""
    n_pieces = sum(token.endswith((",", "]")) for token in tokens)
    has_brackets = any(token.startswith("[") and token.endswith(",") for token in tokens)
    return has_brackets and n_pieces > _FRACTION_IN_LISTS * len(tokens)
