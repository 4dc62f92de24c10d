"""`bnglove info`, and the summary that other commands end with."""

from typing import Any

import click

from bnglove import Counts, Embedding, Fit
from bnglove._utils.settings import settings_in_use
from bnglove.cli import options
from bnglove.cli.commands import command, print_json, print_rows, with_flags
from bnglove.cli.files import open_file
from bnglove.counting.access import sizes_of
from bnglove.posterior import tables

_TYPICAL_WORDS = 8


@command(example="my.fit", common="--json")
@options.file_options
@options.json_option
def info(
    file: str,
    binary: bool | None,
    geometry: str | None,
    encoding: str,
    unicode_errors: str | None,
    as_json: bool,
) -> None:
    """Describe saved counts, a fit or vectors."""
    content = open_file(file, binary, geometry, encoding, unicode_errors)
    details = _details(content)
    if as_json:
        print_json({"file": file} | _summary(content) | details)
        return

    print_summary(content, as_json, file=file)
    if in_use := settings_in_use(details["settings"]):
        click.echo("\nSettings")
        print_rows([("", name, value) for name, value in in_use.items()])
    if isinstance(content, Fit):
        weights = " ".join(f"{weight:.3f}" for weight in content.dimension_weights)
        click.echo("\nDimension weights\n" + click.wrap_text(weights, 92, "  ", "  ") + "\n")
        rows = [
            (str(row["cluster"]), f"{row['n_words']:,}", " ".join(row["typical_words"]))
            for row in details["clusters"]
        ]
        print_rows([("cluster", "words", "typical words"), *rows])


def print_summary(content: Counts | Fit | Embedding, as_json: bool, **paths: str) -> None:
    """Print the sizes of what is in a file."""
    summary = paths | _summary(content)
    if as_json:
        print_json(summary)
        return
    notes = [("note", note) for note in summary.pop("notes", [])]
    print_rows(
        [(name.removeprefix("n_"), _shown(value)) for name, value in summary.items()] + notes
    )


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return " ".join(value)
    if isinstance(value, float) and 0 <= value < 1:
        return f"{value:.2g}"
    return f"{value:,.0f}" if isinstance(value, int | float) else str(value)


def _summary(content: Counts | Fit | Embedding) -> dict[str, Any]:
    kind = "Counts" if isinstance(content, Counts) else type(content).__name__
    summary = {"kind": kind, "n_words": len(content.words)}
    if isinstance(content, Counts):
        return summary | dict(zip(("n_pairs", "total"), sizes_of(content), strict=True))
    if isinstance(content, Embedding):
        return summary | {"n_dims": content.vectors.shape[1], "geometry": content.geometry}
    summary["likelihood"] = content.settings.get("likelihood", "exact")
    names = ("n_clusters", "elbo", "converged")
    trust = {f"{name}_trust": share for name, share in content.prior_trust.items()}
    if "prior_trust" in trust:
        summary["unlike_prior"] = [word for word, _ in content.unlike_prior(_TYPICAL_WORDS)]
    sizes = {"n_dims": content.n_dims, "n_columns": content.embedding.vector_size}
    summary |= trust | sizes | {name: getattr(content, name) for name in names}
    return summary | {"notes": list(map(with_flags, content.notes))}


def _details(content: Counts | Fit | Embedding) -> dict[str, Any]:
    if not isinstance(content, Fit):
        return {"settings": content.settings}
    columns = tables.cluster_columns(content, _TYPICAL_WORDS)
    return {
        "elbo_error": content.elbo_error,
        "dimension_weights": content.dimension_weights.tolist(),
        "clusters": [dict(zip(columns, row, strict=True)) for row in tables.as_rows(columns)],
        "settings": content.settings | {"counts": content.model.counts.settings},
    }
