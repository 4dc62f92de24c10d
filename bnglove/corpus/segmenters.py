"""Adapters to the segmenters of Japanese, Korean and Chinese.

Each gives a list of pairs for each text: what is written there, or its span, and its token. The
token is empty if it is dropped.
"""

import bisect
import csv
import functools
import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bnglove._utils.checks import suggest
from bnglove._utils.extras import require
from bnglove._utils.messages import brief, keyword
from bnglove._utils.threads import resolve_threads
from bnglove.corpus.phrases import JOINER
from bnglove.corpus.prose import compiled

# MeCab and Kiwi slow down, and then fail, on very long input. Parts end at a line or a sentence.
_PART = re.compile(r".{1,4000}\Z|.{0,3999}[\n。！？]|.{0,3999}\s|.{1,4000}", re.DOTALL)

_FOREIGN_LETTER = r"[^\P{L}\p{Han}A-Za-z]"  # which jieba cuts off alone
# A quicker search, which clears ASCII, the common ideographs and their punctuation.
_MAY_BE_FOREIGN = re.compile("[^\0-\x7f\u4e00-\u9fff\u3000-\u3004\u3008-\u3011！-＠·—‘’“”…]")
_FOREIGN_PIECE = r"(?:[^\P{L}\p{Han}]|[\p{M}\d])+"

_KIWI_BONUS = 5.0  # added to a user's word's log probability, so that it beats its parts

_PROPER_NOUN = 1288  # IPAdic's context id for 名詞,固有名詞,一般
_LOWEST_COST = -30_000  # costs are 16-bit
_COST_A_CHARACTER = -1000  # so that a listed word beats its parts, and a longer one a shorter

# The compiler prints to both streams, and ends the process on an error.
_COMPILE = "import sys, fugashi; fugashi.build_dictionary(sys.argv[1])"


class Wishes(NamedTuple):
    """The options of a `Tokenizer` that its segmenter needs."""

    prefixes: tuple[str, ...]  # of the tags to keep
    base_forms: bool
    user_words: tuple[str, ...]
    threads: int | None


class TagSet(NamedTuple):
    """A library's parts of speech. A filter keeps the tags that start with one of its entries."""

    classes: dict[str, str]
    tags: str


_IPADIC_LEVELS = {
    "名詞": "一般 サ変接続 ナイ形容詞語幹 形容動詞語幹 副詞可能 数 代名詞,一般 代名詞,縮約 "
    "固有名詞,一般 固有名詞,組織 固有名詞,人名,一般 固有名詞,人名,姓 固有名詞,人名,名 "
    "固有名詞,地域,一般 固有名詞,地域,国 接尾,一般 接尾,サ変接続 接尾,人名 接尾,地域 "
    "接尾,副詞可能 接尾,助動詞語幹 接尾,助数詞 接尾,形容動詞語幹 接尾,特殊 非自立,一般 "
    "非自立,副詞可能 非自立,助動詞語幹 非自立,形容動詞語幹 特殊,助動詞語幹 動詞非自立的 "
    "引用文字列 接続詞的",
    "動詞": "自立 非自立 接尾",
    "形容詞": "自立 非自立 接尾",
    "副詞": "一般 助詞類接続",
    "助詞": "格助詞,一般 格助詞,引用 格助詞,連語 係助詞 副助詞 並立助詞 終助詞 接続助詞 副詞化 "
    "連体化 特殊 副助詞／並立助詞／終助詞",
    "接頭詞": "名詞接続 動詞接続 形容詞接続 数接続",
    "記号": "一般 アルファベット 句点 読点 括弧開 括弧閉 空白",
    "その他": "間投",
    **dict.fromkeys(["助動詞", "接続詞", "連体詞", "感動詞", "フィラー"], ""),
}

