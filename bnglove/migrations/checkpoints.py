"""The position in a checkpoint of format version 1, which depends on the fit that resumes it."""

from typing import Any

from bnglove._utils.checks import check_choice
from bnglove.io.archive import Record
from bnglove.vi.checkpoint import read_words
from bnglove.vi.mixture.clusters import Clusters
from bnglove.vi.mixture.prior import FixedMixture, Mixture
from bnglove.vi.rule import Move, StepRule
from bnglove.vi.search import STAGES, Position
from bnglove.vi.state import State
from bnglove.vi.words import WordParameters


def migrated_position(record: Record, rule: StepRule[Any]) -> Position | None:
    """Return the position, or None if the record has today's form."""
    stage = check_choice("stage", record.value("stage", str), STAGES)
    if "words" in record:
        state = _sampled_state(record, rule)
        progress = record.value("n_sweeps", int), record.value("n_fine_rounds", int)
        return Position(stage, state, state, None, *progress)
    if "shares" not in record.part("state"):
        return None

    state = _exact_state(record.part("state"), rule)
    best, fallback = (
        _exact_state(record.part(name), rule) if name in record else None
        for name in ("best", "smaller")
    )
    return Position(
        stage,
        state,
        best or state,
        fallback,
        record.value("n_steps", int),
        0,
        record.value("batch", int),
        record.value("has_pruned", bool),
    )


def _exact_state(record: Record, rule: StepRule[Any]) -> State[Any]:
    weights, n_words = record.array("weights", "f8", (None,)), rule.likelihood.n_words
    words = read_words(record, n_words, len(weights))
    responsibilities = record.array("shares", "f4 f8", (None, n_words))
    settings = rule.likelihood.threads, rule.hyperparameters
    prior = Mixture.in_order(words, weights, responsibilities, *settings)
    return rule.restored(Move(words, prior), record)


def _sampled_state(record: Record, rule: StepRule[Any]) -> State[Any]:
    """Read the words and the clusters. The steps start again from rest."""
    likelihood = rule.likelihood
    saved_words, saved_clusters = record.part("words"), record.part("clusters")
    weights, log_weights = (record.array(n, "f8", (None,)) for n in ("weights", "log_weights"))
    n_words, n_clusters, dims = likelihood.n_words, len(log_weights), len(weights)

    means, variances = (
        saved_words.array(name, "f4 f8", (n_words, dims)) for name in ("means", "variances")
    )
    intercept_variances = 1 / (likelihood.kernel.margins + 1)
    intercepts = saved_words.array("offsets", "f4 f8", (n_words,)) - intercept_variances / 2
    words = WordParameters(means, variances, intercepts, intercept_variances)
    clusters = Clusters._make(
        saved_clusters.array(name, "f8", (n_clusters, dims)[: 1 + (name == "centres")])
        for name in Clusters._fields
    )
    settings = likelihood.threads, rule.hyperparameters
    saved = FixedMixture(clusters, log_weights, weights, words, *settings)
    prior = Mixture.fit(words, weights, saved.responsibilities, *settings)
    return rule.state_at(Move(words, prior))
