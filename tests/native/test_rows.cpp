// The sums of the sampled likelihood.
#include <algorithm>
#include <numeric>

#include "row_sums.h"
#include "testing.h"

namespace bnglove {
namespace {

template <class Real>
void check_row_sums(const Kernels& kernels, std::size_t width, double tolerance) {
  constexpr std::size_t V = 200;
  const std::size_t stride = round_up(width, kRowPadding);
  Random random(width);
  const auto left = random_rows<Real>(random, V, width, 0.4, stride);
  const auto right = random_rows<Real>(random, V, width, 0.4, stride);

  std::vector<std::int32_t> rows(V), drawn, partners;
  std::vector<std::int64_t> spans, offsets{0};
  std::vector<Real> drawn_weights, values;
  std::vector<double> weights(V * V), counts(V * V);
  std::iota(rows.begin(), rows.end(), 0);
  for (std::size_t first = 0; first < V; first += kPanel) {
    const std::size_t end = std::min(first + kPanel, V), first_drawn = drawn.size();
    for (std::size_t j = random.below(3); j < V; j += 1 + random.below(3)) {
      drawn.push_back(j);
      drawn_weights.push_back(1 + random.below(3));
      for (std::size_t i = first; i < end; ++i)
        weights[i * V + j] = i == j ? 0 : drawn_weights.back();
    }
    for (const std::size_t bound : {first, end, first_drawn, drawn.size()}) spans.push_back(bound);
  }
  for (std::size_t i = 0; i < V; ++i) {
    for (std::size_t j = 0; j < V; ++j) {
      if (i == j || random.below(1 + i)) continue;
      partners.push_back(j);
      values.push_back(counts[i * V + j] = 1 + random.below(4));
      weights[i * V + j] = 1;
    }
    offsets.push_back(partners.size());
  }

  const RowFactors<Real> factors{V, width, stride, left.data(), right.data()};
  const Tiling<Real> tiling{spans.size() / 4, spans.data(), rows.data(), drawn.data(),
                            drawn_weights.data()};
  const CountRows<Real> cells{0, V, offsets.data(), partners.data(), values.data()};
  Buffer<Real> rated(V * stride), pulled(V * stride);
  Team team(3, [] {});
  sum_samples(factors, tiling, rated.data(), kernels, team);
  sum_counted(factors, tiling, cells, rated.data(), pulled.data(), kernels, team);

  for (std::size_t i = 0; i < V; ++i) {
    std::vector<double> plain_rated(width), plain_pulled(width);
    for (std::size_t j = 0; j < V; ++j) {
      const double rate = std::exp(plain_dot(&left[i * stride], &right[j * stride], width));
      for (std::size_t f = 0; f < width; ++f) {
        plain_rated[f] += weights[i * V + j] * rate * right[j * stride + f];
        plain_pulled[f] += counts[i * V + j] * right[j * stride + f];
      }
    }
    for (std::size_t f = 0; f < width; ++f) {
      expect_near(rated[i * stride + f], plain_rated[f], tolerance, "a rated sum");
      expect_near(pulled[i * stride + f], plain_pulled[f], tolerance, "a pulled sum");
    }
  }
}

TEST(row_sums_match_plain_loops) {
  for (const std::size_t width : {1, 16, 35}) {
    check_row_sums<float>(kernels, width, 2e-4);
    check_row_sums<double>(kernels, width, 1e-11);
  }
}

}  // namespace
}  // namespace bnglove
