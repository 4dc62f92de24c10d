#include "word_chart.h"

#include <algorithm>

#include "block.h"
#include "pieces.h"

namespace bnglove {
namespace {

constexpr std::size_t kRows = kWordsAPiece;
constexpr double kLeastLogOdds = -600;  // s stays above 0
constexpr double kLargestLogOdds = 19;  // s stays 1e-9 below 1/2

// Some words' m' + shift, and their pull (m' - anchors).
struct MovedRows {
  explicit MovedRows(std::size_t D) : shifted(kRows, D), offsets(kRows, D), pulled(kRows, D) {}

  void fill(const WordChart& chart, const ChartPoint& at, std::size_t first, std::size_t n_rows) {
    const std::size_t D = chart.n_dims;
    for (std::size_t row = 0; row < n_rows; ++row) {
      const std::size_t start = (first + row) * D;
      const double pull = chart.pulls[first + row];
      double* x = shifted[row];
      double* o = offsets[row];
      double* p = pulled[row];
      for (std::size_t d = 0, k = start; d < D; ++d, ++k) {
        x[d] = chart.origin[k] + chart.scales[k] * at.displacement[k];
      }
      for (std::size_t d = 0; d < D; ++d) o[d] = x[d] - chart.anchors[start + d];
      for (std::size_t d = 0; d < D; ++d) p[d] = pull * o[d];
      for (std::size_t d = 0; d < D; ++d) x[d] += at.shift[d];
    }
  }

