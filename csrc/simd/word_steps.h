// What a step of the sampled fit takes. bnglove/vi/stochastic/sweep.py explains the fields.
#pragma once

#include <cstddef>

namespace bnglove {

struct StepTuning {
  double momentum, longest_step, anisotropy, least_size, largest_size, noisy_derivative;
  double far_too_short, after_far_too_long, after_far_too_short;
  double toward_one_from_below, toward_one_from_above;
};

// The rows of a step's scratch. Each is padded, so that no loop has a remainder.
enum StepRow {
  kSquares,
  kSpreads,
  kInverseWeights,  // padded with ones
  kIsInUse,         // 1, and 0 in the padding
  kBalances,
  kMean,
  kVariance,
  kVelocity,
  kByRates,
  kByCounts,
  kPriorMean,
  kCentre,
  kGradient,
  kPlain,
  kAlong,
  kFitted,
  kStepRows
};

template <class Real>
struct WordSteps {
  std::size_t n_words, dims, stride;
  Real *means, *variances, *velocities;            // [n_words][dims]
  Real *step_sizes, *derivatives;                  // [n_words]
  const Real *by_rates, *by_counts, *prior_means;  // [n_words][dims]
  const double *rate_totals, *rate_spreads, *diagonal_rates, *totals, *diagonal_counts;
  const double* prior_precisions;
  const bool* is_movable;
  StepTuning tuning;
  double learning_rate, largest_variance;
  double* rises;  // = [n_words]
  Real* scratch;  // [kStepRows][stride]: the first four rows are given, and the others are zero
};

}  // namespace bnglove
