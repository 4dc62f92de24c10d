"""The figures of a fit: its dimension weights, its ELBO, and its expected counts."""

from typing import Any

import numpy as np

from bnglove._utils.checks import check_seed
from bnglove.posterior import Fit, tables
from bnglove.report.calibration import sample_pairs
from bnglove.report.style import ACCENT, CONTRAST, GREY, INK, as_labels, figure, plotly
from bnglove.report.subject import check_fit

_DOTS_A_BIN = 80
_FEWEST_FOR_A_MEAN = 10


def plot_dimension_weights(fit: Fit, *, prob: float = 0.9) -> Any:
    """Draw each dimension's weight with its interval. Dimensions that are not live are grey.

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
        marker={"color": np.where(columns["live"], ACCENT, GREY), "opacity": 0.75},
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
        line={"color": ACCENT},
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
        marker={"color": ACCENT, "size": 4, "opacity": 0.35},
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
        line={"color": CONTRAST, "width": 2},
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