  Block shifted, offsets, pulled;
};

double fall_of(const WordChart& chart, const ChartPoint& at, std::size_t word) {
  const std::size_t start = word * chart.n_dims;
  const double own = chart.own[word];
  return sum_of(chart.n_dims, [&](std::size_t d) {
    const double origin = chart.origin[start + d];
    const double move = chart.scales[start + d] * at.displacement[start + d];
    const double drift = chart.partners[start + d] + own * (origin + move / 2);
    return move * drift + (origin + move) * at.shift[d];
  });
}

// Fills `s` for n consecutive log odds from flat index `start`, and returns the sum of log s.
double fill_variances(const WordChart& chart, const ChartPoint& at, std::size_t start,
                      std::size_t n, double* s, const Kernels& kernels) {
  for (std::size_t k = 0; k < n; ++k) {
    const double log_odds =
        chart.origin[start + k] + chart.scales[start + k] * at.displacement[start + k];
    s[k] = std::clamp(log_odds, kLeastLogOdds, kLargestLogOdds);
  }
  double logs = sum_of(n, [&](std::size_t k) { return s[k]; });
  kernels.exponentiate(s, n);
  logs -= sum_of_logs(n, [&](std::size_t k) { return 1 + 2 * s[k]; });
  for (std::size_t k = 0; k < n; ++k) s[k] /= 1 + 2 * s[k];
  return logs;
}

}  // namespace

std::vector<double> chart_words(const WordChart& chart, const ChartPoint& at,
                                const ChartedWords& out, const Kernels& kernels, Team& team) {
  const std::size_t V = chart.n_words, D = chart.n_dims, stride = Block::stride_for(D);
  const Block rotation(D, D, {at.rotation, D, 1});

  const auto work = [&](std::size_t begin, std::size_t end, double* sums) {
    double* pulled_variances = sums + D * stride;
    double& logs = pulled_variances[stride];
    MovedRows moved(D);
    Block means(kRows, D);

    for (std::size_t first = begin; first < end; first += kRows) {
      const std::size_t n_rows = std::min(kRows, end - first);
      moved.fill(chart, at, first, n_rows);
      means.clear();
      rotation.add_product(moved.shifted.view(), n_rows, D, means[0], kernels);
      moved.offsets.add_product(moved.pulled.view().transposed(), D, n_rows, sums, kernels);
      logs += fill_variances(chart, at, (V + first) * D, n_rows * D, out.variances + first * D,
                             kernels);

      for (std::size_t word = first; word < first + n_rows; ++word) {
        std::copy_n(means[word - first], D, out.means + word * D);
        out.falls[word] = fall_of(chart, at, word);
        const double pull = chart.pulls[word];
        const double* s = out.variances + word * D;
        for (std::size_t d = 0; d < D; ++d) pulled_variances[d] += pull * s[d];
      }
    }
  };
  return unpadded(summed(team, V, kRows, (D + 1) * stride + 1, work), D + 1, D);
}

std::vector<double> chart_gradient(const WordChart& chart, const ChartPoint& at,
                                   const ChartSlopes& slopes, double* gradient,
                                   const Kernels& kernels, Team& team) {
  const std::size_t V = chart.n_words, D = chart.n_dims, stride = Block::stride_for(D);
  const Block turned_back(D, D, MatrixView{at.rotation, D, 1}.transposed());
  const Block precision(D, D, {slopes.precision, D, 1});
  std::vector<double> half_precisions(D);
  for (std::size_t d = 0; d < D; ++d) half_precisions[d] = 0.5 / slopes.weights[d];

  // Scales one word's slopes at flat index `start`, and adds to the last two sums.
  const auto write = [&](std::size_t start, double* sums, const auto& slope) {
    double* __restrict out = gradient + start;
    const double* tilt = slopes.tilt + start;
    for (std::size_t d = 0; d < D; ++d) out[d] = chart.scales[start + d] * slope(d) + tilt[d];
    sums[0] += sum_of(D, [&](std::size_t d) { return tilt[d] * at.displacement[start + d]; });
    sums[1] += sum_of(D, [&](std::size_t d) { return out[d] * out[d]; });
  };

  const auto work = [&](std::size_t begin, std::size_t end, double* sums) {
    double* slope_totals = sums + D * stride;
    double* shift_slopes = slope_totals + stride;
    double* last_sums = shift_slopes + stride;
    MovedRows moved(D);
    Block mean_slopes(kRows, D), of_likelihood(kRows, D), of_prior(kRows, D);

    for (std::size_t first = begin; first < end; first += kRows) {
      const std::size_t n_rows = std::min(kRows, end - first);
      moved.fill(chart, at, first, n_rows);
      for (std::size_t row = 0; row < n_rows; ++row) {
        std::copy_n(slopes.mean_slopes + (first + row) * D, D, mean_slopes[row]);
      }
      of_likelihood.clear();
      of_prior.clear();
      turned_back.add_product(mean_slopes.view(), n_rows, D, of_likelihood[0], kernels);
      precision.add_product(moved.pulled.view(), n_rows, D, of_prior[0], kernels);
      mean_slopes.add_product(moved.shifted.view().transposed(), D, n_rows, sums, kernels);

      for (std::size_t row = 0, word = first; row < n_rows; ++row, ++word) {
        const double fall_slope = slopes.fall_slopes[word];
        const double own = chart.own[word], pull = chart.pulls[word];
        const double* x = moved.shifted[row];
        const double* partners = chart.partners + word * D;
        const double* s = slopes.variances + word * D;
        const double* variance_slopes = slopes.variance_slopes + word * D;

        write(word * D, last_sums, [&](std::size_t d) {
          const double drift = partners[d] + own * (x[d] - at.shift[d]) + at.shift[d];
          return of_likelihood[row][d] - of_prior[row][d] + fall_slope * drift;
        });
        write((V + word) * D, last_sums, [&](std::size_t d) {
          return (s[d] * (variance_slopes[d] - pull * half_precisions[d]) + 0.5) * (1 - 2 * s[d]);
        });
        for (std::size_t d = 0; d < D; ++d) slope_totals[d] += mean_slopes[row][d];
        for (std::size_t d = 0; d < D; ++d) shift_slopes[d] += fall_slope * x[d];
      }
    }
  };
  return unpadded(summed(team, V, kRows, (D + 2) * stride + 2, work), D + 2, D);
}

}  // namespace bnglove
