#include "vi/reparameterisation.h"

#include <algorithm>

#include "simd/block.h"
#include "threads/reduction.h"

namespace bnglove {
namespace {

constexpr std::size_t kRows = kWordsAPiece;
constexpr double kLeastLogOdds = -600;  // s stays above 0
constexpr double kLargestLogOdds = 19;  // s stays 1e-9 below 1/2

// Some words' m' + shift, and their prior_precision (m' - prior_means).
struct MovedRows {
  explicit MovedRows(std::size_t D) : shifted(kRows, D), offsets(kRows, D), weighted(kRows, D) {}

  void fill(const Reparameterisation& map, const Displacement& at, std::size_t first,
            std::size_t n_rows) {
    const std::size_t D = map.n_dims;
    for (std::size_t row = 0; row < n_rows; ++row) {
      const std::size_t start = (first + row) * D;
      const double prior_precision = map.prior_precisions[first + row];
      double* x = shifted[row];
      double* o = offsets[row];
      double* p = weighted[row];
      for (std::size_t d = 0, k = start; d < D; ++d, ++k) {
        x[d] = map.origin[k] + map.scales[k] * at.displacement[k];
      }
      for (std::size_t d = 0; d < D; ++d) o[d] = x[d] - map.prior_means[start + d];
      for (std::size_t d = 0; d < D; ++d) p[d] = prior_precision * o[d];
      for (std::size_t d = 0; d < D; ++d) x[d] += at.shift[d];
    }
  }

