"""Counting Wikipedia part AA against quanteda and plain Python, and its phrases against gensim."""

import subprocess
from pathlib import Path

import bnglove
from benchmarks.data import find_rscript, wikipedia_file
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
