"""Repeat the published analysis of the livedoor news corpus, from the raw archive.

    pip install -e ".[examples]"
    python examples/livedoor.py FOLDER

The analysis is Gotoubun_taiwan's: https://qiita.com/Gotoubun_taiwan/items/666523ef087ce798af48

FOLDER (by default $BNGLOVE_DATA) holds the corpus and the stop words: see docs/data.md.
"""

import argparse
import os
import re
import tarfile
import textwrap
import time
import warnings
from pathlib import Path

import fugashi
import ipadic
import yaml

import bnglove

PUBLISHED_ELBO = -3_038_133
PUBLISHED_GROUPS = [
    ["転職", "求人"],
    ["アンケート", "回答"],
    ["決勝", "予選", "進出"],
    ["子供", "夫婦", "両親", "母親"],
]
EXTRA_STOP_WORDS = ["的", "の", "こと", "さ", "ら", "今", "いま"]
NOT_JAPANESE = re.compile("[^一-龠ぁ-んーァ-ヶー]")
# MeCab prints a token's surface, a tab and its features. The seventh is the base form.
NOUN_LINE = re.compile(r"^(.*)\t名詞,(?:[^,]*,){5}([^,\n]*)", re.MULTILINE)


def find(folder, pattern):
    for path in sorted((Path(folder) / "data" / "ja").glob(pattern)):
        return path
    raise FileNotFoundError(f"{folder} has no data/ja/{pattern}; docs/data.md says where to get it")


def read_articles(folder):
    with tarfile.open(find(folder, "*ldcc-20140209.tar.*")) as archive:
        for member in archive:
            if re.search(r"-\d+\.txt$", member.name):
                _url, _date, text = archive.extractfile(member).read().decode().split("\n", 2)
                yield text


def leaves(tree):
    if isinstance(tree, str):
        return [tree]
    branches = tree.values() if isinstance(tree, dict) else tree
    return [leaf for branch in branches for leaf in leaves(branch)]


def tokenised_articles(folder):
    """Yield the nouns of each article, as the published analysis found them."""
    tagger = fugashi.GenericTagger(ipadic.MECAB_ARGS)
    stop_words = leaves(yaml.safe_load(find(folder, "stopwords_ja.yml").read_bytes()))
    # The original deletes stop words as substrings, which damages other words (たくさん
    # becomes たくん). That is kept here to get its vocabulary. Filter whole tokens in new work.
    stop_pattern = re.compile("|".join(stop_words + EXTRA_STOP_WORDS))

    for text in read_articles(folder):
        found = NOUN_LINE.findall(tagger.parse(NOT_JAPANESE.sub(" ", text)))
        nouns = [surface if base == "*" else base for surface, base in found]
        yield stop_pattern.sub("", " ".join(nouns)).split()


def count_as_published(corpus):
    return bnglove.count(corpus, window=5, min_docfreq=100)


def show_fit(title, counts, **options):
    start = time.perf_counter()
    fit = bnglove.fit(counts, **options)
    print(f"\n{title}: {time.perf_counter() - start:.1f} s, {fit.trace[-1].iteration:,} steps")
    print(f"  ELBO {fit.elbo:,.0f} ± {fit.elbo_error:,.0f}", end="; ")
    print(f"{len(fit.live_dims)} live dimensions, {fit.n_clusters} clusters")
    for note in fit.notes:
        print(textwrap.fill(note, 90, initial_indent="  ", subsequent_indent="  "))

    for word, *partners in PUBLISHED_GROUPS:
        nearest = [other for other, _ in fit.embedding.most_similar(word, topn=len(fit.words))]
        ranks = ", ".join(f"{other} is no. {nearest.index(other) + 1}" for other in partners)
        print(f"  {word}: {' '.join(nearest[:5])} ({ranks})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", default=os.environ.get("BNGLOVE_DATA", "."))
    folder = parser.parse_args().folder

    start = time.perf_counter()
    try:
        corpus = bnglove.Corpus(tokenised_articles(folder))
    except FileNotFoundError as error:
        parser.error(str(error))
    print(f"{corpus} in {time.perf_counter() - start:.1f} s")
    start = time.perf_counter()
    counts = count_as_published(corpus)
    print(f"{counts} in {time.perf_counter() - start:.1f} s")
    print(f"Published: ELBO {PUBLISHED_ELBO:,} after 1,585 s on 20 threads")

    warnings.simplefilter("ignore", bnglove.FitWarning)  # show_fit prints the notes
    show_fit("Stan's rule, D = K = 20", counts, algorithm="advi")
    show_fit("The default, D = K = 20", counts, max_dims=20, max_clusters=20)
    show_fit("The default, no limits", counts)


if __name__ == "__main__":
    main()
