// Whole rows of the symmetric counts, without the diagonal, in about two bytes a cell.
//
// A code has 16 bits. The high 12 are the gap from the row's previous column, or from 0. The low 4
// are the count, except that kLarge takes it from a second array, and that kSkip is no cell: it
// only moves on by 4,096 times its gap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "simd/kernels.h"
#include "threads/workers.h"

namespace bnglove {

constexpr unsigned kCountBits = 4, kGapBits = 12, kSkip = 0, kLarge = 15;

// Rows first .. first + n_rows - 1. `large` ends with kBatch spare numbers.
struct PackedRows {
  std::size_t first;
  std::size_t n_rows;
  std::size_t n_words;
  const std::int64_t* starts;  // [n_rows + 1][2]: in `codes`, and in `large`
  const std::uint16_t* codes;
  const double* large;
};

class RowReader {
 public:
  RowReader() = default;
  RowReader(const PackedRows& rows, std::size_t word) : n_words_(rows.n_words) {
    const std::int64_t* starts = rows.starts + 2 * (word - rows.first);
    code_ = rows.codes + starts[0], codes_end_ = rows.codes + starts[2];
    large_ = rows.large + starts[1], large_end_ = rows.large + starts[3];
  }

  bool is_done() const { return code_ == codes_end_; }
  std::size_t column() const { return column_; }  // of the last cell read

  // Reads kBatch cells, or those that are left, and returns their number.
  template <class Real>
  std::size_t read(std::int32_t* columns, Real* values) {
    std::size_t n = 0, column = column_;
    const std::uint16_t* code = code_;
    if (std::uint16_t offsets[kBatch]; read_plain_batch(offsets)) {
      for (std::size_t k = 0; k < kBatch; ++k) values[k] = static_cast<Real>(code[k] & kLarge);
      for (std::size_t k = 0; k < kBatch; ++k) columns[k] = column + offsets[k];
      n = kBatch, code += kBatch, column += offsets[kBatch - 1];
    }
    const double* large = large_;
    for (; n < kBatch && code != codes_end_; ++code) {  // with no branch to mispredict
      const unsigned count = *code & kLarge, gap = *code >> kCountBits;
      const double choices[] = {static_cast<double>(count), *large};
      columns[n] = column += std::size_t{gap} << (kGapBits * (count == kSkip));
      values[n] = static_cast<Real>(choices[count == kLarge]);
      large += count == kLarge;
      n += count != kSkip;
    }
    if (column >= n_words_ || large > large_end_) {
      throw std::invalid_argument("a packed row leaves the counts");
    }
    code_ = code, large_ = large, column_ = column;
    return n;
  }

  // Calls visit(column, value) for each cell that is left.
  template <class Visit>
  void for_each(const Visit& visit) {
    while (!is_done()) {
      std::int32_t columns[kBatch];
      double values[kBatch];
      const std::size_t count = read(columns, values);
      for (std::size_t n = 0; n < count; ++n) visit(columns[n], values[n]);
    }
  }

 private:
  // Sums the gaps of a whole batch, four codes to an integer, unless one is large or a skip.
  bool read_plain_batch(std::uint16_t* offsets) const {
    if (codes_end_ - code_ < static_cast<std::ptrdiff_t>(kBatch)) return false;
    __builtin_prefetch(code_ + 4 * kBatch);  // a tile reads too many rows for the CPU to follow
    constexpr std::uint64_t kEach = 0x0001000100010001, kCounts = kLarge * kEach;
    std::uint64_t are_plain = ~0ull, before = 0;
    for (std::size_t k = 0; k < kBatch; k += 4) {
      std::uint64_t four;
      std::memcpy(&four, code_ + k, sizeof four);
      const std::uint64_t counts = four & kCounts;
      are_plain &= (counts + kCounts) & ~(counts + kEach);  // carries above 0, and at kLarge
      const std::uint64_t sums = ((four - counts) >> kCountBits) * kEach + before;
      std::memcpy(offsets + k, &sums, sizeof sums);
      before = (sums >> 48) * kEach;
    }
    return (are_plain >> kCountBits & kEach) == kEach;
  }

  const std::uint16_t *code_ = nullptr, *codes_end_ = nullptr;
  const double *large_ = nullptr, *large_end_ = nullptr;
  std::size_t n_words_ = 0, column_ = 0;
};

// Where a row's next cell goes.
struct RowCursor {
  std::int64_t code;
  std::int64_t large;
  std::int64_t column;  // of its last cell, or 0
};

// Packing takes two passes. The first has no room to write in, and so only measures the rows.
struct RowWriter {
  RowCursor* cursors;
  std::uint16_t* codes;
  std::size_t room_for_codes;
  double* large;
  std::size_t room_for_large;

  // A row's columns must rise.
  void append(std::size_t row, std::int64_t column, double value) const {
    constexpr std::uint64_t kLongestGap = (1 << kGapBits) - 1;
    RowCursor at = cursors[row];
    const auto put = [&](std::uint64_t gap, unsigned count) {
      if (static_cast<std::size_t>(at.code) < room_for_codes) {
        codes[at.code] = static_cast<std::uint16_t>(gap << kCountBits | count);
      }
      ++at.code;
    };

    if (column < at.column) throw std::invalid_argument("the columns of a row do not rise");
    std::uint64_t gap = column - at.column;
    while (gap > kLongestGap) {
      const std::uint64_t skipped = std::min(gap >> kGapBits, kLongestGap);
      put(skipped, kSkip);
      gap -= skipped << kGapBits;
    }
    const bool is_small = value >= 1 && value < kLarge && value == static_cast<int>(value);
    put(gap, is_small ? static_cast<int>(value) : kLarge);
    if (!is_small) {
      if (static_cast<std::size_t>(at.large) < room_for_large) large[at.large] = value;
      ++at.large;
    }
    at.column = column;
    cursors[row] = at;
  }
};

// Rows first .. first + n_rows - 1 of a matrix, as CSR.
template <class Value>
struct CsrRows {
  std::size_t first;
  std::size_t n_rows;
  std::size_t n_words;
  const std::int64_t* offsets;  // they rise within the cells
  const std::int32_t* columns;
  const Value* values;
};

// Packs the rows one after the other in one pass, which needs no cursors. Sets `starts` as in
// PackedRows. A word's own cell goes to `diagonal`, unless that is null.
template <class Value>
void pack_in_turn(const CsrRows<Value>&, RowWriter, std::int64_t* starts, Value* diagonal);

// Appends the next rows of an upper triangle to both of their words. There are V cursors.
template <class Value>
void pack_both_triangles(const CsrRows<Value>&, const RowWriter&, Workers&);

// Sets each row's total, and returns how many cells have each count below kLarge.
std::vector<double> summarise(const PackedRows&, double* totals, Workers&);

// Appends the cells of which both words have a place, under those places. These must rise, but
// for -1. There is a cursor for each place below `n_places`. With `is_upper`, only the cells
// above the diagonal are taken.
void pack_selection(const PackedRows&, const std::int64_t* places, std::size_t n_places,
                    bool is_upper, const RowWriter&, Workers&);

}  // namespace bnglove
