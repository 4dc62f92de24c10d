// Small matrix products that stay in cache, blocked into registers.

// out[r][c] (+)= sum_k a[r * a_row + k * a_depth] * b[k][c]. Entries of `a` are broadcast,
// so it may be transposed; rows of `b` and `out` hold whole vectors.
template <class Real>
struct Product {
  const Real* a;
  std::size_t a_row;
  std::size_t a_depth;
  const Real* b;
  std::size_t b_stride;
  Real* out;
  std::size_t out_stride;
  std::size_t depth;
};

enum class Output { kAssign, kAdd };

template <Output Mode, std::size_t Rows, std::size_t Vectors, class Real>
BNGLOVE_INLINE void multiply_block(const Product<Real>& p, std::size_t row, std::size_t column) {
  Vector<Real> sums[Rows][Vectors] = {};
  const Real* a = p.a + row * p.a_row;
  const Real* b = p.b + column;

#pragma GCC unroll 4
  for (std::size_t k = 0; k < p.depth; ++k, a += p.a_depth, b += p.b_stride) {
    Vector<Real> b_row[Vectors];
    BNGLOVE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) b_row[v] = load(b + v * kLanes<Real>);
    BNGLOVE_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) {
      const Real factor = a[r * p.a_row];
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] += factor * b_row[v];
    }
  }

  BNGLOVE_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) {
    BNGLOVE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      Real* out = p.out + (row + r) * p.out_stride + column + v * kLanes<Real>;
      store(out, Mode == Output::kAdd ? load(out) + sums[r][v] : sums[r][v]);
    }
  }
}

// Rows row .. n_rows - 1 of one band of columns, in blocks of Rows, then of half as many.
template <Output Mode, std::size_t Rows, std::size_t Vectors, class Real>
__attribute__((noinline)) void multiply_band(const Product<Real>& product, std::size_t row,
                                             std::size_t n_rows, std::size_t column) {
  const Product<Real> p = product;  // a copy that the stores cannot alias
  for (; row + Rows <= n_rows; row += Rows) multiply_block<Mode, Rows, Vectors>(p, row, column);
  if constexpr (Rows > 1) {
    if (row < n_rows) multiply_band<Mode, Rows / 2, Vectors>(product, row, n_rows, column);
  }
}

// Columns are rounded up to whole vectors.
template <Output Mode, class Real>
void multiply(const Product<Real>& p, std::size_t n_rows, std::size_t n_columns) {
  constexpr std::size_t kMostRows = 12;  // each takes an address register
  constexpr std::size_t kOneWide = kAccumulators < kMostRows ? kAccumulators : kMostRows;
  std::size_t left = (n_columns + kLanes<Real> - 1) / kLanes<Real>;
  std::size_t column = 0;

  // Four vectors go as two and two: a band of one is bound by its loads.
  for (; left >= 3 && left != 4; left -= 3, column += 3 * kLanes<Real>) {
    multiply_band<Mode, kAccumulators / 3, 3>(p, 0, n_rows, column);
  }
  for (; left >= 2; left -= 2, column += 2 * kLanes<Real>) {
    multiply_band<Mode, kAccumulators / 2, 2>(p, 0, n_rows, column);
  }
  if (left == 1) multiply_band<Mode, kOneWide, 1>(p, 0, n_rows, column);
}
