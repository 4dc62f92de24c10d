"""`write_report`, and what the page's scripts are given: the words, their places and neighbours."""

import base64
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import check_integer, check_seed, check_strings
from bnglove._utils.extras import require
from bnglove._utils.messages import brief
from bnglove._utils.progress import progress_bar
from bnglove._utils.settings import settings_in_use
from bnglove._utils.threads import resolve_threads
from bnglove.analysis.answer import Answer
from bnglove.analysis.charts import LONGEST_LABEL
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import GEOMETRIES, ball_depths, unit_vectors
from bnglove.io.reading import AnyPath, content_suffix
from bnglove.io.writing import check_writable, replacing_packed
from bnglove.posterior import Fit, tables
from bnglove.posterior.fit import source_of
from bnglove.report.answer_page import page_values
from bnglove.report.figures import counts_figure, map_background, plot_dimension_weights, plot_elbo
from bnglove.report.projection import MOST_LANDMARKS, Projection, depth_factor, project
from bnglove.report.style import TEMPLATE, cluster_colour
from bnglove.report.subject import MOST_LINKS_A_NODE, Subject
from bnglove.uncertainty.neighbourhoods import n_candidates

# A browser picks the forms of Han characters by language.
_LANGUAGES = {"japanese": "ja", "korean": "ko", "chinese": "zh"}
_TYPICAL_WORDS = 10
MOST_PAGES = 500
_DEFAULT_TITLE = "Word vectors"
_TITLES = {"Differences": "Differences in word use", "Trends": "Trends in word use"}
# A page is passed around, so it omits the names of files, and words that are not on its map.
_PRIVATE = ("paths", "include", "exclude", "name_pattern", "sheet", "phrases", "user_words")


_PROB = 0.9

_NEIGHBOURS = 10
_TELLING_RANKS = slice(100, 1000)
_WORDS_AT_A_TIME = 250

PICTURES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_OTHER_FORMATS = (
    ".gif",
    ".bmp",
    ".ps",
    ".csv",
    ".tsv",
    ".json",
    ".md",
    ".tex",
    ".docx",
    ".pptx",
    ".xlsx",
)


def check_installed() -> None:
    """Raise now the ImportError that a report would raise later."""
    for module in ("jinja2", "plotly"):
        require(module, "report")


def check_report_path(path: AnyPath) -> None:
    """Refuse a path that cannot be written, or whose ending promises something other than HTML."""
    if content_suffix(path) in (*PICTURES, *_OTHER_FORMATS):
        raise ValueError(f"{path} would be a page of HTML, so end its name in .html")
    check_writable(path)


def write_page(name: str, path: AnyPath, **values: Any) -> None:
    """Fill a template, with plotly inside it."""
    plotly = require("plotly.offline", "report").get_plotlyjs()
    page = _template(name).render(plotly=plotly, template=TEMPLATE, **values)
    with replacing_packed(path) as stream:
        stream.write(page.encode(errors="xmlcharrefreplace"))


