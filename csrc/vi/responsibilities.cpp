#include "vi/responsibilities.h"

#include <algorithm>

#include "simd/block.h"
#include "threads/reduction.h"

namespace bnglove {
namespace {

template <class Real>
constexpr std::size_t kWords = kWordsAPiece * 16 / sizeof(Real);  // six of the widest vectors
constexpr double kLeastLogResponsibility = -60;

// Turns each column of [K][kWords] into its softmax.
template <class Real>
void softmax_columns(BlockOf<Real>& logs, std::size_t K, const Kernels& kernels) {
  constexpr std::size_t N = kWords<Real>;
  Real peaks[N], totals[N] = {};
  std::copy_n(logs[0], N, peaks);
  for (std::size_t k = 1; k < K; ++k) {
    for (std::size_t i = 0; i < N; ++i) peaks[i] = std::max(peaks[i], logs[k][i]);
  }
  for (std::size_t k = 0; k < K; ++k) {
    Real* row = logs[k];
    for (std::size_t i = 0; i < N; ++i) {
      row[i] = std::max<Real>(row[i] - peaks[i], kLeastLogResponsibility);
    }
    kernels.pairs<Real>().exponentiate(row, N);
    for (std::size_t i = 0; i < N; ++i) totals[i] += row[i];
  }
  for (Real& total : totals) total = 1 / total;
  for (std::size_t k = 0; k < K; ++k) {
    for (std::size_t i = 0; i < N; ++i) logs[k][i] *= totals[i];
  }
}

}  // namespace

template <class Real>
void fill_responsibilities(const GaussianVectors<Real>& words, std::size_t K,
                           const ClusterLogits& logits, Real* responsibilities,
                           const Kernels& kernels, Workers& workers) {
  constexpr std::size_t N = kWords<Real>;
  const std::size_t V = words.n_words, D = words.n_dims;
  const std::vector<Real> linear(logits.linear, logits.linear + K * D);
  std::vector<Real> inverses(D);
  for (std::size_t d = 0; d < D; ++d) inverses[d] = 1 / logits.weights[d];

  summed(workers, V, N, 0, [&](std::size_t begin, std::size_t end, double*) {
    BlockOf<Real> means(D, N), logs(K, N);
    Real squares[N] = {};
    for (std::size_t first = begin; first < end; first += N) {
      const std::size_t n = std::min(N, end - first);
      for (std::size_t i = 0; i < n; ++i) {
        const Real* m = words.means + (first + i) * D;
        const Real* s = words.variances + (first + i) * D;
        for (std::size_t d = 0; d < D; ++d) means[d][i] = m[d];
        squares[i] =
            sum_of<Real>(D, [&](std::size_t d) { return (m[d] * m[d] + s[d]) * inverses[d]; });
      }
      for (std::size_t k = 0; k < K; ++k) {
        const Real constant = logits.constants[k], quadratic = logits.quadratic[k];
        for (std::size_t i = 0; i < N; ++i) logs[k][i] = constant - quadratic * squares[i];
      }
      means.add_product({linear.data(), D, 1}, K, D, logs[0], kernels);
      softmax_columns(logs, K, kernels);
      for (std::size_t k = 0; k < K; ++k) std::copy_n(logs[k], n, responsibilities + k * V + first);
    }
  });
}

template <class Real>
std::vector<double> sufficient_statistics(const GaussianVectors<Real>& words, std::size_t K,
                                          const Real* responsibilities, const Kernels& kernels,
                                          Workers& workers) {
  constexpr std::size_t N = kWords<Real>, kRun = 4 * N;  // a run's sums are in Real
  const std::size_t V = words.n_words, D = words.n_dims, width = 2 * D;
  const auto work = [&](std::size_t begin, std::size_t end, double* sums) {
    BlockOf<Real> moments(N, width), weights(K, N), partial(K, width);
    for (std::size_t first = begin; first < end; first += N) {
      const std::size_t n = std::min(N, end - first);
      for (std::size_t i = 0; i < n; ++i) {
        const Real* m = words.means + (first + i) * D;
        const Real* s = words.variances + (first + i) * D;
        Real* row = moments[i];
        for (std::size_t d = 0; d < D; ++d) row[d] = m[d];
        for (std::size_t d = 0; d < D; ++d) row[D + d] = m[d] * m[d] + s[d];
      }
      for (std::size_t k = 0; k < K; ++k) {
        std::copy_n(responsibilities + k * V + first, n, weights[k]);
        sums[K * width + k] += sum_of(n, [&](std::size_t i) { return weights[k][i]; });
      }
      moments.add_product(weights.view(), K, n, partial[0], kernels);

      if (first + n < end && (first + n - begin) % kRun != 0) continue;
      for (std::size_t k = 0; k < K; ++k) {
        for (std::size_t f = 0; f < width; ++f) sums[k * width + f] += partial[k][f];
      }
      partial.clear();
    }
  };
  return summed(workers, V, kRun, K * (width + 1), work);
}

template void fill_responsibilities(const GaussianVectors<float>&, std::size_t,
                                    const ClusterLogits&, float*, const Kernels&, Workers&);
template void fill_responsibilities(const GaussianVectors<double>&, std::size_t,
                                    const ClusterLogits&, double*, const Kernels&, Workers&);
template std::vector<double> sufficient_statistics(const GaussianVectors<float>&, std::size_t,
                                                   const float*, const Kernels&, Workers&);
template std::vector<double> sufficient_statistics(const GaussianVectors<double>&, std::size_t,
                                                   const double*, const Kernels&, Workers&);

}  // namespace bnglove
