"""The statistics that analysts publish, as methods of `Fit`. Each takes its interval from draws."""

from collections.abc import Iterable

import numpy as np

from bnglove._utils.blas import serial_blas
from bnglove._utils.checks import check_integer, check_positive, check_seed
from bnglove.posterior.draws import central
from bnglove.posterior.posterior import DEFAULT_SCALING
from bnglove.posterior.results import Scores
from bnglove.posterior.statistics.axes import Axis
from bnglove.posterior.statistics.weat import Association, weat
from bnglove.posterior.statistics.word_sets import find_sets
from bnglove.posterior.uncertainty import FitUncertainty


class FitStatistics(FitUncertainty):
    """A part of `Fit`."""

    def weat(
        self,
        X: Iterable[str],
        Y: Iterable[str],
        A: Iterable[str],
        B: Iterable[str],
        *,
        prob: float = 0.9,
        scaling: str = DEFAULT_SCALING,
        seed: int = 0,
    ) -> Association:
        """Test whether X lies nearer to A, and Y to B: the Word-Embedding Association Test.

        A word's association is its mean cosine with A, less that with B. The effect size is the
        mean association of X less that of Y, over the standard deviation of all their words.

        Parameters
        ----------
        X, Y : iterable of str
            The targets, such as flowers and insects.
        A, B : iterable of str
            The attributes, such as pleasant and unpleasant words.
        prob, scaling
            As in `similarity_interval`.
        seed : int

        Returns
        -------
        Association

        Warns
        -----
        UserWarning
            Naming the words that the fit lacks, which are left out.
        """
        check_positive("prob", prob, below=1)
        settings = {"prob": prob, "scaling": scaling, "seed": check_seed(seed)}
        sets = {"X": X, "Y": Y, "A": A, "B": B}
        with serial_blas():
            return weat(
                self._source(scaling), self.model.counts, sets, settings, (*self._papers, "weat")
            )

    def axis(
        self,
        positive: str | Iterable[str],
        negative: str | Iterable[str],
        *,
        scaling: str = DEFAULT_SCALING,
        seed: int = 0,
    ) -> Axis:
        """Make a semantic axis, on which words and documents can then be scored.

        Parameters
        ----------
        positive, negative : iterable of str
            A few words for each end, such as good and great against bad and awful.
        scaling : {"raw", "inner", "weighted"}
        seed : int

        Returns
        -------
        Axis

        Warns
        -----
        UserWarning
            Naming the words that the fit lacks, which are left out.
        """
        settings = {"scaling": scaling, "seed": check_seed(seed)}
        poles = {"positive": positive, "negative": negative}
        papers = (*self._papers, "semaxis", "cultural axes")
        source, model = self._source(scaling), self.model
        return Axis(source, model.counts, poles, settings, model.threads, papers)

    def expand(
        self,
        words: str | Iterable[str],
        topn: int = 20,
        *,
        prob: float = 0.9,
        scaling: str = DEFAULT_SCALING,
    ) -> Scores:
        """Suggest more words for a dictionary: those nearest to the mean direction of its own.

        Parameters
        ----------
        words : iterable of str
            The seed words.
        topn : int
        prob, scaling
            As in `similarity_interval`.

        Returns
        -------
        Scores
            The cosines. The column ``"probability"`` is each word's chance of being among the
            `topn` nearest, given the noise in every vector.

        Warns
        -----
        UserWarning
            Naming the words that the fit lacks, which are left out.
        """
        check_positive("prob", prob, below=1)
        (seeds,), missing = find_sets(self.model.counts, {"words": words})
        topn = min(check_integer("topn", topn), len(self.words) - len(seeds))
        with serial_blas():
            places, cosines, chances, draws = self._source(scaling).nearest(seeds, topn)

        used = [self.words[place] for place in seeds]
        settings = {"label": "word", "words": used, "topn": topn, "prob": prob, "scaling": scaling}
        labels, (low, high) = [self.words[place] for place in places], central(draws, prob)
        columns = {"probability": np.array(chances)}
        return Scores(labels, cosines, low, high, settings, columns, missing, _papers=self._papers)
