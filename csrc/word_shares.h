// The words' shares of the clusters, and each cluster's sums under them.
#pragma once

#include <cstddef>
#include <vector>

#include "expected_rates.h"
#include "simd/kernels.h"
#include "team.h"

namespace bnglove {

// r_ik = softmax_k(level_k + slope_k . m_i - curvature_k sum_d E[u_id^2] / omega_d)
struct ClusterLogits {
  const double* levels;      // [K]
  const double* slopes;      // [K][D]
  const double* curvatures;  // [K]
  const double* weights;     // omega: [D]
};

// Fills `shares`, [K][V]. None is below e^-60 of a word's largest, so none is subnormal.
void share_out(const GaussianVectors&, std::size_t n_clusters, const ClusterLogits&, double* shares,
               const Kernels&, Team&);

// Returns sum_i r_ik (m_i, E[u_i^2]): [K][2 D], and then sum_i r_ik: [K].
std::vector<double> tally(const GaussianVectors&, std::size_t n_clusters, const double* shares,
                          const Kernels&, Team&);

}  // namespace bnglove
