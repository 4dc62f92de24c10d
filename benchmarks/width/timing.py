"""Times the cases at two scales, and sums them up."""

import itertools
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.measure import cpu_timed, in_new_process, print_table, say
from benchmarks.width.cases import AREAS
from benchmarks.width.inputs import Inputs

SCALES = 1, 10
BATCH_SECONDS, N_BATCHES = 0.01, 5  # a quick call is repeated, and the best batch counts
SECONDS_A_SIDE = 0.3  # after which no more batches begin


class Row(NamedTuple):
    area: str
    name: str
    seconds: list[float]  # at each scale
    ratios: list[float]  # to the peer's time, or none
    growth: float  # the rise in time over the rise in work


def as_function(expression, inputs):
    """Compile an expression, and make the inputs that it names before any clock starts."""
    code = compile(f"lambda: {expression}", "<case>", "eval")
    names = re.findall(r"(?<![\w.'])[A-Za-z]\w*(?![\w=])", expression)
    known = {name: getattr(inputs, name) for name in names if inputs.has(name)}
    return eval(code, known)


def as_process(template, inputs, is_ours):
    names = re.findall(r"{(\w+)", template)
    quoted = shlex.quote if is_ours else str
    filled = template.format(**{name: quoted(getattr(inputs, name)) for name in names})
    command = [sys.executable, *(["-m", *shlex.split(filled)] if is_ours else ["-c", filled])]

    def run():
        if (ended := subprocess.run(command, capture_output=True)).returncode:
            raise RuntimeError(f"{filled} failed: {ended.stderr.decode(errors='replace')}")

    return run


def batch_seconds(work, n_calls):
    start = time.process_time()
    for _ in range(n_calls):
        work()
    return (time.process_time() - start) / n_calls


def least_seconds(works, is_warm):
    """The CPU time of a call of each. Their batches take turns, to meet the same machine."""
    firsts = [cpu_timed(work)[1] for work in works]
    times = [[first] * (is_warm and first > BATCH_SECONDS) for first in firsts]
    for _, (work, first, found) in itertools.product(
        range(N_BATCHES), zip(works, firsts, times, strict=True)
    ):
        if sum(found) < SECONDS_A_SIDE:
            n_calls = 1 + int(BATCH_SECONDS / max(min([first, *found]), 1e-6))
            found.append(batch_seconds(work, n_calls) if n_calls > 1 else cpu_timed(work)[1])
    return list(map(min, times))


def measured(area, case, both_inputs):
    is_command, times, jobs = case.ours.startswith("bnglove "), [], []
    for inputs in both_inputs:
        works = [
            as_process(each, inputs, each is case.ours) if is_command else as_function(each, inputs)
            for each in filter(None, (case.ours, case.peer))
        ]
        times.append(least_seconds(works, is_warm=is_command or bool(times)))
        jobs.append(as_function(case.job, inputs)())
    (small, *_), (large, *_) = times
    ratios = [ours / theirs for ours, theirs in times] if case.peer else []
    return Row(area, case.ours, [small, large], ratios, large / small * jobs[0] / jobs[1])


def measured_rows(pattern):
    """Time the cases whose area or text has the pattern, and say each as it ends."""
    chosen = [
        (area, case)
        for area, cases in AREAS.items()
        for case in cases
        if re.search(pattern, f"{area}: {case.ours}")
    ]
    if not chosen:
        raise ValueError(f"no area or call matches {pattern!r}")
    say(f"{'':8}{'CPU ms, small / large':>22}{'Of the peer':>16}{'Growth':>8}")
    rows = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        both_inputs = [Inputs(scale, Path(tempfile.mkdtemp(dir=folder))) for scale in SCALES]
        for number, (area, case) in enumerate(chosen, 1):
            rows.append(row := measured(area, case, both_inputs))
            times = " / ".join(f"{float(f'{1000 * each:.3g}'):,g}" for each in row.seconds)
            figures = f"{times:>22}{shown(row.ratios):>16}{row.growth:8.2f}"
            say(f"{f'{number}/{len(chosen)}':8}{figures}  {row.name}")
    return rows


def shown(ratios):
    return " / ".join(f"{ratio:.2f}" for ratio in ratios)


def summary(area, rows):
    ratios = [ratio for row in rows for ratio in row.ratios]
    of_peers = [statistics.median(ratios), max(ratios)] if ratios else []
    n_with_peer = sum(bool(row.ratios) for row in rows)
    return area, len(rows), n_with_peer, shown(of_peers), shown([max(row.growth for row in rows)])


def table(pattern=""):
    """Print a row for each area, after one for each call on standard error."""
    rows = in_new_process(1, measured_rows, pattern)
    by_area = itertools.groupby(rows, lambda row: row.area)
    print_table(
        "CPU time on one core, over the small and the large input",
        ["Area", "Calls", "With a peer", "Of the peer's time, median / most", "Most growth"],
        (summary(area, list(own)) for area, own in by_area),
    )