def write_report(
    source: Fit | Embedding | Answer,
    path: AnyPath,
    *,
    edges: Counts | None = None,
    title: str = _DEFAULT_TITLE,
    pages: int = MOST_PAGES,
    explain: Iterable[str] = (),
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> None:
    """Write one HTML page that works offline.

    Parameters
    ----------
    source : Fit, Embedding or Answer
        An embedding gets only the map and the search box. That of the Poincaré ball is its disc.
        The answer to a question gets a figure, a table and pages that quote the text. That of
        `differences` or `trends` also gets the same words' `keyness`.
    path : path
    edges : Counts, optional
        A graph to draw between the words.
    title : str
    pages : int
        For an `Answer`, the most words that get a page of their own.
    explain : iterable of str
        Words that get a page besides those.
    seed : int
    threads : int, optional
        All available cores by default.
    progress : bool, optional
        Whether to draw bars on standard error. By default, only on a terminal.
    """
    subject = source if isinstance(source, Answer) else Subject.of(source, edges)
    seed, pages = check_seed(seed), check_integer("pages", pages, least=0)
    if not isinstance(title, str):
        raise TypeError(f"title must be a string, got {brief(title)}")
    check_report_path(path)
    check_installed()

    if isinstance(subject, Subject):
        assert not isinstance(source, Answer)
        template, values = (
            "page.html",
            _vector_values(source, subject, edges, seed, threads, progress),
        )
    else:
        if edges is not None:
            raise ValueError("edges are drawn on a map of vectors, which this report does not have")
        if title == _DEFAULT_TITLE:
            title = _TITLES.get(kind := type(subject).__name__, kind)
        template = "answer.html"
        explained = check_strings("explain", explain)
        values = page_values(subject, pages, explained, resolve_threads(threads), progress)
        values["language"] = _LANGUAGES.get(subject.settings["corpus"].get("tokenizer", ""), "")

    write_page(template, path, title=title, **values)


def _vector_values(
    source: Fit | Embedding,
    subject: Subject,
    edges: Counts | None,
    seed: int,
    threads: int | None,
    progress: bool | None,
) -> dict[str, Any]:
    """Return the values of `page.html`."""
    n_threads, figures, words = resolve_threads(threads), {}, None
    with threadpool_limits(None if threads is None else n_threads):
        if subject.vectors.shape[1]:
            projection = project(subject, seed, n_threads, progress)
            figures["map"] = map_background(projection, subject.geometry == "poincare")
            words = _word_data(subject, projection, n_threads, progress)
        if subject.fit is not None:
            figures["weights"] = plot_dimension_weights(subject.fit, prob=_PROB)
            figures["elbo"] = plot_elbo(subject.fit)
            figures["counts"] = counts_figure(subject.fit, seed, n_threads)

    settings = settings_in_use((source.embedding if isinstance(source, Fit) else source).settings)
    return {
        "fit": subject.fit,
        "n_words": len(subject.words),
        "n_dims": subject.vectors.shape[1],
        "geometry": subject.geometry,
        "has_edges": edges is not None,
        "most_links": MOST_LINKS_A_NODE,
        "most_landmarks": MOST_LANDMARKS,
        "clusters": _cluster_rows(subject),
        "settings": {name: text for name, text in settings.items() if name not in _PRIVATE},
        "language": _LANGUAGES.get(settings.get("tokenizer", ""), ""),
        "words": words,
        "figures": {name: json.loads(each.to_json()) for name, each in figures.items()},
    }


def _template(name: str) -> Any:
    jinja2 = require("jinja2", "report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bnglove.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["grouped"] = "{:,.0f}".format
    return environment.get_template(name)


def _cluster_rows(subject: Subject) -> list[dict[str, Any]]:
    if subject.fit is None:
        return []
    columns = tables.cluster_columns(subject.fit, _TYPICAL_WORDS)
    listed = zip(columns["cluster"], columns["n_words"], columns["typical_words"], strict=True)
    return [
        {
            "number": cluster,
            "colour": cluster_colour(cluster),
            "n_words": n_words,
            "bar": n_words / columns["n_words"].max(),
            "words": list(zip(typical, subject.ranks_of(typical), strict=True)),
        }
        for cluster, n_words, typical in listed
    ]


def _word_data(
    subject: Subject, projection: Projection, threads: int, progress: bool | None
) -> dict[str, Any]:
    """Return the words as JSON. Arrays are base64, and cosines are in hundredths."""
    neighbours, similarities = _neighbours(subject, threads, progress)
    clusters = range(projection.colours.max() + 1)
    if subject.geometry == "cosine":
        nearness = {"cosines": _packed(np.round(100 * similarities), "i1")}
    else:
        nearness = {"distances": _packed(0 - similarities[:, :, 0], "<f4")}
    is_disc = subject.geometry == "poincare"
    return nearness | {
        "words": subject.words,
        "positions": _packed(projection.positions, "<f8" if is_disc else "<f4"),
        "depthFactor": depth_factor(projection.positions) if is_disc else None,
        "depths": _packed(ball_depths(subject.vectors), "<f4") if is_disc else "",
        "links": _packed(subject.links, "<i4"),
        "clusters": _packed(projection.colours, "<i4"),
        "neighbours": _packed(neighbours, "<i4"),
        "firstShown": _telling_word(subject, similarities[:, :, 1]),
        "isDisc": is_disc,
        "isFit": subject.fit is not None,
        "dotColours": [cluster_colour(cluster) for cluster in clusters],
        "textColours": [cluster_colour(cluster, for_text=True) for cluster in clusters],
        "longestLabel": LONGEST_LABEL,
    }


def _telling_word(subject: Subject, lows: Floats) -> int:
    """Return the rank of a common word, past the function words, whose neighbours are surest."""
    words, ranks = subject.words, np.arange(len(subject.words))[_TELLING_RANKS]
    ranks = ranks[[words[n].isalpha() and len(words[n]) > 1 for n in ranks]]
    # A few English documents among Korean ones would have the surest neighbours of all.
    is_ascii = np.array([words[n].isascii() for n in ranks], bool)
    ranks = ranks[is_ascii == (2 * is_ascii.sum() > len(ranks))]
    return int(ranks[lows[ranks].sum(axis=1).argmax()]) if subject.fit and len(ranks) else 0


def _packed(values: Numbers, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _neighbours(subject: Subject, threads: int, progress: bool | None) -> tuple[Ints, Floats]:
    """Return ranks (V, n), and each one's similarity with the ends of its interval (V, n, 3)."""
    n_words, fit = len(subject.words), subject.fit
    topn = min(_NEIGHBOURS, n_words - 1)
    n_found = topn if fit is None else min(n_candidates(topn), n_words - 1)
    ranks, cosines = np.empty((n_words, n_found), np.int64), np.empty((n_words, n_found))

    with progress_bar("finding neighbours", n_words, "words", progress) as advance:
        if subject.geometry == "cosine":
            from bnglove.embedding.all_neighbours import all_neighbours  # it loads numba

            directions = unit_vectors(subject.vectors).astype(np.float32)
            ranks[:], nearest = all_neighbours(directions, n_found, threads, advance)
            cosines[:] = nearest.clip(-1, 1)
        else:
            space = GEOMETRIES[subject.geometry](subject.vectors)
            for batch in np.array_split(np.arange(n_words), -(-n_words // _WORDS_AT_A_TIME)):
                found = space.nearest(space.points_at(batch), topn, batch[:, None].tolist())
                ranks[batch], cosines[batch] = zip(*found, strict=True)
                advance(len(batch), "")

    if fit is None:
        return ranks, np.pad(cosines[:, :, None], [(0, 0), (0, 0), (0, 2)])
    search, places = source_of(fit).neighbourhoods, subject.places
    chosen, *numbers = search.choose(
        places[ranks], cosines, search.blurs[places, None], topn, _PROB
    )
    return np.argsort(places)[chosen], np.stack(numbers, axis=2)
