"""Rounds of sweeps in which every array of V × D or V × K stays on a PyTorch device.

Between two sweeps, only a few numbers for each word and the clusters' statistics come back.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.backends.on_torch import TorchBackend
from bnglove.backends.rows import Factors, Tiling
from bnglove.vi.likelihood.sampled import PartnerMoments, SampledLikelihood, narrow_mirror
from bnglove.vi.prior.mixture import Mixture
from bnglove.vi.prior.on_device import DeviceMixture
from bnglove.vi.rule import Progress
from bnglove.vi.state import State, intercept_bound
from bnglove.vi.stochastic.device_step import step_words
from bnglove.vi.stochastic.rule import Pace, StochasticRule, SweepMemory
from bnglove.vi.stochastic.step_kernel import Dimensions, Momentum, Pull
from bnglove.vi.stochastic.sweep import TUNING, Measured, finish_sweep
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters

_ARRAYS_LIKE_THE_MEANS = 24  # at most, during a step


class DeviceRule(StochasticRule):
    """Reports a round only at its end. Under any prior but the mixture, the CPU takes the steps."""

    def round(self, state: State[SweepMemory], most_steps: int) -> Iterator[Progress]:
        """Take a few sweeps, and at least one."""
        pace = self._paces.usual
        return self._sweeps(state, pace._replace(factors=pace.factors[: max(1, most_steps)]))

    def _sweeps(self, state: State[SweepMemory], pace: Pace) -> Iterator[Progress]:
        backend, prior = self.likelihood.backend, state.prior
        assert isinstance(backend, TorchBackend)
        n_bytes = _ARRAYS_LIKE_THE_MEANS * state.words.means.nbytes
        if not isinstance(prior, Mixture) or not backend.device.has_room(
            2 * (n_bytes + 3 * prior.responsibilities.nbytes)
        ):
            yield from super()._sweeps(state, pace)
            return

        tilings = self._tilings(state.words, pace.draws_a_count, len(pace.factors))
        with backend.device.naming_shortage():
            words = _DeviceWords(
                self.likelihood, backend, state.words, prior, state.memory.momentum
            )
            state = replace(state, memory=state.memory._replace(momentum=words.momentum))
            for factor in pace.factors:
                measured = words.sweep(next(tilings), factor * state.memory.learning_rate)
                state = self._after_sweep(state, measured)
            fetched, prior, momentum = words.fetched()
        memory = state.memory._replace(momentum=momentum)
        yield Progress(State(fetched, prior, state.elbo, memory), len(pace.factors), True)


class _DeviceWords:
    """The words' vectors, their momentum and their prior. The intercepts stay on the CPU."""

    def __init__(
        self,
        likelihood: SampledLikelihood,
        backend: TorchBackend,
        words: WordParameters,
        prior: Mixture,
        momentum: Momentum,
    ) -> None:
        self._likelihood, self._backend, self._torch = likelihood, backend, backend.device.torch
        self._words = words._replace(intercepts=words.intercepts.copy())
        self._means, self._variances = map(self._sent, words[:2])
        self.momentum = Momentum(*map(self._sent, momentum))
        self._prior, self._first_prior = DeviceMixture(backend.device, prior), prior
        kernel = likelihood.kernel
        self._totals, self._diagonal = self._sent(kernel.totals), self._sent(kernel.diagonal)
        self._probabilities = self._sent(likelihood.partner_probabilities)

    def sweep(self, tiling: Tiling, learning_rate: float) -> Measured:
        """Do what `sweep.sweep` does, and refit the prior."""
        means, variances, dims = self._means, self._variances, self._words.dims
        partner = self._probabilities @ means.square(), self._probabilities @ variances
        sums: Any = self._backend.sums_on_device(self._factors(*partner), tiling)
        by_rates, by_counts = sums.rate_weighted, sums.count_weighted[:, 2:]

        one_less_2s = 1 - 2 * variances
        own_logs = (means.square() / one_less_2s - 0.5 * one_less_2s.log()).double().sum(1)
        lengths, products = (means.square() + variances).sum(1), (means * by_counts).sum(1)
        own_logs, lengths, products, rate_totals = map(
            _fetched, (own_logs, lengths, products, by_rates[:, 0])
        )
        intercepts, intercept_variances = self._words[2:]
        diagonal_rates = np.exp(2 * (intercepts + intercept_variances) + own_logs)
        value = self._likelihood.value_without_partners(intercepts, lengths, diagonal_rates)
        value += (products - rate_totals).sum() / 2
        value += self._prior.bound() + intercept_bound(self._words, self._first_prior)

        weights = self._prior.weights
        prior_means, precisions = self._prior.moments_of_words()
        logs = variances.log().double().sum(0), precisions.log().double().sum(0, keepdim=True)
        pull = Pull(
            by_rates[:, 2 : 2 + dims],
            by_counts,
            by_rates[:, 0],
            by_rates[:, 2 + dims],
            self._sent(diagonal_rates),
            self._totals,
            self._diagonal,
            np.ones(len(intercepts), bool),
            prior_means,
            precisions,
        )
        dimensions = Dimensions(partner[0], partner[1], self._sent(1 / weights))
        settings = TUNING, learning_rate, LARGEST_VARIANCE
        rises, balances = step_words(means, variances, self.momentum, pull, dimensions, *settings)
        intercepts -= _fetched(rises)
        self._prior.refit(means, variances)

        return finish_sweep(
            self._likelihood,
            self._words,
            (rate_totals, diagonal_rates),
            _fetched(self._torch.cat([balances.double(), *logs])),
            value,
            PartnerMoments(*map(_fetched, partner)),
            weights,
        )

    def fetched(self) -> tuple[WordParameters, Mixture, Momentum]:
        """Bring everything back."""
        means, variances = (part.cpu().numpy() for part in (self._means, self._variances))
        words = self._words._replace(means=means, variances=variances)
        on_device: Any = self.momentum
        return words, self._prior.fetched(words), Momentum(*(p.cpu().numpy() for p in on_device))

    def _factors(self, squared_means: Any, partner_variances: Any) -> Factors:
        """Return r = (1, h, m, z / 2, A)."""
        means, variances, offsets = self._means, self._variances, self._sent(self._words.offsets())
        weights = squared_means + partner_variances
        half_z = variances @ (weights / (2 * partner_variances @ weights))
        a = (means.square() + variances / 2) @ partner_variances
        right = self._torch.column_stack([self._torch.ones_like(a), offsets, means, half_z, a])
        dims = self._words.dims
        return Factors(right, narrow_mirror(dims), dims + 3, dims + 2)

    def _sent(self, array: Floats) -> Any:
        return self._backend.device.send(array.astype(self._words.means.dtype))


def _fetched(tensor: Any) -> Floats:
    return np.asarray(tensor.cpu().numpy(), np.float64)
