// The inner loop of a matrix product on NEON, which multiplies a vector by any one lane of another.
// So one load brings several entries of the left factor, where a broadcast would bring one.

// sums += factors[Lane] * b_row
template <std::size_t Lane, class Lanes, std::size_t Vectors>
BNGLOVE_INLINE void add_scaled(Lanes (&sums)[Vectors], const Lanes (&b_row)[Vectors],
                               Lanes factors) {
  BNGLOVE_UNROLL
  for (std::size_t v = 0; v < Vectors; ++v) sums[v] = add_times_lane<Lane>(sums[v], b_row[v], factors);
}

template <class Real, std::size_t Vectors>
BNGLOVE_INLINE void load_row(Vector<Real> (&b_row)[Vectors], const Real* b) {
  BNGLOVE_UNROLL
  for (std::size_t v = 0; v < Vectors; ++v) b_row[v] = load(b + v * kLanes<Real>);
}

// Adds the terms from Lane on, where terms[r] holds kLanes terms of row r.
template <std::size_t Lane, class Real, std::size_t Rows, std::size_t Vectors, class Aside>
BNGLOVE_INLINE void add_terms(Vector<Real> (&sums)[Rows][Vectors], const Vector<Real>* terms,
                              const Real* b, std::size_t b_stride, Aside& aside) {
  aside();
  Vector<Real> b_row[Vectors];
  load_row(b_row, b);
  BNGLOVE_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) add_scaled<Lane>(sums[r], b_row, terms[r]);
  if constexpr (Lane + 1 < kLanes<Real>) add_terms<Lane + 1>(sums, terms, b + b_stride, b_stride, aside);
}

// Adds one term to the rows from Row on, whose factors lie side by side at `a`. The last load
// overlaps the one before, so that none reads past them.
template <std::size_t Row, class Real, std::size_t Rows, std::size_t Vectors>
BNGLOVE_INLINE void add_rows(Vector<Real> (&sums)[Rows][Vectors], const Real* a,
                             const Vector<Real> (&b_row)[Vectors]) {
  constexpr std::size_t L = kLanes<Real>, kFirst = Row < Rows / L * L ? Row / L * L : Rows - L;
  add_scaled<Row - kFirst>(sums[Row], b_row, load(a + kFirst));
  if constexpr (Row + 1 < Rows) add_rows<Row + 1>(sums, a, b_row);
}

// Adds the first terms of a block of the product `p`, in order, and returns their number.
template <class Form, class Real, std::size_t Rows, std::size_t Vectors, class Aside>
BNGLOVE_INLINE std::size_t add_lane_products(const Form& p, const Real* a, const Real* b,
                                             Vector<Real> (&sums)[Rows][Vectors], Aside& aside) {
  constexpr std::size_t L = kLanes<Real>;
  std::size_t k = 0;
  if (p.a_depth == 1) {
    for (; k + L <= p.depth; k += L, a += L, b += L * p.b_stride) {
      Vector<Real> terms[Rows];
      BNGLOVE_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) terms[r] = load(a + r * p.a_row);
      add_terms<0>(sums, terms, b, p.b_stride, aside);
    }
  } else if constexpr (Rows >= L) {
    if (p.a_row != 1) return 0;
    for (; k < p.depth; ++k, a += p.a_depth, b += p.b_stride) {
      aside();
      Vector<Real> b_row[Vectors];
      load_row(b_row, b);
      add_rows<0>(sums, a, b_row);
    }
  }
  return k;
}
