#include "model/packed_rows.h"

#include <functional>
#include <numeric>
#include <vector>

#include "simd/memory.h"
#include "threads/reduction.h"

namespace bnglove {
namespace {

constexpr std::size_t kRowsATask = 16;

template <class Work>
void for_each_row(Workers& workers, std::size_t n_rows, const Work& work) {
  workers.for_each(ceil_div(n_rows, kRowsATask), [&](std::size_t task, std::size_t) {
    const std::size_t end = std::min(n_rows, (task + 1) * kRowsATask);
    for (std::size_t row = task * kRowsATask; row < end; ++row) work(row);
  });
}

template <class Value>
void check_columns(const CsrRows<Value>& rows, std::size_t row, std::int64_t least) {
  const std::int32_t* begin = rows.columns + rows.offsets[row];
  const std::int32_t* end = rows.columns + rows.offsets[row + 1];
  if (begin == end) return;
  if (*begin < least || static_cast<std::size_t>(end[-1]) >= rows.n_words ||
      std::adjacent_find(begin, end, std::greater_equal<>()) != end) {
    throw std::invalid_argument("the counts are not an upper triangle with rising columns");
  }
}

// Cuts the words into ranges that hold about as many of these cells' columns each.
template <class Value>
std::vector<std::int32_t> column_ranges(const CsrRows<Value>& rows, std::size_t n_ranges) {
  constexpr std::size_t kSamplesARange = 64;
  const std::size_t n_cells = rows.offsets[rows.n_rows] - rows.offsets[0];
  std::vector<std::int32_t> sample(n_ranges * kSamplesARange), edges{0};
  for (std::size_t n = 0; n < sample.size(); ++n) {
    sample[n] = rows.columns[rows.offsets[0] + n * n_cells / sample.size()];
  }
  std::sort(sample.begin(), sample.end());
  for (std::size_t n = 1; n < n_ranges; ++n) edges.push_back(sample[n * kSamplesARange]);
  edges.push_back(rows.n_words);
  return edges;
}

}  // namespace

template <class Value>
void pack_in_turn(const CsrRows<Value>& rows, RowWriter writer, std::int64_t* starts,
                  Value* diagonal) {
  RowCursor cursor{};
  writer.cursors = &cursor;
  starts[0] = starts[1] = 0;
  for (std::size_t row = 0; row < rows.n_rows; ++row) {
    const std::int64_t word = rows.first + row, end = rows.offsets[row + 1];
    if (diagonal) diagonal[row] = 0;
    for (std::int64_t cell = rows.offsets[row]; cell < end; ++cell) {
      if (diagonal && rows.columns[cell] == word) {
        diagonal[row] = rows.values[cell];
      } else {
        writer.append(0, rows.columns[cell], rows.values[cell]);
      }
    }
    starts[2 * row + 2] = cursor.code, starts[2 * row + 3] = cursor.large;
    cursor.column = 0;
  }
}

template <class Value>
void pack_both_triangles(const CsrRows<Value>& rows, const RowWriter& writer, Workers& workers) {
  constexpr std::size_t kRanges = 16;  // at least, so that the rows being written stay in cache
  if (rows.offsets[0] == rows.offsets[rows.n_rows]) return;
  for_each_row(workers, rows.n_rows,
               [&](std::size_t row) { check_columns(rows, row, rows.first + row); });

  // A word gets its cells below the diagonal from the rows before it, and then its own.
  const std::vector<std::int32_t> edges = column_ranges(rows, std::max(kRanges, workers.size()));
  workers.for_each(edges.size() - 1, [&](std::size_t range, std::size_t) {
    for (std::size_t row = 0; row < rows.n_rows; ++row) {
      const std::int32_t word = rows.first + row;
      const std::int32_t* end = rows.columns + rows.offsets[row + 1];
      const std::int32_t* cell =
          std::lower_bound(rows.columns + rows.offsets[row], end, std::max(edges[range], word + 1));
      for (; cell < end && *cell < edges[range + 1]; ++cell) {
        writer.append(*cell, word, rows.values[cell - rows.columns]);
      }
    }
  });
  for_each_row(workers, rows.n_rows, [&](std::size_t row) {
    const std::int64_t word = rows.first + row;
    for (std::int64_t cell = rows.offsets[row]; cell < rows.offsets[row + 1]; ++cell) {
      if (rows.columns[cell] != word) writer.append(word, rows.columns[cell], rows.values[cell]);
    }
  });
}

std::vector<double> summarise(const PackedRows& rows, double* totals, Workers& workers) {
  constexpr std::size_t kChains = 4;  // most counts are 1, so one histogram would wait on itself
  return summed(
      workers, rows.n_rows, 1, kLarge, [&](std::size_t row, std::size_t end, double* sums) {
        for (; row < end; ++row) {
          const std::int64_t* starts = rows.starts + 2 * row;
          std::uint32_t histograms[kChains][kLarge + 1] = {};
          for (std::size_t at = starts[0]; at < static_cast<std::size_t>(starts[2]); ++at) {
            ++histograms[at % kChains][rows.codes[at] & kLarge];
          }
          totals[row] = std::accumulate(rows.large + starts[1], rows.large + starts[3], 0.0);
          for (const auto& histogram : histograms) {
            for (unsigned count = 1; count < kLarge; ++count) {
              sums[count] += histogram[count];
              totals[row] += static_cast<double>(count) * histogram[count];
            }
          }
        }
      });
}

void pack_selection(const PackedRows& rows, const std::int64_t* places, std::size_t n_places,
                    bool is_upper, const RowWriter& writer, Workers& workers) {
  for_each_row(workers, rows.n_rows, [&](std::size_t row) {
    const std::size_t place = places[rows.first + row];
    if (place >= n_places) return;
    const std::int64_t least = is_upper ? place : 0;
    RowCursor cursor = writer.cursors[place];  // a copy can stay in registers
    RowWriter own = writer;
    own.cursors = &cursor;
    RowReader(rows, rows.first + row).for_each([&](std::int32_t column, double value) {
      if (places[column] >= least) own.append(0, places[column], value);
    });
    writer.cursors[place] = cursor;
  });
}

template void pack_in_turn(const CsrRows<std::int64_t>&, RowWriter, std::int64_t*, std::int64_t*);
template void pack_in_turn(const CsrRows<double>&, RowWriter, std::int64_t*, double*);
template void pack_both_triangles(const CsrRows<std::int64_t>&, const RowWriter&, Workers&);
template void pack_both_triangles(const CsrRows<double>&, const RowWriter&, Workers&);

}  // namespace bnglove
