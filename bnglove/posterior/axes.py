"""Semantic axes (An, Kwak and Ahn 2018; Kozlowski, Taddy and Evans 2019)."""

import warnings
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from bnglove._utils import html
from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.checks import check_positive
from bnglove._utils.messages import keyword, printable
from bnglove._utils.references import citations
from bnglove._utils.threads import ordered_map, resolve_threads, serial_blas
from bnglove.corpus.documents import token_stream
from bnglove.corpus.entries import Entries
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.corpus.units.columns import UnitColumns, check_length, name_of, values_of
from bnglove.corpus.units.search import units_of_a_question, units_of_a_text
from bnglove.corpus.units.tokens import Tokens
from bnglove.counting import Counts
from bnglove.counting.access import (
    index_of,
)
from bnglove.io.tables.rows import listed
from bnglove.posterior.contrasts import GroupScores, ScoreTable, adjusted_for_many
from bnglove.posterior.document_contrasts import contrasts_among
from bnglove.posterior.word_sets import check_disjoint, find_sets
from bnglove.uncertainty.draws import Source
from bnglove.uncertainty.projections import projection_on
from bnglove.uncertainty.results import Scores, missing_as_html

_TOKENS_A_PART = 2**20


class Axis:
    """The direction from some words toward others. `Fit.axis` makes these.

    It is the mean of the positive words' unit vectors, less that of the negative words'. A word's
    score is its cosine with that direction.

    Attributes
    ----------
    vector : ndarray, shape (n_dims,)
        Of length 1.
    missing : list of str
        The seed words that the fit lacks.
    settings : dict
    """

    def __init__(
        self,
        source: Source,
        counts: Counts,
        poles: dict[str, Entries],
        settings: dict[str, Any],
        threads: int,
        papers: tuple[str, ...],
    ) -> None:
        self._counts, self._threads, self._papers = counts, threads, papers
        (positive, negative), self.missing = find_sets(counts, poles)
        check_disjoint(counts.words, positive, negative, "positive and negative")
        sizes = [len(positive), len(negative)]
        with serial_blas():
            weights = np.repeat(np.divide([1, -1], sizes), sizes)
            seeds = np.r_[positive, negative]
            self._projection = projection_on(source, seeds, weights, settings["seed"])
            self.vector: Floats = self._projection.axis
            self._scores = source.directions @ self.vector
        used = ([counts.words[place] for place in pole] for pole in (positive, negative))
        self.settings: dict[str, Any] = settings | dict(zip(poles, used, strict=True))

    @property
    def references(self) -> list[str]:
        """The papers behind the methods that gave this result."""
        return citations(*self._papers)

    def score_words(
        self, words: Entries | None = None, *, prob: float = 0.9, threads: int | None = None
    ) -> Scores:
        """Place words on the axis.

        Parameters
        ----------
        words : iterable of str, optional
            By default all the words, from the highest score to the lowest.
        prob : float
        threads : int, optional
            By default, as many as the fit has.

        Returns
        -------
        Scores
        """
        reach = ndtri((1 + check_positive("prob", prob, below=1)) / 2)
        values, missing = self._scores, self.missing
        places: Ints
        if words is None:
            places = np.argsort(-values, kind="stable")
        else:
            (places,), absent = find_sets(self._counts, {"words": words})
            missing = missing + absent
        sds = self._projection.sds_of_words(places, self._resolved(threads))
        values, labels = values[places], [self._counts.words[place] for place in places]
        low, high = np.clip([values - reach * sds, values + reach * sds], -1, 1)
        settings = self.settings | {"label": "word", "prob": prob}
        return Scores(labels, values, low, high, settings, missing=missing, _papers=self._papers)

    def score_documents(
        self,
        corpus: Iterable[Iterable[str]],
        by: Any = None,
        *,
        independent: Any = None,
        prob: float = 0.9,
        threads: int | None = None,
    ) -> Scores:
        """Place documents on the axis, each by the mean score of its tokens.

        Parameters
        ----------
        corpus : Corpus or iterable of token lists
            Tokenised as the fitted text was. Words that the fit lacks are passed over, and the
            column ``"coverage"`` gives the fraction of the tokens that were scored.
        by : str or sequence, optional
            A column of the metadata, or one value for each document. Each group then gets the mean
            of its documents' scores, and its interval also allows for which documents it has.
        independent : str, list of str or sequence, optional
            The units of evidence within a group. By default they are found as in `count`, and
            ``settings["units"]`` says what they were. Of several, the widest interval is given.
        prob : float
        threads : int, optional
            By default, as many as the fit has.

        Returns
        -------
        Scores
            A document with no known word has the score NaN. With `by` they are `GroupScores`,
            whose `contrasts` test the groups against each other.
        """
        level = (1 + check_positive("prob", prob, below=1)) / 2
        if independent is not None and by is None:
            raise ValueError(
                keyword("independent") + " applies only to groups; set " + keyword("by")
            )
        threads = self._resolved(threads)
        stream = token_stream(corpus, threads)
        weights, lengths = self._token_counts(stream, threads)
        n_known = weights @ np.ones(weights.shape[1])
        weights.data /= np.repeat(n_known, np.diff(weights.indptr))
        scores: Any = weights @ self._scores

        groups: Ints
        if by is None:
            labels, groups = list(range(len(lengths))), np.arange(len(lengths))
        else:
            labels, groups = _grouped(values_of(corpus, by, "by"), len(lengths))
        scored = np.flatnonzero((groups >= 0) & (n_known > 0))
        sizes = np.bincount(groups[scored], minlength=len(labels))
        cells = 1 / sizes[groups[scored]], (groups[scored], scored)
        averaging = sparse.csr_array(cells, shape=(len(labels), len(lengths)))
        values = np.where(sizes > 0, averaging @ scores, np.nan)

        weights = weights if by is None else sparse.csr_array(averaging @ weights)
        reaches = ndtri(level) * self._projection.sds_of_means(weights, threads)
        columns: dict[str, Any] = {}
        name = "document" if by is None else by if isinstance(by, str) else "group"
        settings = self.settings | {"label": name, "prob": prob}
        if by is not None:
            deviations = (scores[scored] - values[groups[scored]]) / sizes[groups[scored]]
            candidates = UnitColumns.of(corpus, independent, [name_of(by)])
            candidates.check_length(len(lengths))
            tokens = Tokens.of(stream)
            units = units_of_a_text(tokens, candidates, threads, groups).of(scored)
            keys = [each.keys for each in units.partitions]
            keys += [units.originals] * (independent is None)  # for a group that is a single unit
            widths, numbers = np.swapaxes(
                [_cluster_robust(deviations, groups[scored], k, len(labels), level) for k in keys],
                0,
                1,
            )
            between, n_units = widths.max(axis=0), numbers.min(axis=0).astype(int)
            settings["units"] = str(units)
            reaches, columns = (
                np.hypot(reaches, between),
                {"n_documents": sizes, "n_units": n_units},
            )
            # One unit cannot show how units vary, unless each group is simply one document.
            if sizes.max(initial=0) > 1 and len(lone := np.flatnonzero(numbers.max(axis=0) == 1)):
                reaches[lone] = np.inf
                warnings.warn(
                    f"All the documents of {listed([labels[n] for n in lone])} are of one unit, "
                    "so the interval is the whole axis.",
                    stacklevel=2,
                )

        known, total = (
            np.bincount(groups + 1, each, len(labels) + 1)[1:] for each in (n_known, lengths)
        )
        columns = {"coverage": known / np.maximum(total, 1)} | columns
        ends = np.clip([values - reaches, values + reaches], -1, 1)
        fields = labels, values, ends[0], ends[1], settings, columns, self.missing
        if by is None:
            return Scores(*fields, _papers=self._papers)

        def sds_of(of_means: Floats) -> Floats:
            rows = sparse.csr_array(sparse.csr_array(of_means) @ weights)
            return self._projection.sds_of_means(rows, threads)

        units_for = partial(
            units_of_a_question, stream, tokens, scored, columns=candidates, threads=threads
        )
        with serial_blas():
            found = labels, groups[scored], scores[scored], units_for, sds_of, prob
            names, (value, low, high, p_value) = contrasts_among(*found)
        tests = {"p_value": p_value, "q_value": adjusted_for_many(p_value)}
        named = settings | {"label": ("contrast",)}
        contrasts = ScoreTable(names, value, low, high, named, tests, _papers=self._papers)
        return GroupScores(*fields, contrasts=contrasts, _papers=self._papers)

    def table(self) -> Any:
        """Return the table of `score_words`."""
        return self.score_words().table()

    def __repr__(self) -> str:
        ends = (", ".join(self.settings[pole]) for pole in ("negative", "positive"))
        return printable("<Axis: from {} toward {}>".format(*ends))

    def _repr_html_(self) -> str:
        ends = {pole: [self.settings[pole]] for pole in ("negative", "positive")}
        return html.page(html.table("Axis", ends), *missing_as_html(self.missing))

    def _resolved(self, threads: int | None) -> int:
        return self._threads if threads is None else resolve_threads(threads)

    def _token_counts(self, stream: TokenStream, threads: int) -> tuple[Csr, Ints]:
        """Return each document's counts of the fit's words, and its number of tokens."""
        words, ids = stream
        offsets = np.r_[0, np.flatnonzero(ids == END_OF_DOCUMENT) + 1].astype(np.int64)
        places = np.r_[-1, index_of(self._counts).places_of(words)]  # by id + 1
        known = np.flatnonzero(places >= 0)
        cells = np.ones(len(known)), (known.astype(np.int32), places[known].astype(np.int32))
        renumbering = sparse.csr_array(cells, shape=(len(places), len(self._counts.words)))

        def of_part(part: Ints) -> Csr:
            """Add up each document's repeated words by a product, which does not sort them."""
            columns = ids[part[0] : part[-1]] + 1
            tokens: Any = np.ones(len(columns)), columns, (part - part[0]).astype(np.int32)
            return sparse.csr_array(tokens, shape=(len(part) - 1, len(places))) @ renumbering

        firsts = np.unique(offsets[:-1] // _TOKENS_A_PART, return_index=True)[1]
        parts = (offsets[first : last + 1] for first, last in pairwise([*firsts, len(offsets)]))
        counts = list(ordered_map(of_part, parts, threads))
        if not any(each.nnz for each in counts):
            raise ValueError("the corpus has none of the fit's words; tokenise both texts alike")
        return sparse.csr_array(sparse.vstack(counts, format="csr")), np.diff(offsets) - 1


def _grouped(labels: Any, n_documents: int) -> tuple[list[Any], Ints]:
    """Return the distinct values in order, and each document's number among them, or -1."""
    check_length(labels, "by", n_documents)
    given = labels.tolist()
    known = {each for each in given if not (each is None or each != each or each == "")}
    distinct = sorted(known, key=lambda each: (isinstance(each, str), each))
    number_of = {label: number for number, label in enumerate(distinct)}
    groups = np.array([number_of.get(label, -1) for label in given], np.int64)
    if n_left := int((groups < 0).sum()):
        warnings.warn(f"{n_left:,} document(s) are in no group, and were left out.", stacklevel=3)
    return distinct, groups


def _cluster_robust(
    deviations: Floats, groups: Ints, units: Ints, n_groups: int, level: float
) -> tuple[Floats, Ints]:
    """Return the half-width of Student's interval for each group's mean, and its number of units.

    `deviations` is each document's deviation from its group's mean, over the group's size.
    """
    (owners, _), numbers = np.unique([groups, units], axis=1, return_inverse=True)
    squares = np.square(np.bincount(numbers.ravel(), deviations))
    n_units = np.bincount(owners, minlength=n_groups)
    freedom = np.maximum(n_units - 1, 1)
    variances = np.bincount(owners, squares, n_groups) * n_units / freedom
    return stdtrit(freedom, level) * np.sqrt(variances), n_units
