"""How long Ctrl-C can go unseen in each long step, and how long `bnglove fit` takes to stop."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import psutil

import bnglove
from benchmarks.data import data_folder, wikipedia_file
from benchmarks.judging import english_scores
from benchmarks.measure import in_new_process, print_table, timed
from bnglove import methods


def longest_wait(work):
    """Return the result, the seconds, and the longest time without a signal, with its place."""
    longest, last = (0, ""), time.perf_counter()

    def note(_, frame):
        nonlocal longest, last
        names = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
        place = next((name for name in names if name.startswith("bnglove.")), "")
        longest = max(longest, (time.perf_counter() - last, place.removeprefix("bnglove.")))
        last = time.perf_counter()

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    result, total = timed(work)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return result, total, *longest


def _text_steps(step, path):
    corpus = step("Reading", lambda: bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"))
    counts = step("Counting", lambda: bnglove.count(corpus))
    step("Saving and loading counts", lambda: (counts.save(path), bnglove.load(path)))
    few = bnglove.count(corpus, max_words=4000)
    step("The exact fit, 4,000 words", lambda: bnglove.fit(few, max_iter=60))
    fit = step("The sampled fit", lambda: bnglove.fit(counts, max_dims=100, max_iter=8))
    step("Saving and loading it", lambda: (fit.save(path), bnglove.load(path)))
    step("Its report", lambda: bnglove.report.write_report(fit, path))
    step("Its scores", lambda: english_scores(fit.embedding))
    step("Writing vectors as text", lambda: fit.embedding.save_word2vec_format(path, binary=False))
    step("Reading them", lambda: bnglove.Embedding.load_word2vec_format(path))

    step("word2vec", lambda: methods.word2vec(corpus, epochs=1))
    step("GloVe", lambda: methods.glove(counts, epochs=1))
    step("Swivel, 4,000 words", lambda: methods.swivel(few, epochs=5))
    step("PPMI-SVD", lambda: methods.ppmi_svd(counts))
    step("LSA", lambda: methods.lsa(corpus))
    step("Topic vectors", lambda: methods.topic_vectors(corpus, lda_iterations=1, epochs=1, dims=8))


def _graph_steps(step):
    nouns = data_folder() / "data" / "graphs" / "wordnet_noun_hypernyms.tsv.xz"
    edges = step("Reading WordNet's nouns", lambda: bnglove.read_edges(nouns, directed=True))
    closure = step("Their closure", lambda: bnglove.transitive_closure(edges))
    ball = step("Poincaré", lambda: methods.poincare(closure, epochs=3))
    step("Scoring edges", lambda: ball.evaluate_edges(edges))


def _waits():
    warnings.simplefilter("ignore")
    rows = []

    def step(name, work):
        result, total, wait, place = longest_wait(work)
        rows.append([name, f"{total:.1f}", f"{wait:.2f}", f"`{place}`"])
        return result

    with tempfile.TemporaryDirectory() as folder:
        _text_steps(step, Path(folder, "saved"))
    _graph_steps(step)
    return rows


def waits():
    header = ["Step", "Seconds", "Longest wait, s", "In"]
    title = "The wait for Ctrl-C on one core, in short runs on Wikipedia AA and on WordNet"
    print_table(title, header, in_new_process(1, _waits))
    stopping()


def _stopped(command, after):
    """Return the seconds and the CPU seconds from Ctrl-C to the command's exit."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        time.sleep(after)
        before = sum(psutil.Process(run.pid).cpu_times()[:2])
        run.send_signal(signal.SIGINT)
        (_, status, usage), duration = timed(os.wait4, run.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 130
    return duration, usage.ru_utime + usage.ru_stime - before


def stopping(part="AB", moments=(0.6, 0.7, 0.8, 0.9)):
    def rows(output):
        command = [sys.executable, "-m", "bnglove", "fit", wikipedia_file(part), "-o", output]
        command += ["--tokenizer", "whitespace"]
        _, whole = timed(subprocess.run, command, capture_output=True, check=True)
        for moment in moments:
            output.unlink(missing_ok=True)
            times = _stopped(command, moment * whole)
            saved = f"{output.stat().st_size / 1e6:,.0f}" if output.exists() else "No round yet"
            yield f"{moment:.0%} of {whole:.0f} s", *(f"{each:.1f}" for each in times), saved

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"From Ctrl-C to the end of `bnglove fit` on Wikipedia {part}, with its saving",
            ["Pressed at", "Seconds", "CPU seconds", "Saved, MB"],
            rows(Path(folder, "wikipedia.fit")),
        )
