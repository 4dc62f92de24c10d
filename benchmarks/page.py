"""Writes a study's tables into docs/, between its two marks, with the machine under them."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

import bnglove
from benchmarks import ROOT
from benchmarks.measure import THREAD_COUNTS
from benchmarks.needs import NEEDS
from bnglove._utils.native import simd_variant
from bnglove.io.writing import replacing

DOCS = ROOT / "docs"


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cpu = named[1] if named else platform.processor() or platform.machine()
    cpu = re.sub(r"\((R|TM)\)| Processor| CPU| @", "", cpu)
    return f"{cpu}, {simd_variant()}, {max(THREAD_COUNTS)} cores"


def versions(packages):
    return [f"{name} {version(name)}" for name in packages]


def software():
    ours = f"{platform.system()}, Python {platform.python_version()}, bnglove {bnglove.__version__}"
    return ", ".join([ours, *versions(["numpy", "scipy", "numba"])])


def tables_in(markdown):
    """Return each table's title, headings and rows of cells."""
    tables = []
    for title, body in re.findall(r"^(.*)\n\n((?:\|.*\n)+)", markdown, re.MULTILINE):
        header, _, *rows = (line[2:-2].split(" | ") for line in body.splitlines())
        tables.append({"title": title, "header": header, "rows": rows})
    return tables


def write_table(study, printed):
    """Return whether a page has the study's mark. That page is replaced whole or not at all."""
    peers = versions(filter(None, (NEEDS[key].package for key in study.needs.split())))
    caption = ", ".join([f"`{study.name}`: {machine()}", *peers])
    text = f"{printed.strip()}\n\n<sub>{caption}.</sub>\n"
    region = re.compile(f"(?<=<!-- {re.escape(study.name)} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        after, n_found = region.subn(lambda _: text, page.read_text(encoding="utf-8"), count=1)
        if n_found:
            with replacing(page) as stream:
                stream.write(after.encode())
            return True
    return False
