// From the optimiser's variables to the words' vectors, and slopes back again.
// inference/deterministic/word_objective.py defines the variables, and does the work in D alone.
//
//   m' = origin + scale * displacement,   m = (m' + shift) R,   s = odds / (1 + 2 odds)
#pragma once

#include <cstddef>
#include <vector>

#include "simd/kernels.h"
#include "team.h"

namespace bnglove {

// The flat arrays begin with m' and then the log odds, each [V][D].
struct WordChart {
  std::size_t n_words;  // V
  std::size_t n_dims;   // D
  const double* origin;
  const double* scales;
  const double* partners;  // [V][D]; an intercept falls by (partners + own m') . dm'
  const double* own;       // [V]
  const double* anchors;   // the prior's mean: [V][D]
  const double* pulls;     // its precision, times omega: [V]
};

struct ChartPoint {
  const double* displacement;  // flat
  const double* shift;         // [D]
  const double* rotation;      // R: [D][D]
};

struct ChartedWords {
  double* means;      // [V][D]
  double* variances;  // [V][D]
  double* falls;      // of each intercept, as it follows m' and the shift: [V]
};

// With o = m' - anchors, returns sum_i of: pull o o' [D][D], pull s [D], and sum_d log s [1].
std::vector<double> chart_words(const WordChart&, const ChartPoint&, const ChartedWords&,
                                const Kernels&, Team&);

struct ChartSlopes {
  const double* variances;        // s: [V][D]
  const double* mean_slopes;      // G, of the likelihood: [V][D]
  const double* variance_slopes;  // of the likelihood: [V][D]
  const double* fall_slopes;      // [V]
  const double* weights;          // omega: [D]
  const double* precision;        // R diag(1 / omega) R': [D][D]
  const double* tilt;             // flat, and added to the gradient
};

// Writes the flat `gradient` of the likelihood, the prior and the entropy. With x = m' + shift,
// returns sum_i of: x G' [D][D], G [D], fall_slope x [D], tilt . displacement and |gradient|^2.
std::vector<double> chart_gradient(const WordChart&, const ChartPoint&, const ChartSlopes&,
                                   double* gradient, const Kernels&, Team&);

}  // namespace bnglove
