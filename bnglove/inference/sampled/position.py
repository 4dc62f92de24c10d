"""Where the sampled search stands between two sweeps, and how a checkpoint holds that."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnglove.inference.clusters import Clusters
from bnglove.inference.sampled.cloud import Cloud
from bnglove.inference.sampled.prior import SweepPrior
from bnglove.inference.sampled.sweep import Problem
from bnglove.support.archive import Record
from bnglove.support.checks import check_choice

FULL_RATE = 0.35
STAGES = ("rough", "fine", "cooling", "done")


@dataclass(frozen=True)
class Position:
    """All that the next round depends on."""

    cloud: Cloud
    prior: SweepPrior
    stage: str = "rough"
    n_sweeps: int = 0
    n_fine_rounds: int = 0
    rate: float = FULL_RATE
    elbo: float = -math.inf  # as the last sweep saw it
    elbo_to_beat: float = math.nan  # that of a first start, in which no dimension lived

    def content(self) -> dict[str, Any]:
        """Return what a checkpoint holds."""
        return {
            "words": self.cloud._asdict(),
            "clusters": self.prior.clusters._asdict(),
            "weights": self.prior.weights,
            "log_weights": self.prior.log_weights,
            "stage": self.stage,
            "n_sweeps": self.n_sweeps,
            "n_fine_rounds": self.n_fine_rounds,
            "numbers": np.array([self.rate, self.elbo, self.elbo_to_beat]),
        }

    @classmethod
    def read(cls, record: Record, problem: Problem) -> "Position":
        """Undo `content`."""
        weights, log_weights = (record.array(n, "f8", (None,)) for n in ("weights", "log_weights"))
        n_words, n_clusters, dims = problem.n_words, len(log_weights), len(weights)
        words, clusters = record.part("words"), record.part("clusters")
        dtype = np.dtype(problem.dtype).str[1:]
        by_dimension = "means", "variances", "velocities"
        cloud = Cloud._make(
            words.array(name, dtype, (n_words, dims) if name in by_dimension else (n_words,))
            for name in Cloud._fields
        )
        factors = Clusters._make(
            clusters.array(name, "f8", (n_clusters, dims) if name == "centres" else (n_clusters,))
            for name in Clusters._fields
        )
        return cls(
            cloud,
            SweepPrior(weights, factors, log_weights),
            check_choice("stage", record.value("stage", str), STAGES),
            record.value("n_sweeps", int),
            record.value("n_fine_rounds", int),
            *record.array("numbers", "f8", (3,)).tolist(),
        )
