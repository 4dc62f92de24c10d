"""The figures of a fit's words, dimension weights, ELBO and counts, and of any `Scores`."""

from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.checks import check_seed
from bnglove._utils.threads import map_chunks, resolve_threads
from bnglove.analysis.charts import BLUE, GREY, INK, RED
from bnglove.counting import Counts
from bnglove.counting.access import (
    upper_blocks,
)
from bnglove.embedding import Embedding
from bnglove.model.density import kernel_of
from bnglove.posterior import Fit, tables
from bnglove.posterior.fit import posterior_of
from bnglove.report.projection import EXTENT, Projection, project, spread
from bnglove.report.style import (
    as_label,
    as_labels,
    cluster_colour,
    figure,
    plotly,
)
from bnglove.report.subject import Subject, check_fit

_FAINT = "#c3cedb"
_MOST_SVG_DOTS = 5000
_LABEL_ROOM = 0.2, 0.06  # about 80 by 20 pixels, in a notebook
_LABEL_CANDIDATES = 3000


_DOTS_A_BIN = 80
_FEWEST_FOR_A_MEAN = 10


_DRAWN_PAIRS = 200_000
_BINS = 24


def plot_word_map(
    source: Fit | Embedding,
    *,
    edges: Counts | None = None,
    seed: int = 0,
    threads: int | None = None,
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
    threads : int, optional
        By default, all the cores.
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    go, subject = plotly(), Subject.of(source, edges)
    projection = project(subject, check_seed(seed), resolve_threads(threads), progress)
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


def plot_dimension_weights(fit: Fit, *, prob: float = 0.9) -> Any:
    """Draw each dimension's weight with its interval. Those that do not replicate are grey.

    Parameters
    ----------
    fit : Fit
    prob : float

    Returns
    -------
    plotly.graph_objects.Figure
    """
    go, columns = plotly(), tables.dimension_columns(check_fit(fit), 6, prob)
    weights, low, high = (columns[name] for name in ("weight", "low", "high"))
    descriptions = [
        f"<b>Dimension {d}</b>: {weights[d]:.3g} ({low[d]:.3g} to {high[d]:.3g})<br>"
        f"High: {as_labels(columns['highest_words'][d])}<br>"
        f"Low: {as_labels(columns['lowest_words'][d])}"
        for d in columns["dimension"]
    ]
    bars = go.Bar(
        x=columns["dimension"],
        y=weights,
        marker={"color": np.where(columns["replicates"], BLUE, GREY), "opacity": 0.75},
        error_y={
            "array": high - weights,
            "arrayminus": weights - low,
            "color": INK,
            "thickness": 1.2,
            "width": 2,
        },
        hovertext=descriptions,
        hoverinfo="text",
    )
    ticks = {"dtick": 1} if len(weights) <= 20 else {}
    return figure([bars], xaxis={"title": "Dimension", **ticks}, yaxis={"title": "Weight"})


def plot_elbo(fit: Fit) -> Any:
    """Draw the ELBO that the optimiser saw, round by round.

    Parameters
    ----------
    fit : Fit

    Returns
    -------
    plotly.graph_objects.Figure
    """
    rounds = check_fit(fit).trace
    line = plotly().Scatter(
        x=[state.iteration for state in rounds],
        y=[state.elbo for state in rounds],
        mode="lines+markers",
        line={"color": BLUE},
        hovertext=[
            f"ELBO {state.elbo:,.0f} after {state.seconds:.1f} s<br>"
            f"{state.dims} dimensions, {state.clusters} clusters"
            for state in rounds
        ],
        hoverinfo="text",
    )
    yaxis: dict[str, Any] = {"title": "ELBO"}
    if rounds and min(state.elbo for state in rounds) < 3 * (last := rounds[-1].elbo) < 0:
        yaxis["range"] = 3 * last, 0.9 * last  # ADVI can start many powers of ten below
    return figure([line], xaxis={"title": "Step"}, yaxis=yaxis)


def plot_counts(fit: Fit, *, seed: int = 0) -> Any:
    """Draw observed against predicted counts, for a sample of pairs that includes zeros.

    Parameters
    ----------
    fit : Fit
    seed : int

    Returns
    -------
    plotly.graph_objects.Figure
        Both axes are in log(1 + count).
    """
    return counts_figure(check_fit(fit), check_seed(seed), fit.model.threads)


def counts_figure(fit: Fit, seed: int, threads: int) -> Any:
    """Return the figure of `plot_counts`."""
    go, pairs = plotly(), sample_pairs(fit, seed, threads)
    bins = pairs.bins()
    shown = np.concatenate([members[:_DOTS_A_BIN] for members in bins])
    filled = [members for members in bins if len(members) >= _FEWEST_FOR_A_MEAN]
    largest = max(pairs.predicted[shown].max(), pairs.observed[shown].max())

    dots = go.Scatter(
        name="A pair of words",
        x=np.log1p(pairs.predicted[shown]),
        y=np.log1p(pairs.observed[shown]),
        mode="markers",
        marker={"color": BLUE, "size": 4, "opacity": 0.35},
        hovertext=[
            f"{as_labels([fit.words[first], fit.words[second]])}<br>"
            f"{observed:,.0f} observed, {predicted:,.1f} predicted"
            for first, second, predicted, observed in zip(
                *(column[shown] for column in pairs), strict=True
            )
        ],
        hoverinfo="text",
    )
    equality = go.Scatter(
        name="Equal",
        x=np.log1p([0, largest]),
        y=np.log1p([0, largest]),
        mode="lines",
        line={"color": INK, "width": 1, "dash": "dot"},
        hoverinfo="skip",
    )
    means = go.Scatter(
        name="Mean observed",
        x=np.log1p([pairs.predicted[members].mean() for members in filled]),
        y=np.log1p([pairs.observed[members].mean() for members in filled]),
        mode="lines",
        line={"color": RED, "width": 2},
        hoverinfo="skip",
    )
    values = [0, 1, *(10**power for power in range(1, 17))]
    ticks = {"tickvals": np.log1p(values), "ticktext": [f"{value:,}" for value in values]}
    return figure(
        [dots, equality, means],
        xaxis={"title": "Predicted count", **ticks},
        yaxis={"title": "Observed count", **ticks},
        showlegend=True,
        legend={"x": 0.02, "y": 0.98},
    )


class Pairs(NamedTuple):
    """Distinct pairs of words, in random order."""

    first: Ints
    second: Ints
    predicted: Floats
    observed: Floats

    def bins(self) -> list[Ints]:
        """Group the pairs by predicted count, evenly in log(1 + count)."""
        logs = np.log1p(self.predicted)
        labels = (logs / (logs.max() or 1) * (_BINS - 1e-9)).astype(int)
        return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def sample_pairs(fit: Fit, seed: int, threads: int) -> Pairs:
    """Draw pairs by how frequent their words are. A pair's own count would bias the sample."""
    rng = np.random.default_rng(seed)
    weights = kernel_of(fit.model).margins + 1.0
    ends = np.repeat(
        np.arange(len(weights)), rng.multinomial(2 * _DRAWN_PAIRS, weights / weights.sum())
    )
    one, other = rng.permutation(ends).reshape(2, -1)
    cells = np.sort(np.minimum(one, other) * len(weights) + np.maximum(one, other))
    cells = cells[np.diff(cells, prepend=-1) > 0]
    first, second = np.divmod(cells, len(weights))

    words, counts = posterior_of(fit).words, fit.model.counts

    def look_up(at: slice) -> Floats:
        return words.log_rates(first[at], second[at])

    logs = np.concatenate([*map_chunks(look_up, len(first), threads)])
    observed = np.empty(len(first))
    for start, block in upper_blocks(counts):
        at = slice(*np.searchsorted(first, [start, start + block.shape[0]]))
        observed[at] = _values_at(block, first[at] - start, second[at]) if block.nnz else 0
    pairs = first, second, np.exp(np.minimum(logs, np.log(2.0**53))), observed
    order = rng.permutation(len(first))
    return Pairs._make(part[order] for part in pairs)


def _values_at(matrix: Csr, rows: Ints, columns: Ints) -> Floats:
    """Bisect each sorted row. SciPy's indexing would read all of it."""
    low, ends = (matrix.indptr[at].astype(np.int64) for at in (rows, rows + 1))
    for power in reversed(range(matrix.shape[1].bit_length())):
        further = low + 2**power
        is_before = (further <= ends) & (matrix.indices.take(further - 1, mode="clip") < columns)
        low = np.where(is_before, further, low)
    is_found = (low < ends) & (matrix.indices.take(low, mode="clip") == columns)
    return np.where(is_found, matrix.data.take(low, mode="clip"), 0.0).astype(np.float64)
