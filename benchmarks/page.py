"""Writes tables into docs/benchmarks.md, each between its two marks, and redraws the plots."""

import platform
import re
import textwrap
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import THREAD_COUNTS
from bnglove._utils.native import simd_variant

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "benchmarks.md"

PEERS = {
    "gensim": (
        "phrases",
        "skip-gram",
        "small-texts",
        "other-corpora",
        "word2vec",
        "neighbours",
        "wordnet",
        "poincare",
        "planted-peers",
        "semeval-peers",
        "small-others",
        "unseen",
        *(f"curve-{size}" for size in ("0.3M", "1M", "3M", "16M")),
    ),
    "jax": ("jax",),
    "scikit-learn": ("svd", "lsa", "topics", "vectorizer", "updates"),
    "distributed": ("dask",),
    "torch": ("device",),
}

# A table's name, the row whose first ratio is plotted, and a label.
# Both sides have the same threads.
PLOTTED = [
    ("vectorised-stan", 0, "A gradient in float64 / vectorised Stan"),
    ("jax", 0, "A gradient in float64 / JAX"),
    ("stan", 0, "A gradient in float64 / the published Stan program"),
    ("quanteda", -1, "Counting / quanteda"),
    ("skip-gram", 2, "Text to Bayesian vectors / gensim's skip-gram"),
    ("word2vec", 0, "Skip-gram / gensim"),
    ("glove", -1, "GloVe in float32 / rsparse in float64"),
    ("poincare", -1, "Poincaré embeddings / gensim"),
]


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    cpu = (
        f"{named[1] if named else platform.machine()}, {simd_variant()}, {max(THREAD_COUNTS)} cores"
    )
    return f"{cpu}; Python {platform.python_version()}, {packages}"


def region(name):
    return re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def write_table(name, printed):
    versions = "".join(
        f", {peer} {version(peer)}" for peer, tables in PEERS.items() if name in tables
    )
    caption = textwrap.fill(f"`{name}`: {machine()}{versions}.", 100, break_on_hyphens=False)
    text = f"{printed.strip()}\n\n<sub>{caption}</sub>\n"
    for page in DOCS.glob("*.md"):
        before = page.read_text(encoding="utf-8")
        if region(name).search(before):
            page.write_text(region(name).sub(lambda _: text, before, count=1), encoding="utf-8")
            return
    raise LookupError(f"no page in {DOCS} has the mark <!-- {name} -->")


def rows_of(name, page=PAGE):
    """The body of the region's first table."""
    text = region(name).search(page.read_text(encoding="utf-8"))[0]
    return re.search(r"(?:^\|.*\n)+", text, re.MULTILINE)[0].splitlines()[2:]


def draw_plots():
    import matplotlib as mpl
    from matplotlib.figure import Figure

    ratios = {
        label: float(re.findall(r"([\d,.]+)×", rows_of(name)[row])[0].replace(",", ""))
        for name, row, label in reversed(PLOTTED)
    }
    figure = Figure((7, 3.2), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(ratios), list(ratios.values()), color="#2563a8")
    axes.bar_label(bars, "{:,.3g}×", padding=3)
    axes.set(xscale="log", xlim=(1, 3 * max(ratios.values())), xlabel="Times faster")
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})
