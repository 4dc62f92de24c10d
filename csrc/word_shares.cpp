#include "word_shares.h"

#include <algorithm>

#include "block.h"
#include "pieces.h"

namespace bnglove {
namespace {

constexpr std::size_t kWords = 2 * kWordsAPiece;
constexpr double kLeastLogShare = -60;

// Turns each column of [K][kWords] into its softmax.
void soften(Block& logs, std::size_t K, const Kernels& kernels) {
  double peaks[kWords], totals[kWords] = {};
  std::copy_n(logs[0], kWords, peaks);
  for (std::size_t k = 1; k < K; ++k) {
    for (std::size_t i = 0; i < kWords; ++i) peaks[i] = std::max(peaks[i], logs[k][i]);
  }
  for (std::size_t k = 0; k < K; ++k) {
    double* row = logs[k];
    for (std::size_t i = 0; i < kWords; ++i) row[i] = std::max(row[i] - peaks[i], kLeastLogShare);
    kernels.exponentiate(row, kWords);
    for (std::size_t i = 0; i < kWords; ++i) totals[i] += row[i];
  }
  for (double& total : totals) total = 1 / total;
  for (std::size_t k = 0; k < K; ++k) {
    for (std::size_t i = 0; i < kWords; ++i) logs[k][i] *= totals[i];
  }
}

}  // namespace

void share_out(const GaussianVectors& words, std::size_t K, const ClusterLogits& logits,
               double* shares, const Kernels& kernels, Team& team) {
  const std::size_t V = words.n_words, D = words.n_dims;
  std::vector<double> inverses(D);
  for (std::size_t d = 0; d < D; ++d) inverses[d] = 1 / logits.weights[d];

  summed(team, V, kWords, 0, [&](std::size_t begin, std::size_t end, double*) {
    Block means(D, kWords), logs(K, kWords);
    double squares[kWords] = {};
    for (std::size_t first = begin; first < end; first += kWords) {
      const std::size_t n = std::min(kWords, end - first);
      for (std::size_t i = 0; i < n; ++i) {
        const double* m = words.means + (first + i) * D;
        const double* s = words.variances + (first + i) * D;
        for (std::size_t d = 0; d < D; ++d) means[d][i] = m[d];
        squares[i] = sum_of(D, [&](std::size_t d) { return (m[d] * m[d] + s[d]) * inverses[d]; });
      }
      for (std::size_t k = 0; k < K; ++k) {
        const double level = logits.levels[k], curvature = logits.curvatures[k];
        for (std::size_t i = 0; i < kWords; ++i) logs[k][i] = level - curvature * squares[i];
      }
      means.add_product({logits.slopes, D, 1}, K, D, logs[0], kernels);
      soften(logs, K, kernels);
      for (std::size_t k = 0; k < K; ++k) std::copy_n(logs[k], n, shares + k * V + first);
    }
  });
}

std::vector<double> tally(const GaussianVectors& words, std::size_t K, const double* shares,
                          const Kernels& kernels, Team& team) {
  const std::size_t V = words.n_words, D = words.n_dims, stride = Block::stride_for(2 * D);
  const auto work = [&](std::size_t begin, std::size_t end, double* sums) {
    Block moments(kWords, 2 * D);
    for (std::size_t first = begin; first < end; first += kWords) {
      const std::size_t n = std::min(kWords, end - first);
      for (std::size_t i = 0; i < n; ++i) {
        const double* m = words.means + (first + i) * D;
        const double* s = words.variances + (first + i) * D;
        double* row = moments[i];
        for (std::size_t d = 0; d < D; ++d) row[d] = m[d];
        for (std::size_t d = 0; d < D; ++d) row[D + d] = m[d] * m[d] + s[d];
      }
      moments.add_product({shares + first, V, 1}, K, n, sums, kernels);
      for (std::size_t k = 0; k < K; ++k) {
        sums[K * stride + k] += sum_of(n, [&](std::size_t i) { return shares[k * V + first + i]; });
      }
    }
  };
  return unpadded(summed(team, V, 2 * kWords, K * (stride + 1), work), K, 2 * D);
}

}  // namespace bnglove
