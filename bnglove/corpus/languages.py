"""Adapters to the segmenters of Japanese, Korean and Chinese."""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bnglove.support.checks import brief, suggest
from bnglove.support.extras import require
from bnglove.support.threads import resolve_threads

# MeCab and Kiwi slow down, and then fail, on very long input. Parts end at a line or a sentence.
_PART = re.compile(r".{1,4000}\Z|.{0,3999}[\n。！？]|.{0,3999}\s|.{1,4000}", re.DOTALL)


class TagSet(NamedTuple):
    """A library's parts of speech. A filter keeps the tags that start with one of its entries."""

    classes: dict[str, str]
    tags: str


TAG_SETS = {
    "japanese": TagSet(
        {"noun": "名詞", "verb": "動詞", "adjective": "形容詞", "adverb": "副詞"},
        "名詞 動詞 形容詞 副詞 助詞 助動詞 接続詞 接頭詞 連体詞 感動詞 記号 フィラー その他",
    ),
    "korean": TagSet(
        {"noun": "NNG NNP", "verb": "VV", "adjective": "VA", "adverb": "MAG"},
        "NNG NNP NNB NR NP VV VA VX VCP VCN MM MAG MAJ IC JKS JKC JKG JKO JKB JKV JKQ JX JC EP EF "
        "EC ETN ETM XPN XSN XSV XSA XSM XR SW SL SH SN SB UN W_URL W_EMAIL W_HASHTAG W_MENTION "
        "W_SERIAL W_EMOJI Z_CODA Z_SIOT",
    ),
    "chinese": TagSet(
        {"noun": "n", "verb": "v", "adjective": "a", "adverb": "d"},
        "ad ag an b c df dg eng f g h i j k l mg mq ng nrfg nrt ns nt nz o p q rg rr rz s tg ud "
        "ug uj ul uv uz vd vg vi vn vq x y zg",
    ),
}


def tag_prefixes(language: str, pos: Iterable[str]) -> tuple[str, ...]:
    """Translate a filter into the library's tags, refusing any that it never gives."""
    classes, tags = TAG_SETS[language]
    prefixes = []
    for name in pos:
        head = name.split(",")[0]  # IPAdic's tags have levels, as in 名詞,固有名詞
        if name not in classes and not (head and f" {head}" in f" {tags}"):
            raise ValueError(
                f"pos={brief(name)} is none of {', '.join(classes)}, nor a tag of the {language} "
                f"tokenizer{suggest(name, [*classes, *tags.split()]) or ': ' + tags}"
            )
        prefixes += classes.get(name, name).split()
    return tuple(prefixes)


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def _parts(text: str) -> list[str]:
    return _PART.findall(text.replace("\0", " "))


@functools.cache
def _mecab() -> Any:
    return require("fugashi", "japanese").GenericTagger(require("ipadic", "japanese").MECAB_ARGS)


@functools.lru_cache(maxsize=2**17)
def _japanese_token(row: str, prefixes: tuple[str, ...], base_forms: bool) -> str:
    """Read a row of MeCab's output, "surface TAB tag,...,base form,...". Return "" to drop it."""
    surface, _, features = row.partition("\t")
    if not (features and features.startswith(prefixes) and _is_word(surface)):
        return ""
    base_form = features.split(",")[6]
    return base_form if base_forms and base_form != "*" else surface


def split_japanese(text: str, prefixes: tuple[str, ...], base_forms: bool) -> list[str]:
    """Split with MeCab and IPAdic."""
    rows = [row for part in _parts(text) for row in _mecab().parse(part).split("\n")]
    return [token for row in rows if (token := _japanese_token(row, prefixes, base_forms))]


def split_chinese(text: str, prefixes: tuple[str, ...]) -> list[str]:
    """Split with jieba-rs."""
    tagged = require("rjieba", "chinese").tag(text)
    return [word for word, tag in tagged if tag.startswith(prefixes) and _is_word(word)]


@functools.lru_cache(maxsize=1)
def _kiwi(threads: int, process: int) -> Any:
    """Load the model once a process, since its threads do not survive a fork."""
    return require("kiwipiepy", "korean").Kiwi(num_workers=threads, load_multi_dict=False)


def split_korean(
    texts: list[str], prefixes: tuple[str, ...], base_forms: bool, threads: int | None
) -> Iterator[list[str]]:
    """Split several texts into morphemes, on Kiwi's own threads."""
    parts = list(map(_parts, texts))
    kiwi = _kiwi(resolve_threads(threads), os.getpid())
    analysed = iter(list(kiwi.tokenize([part for of_text in parts for part in of_text])))
    for of_text in parts:
        yield [
            token.lemma if base_forms else token.form
            for _ in of_text
            for token in next(analysed)
            if token.tag.startswith(prefixes) and _is_word(token.form)
        ]
