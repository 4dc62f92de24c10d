"""Corpora in which the sense of each use of some words is known."""

import csv
import functools
import lzma
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

import bnglove
from benchmarks.data import CACHE, data_folder, english_tokens, wikipedia_file
from bnglove.corpus.documents import token_stream
from bnglove.corpus.token_ids import TokenStream

LABELLED = {
    "CoarseWSD-20": "coarsewsd20",
    "SemEval-2010": "semeval2010_wsi",
    "DWUG English": "dwug_en",
}
LEAST_SHARE = 0.05  # of the uses, for a sense to count toward a word's true number
_N_PAIRS, _FEWEST_USES, _MOST_RATIO, _MOST_COSINE = 80, 150, 4, 0.2  # for two nouns as one word


class SenseSet(NamedTuple):
    corpus: bnglove.Corpus
    fit: bnglove.Embedding | None
    senses: dict[str, np.ndarray]  # of each word's uses, in the corpus's order
    spellings: dict[str, str]  # of the words, as an encoder should see them

    def half(self, is_reported):
        """Every other word, less those with no second sense. Settings were chosen on the rest."""
        words = list(self.senses)[int(is_reported) :: 2]
        return [word for word in words if true_number(self.senses[word]) > 1]


def true_number(senses):
    return int(np.count_nonzero(np.bincount(senses) >= LEAST_SHARE * len(senses)))


@functools.cache
def wikipedia(*parts):
    return bnglove.read_corpus([wikipedia_file(part) for part in parts], tokenizer="whitespace")


@functools.cache
def wikipedia_vectors():
    """The default fit of Wikipedia AA and AB."""
    if not (path := CACHE / "wikipedia-AA-AB.vectors").exists():
        bnglove.fit(wikipedia("AA", "AB"), progress=False).embedding.save(path)
    return bnglove.load(path)


def labelled(name):
    """Each use is a document. Its word is marked, so that other uses in a context do not count."""
    documents, senses, spellings = [], defaultdict(list), {}
    with lzma.open(data_folder() / "data" / "senses" / f"{LABELLED[name]}.tsv.xz", "rt") as stream:
        for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
            if row["sense"] != "-1":
                word, lemma = f"<{row['word']}>", re.split("[._]", row["word"])[0]
                sides = row["text"][: int(row["start"])], row["text"][int(row["end"]) :]
                before, after = ([t for t in english_tokens(s) if t != lemma] for s in sides)
                documents.append([*before, word, *after])
                senses[word].append(row["sense"])
                spellings[word] = lemma
    known = wikipedia_vectors()
    marked = {word: lemma for word, lemma in spellings.items() if lemma in known}
    vectors = np.vstack([known.vectors, known[list(marked.values())]])
    numbered = {word: np.unique(senses[word], return_inverse=True)[1] for word in sorted(senses)}
    fit = bnglove.Embedding(vectors, [*known.words, *marked])
    return SenseSet(bnglove.Corpus(documents), fit, numbered, spellings)


def nouns_as_one_word(has_vectors):
    """Wikipedia AB, in which unrelated nouns of SimLex-999 are spelled alike in pairs."""
    (words, ids), known = token_stream(wikipedia("AB")), wikipedia_vectors()
    with (data_folder() / "data" / "eval" / "SimLex-999.txt").open() as stream:
        rows = [row for row in csv.DictReader(stream, delimiter="\t") if row["POS"] == "N"]
    uses = dict(zip(words, np.bincount(ids[ids >= 0]).tolist(), strict=True))
    nouns = {row[k] for row in rows for k in ("word1", "word2")}
    nouns = sorted(noun for noun in nouns if uses.get(noun, 0) >= _FEWEST_USES)
    pairs = [
        (a, b)
        for a, b in np.random.default_rng(0)
        .permutation(nouns)[: len(nouns) // 2 * 2]
        .reshape(-1, 2)
        .tolist()
        if 1 / _MOST_RATIO < uses[a] / uses[b] < _MOST_RATIO
        and known.similarity(a, b) < _MOST_COSINE
    ][:_N_PAIRS]

    joined, vectors, senses = ids.copy(), known.vectors.copy(), {}
    for a, b in pairs:
        first, second = words.index(a), words.index(b)
        places = np.flatnonzero((ids == first) | (ids == second))
        joined[places], senses[a] = first, (ids[places] == second).astype(int)
        vectors[known.key_to_index[a]] = np.average(known[[a, b]], 0, [uses[a], uses[b]])
    corpus = bnglove.Corpus._of(TokenStream(words, joined), {}, dict)
    fit = bnglove.Embedding(vectors, known.words) if has_vectors else None
    return SenseSet(corpus, fit, senses, {word: word for word in senses})
