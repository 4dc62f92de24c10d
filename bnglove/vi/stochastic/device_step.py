"""The step of `step_kernel`, for all the words at once on PyTorch's tensors."""

from typing import Any

from bnglove.vi.stochastic.step_kernel import Tuning


def step_words(
    means: Any,
    variances: Any,
    momentum: Any,
    pull: Any,
    dimensions: Any,
    tuning: Tuning,
    learning_rate: float,
    largest_variance: float,
) -> tuple[Any, Any]:
    """Step every word in place. Return the rises of the log total rates, and the balances."""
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
