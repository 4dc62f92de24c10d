// From the variables of L-BFGS to the words' vectors, and gradients back again.
// bnglove/vi/lbfgs.py defines the variables, and does the work that does not grow with V.
//
//   m' = origin + scale * displacement,   m = (m' + shift) R,   s = odds / (1 + 2 odds)
#pragma once

#include <cstddef>
#include <vector>

#include "simd/kernels.h"
#include "threads/workers.h"

namespace bnglove {

// The flat arrays begin with m' and then the log odds, each [V][D].
struct Reparameterisation {
  std::size_t n_words;  // V
  std::size_t n_dims;   // D
  const double* origin;
  const double* scales;
  const double* partners;          // [V][D]; an intercept falls by (partners + diagonal m') . dm'
  const double* diagonal;          // [V]
  const double* prior_means;       // the prior's mean: [V][D]
  const double* prior_precisions;  // its precision, times omega: [V]
};

struct Displacement {
  const double* displacement;  // flat
  const double* shift;         // [D]
  const double* rotation;      // R: [D][D]
};

struct DisplacedWords {
  double* means;        // [V][D]
  double* variances;    // [V][D]
  double* corrections;  // what each intercept falls by, as it follows m' and the shift: [V]
};

// With o = m' - prior_means, returns sum_i of: prior_precision o o' [D][D], prior_precision s [D],
// and sum_d log s [1].
std::vector<double> displace_words(const Reparameterisation&, const Displacement&,
                                   const DisplacedWords&, const Kernels&, Workers&);

struct WordGradients {
  const double* variances;             // s: [V][D]
  const double* mean_gradients;        // G, of the likelihood: [V][D]
  const double* variance_gradients;    // of the likelihood: [V][D]
  const double* correction_gradients;  // [V]
  const double* weights;               // omega: [D]
  const double* precision;             // R diag(1 / omega) R': [D][D]
  const double* tilt;                  // flat, and added to the gradient
};

// Writes the flat `gradient` of the likelihood, the prior and the entropy. With x = m' + shift,
// returns sum_i of: x G' [D][D], G [D], correction_gradient x [D], tilt . displacement and
// |gradient|^2.
std::vector<double> displacement_gradient(const Reparameterisation&, const Displacement&,
                                          const WordGradients&, double* gradient, const Kernels&,
                                          Workers&);

}  // namespace bnglove
