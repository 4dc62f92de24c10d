"""The exact likelihood, with its sums taken on a cluster or a GPU."""

import math
from dataclasses import dataclass

import numpy as np

from bnglove.inference.expected_rates import Likelihood
from bnglove.inference.gaussian import LogDensity
from bnglove.model.layout import Layout, log_stick
from bnglove.model.pairs import PairSums
from bnglove.model.rows import Factors, Product, RowEngine, Tiling
from bnglove.support.arrays import Floats
from bnglove.support.native import native


@dataclass(frozen=True)
class EngineLikelihood(Likelihood):
    """Sums whole rows, so each pair is met twice."""

    engine: RowEngine

    def pair_sums(self, offsets: Floats, shared: Floats, left: Floats, right: Floats) -> PairSums:
        """Run the engine."""
        return self._sums(offsets, shared, left, right, Tiling.whole(len(offsets)), self.dtype)

    def times_counts(self, block: Floats) -> Floats:
        """Return Σ_{j≠i} X_ij block_j."""
        factors = Factors.zeros(len(block), block.shape[1], self.dtype)
        factors.right[:, : factors.width] = block
        pulled = self.engine.sums(factors, Tiling.whole(len(block), 0)).pulled
        return pulled[:, : factors.width].astype(np.float64)

    def log_ratio_product(self, shares: Floats) -> Product:
        """Return multiplication by the PMI-like matrix."""
        product = self.engine.log_ratio_product(shares)
        return lambda block: product(block.astype(np.float32)).astype(np.float64)

    def log_density(self, layout: Layout) -> LogDensity:
        """Return `Model.log_density`, with only the prior and the diagonal worked out here."""
        kernel, words = self.kernel, np.arange(layout.n_words + 1)
        diagonal = native.TiledCounts(words, words[:-1], kernel.diagonal)
        local = native.Density(native.Pairs(diagonal, kernel.simd), layout.dims, layout.clusters)
        nothing, tiling = np.empty((layout.n_words, 0)), Tiling.whole(layout.n_words)

        def evaluate(theta: Floats) -> float:
            parts = layout.split(theta)
            intercepts = parts["word_intercept"]
            inner = np.exp(log_stick(parts["dimension_breaks"]) / 2) * parts["word_embedding"]
            value = self._sums(intercepts, inner, nothing, nothing, tiling, "float64").value
            value += local.value(theta, True, self.threads) + float(kernel.totals @ intercepts)
            return value - kernel.log_factorials if math.isfinite(value) else -math.inf

        return evaluate

    def _sums(
        self,
        offsets: Floats,
        shared: Floats,
        left: Floats,
        right: Floats,
        tiling: Tiling,
        dtype: str,
    ) -> PairSums:
        dims, ones = shared.shape[1], np.ones_like(offsets)
        factors = Factors.zeros(len(offsets), dims + left.shape[1] + 2, dtype)
        factors.left[:, : factors.width] = np.column_stack([shared, left, ones, offsets])
        factors.right[:, : factors.width] = np.column_stack([shared, right, offsets, ones])
        rated, pulled = (
            part[:, : factors.width].astype(np.float64)
            for part in self.engine.sums(factors, tiling)
        )
        value = 0.5 * ((shared * pulled[:, :dims]).sum() - rated[:, -1].sum())
        return PairSums(value, rated[:, -1], pulled[:, :dims] - rated[:, :dims], rated[:, dims:-2])