TAG_SETS = {
    "japanese": TagSet(
        {"noun": "名詞", "verb": "動詞", "adjective": "形容詞", "adverb": "副詞"},
        " ".join(
            f"{head},{rest}" if rest else head
            for head, rests in _IPADIC_LEVELS.items()
            for rest in rests.split(" ")
        ),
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
    known_tags, prefixes = tags.split(), []
    for name in pos:
        tag = ",".join(level.strip() for level in name.split(","))  # as in 名詞,固有名詞
        is_known = any(
            f"{known},".startswith(f"{tag}," if "," in tag else tag) for known in known_tags
        )
        if name not in classes and not (tag and is_known):
            heads = " ".join(dict.fromkeys(known.split(",")[0] for known in known_tags))
            raise ValueError(
                keyword("pos", name)
                + f" is none of {', '.join(classes)}, nor a tag of the {language} tokenizer "
                "(give several one by "
                f"one){suggest(name, [*classes, *known_tags]) or ': ' + heads}"
            )
        prefixes += classes.get(name, tag).split()
    return tuple(prefixes)


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def _parts(text: str) -> list[str]:
    return _PART.findall(text.replace("\0", " "))


@functools.lru_cache(maxsize=2)
def _mecab(user_words: tuple[str, ...]) -> Any:
    fugashi, ipadic = require("fugashi", "japanese"), require("ipadic", "japanese")
    if not user_words:
        return fugashi.GenericTagger(ipadic.MECAB_ARGS)
    # MeCab keeps the file mapped, so Windows cannot remove it.
    with tempfile.TemporaryDirectory(prefix="bnglove-", ignore_cleanup_errors=True) as folder:
        dictionary = compile_for_mecab(user_words, ipadic.DICDIR, Path(folder))
        return fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -u {shlex.quote(str(dictionary))}")


@functools.lru_cache(maxsize=2)
def _japanese_reader(prefixes: tuple[str, ...], base_forms: bool) -> Callable[[str], Any]:
    return functools.lru_cache(2**17)(functools.partial(_japanese_token, prefixes, base_forms))


def _japanese_token(prefixes: tuple[str, ...], base_forms: bool, row: str) -> tuple[str, str]:
    """Read a row of MeCab's output, "surface TAB tag,...,base form,..."."""
    surface, _, features = row.partition("\t")
    if not (features and features.startswith(prefixes) and _is_word(surface)):
        return surface if features and _is_word(surface) else "", ""
    base_form = features.split(",")[6]
    return surface, base_form if base_forms and base_form != "*" else surface


def _split_japanese(texts: list[str], wishes: Wishes) -> Iterator[list[Any]]:
    """Split with MeCab and IPAdic."""
    mecab, (prefixes, base_forms, *_) = _mecab(wishes.user_words), wishes
    token_of = _japanese_reader(prefixes, base_forms)
    for text in texts:
        yield list(map(token_of, "\n".join(map(mecab.parse, _parts(text))).split("\n")))


@functools.lru_cache(maxsize=2)
def _jieba(rjieba: Any, user_words: tuple[str, ...]) -> Any:
    if not user_words:
        return rjieba
    jieba = rjieba.Jieba()
    for word in user_words:
        jieba.add_word(word, None, "nz")  # with a frequency just high enough to keep it whole
    return jieba


def _split_chinese(texts: list[str], wishes: Wishes) -> Iterator[list[Any]]:
    """Split with jieba-rs, and keep the wanted parts of speech."""
    jieba = _jieba(require("rjieba", "chinese"), wishes.user_words)
    for text in texts:
        tagged = jieba.tag(text)
        for span, whole in _foreign_words(text, [word for word, _ in tagged]):
            tagged[span] = [(whole, "eng")]
        yield [
            (word, word * tag.startswith(wishes.prefixes)) for word, tag in tagged if _is_word(word)
        ]


def cut_chinese(texts: list[str], user_words: tuple[str, ...]) -> Iterator[list[str]]:
    """Yield the same words without tagging them, which is quicker."""
    jieba = _jieba(require("rjieba", "chinese"), user_words)
    for text in texts:
        words = jieba.cut(text)
        for span, whole in _foreign_words(text, words):
            words[span] = [whole]
        yield [word for word in words if word.isalnum() or (len(word) > 1 and _is_word(word))]


def _foreign_words(text: str, pieces: list[str]) -> list[tuple[slice, str]]:
    """Find the runs of pieces, such as Z, ü and rich, to join again. The last comes first."""
    if not (first := _MAY_BE_FOREIGN.search(text)):
        return []
    ends = list(itertools.accumulate(map(len, pieces)))
    is_piece = compiled(_FOREIGN_PIECE).fullmatch
    found, stop = [], 0
    for letter in compiled(_FOREIGN_LETTER).finditer(text, first.start()):
        if (start := bisect.bisect(ends, letter.start())) < stop or not is_piece(pieces[start]):
            continue
        stop = start + 1
        while start and is_piece(pieces[start - 1]):
            start -= 1
        while stop < len(pieces) and is_piece(pieces[stop]):
            stop += 1
        if stop - start > 1:
            found.append((slice(start, stop), "".join(pieces[start:stop])))
    return found[::-1]


@functools.lru_cache(maxsize=1)
def _kiwi(threads: int, user_words: tuple[str, ...], process: int) -> Any:
    """Load the model once a process, since its threads do not survive a fork."""
    kiwi = require("kiwipiepy", "korean").Kiwi(num_workers=threads, load_multi_dict=False)
    for word in user_words:
        kiwi.add_user_word(word, "NNP", _KIWI_BONUS)
    return kiwi


def _split_korean(texts: list[str], wishes: Wishes) -> Iterator[list[Any]]:
    """Split into morphemes, on Kiwi's own threads. A date such as "2021. 3. 15." is one token."""
    parts = list(map(_parts, texts))
    kiwi = _kiwi(resolve_threads(wishes.threads), wishes.user_words, os.getpid())
    analysed = iter(list(kiwi.tokenize([part for of_text in parts for part in of_text])))
    for of_text in parts:
        yield [
            (
                (start + token.start, start + token.end),
                JOINER.join((token.lemma if wishes.base_forms else token.form).split()),
            )
            for start in itertools.accumulate(map(len, ["", *of_text][:-1]))
            for token in next(analysed)
            if token.tag.startswith(wishes.prefixes) and _is_word(token.form)
        ]


SPLITTERS = {"japanese": _split_japanese, "korean": _split_korean, "chinese": _split_chinese}


def compile_for_mecab(words: Iterable[str], system_dictionary: str, folder: Path) -> Path:
    """Write a dictionary of proper nouns in `folder`, and return its path."""
    source, dictionary = folder / "words.csv", folder / "words.dic"
    with source.open("w", encoding="utf-8", newline="") as stream:
        tags = ["名詞", "固有名詞", "一般", *"******"]
        csv.writer(stream, lineterminator="\n").writerows(
            [word, _PROPER_NOUN, _PROPER_NOUN, _cost(word), *tags] for word in words
        )
    arguments = ["mecab-dict-index", "-d", system_dictionary, "-u", str(dictionary), str(source)]
    command = shlex.join([*arguments, "-f", "utf8", "-t", "utf8"])
    run = subprocess.run(
        [sys.executable, "-c", _COMPILE, command], capture_output=True, check=False
    )
    if not dictionary.exists():
        raise ValueError(
            f"MeCab refused the user's words: {brief(run.stderr.decode('utf-8', 'replace'))}"
        )
    return dictionary


def _cost(word: str) -> int:
    return max(_LOWEST_COST, _COST_A_CHARACTER * (len(word) - 1))
