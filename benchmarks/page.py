"""Writes a study's tables into docs/, between its two marks, with the machine under them."""

import platform
import re
from pathlib import Path

import bnglove
from benchmarks import ROOT
from benchmarks.measure import THREADS
from benchmarks.needs import NEEDS, pip_version
from bnglove._utils.native import simd_variant
from bnglove.io.writing import replacing

DOCS = ROOT / "docs"


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cpu = named[1] if named else platform.processor() or platform.machine()
    cpu = re.sub(r"\((R|TM)\)| Processor| CPU| @", "", cpu)
    return f"{cpu}, {simd_variant()}, {THREADS} {'cores' if THREADS > 1 else 'core'}"


def software():
    ours = f"{platform.system()}, Python {platform.python_version()}, bnglove {bnglove.__version__}"
    return ", ".join([ours, *map(pip_version, ["numpy", "scipy", "numba"])])


def tables_in(markdown):
    """Return each table's title, headings and rows of cells."""
    tables = []
    for title, body in re.findall(r"^(.*)\n\n((?:\|.*\n)+)", markdown, re.MULTILINE):
        header, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in body.splitlines())
        tables.append({"title": title, "header": header, "rows": rows})
    return tables


def peers_of(study):
    needs = map(NEEDS.get, f"{study.needs} {study.peers}".split())
    return [need.version() for need in needs if need.version and not need.remedy()]


def write_table(study, printed):
    """Return whether a page has the study's mark. That page is replaced whole or not at all."""
    caption = ", ".join([f"`{study.name}`: {machine()}", *peers_of(study)])
    text = f"{printed.strip()}\n\n<sub>{caption}.</sub>\n"
    region = re.compile(f"(?<=<!-- {re.escape(study.name)} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        after, n_found = region.subn(lambda _: text, page.read_text(encoding="utf-8"), count=1)
        if n_found:
            with replacing(page) as stream:
                stream.write(after.encode())
            return True
    return False
