// A small matrix whose rows are padded to whole vectors, for the SIMD product.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "simd/kernels.h"
#include "simd/memory.h"

namespace bnglove {

// Entry (r, c) of any matrix is data[r * row_step + c * column_step].
template <class Real>
struct MatrixViewOf {
  const Real* data;
  std::size_t row_step;
  std::size_t column_step;

  MatrixViewOf transposed() const { return {data, column_step, row_step}; }
};

template <class Real>
class BlockOf {
 public:
  using MatrixView = MatrixViewOf<Real>;

  static std::size_t stride_for(std::size_t width) { return round_up(width, 64 / sizeof(Real)); }

  BlockOf(std::size_t n_rows, std::size_t width)
      : width_(width), stride_(stride_for(width)), values_(n_rows * stride_) {}

  BlockOf(std::size_t n_rows, std::size_t width, MatrixView from) : BlockOf(n_rows, width) {
    for (std::size_t r = 0; r < n_rows; ++r) {
      for (std::size_t c = 0; c < width; ++c) {
        (*this)[r][c] = from.data[r * from.row_step + c * from.column_step];
      }
    }
  }

  Real* operator[](std::size_t row) { return &values_[row * stride_]; }
  MatrixView view() const { return {values_.data(), stride_, 1}; }
  void clear() { std::fill(values_.begin(), values_.end(), Real{0}); }

  // out += left x the first `depth` rows of this. `out` has `n_rows` rows, padded like these.
  void add_product(MatrixView left, std::size_t n_rows, std::size_t depth, Real* out,
                   const Kernels& kernels) const {
    kernels.pairs<Real>().add_product(
        {left.data, left.row_step, left.column_step, values_.data(), stride_, out, stride_, depth},
        n_rows, width_);
  }

 private:
  std::size_t width_;
  std::size_t stride_;
  Buffer<Real> values_;
};

using MatrixView = MatrixViewOf<double>;
using Block = BlockOf<double>;

// Takes the padding out of the first `n_rows` rows of `sums`, and keeps what follows them.
inline std::vector<double> unpadded(const std::vector<double>& sums, std::size_t n_rows,
                                    std::size_t width) {
  const std::size_t stride = Block::stride_for(width);
  std::vector<double> out;
  for (std::size_t row = 0; row < n_rows; ++row) {
    out.insert(out.end(), &sums[row * stride], &sums[row * stride] + width);
  }
  out.insert(out.end(), sums.begin() + n_rows * stride, sums.end());
  return out;
}

}  // namespace bnglove