  Block shifted, offsets, weighted;
};

double intercept_correction(const Reparameterisation& map, const Displacement& at,
                            std::size_t word) {
  const std::size_t start = word * map.n_dims;
  const double diagonal = map.diagonal[word];
  return sum_of(map.n_dims, [&](std::size_t d) {
    const double origin = map.origin[start + d];
    const double move = map.scales[start + d] * at.displacement[start + d];
    const double drift = map.partners[start + d] + diagonal * (origin + move / 2);
    return move * drift + (origin + move) * at.shift[d];
  });
}

// Fills `s` for n consecutive log odds from flat index `start`, and returns the sum of log s.
double fill_variances(const Reparameterisation& map, const Displacement& at, std::size_t start,
                      std::size_t n, double* s, const Kernels& kernels) {
  for (std::size_t k = 0; k < n; ++k) {
    const double log_odds =
        map.origin[start + k] + map.scales[start + k] * at.displacement[start + k];
    s[k] = std::clamp(log_odds, kLeastLogOdds, kLargestLogOdds);
  }
  double logs = sum_of(n, [&](std::size_t k) { return s[k]; });
  kernels.pairs<double>().exponentiate(s, n);
  logs -= sum_of_logs(n, [&](std::size_t k) { return 1 + 2 * s[k]; });
  for (std::size_t k = 0; k < n; ++k) s[k] /= 1 + 2 * s[k];
  return logs;
}

}  // namespace

std::vector<double> displace_words(const Reparameterisation& map, const Displacement& at,
                                   const DisplacedWords& out, const Kernels& kernels,
                                   Workers& workers) {
  const std::size_t V = map.n_words, D = map.n_dims, stride = Block::stride_for(D);
  const Block rotation(D, D, {at.rotation, D, 1});

  const auto work = [&](std::size_t begin, std::size_t end, double* sums) {
    double* weighted_variances = sums + D * stride;
    double& logs = weighted_variances[stride];
    MovedRows moved(D);
    Block means(kRows, D);

    for (std::size_t first = begin; first < end; first += kRows) {
      const std::size_t n_rows = std::min(kRows, end - first);
      moved.fill(map, at, first, n_rows);
      means.clear();
      rotation.add_product(moved.shifted.view(), n_rows, D, means[0], kernels);
      moved.offsets.add_product(moved.weighted.view().transposed(), D, n_rows, sums, kernels);
      logs +=
          fill_variances(map, at, (V + first) * D, n_rows * D, out.variances + first * D, kernels);

      for (std::size_t word = first; word < first + n_rows; ++word) {
        std::copy_n(means[word - first], D, out.means + word * D);
        out.corrections[word] = intercept_correction(map, at, word);
        const double prior_precision = map.prior_precisions[word];
        const double* s = out.variances + word * D;
        for (std::size_t d = 0; d < D; ++d) weighted_variances[d] += prior_precision * s[d];
      }
    }
  };
  return unpadded(summed(workers, V, kRows, (D + 1) * stride + 1, work), D + 1, D);
}

std::vector<double> displacement_gradient(const Reparameterisation& map, const Displacement& at,
                                          const WordGradients& gradients, double* gradient,
                                          const Kernels& kernels, Workers& workers) {
  const std::size_t V = map.n_words, D = map.n_dims, stride = Block::stride_for(D);
  const Block turned_back(D, D, MatrixView{at.rotation, D, 1}.transposed());
  const Block precision(D, D, {gradients.precision, D, 1});
  std::vector<double> half_precisions(D);
  for (std::size_t d = 0; d < D; ++d) half_precisions[d] = 0.5 / gradients.weights[d];

  // Scales one word's gradients at flat index `start`, and adds to the last two sums.
  const auto write = [&](std::size_t start, double* sums, const auto& derivative) {
    double* __restrict out = gradient + start;
    const double* tilt = gradients.tilt + start;
    for (std::size_t d = 0; d < D; ++d) out[d] = map.scales[start + d] * derivative(d) + tilt[d];
    sums[0] += sum_of(D, [&](std::size_t d) { return tilt[d] * at.displacement[start + d]; });
    sums[1] += sum_of(D, [&](std::size_t d) { return out[d] * out[d]; });
  };

  const auto work = [&](std::size_t begin, std::size_t end, double* sums) {
    double* gradient_totals = sums + D * stride;
    double* shift_gradients = gradient_totals + stride;
    double* last_sums = shift_gradients + stride;
    MovedRows moved(D);
    Block mean_gradients(kRows, D), of_likelihood(kRows, D), of_prior(kRows, D);

    for (std::size_t first = begin; first < end; first += kRows) {
      const std::size_t n_rows = std::min(kRows, end - first);
      moved.fill(map, at, first, n_rows);
      for (std::size_t row = 0; row < n_rows; ++row) {
        std::copy_n(gradients.mean_gradients + (first + row) * D, D, mean_gradients[row]);
      }
      of_likelihood.clear();
      of_prior.clear();
      turned_back.add_product(mean_gradients.view(), n_rows, D, of_likelihood[0], kernels);
      precision.add_product(moved.weighted.view(), n_rows, D, of_prior[0], kernels);
      mean_gradients.add_product(moved.shifted.view().transposed(), D, n_rows, sums, kernels);

      for (std::size_t row = 0, word = first; row < n_rows; ++row, ++word) {
        const double correction_gradient = gradients.correction_gradients[word];
        const double diagonal = map.diagonal[word], prior_precision = map.prior_precisions[word];
        const double* x = moved.shifted[row];
        const double* partners = map.partners + word * D;
        const double* s = gradients.variances + word * D;
        const double* variance_gradients = gradients.variance_gradients + word * D;

        write(word * D, last_sums, [&](std::size_t d) {
          const double drift = partners[d] + diagonal * (x[d] - at.shift[d]) + at.shift[d];
          return of_likelihood[row][d] - of_prior[row][d] + correction_gradient * drift;
        });
        write((V + word) * D, last_sums, [&](std::size_t d) {
          return (s[d] * (variance_gradients[d] - prior_precision * half_precisions[d]) + 0.5) *
                 (1 - 2 * s[d]);
        });
        for (std::size_t d = 0; d < D; ++d) gradient_totals[d] += mean_gradients[row][d];
        for (std::size_t d = 0; d < D; ++d) shift_gradients[d] += correction_gradient * x[d];
      }
    }
  };
  return unpadded(summed(workers, V, kRows, (D + 2) * stride + 2, work), D + 2, D);
}

}  // namespace bnglove
