"""Words, counts and phrases against scikit-learn, ICU, quanteda, plain Python and gensim."""

import statistics
import subprocess
import time
import timeit
import unicodedata
from collections import Counter
from functools import partial
from pathlib import Path

import bnglove
from benchmarks.data import RAW_TEXTS, find_rscript, translations, wikipedia_file
from benchmarks.measure import (
    THREAD_COUNTS,
    in_new_process,
    median_seconds,
    peak_megabytes,
    print_table,
    timed,
)
from benchmarks.peers.python_count import count_file


def _count_file(path, threads):
    return bnglove.count(
        bnglove.read_corpus(path, threads=threads, tokenizer="whitespace"), threads=threads
    )


def _whole_process_megabytes(path, threads):
    _count_file(path, threads)
    return peak_megabytes()


def against_quanteda():
    rscript = find_rscript("quanteda")
    path = wikipedia_file()
    corpus = bnglove.read_corpus(path, tokenizer="whitespace")
    n_cells = bnglove.count(corpus).matrix.nnz

    def row(threads):
        command = [rscript, Path(__file__).parent / "peers" / "fcm.R", path, str(threads)]
        _, theirs, their_cells = map(float, subprocess.check_output(command).split())
        assert their_cells == n_cells
        ours = median_seconds(lambda: bnglove.count(corpus, threads=threads), 5)
        memory = in_new_process(threads, _whole_process_megabytes, path, threads)
        return threads, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×", f"{memory:.0f}"

    print_table(
        f"Counting {corpus.n_tokens:,} tokens into {n_cells:,} cells, from token ids",
        ["Threads", "Ours, s", "quanteda's fcm, s", "Ratio", "Our whole process, MB"],
        map(row, THREAD_COUNTS),
    )


def against_python():
    path = wikipedia_file()
    assert count_file(path).sum() == _count_file(path, None).matrix.sum()
    theirs = median_seconds(lambda: count_file(path), 1)

    def row(threads):
        ours = median_seconds(lambda: _count_file(path, threads), 5)
        return threads, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"

    header = ["Our threads", "Ours, s", "Python and SciPy, s", "Ratio"]
    print_table("Counting the same from a tokenised file", header, map(row, THREAD_COUNTS))


def words():
    from sklearn.feature_extraction.text import CountVectorizer

    def cpu_seconds(work):
        return statistics.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))

    def row(name, texts):
        read = partial(bnglove.read_texts, texts, threads=1)
        n_tokens, ours = read().n_tokens, cpu_seconds(read)
        theirs = cpu_seconds(lambda: CountVectorizer().fit_transform(texts))
        return name, f"{n_tokens:,}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}×"

    print_table(
        "From raw texts in memory to the ids of their words, in CPU time on one thread",
        ["Text", "Tokens", "Ours, s", "`CountVectorizer`, s", "Ratio"],
        (row(name, make()) for name, make in RAW_TEXTS.items()),
    )


def word_boundaries():
    import regex
    from icu4py.breakers import WordBreaker

    tokenizer, has_letter = bnglove.Tokenizer(lowercase=False), regex.compile(r"[\p{L}\p{Nd}]")

    def row(name, texts):
        n_same = n_ours = n_theirs = 0
        for text in texts[:: len(texts) // 2000 + 1]:
            plain = unicodedata.normalize("NFC", text).replace("’", "'")
            theirs = Counter(filter(has_letter.search, WordBreaker(plain, "und")))
            ours = Counter(tokenizer(text))
            n_same += (theirs & ours).total()
            n_ours, n_theirs = n_ours + ours.total(), n_theirs + theirs.total()
        return name, f"{n_theirs:,}", f"{n_same / n_theirs:.2%}", f"{n_same / n_ours:.2%}"

    scripts = {"ru": "Russian", "el": "Greek", "he": "Hebrew", "ar": "Arabic", "hi": "Hindi"}
    scripts |= {"ta": "Tamil", "ka": "Georgian", "vi": "Vietnamese"}
    messages = {
        f"Messages in {name}": partial(translations, code) for code, name in scripts.items()
    }
    print_table(
        "The default tokenizer against ICU, on up to 2,000 documents of each text",
        ["Text", "ICU's words", "Share that are ours too", "Share of ours that are ICU's"],
        (row(name, make()) for name, make in (RAW_TEXTS | messages).items()),
    )


def phrases():
    from gensim.models.phrases import Phrases

    corpus = bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace")
    documents = list(corpus)
    model, finding = timed(lambda: Phrases(documents).freeze())
    expected, joining = timed(lambda: list(model[documents]))
    found = bnglove.find_phrases(corpus)
    assert set(found) == set(model.phrasegrams)
    assert list(corpus.with_phrases(found)) == expected

    def found_and_joined(source):
        return source.with_phrases(bnglove.find_phrases(source, threads=1))

    def row(name, work):
        ours, theirs = median_seconds(work, 3), finding + joining
        return name, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"

    works = {
        "A `Corpus`, in and out": lambda: found_and_joined(corpus),
        "Lists of strings, in and out": lambda: list(found_and_joined(bnglove.Corpus(documents))),
    }
    print_table(
        f"Finding and joining the same {len(found):,} phrases in {corpus.n_tokens:,} tokens",
        ["Our form of the text", "Ours, s", "gensim's Phrases on lists of strings, s", "Ratio"],
        (row(*each) for each in works.items()),
    )
