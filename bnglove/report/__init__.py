"""The HTML report, and its figures for notebooks. They need ``pip install "bnglove[report]"``."""

from bnglove.report.figures import (
    plot_counts,
    plot_dimension_weights,
    plot_elbo,
    plot_word_map,
)
from bnglove.report.page import write_report
from bnglove.report.plots import plot_scores, write_plot

__all__ = [
    "plot_counts",
    "plot_dimension_weights",
    "plot_elbo",
    "plot_scores",
    "plot_word_map",
    "write_plot",
    "write_report",
]
