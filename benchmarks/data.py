"""The corpora of docs/data.md, prepared once into .benchmarks/, and generated counts."""

import functools
import gettext
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import unicodedata
from pathlib import Path

import numpy as np
from scipy import sparse

import bnglove

CACHE = Path(__file__).parents[1] / ".benchmarks" / "corpora"


class MissingError(Exception):
    """A corpus or a peer is not on this machine."""


def data_folder():
    if not os.environ.get("BNGLOVE_DATA"):
        raise MissingError("set BNGLOVE_DATA to the folder that docs/data.md describes")
    return Path(os.environ["BNGLOVE_DATA"])


def find_rscript(package):
    rscript = os.environ.get("RSCRIPT") or shutil.which("Rscript")
    loading = [rscript, "-e", f"library({package})"]
    if rscript and subprocess.run(loading, capture_output=True, check=False).returncode == 0:
        return rscript
    raise MissingError(f"install r-{package} from conda-forge, and set RSCRIPT to its Rscript")


def tokenised_file(name, make_documents):
    path = CACHE / f"{name}.txt"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        text = "".join(" ".join(tokens) + "\n" for tokens in make_documents())
        partial = path.with_suffix(".partial")
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    return path


def livedoor_file():
    from examples.livedoor import tokenised_articles

    return tokenised_file("livedoor", lambda: tokenised_articles(data_folder()))


@functools.cache
def livedoor_counts():
    from examples.livedoor import count_as_published

    return count_as_published(bnglove.read_corpus(livedoor_file(), tokenizer="whitespace"))


def english_tokens(text):
    """Lower case, accents stripped, runs of a-z and 0-9."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return re.findall("[a-z0-9]+", plain)


def wikipedia_articles(part):
    packed = (data_folder() / "data" / "en" / f"enwiki-2018-{part}.txt.xz").read_bytes()
    return re.findall(r"<doc .*?\n(.*?)</doc>", lzma.decompress(packed).decode(), re.S)


def wikipedia_file(part="AA"):
    """Part AA or AB, an article a line."""
    return tokenised_file(
        f"wikipedia-{part}", lambda: map(english_tokens, wikipedia_articles(part))
    )


def last_column(name):
    rows = lzma.decompress((data_folder() / "data" / name).read_bytes()).decode().split("\n")
    return [row.rpartition("\t")[2] for row in rows[1:-1]]


def translations(language):
    """The system's messages in a language, from gettext's catalogues."""
    messages = []
    for path in sorted(Path("/usr/share/locale", language, "LC_MESSAGES").glob("*.mo")):
        with path.open("rb") as stream:
            messages += gettext.GNUTranslations(stream)._catalog.values()
    if not messages:
        raise MissingError(f"/usr/share/locale has no messages in {language}")
    return messages


RAW_TEXTS = {
    "Wikipedia AB": lambda: wikipedia_articles("AB"),
    "English novels": lambda: last_column("en/eltec_novels_sample.tsv.xz"),
    "20 Newsgroups": lambda: [text for _, text in newsgroups_posts()],
    "Bundestag": lambda: last_column("de/bundestag_sample.tsv.xz"),
    "Korean reviews": lambda: last_column("ko/nsmc_sample.tsv.xz"),
}


def newsgroups_posts():
    """Yield each post's path in the archive, and its text without the headers."""
    with tarfile.open(data_folder() / "data" / "en" / "20news-bydate.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            text = archive.extractfile(member).read().decode("latin-1")
            yield Path(member.name), text.partition("\n\n")[2]


def newsgroups_file():
    """A post a line: lower-case runs of a-z."""

    def posts():
        return (re.findall("[a-z]+", body.lower()) for _, body in newsgroups_posts())

    return tokenised_file("newsgroups", posts)


def japanese_file():
    """All the words of livedoor in their base forms, an article a line."""
    from examples.livedoor import read_articles

    tokenizer = bnglove.Tokenizer("japanese", lowercase=False, base_forms=True, nfkc=True)
    return tokenised_file(
        "livedoor-all",
        lambda: bnglove.read_texts(read_articles(data_folder()), tokenizer=tokenizer),
    )


@functools.cache
def generated_counts(n_words, n_pairs):
    """Pairs of independent words, the first much more frequent than the last."""
    words = (n_words * np.random.default_rng(0).random((2, n_pairs)) ** 2.5).astype(int)
    cells = words.min(axis=0), words.max(axis=0)
    matrix = sparse.coo_array((np.ones(n_pairs, dtype=int), cells), shape=(n_words, n_words))
    return bnglove.Counts(matrix, map(str, range(n_words)))


def typical_theta(model):
    return np.random.default_rng(0).normal(scale=0.3, size=model.size)
