"""What a fit keeps of its priors from spelling and pretrained vectors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_finite
from bnglove.counting import Counts
from bnglove.embedding.search import largest
from bnglove.io.archive import Record
from bnglove.priors.enrichment import Enrichment
from bnglove.priors.predictor import Priors, UnseenPredictor, uses_of
from bnglove.priors.pretrained import Pretrained
from bnglove.vi.summaries import Posterior


@dataclass(frozen=True)
class FittedPriors:
    """The priors, what they added to each word's prior mean, and what they add to its vector."""

    priors: Priors
    offsets: Floats  # of β, (V, model.dims)
    enrichment: Enrichment

    @classmethod
    def of(
        cls, priors: Priors, offsets: Floats, posterior: Posterior, counts: Counts
    ) -> "FittedPriors":
        """Compare a finished fit with its priors."""
        vectors = posterior.scaled_means("raw")
        return cls(priors, offsets, Enrichment.of(priors, counts.words, uses_of(counts), vectors))

    def vectors(self, posterior: Posterior, words: list[str], scaling: str) -> Floats:
        """Return the fit's own vectors with their additions, and then any pretrained columns."""
        own = posterior.scaled_means(scaling)
        own += self.enrichment.additions * posterior.scales(scaling)
        if not self.enrichment.weight:
            return own
        columns = self.enrichment.columns(self.priors, words, posterior.scaled_means("raw"))
        columns *= self.column_length(posterior, own)
        return np.hstack([own, columns])

    def column_length(self, posterior: Posterior, own: Floats) -> float:
        """Return the length of the pretrained columns, given the others."""
        return self.enrichment.length(own[: posterior.n_reference_words])

    def trust(self) -> dict[str, float]:
        """Return the share of the vectors' variance that each of the priors predicts."""
        found = self.enrichment
        trust = {"prior": found.pretrained_trust} if self.priors.pretrained is not None else {}
        return trust | ({"subwords": found.spelling_trust} if self.priors.subwords else {})

    def most_surprising(self, words: list[str], topn: int) -> list[tuple[str, float]]:
        """Return the words that agree least with their pretrained vectors."""
        surprises = self.enrichment.surprises
        return [
            (words[n], float(surprises[n])) for n in largest(surprises, topn) if surprises[n] > 0
        ]

    def with_placed_words(self, posterior: Posterior, old: Counts, new: Counts) -> "FittedPriors":
        """Extend them to the words that `new` has after the present ones, which `old` counted."""
        n_known = len(self.offsets)
        known = new.words[:n_known], uses_of(old), posterior.scaled_means("raw")[:n_known]
        predictions = UnseenPredictor(self.priors, *known).parts(new.words[n_known:])
        added = self.enrichment.of_new_words(predictions, uses_of(new)[n_known:])
        offsets = np.pad(self.offsets, [(0, len(new.words) - n_known), (0, 0)])
        return replace(self, offsets=offsets, enrichment=self.enrichment.extended(added))

    def content(self) -> dict[str, Any]:
        """Return what a saved file holds."""
        subwords, pretrained = self.priors.subwords, self.priors.pretrained
        entries = {"subwords": subwords, "pretrained": pretrained and pretrained.content()}
        return entries | {"offsets": self.offsets} | self.enrichment._asdict()

    @classmethod
    def from_record(cls, record: Record, posterior: Posterior) -> "FittedPriors":
        """Undo `content`."""
        has_prior, layout = "pretrained" in record, posterior.layout
        pretrained = Pretrained.from_record(record.part("pretrained")) if has_prior else None
        offsets = record.array("offsets", "f4", (layout.n_words, layout.dims))
        n_features = 0 if pretrained is None else pretrained.features.shape[1]
        return cls(
            Priors(record.value("subwords", bool), pretrained),
            check_finite("offsets", offsets),
            Enrichment.from_record(record, layout.n_words, len(posterior.live_dims), n_features),
        )
