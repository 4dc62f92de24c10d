"""What a report is about: a fit, or vectors from anywhere."""

from typing import NamedTuple

import numpy as np

from bnglove.embedding import Embedding
from bnglove.inference import Fit
from bnglove.support.arrays import Floats, Ints
from bnglove.support.checks import brief


class Subject(NamedTuple):
    """Words by rank, the most frequent first. Those of an `Embedding` keep their order."""

    fit: Fit | None
    places: Ints  # of each ranked word in the source
    words: list[str]
    vectors: Floats
    clusters: Ints

    @classmethod
    def of(cls, source: Fit | Embedding) -> "Subject":
        """Rank the words of a user's argument."""
        if isinstance(source, Embedding):
            if not source.words:
                raise ValueError("the embedding has no words to show")
            places = np.arange(len(source))
            return cls(None, places, source.words, source.vectors, np.zeros_like(places))
        if not isinstance(source, Fit):
            raise TypeError(f"expected a Fit or an Embedding, got {brief(source)}")

        frequencies = source.model.counts.frequencies
        sizes = source.model._kernel.margins if frequencies is None else frequencies
        places = np.argsort(-sizes, kind="stable")
        words = [source.words[place] for place in places]
        vectors = source.embedding.vectors[places]
        return cls(source, places, words, vectors, source.cluster_labels[places])

    def ranks_of(self, words: list[str]) -> list[int]:
        """Return the ranks of some of the fit's words."""
        assert self.fit is not None
        return np.argsort(self.places)[list(map(self.fit._find, words))].tolist()


def check_fit(fit: object) -> Fit:
    """Return `fit` if it is one."""
    if not isinstance(fit, Fit):
        raise TypeError(f"this figure needs a Fit, got {brief(fit)}")
    return fit
