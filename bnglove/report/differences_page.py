"""What the report of `differences` or `trends` shows, as data for its template."""

import datetime
import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import ordered_map, serial_blas
from bnglove.analysis import Differences, Explanation, Trends
from bnglove.analysis.results import Overview, as_tested, ranked_columns
from bnglove.corpus.metadata import ORIGINAL_NUMBER
from bnglove.posterior import Scores
from bnglove.uncertainty.results import columns_of

_FEWEST_PAGES = 50  # with fewer discoveries, the words that came closest have pages too
_WORDS_A_LIST, _PASSAGES = 8, 3


def page_values(
    result: Differences,
    most_pages: int,
    explained: Sequence[str],
    threads: int,
    progress: bool | None,
) -> dict[str, Any]:
    """Return the values of `differences.html`."""
    settings, columns = result.settings, ranked_columns(result)
    names = settings.get("by"), settings.get("over"), *np.ravel(settings["independent"]).tolist()
    shown = [name for name in (*names, *settings["adjust_for"]) if name]
    is_subset = "subset" in settings["corpus"]

    def page(row: int) -> dict[str, Any]:
        return _page(
            result.explain(columns["word"][row], _WORDS_A_LIST, passages=_PASSAGES),
            shown,
            is_subset,
        )

    named = {as_tested(result, word) for word in explained}
    rows = [row for row, word in enumerate(columns["word"]) if word in named]
    rows, pages = list(dict.fromkeys(rows + _rows_with_pages(result, columns, most_pages))), {}
    with serial_blas(), progress_bar("pages", len(rows), "words", progress) as advance:
        for row, each in zip(rows, ordered_map(page, rows, threads), strict=True):
            pages[row] = each
            advance(1, "")

    data = {
        "columns": {name: _plain(values) for name, values in columns.items()},
        "groups": list(map(str, result.per_million)),
        "nDiscoveries": len(result.discoveries),
        "pages": pages,
    }
    return {
        "data": data,
        "result": result,
        "is_trend": isinstance(result, Trends),
        **Overview.of(result)._asdict(),
        "fdr": f"{100 * settings['fdr']:g}%",
        "prob": f"{100 * settings['prob']:g}%",
    }


def _rows_with_pages(result: Differences, columns: dict[str, Any], most_pages: int) -> list[int]:
    """Take turns among the three orders in which a reader will sort the table."""
    n_found = len(result.discoveries)
    orders: list[Ints] = [
        np.arange(n_found),
        np.argsort(-columns["unusualness"][:n_found], kind="stable"),
        np.argsort(columns["p_value"][:n_found], kind="stable"),
    ]
    n_wanted = len(result.words) if result.settings["words"] else _FEWEST_PAGES
    others = range(min(n_wanted, len(result.words)))
    return list(dict.fromkeys(chain(np.ravel(orders, "F").tolist(), others)))[:most_pages]


def _page(explanation: Explanation, shown: list[str], is_subset: bool) -> dict[str, Any]:
    groups = [
        {
            "name": str(group),
            "perMillion": 0,
            "neighbours": _listed(explanation.neighbours[group]),
            "contexts": _listed(explanation.contexts[group]),
            "passages": [
                {
                    "quotation": passage.quotation,
                    "source": _source(passage.document, passage.metadata, shown, is_subset),
                }
                for passage in explanation.passages[group]
            ],
        }
        for group in explanation.contexts
    ]
    path = None if explanation.path is None else _listed(explanation.path)
    return {"groups": groups, "path": path, "turn": _plain(explanation.turning_point)}


def _source(document: int, metadata: dict[str, Any], shown: list[str], is_subset: bool) -> str:
    values = (metadata[name] for name in dict.fromkeys(shown) if name in metadata)
    texts = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
    number = metadata.get(ORIGINAL_NUMBER, document)
    is_renumbered = is_subset and ORIGINAL_NUMBER not in metadata
    place = f"document {number}" + " of the subset" * is_renumbered
    return ", ".join([*filter(None, texts), place])


def _listed(scores: Scores) -> dict[str, Any]:
    return {name: _plain(values) for name, values in columns_of(scores).items()}


def _plain(value: Any) -> Any:
    """Return what JSON can hold. Four digits of a statistic keep the page small."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return [float(f"{each:.4g}") if math.isfinite(each) else None for each in value.tolist()]
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, datetime.date) else value
