// The parts of the expected likelihood that take time in V D. inference/expected_rates.py has
// the formulas, and a = m^2 + s / 2 and c = s / 2 as there.
#pragma once

#include <cstddef>
#include <vector>

#include "team.h"

namespace bnglove {

struct GaussianVectors {
  std::size_t n_words;      // V
  std::size_t n_dims;       // D
  const double* means;      // m: [V][D]
  const double* variances;  // s: [V][D], below 1/2
};

// What the sums over each word's partners gave. With rated = sum_j rate_ij (c_j, a_j) from
// earlier words, the present one is taken as rated_ie (growth_i + drift_e).
struct PartnerSums {
  const double* residual_pulls;  // sum_j (X_ij - rate_ij) m_j: [V][D]
  const double* rated;           // [V][2 D]
  const double* growths;         // [V]
  const double* drifts;          // [2 D]
};

struct OwnPairs {
  const double* counts;           // X_ii: [V]
  const double* intercept_terms;  // 2 (b + t): [V]
};

struct VectorSlopes {
  double* own_rates;  // E[rate_ii]: [V]
  double* means;      // [V][D]
  double* variances;  // [V][D]
};

// Fills in the slopes of the whole expected likelihood. Returns sum_i X_ii E|u_i|^2 - E[rate_ii].
double vector_slopes(const GaussianVectors&, const PartnerSums&, const OwnPairs&,
                     const VectorSlopes&, Team&);

// The products (a_i, c_i) * rated_i: [V][2 D], summed into `by_word`, and returned by column.
std::vector<double> variance_terms(const GaussianVectors&, const double* rated, double* by_word,
                                   Team&);

}  // namespace bnglove
