"""The caveats that a fit may come with."""

from bnglove._utils.messages import keyword, option
from bnglove.counting import Counts
from bnglove.counting.access import documents_behind, sizes_of
from bnglove.counting.folds import FEWEST_UNITS
from bnglove.posterior import Fit
from bnglove.posterior.fit import priors_of
from bnglove.priors.pretrained import caveats
from bnglove.vi.monitor import Ending

_WILD_ERROR = 0.25  # of the ELBO: a standard error that only a few enormous draws can cause

# On graphs of co-authors, the model falls far behind the other methods at 5 and 8 edges for each
# node, and draws level at 20.
_FEWEST_EDGES_A_NODE, _FEWEST_NODES_TO_JUDGE = 10, 1000

ON_TURNING_EXACT = (
    "The sampled steps did not settle, as happens when one count is far larger than the others, so "
    "the exact likelihood was used."
)


def on_ending(fit: Fit, ending: Ending) -> list[str]:
    """Return what a user should know about how the optimiser stopped."""
    go_on = "from here with " + keyword("init") + "."
    if ending == "interrupted":
        return ["The fit was interrupted. Go on " + go_on]
    if ending == "limit":
        limit = keyword("max_iter", fit.settings["max_iter"])
        remedy = "Raise " + option("max_iter") + ", or go on " + go_on
        return ["The fit did not converge in " + limit + " steps. " + remedy]
    if ending == "stalled":
        note = "The fit stalled short of the optimum: the counts are too large for the precision."
        remedy = " Pass " + keyword("dtype", "float64") + "."
        return [note + remedy if fit.settings["dtype"] == "float32" else note]
    if ending == "converged" and fit.n_dims == 0:
        may_miss = fit.settings["likelihood"] == "sampled" and not documents_behind(
            fit.model.counts
        )
        other = ", or " + keyword("likelihood", "exact") + "," if may_miss else ""
        return [
            "No dimension is live: beyond how frequent each word is, the counts show no structure "
            "that stands out from their noise, so the vectors are empty. More text"
            + other
            + " may show some."
        ]
    counts = fit.model.counts
    if counts.settings.get("graph") and len(counts.words) >= _FEWEST_NODES_TO_JUDGE:
        degree = 2 * sizes_of(counts)[0] / len(counts.words)
        if degree < _FEWEST_EDGES_A_NODE:
            return [
                f"With {degree:.1f} edges for each node, the graph supports only {fit.n_dims} "
                "dimension(s) of this model. To predict links, use the poincare or the line method."
            ]
    if ending == "converged" and fit.elbo_error > _WILD_ERROR * abs(fit.elbo):
        return [
            "A few draws give enormous rates, so the ELBO is unreliable and the fit is far from "
            "the optimum. Use the default algorithm, or a smaller eta and tol_rel_obj."
        ]
    return []


def on_priors(fit: Fit) -> list[str]:
    """Return a note if pretrained vectors were of little use."""
    if (fitted := priors_of(fit)) is None or not len(fit.live_dims):
        return []
    return caveats(fitted.priors.pretrained, fit.words, fitted.enrichment.weight > 0)


def on_intervals(counts: Counts, has_warned: bool) -> list[str]:
    """Return where the intervals come from. These notes are not warnings."""
    if (documents := documents_behind(counts)) is None:
        return [
            "The counts came without their documents, so the intervals rest on one dispersion, "
            "estimated from the residuals. In text they are too narrow for frequent words."
        ]
    n_copies, n_documents, _ = documents.copies
    remarks = [f"The intervals take as independent units {documents.units}."] * bool(
        documents.units
    )
    if n_copies and not has_warned and documents.are_copies_counted:
        remarks.append(
            f"{n_copies:,} of the {n_documents:,} documents are copies of others, or nearly so. "
            "They were fitted, but the intervals take each only once."
        )
    if (
        documents.n_units is None
        and (n := documents.fingerprints.effective_number()) < FEWEST_UNITS
    ):
        remarks.append(
            f"Most of the text is in only {n:.0f} different document(s), so the intervals take "
            "long runs of their tokens as independent."
        )
    elif documents.n_units == 1:
        remarks.append(
            "There is only one independent unit, so the intervals rest on the residuals."
        )
    elif documents.n_units is not None and documents.n_units < FEWEST_UNITS:
        remarks.append(
            f"There are only {documents.n_units} independent units, so the intervals are rough."
        )
    return remarks


def on_dimension_limit(max_dims: int) -> str:
    """Return the note for a fit that `max_dims` holds back."""
    finding = f"All {max_dims} dimensions are live, so the data may support more."
    return _raise(finding, "max_dims")


def on_cluster_limit(max_clusters: int, is_certain: bool) -> str:
    """Return the note for a fit that `max_clusters` holds back, or may."""
    if is_certain:
        finding = f"The data support more than {max_clusters} cluster(s)."
    else:
        finding = f"All {max_clusters} clusters are in use, so the data may support more."
    return _raise(finding, "max_clusters")


def _raise(finding: str, name: str) -> str:
    return f"{finding} Raise " + option(name) + " to find out how many."
