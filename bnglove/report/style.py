"""What the figures share: colours, layout, and words as plotly's text."""

import colorsys
import re
from collections.abc import Iterable
from typing import Any

from bnglove._utils.extras import require
from bnglove.analysis.charts import INK, LONGEST_LABEL

FONT = "system-ui, sans-serif"

_AXIS = {"gridcolor": "#e9edf1", "zeroline": False, "automargin": True}
TEMPLATE = {
    "font": {"family": FONT, "size": 13, "color": INK},
    "plot_bgcolor": "white",
    "margin": {"l": 56, "r": 12, "t": 12, "b": 44},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
    "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "align": "left"},
    "showlegend": False,
    "modebar": {"remove": ["sendChartToCloud"]},  # it would upload the user's words
}

_GOLDEN_TURN = 0.381966
_MARKUP = re.compile(r"[&<>$]")  # a notebook would typeset $x$
_UNENCODABLE = re.compile("[\ud800-\udfff]")


def plotly() -> Any:
    """Return plotly's graph objects."""
    return require("plotly.graph_objects", "report")


def figure(traces: list[Any], **layout: Any) -> Any:
    """Return a figure in the report's style."""
    return plotly().Figure(traces, {"template": {"layout": TEMPLATE}, **layout})


def cluster_colour(cluster: int, for_text: bool = False) -> str:
    """Return a colour whose hue is far from those of the clusters next in number."""
    lightness = 0.27 if for_text else (0.47, 0.58, 0.38)[cluster // 8 % 3]
    channels = colorsys.hls_to_rgb((0.58 + cluster * _GOLDEN_TURN) % 1, lightness, 0.66)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def as_label(word: str, longest: int = LONGEST_LABEL) -> str:
    """Shorten a word, and escape what plotly would read as markup."""
    short = word if len(word) <= longest else word[: longest - 1] + "…"
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", _UNENCODABLE.sub("\ufffd", short))


def as_labels(words: Iterable[str]) -> str:
    """List words in one text."""
    return ", ".join(map(as_label, words))
