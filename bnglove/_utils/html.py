"""Results as HTML, for notebooks. Every text is escaped here, and nowhere else."""

import html
import math
import numbers
from collections.abc import Mapping
from typing import Any, NewType

import numpy as np

Html = NewType("Html", str)

MOST_ROWS = 20


def page(*parts: Html) -> str:
    """Join the parts. The classes keep MathJax from taking the text between two $ for a formula."""
    return f'<div class="bnglove tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def paragraph(text: str) -> Html:
    """Return a line of plain text."""
    return Html(f"<p>{_escaped(text)}</p>")


def table(
    title: str, columns: Mapping[Any, Any], n_rows: int | None = None, shows_ends: bool = False
) -> Html:
    """Return the first rows of named columns, or the first and the last.

    `n_rows` is the length of the whole table, if the columns are only its start.
    """
    n_given, half = len(next(iter(columns.values()))), MOST_ROWS // 2
    chosen = list(range(min(n_given, MOST_ROWS)))
    if has_gap := shows_ends and n_given > MOST_ROWS:
        chosen[half:] = range(n_given - half, n_given)
    rows = [f"<tr>{''.join(_cell(each[n]) for each in columns.values())}</tr>" for n in chosen]
    rows[half:half] = [f"<tr>{'<td>…</td>' * len(columns)}</tr>"] * has_gap

    head = "".join(f"<th>{_escaped(str(name))}</th>" for name in columns)
    n_left = (n_given if n_rows is None else n_rows) - len(chosen)
    return Html(
        f"<p><b>{_escaped(title)}</b></p>"
        + f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
        * bool(rows)
        + paragraph(f"{n_left:,} more rows are not shown.") * (n_left > 0)
    )


def _cell(value: Any) -> str:
    if isinstance(value, numbers.Real) and not isinstance(value, bool | np.bool_):
        return f'<td style="text-align: right">{_number(value)}</td>'
    text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else value
    return f'<td style="text-align: left">{_escaped(str(text))}</td>'


def _number(value: Any) -> str:
    if isinstance(value, numbers.Integral):
        return str(value)  # with no comma, since it may be a year
    if math.isnan(value):
        return ""
    if abs(value) >= 100:
        return f"{value:.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def _escaped(text: str) -> str:
    return html.escape(text).encode("utf-8", "backslashreplace").decode("utf-8")
