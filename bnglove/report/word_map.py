"""The map of the words, as a figure."""

from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_seed
from bnglove._utils.threads import resolve_threads
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.posterior import Fit
from bnglove.report.projection import EXTENT, Projection, project, spread
from bnglove.report.style import GREY, as_label, cluster_colour, figure, plotly
from bnglove.report.subject import Subject

_FAINT = "#c3cedb"
_MOST_SVG_DOTS = 5000
_LABEL_ROOM = 0.2, 0.06  # about 80 by 20 pixels, in a notebook
_LABEL_CANDIDATES = 3000


def plot_word_map(
    source: Fit | Embedding,
    *,
    edges: Counts | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Any:
    """Draw a t-SNE map of the words, coloured by cluster, over density contours of G.

    The contours enclose 30%, 60% and 90% of the draws of a new word. The most frequent words that
    fit are labelled, and the pointer shows any other.

    Parameters
    ----------
    source : Fit or Embedding
        An embedding has no clusters and no contours. A Poincaré embedding is drawn in its
        disc, with the depths scaled down so that the points are not all at the rim.
    edges : Counts, optional
        A graph to draw between the words.
    seed : int
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    go, subject = plotly(), Subject.of(source, edges)
    projection = project(subject, check_seed(seed), resolve_threads(None), progress)
    is_disc = subject.geometry == "poincare"
    positions = spread(projection.positions) if is_disc else projection.positions
    x, y = positions.T
    labels = np.array(list(map(as_label, subject.words)), dtype=object)
    shown = _spaced(positions)

    scatter = go.Scatter if len(x) <= _MOST_SVG_DOTS else go.Scattergl
    ends = np.pad(positions[subject.links], [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    lines = scatter(
        name="edges",
        x=ends[:, :, 0].ravel(),
        y=ends[:, :, 1].ravel(),
        mode="lines",
        line={"color": _FAINT, "width": 0.7},
        hoverinfo="skip",
    )
    dots = scatter(
        name="words",
        x=x,
        y=y,
        mode="markers",
        marker={"size": 5, "opacity": 0.6, "color": list(map(cluster_colour, projection.colours))},
        text=labels,
        hoverinfo="text",
    )
    text = go.Scatter(
        name="labels",
        x=x[shown],
        y=y[shown],
        mode="text",
        text=labels[shown],
        textposition="top center",
        textfont={"color": [cluster_colour(k, for_text=True) for k in projection.colours[shown]]},
        hoverinfo="skip",
    )
    traces = [dots, text] if edges is None else [lines, dots, text]
    return map_background(projection, is_disc).add_traces(traces).update_layout(height=720)


def map_background(projection: Projection, is_disc: bool) -> Any:
    """Return the axes, and the contours or the rim, with no words."""
    traces = []
    if projection.enclosed_mass is not None:
        edges = np.linspace(-EXTENT, EXTENT, len(projection.enclosed_mass) + 1)
        centres = (edges[1:] + edges[:-1]) / 2
        contours = plotly().Contour(
            name="G",
            x=centres,
            y=centres,
            z=1 - projection.enclosed_mass.astype(np.float32),
            contours={"start": 0.1, "end": 0.7, "size": 0.3},
            colorscale=[(0, "#ffffff"), (1, "#dde5ee")],
            line={"color": _FAINT, "width": 0.7},
            showscale=False,
            hoverinfo="skip",
        )
        traces.append(contours)
    axis = {"visible": False, "range": [-EXTENT, EXTENT]}
    margin = dict.fromkeys("lrtb", 0)
    background = figure(traces, xaxis=axis, yaxis=axis, margin=margin, dragmode="pan")
    if is_disc:
        rim = {"line": {"color": GREY, "width": 1}, "layer": "below"}
        background.add_shape(type="circle", x0=-1, y0=-1, x1=1, y1=1, **rim)
        background.update_yaxes(scaleanchor="x")
    return background


def _spaced(positions: Floats) -> Ints:
    """Choose words by rank, each with room for its label."""
    chosen = [0]
    for rank, position in enumerate(positions[:_LABEL_CANDIDATES]):
        if (np.abs(positions[chosen] - position) > _LABEL_ROOM).any(axis=1).all():
            chosen.append(rank)
    return np.array(chosen)
