#include "expected_rates.h"

#include <cmath>

#include "pieces.h"

namespace bnglove {
namespace {

double slopes_of_word(std::size_t word, const GaussianVectors& words, const PartnerSums& partners,
                      const OwnPairs& own, const VectorSlopes& out, double* __restrict stretches) {
  const std::size_t D = words.n_dims;
  const double* m = words.means + word * D;
  const double* s = words.variances + word * D;
  for (std::size_t d = 0; d < D; ++d) stretches[d] = 1 / (1 - 2 * s[d]);

  const double log_rate = own.intercept_terms[word] +
                          sum_of(D, [&](std::size_t d) { return m[d] * m[d] * stretches[d]; }) +
                          sum_of_logs(D, [&](std::size_t d) { return stretches[d]; }) / 2;
  const double rate = out.own_rates[word] = std::exp(log_rate);
  const double count = own.counts[word], growth = partners.growths[word];

  const double* pulls = partners.residual_pulls + word * D;
  const double* rated = partners.rated + word * 2 * D;
  const double* drifts = partners.drifts;
  double* __restrict mean_slopes = out.means + word * D;
  double* __restrict variance_slopes = out.variances + word * D;
  for (std::size_t d = 0; d < D; ++d) {
    const double rated_c = rated[d] * (growth + drifts[d]);
    const double rated_a = rated[D + d] * (growth + drifts[D + d]);
    const double excess = count - rate * stretches[d];
    const double stretched = m[d] * stretches[d];
    mean_slopes[d] = pulls[d] + 2 * m[d] * (excess - rated_c);
    variance_slopes[d] = excess - 2 * rate * stretched * stretched - (rated_a + rated_c) / 2;
  }
  return count * sum_of(D, [&](std::size_t d) { return m[d] * m[d] + s[d]; }) - rate;
}

}  // namespace

double vector_slopes(const GaussianVectors& words, const PartnerSums& partners, const OwnPairs& own,
                     const VectorSlopes& out, Team& team) {
  const auto work = [&](std::size_t first, std::size_t end, double* value) {
    Buffer<double> scratch(words.n_dims);
    for (std::size_t word = first; word < end; ++word) {
      *value += slopes_of_word(word, words, partners, own, out, scratch.data());
    }
  };
  return summed(team, words.n_words, kWordsAPiece, 1, work)[0];
}

std::vector<double> variance_terms(const GaussianVectors& words, const double* rated,
                                   double* by_word, Team& team) {
  const std::size_t D = words.n_dims;
  const auto work = [&](std::size_t first, std::size_t end, double* by_column) {
    Buffer<double> terms(2 * D);
    for (std::size_t word = first; word < end; ++word) {
      const double* m = words.means + word * D;
      const double* s = words.variances + word * D;
      const double* row = rated + word * 2 * D;
      for (std::size_t d = 0; d < D; ++d) terms[d] = (m[d] * m[d] + s[d] / 2) * row[d];
      for (std::size_t d = 0; d < D; ++d) terms[D + d] = s[d] / 2 * row[D + d];
      for (std::size_t e = 0; e < 2 * D; ++e) by_column[e] += terms[e];
      by_word[word] = sum_of(2 * D, [&](std::size_t e) { return terms[e]; });
    }
  };
  return summed(team, words.n_words, kWordsAPiece, 2 * D, work);
}

}  // namespace bnglove
