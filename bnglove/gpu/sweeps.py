"""Rounds of sweeps in which every array of V × D or V × K stays on a PyTorch device.

Between two sweeps, only a few numbers for each word and the clusters' statistics come back.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.backends.rows import Factors, Tiling
from bnglove.gpu.backend import Device, TorchBackend
from bnglove.vi.likelihood.sampled import PartnerMoments, SampledLikelihood, narrow_mirror
from bnglove.vi.mixture.prior import Mixture, StatisticsByDimension, kept_clusters
from bnglove.vi.rule import Progress
from bnglove.vi.state import State, intercept_bound
from bnglove.vi.stochastic.rule import Pace, StochasticRule, SweepMemory
from bnglove.vi.stochastic.sweep import (
    TUNING,
    Dimensions,
    Measured,
    Momentum,
    Pull,
    Tuning,
    finish_sweep,
)
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters

_ARRAYS_LIKE_THE_MEANS = 24  # at most, during a step

_LEAST_LOG_RESPONSIBILITY = -60  # as in csrc/vi/responsibilities.cpp
_WORDS_A_SUM = 4096  # whose products are added up in their own precision


class DeviceRule(StochasticRule):
    """Reports a round only at its end. Under any prior but the mixture, the CPU takes the steps."""

    def round(self, state: State[SweepMemory], most_steps: int) -> Iterator[Progress]:
        """Take a few sweeps, and at least one."""
        pace = self.paces.usual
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

        tilings = self.tilings(state.words, [pace.draws_a_count] * len(pace.factors))
        with backend.device.naming_shortage():
            words = _DeviceWords(
                self.likelihood, backend, state.words, prior, state.memory.momentum
            )
            state = replace(state, memory=state.memory._replace(momentum=words.momentum))
            for factor in pace.factors:
                measured = words.sweep(next(tilings), factor * state.memory.learning_rate)
                state = self.after_sweep(state, measured)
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
        self._prior, self._first_prior = _DeviceMixture(backend.device, prior), prior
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
        rises, balances = _step_words(means, variances, self.momentum, pull, dimensions, *settings)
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


class _DeviceMixture:
    """The responsibilities, on the device. The CPU fits the clusters to their statistics."""

    def __init__(self, device: Device, mixture: Mixture) -> None:
        self._device, self._mixture = device, mixture
        self._responsibilities = device.send(mixture.responsibilities)

    @property
    def weights(self) -> Floats:
        """ω."""
        return self._mixture.weights

    def bound(self) -> float:
        """Return the prior's term of the ELBO."""
        mixture, responsibilities = self._mixture, self._responsibilities
        entropy = -responsibilities.xlogy(responsibilities).sum(0).double().sum().item()
        jacobian = -0.5 * responsibilities.shape[1] * np.log(self.weights).sum()
        return float(mixture.cluster_bounds.sum() + mixture.stick.bound + entropy + jacobian)

    def moments_of_words(self) -> tuple[Any, Any]:
        """Return the prior means, (V, D), and precisions, (V,)."""
        centres = self._mixture.clusters.weighted_centres(self.weights)
        sums = self._responsibilities.T @ self._sent(centres)
        return sums[:, :-1] / sums[:, -1:], sums[:, -1]

    def refit(self, means: Any, variances: Any) -> None:
        """Do what `Mixture.refit` does."""
        constants, linear, quadratic = self._mixture.clusters.coefficients()
        squares = means.square() + variances
        logs = self._sent(linear / np.sqrt(self.weights)) @ means.T
        logs -= self._sent(quadratic).outer(squares @ self._sent(1 / self.weights))
        logs += self._sent(constants + self._mixture.stick.log_weights)[:, None]
        responsibilities = (logs - logs.amax(0)).clamp_(min=_LEAST_LOG_RESPONSIBILITY).softmax(0)

        kept = kept_clusters(responsibilities.sum(1).cpu().numpy())
        responsibilities = responsibilities[self._device.send(kept)]
        self._responsibilities = responsibilities / responsibilities.sum(0)

        ones = means.new_ones((len(means), 1))
        moments = self._device.torch.cat([ones, means, squares], 1).split(_WORDS_A_SUM)
        parts = zip(self._responsibilities.split(_WORDS_A_SUM, 1), moments, strict=True)
        total: Any = sum((weights @ values).double() for weights, values in parts)
        sums = total.cpu().numpy()
        statistics = StatisticsByDimension(sums[:, 0], *np.hsplit(sums[:, 1:], 2))
        statistics = statistics.above_rounding(means.element_size())
        self._mixture = replace(self._mixture, statistics=statistics).reweighted()

    def fetched(self, words: WordParameters) -> Mixture:
        """Return the mixture of the words, which have been brought back."""
        responsibilities = np.ascontiguousarray(self._responsibilities.cpu().numpy())
        threads, hyperparameters = self._mixture.threads, self._mixture.hyperparameters
        return Mixture.in_order(words, self.weights, responsibilities, threads, hyperparameters)

    def _sent(self, array: Floats) -> Any:
        return self._device.send(array).to(self._responsibilities.dtype)


