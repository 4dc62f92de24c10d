"""Time bnglove beside its peers. With no NAME, this is the quick run, which needs no data."""

import argparse
import contextlib
import io
import json
import logging
import pkgutil
import sys
import traceback
import warnings
from pathlib import Path

from benchmarks import SCRATCH, page
from benchmarks.measure import say, timed
from benchmarks.needs import INSTALL_ALL, NEEDS
from benchmarks.registry import QUICK, STUDIES
from bnglove import FitWarning
from bnglove.io.writing import check_writable, replacing


class Tee(io.StringIO):
    def __init__(self, stream):
        super().__init__()
        self._stream = stream

    def write(self, text):
        print(text, end="", file=self._stream, flush=True)
        return super().write(text)


def parsed(arguments):
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the studies to run")
    parser.add_argument("--list", action="store_true", help="list the studies and what they need")
    parser.add_argument("--write", action="store_true", help="rewrite their tables in docs/")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results as JSON too")
    options = parser.parse_args(arguments)

    by_name = {study.name: study for study in STUDIES}
    if unknown := set(options.names) - set(by_name):
        parser.error(f"no study is named {min(unknown)!r}; --list shows the names")
    options.studies = [by_name[name] for name in options.names or [QUICK.name]]
    if options.json:
        try:
            check_writable(options.json)
        except OSError as error:
            parser.error(str(error))
    return options


def list_studies():
    width = max(len(study.name) for study in STUDIES)
    for study in STUDIES:
        needs = ", ".join(NEEDS[key].label for key in study.needs.split()) or "no data"
        print(f"{study.name:{width}}  {study.about} ({needs})")
    print(f"\ndocs/data.md describes the data. For the packages, run: {INSTALL_ALL}")


def function_of(study):
    return pkgutil.resolve_name(f"benchmarks.{study.function}")


def obstacles(study, write):
    """Yield a line for each thing that the study lacks, with the remedy."""
    keys = study.needs.split()
    if write:  # the manual must not lose a peer's row, or keep an old plot
        keys += study.peers.split() + ["matplotlib"] * (study is QUICK)
    for need in map(NEEDS.get, keys):
        if remedy := need.remedy():
            yield f"{study.name} needs {need.label}: {remedy}"
    try:
        function_of(study)
    except ModuleNotFoundError as error:
        yield f"{study.name} needs {error.name}: {INSTALL_ALL}"


def draw(ratios, folder):
    if remedy := NEEDS["matplotlib"].remedy():
        return say(f"No plot was drawn: {remedy}")
    from benchmarks import plot

    folder.mkdir(exist_ok=True)
    plot.draw(ratios, page.machine(), folder / "speed.svg")
    return say(f"The plot is in {folder / 'speed.svg'}")


def run(study, write):
    """Print the study's tables as they come, and return its record."""
    peers = page.peers_of(study)
    say(f"{study.name}: {study.about}" + f", beside {', '.join(peers)}" * bool(peers))
    with contextlib.redirect_stdout(Tee(sys.stdout)) as printed:
        result, seconds = timed(function_of(study))
    record = {"seconds": seconds, "peers": peers, "tables": page.tables_in(printed.getvalue())}
    print(f"\n{page.machine()}; {page.software()}; {seconds:,.0f} s in all\n", flush=True)
    if write and not page.write_table(study, printed.getvalue()):
        say(f"No page of docs/ shows {study.name}, so it was only printed.")
    if study is QUICK:
        draw(result, page.DOCS if write else SCRATCH)
        record["ratios"] = result
    return record


def main(arguments=None):
    options = parsed(arguments)
    if options.list:
        return list_studies()
    if lines := [line for study in options.studies for line in obstacles(study, options.write)]:
        sys.exit("\n".join([*lines, "Nothing was run."]))

    warnings.simplefilter("ignore", FitWarning)  # several studies set limits on purpose
    logging.getLogger("cmdstanpy").disabled = True
    records, failures = {}, []
    for study in options.studies:
        try:
            records[study.name] = run(study, options.write)
        except FileNotFoundError as error:
            failures.append(f"{study.name} failed: {error}. docs/data.md lists the corpora.")
        except Exception as error:  # the other studies may have hours of results to give
            traceback.print_exc()
            failures.append(f"{study.name} failed: {error}")
        if options.json:
            whole = {"machine": page.machine(), "software": page.software(), "studies": records}
            with replacing(options.json) as stream:
                stream.write(json.dumps(whole, indent=2).encode())
    if failures:
        sys.exit("\n".join(failures))
    return None


if __name__ == "__main__":
    main()
