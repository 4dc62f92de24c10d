// The joint log density of docs/model.md and its gradient, less the constant sum log X_ij!.
#pragma once

#include <cstddef>
#include <vector>

#include "model/pair_sums.h"
#include "model/priors.h"
#include "simd/memory.h"

namespace bnglove {

// Where each part of theta starts. A stick is its log concentration, then its breaks.
struct Layout {
  Layout(std::size_t V, std::size_t D, std::size_t K)
      : n_words(V),
        n_dims(D),
        n_clusters(K),
        cluster_stick(D),
        log_sigmas(cluster_stick + K),
        centres(log_sigmas + K),
        intercepts(centres + K * D),
        vectors(intercepts + V),
        size(vectors + V * D) {}

  std::size_t n_words;
  std::size_t n_dims;
  std::size_t n_clusters;
  std::size_t dimension_stick = 0;
  std::size_t cluster_stick;
  std::size_t log_sigmas;
  std::size_t centres;
  std::size_t intercepts;
  std::size_t vectors;
  std::size_t size;
};

struct DensityWorkspace {
  Buffer<double> inner;        // u = sqrt(omega) beta: [V][D]
  Buffer<double> rate_totals;  // [V]
  Buffer<double> panel_sums;   // [panel][its part of the global terms]
  Buffer<double> scratch;      // [thread][the mixture kernel's buffers]
};

class Density {
 public:
  // `counts` and `pairs` must outlive the density.
  Density(const TiledCounts& counts, PairSums& pairs, const Kernels& kernels, std::size_t n_dims,
          std::size_t n_clusters, const Hyperparameters& hyperparameters = {})
      : counts_(counts),
        pairs_(pairs),
        kernels_(kernels),
        layout_(counts.n_words(), n_dims, n_clusters),
        hyperparameters_(hyperparameters) {}

  const Layout& layout() const { return layout_; }

  // theta: [size]. gradient: [size], or null for the value alone. They may not alias.
  double evaluate(const double* theta, bool jacobian, double* gradient, Workers& workers);

 private:
  const TiledCounts& counts_;
  PairSums& pairs_;
  const Kernels& kernels_;
  Layout layout_;
  Hyperparameters hyperparameters_;
  Spare<DensityWorkspace> spare_;
};

}  // namespace bnglove