def _step_words(
    means: Any,
    variances: Any,
    momentum: Any,
    pull: Any,
    dimensions: Any,
    tuning: Tuning,
    learning_rate: float,
    largest_variance: float,
) -> tuple[Any, Any]:
    """Do what `step_words` does, to all words. Return the rises and the balances."""
    squares, spreads, inverse_weights = dimensions
    totals, own_counts = pull.totals[:, None], 2 * pull.diagonal_counts[:, None]
    own_rates, margins = 2 * pull.diagonal_rates[:, None], totals + own_counts
    scales = 1 / (pull.rate_totals[:, None] + own_rates + 1e-20)  # a word may have no rate
    on_diagonal = own_rates * scales
    shrinkage = 2 * margins * scales * pull.rate_spreads[:, None] * spreads
    precisions, offsets = pull.prior_precisions[:, None] * inverse_weights, pull.prior_means - means

    centres = (pull.by_rates + own_rates * means) * scales
    residuals = pull.by_counts + own_counts * means - margins * centres
    gradients = residuals - shrinkage * means + precisions * offsets
    balances = (means * residuals - precisions * (offsets.square() + variances)).sum(0)

    # By the Sherman-Morrison formula.
    curvatures = totals * (squares + on_diagonal) + precisions + shrinkage
    plain, along, factors = gradients / curvatures, centres / curvatures, tuning.anisotropy * totals
    overlaps = factors * _products(centres, plain) / (1 + factors * _products(centres, along))
    steps = _with_momentum(learning_rate * (plain - overlaps * along), gradients, momentum, tuning)

    information = totals * (squares + spreads) + tuning.anisotropy * margins * centres.square()
    fitted = (1 / (information + precisions)).clamp(max=largest_variance)
    first_order, partner_squares = _products(centres, steps), (1 - on_diagonal) * squares
    second_order = _products(steps.square() + fitted - variances, partner_squares + on_diagonal)
    rises = first_order + 0.5 * (second_order + tuning.anisotropy * first_order.square())

    is_finite = rises.isfinite()  # or else the rates overflowed
    momentum.velocities.copy_(steps.where(is_finite, -0.5 * means))
    means += momentum.velocities
    variances.copy_(fitted.where(is_finite, variances))
    return rises.where(is_finite, 0)[:, 0], balances


def _with_momentum(steps: Any, gradients: Any, last: Any, tuning: Tuning) -> Any:
    """Return the whole steps, having updated the step sizes and the derivatives."""
    before, after = last.derivatives, _products(gradients, last.velocities)[:, 0]
    factors = after.new_ones(len(after))
    for holds, factor in (  # the last that holds decides
        (after <= 0, tuning.toward_one_from_above),
        (last.step_sizes < 1, tuning.toward_one_from_below),
        (after > tuning.far_too_short * before, tuning.after_far_too_short),
        (-after > before + tuning.noisy_derivative * steps.shape[1], tuning.after_far_too_long),
    ):
        factors.masked_fill_(holds, factor)
    last.step_sizes.mul_(factors).clamp_(tuning.least_size, tuning.largest_size)

    steps = (
        steps * last.step_sizes[:, None] + tuning.momentum * last.velocities * (after > 0)[:, None]
    )
    steps /= (_products(steps, steps).sqrt() / tuning.longest_step).clamp(min=1)
    last.derivatives.copy_(_products(gradients, steps)[:, 0])
    return steps


def _products(first: Any, second: Any) -> Any:
    return (first * second).sum(1, keepdim=True)
