"""The plot of the quick run's ratios."""

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.measure import as_times
from bnglove.io.writing import replacing


def draw(records, machine, path):
    ratios = {
        f"{record['task']} / {record['peer'].strip('`')}": record["ratio"]
        for record in reversed(records)
        if record["ratio"]
    }
    figure = Figure((7, 1 + 0.26 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    # A bar starts at 1, so that of a task at which we are slower points to the left.
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1)
    axes.bar_label(bars, list(map(as_times, ratios.values())), padding=3)
    ends = min(4, *ratios.values()) / 4, 3 * max(1, *ratios.values())
    axes.set(xscale="log", xlim=ends, xlabel=f"Times faster, on {machine}")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), replacing(path) as stream:
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
