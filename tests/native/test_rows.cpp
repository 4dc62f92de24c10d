// The sums of the sampled likelihood.
#include <algorithm>
#include <numeric>

#include "model/row_sums.h"
#include "testing.h"

namespace bnglove {
namespace {

// Holds packed rows, which `write` fills.
struct Packed {
  template <class Write>
  Packed(std::size_t V, const Write& write) : starts(2) {
    std::vector<RowCursor> cursors(V);
    write(RowWriter{cursors.data(), nullptr, 0, nullptr, 0});
    for (RowCursor& cursor : cursors) {
      const RowCursor start{starts.end()[-2], starts.back(), 0};
      starts.insert(starts.end(), {start.code + cursor.code, start.large + cursor.large});
      cursor = start;
    }
    codes.resize(starts.end()[-2]);
    large.resize(starts.back() + kBatch);
    write(RowWriter{cursors.data(), codes.data(), codes.size(), large.data(), large.size()});
    rows = {0, V, V, starts.data(), codes.data(), large.data()};
  }

  std::vector<std::int64_t> starts;
  std::vector<std::uint16_t> codes;
  std::vector<double> large;
  PackedRows rows;
};

template <class Real>
void check_row_sums(const Kernels& kernels, std::size_t width, double tolerance) {
  constexpr std::size_t V = 200;
  const std::size_t stride = round_up(width, kRowPadding);
  Random random(width);
  const auto right = random_rows<Real>(random, V, width, 0.4, stride);

  std::vector<std::int32_t> rows(V), drawn, partners;
  std::vector<std::int64_t> spans, offsets{0};
  std::vector<Real> drawn_weights;
  std::vector<double> values;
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

  std::vector<std::int32_t> mirror(width);
  std::iota(mirror.rbegin(), mirror.rend(), 0);
  std::vector<Real> left(V * stride);
  for (std::size_t i = 0; i < V; ++i) {
    std::reverse_copy(&right[i * stride], &right[i * stride] + width, &left[i * stride]);
  }
  const RowFactors<Real> factors{stride, right.data(), mirror.data(), width, width, width};
  const Tiling<Real> tiling{spans.size() / 4, spans.data(), rows.data(), drawn.data(),
                            drawn_weights.data()};
  const CsrRows<double> cells{0, V, V, offsets.data(), partners.data(), values.data()};
  Buffer<Real> rate_weighted(V * width), count_weighted(V * width);
  Workers workers(3, [] {});
  std::vector<std::int64_t> starts(2 * V + 2);
  std::vector<std::uint16_t> codes(values.size());
  std::vector<double> large(kBatch), diagonal(V);
  pack_in_turn(cells, {nullptr, codes.data(), codes.size(), large.data(), 0}, starts.data(),
               diagonal.data());
  sum_rows<Real>(factors, tiling, {0, V, V, starts.data(), codes.data(), large.data()}, nullptr,
                 {rate_weighted.data(), count_weighted.data()}, kernels, workers);

  for (std::size_t i = 0; i < V; ++i) {
    std::vector<double> plain_rate_weighted(width), plain_count_weighted(width);
    for (std::size_t j = 0; j < V; ++j) {
      const double rate = std::exp(plain_dot(&left[i * stride], &right[j * stride], width));
      for (std::size_t f = 0; f < width; ++f) {
        plain_rate_weighted[f] += weights[i * V + j] * rate * right[j * stride + f];
        plain_count_weighted[f] += counts[i * V + j] * right[j * stride + f];
      }
    }
    for (std::size_t f = 0; f < width; ++f) {
      expect_near(rate_weighted[i * width + f], plain_rate_weighted[f], tolerance,
                  "a rate_weighted sum");
      expect_near(count_weighted[i * width + f], plain_count_weighted[f], tolerance,
                  "a count_weighted sum");
    }
  }
}

TEST(row_sums_match_plain_loops) {
  for (const std::size_t width : {1, 16, 35}) {
    check_row_sums<float>(kernels, width, 2e-4);
    check_row_sums<double>(kernels, width, 1e-11);
  }
}

TEST(packed_rows_hold_both_triangles) {
  for (const std::size_t V : {1, 2, 90}) {
    Random random(V);
    std::vector<std::int64_t> starts{0}, counts, dense(V * V);
    std::vector<std::int32_t> partners;
    for (std::size_t i = 0; i < V; ++i) {
      for (std::size_t j = i + random.below(2); j < V; j += 1 + random.below(1 + i)) {
        partners.push_back(j);
        counts.push_back(1 + random.below(20));
        if (i != j) dense[i * V + j] = dense[j * V + i] = counts.back();
      }
      starts.push_back(partners.size());
    }
    const CsrRows<std::int64_t> upper{0, V, V, starts.data(), partners.data(), counts.data()};
    Workers workers(5, [] {});
    const Packed packed(V, [&](const RowWriter& to) { pack_both_triangles(upper, to, workers); });

    std::vector<double> totals(V);
    summarise(packed.rows, totals.data(), workers);
    for (std::size_t i = 0; i < V; ++i) {
      std::vector<std::int64_t> row(V);
      RowReader(packed.rows, i).for_each([&](std::size_t j, double count) { row[j] = count; });
      expect(std::equal(row.begin(), row.end(), &dense[i * V]), "a row has the wrong cells");
      expect(totals[i] == std::accumulate(row.begin(), row.end(), 0.0), "a total is wrong");
    }
  }
}

}  // namespace
}  // namespace bnglove
