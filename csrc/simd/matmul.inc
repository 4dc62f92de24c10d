// Small matrix products that stay in cache, blocked into registers.

enum class Output { kAssign, kAdd };

// How a band of columns ends: with its whole vectors, or with half of one more. Some CPUs
// take twice as long over 64 bytes as over 32.
enum class Tail { kNone, kHalf };

// A Product whose left factor is a tile. Its rows lie a constant apart, which makes their loads
// cheaper where a band of one vector is bound by them.
template <class Real>
struct TileProduct {
  static constexpr std::size_t a_row = kPanel;
  static constexpr std::size_t a_depth = 1;
  const Real* a;
  const Real* b;
  std::size_t b_stride;
  Real* out;
  std::size_t out_stride;
  std::size_t depth;
};

// Something for a product to do at each step of its inner loop.
struct Nothing {
  void operator()() const {}
};

// Fetches memory evenly, since a burst of misses would stall the arithmetic.
struct Fetch {
  std::uintptr_t at;
  std::size_t bytes_a_step;

  BNGLOVE_INLINE void operator()() {
    __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
    at += bytes_a_step;
  }
};

template <Output Mode, class Real, class Lanes>
BNGLOVE_INLINE void put(Real* out, Lanes sums) {
  if constexpr (Mode == Output::kAdd) {
    Lanes before;
    std::memcpy(&before, out, sizeof before);
    sums += before;
  }
  std::memcpy(out, &sums, sizeof sums);
}

template <Output Mode, std::size_t Rows, std::size_t Vectors, Tail End, template <class> class Form,
          class Real, class Aside>
BNGLOVE_INLINE void multiply_block(const Form<Real>& p, std::size_t row, std::size_t column,
                                   Aside& aside) {
  using Half = Vector<Real, kVectorBytes / 2>;
  Vector<Real> sums[Rows][Vectors] = {};
  [[maybe_unused]] Half tail_sums[Rows] = {};
  const Real* a = p.a + row * p.a_row;
  const Real* b = p.b + column;
  std::size_t k = 0;
#if defined(BNGLOVE_NEON)
  k = add_lane_products(p, a, b, sums, aside);
  a += k * p.a_depth;
  b += k * p.b_stride;
#pragma GCC unroll 1
#else
#pragma GCC unroll 4
#endif
  for (; k < p.depth; ++k, a += p.a_depth, b += p.b_stride) {
    aside();
    Vector<Real> b_row[Vectors];
    BNGLOVE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) b_row[v] = load(b + v * kLanes<Real>);
    [[maybe_unused]] Half b_tail;
    if constexpr (End == Tail::kHalf)
      std::memcpy(&b_tail, b + Vectors * kLanes<Real>, sizeof b_tail);
    BNGLOVE_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) {
      const Real factor = a[r * p.a_row];
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] += factor * b_row[v];
      if constexpr (End == Tail::kHalf) tail_sums[r] += factor * b_tail;
    }
  }

  BNGLOVE_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) {
    Real* out = p.out + (row + r) * p.out_stride + column;
    BNGLOVE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) put<Mode>(out + v * kLanes<Real>, sums[r][v]);
    if constexpr (End == Tail::kHalf) put<Mode>(out + Vectors * kLanes<Real>, tail_sums[r]);
  }
}

// Rows row .. n_rows - 1 of one band of columns, in blocks of Rows, then of half as many.
template <Output Mode, std::size_t Rows, std::size_t Vectors, Tail End = Tail::kNone,
          template <class> class Form, class Real, class Aside>
__attribute__((noinline)) Aside multiply_band(const Form<Real>& product, std::size_t row,
                                              std::size_t n_rows, std::size_t column, Aside aside) {
  const Form<Real> p = product;  // a copy that the stores cannot alias
  for (; row + Rows <= n_rows; row += Rows)
    multiply_block<Mode, Rows, Vectors, End>(p, row, column, aside);
  if constexpr (Rows > 1) {
    if (row < n_rows) {
      return multiply_band<Mode, Rows / 2, Vectors, End>(product, row, n_rows, column, aside);
    }
  }
  return aside;
}

// Columns past `n_columns` may be worked on too, up to a whole vector.
template <Output Mode, template <class> class Form, class Real, class Aside>
void multiply(const Form<Real>& p, std::size_t n_rows, std::size_t n_columns, Aside aside) {
  constexpr std::size_t kMostRows = 12;  // each takes an address register
  constexpr std::size_t kOneWide = kAccumulators < kMostRows ? kAccumulators : kMostRows;
  constexpr std::size_t kTwoWide = kAccumulators / 4 * 2;  // even, so that it divides a tile
  std::size_t left = (n_columns + kLanes<Real> - 1) / kLanes<Real>;
  std::size_t column = 0;

  if constexpr (kVectorBytes == 64 && Mode == Output::kAdd) {
    const bool ends_in_half = left * kLanes<Real> - n_columns >= kLanes<Real> / 2;
    if (ends_in_half && (left == 2 || left == 4)) {
      left -= 2;
      aside = multiply_band<Mode, 8, 1, Tail::kHalf>(p, 0, n_rows, left * kLanes<Real>, aside);
    } else if (ends_in_half && left >= 3) {
      left -= 3;
      aside = multiply_band<Mode, 8, 2, Tail::kHalf>(p, 0, n_rows, left * kLanes<Real>, aside);
    }
  }

  // Four vectors go as two and two: a band of one is bound by its loads.
  for (; left >= 3 && left != 4; left -= 3, column += 3 * kLanes<Real>) {
    aside = multiply_band<Mode, kAccumulators / 3, 3>(p, 0, n_rows, column, aside);
  }
  for (; left >= 2; left -= 2, column += 2 * kLanes<Real>) {
    aside = multiply_band<Mode, kTwoWide, 2>(p, 0, n_rows, column, aside);
  }
  if (left == 1) multiply_band<Mode, kOneWide, 1>(p, 0, n_rows, column, aside);
}

template <Output Mode, class Real>
void multiply(const Product<Real>& p, std::size_t n_rows, std::size_t n_columns) {
  multiply<Mode>(p, n_rows, n_columns, Nothing{});
}
